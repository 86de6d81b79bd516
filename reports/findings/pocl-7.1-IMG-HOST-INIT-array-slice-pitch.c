/*
 * IMG-HOST-INIT: An image created with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR must begin life with the pixels
 * at host_ptr, read by the given pitches, or with no padding where they are 0.
 * Specification: "Image Descriptor",
 * https://registry.khronos.org/OpenCL/specs/3.0-unified/html/OpenCL_API.html#image-descriptor
 *
 * Case:
 * suites/test_images.py::test_image_starts_with_the_hosts_pixels[pocl.cpu0-WRITE_ONLY+COPY_HOST_PTR+HOST_READ_ONLY-type:image1d_array-format:rgba16-pixels:13x5-padding:both-reader:read]
 * Run on: Portable Computing Language, driver 7.1, cpu device
 * Result: fail: the data is wrong: image1 seen by read: first wrong byte at offset 104 of the 13x5x1 pixels at (0,
 *   0, 0) of image1, expected 0x7e, found 0x44 (not a stale value); 415 of 520 bytes differ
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

static void expect(int line, const char *call, cl_int code, const cl_int *right, size_t size, const char *expected)
{
    cl_int cause = code;
    int is_right = 0;
    for (size_t i = 0; i < size / sizeof *right; i++)
        is_right |= code == right[i];
    int lacks_something = cause == CL_MEM_OBJECT_ALLOCATION_FAILURE
        || cause == CL_OUT_OF_RESOURCES
        || cause == CL_OUT_OF_HOST_MEMORY
        || cause == CL_IMAGE_FORMAT_NOT_SUPPORTED;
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

static cl_ulong load(const void *place, size_t size)
{
    cl_uint narrow;
    cl_ulong wide;
    memcpy(size == sizeof wide ? (void *)&wide : (void *)&narrow, place, size);
    return size == sizeof wide ? wide : narrow;
}
#define LOAD(type, place) ((type)load(place, sizeof(type)))

static cl_ulong device_info(cl_device_id of, cl_device_info name, size_t size)
{
    cl_ulong answer = 0;
    clGetDeviceInfo(of, name, size, &answer, NULL);
    return load(&answer, size);
}
#define DEVICE_INFO(type, name) device_info(device, name, sizeof(type))

/* Zeroed, `offset` bytes past an aligned address. Never freed: a driver may use it until it deletes a buffer. */
static cl_uchar *host_memory(size_t size, size_t alignment, size_t offset)
{
    cl_uchar *memory = calloc(1, size + alignment + 2 * 256);
    if (!memory) finish(NO_VERDICT, "the host has no room for %zu bytes", size);
    memory += 256;
    return memory + (offset + alignment - (uintptr_t)memory % alignment) % alignment;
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

static cl_uchar *host1, *host2;
static cl_context context1;
static cl_device_id context1_device0;
static cl_mem image1;
static cl_command_queue queue1;

static void set_up(void)
{
    NEED(DEVICE_INFO(cl_bool, CL_DEVICE_IMAGE_SUPPORT));
    context1_device0 = device;
    context1 = create_context(1, (cl_device_id[]){context1_device0});
    CREATE(queue1, clCreateCommandQueue(context1, context1_device0, 0, &status));
}

static void scenario(void)
{
    host1 = host_memory(1280, 4096, 0);
    store(host1, 1280, DATA(217, 10457));
    CREATE(image1, clCreateImage(context1, CL_MEM_WRITE_ONLY | CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_READ_ONLY,
            &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT16},
            &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE1D_ARRAY, .image_width = 13, .image_array_size = 5,
            .image_row_pitch = 128, .image_slice_pitch = 256}, host1, &status));
    host2 = host_memory(520, 64, 0);
    CHECK(clEnqueueReadImage(queue1, image1, CL_TRUE, SIZES(0, 0, 0), SIZES(13, 5, 1), 0, 0, host2, 0, NULL, NULL));
    for (size_t i = 0; i < 5; i++) {
        COMPARE(host2 + 104 * i, 104, DATA(217, 10457 + 256 * i), "image1 seen by read");
    }
    CHECK(clFinish(queue1));
    CHECK(clReleaseMemObject(image1));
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
        scenario();
    }
    finish(PASS, "rounds run: %d", progress->round);
}
