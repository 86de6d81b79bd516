/* Queues, and commands, which are their own events. */
#pragma once
#include "memory.h"

struct queue {
    struct queue *next;
    cl_command_queue handle;
    cl_context context;
    cl_device_id device_id;
    int device; /* its position in the context */
    cl_command_queue_properties properties;
    unsigned references;
};

enum { QUEUED_AT, SUBMITTED_AT, STARTED_AT, ENDED_AT, TIMESTAMPS };

struct _cl_event {
    cl_context context;
    struct queue *queue; /* NULL for a user event */
    struct facts facts;
    unsigned references;
    cl_int status;
    cl_ulong times[TIMESTAMPS];
    struct callback *callbacks;
    /* Scheduling */
    cl_event older, newer;
    cl_event *dependencies;
    unsigned dependency_count;
    bool needed, fence, early;
    const cl_event *borrowed_list;
    const cl_mem *borrowed_objects; /* nothing says that a migration's list is free on return */
    /* The work */
    void (*run)(cl_event command);
    void (*dispose)(cl_event command);
    cl_mem *memory;
    unsigned memory_count;
    struct transfer transfer;
    struct mapping *mapping;
    void *data; /* freed when the command ends */
};

/* An enqueue call whose arguments are being checked. */
struct request {
    cl_command_queue handle;
    const cl_event *wait_list;
    cl_event *event;
    struct queue *queue;
    struct facts facts;
    const cl_mem *objects;
};

/* The tail of every enqueue's parameters. */
#define EVENT_PARAMETERS cl_uint waits, const cl_event *wait_list, cl_event *event
#define REQUEST(type, blocks) \
    (&(struct request){queue, wait_list, event, NULL, {.call = type, .blocking = blocks, .waits = waits}, NULL})

/* requests.c */
cl_int check_request(struct request *request);
cl_int check_memory(struct request *request, cl_mem mem);
cl_int check_operand(struct request *request, cl_mem mem, enum memory_kind kind);
cl_event new_command(struct request *request, void (*run)(cl_event));
void use_memory(cl_event command, cl_mem mem);
bool uses_memory(cl_event command, cl_mem mem);
cl_int submit(struct request *request, cl_event command);
cl_int submit_nothing(struct request *request);

/* scheduler.c */
extern cl_event newest_pending;
void schedule(cl_event command);
void run_ready(void);
void run_overdue(void);
void flush_queue(struct queue *queue);
void wait_for(cl_event event);
void advance(cl_event event);

/* events.c */
void set_status(cl_event event, cl_int status);
void drop_event(cl_event event);

/* queues.c */
struct queue *find_queue(cl_command_queue handle);
void hold_queue(struct queue *queue);
void drop_queue(struct queue *queue);

/* transfers.c */
void describe_transfer(struct facts *facts, const struct transfer *transfer);
cl_int check_host_access(const struct transfer *transfer, const struct facts *facts);
cl_int check_disjoint(const struct transfer *transfer, const struct facts *facts);
bool is_pattern(const void *pattern, size_t size);
cl_int submit_transfer(struct request *request, struct transfer transfer);
cl_int submit_migration(struct request *request, const struct transfer *ranges, unsigned count);
#define MIGRATION_FLAGS (CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)

/* maps.c */
bool is_in_latest_map(uintptr_t address);
bool are_map_flags(cl_map_flags flags);
bool overlaps_write_map(const struct transfer *to_host);
cl_int submit_map(struct request *request, struct transfer *to_host);
struct mapping *find_mapping(cl_mem mem, const void *pointer);
cl_int submit_unmap(struct request *request, struct mapping *mapping);

/* svm.c */
cl_int copy_pointers(struct request *request, void *target, const void *source, size_t size);
cl_int fill_pointer(struct request *request, void *target, const void *pattern, size_t pattern_size, size_t size);
