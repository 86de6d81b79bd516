/* Creating images. The pixels live in the layer; a twin in the driver beneath serves kernels and queries. */
#include "memory.h"

bool is_layered(cl_mem_object_type shape) {
    return shape == CL_MEM_OBJECT_IMAGE3D || shape == CL_MEM_OBJECT_IMAGE2D_ARRAY ||
           shape == CL_MEM_OBJECT_IMAGE1D_ARRAY;
}

static bool has_rows(cl_mem_object_type shape) {
    return shape == CL_MEM_OBJECT_IMAGE2D || shape == CL_MEM_OBJECT_IMAGE2D_ARRAY || shape == CL_MEM_OBJECT_IMAGE3D;
}

/* The driver beneath judges the format and the size. */
static cl_int make_twin(cl_context context, const cl_image_format *format, cl_image_desc description,
                        struct image *image) {
    enum { LARGEST_PIXEL = 16 };
    cl_int status = CL_SUCCESS;
    if (description.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        image->twin_buffer = beneath.clCreateBuffer(context, 0, description.image_width * LARGEST_PIXEL, NULL, &status);
    TRY(status);
    description.buffer = image->twin_buffer;
    description.image_row_pitch = description.image_slice_pitch = 0;
    image->twin = beneath.clCreateImage(context, 0, format, &description, NULL, &status);
    TRY(status);
    return beneath.clGetImageInfo(image->twin, CL_IMAGE_ELEMENT_SIZE, sizeof image->pixel, &image->pixel, NULL);
}

static void lay_out(struct image *image, const cl_image_desc *description, const struct facts *facts) {
    cl_mem_object_type shape = description->image_type;
    enum action fault = planted(LAYOUT, facts).action;
    size_t layers = shape == CL_MEM_OBJECT_IMAGE3D ? description->image_depth : description->image_array_size;
    size_t row = fault == TIGHT_ROWS ? 0 : description->image_row_pitch;
    size_t slice = fault == TIGHT_SLICES || !is_layered(shape) ? 0 : description->image_slice_pitch;
    image->extent[0] = description->image_width;
    image->extent[1] = has_rows(shape) ? description->image_height : 1;
    image->extent[2] = is_layered(shape) ? layers : 1;
    image->row = row ? row : image->extent[0] * image->pixel;
    image->slice = slice ? slice : image->row * image->extent[1];
}

static cl_int check_image(cl_context context, const cl_image_desc *description, void *host_ptr,
                          const struct facts *facts) {
    if (!context)
        return CL_INVALID_CONTEXT;
    if (modes.minimal)
        return CL_INVALID_OPERATION;
    if (!description || (description->buffer && !is_memory(description->buffer)))
        return CL_INVALID_IMAGE_DESCRIPTOR;
    if (description->buffer)
        TRY(check_view_flags(description->buffer, facts->flags, facts));
    return check_flags(facts->flags, host_ptr, facts);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *description, void *host_ptr, cl_int *errcode) {
    LOCKED;
    struct facts facts = {.call = CREATE_IMAGE, .kind = IMAGE, .flags = flags, .host_ptr = (uintptr_t)host_ptr};
    struct image image = {0};
    cl_int status = check_image(context, description, host_ptr, &facts);
    if (status || (status = make_twin(context, format, *description, &image)))
        return created(NULL, status, errcode);
    cl_mem buffer = description->buffer;
    facts.shape = description->image_type;
    facts.sub = buffer;
    facts.pixel = image.pixel;
    lay_out(&image, description, &facts);
    facts.total = image.slice * image.extent[2];
    cl_mem mem = buffer ? new_view(buffer, IMAGE, flags, 0, facts.total) : new_memory(context, IMAGE, flags, facts.total);
    mem->shape = facts.shape;
    mem->image = image;
    if (buffer)
        spoil_view(mem, &facts);
    else
        give_storage(mem, host_ptr, &facts);
    return created(mem, CL_SUCCESS, errcode);
}

static cl_int get_image_info(cl_mem mem, cl_image_info name, QUERY_PARAMETERS) {
    LOCKED;
    const struct facts *facts = &(struct facts){.mode = name};
    if (!is_memory(mem) || mem->kind != IMAGE)
        return CL_INVALID_MEM_OBJECT;
    switch (name) {
    case CL_IMAGE_ROW_PITCH: return ANSWER(size_t, mem->image.row);
    case CL_IMAGE_SLICE_PITCH: return ANSWER(size_t, is_layered(mem->shape) ? mem->image.slice : 0);
    case CL_IMAGE_BUFFER: return ANSWER(cl_mem, mem->parent);
    default: return beneath.clGetImageInfo(mem->image.twin, name, QUERY_ARGUMENTS);
    }
}

void install_images(cl_icd_dispatch *table) {
    table->clCreateImage = create_image;
    table->clGetImageInfo = get_image_info;
}
