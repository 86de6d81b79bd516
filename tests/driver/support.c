/* Allocation, the clock, and giving up. */
#include "layer.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("clmem test driver: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

void *zeroed(size_t size) {
    void *bytes = calloc(1, MAX(size, 1));
    if (!bytes)
        die("cannot allocate %zu bytes", size);
    return bytes;
}

void *duplicate(const void *bytes, size_t size) {
    return bytes ? memcpy(zeroed(size), bytes, size) : NULL;
}

cl_ulong now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}
