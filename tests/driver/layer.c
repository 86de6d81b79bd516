/* What the ICD loader calls to put the layer between the application and the driver. */
#include "faults.h"

#define EXPORTED __attribute__((visibility("default")))

/* From cl_layer.h, which older header packages lack in whole or in part. */
enum { LAYER_API_VERSION = 0x4240, LAYER_NAME = 0x4241, LAYER_API_VERSION_100 = 100 };

cl_icd_dispatch beneath;
static cl_icd_dispatch dispatch;

static void unsupported(void) {
    die("the application made a call that the layer does not have");
}

/* The driver beneath would misread the layer's own memory objects and events. */
static void install_gaps(cl_icd_dispatch *table) {
    table->clCreateImage2D = (void *)unsupported;
    table->clCreateImage3D = (void *)unsupported;
    table->clCreateImageWithProperties = (void *)unsupported;
    table->clCreatePipe = (void *)unsupported;
    table->clEnqueueCopyImage = (void *)unsupported;
    table->clEnqueueFillImage = (void *)unsupported;
    table->clEnqueueNativeKernel = (void *)unsupported;
    table->clEnqueueSVMFree = (void *)unsupported;
}

static void (*const installers[])(cl_icd_dispatch *) = {
    install_buffers, install_events, install_gaps, install_images, install_image_commands, install_kernels,
    install_launches, install_lifetime, install_maps, install_platform, install_queries, install_queues,
    install_rectangles, install_svm, install_transfers,
};

EXPORTED cl_int clGetLayerInfo(cl_uint name, QUERY_PARAMETERS) {
    static const char layer_name[] = "pytest-clmem test driver";
    const struct facts *facts = &(struct facts){0};
    switch (name) {
    case LAYER_API_VERSION: return ANSWER(cl_uint, LAYER_API_VERSION_100);
    case LAYER_NAME: return answer(facts, layer_name, sizeof layer_name, QUERY_ARGUMENTS);
    default: return CL_INVALID_VALUE;
    }
}

EXPORTED cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_ret,
                            const cl_icd_dispatch **dispatch_ret) {
    /* A loader skips a layer that fails, and the tests would then run on the wrong driver. */
    if (beneath.clGetPlatformIDs)
        die("two ICD loaders in one process");
    memcpy(&beneath, target, MIN(sizeof beneath, entries * sizeof(void *)));
    add_modes(getenv("CLMEM_TEST_MODE"));
    choose_fault(getenv("CLMEM_TEST_FAULT"));
    dispatch = beneath;
    for (size_t i = 0; i < COUNT(installers); i++)
        installers[i](&dispatch);
    *entries_ret = sizeof dispatch / sizeof(void *);
    *dispatch_ret = &dispatch;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_ret,
                                          const cl_icd_dispatch **dispatch_ret, const void *properties) {
    (void)properties;
    return clInitLayer(entries, target, entries_ret, dispatch_ret);
}

EXPORTED cl_int clDeinitLayer(void) {
    return CL_SUCCESS;
}
