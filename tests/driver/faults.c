/* Picks one fault from the tables in faults/, and says where it strikes. */
#include "memory.h"

#include <signal.h>
#include <unistd.h>

struct fault {
    const char *name, *rule, *modes;
    enum site site;
    struct effect effect;
};

/* The words that the tables use. */
#define DO(what) {.action = what}
#define BY(what, number) {.action = what, .amount = number}
#define IS(command) (f.call == CL_COMMAND_##command)
#define AFTER(command) (f.earlier == CL_COMMAND_##command)
#define WROTE(command) (f.writer == CL_COMMAND_##command)
#define HAS(flag) ((f.flags & CL_MEM_##flag) != 0)
#define GIVEN(flag) ((f.given_flags & CL_MEM_##flag) != 0)
#define SHAPE(type) (f.shape == CL_MEM_OBJECT_##type)
#define ASKS(name) (f.mode == CL_##name)
#define READ_MAP (f.mode == CL_MAP_READ)
#define WRITE_MAP (f.mode == CL_MAP_WRITE)
#define READ_WRITE_MAP (f.mode == (CL_MAP_READ | CL_MAP_WRITE))
#define INVALIDATING (f.mode == CL_MAP_WRITE_INVALIDATE_REGION)
#define TO_HOST ((f.mode & CL_MIGRATE_MEM_OBJECT_HOST) != 0)
#define UNDEFINED ((f.mode & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) != 0)
#define KERNEL_COMMAND CL_COMMAND_NDRANGE_KERNEL
#define KIB 1024

static const struct fault faults[] = {
#define FAULT(name, rule, kind, modes, site, condition, effect, description) {name, rule, modes, site, effect},
#include "faults/all.def"
#undef FAULT
};

static const struct fault *chosen;

static bool condition_holds(const struct facts f) {
    const struct fault *row = faults;
#define FAULT(name, rule, kind, modes, site, condition, effect, description) \
    if (row++ == chosen) \
        return condition;
#include "faults/all.def"
#undef FAULT
    return false;
}

void choose_fault(const char *name) {
    if (!name || !*name)
        return;
    for (size_t i = 0; i < COUNT(faults); i++)
        if (!strcmp(name, faults[i].name))
            chosen = &faults[i];
    if (!chosen)
        die("CLMEM_TEST_FAULT: unknown fault '%s'", name);
    add_modes(chosen->modes);
}

struct effect planted(enum site site, const struct facts *facts) {
    if (!chosen || chosen->site != site || !condition_holds(*facts))
        return (struct effect){NONE, 0};
    switch (chosen->effect.action) {
    case SEGFAULT:
        /* LLVM, in the driver beneath, has a handler that survives the first signal. */
        for (;;)
            raise(SIGSEGV);
    case ABORT: die("planted fault %s", chosen->name);
    case EXIT: _exit(0);
    case HANG:
        for (;;)
            pause();
    default: return chosen->effect;
    }
}

bool strikes(enum site site, enum action action, const struct facts *facts) {
    return planted(site, facts).action == action;
}

cl_int refusal(const char *rule, cl_int code, const struct facts *facts) {
    if (!chosen || strcmp(rule, chosen->rule))
        return code;
    struct effect effect = planted(CHECK, facts);
    return effect.action == RETURN ? effect.amount : code;
}

cl_int planted_error(const struct facts *facts) {
    struct effect effect = planted(CALL, facts);
    return effect.action == RETURN ? effect.amount : CL_SUCCESS;
}
