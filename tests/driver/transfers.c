/* Read, write, copy, fill and migrate. */
#include "commands.h"

void describe_transfer(struct facts *facts, const struct transfer *transfer) {
    const struct place *inside = transfer->to.mem ? &transfer->to : &transfer->from;
    const struct place *other = transfer->to.mem ? &transfer->from : &transfer->to;
    if (inside->mem)
        describe(facts, inside->mem);
    facts->offset = inside->offset;
    facts->pointer = (uintptr_t)other->host + other->offset;
    facts->mapped_pointer = is_in_latest_map(facts->pointer);
    facts->same_memory = inside->mem == other->mem;
    facts->size = transfer->region[0];
    facts->rows = transfer->region[1];
    facts->slices = transfer->region[2];
    facts->pattern = transfer->pattern;
}

static void run_transfer(cl_event command) {
    describe_transfer(&command->facts, &command->transfer);
    copy(TRANSFER, command->transfer, command->queue->device, &command->facts);
    if (command->transfer.to.mem)
        command->transfer.to.mem->storage->writer = command->facts.call;
}

static bool touches(struct place place, const size_t region[3], const struct transfer *read) {
    return place.host && overlap(place, region, read->to, read->region);
}

/* The target of a read is undefined until the read completes, unless something else still relies on it. */
static bool may_scribble_target(const struct transfer *read) {
    if (!read->from.mem || read->to.mem)
        return false;
    const struct storage *storage = read->from.mem->storage;
    if (storage->home && (size_t)(read->to.host + read->to.offset - storage->home) < storage->size)
        return false;
    for (cl_event other = newest_pending; other; other = other->older) {
        const struct transfer *busy = &other->transfer;
        if (touches(busy->from, busy->region, read) || touches(busy->to, busy->region, read))
            return false;
    }
    return true;
}

cl_int submit_transfer(struct request *request, struct transfer transfer) {
    struct facts *facts = &request->facts;
    describe_transfer(facts, &transfer);
    TRY(planted_error(facts));
    cl_event command = new_command(request, run_transfer);
    if (transfer.pattern && !strikes(SNAPSHOT, BORROW, facts))
        transfer.from.host = command->data = duplicate(transfer.from.host, transfer.pattern);
    if (facts->blocking && strikes(BLOCK, STAGE, facts))
        transfer.from.host = command->data = duplicate(transfer.from.host, transfer.region[0]);
    if (modes.junk && !facts->blocking && may_scribble_target(&transfer))
        discard(transfer.to, transfer.region, 0, &(struct facts){0});
    command->transfer = transfer;
    use_memory(command, transfer.from.mem);
    use_memory(command, transfer.to.mem);
    return submit(request, command);
}

cl_int check_host_access(const struct transfer *transfer, const struct facts *facts) {
    cl_mem from = transfer->from.mem, to = transfer->to.mem;
    REQUIRE("ERR-READ-HOST-ACCESS", !from || !(from->flags & HOST_CANNOT_READ), CL_INVALID_OPERATION);
    REQUIRE("ERR-WRITE-HOST-ACCESS", !to || !(to->flags & HOST_CANNOT_WRITE), CL_INVALID_OPERATION);
    return CL_SUCCESS;
}

cl_int check_disjoint(const struct transfer *transfer, const struct facts *facts) {
    REQUIRE(facts->same_memory ? "ERR-COPY-OVERLAP" : "ERR-COPY-OVERLAP-SUB",
            !overlap(transfer->from, transfer->region, transfer->to, transfer->region), CL_MEM_COPY_OVERLAP);
    return CL_SUCCESS;
}

