/* What every file of the test driver shares: the driver beneath, the modes and the lock. */
#pragma once
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PAGE 4096
#define MAX_DEVICES 16
#define MILLISECOND 1000000

/* Returns the error of a call that fails. */
#define TRY(call) \
    do { \
        cl_int failure = (call); \
        if (failure) \
            return failure; \
    } while (0)

extern cl_icd_dispatch beneath;

/* Each is 0 when off, 1 when only named, or the number after its `=`. */
struct modes {
    double strict, separate, junk, late, align, multiple, uneven, coarse, minimal;
    double slow, no_compiler, no_memory, leak, crash_listing, hang_listing;
};
extern struct modes modes;
void add_modes(const char *list);

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *zeroed(size_t size);
void *duplicate(const void *bytes, size_t size);
cl_ulong now(void);

/* One lock guards everything. LOCKED holds it until the enclosing block ends. */
#define LOCKED __attribute__((cleanup(unlock), unused)) int held = lock()
int lock(void);
void unlock(int *held);
void await_change(void);
void announce_change(void);

/* The application's callbacks run outside the lock: they may need locks that its other threads hold. */
void call_unlocked(void (*function)(void *), void *argument);
void wake_background(void);

void install_buffers(cl_icd_dispatch *table);
void install_events(cl_icd_dispatch *table);
void install_images(cl_icd_dispatch *table);
void install_image_commands(cl_icd_dispatch *table);
void install_kernels(cl_icd_dispatch *table);
void install_launches(cl_icd_dispatch *table);
void install_lifetime(cl_icd_dispatch *table);
void install_maps(cl_icd_dispatch *table);
void install_platform(cl_icd_dispatch *table);
void install_queries(cl_icd_dispatch *table);
void install_queues(cl_icd_dispatch *table);
void install_rectangles(cl_icd_dispatch *table);
void install_svm(cl_icd_dispatch *table);
void install_transfers(cl_icd_dispatch *table);
void *usm_function(const char *name);
