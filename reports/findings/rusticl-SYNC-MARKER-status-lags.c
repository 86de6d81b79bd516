/*
 * SYNC-MARKER: A marker with an empty wait list must not complete before every command enqueued ahead of it on that
 * queue.
 * Specification: "Markers, Barriers and Waiting for Events",
 * https://registry.khronos.org/OpenCL/specs/3.0-unified/html/OpenCL_API.html#markers-barriers-waiting-for-events
 *
 * Case:
 * suites/test_ordering.py::test_marker_ends_after_all_before_it[rusticl.cpu0-ALLOC_HOST_PTR+COPY_HOST_PTR-writer:copy-unordered:no]
 * Run on: rusticl, driver 22.3.6, cpu device
 * Result: a race: now and then, the earlier command is still CL_SUBMITTED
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
#include <ctype.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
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

static unsigned salt; /* changes all data in each round, so that recycled memory cannot pass for right */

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

/* A wait list is ours again once its call has returned, so expect() wipes it. */
static cl_event wait_list[1];
#define EVENTS(...) memcpy(wait_list, (cl_event[]){__VA_ARGS__}, sizeof (cl_event[]){__VA_ARGS__})

static void expect(int line, const char *call, cl_int code, const cl_int *right, size_t size, const char *expected)
{
    cl_int cause = code;
    int is_right = 0;
    for (size_t i = 0; i < size / sizeof *right; i++)
        is_right |= code == right[i];
    if (!is_right && code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && wait_list[0])
        clGetEventInfo(wait_list[0], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof cause, &cause, NULL);
    int lacks_something = cause == CL_MEM_OBJECT_ALLOCATION_FAILURE
        || cause == CL_OUT_OF_RESOURCES
        || cause == CL_OUT_OF_HOST_MEMORY;
    if (!is_right)
        finish(lacks_something ? NO_VERDICT : FAIL, "line %d: %s\n  expected %s, got %d%s", line, call, expected,
               code, "");
    memset(wait_list, 0, sizeof wait_list);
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

static cl_ulong load(const void *place, size_t size)
{
    cl_uint narrow;
    cl_ulong wide;
    memcpy(size == sizeof wide ? (void *)&wide : (void *)&narrow, place, size);
    return size == sizeof wide ? wide : narrow;
}
#define LOAD(type, place) ((type)load(place, sizeof(type)))

/* Zeroed, `offset` bytes past an aligned address. Never freed: a driver may use it until it deletes a buffer. */
static cl_uchar *host_memory(size_t size, size_t alignment, size_t offset)
{
    cl_uchar *memory = calloc(1, size + alignment + 2 * 256);
    if (!memory) finish(NO_VERDICT, "the host has no room for %zu bytes", size);
    memory += 256;
    return memory + (offset + alignment - (uintptr_t)memory % alignment) % alignment;
}

/* Each block of this round lies between bytes that nobody may write. */
struct block { cl_uchar *memory; size_t size; cl_uchar guard; struct block *next; };
static struct block *_Atomic blocks;

static void stamp_guards(struct block *block, cl_uchar guard)
{
    block->guard = guard;
    memset(block->memory - 256, guard, 256);
    memset(block->memory + block->size, guard, 256);
}
static cl_uchar *guarded_memory(size_t size, size_t alignment, size_t offset)
{
    static atomic_uint count;
    struct block *block = (struct block *)host_memory(sizeof *block, 64, 0);
    *block = (struct block){host_memory(size, alignment, offset), size, 0, blocks};
    stamp_guards(block, count++ * 7 % 254 + 1);
    while (!atomic_compare_exchange_weak(&blocks, &block->next, block)) {}
    return block->memory;
}

#define CHECK_GUARDS(memory) check_guards(__LINE__, memory) /* NULL for all blocks */
static void check_guards(int line, const cl_uchar *memory)
{
    for (struct block *block = blocks; block; block = block->next)
        for (long i = -256; i < 256 && (!memory || memory == block->memory); i++) {
            long at = i < 0 ? i : (long)block->size + i;
            if (block->memory[at] != block->guard)
                finish(FAIL, "line %d: offset %ld of a host block of %zu bytes was overwritten\n"
                       "  expected 0x%02x, got 0x%02x", line, at, block->size, block->guard, block->memory[at]);
        }
}

/* Test data: byte i of DATA(seed, first) is noise(first + i) + seed. */
struct data { size_t seed, first, period, phase; };
#define DATA(seed, first) ((struct data){seed, first, SIZE_MAX, 0})
static cl_uchar byte_of(struct data data, size_t i)
{
    cl_uint mixed = (cl_uint)((data.first + (data.phase + i) % data.period) % 65521) * 2654435761u;
    return (cl_uchar)(((mixed ^ mixed >> 15) * 2246822519u >> 24) + data.seed + salt);
}

static void store(cl_uchar *place, size_t size, struct data data)
{
    alarm(TIMEOUT + (size >> 22));
    for (size_t i = 0; i < size; i++)
        place[i] = byte_of(data, i);
}

#define COMPARE(place, size, data, what) compare(__LINE__, place, size, data, what)
static void compare(int line, const cl_uchar *place, size_t size, struct data data, const char *what)
{
    alarm(TIMEOUT + (size >> 22));
    for (size_t i = 0; i < size; i++) {
        cl_uchar actual = place[i];
        if (actual != byte_of(data, i))
            finish(FAIL, "line %d: %s: byte %zu of %zu is wrong\n  expected 0x%02x, got 0x%02x", line, what, i, size,
                   byte_of(data, i), actual);
    }
}

static cl_context create_context(cl_uint count, const cl_device_id *devices)
{
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_context context = clCreateContext(properties, count, devices, NULL, NULL, NULL);
    NEED(context);
    return context;
}

static cl_program build(cl_context context, const char *source)
{
    static char log[16384];
    alarm(10 * TIMEOUT);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 0, NULL, "", NULL, NULL) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
        finish(NO_VERDICT, "the kernels do not build\n%s", log);
    }
    return program;
}