static cl_int read_or_write(struct request *request, cl_mem buffer, size_t offset, size_t size, const void *ptr) {
    LOCKED;
    struct facts *facts = &request->facts;
    TRY(check_operand(request, buffer, BUFFER));
    struct place inside = {.mem = buffer, .offset = offset}, outside = host_place(ptr);
    bool reading = facts->call == CL_COMMAND_READ_BUFFER;
    struct transfer transfer = reading ? linear(inside, outside, size) : linear(outside, inside, size);
    describe_transfer(facts, &transfer);
    REQUIRE("ERR-RW-NULL", ptr, CL_INVALID_VALUE);
    REQUIRE("ERR-RW-RANGE", fits(inside, transfer.region), CL_INVALID_VALUE);
    TRY(check_host_access(&transfer, facts));
    return submit_transfer(request, transfer);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                          void *ptr, EVENT_PARAMETERS) {
    return read_or_write(REQUEST(CL_COMMAND_READ_BUFFER, blocking), buffer, offset, size, ptr);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                           const void *ptr, EVENT_PARAMETERS) {
    return read_or_write(REQUEST(CL_COMMAND_WRITE_BUFFER, blocking), buffer, offset, size, ptr);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t source_offset,
                          size_t target_offset, size_t size, EVENT_PARAMETERS) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_COPY_BUFFER, false);
    struct facts *facts = &request->facts;
    TRY(check_operand(request, source, BUFFER));
    TRY(check_operand(request, target, BUFFER));
    struct place from = {.mem = source, .offset = source_offset}, to = {.mem = target, .offset = target_offset};
    struct transfer transfer = linear(from, to, size);
    describe_transfer(facts, &transfer);
    REQUIRE("ERR-COPY-RANGE", fits(from, transfer.region) && fits(to, transfer.region), CL_INVALID_VALUE);
    TRY(check_disjoint(&transfer, facts));
    return submit_transfer(request, transfer);
}

bool is_pattern(const void *pattern, size_t size) {
    return pattern && size && size <= MAX_PATTERN && !(size & (size - 1));
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                          size_t offset, size_t size, EVENT_PARAMETERS) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_FILL_BUFFER, false);
    struct facts *facts = &request->facts;
    TRY(check_operand(request, buffer, BUFFER));
    struct place from = {.host = (uint8_t *)pattern}, to = {.mem = buffer, .offset = offset};
    struct transfer transfer = linear(from, to, size);
    transfer.pattern = pattern_size;
    describe_transfer(facts, &transfer);
    REQUIRE("ERR-FILL-PATTERN", is_pattern(pattern, pattern_size), CL_INVALID_VALUE);
    REQUIRE("ERR-FILL-RANGE", fits(to, transfer.region), CL_INVALID_VALUE);
    REQUIRE("ERR-FILL-MULTIPLE", offset % pattern_size == 0 && size % pattern_size == 0, CL_INVALID_VALUE);
    return submit_transfer(request, transfer);
}

static void run_migration(cl_event command) {
    const struct transfer *ranges = command->data;
    struct facts facts = command->facts;
    for (facts.index = 0; facts.index < command->memory_count; facts.index++) {
        struct transfer range = ranges[facts.index];
        if (command->borrowed_objects && command->borrowed_objects[facts.index] != range.to.mem)
            die("the list of a pending migration was reused");
        describe_transfer(&facts, &range);
        /* A range is copied onto itself, which brings it to the device and changes nothing. */
        if (facts.mode & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)
            discard(range.to, range.region, command->queue->device, &facts);
        else
            copy(TRANSFER, range, command->queue->device, &facts);
        range.to.mem->storage->writer = facts.mode & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED ? facts.call : facts.writer;
    }
}

cl_int submit_migration(struct request *request, const struct transfer *ranges, unsigned count) {
    TRY(planted_error(&request->facts));
    cl_event command = new_command(request, run_migration);
    command->borrowed_objects = request->objects;
    command->data = duplicate(ranges, count * sizeof *ranges);
    for (unsigned i = 0; i < count; i++)
        use_memory(command, ranges[i].to.mem);
    return submit(request, command);
}

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags,
                      EVENT_PARAMETERS) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_MIGRATE_MEM_OBJECTS, false);
    struct facts *facts = &request->facts;
    facts->mode = flags;
    request->objects = objects;
    TRY(check_request(request));
    REQUIRE("ERR-MIGRATE-LIST", count && objects, CL_INVALID_VALUE);
    REQUIRE("ERR-MIGRATE-FLAGS", !(flags & ~MIGRATION_FLAGS), CL_INVALID_VALUE);
    struct transfer ranges[count + 1];
    for (cl_uint i = 0; i < count; i++) {
        TRY(check_memory(request, objects[i]));
        struct place whole = {.mem = objects[i]};
        ranges[i] = linear(whole, whole, objects[i]->size);
    }
    return submit_migration(request, ranges, count);
}

void install_transfers(cl_icd_dispatch *table) {
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueCopyBuffer = copy_buffer;
    table->clEnqueueFillBuffer = fill_buffer;
    table->clEnqueueMigrateMemObjects = migrate;
}
