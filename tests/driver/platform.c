/* Platforms, devices and programs: those of the driver beneath, with a few answers changed. */
#include "memory.h"

#include <signal.h>
#include <unistd.h>

#define CONCURRENT_ACCESS CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
#define USM_EXTENSION "cl_intel_unified_shared_memory"

/* Some drivers answer for a context of sub-devices with their parent, so the lists are kept here. Newest first. */
static struct known_context {
    struct known_context *next;
    cl_context context;
    struct devices devices;
} *known_contexts;

static cl_context create_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *), void *user_data,
                                 cl_int *errcode) {
    cl_context context = beneath.clCreateContext(properties, count, ids, notify, user_data, errcode);
    if (context && count <= MAX_DEVICES) {
        struct known_context *known = zeroed(sizeof *known);
        *known = (struct known_context){NULL, context, {.count = count}};
        memcpy(known->devices.ids, ids, count * sizeof *ids);
        known->next = __atomic_load_n(&known_contexts, __ATOMIC_ACQUIRE);
        while (!__atomic_compare_exchange_n(&known_contexts, &known->next, known, true, __ATOMIC_RELEASE,
                                            __ATOMIC_ACQUIRE))
            ;
    }
    return context;
}

struct devices devices_of(cl_context context) {
    for (const struct known_context *known = known_contexts; known; known = known->next)
        if (known->context == context)
            return known->devices;
    struct devices devices;
    size_t size;
    if (beneath.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices.ids, devices.ids, &size))
        die("a context is invalid or has more than %d devices", MAX_DEVICES);
    devices.count = size / sizeof(cl_device_id);
    return devices;
}

static bool is_first_device(cl_device_id device) {
    cl_platform_id platform;
    cl_device_id first;
    beneath.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    beneath.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &first, NULL);
    /* Of sub-devices, the first of a context counts as the first. */
    for (const struct known_context *known = known_contexts; known; known = known->next)
        if (known->devices.count > 1 && known->devices.ids[0] == device)
            return true;
    return device == first;
}

size_t base_alignment(cl_device_id device) {
    cl_uint bits = 0;
    beneath.clGetDeviceInfo(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof bits, &bits, NULL);
    return bits / 8 * (modes.uneven && !is_first_device(device) ? 2 : 1);
}

/* Kernels of the driver beneath take only its own SVM pointers, so system allocations are not offered. */
cl_device_svm_capabilities svm_capabilities(cl_device_id device) {
    cl_device_svm_capabilities capabilities = 0;
    beneath.clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof capabilities, &capabilities, NULL);
    if (modes.coarse)
        capabilities &= CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    return modes.minimal ? 0 : capabilities & ~CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
}

/* Under `uneven`, later devices take images only half as wide as the first does. */
static size_t image_width_limit(cl_device_id device) {
    size_t width = 0;
    beneath.clGetDeviceInfo(device, CL_DEVICE_IMAGE2D_MAX_WIDTH, sizeof width, &width, NULL);
    return modes.uneven && !is_first_device(device) ? width / 2 : width;
}

bool fits_device(const struct image *image, cl_device_id device) {
    return image->twin_buffer || image->extent[0] <= image_width_limit(device);
}

size_t allocation_limit(cl_context context) {
    struct devices devices = devices_of(context);
    cl_ulong limit = 0, each = 0;
    for (cl_uint i = 0; i < devices.count; i++) {
        beneath.clGetDeviceInfo(devices.ids[i], CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof each, &each, NULL);
        limit = MAX(limit, each);
    }
    return limit;
}

static cl_int list_platforms(cl_uint capacity, cl_platform_id *platforms, cl_uint *count) {
    while (modes.crash_listing)
        raise(SIGSEGV);
    while (modes.hang_listing)
        pause();
    return beneath.clGetPlatformIDs(capacity, platforms, count);
}