struct argument { enum { END, VALUE, SVM_POINTER, USM_POINTER } kind; const void *value; size_t size; };
#define ARGS(...) (struct argument[]){__VA_ARGS__, {END, NULL, 0}}

#define MEM(mem) {VALUE, &mem, sizeof(cl_mem)}

#define UINTS(...) {VALUE, (cl_uint[]){__VA_ARGS__}, sizeof (cl_uint[]){__VA_ARGS__}}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, const struct argument *arguments, cl_uint dimensions,
                     const size_t *global_size, cl_uint wait_count, const cl_event *wait, cl_event *event)
{
    cl_int code = CL_SUCCESS;
    for (cl_uint i = 0; arguments[i].kind != END && !code; i++)
        code = clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value);
    if (!code)
        code = clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global_size, (size_t[]){1, 1, 1}, wait_count,
                                      wait, event);
    return code;
}

#define SIZES(...) (size_t[]){__VA_ARGS__}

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
    platform = find_platform(wanted ? wanted : "rusticl");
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

static const char bytes_source[] =
    "uint dawdle(uint rounds) {\n"
    "    volatile uint counter = 0;\n"
    "    for (uint i = 0; i < rounds; i++) counter = counter + 1;\n"
    "    return counter > rounds;\n"
    "}\n"
    "#define FOR_MY_SHARE(i, job) \134\n"
    "    uint first = get_global_id(0) * job.s3 + dawdle(get_global_id(0) ? 0 : job.s5); \134\n"
    "    uint end = first + min(job.s3, job.s2 - first); \134\n"
    "    for (size_t i = first; i < end; i++)\n"
    "kernel void store_noise(global uchar *target, uint8 job) {\n"
    "    FOR_MY_SHARE(i, job) {\n"
    "        uint mixed = (job.s1 + (uint)i) % 65521u * 2654435761u;\n"
    "        target[job.s0 + i] = (uchar)(((mixed ^ mixed >> 15) * 2246822519u >> 24) + job.s4);\n"
    "    }\n"
    "}\n";

