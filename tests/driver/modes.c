/* Reads a comma-separated list of modes. */
#include "layer.h"

struct modes modes;

static const struct {
    const char *name;
    double *value;
    bool needs_number;
} known[] = {
    {"strict", &modes.strict, false},
    {"separate", &modes.separate, false},
    {"junk", &modes.junk, false},
    {"late", &modes.late, false},
    {"align", &modes.align, true},
    {"multiple", &modes.multiple, true},
    {"uneven", &modes.uneven, false},
    {"coarse", &modes.coarse, false},
    {"minimal", &modes.minimal, false},
    {"slow", &modes.slow, true},
    {"no-compiler", &modes.no_compiler, false},
    {"no-memory", &modes.no_memory, false},
    {"leak", &modes.leak, false},
    {"crash-listing", &modes.crash_listing, false},
    {"hang-listing", &modes.hang_listing, false},
};

static double parse_number(const char *name, const char *text) {
    char *end = NULL;
    double number = text ? strtod(text, &end) : 0;
    if (!(number >= 1) || *end)
        die("CLMEM_TEST_MODE: '%s' needs a number of at least 1, as in %s=64", name, name);
    return number;
}

static void add_mode(char *number) {
    const char *name = strsep(&number, "=");
    for (size_t i = 0; i < COUNT(known); i++)
        if (!strcmp(name, known[i].name)) {
            *known[i].value = number || known[i].needs_number ? parse_number(name, number) : 1;
            return;
        }
    die("CLMEM_TEST_MODE: unknown mode '%s'", name);
}

void add_modes(const char *list) {
    if (!list)
        return;
    char *text = duplicate(list, strlen(list) + 1), *rest = text;
    for (char *item; (item = strsep(&rest, ","));)
        if (*item)
            add_mode(item);
    free(text);
}
