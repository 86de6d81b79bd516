/* Commands on images, each turned into a rectangle of bytes. */
#include "commands.h"

/* Checks a box of pixels, and makes it the source of `transfer`. */
static cl_int locate_pixels(struct request *request, cl_mem mem, const size_t *origin, const size_t *region,
                            struct transfer *transfer) {
    struct facts *facts = &request->facts;
    TRY(check_request(request));
    REQUIRE("ERR-IMG-MAP-OPERATION", !modes.minimal, CL_INVALID_OPERATION);
    TRY(check_operand(request, mem, IMAGE));
    REQUIRE("ERR-IMG-MAP-VALUE", origin && region, CL_INVALID_VALUE);
    const struct image *image = &mem->image;
    int y = mem->shape == CL_MEM_OBJECT_IMAGE1D_ARRAY ? 2 : 1, z = 3 - y;
    size_t start[3] = {origin[0], origin[y], origin[z]}, extent[3] = {region[0], region[y], region[z]};
    for (facts->index = 0; facts->index < 3; facts->index++) {
        size_t limit = image->extent[facts->index], size = facts->size = extent[facts->index];
        REQUIRE("ERR-IMG-MAP-VALUE", size && size <= limit && start[facts->index] <= limit - size, CL_INVALID_VALUE);
    }
    if (!fits_device(image, request->queue->device_id))
        TRY(refusal("ERR-IMG-MAP-DEVICE", CL_INVALID_IMAGE_SIZE, facts));
    size_t offset = start[0] * image->pixel + start[1] * image->row + start[2] * image->slice;
    size_t width = extent[0] * image->pixel;
    *transfer = (struct transfer){
        .from = {mem, NULL, offset, image->row, image->slice},
        .to = {.row = width, .slice = width * extent[1]},
        .region = {width, extent[1], extent[2]},
    };
    return CL_SUCCESS;
}

static cl_int read_or_write(struct request *request, cl_mem mem, const size_t *origin, const size_t *region,
                            size_t row, size_t slice, const void *ptr) {
    LOCKED;
    struct transfer transfer;
    TRY(locate_pixels(request, mem, origin, region, &transfer));
    if (!ptr)
        return CL_INVALID_VALUE;
    transfer.to.host = (uint8_t *)ptr;
    transfer.to.row = row ? row : transfer.to.row;
    transfer.to.slice = slice ? slice : transfer.to.row * transfer.region[1];
    if (request->facts.call == CL_COMMAND_WRITE_IMAGE)
        transfer = reversed(transfer);
    TRY(check_host_access(&transfer, &request->facts));
    return submit_transfer(request, transfer);
}

#define PIXEL_PARAMETERS \
    cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region, size_t row, \
        size_t slice

static cl_int read_image(PIXEL_PARAMETERS, void *ptr, EVENT_PARAMETERS) {
    return read_or_write(REQUEST(CL_COMMAND_READ_IMAGE, blocking), image, origin, region, row, slice, ptr);
}

static cl_int write_image(PIXEL_PARAMETERS, const void *ptr, EVENT_PARAMETERS) {
    return read_or_write(REQUEST(CL_COMMAND_WRITE_IMAGE, blocking), image, origin, region, row, slice, ptr);
}

static cl_int copy_with_buffer(struct request *request, cl_mem image, const size_t *origin, const size_t *region,
                               cl_mem buffer, size_t offset) {
    LOCKED;
    struct transfer transfer;
    TRY(check_operand(request, buffer, BUFFER));
    TRY(locate_pixels(request, image, origin, region, &transfer));
    transfer.to.mem = buffer;
    transfer.to.offset = offset;
    if (!fits(transfer.to, transfer.region))
        return CL_INVALID_VALUE;
    bool to_image = request->facts.call == CL_COMMAND_COPY_BUFFER_TO_IMAGE;
    return submit_transfer(request, to_image ? reversed(transfer) : transfer);
}

static cl_int copy_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin,
                             const size_t *region, size_t offset, EVENT_PARAMETERS) {
    return copy_with_buffer(REQUEST(CL_COMMAND_COPY_IMAGE_TO_BUFFER, false), image, origin, region, buffer, offset);
}

static cl_int copy_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset, const size_t *origin,
                            const size_t *region, EVENT_PARAMETERS) {
    return copy_with_buffer(REQUEST(CL_COMMAND_COPY_BUFFER_TO_IMAGE, false), image, origin, region, buffer, offset);
}

static cl_int map_pixels(struct request *request, struct transfer *to_host, size_t *row, size_t *slice) {
    struct facts *facts = &request->facts;
    cl_map_flags flags = facts->mode;
    cl_mem mem = to_host->from.mem;
    describe_transfer(facts, to_host);
    REQUIRE("ERR-IMG-MAP-VALUE", are_map_flags(flags), CL_INVALID_VALUE);
    REQUIRE("ERR-IMG-MAP-PITCH", row && (slice || !is_layered(mem->shape)), CL_INVALID_VALUE);
    REQUIRE("ERR-IMG-MAP-OPERATION", !(flags & CL_MAP_READ && mem->flags & HOST_CANNOT_READ), CL_INVALID_OPERATION);
    REQUIRE("ERR-IMG-MAP-OPERATION",
            !(flags & MAP_WRITES && (mem->flags & HOST_CANNOT_WRITE || overlaps_write_map(to_host))),
            CL_INVALID_OPERATION);
    TRY(submit_map(request, to_host));
    enum action fault = planted(PITCHES, facts).action;
    if (row)
        *row = fault == TIGHT_ROWS ? to_host->region[0] : to_host->to.row;
    if (slice)
        *slice = is_layered(mem->shape) != (fault == REVERSE) ? to_host->to.slice : 0;
    return CL_SUCCESS;
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                       const size_t *origin, const size_t *region, size_t *row, size_t *slice, EVENT_PARAMETERS,
                       cl_int *errcode) {
    LOCKED;
    struct request *request = REQUEST(CL_COMMAND_MAP_IMAGE, blocking);
    struct transfer to_host = {0};
    request->facts.mode = flags;
    cl_int status = locate_pixels(request, image, origin, region, &to_host);
    if (!status)
        status = map_pixels(request, &to_host, row, slice);
    return created(to_host.to.host, status, errcode);
}

void install_image_commands(cl_icd_dispatch *table) {
    table->clEnqueueReadImage = read_image;
    table->clEnqueueWriteImage = write_image;
    table->clEnqueueCopyImageToBuffer = copy_to_buffer;
    table->clEnqueueCopyBufferToImage = copy_to_image;
    table->clEnqueueMapImage = map_image;
}
