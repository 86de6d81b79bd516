/*
 * USM-INFO: clGetMemAllocInfoINTEL must give the type, base, size, device and flags of an allocation for any
 * address inside it.
 * Specification: "Unified Shared Memory Queries",
 * https://registry.khronos.org/OpenCL/extensions/intel/cl_intel_unified_shared_memory.html#_unified_shared_memory_queries
 *
 * Case:
 * suites/test_usm.py::test_allocation_is_described_from_any_address[pocl.cpu0-kind:usm_host-name:device-offset:1-combined:yes]
 * Run on: Portable Computing Language, driver 7.1, cpu device
 * Result: fail: it is not so that CL_MEM_ALLOC_DEVICE_INTEL is the allocation's: expected 0, found 94186427338624
 *
 * Build:  cc bug.c -lOpenCL
 * Run:    ./a.out [PLATFORM [DEVICE [ROUNDS]]]    PLATFORM is an index or part of a name, DEVICE an index
 * Exit:   0 if the driver is right, 1 if it is wrong, 77 if the device or its resources do not suffice
 * Debug:  gdb -ex 'set follow-fork-mode child' -ex 'handle SIGALRM ignore' ./a.out
 *
 * The calls are in scenario(), near the end. Written by `clmem repro` (pytest-clmem).
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <ctype.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef TIMEOUT
#define TIMEOUT 20 /* seconds without progress that count as a hang */
#endif

enum { PASS = 0, FAIL = 1, NO_VERDICT = 77 };
#define NO_CODE (-9999) /* the driver stored no error code */
static cl_int status __attribute__((unused)) = NO_CODE;
static cl_platform_id platform;
static cl_device_id device;
static volatile struct { int line, round, verdict; } *progress; /* shared with the parent process */

static _Noreturn void finish(int verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs(verdict == PASS ? "PASS: " : verdict == FAIL ? "FAIL: " : "NO VERDICT: ", stdout);
    vprintf(format, arguments);
    printf(verdict == FAIL ? "\n  in round %d\n" : "\n", progress->round);
    fflush(stdout);
    progress->verdict = verdict;
    _exit(verdict); /* no exit handler may run a command that is still queued */
}

