/* Queues, and the commands that only order others. The handles are those of the driver beneath. */
#include "commands.h"

static struct queue *queues;

struct queue *find_queue(cl_command_queue handle) {
    struct queue *queue = queues;
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

void hold_queue(struct queue *queue) {
    queue->references++;
}

void drop_queue(struct queue *queue) {
    if (--queue->references)
        return;
    struct queue **link = &queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    beneath.clReleaseCommandQueue(queue->handle);
    free(queue);
}

static cl_command_queue adopt(cl_command_queue handle, cl_context context, cl_device_id device) {
    if (!handle)
        return NULL;
    LOCKED;
    struct queue queue = {queues, handle, context, device, .references = 1};
    struct devices devices = devices_of(context);
    for (cl_uint i = 0; i < devices.count; i++)
        if (devices.ids[i] == device)
            queue.device = i;
    beneath.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof queue.properties, &queue.properties, NULL);
    queues = duplicate(&queue, sizeof queue);
    return handle;
}

static cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties flags,
                                     cl_int *errcode) {
    return adopt(beneath.clCreateCommandQueue(context, device, flags, errcode), context, device);
}

static cl_command_queue create_with_properties(cl_context context, cl_device_id device,
                                               const cl_queue_properties *list, cl_int *errcode) {
    return adopt(beneath.clCreateCommandQueueWithProperties(context, device, list, errcode), context, device);
}

static cl_int with_queue(cl_command_queue handle, void (*action)(struct queue *)) {
    LOCKED;
    struct queue *queue = find_queue(handle);
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    action(queue);
    return CL_SUCCESS;
}

static void flush_and_drop(struct queue *queue) {
    if (!strikes(FLUSH, SKIP, &(struct facts){.call = RELEASE_QUEUE}))
        flush_queue(queue);
    drop_queue(queue);
}

static cl_int retain(cl_command_queue handle) {
    return with_queue(handle, hold_queue);
}

static cl_int release(cl_command_queue handle) {
    return with_queue(handle, flush_and_drop);
}

static cl_int flush(cl_command_queue handle) {
    return with_queue(handle, flush_queue);
}

static cl_int synchronize(struct request *request) {
    LOCKED;
    TRY(check_request(request));
    return submit_nothing(request);
}

static cl_int finish(cl_command_queue queue) {
    cl_int status = synchronize(&(struct request){queue, .facts = {.call = FINISH, .blocking = true}});
    return status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST ? CL_SUCCESS : status;
}

static cl_int marker(cl_command_queue queue, EVENT_PARAMETERS) {
    return synchronize(REQUEST(CL_COMMAND_MARKER, false));
}

static cl_int barrier(cl_command_queue queue, EVENT_PARAMETERS) {
    return synchronize(REQUEST(CL_COMMAND_BARRIER, false));
}

static cl_int old_marker(cl_command_queue queue, cl_event *event) {
    return event ? marker(queue, 0, NULL, event) : CL_INVALID_VALUE;
}

static cl_int old_barrier(cl_command_queue queue) {
    return barrier(queue, 0, NULL, NULL);
}

static cl_int old_wait(cl_command_queue queue, cl_uint waits, const cl_event *wait_list) {
    return waits ? barrier(queue, waits, wait_list, NULL) : CL_INVALID_VALUE;
}

void install_queues(cl_icd_dispatch *table) {
    table->clCreateCommandQueue = create_queue;
    table->clCreateCommandQueueWithProperties = create_with_properties;
    table->clRetainCommandQueue = retain;
    table->clReleaseCommandQueue = release;
    table->clFlush = flush;
    table->clFinish = finish;
    table->clEnqueueMarkerWithWaitList = marker;
    table->clEnqueueBarrierWithWaitList = barrier;
    table->clEnqueueMarker = old_marker;
    table->clEnqueueBarrier = old_barrier;
    table->clEnqueueWaitForEvents = old_wait;
}
