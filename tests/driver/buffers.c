/* Creating buffers and sub-buffers. */
#include "memory.h"

bool at_most_one(cl_mem_flags flags) {
    return !(flags & (flags - 1));
}

void *created(void *object, cl_int status, cl_int *errcode) {
    if (errcode)
        *errcode = status;
    return status ? NULL : object;
}

cl_int check_flags(cl_mem_flags flags, const void *host_ptr, const struct facts *facts) {
    bool wants_pointer = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    REQUIRE("ERR-CREATE-UNKNOWN-FLAG", !(flags & ~(KERNEL_FLAGS | STORAGE_FLAGS | HOST_FLAGS)), CL_INVALID_VALUE);
    REQUIRE("ERR-CREATE-ACCESS-FLAGS", at_most_one(flags & KERNEL_FLAGS), CL_INVALID_VALUE);
    REQUIRE("ERR-CREATE-STORAGE-FLAGS", !(flags & CL_MEM_USE_HOST_PTR) || at_most_one(flags & STORAGE_FLAGS),
            CL_INVALID_VALUE);
    REQUIRE("ERR-CREATE-HOST-FLAGS", at_most_one(flags & HOST_FLAGS), CL_INVALID_VALUE);
    REQUIRE("ERR-CREATE-PTR-MISSING", host_ptr || !wants_pointer, CL_INVALID_HOST_PTR);
    REQUIRE("ERR-CREATE-PTR-UNWANTED", !host_ptr || wants_pointer, CL_INVALID_HOST_PTR);
    return CL_SUCCESS;
}

static cl_int check_buffer(cl_context context, const cl_mem_properties *properties, void *host_ptr,
                           const struct facts *facts) {
    struct place shared = place_at(host_ptr);
    REQUIRE("ERR-CREATE-CONTEXT", context, CL_INVALID_CONTEXT);
    REQUIRE("ERR-CREATE-PROPERTY", !properties || !*properties, CL_INVALID_PROPERTY);
    TRY(check_flags(facts->flags, host_ptr, facts));
    REQUIRE("ERR-CREATE-SIZE-ZERO", facts->total, CL_INVALID_BUFFER_SIZE);
    REQUIRE("ERR-CREATE-SIZE-MAX", facts->total <= allocation_limit(context), CL_INVALID_BUFFER_SIZE);
    REQUIRE("ERR-SVM-BUFFER-SIZE", !shared.mem || facts->total <= shared.mem->size - shared.offset,
            CL_INVALID_BUFFER_SIZE);
    if (modes.no_memory && facts->total >= modes.no_memory)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return planted_error(facts);
}

static cl_mem new_buffer(cl_context context, void *host_ptr, const struct facts *facts) {
    struct place shared = place_at(host_ptr);
    if (shared.mem && facts->flags & CL_MEM_USE_HOST_PTR && !strikes(SNAPSHOT, STAGE, facts))
        return new_view(shared.mem, BUFFER, facts->flags, shared.offset, facts->total);
    cl_mem mem = new_memory(context, BUFFER, facts->flags, facts->total);
    if (shared.mem && facts->flags & CL_MEM_COPY_HOST_PTR && !shared.mem->storage->mappings)
        host_ptr = resident(shared.mem->storage, 0) + shared.offset;
    give_storage(mem, host_ptr, facts);
    return mem;
}

static cl_mem create(cl_command_type call, cl_context context, const cl_mem_properties *properties,
                     cl_mem_flags flags, size_t size, void *host_ptr, cl_int *errcode) {
    LOCKED;
    struct facts facts = {.call = call, .flags = flags, .total = size, .host_ptr = (uintptr_t)host_ptr,
                          .no_errcode = !errcode, .index = properties != NULL};
    cl_int status = check_buffer(context, properties, host_ptr, &facts);
    if (status) {
        created(NULL, status, errcode);
        return strikes(POINTER, SCRIBBLE, &facts) ? (cl_mem)&modes : NULL;
    }
    cl_mem mem = new_buffer(context, host_ptr, &facts);
    mem->has_properties = properties;
    return created(mem, CL_SUCCESS, errcode);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr, cl_int *errcode) {
    return create(CREATE, context, NULL, flags, size, host_ptr, errcode);
}

static cl_mem create_with_properties(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                                     size_t size, void *host_ptr, cl_int *errcode) {
    return create(CREATE_WITH_PROPERTIES, context, properties, flags, size, host_ptr, errcode);
}

