/* Kernels and their arguments. The handles are those of the driver beneath. */
#include "kernels.h"

static struct kernel *kernels;

static struct kernel **link_to(cl_kernel handle) {
    struct kernel **link = &kernels;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

struct kernel *find_kernel(cl_kernel handle) {
    return *link_to(handle);
}

static cl_kernel adopt(cl_kernel handle, cl_kernel original) {
    if (!handle)
        return NULL;
    LOCKED;
    struct kernel *kernel = original ? duplicate(find_kernel(original), sizeof *kernel) : zeroed(sizeof *kernel);
    beneath.clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof(cl_uint), &kernel->argument_count, NULL);
    if (kernel->argument_count > MAX_ARGUMENTS)
        die("a kernel has more than %d arguments", MAX_ARGUMENTS);
    kernel->handle = handle;
    kernel->references = 1;
    kernel->next = kernels;
    kernels = kernel;
    return handle;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *errcode) {
    return adopt(beneath.clCreateKernel(program, name, errcode), NULL);
}

static cl_kernel clone_kernel(cl_kernel original, cl_int *errcode) {
    return adopt(beneath.clCloneKernel(original, errcode), original);
}

static cl_int create_kernels(cl_program program, cl_uint capacity, cl_kernel *handles, cl_uint *count_ret) {
    cl_uint count;
    TRY(beneath.clCreateKernelsInProgram(program, capacity, handles, &count));
    for (cl_uint i = 0; handles && i < count; i++)
        adopt(handles[i], NULL);
    if (count_ret)
        *count_ret = count;
    return CL_SUCCESS;
}

static cl_int count_reference(cl_kernel handle, int change) {
    LOCKED;
    struct kernel **link = link_to(handle), *kernel = *link;
    if (!kernel)
        return CL_INVALID_KERNEL;
    if ((kernel->references += change))
        return CL_SUCCESS;
    *link = kernel->next;
    free(kernel);
    return beneath.clReleaseKernel(handle);
}

static cl_int retain(cl_kernel handle) {
    return count_reference(handle, 1);
}

static cl_int release(cl_kernel handle) {
    return count_reference(handle, -1);
}

static cl_int record(cl_kernel handle, cl_uint index, struct argument argument) {
    struct kernel *kernel = find_kernel(handle);
    if (!kernel)
        return CL_INVALID_KERNEL;
    if (index >= kernel->argument_count)
        return CL_INVALID_ARG_INDEX;
    argument.is_set = true;
    kernel->arguments[index] = argument;
    return CL_SUCCESS;
}

static cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value) {
    LOCKED;
    struct argument argument = {.size = size, .has_value = value};
    if (value && size > sizeof argument.value)
        die("a kernel argument is larger than %zu bytes", sizeof argument.value);
    if (value)
        memcpy(argument.value, value, size);
    cl_mem mem;
    memcpy(&mem, argument.value, sizeof mem);
    if (size == sizeof mem && is_memory(mem))
        argument.place.mem = mem;
    else
        TRY(beneath.clSetKernelArg(handle, index, size, value));
    return record(handle, index, argument);
}

cl_int set_pointer_argument(cl_kernel handle, cl_uint index, const void *pointer) {
    LOCKED;
    return record(handle, index, (struct argument){.place = place_at(pointer), .size = sizeof(cl_mem)});
}

static cl_int set_exec_info(cl_kernel handle, cl_kernel_exec_info name, size_t size, const void *value) {
    LOCKED;
    (void)name;
    struct kernel *kernel = find_kernel(handle);
    if (!kernel)
        return CL_INVALID_KERNEL;
    if (size && !value)
        return CL_INVALID_VALUE;
    kernel->indirect = true;
    return CL_SUCCESS;
}

void install_kernels(cl_icd_dispatch *table) {
    table->clCreateKernel = create_kernel;
    table->clCloneKernel = clone_kernel;
    table->clCreateKernelsInProgram = create_kernels;
    table->clRetainKernel = retain;
    table->clReleaseKernel = release;
    table->clSetKernelArg = set_argument;
    table->clSetKernelArgSVMPointer = set_pointer_argument;
    table->clSetKernelExecInfo = set_exec_info;
}
