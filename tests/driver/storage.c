/* Where the bytes of a memory object live, and how they reach the device that needs them. */
#include "memory.h"

/* Room around each block, so that a planted overrun corrupts data and not the heap. */
enum { SLACK = 256 };

void scribble(void *bytes, size_t size) {
    static uint8_t value;
    value = value % 254 + 1;
    memset(bytes, value, size);
}

void *new_block(size_t size, void **allocation) {
    *allocation = zeroed(size + 3 * SLACK);
    uint8_t *block = (uint8_t *)(((uintptr_t)*allocation / SLACK + 2) * SLACK);
    if (modes.junk)
        scribble(block, size);
    return block;
}

/* A device's copy remembers its allocation just before the slack. */
static uint8_t *new_copy(size_t size) {
    void *allocation;
    uint8_t *block = new_block(size + SLACK, &allocation);
    memcpy(block, &allocation, sizeof allocation);
    return block + SLACK;
}

static void free_copy(uint8_t *bytes) {
    if (bytes)
        free(*(void **)(bytes - SLACK));
}

static bool needs_hidden_copy(cl_mem mem, const void *host_ptr) {
    if (!(mem->flags & CL_MEM_USE_HOST_PTR) || !(modes.align || modes.multiple))
        return modes.separate;
    return (uintptr_t)host_ptr % (size_t)MAX(modes.align, 1) || mem->size % (size_t)MAX(modes.multiple, 1);
}

void give_storage(cl_mem mem, void *host_ptr, const struct facts *facts) {
    struct storage *storage = mem->storage = zeroed(sizeof *storage);
    storage->size = mem->size;
    storage->newest = -1;
    storage->hidden = needs_hidden_copy(mem, host_ptr);
    storage->creation = *facts;
    storage->creation.hidden = storage->hidden;
    if (mem->flags & CL_MEM_USE_HOST_PTR) {
        storage->home = host_ptr;
        storage->initial = storage->hidden ? host_ptr : NULL;
    } else if (mem->flags & CL_MEM_ALLOC_HOST_PTR || !storage->hidden) {
        storage->home = new_block(mem->size, &storage->owned_home);
    }
    if (mem->flags & CL_MEM_COPY_HOST_PTR && host_ptr) {
        storage->initial = storage->source = host_ptr;
        if (!strikes(SNAPSHOT, BORROW, facts))
            resident(storage, 0);
    }
}

void free_storage(struct storage *storage) {
    if (modes.leak) {
        size_t size = MIN(MAX(storage->size, 16 * PAGE), 256 * PAGE);
        scribble(zeroed(size), size);
    }
    for (int device = 0; device < MAX_DEVICES; device++)
        free_copy(storage->copies[device]);
    free(storage->owned_home);
    free(storage);
}

static void copy_whole(enum site site, const void *from, uint8_t *to, struct storage *storage) {
    struct facts facts = storage->creation;
    facts.size = storage->size;
    facts.writer = storage->writer;
    facts.uses = storage->uses;
    struct place source = {.host = (uint8_t *)from}, target = {.host = to};
    copy(site, linear(source, target, storage->size), 0, &facts);
}

uint8_t *resident(struct storage *storage, int device) {
    if (storage->hidden && !storage->copies[device])
        storage->copies[device] = new_copy(storage->size);
    uint8_t *bytes = storage->hidden ? storage->copies[device] : storage->home;
    if (storage->initial)
        copy_whole(INITIAL, storage->initial, bytes, storage);
    else if (storage->hidden && storage->newest >= 0 && storage->newest != device)
        copy_whole(MOVE, storage->copies[storage->newest], bytes, storage);
    storage->initial = NULL;
    storage->newest = device;
    return bytes;
}

void discard(struct place place, const size_t region[3], int device, const struct facts *facts) {
    if (!modes.junk)
        return;
    uint8_t junk;
    scribble(&junk, 1);
    copy(DISCARD, (struct transfer){{.host = &junk}, place, {region[0], region[1], region[2]}, 1}, device, facts);
}
