/* Making, describing, retaining and deleting memory objects. */
#include "memory.h"

#include <search.h>

struct destructor {
    struct destructor *next;
    void (*function)(cl_mem, void *);
    void *user_data;
};

struct farewell {
    cl_mem mem;
    struct destructor *destructors;
    struct facts facts;
    bool deleting;
};

static void *live_objects;

static int by_address(const void *a, const void *b) {
    return (a > b) - (a < b);
}

bool is_memory(cl_mem candidate) {
    return tfind(candidate, &live_objects, by_address);
}

cl_mem new_memory(cl_context context, enum memory_kind kind, cl_mem_flags flags, size_t size) {
    cl_mem mem = zeroed(sizeof *mem);
    mem->kind = kind;
    mem->shape = CL_MEM_OBJECT_BUFFER;
    mem->context = context;
    mem->flags = mem->given_flags = flags;
    mem->size = size;
    mem->references = 1;
    beneath.clRetainContext(context);
    tsearch(mem, &live_objects, by_address);
    return mem;
}

cl_mem new_view(cl_mem base, enum memory_kind kind, cl_mem_flags flags, size_t origin, size_t size) {
    cl_mem mem = new_memory(base->context, kind, flags, size);
    mem->base = base;
    mem->storage = base->storage;
    mem->origin = base->origin + origin;
    base->children++;
    if (base->kind == BUFFER) {
        mem->parent = base;
        mem->flags = inherited_flags(base, flags);
    }
    return mem;
}

void describe(struct facts *facts, cl_mem mem) {
    const struct storage *storage = mem->storage;
    facts->kind = mem->kind;
    facts->shape = mem->shape;
    facts->flags = mem->flags;
    facts->given_flags = mem->given_flags;
    facts->sub = mem->parent;
    facts->hidden = storage->hidden;
    facts->over_svm = storage->addressable && mem->base;
    facts->total = mem->size;
    facts->pixel = mem->image.pixel;
    facts->origin = mem->origin;
    facts->host_ptr = mem->flags & CL_MEM_USE_HOST_PTR ? (uintptr_t)storage->home : 0;
    facts->writer = storage->writer;
    facts->uses = storage->uses;
    facts->maps = storage->maps;
    facts->references = mem->references;
    facts->pending = mem->pending;
    facts->children = mem->children;
    facts->live_maps = 0;
    for (const struct mapping *mapping = storage->mappings; mapping; mapping = mapping->next)
        facts->live_maps++;
}

static void call_destructors(cl_mem mem, struct destructor *destructor, enum action fault) {
    if (!destructor)
        return;
    if (fault == REVERSE)
        call_destructors(mem, destructor->next, fault);
    for (int calls = fault == SKIP ? 0 : fault == TWICE ? 2 : 1; calls; calls--)
        destructor->function(mem, destructor->user_data);
    if (fault != REVERSE)
        call_destructors(mem, destructor->next, fault);
    free(destructor);
}

static void free_memory(cl_mem mem) {
    cl_mem base = mem->base;
    if (mem->image.twin)
        beneath.clReleaseMemObject(mem->image.twin);
    if (mem->image.twin_buffer)
        beneath.clReleaseMemObject(mem->image.twin_buffer);
    if (base) {
        base->children--;
        delete_if_unused(base);
    } else {
        free_storage(mem->storage);
    }
    beneath.clReleaseContext(mem->context);
    free(mem);
}

static void bid_farewell(void *argument) {
    struct farewell *farewell = argument;
    cl_mem mem = farewell->mem;
    enum action fault = planted(DESTROY, &farewell->facts).action;
    call_destructors(mem, farewell->destructors, fault);
    if (farewell->deleting) {
        LOCKED;
        struct place home = {.host = mem->storage->home};
        if (fault == WRITE_BACK)
            copy_faithfully(linear((struct place){.mem = mem}, home, mem->size), 0);
        free_memory(mem);
    }
    free(farewell);
}

static void announce_deletion(cl_mem mem, bool deleting) {
    struct farewell farewell = {mem, mem->destructors, {0}, deleting};
    describe(&farewell.facts, mem);
    mem->destructors = NULL;
    call_unlocked(bid_farewell, duplicate(&farewell, sizeof farewell));
}

void delete_if_unused(cl_mem mem) {
    if (mem->references || mem->pending || mem->children)
        return;
    tdelete(mem, &live_objects, by_address);
    if (mem->destructors)
        announce_deletion(mem, true);
    else
        free_memory(mem);
}

static cl_int retain(cl_mem mem) {
    LOCKED;
    const struct facts *facts = &(struct facts){0};
    REQUIRE("ERR-LIFE-MEM", is_memory(mem), CL_INVALID_MEM_OBJECT);
    mem->references++;
    return CL_SUCCESS;
}

static cl_int release(cl_mem mem) {
    LOCKED;
    struct facts *facts = &(struct facts){0};
    REQUIRE("ERR-LIFE-MEM", is_memory(mem) && mem->references, CL_INVALID_MEM_OBJECT);
    mem->references--;
    describe(facts, mem);
    enum action fault = planted(RELEASE, facts).action;
    if (fault == SCRIBBLE)
        scribble(resident(mem->storage, MAX(mem->storage->newest, 0)) + mem->origin, mem->size);
    if (fault == EARLY)
        announce_deletion(mem, false);
    if (fault != SKIP)
        delete_if_unused(mem);
    return CL_SUCCESS;
}

static cl_int add_destructor(cl_mem mem, void (*function)(cl_mem, void *), void *user_data) {
    LOCKED;
    const struct facts *facts = &(struct facts){0};
    REQUIRE("ERR-LIFE-MEM", is_memory(mem), CL_INVALID_MEM_OBJECT);
    if (!function)
        return refusal("ERR-DTOR-NULL", CL_INVALID_VALUE, facts);
    struct destructor destructor = {mem->destructors, function, user_data};
    mem->destructors = duplicate(&destructor, sizeof destructor);
    return CL_SUCCESS;
}

void install_lifetime(cl_icd_dispatch *table) {
    table->clRetainMemObject = retain;
    table->clReleaseMemObject = release;
    table->clSetMemObjectDestructorCallback = add_destructor;
}