cl_mem_flags inherited_flags(cl_mem parent, cl_mem_flags flags) {
    cl_mem_flags open_groups = (flags & KERNEL_FLAGS ? 0 : KERNEL_FLAGS) | (flags & HOST_FLAGS ? 0 : HOST_FLAGS);
    return flags | (parent->flags & (open_groups | STORAGE_FLAGS));
}

static bool narrows(cl_mem_flags requested, cl_mem_flags limit) {
    return !requested || !limit || requested == limit;
}

cl_int check_view_flags(cl_mem parent, cl_mem_flags flags, const struct facts *facts) {
    cl_mem_flags kernel = flags & KERNEL_FLAGS, host = flags & HOST_FLAGS;
    REQUIRE("ERR-SUB-STORAGE-FLAGS", flags == (kernel | host), CL_INVALID_VALUE);
    REQUIRE("ERR-SUB-FLAG-CONFLICT", at_most_one(kernel) && at_most_one(host), CL_INVALID_VALUE);
    REQUIRE("ERR-SUB-ACCESS", narrows(kernel, parent->flags & KERNEL_FLAGS & ~CL_MEM_READ_WRITE), CL_INVALID_VALUE);
    REQUIRE("ERR-SUB-HOST-ACCESS", narrows(host & ~CL_MEM_HOST_NO_ACCESS, parent->flags & HOST_FLAGS),
            CL_INVALID_VALUE);
    return CL_SUCCESS;
}

static bool suits_a_device(cl_context context, size_t origin) {
    struct devices devices = devices_of(context);
    for (cl_uint i = 0; i < devices.count; i++)
        if (origin % base_alignment(devices.ids[i]) == 0)
            return true;
    return false;
}

static cl_int check_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                               const cl_buffer_region *region, struct facts *facts) {
    REQUIRE("ERR-SUB-PARENT", is_memory(parent) && parent->kind == BUFFER, CL_INVALID_MEM_OBJECT);
    describe(facts, parent);
    facts->given_flags = flags;
    REQUIRE("ERR-SUB-PARENT", !parent->parent, CL_INVALID_MEM_OBJECT);
    TRY(check_view_flags(parent, flags, facts));
    REQUIRE("ERR-SUB-TYPE", type == CL_BUFFER_CREATE_TYPE_REGION && region, CL_INVALID_VALUE);
    facts->offset = region->origin;
    facts->size = region->size;
    REQUIRE("ERR-SUB-SIZE-ZERO", region->size, CL_INVALID_BUFFER_SIZE);
    REQUIRE("ERR-SUB-RANGE", region->size <= parent->size && region->origin <= parent->size - region->size,
            CL_INVALID_VALUE);
    REQUIRE("ERR-SUB-MISALIGNED", suits_a_device(parent->context, region->origin), CL_MISALIGNED_SUB_BUFFER_OFFSET);
    return planted_error(facts);
}

/* Gives a view a copy of its parent's bytes. It keeps its origin, so the copy has the parent's size. */
static void detach(cl_mem view, const struct facts *facts) {
    cl_mem twin = new_memory(view->context, BUFFER, 0, view->storage->size);
    give_storage(twin, NULL, facts);
    memcpy(resident(twin->storage, 0), resident(view->storage, 0), twin->size);
    view->storage = twin->storage;
}

void spoil_view(cl_mem sub, const struct facts *facts) {
    struct effect effect = planted(VIEW, facts);
    struct place source = {.host = sub->storage->source, .offset = sub->origin};
    if (effect.action == CLEAR)
        sub->flags &= ~effect.amount;
    if (effect.action == RELOAD)
        copy_faithfully(linear(source, (struct place){.mem = sub}, sub->size), 0);
    if (effect.action == ALIGN_DOWN)
        sub->origin -= sub->origin % effect.amount;
    if (effect.action == STAGE)
        detach(sub, facts);
}

static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *region,
                                cl_int *errcode) {
    LOCKED;
    struct facts facts = {.call = CREATE_SUB_BUFFER};
    cl_int status = check_sub_buffer(parent, flags, type, region, &facts);
    if (status)
        return created(NULL, status, errcode);
    cl_mem sub = new_view(parent, BUFFER, flags, facts.offset, facts.size);
    spoil_view(sub, &facts);
    return created(sub, CL_SUCCESS, errcode);
}

void install_buffers(cl_icd_dispatch *table) {
    table->clCreateBuffer = create_buffer;
    table->clCreateBufferWithProperties = create_with_properties;
    table->clCreateSubBuffer = create_sub_buffer;
}
