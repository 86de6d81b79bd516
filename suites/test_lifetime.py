"""References, releasing buffers that are still in use, and destructor callbacks."""

from itertools import pairwise

import pytest

from pytest_clmem.cases import (
    BOTH,
    COMMAND_WRITERS,
    HOST_BITS,
    KERNEL_BITS,
    LAYOUTS,
    PLAIN_LAYOUTS,
    PLAIN_OR_SUB,
    READERS,
    STORAGE_BITS,
    SUB_LAYOUTS,
    Buffer,
    BufferFactory,
    Case,
    Layout,
    Progress,
    Reader,
    Span,
    Sub,
    Writer,
    address_of,
    hold_up,
    loaded,
    rule,
    uses_host,
    vary,
)

COMMAND_READERS = READERS[:-1]  # a mapped buffer may not be released


def churn(buffer: Buffer) -> None:
    """Give the driver a use for memory that it freed too early."""
    buffer.case.buffer(buffer.root.size, flags=buffer.flags & STORAGE_BITS, written_by=Writer.WRITE)


@rule("LIFE-RETAIN")
@vary(sub=PLAIN_OR_SUB, retains=(1, 3))
def test_buffer_works_while_a_reference_remains(clmem_buffer: BufferFactory, sub: Sub, retains: int) -> None:
    """Retaining and Releasing Memory Objects."""
    buffer = clmem_buffer(Layout(sub=sub))
    for _ in range(retains):
        buffer.retain()
    for _ in range(retains):
        buffer.release()
    churn(buffer)
    buffer.write(Writer.COPY, Span.EDGE)
    buffer.assert_contents()


@rule("LIFE-PENDING")
@vary(layout=LAYOUTS, writer=COMMAND_WRITERS, reader=COMMAND_READERS)
def test_pending_commands_outlive_the_last_release(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, reader: Reader
) -> None:
    """Retaining and Releasing Memory Objects: behind a slow kernel, as no release may follow a user event."""
    buffer = clmem_buffer(layout)
    buffer.write(writer, Span.ODD, slowly=True)
    reading = buffer.read(reader)
    buffer.release()
    if buffer.parent:
        buffer.parent.release()
    churn(buffer)
    reading.verify()


@rule("LIFE-PENDING", timeout=3)
@vary(through_sub=COMMAND_WRITERS[:-1], through_parent=COMMAND_WRITERS[:-1])
@pytest.mark.clmem(min_version="1.1", without=HOST_BITS)
def test_short_lived_sub_buffers_deliver_their_writes(
    clmem_buffer: BufferFactory, clmem_case: Case, through_sub: Writer, through_parent: Writer
) -> None:
    """Retaining and Releasing Memory Objects: each release races with its command and with the parent's next."""
    unit, rounds = clmem_case.context.bench.alignment, 24
    parent = clmem_buffer((rounds + 1) * unit)
    for turn in range(rounds):
        sub = parent.sub_buffer((turn * unit, unit))
        sub.write(through_sub)
        clmem_case.queue.flush()
        sub.release()
        parent.write(through_parent, (rounds * unit, unit))
    parent.assert_contents()


@rule("LIFE-PENDING", timeout=3)
@pytest.mark.clmem(min_version="1.2", without=KERNEL_BITS | HOST_BITS)
def test_hundreds_of_sub_buffers_are_released_behind_a_backlog(clmem_buffer: BufferFactory, clmem_case: Case) -> None:
    """Retaining and Releasing Memory Objects: the driver deletes some while the host is making others."""
    unit = clmem_case.context.bench.alignment
    parent = clmem_buffer(2 * unit)
    for turn in range(600):
        sub = parent.sub_buffer((unit, unit))
        sub.write(Writer.FILL, slowly=turn % 20 == 0)
        clmem_case.queue.flush()
        sub.release()
        parent.write(Writer.FILL, (0, unit))
    parent.assert_contents()


@rule("LIFE-PARENT")
@vary(layout=SUB_LAYOUTS, writer=COMMAND_WRITERS, reader=READERS)
def test_sub_buffer_outlives_its_parents_last_release(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, reader: Reader
) -> None:
    """Retaining and Releasing Memory Objects."""
    sub = clmem_buffer(layout)
    sub.root.release()
    churn(sub)
    sub.write(writer, Span.EDGE)
    sub.assert_contents(reader)


