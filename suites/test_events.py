"""User events, event callbacks, event queries and host threads."""

from collections.abc import Callable
from functools import partial

import pytest

from pytest_clmem.cases import (
    BOTH,
    COMMAND_WRITERS,
    HOST_BITS,
    KERNEL_BITS,
    PAGE,
    READERS,
    BufferFactory,
    Case,
    Code,
    Command,
    Event,
    EventInfo,
    MapFlag,
    Operand,
    Progress,
    Queue,
    Reader,
    Span,
    Writer,
    draft,
    hold_up,
    rule,
    storage_only,
    vary,
)
from pytest_clmem.image_cases import create_image
from pytest_clmem.shared_cases import AllocationFactory, PointerCommand, pointer_draft


def assert_held_back(case: Case, enqueue: Callable[[Queue], Event]) -> None:
    gate = case.user_event()
    event = enqueue(case.queue.after(gate))
    case.host.pause(0.001)
    case.host.require(event.status(), ">", Progress.RUNNING, "the command has not started", "ordering")
    gate.set()
    event.wait()
    case.host.require(event.status(), "==", Progress.COMPLETE, "the command is complete", "ordering")


@rule("SYNC-USER-EVENT", timeout=10)
@vary(command=tuple(Command))
@storage_only
def test_command_waits_for_a_user_event(clmem_buffer: BufferFactory, clmem_case: Case, command: Command) -> None:
    """Creating, Waiting for, and Releasing Event Objects: and goes ahead once that is set."""
    assert_held_back(clmem_case, draft(command, clmem_buffer(256)).enqueue)


@rule("SYNC-USER-EVENT", timeout=10)
@vary(command=(PointerCommand.SVM_MEMCPY, PointerCommand.SVM_FILL, PointerCommand.SVM_MIGRATE))
def test_svm_command_waits_for_a_user_event(
    clmem_svm: AllocationFactory, clmem_case: Case, command: PointerCommand
) -> None:
    """Creating, Waiting for, and Releasing Event Objects."""
    assert_held_back(clmem_case, pointer_draft(clmem_case, command, clmem_svm().at()).enqueue)


@rule("SYNC-USER-EVENT", timeout=10)
@pytest.mark.clmem(requires="images", min_version="1.2")
def test_image_map_waits_for_a_user_event(clmem_case: Case) -> None:
    """Creating, Waiting for, and Releasing Event Objects."""
    image = create_image(clmem_case)
    assert_held_back(clmem_case, lambda queue: image.map(MapFlag.READ, on=queue, blocking=False).event)


@rule("SYNC-USER-EVENT", timeout=10)
@vary(writer=COMMAND_WRITERS[:-1])
@storage_only
def test_later_commands_wait_behind_a_held_one(clmem_buffer: BufferFactory, clmem_case: Case, writer: Writer) -> None:
    """Creating, Waiting for, and Releasing Event Objects: kernels too, and the data comes out right."""
    buffer = clmem_buffer(written_by=Writer.KERNEL)
    gate = clmem_case.user_event()
    written = buffer.write(writer, Span.ODD, on=clmem_case.queue.after(gate))
    reading = buffer.read(on=clmem_case.queue)
    clmem_case.host.pause(0.001)
    clmem_case.host.require(written.status(), ">", Progress.RUNNING, "the command has not started", "ordering")
    gate.set()
    reading.verify()


@rule("SYNC-NONBLOCKING", timeout=5)
@vary(command=tuple(Command))
@pytest.mark.clmem(without=KERNEL_BITS | HOST_BITS, min_version="1.1")
def test_enqueue_returns_while_its_list_is_pending(
    clmem_buffer: BufferFactory, clmem_case: Case, command: Command
) -> None:
    """Memory Objects: a call that waits here never returns, as the event is only set after it."""
    waiting, gate = draft(command, clmem_buffer(256)), clmem_case.user_event()
    event = waiting.enqueue(clmem_case.queue.after(gate))
    gate.set()
    event.wait()


@rule("SYNC-CALLBACK")
@vary(reader=(Reader.READ, Reader.READ_RECT, Reader.MAP))
def test_completion_callback_sees_the_results(clmem_buffer: BufferFactory, clmem_case: Case, reader: Reader) -> None:
    """Host-Side and Device-Side Commands: the callback copies the bytes, and the case compares the copy."""
    buffer = clmem_buffer(PAGE)
    buffer.write(Writer.COPY, slowly=True)
    reading = buffer.read(reader, on=clmem_case.queue)
    completed = clmem_case.callback(for_event=True, room=PAGE)
    completed.capture(reading.landing.at(), PAGE)
    clmem_case.calls.call("clSetEventCallback", reading.event.name, Progress.COMPLETE, completed.name, None)
    reading.event.wait()
    completed.await_or_warn()
    clmem_case.host.check(completed.captured, buffer.runs(), "seen by the callback", buffer.whereabouts(0))