#define NEED(condition) \
    do if (!(condition)) finish(NO_VERDICT, "line %d needs %s", __LINE__, #condition); while (0)

static void expect(int line, const char *call, cl_int code, const cl_int *right, size_t size, const char *expected)
{
    cl_int cause = code;
    int is_right = 0;
    for (size_t i = 0; i < size / sizeof *right; i++)
        is_right |= code == right[i];
    int lacks_something = cause == CL_MEM_OBJECT_ALLOCATION_FAILURE
        || cause == CL_OUT_OF_RESOURCES
        || cause == CL_OUT_OF_HOST_MEMORY;
    if (!is_right)
        finish(lacks_something ? NO_VERDICT : FAIL, "line %d: %s\n  expected %s, got %d%s", line, call, expected,
               code, "");
    status = NO_CODE;
    progress->line = line;
    alarm(TIMEOUT);
}
#define CHECK(call) expect(__LINE__, #call, call, &(cl_int){0}, sizeof(cl_int), "CL_SUCCESS")

#define CREATE(object, call) do { \
    object = call; \
    expect(__LINE__, #call, status, &(cl_int){0}, sizeof(cl_int), "CL_SUCCESS"); \
    if (!object) finish(FAIL, "line %d: %s\n  expected a result with CL_SUCCESS, got NULL", __LINE__, #call); \
} while (0)

#define REQUIRE(left, relation, right, what) do { \
    long long actual = (long long)(left), expected = (long long)(right); \
    if (!(actual relation expected)) \
        finish(FAIL, "line %d: it is not so that %s\n  expected %s %s %lld (%#llx), got %lld (%#llx)", __LINE__, \
               what, #left, #relation, expected, expected, actual, actual); \
} while (0)

static void *extension(const char *name)
{
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function) finish(NO_VERDICT, "the platform lacks %s", name);
    return function;
}
#define EXT(name) ((name##_fn)extension(#name))

static cl_context create_context(cl_uint count, const cl_device_id *devices)
{
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_context context = clCreateContext(properties, count, devices, NULL, NULL, NULL);
    NEED(context);
    return context;
}

/* `wanted` is an index, or part of a name. */
static cl_platform_id find_platform(const char *wanted)
{
    cl_platform_id all[64];
    cl_uint count = 0;
    clGetPlatformIDs(64, all, &count);
    for (cl_uint i = 0; i < count && i < 64; i++) {
        char name[1024] = "";
        clGetPlatformInfo(all[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (isdigit((unsigned char)*wanted) ? atoi(wanted) == (int)i : strcasestr(name, wanted) != NULL)
            return all[i];
    }
    return NULL;
}

static void choose_device(const char *wanted, unsigned index)
{
    cl_device_id all[64];
    cl_uint count = 0;
    char name[1024] = "", version[1024] = "";
    platform = find_platform(wanted ? wanted : "Portable Computing Language");
    if (!platform && !wanted) platform = find_platform("0");
    if (platform) clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 64, all, &count);
    if (index >= count || index >= 64) finish(NO_VERDICT, "there is no such %s", platform ? "device" : "platform");
    device = all[index];
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof version, version, NULL);
    printf("Device: %s, driver %s\n", name, version);
    fflush(stdout);
}

/* Returns in a child process. The parent reports a driver that crashes, hangs or exits. */
static void supervise(void)
{
    int how;
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) exit(NO_VERDICT);
    progress->verdict = -1;
    pid_t child = fork();
    if (child == 0) return;
    NEED(child > 0 && waitpid(child, &how, 0) == child);
    if (progress->verdict >= 0) exit(progress->verdict);
    finish(FAIL, "after line %d\n  expected the program to go on, got: %s", progress->line,
           !WIFSIGNALED(how) ? "the driver exited" : WTERMSIG(how) == SIGALRM ? "a hang" : strsignal(WTERMSIG(how)));
}

static cl_context context1;
static cl_device_id context1_device0;
static cl_uchar *usm1;
static uintptr_t host1;
static size_t host2;

static void set_up(void)
{
    context1_device0 = device;
    context1 = create_context(1, (cl_device_id[]){context1_device0});
}

static void scenario(void)
{
    CREATE(usm1, EXT(clHostMemAllocINTEL)(context1, (cl_properties[]){CL_MEM_ALLOC_FLAGS_INTEL, 1, 0}, 4125, 0,
            &status));
    host1 = 0x5a5a5a5a5a5a5a5a; /* no uintptr_t answer */
    host2 = 0x5a5a5a5a5a5a5a5a; /* no size_t answer */
    CHECK(EXT(clGetMemAllocInfoINTEL)(context1, usm1 + 1, CL_MEM_ALLOC_DEVICE_INTEL, 8, &host1,
            (size_t *)(&host2)));
    REQUIRE(host2, ==, 8, "CL_MEM_ALLOC_DEVICE_INTEL has the size of a uintptr_t");
    REQUIRE(host1, ==, 0, "CL_MEM_ALLOC_DEVICE_INTEL is the allocation's");
    CHECK(EXT(clMemFreeINTEL)(context1, usm1));
}

int main(int argc, char **argv)
{
    /* A race, or a fault on the nth use, takes many rounds. Unless ROUNDS is given, they stop after 5 s. */
    int rounds = argc > 3 ? atoi(argv[3]) : 5000;
    supervise();
    NEED(rounds > 0);
    alarm(10 * TIMEOUT);
    choose_device(argc > 1 ? argv[1] : NULL, argc > 2 ? atoi(argv[2]) : 0);
    set_up();
    for (time_t end = time(NULL) + 5; progress->round < rounds && (argc > 3 || time(NULL) <= end);) {
        progress->round++;
        scenario();
    }
    finish(PASS, "rounds run: %d", progress->round);
}