/* Both lists of extensions gain USM, which the layer provides itself. */
static cl_int list_extensions(cl_device_id device, const struct facts *facts, QUERY_PARAMETERS) {
    static const cl_name_version entry = {CL_MAKE_VERSION(1, 0, 0), USM_EXTENSION};
    size_t size;
    TRY(beneath.clGetDeviceInfo(device, facts->mode, 0, NULL, &size));
    char *list = zeroed(size + sizeof entry);
    beneath.clGetDeviceInfo(device, facts->mode, size, list, NULL);
    bool listed = memmem(list, size, USM_EXTENSION, strlen(USM_EXTENSION));
    if (!listed && facts->mode == CL_DEVICE_EXTENSIONS) {
        size = strlen(strcat(list, " " USM_EXTENSION)) + 1;
    } else if (!listed) {
        memcpy(list + size, &entry, sizeof entry);
        size += sizeof entry;
    }
    cl_int status = answer(facts, list, size, QUERY_ARGUMENTS);
    free(list);
    return status;
}

static cl_int answer_text(const char *text, QUERY_PARAMETERS) {
    return answer(&(struct facts){0}, text, strlen(text) + 1, QUERY_ARGUMENTS);
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, QUERY_PARAMETERS) {
    const char *alias = name == CL_PLATFORM_NAME ? getenv("CLMEM_TEST_PLATFORM_NAME") : NULL;
    return alias ? answer_text(alias, QUERY_ARGUMENTS) : beneath.clGetPlatformInfo(platform, name, QUERY_ARGUMENTS);
}

static const char *device_alias(cl_device_info name) {
    if (name == CL_DEVICE_NAME)
        return getenv("CLMEM_TEST_DEVICE_NAME");
    return name == CL_DRIVER_VERSION ? getenv("CLMEM_TEST_DRIVER_VERSION") : NULL;
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, QUERY_PARAMETERS) {
    const struct facts *facts = &(struct facts){.mode = name};
    if (!device)
        return CL_INVALID_DEVICE;
    if (device_alias(name))
        return answer_text(device_alias(name), QUERY_ARGUMENTS);
    switch (name) {
    case CL_DEVICE_EXTENSIONS:
    case CL_DEVICE_EXTENSIONS_WITH_VERSION: return list_extensions(device, facts, QUERY_ARGUMENTS);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return ANSWER(cl_uint, base_alignment(device) * 8);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return ANSWER(cl_bool, !modes.separate);
    case CL_DEVICE_QUEUE_PROPERTIES:
        return ANSWER(cl_bitfield, CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION: return ANSWER(size_t, 1);
    case CL_DEVICE_SVM_CAPABILITIES: return ANSWER(cl_bitfield, svm_capabilities(device));
    case CL_DEVICE_IMAGE2D_MAX_WIDTH: return ANSWER(size_t, image_width_limit(device));
    case CL_DEVICE_IMAGE_SUPPORT:
        return modes.minimal ? ANSWER(cl_bool, CL_FALSE) : beneath.clGetDeviceInfo(device, name, QUERY_ARGUMENTS);
    case CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL: return ANSWER(cl_bitfield, CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL);
    case CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL:
    case CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL:
    case CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL:
        return ANSWER(cl_bitfield, modes.minimal ? 0 : CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CONCURRENT_ACCESS);
    case CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL: return ANSWER(cl_bitfield, 0);
    default: return beneath.clGetDeviceInfo(device, name, QUERY_ARGUMENTS);
    }
}

static void *get_function(cl_platform_id platform, const char *name) {
    void *own = name ? usm_function(name) : NULL;
    return own ? own : beneath.clGetExtensionFunctionAddressForPlatform(platform, name);
}

/* Source that cannot compile gives a real build failure, with a real log. */
static cl_program create_broken_program(cl_context context, cl_uint count, const char **sources,
                                        const size_t *lengths, cl_int *errcode) {
    (void)count, (void)sources, (void)lengths;
    const char *source = "#error this device has no working compiler\n";
    return beneath.clCreateProgramWithSource(context, 1, &source, NULL, errcode);
}

void install_platform(cl_icd_dispatch *table) {
    table->clGetPlatformIDs = list_platforms;
    table->clGetPlatformInfo = get_platform_info;
    table->clCreateContext = create_context;
    table->clGetDeviceInfo = get_device_info;
    table->clGetExtensionFunctionAddressForPlatform = get_function;
    if (modes.no_compiler)
        table->clCreateProgramWithSource = create_broken_program;
}
