/* A kernel's arguments are recorded, and handed to the driver beneath only when it runs. */
#pragma once
#include "commands.h"

#define MAX_ARGUMENTS 32

struct argument {
    bool is_set;
    struct place place; /* a memory object, or an SVM or USM pointer */
    size_t size;        /* of anything else */
    bool has_value;
    uint8_t value[128];
};

struct kernel {
    struct kernel *next;
    cl_kernel handle;
    unsigned references;
    bool indirect; /* may follow pointers into any allocation */
    cl_uint argument_count;
    struct argument arguments[MAX_ARGUMENTS];
};

struct kernel *find_kernel(cl_kernel handle);
cl_int set_pointer_argument(cl_kernel handle, cl_uint index, const void *pointer);
