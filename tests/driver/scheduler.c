/* Decides when commands run: as soon as they can, or under `late` only when they must, newest first.
 * A command runs on whichever thread needs it, so that a missing dependency shows every time. */
#include "commands.h"

/* Under `late`, flushed commands that nobody waits for run after this long, or when this many pile up. */
enum { PATIENCE = 100 * MILLISECOND, MAX_PENDING = 512 };

cl_event newest_pending;
static unsigned pending_count;

static bool has_ended(cl_event event) {
    return event->status <= CL_COMPLETE;
}

static void unlink_pending(cl_event command) {
    if (command->older)
        command->older->newer = command->newer;
    *(command->newer ? &command->newer->older : &newest_pending) = command->older;
    pending_count--;
}

static void drop_dependencies(cl_event command) {
    while (command->dependency_count)
        drop_event(command->dependencies[--command->dependency_count]);
}

static void leave_memory(cl_event command, cl_mem mem) {
    struct facts facts = command->facts;
    describe(&facts, mem);
    enum action fault = planted(FINISHED, &facts).action;
    struct place whole = {.mem = mem}, source = {.host = mem->storage->source, .offset = mem->origin};
    if (fault == WRITE_BACK)
        copy_faithfully(linear(whole, source, mem->size), command->queue->device);
    if (fault == SCRIBBLE)
        scribble(resident(mem->storage, command->queue->device) + mem->origin, mem->size);
    if (fault == LONG)
        scribble(mem->storage->home + mem->storage->size, 1);
    mem->storage->uses++;
    mem->pending--;
    delete_if_unused(mem);
}

static void retire(cl_event command, cl_int status) {
    unlink_pending(command);
    drop_dependencies(command);
    if (command->dispose)
        command->dispose(command);
    for (unsigned i = 0; i < command->memory_count; i++)
        leave_memory(command, command->memory[i]);
    free(command->dependencies);
    free(command->memory);
    free(command->data);
    set_status(command, status);
    drop_event(command);
}

static bool follows_failure(cl_event command) {
    for (unsigned i = 0; i < command->dependency_count; i++)
        if (command->dependencies[i]->status < 0)
            return !strikes(ABANDON, SKIP, &command->facts);
    return false;
}

static void execute(cl_event command) {
    if (follows_failure(command)) {
        retire(command, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        return;
    }
    cl_ulong *times = command->times, start = times[STARTED_AT] = now();
    if (!times[SUBMITTED_AT])
        times[SUBMITTED_AT] = start;
    if (command->run)
        command->run(command);
    double slowdown = command->facts.call == CL_COMMAND_NDRANGE_KERNEL ? 1 : MAX(modes.slow, 1);
    cl_ulong end = start + (cl_ulong)((now() - start) * slowdown);
    while ((times[ENDED_AT] = now()) < end)
        ;
    retire(command, MIN(command->status, CL_COMPLETE));
}

static bool is_ready(cl_event command) {
    if (modes.strict && command->status == CL_QUEUED)
        return false;
    for (unsigned i = 0; i < command->dependency_count; i++)
        if (!has_ended(command->dependencies[i]))
            return false;
    return true;
}

static void need_dependencies(cl_event command) {
    size_t list_size = MIN(command->facts.waits, command->dependency_count) * sizeof(cl_event);
    if (command->borrowed_list && memcmp(command->borrowed_list, command->dependencies, list_size))
        drop_dependencies(command);
    for (unsigned i = 0; i < command->dependency_count; i++)
        command->dependencies[i]->needed = true;
}

void run_ready(void) {
    /* Dependencies are older than their commands, so one pass reaches them all. */
    for (cl_event command = newest_pending; command; command = command->older)
        if (command->needed)
            need_dependencies(command);
    for (cl_event command = newest_pending; command;) {
        if (command->needed && is_ready(command)) {
            execute(command);
            command = newest_pending;
        } else {
            command = command->older;
        }
    }
}

void schedule(cl_event command) {
    if ((command->older = newest_pending))
        newest_pending->newer = command;
    newest_pending = command;
    command->needed = ++pending_count > MAX_PENDING || !modes.late;
    if (command->needed)
        run_ready();
}

void flush_queue(struct queue *queue) {
    for (cl_event command = newest_pending; command; command = command->older)
        if (command->queue == queue && command->status == CL_QUEUED) {
            command->times[SUBMITTED_AT] = now();
            set_status(command, CL_SUBMITTED);
            wake_background();
        }
    if (modes.strict)
        run_ready();
}

void run_overdue(void) {
    for (cl_event command = newest_pending; command; command = command->older)
        if (command->status == CL_SUBMITTED)
            command->needed |= command->callbacks || now() - command->times[SUBMITTED_AT] > PATIENCE;
    run_ready();
}

void advance(cl_event event) {
    event->needed = true;
    run_ready();
}

void wait_for(cl_event event) {
    for (advance(event); !has_ended(event); run_ready())
        await_change();
}