@rule("LIFE-KERNEL-NO-REF")
@pytest.mark.clmem(without=KERNEL_BITS | HOST_BITS, min_version="1.1")
def test_kernel_argument_keeps_no_buffer_alive(clmem_buffer: BufferFactory) -> None:
    """Setting Kernel Arguments: the kernel object lives on with the buffer as its argument."""
    buffer = clmem_buffer(written_by=Writer.KERNEL)
    deleted = buffer.on_deletion()
    buffer.case.queue.finish()
    buffer.release()
    deleted.await_or_warn()


@rule("DTOR-CALLED")
@vary(sub=PLAIN_OR_SUB, used=BOTH, with_data=BOTH)
def test_deletion_runs_the_callback_once(clmem_buffer: BufferFactory, sub: Sub, used: bool, with_data: bool) -> None:
    """Retaining and Releasing Memory Objects: with the handle and the user data."""
    buffer = clmem_buffer(Layout(sub=sub), written_by=Writer.COPY if used else Writer.CREATION)
    host = buffer.case.host
    data = host.allocate(8).at() if with_data else None
    deleted = buffer.on_deletion(data)
    buffer.case.queue.finish()
    buffer.release()
    if buffer.parent:
        buffer.parent.release()
    buffer.case.queue.finish()
    deleted.await_or_warn()
    host.require(deleted.handle, "==", buffer.name, "the callback gets the object's handle")
    host.require(deleted.user_data, "==", address_of(data) if data else 0, "the callback gets its user data")
    host.require(deleted.count, "==", 1, "the callback runs once")


@rule("DTOR-ORDER")
@vary(sub=PLAIN_OR_SUB, count=(2, 3, 9))
def test_callbacks_run_newest_first(clmem_case: Case, sub: Sub, count: int) -> None:
    """Retaining and Releasing Memory Objects."""
    buffer = clmem_case.buffer(Layout(sub=sub), written_by=Writer.CREATION)
    callbacks = [buffer.on_deletion() for _ in range(count)]
    buffer.release()
    if buffer.parent:
        buffer.parent.release()
    clmem_case.queue.finish()
    for callback in callbacks:
        callback.await_or_warn()
    for older, newer in pairwise(callbacks):
        clmem_case.host.require(newer.place, "<", older.place, "a later callback runs before an earlier one")


@rule("DTOR-NOT-EARLY")
@vary(kept_by=("reference", "sub-buffer"))
def test_no_callback_while_the_buffer_is_held(clmem_buffer: BufferFactory, kept_by: str) -> None:
    """Retaining and Releasing Memory Objects."""
    buffer = clmem_buffer()
    deleted = buffer.on_deletion()
    holder = buffer.sub_buffer((0, 64)) if kept_by == "sub-buffer" else buffer
    if holder is buffer:
        buffer.retain()
    buffer.release()
    holder.read().verify()
    buffer.case.host.require(deleted.count, "==", 0, f"no callback runs while a {kept_by} remains", "ordering")


@rule("DTOR-NOT-EARLY")
@vary(reader=COMMAND_READERS)
def test_no_callback_before_a_pending_command(clmem_buffer: BufferFactory, clmem_case: Case, reader: Reader) -> None:
    """Retaining and Releasing Memory Objects: judged by the command before, since its own may end just after."""
    buffer = clmem_buffer()
    deleted = buffer.on_deletion()
    earlier = hold_up(clmem_case.queue)
    reading = buffer.read(reader, on=clmem_case.queue.after(earlier))
    clmem_case.queue.flush()
    buffer.release()
    if deleted.wait(0.003):
        what = "the callback runs only once the buffer's last command could start"
        clmem_case.host.require(earlier.status(), "==", Progress.COMPLETE, what, "ordering")
    reading.verify()


@rule("DTOR-HOSTPTR-FREE")
@vary(layout=PLAIN_LAYOUTS, writer=COMMAND_WRITERS)
@uses_host
def test_host_memory_is_left_alone_from_the_callback_on(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, writer: Writer
) -> None:
    """Retaining and Releasing Memory Objects: what it holds at that moment is not judged, only that it stays."""
    buffer, host = clmem_buffer(layout), clmem_case.host
    storage = buffer.host_pointer()
    deleted = buffer.on_deletion(room=8)
    deleted.capture(storage, 8)
    buffer.write(writer, slowly=True)
    buffer.release()
    clmem_case.queue.finish()
    deleted.await_or_warn()
    then, now = loaded(deleted.captured, "cl_ulong"), loaded(storage, "cl_ulong")
    host.require(now, "==", then, "the memory is as it was during the callback", "data")
    reused = host.fresh(buffer.size)
    host.store(storage, reused)
    hold_up(clmem_case.queue).wait()
    host.check(storage, reused, "the memory that the application took back")
