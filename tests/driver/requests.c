/* What all enqueue calls share: their checks, and working out what a command must wait for. */
#include "commands.h"

#include <unistd.h>

cl_int check_request(struct request *request) {
    struct facts *facts = &request->facts;
    struct queue *queue = request->queue = find_queue(request->handle);
    bool usm = facts->call >= CL_COMMAND_MEMFILL_INTEL;
    const char *list_rule = usm ? "USM-ERR-WAIT-LIST" : "ERR-ENQ-WAIT-LIST";
    REQUIRE(usm ? "USM-ERR-HANDLE" : "ERR-ENQ-QUEUE", queue, CL_INVALID_COMMAND_QUEUE);
    facts->out_of_order = queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    facts->other_thread = gettid() != getpid();
    REQUIRE(list_rule, !facts->waits == !request->wait_list, CL_INVALID_EVENT_WAIT_LIST);
    for (unsigned i = 0; i < facts->waits; i++) {
        REQUIRE(list_rule, request->wait_list[i], CL_INVALID_EVENT_WAIT_LIST);
        REQUIRE(usm ? list_rule : "ERR-ENQ-EVENT-CONTEXT", request->wait_list[i]->context == queue->context,
                CL_INVALID_CONTEXT);
    }
    return CL_SUCCESS;
}

cl_int check_memory(struct request *request, cl_mem mem) {
    struct facts *facts = &request->facts;
    REQUIRE("ERR-ENQ-MEM", is_memory(mem), CL_INVALID_MEM_OBJECT);
    describe(facts, mem);
    REQUIRE("ERR-ENQ-CONTEXT", mem->context == request->queue->context, CL_INVALID_CONTEXT);
    return CL_SUCCESS;
}

cl_int check_operand(struct request *request, cl_mem mem, enum memory_kind kind) {
    const struct facts *facts = &request->facts;
    TRY(check_request(request));
    TRY(check_memory(request, mem));
    REQUIRE("ERR-ENQ-MEM", mem->kind == kind, CL_INVALID_MEM_OBJECT);
    size_t origin = kind == BUFFER && mem->parent ? mem->origin - mem->parent->origin : 0;
    REQUIRE("ERR-SUB-MISALIGNED-USE", !origin || origin % base_alignment(request->queue->device_id) == 0,
            CL_MISALIGNED_SUB_BUFFER_OFFSET);
    return CL_SUCCESS;
}

cl_event new_command(struct request *request, void (*run)(cl_event)) {
    cl_event command = zeroed(sizeof *command);
    command->queue = request->queue;
    command->context = request->queue->context;
    command->facts = request->facts;
    command->references = 1;
    command->status = CL_QUEUED;
    command->times[QUEUED_AT] = now();
    command->run = run;
    hold_queue(command->queue);
    return command;
}

static void *grown(void *array, unsigned count) {
    if (!(array = realloc(array, (count + 1) * sizeof(void *))))
        die("out of memory");
    return array;
}

void use_memory(cl_event command, cl_mem mem) {
    if (!mem)
        return;
    command->memory = grown(command->memory, command->memory_count);
    command->memory[command->memory_count++] = mem;
    mem->pending++;
}

bool uses_memory(cl_event command, cl_mem mem) {
    for (unsigned i = 0; i < command->memory_count; i++)
        if (command->memory[i] == mem)
            return true;
    return false;
}

/* Returns whether the dependency was made. */
static bool put_behind(cl_event command, cl_event earlier, enum site site, unsigned index) {
    struct facts facts = command->facts;
    facts.index = index;
    facts.earlier = earlier->facts.call;
    facts.other_queue = earlier->queue && earlier->queue != command->queue;
    facts.other_device = earlier->queue && earlier->queue->device != command->queue->device;
    if (strikes(site, SKIP, &facts))
        return false;
    command->dependencies = grown(command->dependencies, command->dependency_count);
    command->dependencies[command->dependency_count++] = earlier;
    earlier->references++;
    return true;
}

static void order_within_queue(cl_event command) {
    const struct facts *facts = &command->facts;
    bool synchronizes = facts->call == CL_COMMAND_MARKER || facts->call == CL_COMMAND_BARRIER;
    bool after_all = !facts->out_of_order || facts->call == FINISH || (synchronizes && !facts->waits);
    /* A fence comes after everything before it, so that waiting for it is waiting for them all. */
    command->fence = after_all;
    for (cl_event earlier = newest_pending; earlier; earlier = earlier->older) {
        if (earlier->queue != command->queue || !(after_all || earlier->facts.call == CL_COMMAND_BARRIER))
            continue;
        if (!put_behind(command, earlier, QUEUE_ORDER, 0))
            command->fence = false;
        if (earlier->fence)
            break;
    }
}

static cl_int block_on(cl_event command) {
    const struct facts *facts = &command->facts;
    enum action fault = planted(BLOCK, facts).action;
    if (fault == SKIP || fault == STAGE)
        return CL_SUCCESS;
    flush_queue(command->queue);
    wait_for(command);
    REQUIRE("ERR-ENQ-FAILED-EVENT", command->status == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    return CL_SUCCESS;
}

cl_int submit(struct request *request, cl_event command) {
    enum action fault = planted(SUBMIT, &command->facts).action;
    for (unsigned i = 0; i < command->facts.waits; i++)
        if (!request->wait_list[i]->early)
            put_behind(command, request->wait_list[i], WAIT_ENTRY, i);
    order_within_queue(command);
    command->early = fault == EARLY;
    command->borrowed_list = fault == BORROW ? request->wait_list : NULL;
    command->references++;
    schedule(command);
    cl_int status = command->facts.blocking || fault == STALL ? block_on(command) : CL_SUCCESS;
    if (request->event && !status)
        *request->event = command;
    else
        drop_event(command);
    return status;
}

cl_int submit_nothing(struct request *request) {
    return submit(request, new_command(request, NULL));
}
