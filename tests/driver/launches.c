/* Runs kernels on the driver beneath, which must work directly on USE_HOST_PTR memory. */
#include "kernels.h"

struct launch {
    struct kernel kernel;
    cl_uint dimensions;
    size_t offset[3], global[3], local[3];
};

/* What one argument is given for one run. */
struct binding {
    cl_mem buffer;
    void *scratch;
    bool loses_stores;
};

static void swap_bytes(uint8_t *a, uint8_t *b, size_t size) {
    uint8_t spare[PAGE];
    for (size_t done = 0; done < size; done += PAGE) {
        size_t step = MIN(PAGE, size - done);
        memcpy(spare, a + done, step);
        memcpy(a + done, b + done, step);
        memcpy(b + done, spare, step);
    }
}

/* Kernels must find SVM at the host's address, so the two copies trade places around a run. */
static void swap_addressable(cl_event command) {
    for (unsigned i = 0; i < command->memory_count; i++) {
        struct storage *storage = command->memory[i]->storage;
        bool seen = false;
        for (unsigned j = 0; j < i; j++)
            seen |= command->memory[j]->storage == storage;
        if (storage->addressable && storage->hidden && !seen)
            swap_bytes(storage->home, resident(storage, command->queue->device), storage->size);
    }
}

static struct binding bind_buffer(cl_event command, struct place place, struct effect fault) {
    struct storage *storage = place.mem->storage;
    struct binding binding = {0};
    uint8_t *bytes = storage->addressable ? storage->home : resident(storage, command->queue->device);
    size_t size = MAX(place.mem->size - place.offset, 1);
    bytes += (fault.action == NO_ORIGIN ? 0 : place.mem->origin) + (fault.action == NO_OFFSET ? 0 : place.offset);
    if (fault.action == ALIGN_DOWN)
        bytes -= (uintptr_t)bytes % fault.amount;
    if (fault.action == SKIP || fault.action == SCRIBBLE)
        bytes = memcpy(new_block(size, &binding.scratch), bytes, size);
    if (fault.action == SCRIBBLE)
        scribble(bytes, size);
    binding.buffer = beneath.clCreateBuffer(command->context, CL_MEM_USE_HOST_PTR, size, bytes, NULL);
    return binding;
}