static cl_uchar *host1, *host2, *host3, *host4, *answer1, *host5;
static cl_context context1;
static cl_device_id context1_device0;
static cl_mem buffer1, buffer2, scratch1, scratch2, scratch3;
static cl_command_queue queue1, queue2;
static cl_event event[5];
static cl_kernel store_noise_kernel;

static void set_up(void)
{
    context1_device0 = device;
    context1 = create_context(1, (cl_device_id[]){context1_device0});
    CREATE(queue1, clCreateCommandQueue(context1, context1_device0, 0, &status));
    cl_program program1 = build(context1, bytes_source);
    CREATE(store_noise_kernel, clCreateKernel(program1, "store_noise", &status));
}

static void scenario(void)
{
    host1 = guarded_memory(4096, 4096, 0);
    store(host1, 4096, DATA(205, 59597));
    CREATE(buffer1, clCreateBuffer(context1, CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4096, host1, &status));
    CHECK(clFinish(queue1));
    host2 = guarded_memory(4096, 4096, 0);
    store(host2, 4096, DATA(242, 59597));
    CREATE(buffer2, clCreateBuffer(context1, CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4096, host2, &status));
    CHECK(clFinish(queue1));
    CREATE(queue2, clCreateCommandQueue(context1, context1_device0, 0, &status));
    host3 = guarded_memory(4096, 64, 0);
    store(host3, 4096, DATA(23, 59597));
    CREATE(scratch1, clCreateBuffer(context1, CL_MEM_COPY_HOST_PTR, 4096, host3, &status));
    CREATE(scratch2, clCreateBuffer(context1, 0, 1, NULL, &status));
    CHECK(launch(queue2, store_noise_kernel, ARGS(MEM(scratch2), UINTS(0, 0, 1, 16384, 0 + salt, 16385, 0, 0)), 1,
            SIZES(1), 0, NULL, &event[1]));
    CHECK(clEnqueueCopyBuffer(queue2, scratch1, buffer1, 0, 0, 4096, 1, EVENTS(event[1]), &event[2]));
    host4 = guarded_memory(4096, 64, 0);
    store(host4, 4096, DATA(60, 59597));
    CREATE(scratch3, clCreateBuffer(context1, CL_MEM_COPY_HOST_PTR, 4096, host4, &status));
    CHECK(clEnqueueCopyBuffer(queue2, scratch3, buffer2, 0, 0, 4096, 0, NULL, &event[3]));
    CHECK(clEnqueueMarkerWithWaitList(queue2, 0, NULL, &event[4]));
    CHECK(clWaitForEvents(1, EVENTS(event[4])));
    answer1 = guarded_memory(4, 64, 0);
    store(answer1, 4, DATA(97, 59597));
    CHECK(clGetEventInfo(event[2], CL_EVENT_COMMAND_EXECUTION_STATUS, 4, answer1, NULL));
    REQUIRE(LOAD(cl_int, answer1), ==, CL_COMPLETE, "earlier commands ended first");
    host5 = guarded_memory(4096, 64, 0);
    CHECK(clEnqueueReadBuffer(queue1, buffer1, CL_TRUE, 0, 4096, host5, 0, NULL, NULL));
    COMPARE(host5, 4096, DATA(23, 59597), "buffer1 seen by read");
    CHECK(clFlush(queue1));
    CHECK(clFlush(queue2));
    CHECK(clFinish(queue1));
    CHECK(clFinish(queue2));
    for (size_t i = 0; i < 4; i++) {
        CHECK(clReleaseEvent(event[1 + i]));
    }
    CHECK(clReleaseMemObject(scratch3));
    CHECK(clReleaseMemObject(scratch2));
    CHECK(clReleaseMemObject(scratch1));
    CHECK(clReleaseMemObject(buffer2));
    CHECK(clReleaseMemObject(buffer1));
    CHECK(clReleaseCommandQueue(queue2));
    CHECK_GUARDS(NULL);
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
        salt = progress->round++;
        blocks = NULL;
        scenario();
    }
    finish(PASS, "rounds run: %d", progress->round);
}
