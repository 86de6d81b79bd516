/* cl_intel_unified_shared_memory, which the layer provides whether or not the driver beneath has it. */
#include "kernels.h"

#define PLACEMENT_FLAGS (CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL)
#define ALLOCATION_PARAMETERS const cl_mem_properties *properties, size_t size, cl_uint alignment, cl_int *errcode

static bool is_in_context(cl_device_id device, cl_context context) {
    struct devices devices = devices_of(context);
    for (cl_uint i = 0; i < devices.count; i++)
        if (devices.ids[i] == device)
            return true;
    return false;
}

static cl_int read_properties(const cl_mem_properties *properties, struct facts *facts) {
    cl_mem_flags allowed = CL_MEM_ALLOC_WRITE_COMBINED_INTEL | (facts->kind == SHARED_USM ? PLACEMENT_FLAGS : 0);
    for (facts->index = 0; properties && *properties; facts->index++, properties += 2) {
        facts->flags = properties[1];
        REQUIRE("USM-ERR-ALLOC-PROPERTY", *properties == CL_MEM_ALLOC_FLAGS_INTEL && !facts->index,
                CL_INVALID_PROPERTY);
        REQUIRE("USM-ERR-ALLOC-PROPERTY", !(facts->flags & ~allowed) && at_most_one(facts->flags & PLACEMENT_FLAGS),
                CL_INVALID_PROPERTY);
    }
    return CL_SUCCESS;
}

static cl_int check_allocation(cl_context context, cl_device_id device, const cl_mem_properties *properties,
                               struct facts *facts) {
    REQUIRE("USM-ERR-HANDLE", context, CL_INVALID_CONTEXT);
    REQUIRE("USM-ERR-ALLOC-DEVICE", device ? is_in_context(device, context) : facts->kind != DEVICE_USM,
            CL_INVALID_DEVICE);
    REQUIRE("USM-ERR-UNSUPPORTED", !modes.minimal || facts->kind == DEVICE_USM, CL_INVALID_OPERATION);
    REQUIRE("USM-ERR-ALLOC-SIZE", facts->total && facts->total <= allocation_limit(context), CL_INVALID_BUFFER_SIZE);
    REQUIRE("USM-ERR-ALLOC-ALIGN", at_most_one(facts->mode) && facts->mode <= MAX_PATTERN, CL_INVALID_VALUE);
    TRY(read_properties(properties, facts));
    return planted_error(facts);
}

static void *allocate_kind(enum memory_kind kind, cl_context context, cl_device_id device, ALLOCATION_PARAMETERS) {
    LOCKED;
    struct facts facts = {.call = CREATE_USM, .kind = kind, .total = size, .mode = alignment, .no_errcode = !errcode};
    cl_int status = check_allocation(context, device, properties, &facts);
    cl_mem mem = status ? NULL : allocate(context, kind, size, alignment);
    if (!mem)
        return created(NULL, status ? status : CL_OUT_OF_RESOURCES, errcode);
    mem->device = device;
    mem->usm_flags = facts.flags;
    return created(mem->storage->home, CL_SUCCESS, errcode);
}

static void *allocate_host(cl_context context, ALLOCATION_PARAMETERS) {
    return allocate_kind(HOST_USM, context, NULL, properties, size, alignment, errcode);
}

static void *allocate_device(cl_context context, cl_device_id device, ALLOCATION_PARAMETERS) {
    return allocate_kind(DEVICE_USM, context, device, properties, size, alignment, errcode);
}

static void *allocate_shared(cl_context context, cl_device_id device, ALLOCATION_PARAMETERS) {
    return allocate_kind(SHARED_USM, context, device, properties, size, alignment, errcode);
}

static cl_mem usm_at(cl_context context, const void *pointer) {
    cl_mem mem = allocation_at(pointer);
    return mem && mem->kind >= HOST_USM && mem->context == context ? mem : NULL;
}

static void wait_for_users(cl_mem mem) {
    while (mem->pending) {
        cl_event command = newest_pending;
        while (!uses_memory(command, mem))
            command = command->older;
        command->references++;
        flush_queue(command->queue);
        wait_for(command);
        drop_event(command);
    }
}

