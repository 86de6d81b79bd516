/* Shared virtual memory, and the commands on pointers that USM has too. */
#include "commands.h"

#define GRAIN_FLAGS (CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS)

static bool supports(cl_context context, cl_mem_flags flags) {
    cl_device_svm_capabilities needed = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    needed |= flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER : 0;
    needed |= flags & CL_MEM_SVM_ATOMICS ? CL_DEVICE_SVM_ATOMICS : 0;
    return (svm_capabilities(devices_of(context).ids[0]) & needed) == needed;
}

static cl_int check_allocation(cl_context context, const struct facts *facts) {
    cl_mem_flags flags = facts->flags;
    if (!context)
        return CL_INVALID_CONTEXT;
    REQUIRE("SVM-ALLOC-NULL", !(flags & ~(KERNEL_FLAGS | GRAIN_FLAGS)), CL_INVALID_VALUE);
    REQUIRE("SVM-ALLOC-NULL", at_most_one(flags & KERNEL_FLAGS), CL_INVALID_VALUE);
    REQUIRE("SVM-ALLOC-NULL", (flags & GRAIN_FLAGS) != CL_MEM_SVM_ATOMICS, CL_INVALID_VALUE);
    REQUIRE("SVM-ALLOC-NULL", supports(context, flags), CL_INVALID_VALUE);
    REQUIRE("SVM-ALLOC-NULL", facts->total && facts->total <= allocation_limit(context), CL_INVALID_VALUE);
    REQUIRE("SVM-ALLOC-NULL", at_most_one(facts->mode) && facts->mode <= PAGE, CL_INVALID_VALUE);
    return CL_SUCCESS;
}

static void *svm_allocate(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    LOCKED;
    if (check_allocation(context, &(struct facts){.flags = flags, .total = size, .mode = alignment}))
        return NULL;
    cl_mem mem = allocate(context, flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? FINE_SVM : COARSE_SVM, size, alignment);
    return mem ? mem->storage->home : NULL;
}

static void svm_free(cl_context context, void *pointer) {
    LOCKED;
    cl_mem mem = allocation_at(pointer);
    if (mem && mem->context == context)
        free_allocation(mem);
}

static bool is_svm(const struct facts *facts) {
    return facts->call < CL_COMMAND_MEMFILL_INTEL;
}

static cl_int check_pointer_request(struct request *request) {
    const struct facts *facts = &request->facts;
    TRY(check_request(request));
    REQUIRE("ERR-SVM-UNSUPPORTED", !is_svm(facts) || svm_capabilities(request->queue->device_id),
            CL_INVALID_OPERATION);
    return CL_SUCCESS;
}

cl_int copy_pointers(struct request *request, void *target, const void *source, size_t size) {
    LOCKED;
    struct facts *facts = &request->facts;
    const char *rule = is_svm(facts) ? "ERR-SVM-MEMCPY" : "USM-ERR-MEMCPY";
    TRY(check_pointer_request(request));
    struct transfer transfer = linear(place_at(source), place_at(target), size);
    describe_transfer(facts, &transfer);
    REQUIRE(rule, target && source, CL_INVALID_VALUE);
    REQUIRE(rule, !overlap(transfer.from, transfer.region, transfer.to, transfer.region), CL_MEM_COPY_OVERLAP);
    return submit_transfer(request, transfer);
}

cl_int fill_pointer(struct request *request, void *target, const void *pattern, size_t pattern_size, size_t size) {
    LOCKED;
    struct facts *facts = &request->facts;
    const char *rule = is_svm(facts) ? "ERR-SVM-FILL" : "USM-ERR-FILL";
    TRY(check_pointer_request(request));
    struct transfer transfer = linear((struct place){.host = (uint8_t *)pattern}, place_at(target), size);
    transfer.pattern = pattern_size;
    describe_transfer(facts, &transfer);
    REQUIRE(rule, target && is_pattern(pattern, pattern_size), CL_INVALID_VALUE);
    REQUIRE(rule, (uintptr_t)target % pattern_size == 0 && size % pattern_size == 0, CL_INVALID_VALUE);
    return submit_transfer(request, transfer);
}

static cl_int svm_copy(cl_command_queue queue, cl_bool blocking, void *target, const void *source, size_t size,
                       EVENT_PARAMETERS) {
    return copy_pointers(REQUEST(CL_COMMAND_SVM_MEMCPY, blocking), target, source, size);
}

static cl_int svm_fill(cl_command_queue queue, void *target, const void *pattern, size_t pattern_size, size_t size,
                       EVENT_PARAMETERS) {
    return fill_pointer(REQUEST(CL_COMMAND_SVM_MEMFILL, false), target, pattern, pattern_size, size);
}

static cl_int svm_map(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer, size_t size,
                      EVENT_PARAMETERS) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_SVM_MAP, blocking);
    struct facts *facts = &request->facts;
    struct transfer to_host = linear(place_at(pointer), (struct place){0}, size);
    facts->mode = flags;
    TRY(check_pointer_request(request));
    describe_transfer(facts, &to_host);
    REQUIRE("ERR-SVM-MAP", pointer && size && are_map_flags(flags), CL_INVALID_VALUE);
    return to_host.from.mem ? submit_map(request, &to_host) : submit_nothing(request);
}

static cl_int svm_unmap(cl_command_queue queue, void *pointer, EVENT_PARAMETERS) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_SVM_UNMAP, false);
    const struct facts *facts = &request->facts;
    TRY(check_pointer_request(request));
    REQUIRE("ERR-SVM-MAP", pointer, CL_INVALID_VALUE);
    cl_mem mem = allocation_at(pointer);
    struct mapping *mapping = mem ? find_mapping(mem, pointer) : NULL;
    return mapping ? submit_unmap(request, mapping) : submit_nothing(request);
}

static cl_int svm_migrate(cl_command_queue queue, cl_uint count, const void **pointers, const size_t *sizes,
                          cl_mem_migration_flags flags, EVENT_PARAMETERS) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_SVM_MIGRATE_MEM, false);
    struct facts *facts = &request->facts;
    facts->mode = flags;
    TRY(check_pointer_request(request));
    REQUIRE("ERR-SVM-MIGRATE", count && pointers && !(flags & ~MIGRATION_FLAGS), CL_INVALID_VALUE);
    struct transfer ranges[count + 1];
    for (cl_uint i = 0; i < count; i++) {
        struct place start = place_at(pointers[i]);
        size_t size = sizes ? sizes[i] : 0;
        REQUIRE("ERR-SVM-MIGRATE", start.mem, CL_INVALID_VALUE);
        if (!size)
            start.offset = 0, size = start.mem->size;
        ranges[i] = linear(start, start, size);
        describe_transfer(facts, &ranges[i]);
        REQUIRE("ERR-SVM-MIGRATE", fits(start, ranges[i].region), CL_INVALID_VALUE);
    }
    return submit_migration(request, ranges, count);
}

void install_svm(cl_icd_dispatch *table) {
    table->clSVMAlloc = svm_allocate;
    table->clSVMFree = svm_free;
    table->clEnqueueSVMMemcpy = svm_copy;
    table->clEnqueueSVMMemFill = svm_fill;
    table->clEnqueueSVMMap = svm_map;
    table->clEnqueueSVMUnmap = svm_unmap;
    table->clEnqueueSVMMigrateMem = svm_migrate;
}
