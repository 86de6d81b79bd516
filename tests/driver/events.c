/* Events: waiting, callbacks, queries and profiling. */
#include "commands.h"

struct callback {
    struct callback *next;
    void (*function)(cl_event, cl_int, void *);
    void *user_data;
    cl_event event;
    cl_int status;
};

void drop_event(cl_event event) {
    if (--event->references)
        return;
    if (event->queue)
        drop_queue(event->queue);
    else
        beneath.clReleaseContext(event->context);
    free(event);
}

static void call_back(void *argument) {
    struct callback *callback = argument;
    callback->function(callback->event, callback->status, callback->user_data);
    LOCKED;
    drop_event(callback->event);
    free(callback);
}

static void notify(cl_event event, cl_int status) {
    for (struct callback **link = &event->callbacks, *callback; (callback = *link);) {
        if (status > callback->status) {
            link = &callback->next;
            continue;
        }
        *link = callback->next;
        if (status < 0)
            callback->status = status;
        call_unlocked(call_back, callback);
    }
}

void set_status(cl_event event, cl_int status) {
    event->status = status;
    notify(event, status);
    announce_change();
}

static cl_int add_callback(cl_event event, cl_int status, void (*function)(cl_event, cl_int, void *),
                           void *user_data) {
    LOCKED;
    if (!event)
        return CL_INVALID_EVENT;
    if (!function || status < CL_COMPLETE || status > CL_SUBMITTED)
        return CL_INVALID_VALUE;
    struct callback callback = {event->callbacks, function, user_data, event, status};
    if (strikes(NOTIFY, EARLY, &event->facts))
        event->early = true;
    event->callbacks = duplicate(&callback, sizeof callback);
    event->references++;
    notify(event, event->early ? CL_COMPLETE : event->status);
    return CL_SUCCESS;
}

static cl_event create_user_event(cl_context context, cl_int *errcode) {
    if (!context)
        return created(NULL, CL_INVALID_CONTEXT, errcode);
    struct _cl_event event = {context, .facts.call = CL_COMMAND_USER, .references = 1, .status = CL_SUBMITTED};
    beneath.clRetainContext(context);
    return created(duplicate(&event, sizeof event), CL_SUCCESS, errcode);
}

static cl_int set_user_event(cl_event event, cl_int status) {
    LOCKED;
    if (!event || event->queue)
        return CL_INVALID_EVENT;
    if (status > CL_COMPLETE)
        return CL_INVALID_VALUE;
    if (event->status <= CL_COMPLETE)
        return CL_INVALID_OPERATION;
    set_status(event, status);
    run_ready();
    return CL_SUCCESS;
}

static cl_int retain(cl_event event) {
    LOCKED;
    if (!event)
        return CL_INVALID_EVENT;
    event->references++;
    return CL_SUCCESS;
}

static cl_int release(cl_event event) {
    LOCKED;
    if (!event)
        return CL_INVALID_EVENT;
    drop_event(event);
    return CL_SUCCESS;
}

static cl_int check_events(cl_uint count, const cl_event *events) {
    if (!count || !events)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) {
        if (!events[i])
            return CL_INVALID_EVENT;
        if (events[i]->context != events[0]->context)
            return CL_INVALID_CONTEXT;
    }
    return CL_SUCCESS;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
    LOCKED;
    TRY(check_events(count, events));
    struct facts *facts = &(struct facts){.call = WAIT_FOR_EVENTS, .waits = count};
    bool failed = false;
    for (cl_uint i = 0; i < count; i++)
        if (events[i]->queue)
            flush_queue(events[i]->queue);
    for (facts->index = count; facts->index--;) {
        cl_event event = events[facts->index];
        facts->earlier = event->facts.call;
        if (!event->early && !strikes(BLOCK, SKIP, facts))
            wait_for(event);
        failed |= event->status < 0;
    }
    REQUIRE("ERR-WAIT-FAILED", !failed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    return CL_SUCCESS;
}

/* A flushed command runs just after it is polled, so that polling ends but the first answer is late. */
static cl_int poll(cl_event event) {
    cl_int status = event->early ? CL_COMPLETE : event->status;
    if (status == CL_SUBMITTED)
        advance(event);
    return status;
}

static cl_int get_event_info(cl_event event, cl_event_info name, QUERY_PARAMETERS) {
    LOCKED;
    if (!event)
        return CL_INVALID_EVENT;
    struct facts asked = event->facts, *facts = &asked;
    asked.mode = name;
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE: return ANSWER(cl_command_queue, event->queue ? event->queue->handle : NULL);
    case CL_EVENT_CONTEXT: return ANSWER(cl_context, event->context);
    case CL_EVENT_COMMAND_TYPE: return ANSWER(cl_command_type, event->facts.call);
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return ANSWER(cl_int, poll(event));
    case CL_EVENT_REFERENCE_COUNT: return ANSWER(cl_uint, event->references);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, QUERY_PARAMETERS) {
    LOCKED;
    struct facts asked = event ? event->facts : (struct facts){0}, *facts = &asked;
    asked.mode = name;
    REQUIRE("ERR-PROF-EVENT", event, CL_INVALID_EVENT);
    bool profiled = event->queue && event->queue->properties & CL_QUEUE_PROFILING_ENABLE;
    REQUIRE("ERR-PROF-UNAVAILABLE", profiled && event->status == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE);
    REQUIRE("ERR-PROF-VALUE", name >= CL_PROFILING_COMMAND_QUEUED && name <= CL_PROFILING_COMMAND_COMPLETE,
            CL_INVALID_VALUE);
    return ANSWER(cl_ulong, event->times[MIN(name - CL_PROFILING_COMMAND_QUEUED, ENDED_AT)]);
}

void install_events(cl_icd_dispatch *table) {
    table->clSetEventCallback = add_callback;
    table->clCreateUserEvent = create_user_event;
    table->clSetUserEventStatus = set_user_event;
    table->clRetainEvent = retain;
    table->clReleaseEvent = release;
    table->clWaitForEvents = wait_for_events;
    table->clGetEventInfo = get_event_info;
    table->clGetEventProfilingInfo = get_profiling_info;
}
