/* SVM and USM allocations: memory objects that are found by address. */
#include "memory.h"

cl_mem allocations;

cl_mem allocate(cl_context context, enum memory_kind kind, size_t size, size_t alignment) {
    struct facts facts = {.call = CREATE, .kind = kind, .total = size, .mode = alignment};
    if (modes.no_memory && size >= modes.no_memory)
        return NULL;
    struct effect fault = planted(POINTER, &facts);
    alignment = fault.action == CAP ? (size_t)fault.amount : alignment ? alignment : MAX_PATTERN;
    cl_mem mem = new_memory(context, kind, 0, size);
    struct storage *storage = mem->storage = zeroed(sizeof *storage);
    *storage = (struct storage){size, .addressable = true, .newest = -1, .creation = facts};
    storage->hidden = modes.separate && (kind == COARSE_SVM || kind == DEVICE_USM);
    /* An odd multiple of the alignment: no better than what was asked for. */
    uintptr_t block = (uintptr_t)new_block(size + 3 * alignment, &storage->owned_home);
    storage->home = (uint8_t *)(((block / alignment + 1) | 1) * alignment);
    mem->next_allocation = allocations;
    return allocations = mem;
}

void free_allocation(cl_mem allocation) {
    cl_mem *link = &allocations;
    while (*link != allocation)
        link = &(*link)->next_allocation;
    *link = allocation->next_allocation;
    allocation->references--;
    delete_if_unused(allocation);
}

cl_mem allocation_at(const void *pointer) {
    cl_mem mem = allocations;
    while (mem && (uintptr_t)pointer - (uintptr_t)mem->storage->home >= mem->size)
        mem = mem->next_allocation;
    return mem;
}

struct place place_at(const void *pointer) {
    cl_mem mem = allocation_at(pointer);
    if (!mem)
        return (struct place){.host = (uint8_t *)pointer};
    return (struct place){mem, .offset = (const uint8_t *)pointer - mem->storage->home};
}

/* Where the `ptr` of a read or write leads: while an allocation is mapped, to the host's view of it. */
struct place host_place(const void *pointer) {
    struct place place = place_at(pointer);
    return place.mem && !place.mem->storage->mappings ? place : (struct place){.host = (uint8_t *)pointer};
}