static cl_int free_usm(cl_context context, void *pointer, bool blocking) {
    LOCKED;
    struct facts *facts = &(struct facts){.call = FREE_USM, .blocking = blocking, .pointer = (uintptr_t)pointer};
    REQUIRE("USM-ERR-HANDLE", context, CL_INVALID_CONTEXT);
    cl_mem mem = usm_at(context, pointer);
    if (mem)
        describe(facts, mem);
    REQUIRE("USM-ERR-FREE", !pointer || (mem && mem->storage->home == pointer), CL_INVALID_VALUE);
    TRY(planted_error(facts));
    if (!mem)
        return CL_SUCCESS;
    if (strikes(RELEASE, SCRIBBLE, facts))
        scribble(resident(mem->storage, 0), mem->size);
    else if (blocking)
        wait_for_users(mem);
    free_allocation(mem);
    return CL_SUCCESS;
}

static cl_int free_at_once(cl_context context, void *pointer) {
    return free_usm(context, pointer, false);
}

static cl_int free_when_unused(cl_context context, void *pointer) {
    return free_usm(context, pointer, true);
}

static cl_int get_allocation_info(cl_context context, const void *pointer, cl_uint name, QUERY_PARAMETERS) {
    LOCKED;
    struct facts *facts = &(struct facts){.call = QUERY_USM, .mode = name};
    REQUIRE("USM-ERR-HANDLE", context, CL_INVALID_CONTEXT);
    cl_mem mem = usm_at(context, pointer);
    if (mem) {
        describe(facts, mem);
        facts->offset = place_at(pointer).offset;
    }
    switch (name) {
    case CL_MEM_ALLOC_TYPE_INTEL:
        return ANSWER(cl_uint, mem ? CL_MEM_TYPE_HOST_INTEL + (mem->kind - HOST_USM) : CL_MEM_TYPE_UNKNOWN_INTEL);
    case CL_MEM_ALLOC_BASE_PTR_INTEL: return ANSWER(void *, mem ? mem->storage->home : NULL);
    case CL_MEM_ALLOC_SIZE_INTEL: return ANSWER(size_t, mem ? mem->size : 0);
    case CL_MEM_ALLOC_DEVICE_INTEL: return ANSWER(cl_device_id, mem ? mem->device : NULL);
    case CL_MEM_ALLOC_FLAGS_INTEL: return ANSWER(cl_bitfield, mem ? mem->usm_flags : 0);
    default: return refusal("USM-ERR-INFO", CL_INVALID_VALUE, facts);
    }
}

static cl_int usm_copy(cl_command_queue queue, cl_bool blocking, void *target, const void *source, size_t size,
                       EVENT_PARAMETERS) {
    return copy_pointers(REQUEST(CL_COMMAND_MEMCPY_INTEL, blocking), target, source, size);
}

static cl_int usm_fill(cl_command_queue queue, void *target, const void *pattern, size_t pattern_size, size_t size,
                       EVENT_PARAMETERS) {
    return fill_pointer(REQUEST(CL_COMMAND_MEMFILL_INTEL, false), target, pattern, pattern_size, size);
}

static cl_int usm_migrate(cl_command_queue queue, const void *pointer, size_t size, cl_mem_migration_flags flags,
                          EVENT_PARAMETERS) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_MIGRATEMEM_INTEL, false);
    struct facts *facts = &request->facts;
    facts->mode = flags;
    TRY(check_request(request));
    REQUIRE("USM-ERR-MIGRATE", !(flags & ~MIGRATION_FLAGS), CL_INVALID_VALUE);
    struct place start = place_at(pointer);
    struct transfer range = linear(start, start, size);
    return submit_migration(request, &range, start.mem ? 1 : 0);
}

void *usm_function(const char *name) {
    static const struct {
        const char *name;
        void *address;
    } functions[] = {
        {"clHostMemAllocINTEL", allocate_host},
        {"clDeviceMemAllocINTEL", allocate_device},
        {"clSharedMemAllocINTEL", allocate_shared},
        {"clMemFreeINTEL", free_at_once},
        {"clMemBlockingFreeINTEL", free_when_unused},
        {"clGetMemAllocInfoINTEL", get_allocation_info},
        {"clSetKernelArgMemPointerINTEL", set_pointer_argument},
        {"clEnqueueMemcpyINTEL", usm_copy},
        {"clEnqueueMemFillINTEL", usm_fill},
        {"clEnqueueMigrateMemINTEL", usm_migrate},
    };
    for (size_t i = 0; i < COUNT(functions); i++)
        if (!strcmp(name, functions[i].name))
            return functions[i].address;
    return NULL;
}
