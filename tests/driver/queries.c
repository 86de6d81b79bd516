/* Answering queries, and those about memory objects. */
#include "memory.h"

static cl_ulong distorted(cl_ulong number, struct effect effect) {
    switch (effect.action) {
    case SET: return effect.amount;
    case ADD: return number + effect.amount;
    case CLEAR: return number & ~effect.amount;
    case TRIM: return number - number % effect.amount;
    default: return number;
    }
}

cl_int answer(const struct facts *facts, const void *content, size_t size, QUERY_PARAMETERS) {
    struct effect effect = planted(QUERY, facts);
    bool profiling = facts->mode >= CL_PROFILING_COMMAND_QUEUED && facts->mode <= CL_PROFILING_COMMAND_COMPLETE;
    if (effect.action == RETURN)
        return effect.amount;
    const char *rule = profiling ? "ERR-PROF-VALUE" : facts->call == QUERY_USM ? "USM-ERR-INFO" : "ERR-INFO-VALUE";
    REQUIRE(rule, !value || capacity >= size, CL_INVALID_VALUE);
    /* Numbers are distorted in place, which takes a little-endian host. */
    cl_ulong number = 0;
    if (effect.action && size <= sizeof number) {
        memcpy(&number, content, size);
        number = distorted(number, effect);
        content = &number;
    }
    if (value)
        memcpy(value, content, MIN(size, capacity));
    if (size_ret)
        *size_ret = effect.action == RESIZE ? (size_t)effect.amount : size;
    return CL_SUCCESS;
}

static void *host_pointer(cl_mem mem, const struct facts *facts) {
    enum action fault = planted(POINTER, facts).action;
    if (fault == BORROW)
        return mem->storage->source;
    if (!(mem->flags & CL_MEM_USE_HOST_PTR))
        return NULL;
    return mem->storage->home + (fault == NO_ORIGIN ? 0 : mem->origin);
}

static cl_int get_memory_info(cl_mem mem, cl_mem_info name, QUERY_PARAMETERS) {
    LOCKED;
    static const cl_mem_properties terminator;
    struct facts *facts = &(struct facts){.mode = name};
    REQUIRE("ERR-INFO-MEM", is_memory(mem), CL_INVALID_MEM_OBJECT);
    describe(facts, mem);
    switch (name) {
    case CL_MEM_TYPE: return ANSWER(cl_mem_object_type, mem->shape);
    case CL_MEM_FLAGS: return ANSWER(cl_mem_flags, mem->flags);
    case CL_MEM_SIZE: return ANSWER(size_t, mem->size);
    case CL_MEM_HOST_PTR: return ANSWER(void *, host_pointer(mem, facts));
    case CL_MEM_MAP_COUNT: return ANSWER(cl_uint, mem->map_count);
    case CL_MEM_REFERENCE_COUNT: return ANSWER(cl_uint, mem->references);
    case CL_MEM_CONTEXT: return ANSWER(cl_context, mem->context);
    case CL_MEM_ASSOCIATED_MEMOBJECT: return ANSWER(cl_mem, mem->parent);
    case CL_MEM_OFFSET: return ANSWER(size_t, mem->parent ? mem->origin - mem->parent->origin : 0);
    case CL_MEM_USES_SVM_POINTER: return ANSWER(cl_bool, facts->over_svm);
    case CL_MEM_PROPERTIES:
        facts->index = mem->has_properties;
        return answer(facts, &terminator, mem->has_properties ? sizeof terminator : 0, QUERY_ARGUMENTS);
    default: return refusal("ERR-INFO-VALUE", CL_INVALID_VALUE, facts);
    }
}

void install_queries(cl_icd_dispatch *table) {
    table->clGetMemObjectInfo = get_memory_info;
}
