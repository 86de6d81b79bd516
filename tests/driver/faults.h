/* A planted fault is a site, a condition on the facts of the call there, and an effect. */
#pragma once
#include "layer.h"

enum site {
    /* Calls */
    CALL,  /* a valid call is about to be accepted */
    CHECK, /* a call has broken the error rule that the fault names */
    QUERY, /* a query is answered */
    /* Copies, which the copy effects distort */
    INITIAL,  /* initial data reaches the device */
    MOVE,     /* contents go from one device to another */
    TRANSFER, /* a read, write, copy or fill runs */
    MAP,      /* a map brings bytes to the host */
    UNMAP,    /* an unmap takes them back */
    DISCARD,  /* undefined contents turn to junk */
    /* Memory */
    SNAPSHOT,   /* bytes that the caller may reuse are saved */
    VIEW,       /* a sub-buffer, or an image over a buffer, has been made */
    LAYOUT,     /* an image's pitches are worked out */
    POINTER,    /* an address or handle is chosen for the caller */
    PITCHES,    /* an image map reports its pitches */
    ARGUMENT,   /* memory is bound to a kernel that is about to run */
    FINISHED,   /* a command has used a memory object */
    RELEASE,    /* the application drops a reference */
    DESTROY,    /* a memory object is deleted */
    /* Ordering */
    WAIT_ENTRY,  /* a command is put behind one entry of its wait list */
    QUEUE_ORDER, /* a command is put behind an earlier one of its queue */
    SUBMIT,      /* a command joins its queue */
    BLOCK,       /* a call waits for a command */
    FLUSH,       /* a call flushes a queue */
    ABANDON,     /* a command is given up because one before it failed */
    NOTIFY,      /* an event callback is registered */
};

enum action {
    NONE,
    /* Anywhere */
    SEGFAULT, ABORT, EXIT, HANG,
    /* Each site gives these its own meaning. */
    SKIP, SCRIBBLE, EARLY, STAGE, BORROW, REVERSE, TWICE, WRITE_BACK, RELOAD, STALL,
    /* Calls and queries */
    RETURN, SET, ADD, CLEAR, RESIZE,
    /* Copies */
    SHORT, LONG, TRIM, PAD, CAP, WIDEN, ALIGN_DOWN, WHOLE, NO_OFFSET, NO_ORIGIN,
    TIGHT_ROWS, TIGHT_SLICES, SAME_PITCHES, DROP_ROW, DROP_SLICE, PERIOD,
};

struct effect {
    enum action action;
    long amount;
};

enum memory_kind { BUFFER, IMAGE, COARSE_SVM, FINE_SVM, HOST_USM, DEVICE_USM, SHARED_USM };

/* Calls that are no commands, numbered apart from the command types. */
enum {
    CREATE = 1, CREATE_WITH_PROPERTIES, CREATE_SUB_BUFFER, CREATE_IMAGE, CREATE_USM, FREE_USM, QUERY_USM,
    CREATE_QUEUE, WAIT_FOR_EVENTS, FINISH, RELEASE_QUEUE,
};

struct facts {
    cl_command_type call;
    cl_bitfield mode; /* map or migration flags, or the name of a query */
    bool blocking, out_of_order, other_thread, no_errcode, default_pitch, same_memory, mapped_pointer;
    unsigned waits, index; /* the wait list's length; the position in a list */
    /* The memory object */
    enum memory_kind kind;
    cl_mem_object_type shape;
    cl_mem_flags flags, given_flags;
    bool sub, hidden, over_svm;
    size_t total, origin, pixel;
    uintptr_t host_ptr;
    cl_command_type writer;
    unsigned uses, maps, live_maps, references, pending, children;
    /* The bytes touched */
    size_t offset, size, rows, slices, pattern;
    uintptr_t pointer;
    /* The command waited for, or for an unmap its map */
    cl_command_type earlier;
    bool other_queue, other_device;
};

void choose_fault(const char *name);
struct effect planted(enum site site, const struct facts *facts);
bool strikes(enum site site, enum action action, const struct facts *facts);
cl_int refusal(const char *rule, cl_int code, const struct facts *facts);
cl_int planted_error(const struct facts *facts);

/* Refuses a call that breaks an error rule. Expects `facts` in scope. */
#define REQUIRE(rule, holds, code) TRY((holds) ? CL_SUCCESS : refusal(rule, code, facts))

/* The tail of every query's parameters, and the ways to answer. */
#define QUERY_PARAMETERS size_t capacity, void *value, size_t *size_ret
#define QUERY_ARGUMENTS capacity, value, size_ret
#define ANSWER(type, content) answer(facts, &(type){content}, sizeof(type), QUERY_ARGUMENTS)
cl_int answer(const struct facts *facts, const void *content, size_t size, QUERY_PARAMETERS);