@rule("SYNC-THREADS")
@vary(shared_queue=BOTH, writer=COMMAND_WRITERS, reader=READERS)
@pytest.mark.clmem(without=HOST_BITS)
def test_threads_work_on_their_own_buffers(
    clmem_buffer: BufferFactory, clmem_case: Case, shared_queue: bool, writer: Writer, reader: Reader
) -> None:
    """Multiple Host Threads: creating, writing, reading and releasing, all at once."""

    def work(queue: Queue) -> None:
        buffer = clmem_buffer(1001, written_by=Writer.CREATION)
        for span in (Span.WHOLE, Span.ODD):
            buffer.write(writer, span, on=queue)
            buffer.assert_contents(reader, on=queue)
        buffer.release()

    queues = [clmem_case.queue if shared_queue else clmem_case.new_queue() for _ in range(3)]
    clmem_case.in_threads([partial(work, queue) for queue in queues])


@rule("SYNC-THREADS")
@storage_only
def test_threads_map_one_buffer(clmem_buffer: BufferFactory, clmem_case: Case) -> None:
    """Multiple Host Threads: its list of maps and its reference count are shared."""
    buffer = clmem_buffer(written_by=Writer.KERNEL)
    clmem_case.queue.finish()

    def work(queue: Queue, offset: int) -> None:
        for _ in range(10):
            clmem_case.calls.call("clRetainMemObject", buffer.name)
            buffer.read(Reader.MAP, (offset, 2000), on=queue).verify()
            clmem_case.calls.call("clReleaseMemObject", buffer.name)

    clmem_case.in_threads([partial(work, clmem_case.new_queue(), 1000 * n) for n in range(4)])
    buffer.assert_contents()


def event_info(event: Event, name: EventInfo, c_type: str) -> Operand:
    return event.case.query("clGetEventInfo", event.name, name, c_type)


@rule("EVENT-TYPE")
@vary(command=tuple(Command))
@storage_only
def test_event_names_its_command(clmem_buffer: BufferFactory, clmem_case: Case, command: Command) -> None:
    """Creating, Waiting for, and Releasing Event Objects: however the driver carries it out."""
    event = draft(command, clmem_buffer(256)).enqueue(clmem_case.queue)
    found = event_info(event, EventInfo.COMMAND_TYPE, "cl_uint")
    clmem_case.host.require(found, "==", command.event_type, "the event's type is that of the call")


@rule("EVENT-OWNER")
@vary(command=tuple(Command))
@pytest.mark.clmem(without=KERNEL_BITS | HOST_BITS, min_version="1.1")
def test_event_names_its_queue_and_context(clmem_buffer: BufferFactory, clmem_case: Case, command: Command) -> None:
    """Creating, Waiting for, and Releasing Event Objects."""
    queue, require = clmem_case.new_queue(), clmem_case.host.require
    event = draft(command, clmem_buffer(256)).enqueue(queue)
    require(event_info(event, EventInfo.COMMAND_QUEUE, "uintptr_t"), "==", queue.name, "the event names its queue")
    require(event_info(event, EventInfo.CONTEXT, "uintptr_t"), "==", queue.context.name, "the event names its context")


@rule("EVENT-COMPLETE")
@vary(command=tuple(Command), by=("wait", "finish"), flushed=BOTH)
@storage_only
def test_status_is_complete_after_a_wait(
    clmem_buffer: BufferFactory, clmem_case: Case, command: Command, by: str, flushed: bool
) -> None:
    """Creating, Waiting for, and Releasing Event Objects."""
    waiting = draft(command, clmem_buffer(256))
    hold_up(clmem_case.default_queue)
    event = waiting.enqueue(clmem_case.queue)
    if flushed:
        clmem_case.queue.flush()
    (event.wait if by == "wait" else clmem_case.queue.finish)()
    clmem_case.host.require(event.status(), "==", Progress.COMPLETE, "the command is complete", "ordering")


@rule("EVENT-LIST-SNAPSHOT", timeout=10)
@vary(command=tuple(Command))
@pytest.mark.clmem(min_version="1.1")
def test_wait_list_is_free_on_return(clmem_case: Case, command: Command) -> None:
    """Reading, Writing and Copying Buffer Objects: the call layer wipes each list as soon as the call is back."""
    waiting = draft(command, clmem_case.buffer(256))
    first, second = clmem_case.user_event(), clmem_case.user_event()
    event = waiting.enqueue(clmem_case.queue.after(first, second))
    first.set()
    clmem_case.host.pause(0.001)
    clmem_case.host.require(event.status(), ">", Progress.RUNNING, "the command still waits", "ordering")
    second.set()
    event.wait()


@rule("EVENT-ABORT", timeout=1, throwaway=True)
@vary(command=(Command.WRITE, Command.COPY))
def test_failed_user_event_ends_its_commands(clmem_case: Case, command: Command) -> None:
    """Creating, Waiting for, and Releasing Event Objects: only reported success is a failure."""
    waiting, gate = draft(command, clmem_case.buffer(256)), clmem_case.user_event()
    event = waiting.enqueue(clmem_case.queue.after(gate))
    gate.set(-1)
    with clmem_case.only_warn("calls after a terminated command are the driver's to define"):
        either = Code.SUCCESS, Code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        clmem_case.calls.call("clWaitForEvents", 1, (event.name,), allowed=either)
        status = event.status()
    clmem_case.host.require(status, "!=", Progress.COMPLETE, "the command was terminated", "ordering")
