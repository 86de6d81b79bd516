/* Map and unmap, for every kind of memory. */
#include "commands.h"

/* What a staged image map adds to each row, in pixels, and to each slice, in rows. */
enum { ROW_PADDING = 3, SLICE_PADDING = 1 };

static const struct mapping *latest;

bool is_in_latest_map(uintptr_t address) {
    return latest && address - (uintptr_t)latest->to_host.to.host < latest->to_host.region[0];
}

bool are_map_flags(cl_map_flags flags) {
    return flags <= CL_MAP_WRITE_INVALIDATE_REGION;
}

bool overlaps_write_map(const struct transfer *to_host) {
    for (const struct mapping *live = to_host->from.mem->storage->mappings; live; live = live->next)
        if (live->flags & MAP_WRITES && !live->unmapping &&
            overlap(live->to_host.from, live->to_host.region, to_host->from, to_host->region))
            return true;
    return false;
}

static bool is_copy(const struct mapping *mapping) {
    return mapping->staging || mapping->to_host.from.mem->storage->hidden;
}

static bool is_alone(const struct mapping *mapping) {
    return mapping->staging || (mapping->to_host.from.mem->storage->mappings == mapping && !mapping->next);
}

static void run_map(cl_event command) {
    const struct transfer *to_host = &command->transfer;
    struct facts *facts = &command->facts;
    struct storage *storage = to_host->from.mem->storage;
    int device = command->queue->device;
    describe_transfer(facts, to_host);
    resident(storage, device);
    if (facts->mode != CL_MAP_WRITE_INVALIDATE_REGION) {
        copy(MAP, *to_host, device, facts);
    } else {
        discard(to_host->from, to_host->region, device, facts);
        discard(to_host->to, to_host->region, device, &(struct facts){0});
    }
    storage->maps++;
}

static void run_unmap(cl_event command) {
    const struct mapping *mapping = command->mapping;
    struct transfer back = reversed(mapping->to_host);
    describe_transfer(&command->facts, &back);
    if (mapping->flags & MAP_WRITES || strikes(UNMAP, SCRIBBLE, &command->facts)) {
        copy(UNMAP, back, command->queue->device, &command->facts);
        back.to.mem->storage->writer = command->facts.call;
    }
    if (is_copy(mapping) && is_alone(mapping))
        discard(back.from, back.region, 0, &(struct facts){0});
}

/* A mapping ends when both its map and its unmap have. */
static void leave_mapping(cl_event command) {
    struct mapping *mapping = command->mapping;
    if (--mapping->commands_left)
        return;
    struct mapping **link = &mapping->to_host.from.mem->storage->mappings;
    while (*link != mapping)
        link = &(*link)->next;
    *link = mapping->next;
    if (latest == mapping)
        latest = NULL;
    free(mapping->staging);
    free(mapping);
}

static struct place choose_address(struct mapping *mapping, const struct facts *facts) {
    struct place from = mapping->to_host.from, to = {.row = from.row, .slice = from.slice};
    const size_t *region = mapping->to_host.region;
    uint8_t *home = from.mem->storage->home;
    enum action fault = planted(POINTER, facts).action;
    if (home && fault != STAGE) {
        to.host = home + (fault == NO_ORIGIN ? 0 : from.mem->origin) + (fault == NO_OFFSET ? 0 : from.offset);
        return to;
    }
    if (from.mem->kind == IMAGE) {
        to.row = region[0] + ROW_PADDING * from.mem->image.pixel;
        to.slice = to.row * (region[1] + SLICE_PADDING);
    }
    to.host = new_block(span(to, region), &mapping->staging);
    return to;
}

static cl_event new_mapping_command(struct request *request, struct mapping *mapping, void (*run)(cl_event)) {
    cl_event command = new_command(request, run);
    command->mapping = mapping;
    command->transfer = mapping->to_host;
    command->dispose = leave_mapping;
    use_memory(command, mapping->to_host.from.mem);
    return command;
}

/* The region of a map is undefined until the map completes, unless something else still relies on it. */
static void scribble_early(const struct mapping *mapping) {
    struct storage *storage = mapping->to_host.from.mem->storage;
    if (!newest_pending && storage->hidden && !storage->initial && is_alone(mapping))
        discard(mapping->to_host.to, mapping->to_host.region, 0, &(struct facts){0});
}

