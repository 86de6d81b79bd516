"""The order of commands. Each case keeps one command slow and the host busy, so a missing wait shows."""

from collections.abc import Callable

import pytest

from pytest_clmem.cases import (
    BOTH,
    COMMAND_WRITERS,
    HOST_BITS,
    KERNEL_BITS,
    PAGE,
    READERS,
    SIZES,
    Buffer,
    BufferFactory,
    Case,
    Command,
    Event,
    HostData,
    MapFlag,
    Progress,
    Queue,
    QueueFlag,
    Reader,
    Span,
    Writer,
    draft,
    hold_up,
    rule,
    transfers,
    vary,
)

ALL_WRITERS = (*COMMAND_WRITERS, Writer.COPY_RECT)
ALL_READERS = (*READERS, Reader.COPY_RECT)
HOST_READERS = (Reader.READ, Reader.READ_RECT, Reader.MAP)
out_of_order = pytest.mark.clmem(requires="out-of-order")

Link = Callable[[Event], Queue]  # where the next command goes, so that it follows the given one


def relay(buffer: Buffer, there: Link, back: Link, first: Writer, reader: Reader, second: Writer) -> None:
    """Read after write, write after read and write after write, each across the link under test."""
    home = buffer.case.queue
    written = buffer.write(first, on=back(hold_up(home)))
    early = buffer.read(reader, on=there(written))
    if reader is Reader.MAP:
        early.verify()
        written = buffer.write(second, Span.HEAD, on=back(early.event))
    else:
        late = buffer.read(reader, on=there(hold_up(there(early.event))))
        written = buffer.write(second, Span.HEAD, on=back(late.event))
    written = buffer.write(first, Span.ODD, on=there(hold_up(there(written))))
    written = buffer.write(second, Span.TAIL, on=back(written))
    buffer.read(Reader.COPY, on=there(written)).verify()
    if reader is not Reader.MAP:
        early.verify()
        late.verify()


@rule("SYNC-IN-ORDER")
@vary(first=ALL_WRITERS, reader=ALL_READERS, second=ALL_WRITERS, size=SIZES[:3])
def test_in_order_queue_needs_no_events(
    clmem_buffer: BufferFactory, clmem_case: Case, first: Writer, reader: Reader, second: Writer, size: int
) -> None:
    """Execution Model: transfers and kernels often run on different engines."""
    relay(clmem_buffer(size), lambda _: clmem_case.queue, lambda _: clmem_case.queue, first, reader, second)


@rule("SYNC-CROSS-QUEUE")
@vary(first=ALL_WRITERS, reader=ALL_READERS, second=ALL_WRITERS, size=SIZES[:3])
def test_events_order_two_queues(
    clmem_buffer: BufferFactory, clmem_case: Case, first: Writer, reader: Reader, second: Writer, size: int
) -> None:
    """Flush and Finish: the producing queue is flushed, and nothing more."""
    relay(clmem_buffer(size), clmem_case.new_queue().after, clmem_case.queue.after, first, reader, second)


@rule("SYNC-CROSS-DEVICE")
@vary(first=ALL_WRITERS, reader=ALL_READERS, second=ALL_WRITERS, size=SIZES[:3])
@pytest.mark.clmem(requires="two-devices")
def test_events_order_two_devices(
    clmem_buffer: BufferFactory, clmem_case: Case, first: Writer, reader: Reader, second: Writer, size: int
) -> None:
    """Host-Side and Device-Side Commands: the data has to travel along with the order."""
    there = clmem_case.second_device()
    relay(clmem_buffer(size), there.after, clmem_case.queue.after, first, reader, second)


