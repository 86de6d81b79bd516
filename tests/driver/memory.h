/* Memory objects, and copies between them. SVM and USM allocations are memory objects too. */
#pragma once
#include "faults.h"

#define KERNEL_FLAGS (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY)
#define STORAGE_FLAGS (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)
#define HOST_FLAGS (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
#define HOST_CANNOT_READ (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
#define HOST_CANNOT_WRITE (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
#define MAP_WRITES (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)
#define MAX_PATTERN 128

/* The bytes behind an object and all that is made from it. */
struct storage {
    size_t size;
    uint8_t *home; /* the host's view, if it has a fixed address */
    void *owned_home;
    bool hidden;      /* devices work on copies, not on `home` */
    bool addressable; /* kernels must see the bytes at `home` */
    uint8_t *copies[MAX_DEVICES];
    int newest;            /* the device with current contents, or -1 before the first use */
    const void *initial;   /* data still to be picked up */
    void *source;          /* what COPY_HOST_PTR pointed at */
    struct facts creation; /* for faults in the initial copy */
    struct mapping *mappings;
    cl_command_type writer;
    unsigned uses, maps;
};

struct image {
    cl_mem twin, twin_buffer; /* of the driver beneath, for kernels and queries */
    size_t pixel, extent[3], row, slice; /* layers always count as the third dimension */
};

struct _cl_mem {
    enum memory_kind kind;
    cl_mem_object_type shape;
    cl_context context;
    cl_device_id device; /* of a USM allocation */
    cl_mem_flags flags, given_flags;
    cl_mem_properties usm_flags;
    bool has_properties;
    cl_mem base;   /* what keeps the storage alive; NULL for its owner */
    cl_mem parent; /* the base, unless that is an SVM allocation */
    struct storage *storage;
    size_t origin, size; /* within the storage */
    unsigned references, pending, children, map_count;
    struct destructor *destructors;
    struct image image;
    cl_mem next_allocation;
};

/* One end of a copy: in `mem` if that is set, else at `host`. */
struct place {
    cl_mem mem;
    uint8_t *host;
    size_t offset, row, slice;
};

struct transfer {
    struct place from, to;
    size_t region[3];
    size_t pattern; /* when set, `from.host` holds that many bytes to repeat */
};

struct mapping {
    struct mapping *next;
    struct transfer to_host;
    cl_map_flags flags;
    void *staging;
    cl_command_queue queue;
    int device;
    bool unmapping;
    unsigned commands_left;
};

struct devices {
    cl_uint count;
    cl_device_id ids[MAX_DEVICES];
};

/* storage.c */
void *new_block(size_t size, void **allocation);
void give_storage(cl_mem mem, void *host_ptr, const struct facts *facts);
void free_storage(struct storage *storage);
uint8_t *resident(struct storage *storage, int device);
void discard(struct place place, const size_t region[3], int device, const struct facts *facts);
void scribble(void *bytes, size_t size);

/* copy.c */
struct transfer linear(struct place from, struct place to, size_t size);
struct transfer reversed(struct transfer transfer);
void copy(enum site site, struct transfer transfer, int device, const struct facts *facts);
void copy_faithfully(struct transfer transfer, int device);
size_t span(struct place place, const size_t region[3]);
bool fits(struct place place, const size_t region[3]);
bool overlap(struct place a, const size_t a_region[3], struct place b, const size_t b_region[3]);

/* lifetime.c */
cl_mem new_memory(cl_context context, enum memory_kind kind, cl_mem_flags flags, size_t size);
cl_mem new_view(cl_mem base, enum memory_kind kind, cl_mem_flags flags, size_t origin, size_t size);
bool is_memory(cl_mem candidate);
void delete_if_unused(cl_mem mem);
void describe(struct facts *facts, cl_mem mem);

/* buffers.c */
bool at_most_one(cl_bitfield flags);
void spoil_view(cl_mem view, const struct facts *facts);
cl_int check_flags(cl_mem_flags flags, const void *host_ptr, const struct facts *facts);
cl_int check_view_flags(cl_mem parent, cl_mem_flags flags, const struct facts *facts);
cl_mem_flags inherited_flags(cl_mem parent, cl_mem_flags flags);
void *created(void *object, cl_int status, cl_int *errcode);

/* allocations.c */
extern cl_mem allocations;
cl_mem allocate(cl_context context, enum memory_kind kind, size_t size, size_t alignment);
void free_allocation(cl_mem allocation);
cl_mem allocation_at(const void *pointer);
struct place place_at(const void *pointer);
struct place host_place(const void *pointer);

/* images.c */
bool is_layered(cl_mem_object_type shape);

/* platform.c */
cl_device_svm_capabilities svm_capabilities(cl_device_id device);
bool fits_device(const struct image *image, cl_device_id device);
struct devices devices_of(cl_context context);
size_t base_alignment(cl_device_id device);
size_t allocation_limit(cl_context context);
