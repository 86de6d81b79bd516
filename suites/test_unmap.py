"""Who sees the host's stores after an unmap."""

import pytest

from pytest_clmem.cases import (
    COMMAND_WRITERS,
    HUGE,
    HUGE_LAYOUTS,
    LAYOUTS,
    LAYOUTS_WITH_LARGE,
    MAP_MODES,
    READERS,
    SPANS,
    WRITE_MODES,
    WRITERS,
    Buffer,
    BufferFactory,
    Case,
    Layout,
    MapFlag,
    Progress,
    Queue,
    Reader,
    Span,
    Sub,
    Writer,
    hold_up,
    host_readable,
    rule,
    storage_only,
    vary,
)


@rule("UNMAP-OK")
@vary(layout=LAYOUTS, mode=MAP_MODES, span=SPANS)
def test_live_pointer_unmaps(clmem_buffer: BufferFactory, layout: Layout, mode: MapFlag, span: Span) -> None:
    """Unmapping Mapped Memory Objects: the call succeeds and the command completes."""
    buffer = clmem_buffer(layout, written_by=Writer.CREATION)
    unmapped = buffer.map(mode, span).unmap(buffer.case.queue)
    unmapped.wait()
    buffer.case.host.require(unmapped.status(), "==", Progress.COMPLETE, "the unmap is complete")


@rule("UNMAP-OK", timeout=10)
@vary(sub=tuple(Sub), mode=MAP_MODES)
@pytest.mark.clmem(min_version="1.1")
def test_unmap_may_be_enqueued_before_its_map_has_run(
    clmem_buffer: BufferFactory, clmem_case: Case, sub: Sub, mode: MapFlag
) -> None:
    """Unmapping Mapped Memory Objects: the pointer was returned by a map, which is all that is asked."""
    buffer = clmem_buffer(Layout(sub=sub))
    gate = clmem_case.user_event()
    view = buffer.map(mode, Span.ODD, on=clmem_case.queue.after(gate), blocking=False)
    unmapped = view.unmap(clmem_case.queue.after(view.event))
    gate.set()
    unmapped.wait()
    buffer.assert_contents()


@rule("UNMAP-VISIBLE")
@vary(depth=4, layout=LAYOUTS_WITH_LARGE, writer=WRITERS, mode=WRITE_MODES, span=SPANS, reader=READERS)
def test_stores_are_seen_by_the_next_command(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, mode: MapFlag, span: Span, reader: Reader
) -> None:
    """Unmapping Mapped Memory Objects: by kernels, reads, copies and later maps, with no host wait."""
    buffer = clmem_buffer(layout, written_by=writer)
    with buffer.map(mode, span) as view:
        view.store_fresh_bytes()
    buffer.assert_contents(reader)


@rule("UNMAP-VISIBLE")
@vary(layout=LAYOUTS, mode=WRITE_MODES, then=COMMAND_WRITERS, reader=READERS)
def test_stores_mix_with_a_later_write(
    clmem_buffer: BufferFactory, layout: Layout, mode: MapFlag, then: Writer, reader: Reader
) -> None:
    """Unmapping Mapped Memory Objects: a driver that sends them late must neither lose them nor undo the write."""
    buffer = clmem_buffer(layout)
    buffer.read(reader).verify()
    with buffer.map(mode, Span.HEAD) as view:
        view.store_fresh_bytes()
    buffer.write(then, Span.TAIL)
    buffer.assert_contents(reader)


def store_then_look_from(queue: Queue, buffer: Buffer, mode: MapFlag, reader: Reader) -> None:
    buffer.read(reader, on=queue).verify()  # leaves a copy there to go stale
    view = buffer.map(mode, Span.ODD)
    view.store_fresh_bytes()
    home = buffer.case.queue
    buffer.assert_contents(reader, on=queue.after(view.unmap(home.after(hold_up(home)))))


@rule("UNMAP-VISIBLE")
@vary(layout=LAYOUTS, mode=WRITE_MODES, reader=READERS)
def test_stores_are_seen_from_another_queue(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, mode: MapFlag, reader: Reader
) -> None:
    """Unmapping Mapped Memory Objects: ordered by the unmap's event alone."""
    store_then_look_from(clmem_case.new_queue(), clmem_buffer(layout), mode, reader)


@rule("UNMAP-VISIBLE")
@vary(layout=LAYOUTS, mode=WRITE_MODES, reader=READERS)
@pytest.mark.clmem(requires="two-devices")
def test_stores_are_seen_from_another_device(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, mode: MapFlag, reader: Reader
) -> None:
    """Unmapping Mapped Memory Objects: one that already holds the older data."""
    store_then_look_from(clmem_case.second_device(), clmem_buffer(layout), mode, reader)


@rule("UNMAP-VISIBLE")
@vary(layout=HUGE_LAYOUTS)
@storage_only
def test_stores_to_a_huge_map_are_seen(clmem_buffer: BufferFactory, layout: Layout) -> None:
    """Unmapping Mapped Memory Objects: past the size at which drivers transfer in pieces."""
    buffer = clmem_buffer(layout, written_by=Writer.WRITE)
    with buffer.map(MapFlag.READ | MapFlag.WRITE, (3, HUGE - 4)) as view:
        view.use()
    buffer.assert_contents()


@rule("UNMAP-READ-KEEPS")
@vary(layout=LAYOUTS, writer=WRITERS, span=SPANS, then=COMMAND_WRITERS, reader=READERS)
@host_readable
def test_read_map_changes_nothing(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, then: Writer, reader: Reader
) -> None:
    """Accessing Mapped Regions of a Memory Object: neither at its unmap nor after the next write."""
    buffer = clmem_buffer(layout, written_by=writer)
    buffer.map(MapFlag.READ, span).unmap()
    buffer.write(then, Span.EDGE)
    buffer.assert_contents(reader)


def unmap_on(queue: Queue, buffer: Buffer, mode: MapFlag, reader: Reader) -> None:
    view = buffer.map(mode, Span.ODD, on=buffer.case.queue)
    view.use()
    buffer.assert_contents(reader, on=buffer.case.queue.after(view.unmap(queue.after(view.event))))


@rule("UNMAP-OTHER-QUEUE")
@vary(layout=LAYOUTS, mode=MAP_MODES, reader=READERS)
def test_another_queue_may_unmap(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, mode: MapFlag, reader: Reader
) -> None:
    """Unmapping Mapped Memory Objects: the map belongs to the buffer, not to a queue."""
    unmap_on(clmem_case.new_queue(), clmem_buffer(layout), mode, reader)


@rule("UNMAP-OTHER-QUEUE")
@vary(sub=tuple(Sub), mode=MAP_MODES, reader=READERS)
@pytest.mark.clmem(requires="two-devices")
def test_another_device_may_unmap(
    clmem_buffer: BufferFactory, clmem_case: Case, sub: Sub, mode: MapFlag, reader: Reader
) -> None:
    """Unmapping Mapped Memory Objects: any queue of the context."""
    unmap_on(clmem_case.second_device(), clmem_buffer(Layout(sub=sub)), mode, reader)