/* Copies an image to its twin, or back. */
static void exchange_pixels(cl_event command, cl_mem mem, bool to_twin) {
    const struct image *image = &mem->image;
    size_t origin[3] = {0}, region[3] = {image->extent[0], image->extent[1], image->extent[2]};
    size_t row = region[0] * image->pixel, slice = row * region[1];
    struct place own = {mem, .row = image->row, .slice = image->slice};
    struct place packed = {.host = zeroed(slice * region[2]), .row = row, .slice = slice};
    struct transfer transfer = {to_twin ? own : packed, to_twin ? packed : own, {row, region[1], region[2]}, 0};
    cl_command_queue queue = command->queue->handle;
    if (mem->shape == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        region[1] = region[2], region[2] = 1;
    if (!to_twin)
        beneath.clEnqueueReadImage(queue, image->twin, CL_TRUE, origin, region, 0, 0, packed.host, 0, NULL, NULL);
    copy_faithfully(transfer, command->queue->device);
    if (to_twin)
        beneath.clEnqueueWriteImage(queue, image->twin, CL_TRUE, origin, region, 0, 0, packed.host, 0, NULL, NULL);
    free(packed.host);
}

static cl_int bind(cl_event command, cl_uint index, struct binding *binding) {
    const struct kernel *kernel = command->data;
    const struct argument *argument = &kernel->arguments[index];
    cl_mem mem = argument->place.mem;
    if (argument->place.host)
        return beneath.clSetKernelArgSVMPointer(kernel->handle, index, argument->place.host);
    if (!mem)
        return beneath.clSetKernelArg(kernel->handle, index, argument->size,
                                      argument->has_value ? argument->value : NULL);
    struct facts facts = command->facts;
    describe(&facts, mem);
    facts.index = index;
    facts.offset = argument->place.offset;
    struct effect fault = planted(ARGUMENT, &facts);
    if (mem->kind != IMAGE) {
        *binding = bind_buffer(command, argument->place, fault);
        return beneath.clSetKernelArg(kernel->handle, index, sizeof(cl_mem), &binding->buffer);
    }
    binding->loses_stores = fault.action == SKIP;
    if (fault.action != SCRIBBLE)
        exchange_pixels(command, mem, true);
    return beneath.clSetKernelArg(kernel->handle, index, sizeof(cl_mem), &mem->image.twin);
}

static void unbind(cl_event command, cl_mem mem, struct binding binding) {
    if (binding.buffer)
        beneath.clReleaseMemObject(binding.buffer);
    free(binding.scratch);
    if (!mem || mem->flags & CL_MEM_READ_ONLY)
        return;
    if (mem->kind == IMAGE && !binding.loses_stores)
        exchange_pixels(command, mem, false);
    mem->storage->writer = command->facts.call;
}

static cl_int run_bound(cl_event command, struct binding *bindings) {
    const struct launch *launch = command->data;
    cl_command_queue queue = command->queue->handle;
    for (cl_uint i = 0; i < launch->kernel.argument_count; i++)
        TRY(bind(command, i, &bindings[i]));
    TRY(beneath.clEnqueueNDRangeKernel(queue, launch->kernel.handle, launch->dimensions, launch->offset,
                                       launch->global, *launch->local ? launch->local : NULL, 0, NULL, NULL));
    return beneath.clFinish(queue);
}

static void run_kernel(cl_event command) {
    const struct kernel *kernel = command->data;
    struct binding bindings[MAX_ARGUMENTS] = {0};
    swap_addressable(command);
    command->status = run_bound(command, bindings);
    swap_addressable(command);
    for (cl_uint i = 0; i < kernel->argument_count; i++)
        unbind(command, kernel->arguments[i].place.mem, bindings[i]);
}

static void release_kernel(cl_event command) {
    beneath.clReleaseKernel(((struct kernel *)command->data)->handle);
}

static cl_int check_arguments(struct request *request, const struct kernel *kernel) {
    for (cl_uint i = 0; i < kernel->argument_count; i++) {
        cl_mem mem = kernel->arguments[i].place.mem;
        if (!kernel->arguments[i].is_set)
            return CL_INVALID_KERNEL_ARGS;
        if (mem)
            TRY(check_operand(request, mem, is_memory(mem) ? mem->kind : BUFFER));
    }
    return planted_error(&request->facts);
}

static cl_int submit_launch(struct request *request, const struct launch *launch) {
    TRY(check_arguments(request, &launch->kernel));
    cl_event command = new_command(request, run_kernel);
    command->data = duplicate(launch, sizeof *launch);
    command->dispose = release_kernel;
    beneath.clRetainKernel(launch->kernel.handle);
    for (cl_uint i = 0; i < launch->kernel.argument_count; i++)
        use_memory(command, launch->kernel.arguments[i].place.mem);
    for (cl_mem each = allocations; launch->kernel.indirect && each; each = each->next_allocation)
        if (each->context == command->context && !each->storage->mappings)
            use_memory(command, each);
    return submit(request, command);
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel handle, cl_uint dimensions, const size_t *offset,
                             const size_t *global, const size_t *local, EVENT_PARAMETERS) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_NDRANGE_KERNEL, false);
    const struct kernel *kernel = find_kernel(handle);
    TRY(check_request(request));
    if (!kernel)
        return CL_INVALID_KERNEL;
    if (dimensions < 1 || dimensions > 3)
        return CL_INVALID_WORK_DIMENSION;
    struct launch launch = {.kernel = *kernel, .dimensions = dimensions};
    for (cl_uint i = 0; i < dimensions; i++) {
        launch.offset[i] = offset ? offset[i] : 0;
        launch.global[i] = global ? global[i] : 0;
        launch.local[i] = local ? local[i] : 0;
    }
    return submit_launch(request, &launch);
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel handle, EVENT_PARAMETERS) {
    const size_t one = 1;
    return enqueue_kernel(queue, handle, 1, NULL, &one, &one, waits, wait_list, event);
}

void install_launches(cl_icd_dispatch *table) {
    table->clEnqueueNDRangeKernel = enqueue_kernel;
    table->clEnqueueTask = enqueue_task;
}
