/* The rectangular forms of read, write and copy. */
#include "commands.h"

/* One end of a rectangle, as the caller gave it. */
struct corner {
    cl_mem mem;
    const void *ptr;
    const size_t *origin;
    size_t row, slice;
};

static cl_int resolve(struct corner corner, const size_t region[3], struct place *place, struct facts *facts) {
    REQUIRE("ERR-RECT-NULL", corner.origin && (corner.mem || corner.ptr), CL_INVALID_VALUE);
    size_t row = corner.row ? corner.row : region[0], slice = corner.slice ? corner.slice : row * region[1];
    facts->default_pitch |= !corner.row || !corner.slice;
    REQUIRE("ERR-RECT-ROW-PITCH", row >= region[0], CL_INVALID_VALUE);
    REQUIRE("ERR-RECT-SLICE-PITCH", !corner.slice || (slice / row >= region[1] && slice % row == 0), CL_INVALID_VALUE);
    size_t slices, rows, offset;
    bool wraps = __builtin_mul_overflow(corner.origin[2], slice, &slices) |
                 __builtin_mul_overflow(corner.origin[1], row, &rows);
    wraps |= __builtin_add_overflow(slices, rows, &offset);
    wraps |= __builtin_add_overflow(offset, corner.origin[0], &offset);
    *place = (struct place){corner.mem, (uint8_t *)corner.ptr, offset, row, slice};
    REQUIRE("ERR-RECT-RANGE", !corner.mem || (!wraps && fits(*place, region)), CL_INVALID_VALUE);
    return CL_SUCCESS;
}

static cl_int transfer_rectangle(struct request *request, struct corner from, struct corner to,
                                 const size_t *region) {
    LOCKED;
    struct facts *facts = &request->facts;
    if (facts->call != CL_COMMAND_WRITE_BUFFER_RECT)
        TRY(check_operand(request, from.mem, BUFFER));
    if (facts->call != CL_COMMAND_READ_BUFFER_RECT)
        TRY(check_operand(request, to.mem, BUFFER));
    REQUIRE("ERR-RECT-NULL", region, CL_INVALID_VALUE);
    REQUIRE("ERR-RECT-ZERO", region[0] && region[1] && region[2], CL_INVALID_VALUE);
    struct transfer transfer = {.region = {region[0], region[1], region[2]}};
    TRY(resolve(from, region, &transfer.from, facts));
    TRY(resolve(to, region, &transfer.to, facts));
    describe_transfer(facts, &transfer);
    if (facts->call == CL_COMMAND_COPY_BUFFER_RECT) {
        bool same_pitches = transfer.from.row == transfer.to.row && transfer.from.slice == transfer.to.slice;
        REQUIRE("ERR-RECT-SAME-PITCH", from.mem != to.mem || same_pitches, CL_INVALID_VALUE);
        TRY(check_disjoint(&transfer, facts));
    } else {
        TRY(check_host_access(&transfer, facts));
    }
    return submit_transfer(request, transfer);
}

#define RECTANGLE_PARAMETERS \
    cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin, const size_t *host_origin, \
        const size_t *region, size_t row, size_t slice, size_t host_row, size_t host_slice
#define BUFFER_CORNER ((struct corner){buffer, NULL, origin, row, slice})
#define HOST_CORNER ((struct corner){NULL, ptr, host_origin, host_row, host_slice})

static cl_int read_rectangle(RECTANGLE_PARAMETERS, void *ptr, EVENT_PARAMETERS) {
    return transfer_rectangle(REQUEST(CL_COMMAND_READ_BUFFER_RECT, blocking), BUFFER_CORNER, HOST_CORNER, region);
}

static cl_int write_rectangle(RECTANGLE_PARAMETERS, const void *ptr, EVENT_PARAMETERS) {
    return transfer_rectangle(REQUEST(CL_COMMAND_WRITE_BUFFER_RECT, blocking), HOST_CORNER, BUFFER_CORNER, region);
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem source, cl_mem target, const size_t *source_origin,
                             const size_t *target_origin, const size_t *region, size_t source_row,
                             size_t source_slice, size_t target_row, size_t target_slice, EVENT_PARAMETERS) {
    struct corner from = {source, NULL, source_origin, source_row, source_slice};
    struct corner to = {target, NULL, target_origin, target_row, target_slice};
    return transfer_rectangle(REQUEST(CL_COMMAND_COPY_BUFFER_RECT, false), from, to, region);
}

void install_rectangles(cl_icd_dispatch *table) {
    table->clEnqueueReadBufferRect = read_rectangle;
    table->clEnqueueWriteBufferRect = write_rectangle;
    table->clEnqueueCopyBufferRect = copy_rectangle;
}