cl_int submit_map(struct request *request, struct transfer *to_host) {
    struct facts *facts = &request->facts;
    cl_mem mem = to_host->from.mem;
    describe_transfer(facts, to_host);
    TRY(planted_error(facts));
    struct mapping *mapping = zeroed(sizeof *mapping), **link = &mem->storage->mappings;
    *mapping = (struct mapping){NULL, *to_host, facts->mode, .queue = request->handle,
                                .device = request->queue->device, .commands_left = 2};
    to_host->to = mapping->to_host.to = choose_address(mapping, facts);
    while (*link)
        link = &(*link)->next;
    latest = *link = mapping;
    mem->map_count++;
    scribble_early(mapping);
    return submit(request, new_mapping_command(request, mapping, run_map));
}

struct mapping *find_mapping(cl_mem mem, const void *pointer) {
    for (struct mapping *mapping = mem->storage->mappings; mapping; mapping = mapping->next) {
        bool same_object = mapping->to_host.from.mem == mem || mem->storage->addressable;
        if (same_object && !mapping->unmapping && mapping->to_host.to.host == pointer)
            return mapping;
    }
    return NULL;
}

cl_int submit_unmap(struct request *request, struct mapping *mapping) {
    struct facts *facts = &request->facts;
    describe_transfer(facts, &mapping->to_host);
    facts->mode = mapping->flags;
    facts->other_queue = mapping->queue != request->handle;
    facts->other_device = mapping->device != request->queue->device;
    facts->index = mapping->to_host.from.mem->map_count;
    TRY(planted_error(facts));
    mapping->unmapping = true;
    mapping->to_host.from.mem->map_count--;
    return submit(request, new_mapping_command(request, mapping, run_unmap));
}

static cl_int check_map(struct request *request, const struct transfer *to_host) {
    struct facts *facts = &request->facts;
    cl_map_flags flags = facts->mode;
    cl_mem buffer = to_host->from.mem;
    TRY(check_operand(request, buffer, BUFFER));
    describe_transfer(facts, to_host);
    REQUIRE("ERR-MAP-SIZE-ZERO", facts->size, CL_INVALID_VALUE);
    REQUIRE("ERR-MAP-RANGE", fits(to_host->from, to_host->region), CL_INVALID_VALUE);
    REQUIRE(flags & ~(CL_MAP_READ | MAP_WRITES) ? "ERR-MAP-UNKNOWN-FLAG" : "ERR-MAP-FLAGS", are_map_flags(flags),
            CL_INVALID_VALUE);
    REQUIRE("ERR-MAP-HOST-READ", !(flags & CL_MAP_READ && buffer->flags & HOST_CANNOT_READ), CL_INVALID_OPERATION);
    REQUIRE("ERR-MAP-HOST-WRITE", !(flags & MAP_WRITES && buffer->flags & HOST_CANNOT_WRITE), CL_INVALID_OPERATION);
    REQUIRE("ERR-MAP-OVERLAP-WRITE", !(flags & MAP_WRITES && overlaps_write_map(to_host)), CL_INVALID_OPERATION);
    return CL_SUCCESS;
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset,
                        size_t size, EVENT_PARAMETERS, cl_int *errcode) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_MAP_BUFFER, blocking);
    struct transfer to_host = linear((struct place){.mem = buffer, .offset = offset}, (struct place){0}, size);
    request->facts.mode = flags;
    cl_int status = check_map(request, &to_host);
    if (!status)
        status = submit_map(request, &to_host);
    void *pointer = created(to_host.to.host, status, errcode);
    return status && strikes(POINTER, SCRIBBLE, &request->facts) ? (void *)UINTPTR_MAX : pointer;
}

static cl_int unmap(cl_command_queue queue, cl_mem mem, void *pointer, EVENT_PARAMETERS) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_UNMAP_MEM_OBJECT, false);
    const struct facts *facts = &request->facts;
    TRY(check_request(request));
    TRY(check_memory(request, mem));
    struct mapping *mapping = find_mapping(mem, pointer);
    REQUIRE(facts->maps && !mem->map_count ? "ERR-UNMAP-TWICE" : "ERR-UNMAP-PTR", mapping, CL_INVALID_VALUE);
    return mapping ? submit_unmap(request, mapping) : submit_nothing(request);
}

void install_maps(cl_icd_dispatch *table) {
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueUnmapMemObject = unmap;
}
