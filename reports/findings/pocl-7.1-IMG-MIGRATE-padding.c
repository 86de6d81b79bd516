/*
 * IMG-MIGRATE: Migrating an image must preserve its pixels, unless the flags discard them.
 * Specification: "Migrating Memory Objects",
 * https://registry.khronos.org/OpenCL/specs/3.0-unified/html/OpenCL_API.html#migration-flags-table
 *
 * Case:
 * suites/test_images.py::test_migration_keeps_the_pixels[pocl.cpu0-READ_WRITE+USE_HOST_PTR+HOST_WRITE_ONLY-type:image2d-format:r16-pixels:64x4-padding:rows-shift:1-writer:map-to:HOST-reader:kernel]
 * Run on: Portable Computing Language, driver 7.1, cpu device
 * Result: fail: the data is wrong: image1 seen by kernel: first wrong byte at offset 128 of the 64x4x1 pixels at
 *   (0, 0, 0) of image1, expected 0x07, found 0x15 (not a stale value); 366 of 512 bytes differ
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
        || cause == CL_MAP_FAILURE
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

enum direction { GATHER, SCATTER };
static void move_rows(enum direction direction, cl_uchar *packed, cl_uchar *spaced, size_t bytes, size_t rows,
                      size_t slices, size_t row_pitch, size_t slice_pitch)
{
    for (size_t z = 0; z < slices; z++)
        for (size_t y = 0; y < rows; y++, packed += bytes) {
            cl_uchar *row = spaced + z * slice_pitch + y * row_pitch;
            memmove(direction == GATHER ? packed : row, direction == GATHER ? row : packed, bytes);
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

static const char images_source[] =
    "uint get_channel(global const uchar *data, uint n, uint size) {\n"
    "    return size == 1 ? data[n] : size == 2 ? ((global const ushort *)data)[n] : ((global const uint *)data)[n];\n"
    "}\n"
    "void put_channel(global uchar *data, uint n, uint size, uint value) {\n"
    "    if (size == 1) data[n] = value;\n"
    "    else if (size == 2) ((global ushort *)data)[n] = value;\n"
    "    else ((global uint *)data)[n] = value;\n"
    "}\n"
    "#define FOR_MY_ROW(n, job) \134\n"
    "    int x = job.s0, y = job.s1 + get_global_id(0), z = job.s2 + get_global_id(1); \134\n"
    "    uint n = (get_global_id(1) * job.s4 + get_global_id(0)) * job.s3 * job.s5; \134\n"
    "    for (; x < job.s0 + job.s3; x++, n += job.s5)\n"
    "#define LOAD(type, place) \134\n"
    "    kernel void load_##type(global uchar *target, read_only type##_t image, uint8 job) { \134\n"
    "        FOR_MY_ROW(n, job) { \134\n"
    "            uint4 pixel = read_imageui(image, place); \134\n"
    "            put_channel(target, n, job.s6, pixel.x); \134\n"
    "            if (job.s5 == 1) continue; \134\n"
    "            put_channel(target, n + 1, job.s6, pixel.y); \134\n"
    "            put_channel(target, n + 2, job.s6, pixel.z); \134\n"
    "            put_channel(target, n + 3, job.s6, pixel.w); \134\n"
    "        } \134\n"
    "    }\n"
    "#define STORE(type, place) \134\n"
    "    kernel void store_##type(write_only type##_t image, global const uchar *source, uint8 job) { \134\n"
    "        FOR_MY_ROW(n, job) { \134\n"
    "            uint step = job.s5 / 4; \134\n"
    "            write_imageui(image, place, (uint4)( \134\n"
    "                get_channel(source, n, job.s6), get_channel(source, n + step, job.s6), \134\n"
    "                get_channel(source, n + 2 * step, job.s6), get_channel(source, n + 3 * step, job.s6))); \134\n"
    "        } \134\n"
    "    }\n"
    "#define BOTH(type, place) LOAD(type, place) STORE(type, place)\n"
    "#ifdef cl_khr_3d_image_writes\n"
    "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n"
    "#endif\n"
    "BOTH(image2d, ((int2)(x, y)))\n";

static cl_uchar *host1, *host2, *map1, *host3, *host4;
static cl_context context1;
static cl_device_id context1_device0;
static cl_mem image1, scratch1;
static cl_command_queue queue1;
static cl_kernel load_image2d_kernel;

static void set_up(void)
{
    NEED(DEVICE_INFO(cl_bool, CL_DEVICE_IMAGE_SUPPORT));
    context1_device0 = device;
    context1 = create_context(1, (cl_device_id[]){context1_device0});
    CREATE(queue1, clCreateCommandQueue(context1, context1_device0, 0, &status));
    cl_program program1 = build(context1, images_source);
    CREATE(load_image2d_kernel, clCreateKernel(program1, "load_image2d", &status));
}

static void scenario(void)
{
    host1 = host_memory(536, 4096, 2);
    store(host1, 536, DATA(175, 48815));
    CREATE(image1, clCreateImage(context1, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR | CL_MEM_HOST_WRITE_ONLY,
            &(cl_image_format){CL_R, CL_UNSIGNED_INT16}, &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D,
            .image_width = 64, .image_height = 4, .image_row_pitch = 134}, host1, &status));
    host2 = host_memory(16, 64, 0);
    store(host2, 16, DATA(212, 48815));
    CREATE(map1, clEnqueueMapImage(queue1, image1, CL_TRUE, CL_MAP_WRITE, SIZES(0, 0, 0), SIZES(64, 4, 1),
            (size_t *)(host2), (size_t *)(host2 + 8), 0, NULL, NULL, &status));
    REQUIRE(LOAD(size_t, host2), >=, 128, "the row pitch spans a mapped row");
    REQUIRE(LOAD(size_t, host2), <, 1099511627776, "the map returns a row pitch");
    host3 = host_memory(512, 64, 0);
    for (size_t i = 0; i < 4; i++) {
        store(host3 + 128 * i, 128, DATA(249, 48815 + 134 * i));
    }
    move_rows(SCATTER, host3, map1, 128, 4, 1, LOAD(size_t, host2), LOAD(size_t, host2 + 8));
    CHECK(clEnqueueUnmapMemObject(queue1, image1, map1, 0, NULL, NULL));
    CHECK(clEnqueueMigrateMemObjects(queue1, 1, (cl_mem[]){image1}, CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL, NULL));
    host4 = host_memory(512, 64, 0);
    CREATE(scratch1, clCreateBuffer(context1, CL_MEM_COPY_HOST_PTR, 512, host4, &status));
    CHECK(launch(queue1, load_image2d_kernel, ARGS(MEM(scratch1), MEM(image1), UINTS(0, 0, 0, 64, 4, 1, 2, 0)), 2,
            SIZES(4, 1), 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue1, scratch1, CL_TRUE, 0, 512, host4, 0, NULL, NULL));
    for (size_t i = 0; i < 4; i++) {
        COMPARE(host4 + 128 * i, 128, DATA(249, 48815 + 134 * i), "image1 seen by kernel");
    }
    CHECK(clFinish(queue1));
    CHECK(clReleaseMemObject(scratch1));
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