@rule("SYNC-OUT-OF-ORDER")
@vary(first=ALL_WRITERS, reader=ALL_READERS, second=ALL_WRITERS, size=SIZES[:3])
@out_of_order
def test_events_order_an_out_of_order_queue(
    clmem_buffer: BufferFactory, clmem_case: Case, first: Writer, reader: Reader, second: Writer, size: int
) -> None:
    """Out-of-Order Execution of Kernels and Memory Object Commands."""
    queue = clmem_case.new_queue(QueueFlag.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    relay(clmem_buffer(size), queue.after, queue.after, first, reader, second)


def crowd(case: Case, pending: Event, length: int, place: str) -> list[Event]:
    """A wait list in which all events but one are already complete."""
    events = [case.user_event() for _ in range(length - 1)]
    for event in events:
        event.set()
    events.insert({"first": 0, "middle": length // 2, "last": length - 1}[place], pending)
    return events


@rule("SYNC-WAIT-LIST")
@vary(command=tuple(Command), length=(1, 2, 5, 18), place=("first", "middle", "last"))
@pytest.mark.clmem(without=KERNEL_BITS | HOST_BITS, min_version="1.1")
def test_every_command_waits_for_its_whole_list(
    clmem_buffer: BufferFactory, clmem_case: Case, command: Command, length: int, place: str
) -> None:
    """Synchronization: once the command is complete, so is all that it waited for."""
    waiting, queue = draft(command, clmem_buffer(256)), clmem_case.new_queue()
    slow = hold_up(clmem_case.queue)
    waiting.enqueue(queue.after(*crowd(clmem_case, slow, length, place))).wait()
    clmem_case.host.require(slow.status(), "==", Progress.COMPLETE, "the awaited command ended first", "ordering")


@rule("SYNC-WAIT-LIST")
@vary(writer=ALL_WRITERS, reader=ALL_READERS, blocking=BOTH, length=(1, 2, 18), place=("first", "last"))
@pytest.mark.clmem(min_version="1.1")
def test_command_sees_the_effects_of_its_list(
    clmem_buffer: BufferFactory,
    clmem_case: Case,
    writer: Writer,
    reader: Reader,
    blocking: bool,
    length: int,
    place: str,
) -> None:
    """Synchronization: kernels and blocking calls too."""
    buffer, queue = clmem_buffer(PAGE), clmem_case.new_queue()
    written = buffer.write(writer, on=clmem_case.queue, slowly=True)
    buffer.read(reader, on=queue.after(*crowd(clmem_case, written, length, place)), blocking=blocking).verify()


@rule("SYNC-CROSS-DEVICE")
@vary(writer=ALL_WRITERS)
@pytest.mark.clmem(requires="two-devices", without=KERNEL_BITS | HOST_BITS)
def test_write_after_two_devices_have_read_together(
    clmem_buffer: BufferFactory, clmem_case: Case, writer: Writer
) -> None:
    """Host-Side and Device-Side Commands: one device's map ends while the other's read is still pending."""
    there, here = clmem_case.second_device(), clmem_case.queue
    buffer = clmem_buffer(4 * PAGE, written_by=Writer.CREATION)
    view = buffer.map(MapFlag.READ, on=there, blocking=False)
    hold_up(here)
    reading = buffer.read(on=here)
    view.wait()
    buffer.write(writer, on=here.after(view.unmap(there)))
    buffer.read(Reader.MAP, on=here).verify()
    reading.verify()


@rule("SYNC-BARRIER")
@vary(writer=ALL_WRITERS, reader=ALL_READERS)
@pytest.mark.clmem(requires="out-of-order", min_version="1.2", without=HOST_BITS)
def test_barrier_orders_all_before_it_and_all_after(
    clmem_buffer: BufferFactory, clmem_case: Case, writer: Writer, reader: Reader
) -> None:
    """Markers, Barriers and Waiting for Events: the slow command is not the barrier's neighbour."""
    slow, quick = clmem_buffer(PAGE), clmem_buffer(PAGE)
    queue = clmem_case.new_queue(QueueFlag.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    slow.write(writer, on=queue, slowly=True)
    quick.write(Writer.COPY, on=queue)
    queue.barrier()
    for reading in [buffer.read(reader, on=queue) for buffer in (quick, slow)][::-1]:
        reading.verify()


@rule("SYNC-MARKER")
@vary(writer=ALL_WRITERS, unordered=BOTH)
@pytest.mark.clmem(min_version="1.2", without=KERNEL_BITS | HOST_BITS)
def test_marker_ends_after_all_before_it(
    clmem_buffer: BufferFactory, clmem_case: Case, writer: Writer, unordered: bool
) -> None:
    """Markers, Barriers and Waiting for Events: the slow command is not the marker's neighbour."""
    slow, quick = clmem_buffer(PAGE), clmem_buffer(PAGE)
    queue = clmem_case.new_queue(QueueFlag.OUT_OF_ORDER_EXEC_MODE_ENABLE if unordered else 0)
    written = slow.write(writer, on=queue, slowly=True)
    quick.write(Writer.COPY, on=queue)
    queue.marker().wait()
    clmem_case.host.require(written.status(), "==", Progress.COMPLETE, "earlier commands ended first", "ordering")
    slow.assert_contents()


@rule("SYNC-HOST")
@vary(reader=HOST_READERS, point=("finish", "wait", "wait-many", "blocking-read", "blocking-map"))
def test_results_are_there_after_a_synchronization_point(
    clmem_buffer: BufferFactory, clmem_case: Case, reader: Reader, point: str
) -> None:
    """Synchronization: a blocking call vouches for the earlier commands of an in-order queue."""
    buffer, unrelated, queue = clmem_buffer(), clmem_case.buffer(64), clmem_case.queue
    quick = [unrelated.read(on=clmem_case.new_queue()).event for _ in range(2 * (point == "wait-many"))]
    buffer.write(Writer.COPY, slowly=True)
    reading = buffer.read(reader, on=queue)
    if point == "finish":
        queue.finish()
    elif point.startswith("wait"):
        names = tuple(event.name for event in (*quick[:1], reading.event, *quick[1:]))
        clmem_case.calls.call("clWaitForEvents", len(names), names)
    else:
        unrelated.read(Reader.READ if point == "blocking-read" else Reader.MAP, blocking=True)
    reading.verify(wait=False)


@rule("SYNC-IMPLICIT-FLUSH", timeout=10)
@vary(by=("read", "write", "map", "wait", "release"), writer=(Writer.KERNEL, Writer.WRITE, Writer.COPY))
def test_calls_that_flush_by_themselves(clmem_case: Case, by: str, writer: Writer) -> None:
    """Flush and Finish: another queue then waits for a command that nothing else flushed."""
    buffer, unrelated, queue = clmem_case.buffer(), clmem_case.buffer(64), clmem_case.new_queue()
    written = buffer.write(writer, on=queue)
    if by == "release":
        queue.release()
    elif by == "wait":
        unrelated.write(on=queue).wait()
    elif by == "write":
        transfers.write_from(unrelated, None, HostData(clmem_case, 64), on=queue)
    else:
        unrelated.read(Reader[by.upper()], on=queue, blocking=True).verify()
    buffer.assert_contents(on=clmem_case.queue.after(written, flush=False))
