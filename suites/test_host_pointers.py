"""Buffers made from the application's memory, at any alignment."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    COMMAND_WRITERS,
    LARGE,
    LAYOUTS,
    LAYOUTS_WITH_LARGE,
    PAGE,
    PLAIN_LAYOUTS,
    READERS,
    SHIFTS,
    SIZES,
    SPANS,
    WRITERS,
    BufferFactory,
    Grid,
    Layout,
    MemFlag,
    Rare,
    Reader,
    Region,
    Shift,
    Span,
    Writer,
    host_reads,
    host_writes,
    kernel_reads,
    kernel_writes,
    rule,
    transfers,
    uses_host,
    vary,
)

copies_host = pytest.mark.clmem(flags=MemFlag.COPY_HOST_PTR)


@rule("COPYHOST-INIT")
@vary(layout=LAYOUTS_WITH_LARGE, reader=READERS)
@copies_host
def test_copy_brings_the_initial_data(clmem_buffer: BufferFactory, layout: Layout, reader: Reader) -> None:
    """Creating Buffer Objects: COPY_HOST_PTR."""
    clmem_buffer(layout, written_by=Writer.CREATION).assert_contents(reader)


@rule("COPYHOST-SNAPSHOT")
@vary(layout=PLAIN_LAYOUTS.but(size=(*SIZES, Rare(LARGE))), reader=READERS)
@copies_host
def test_copy_is_taken_during_creation(clmem_buffer: BufferFactory, layout: Layout, reader: Reader) -> None:
    """Creating Buffer Objects: the source is the application's again once the call returns."""
    buffer = clmem_buffer(layout, written_by=Writer.CREATION)
    buffer.case.host.store(buffer.host_pointer(), buffer.fresh(buffer.region()))
    buffer.assert_contents(reader)


@rule("COPYHOST-DETACHED")
@vary(layout=PLAIN_LAYOUTS, writer=COMMAND_WRITERS, reader=READERS)
@copies_host
def test_changes_never_reach_the_source(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, reader: Reader
) -> None:
    """Creating Buffer Objects: the buffer has storage of its own."""
    buffer = clmem_buffer(layout, written_by=Writer.CREATION)
    source = buffer.runs()
    buffer.write(writer)
    buffer.read(reader).verify()
    buffer.case.queue.finish()
    buffer.release()
    buffer.case.host.check(buffer.host_pointer(), source, "the memory that the buffer was copied from")


@rule("COPYHOST-ALLOC")
@vary(layout=PLAIN_LAYOUTS, reader=READERS)
@pytest.mark.clmem(flags=MemFlag.ALLOC_HOST_PTR | MemFlag.COPY_HOST_PTR)
def test_host_allocation_takes_initial_data(clmem_buffer: BufferFactory, layout: Layout, reader: Reader) -> None:
    """Creating Buffer Objects: ALLOC_HOST_PTR together with COPY_HOST_PTR."""
    buffer = clmem_buffer(layout, written_by=Writer.CREATION)
    buffer.case.host.store(buffer.host_pointer(), buffer.fresh(buffer.region()))
    buffer.assert_contents(reader)


@rule("ALLOCHOST-SAME-RULES")
@vary(layout=LAYOUTS, first=WRITERS, then=COMMAND_WRITERS, reader=READERS)
@pytest.mark.clmem(flags=MemFlag.ALLOC_HOST_PTR)
def test_host_allocation_is_an_ordinary_buffer(
    clmem_buffer: BufferFactory, layout: Layout, first: Writer, then: Writer, reader: Reader
) -> None:
    """Creating Buffer Objects: ALLOC_HOST_PTR changes where the bytes are, not what they are."""
    buffer = clmem_buffer(layout, written_by=first)
    buffer.write(then, Span.ODD)
    buffer.assert_contents(reader)


@rule("USEHOST-INIT")
@vary(depth=2, layout=LAYOUTS_WITH_LARGE, reader=READERS)
@uses_host
def test_host_memory_is_the_initial_data(clmem_buffer: BufferFactory, layout: Layout, reader: Reader) -> None:
    """Creating Buffer Objects: USE_HOST_PTR."""
    clmem_buffer(layout, written_by=Writer.CREATION).assert_contents(reader)


@rule("USEHOST-NATURAL-ALIGN")
@vary(depth=3, unit=(1, 4, 16, 64), units_in=(1, 3, 63), count=(1, 67, 1025), reader=READERS)
@uses_host
def test_pointer_needs_only_the_kernel_types_alignment(
    clmem_buffer: BufferFactory, unit: int, units_in: int, count: int, reader: Reader
) -> None:
    """Alignment of Application Data Types: uchar, uint, uint4 and uint16, each at an odd multiple of its size."""
    buffer = clmem_buffer(Layout(count * unit, shift=units_in * unit))
    if kernel_reads(buffer.flags):
        transfers.kernel_read(buffer, unit).verify()
    if kernel_writes(buffer.flags):
        transfers.kernel_copy(clmem_buffer(buffer.size, flags=0), None, buffer, 0, unit=unit)
    buffer.assert_contents(reader)


@rule("USEHOST-NATURAL-ALIGN")
@vary(
    layout=LAYOUTS.but(size=(1, 5, 63, PAGE - 1, PAGE + 1), shift=tuple(map(Shift, (1, 2, 3, 8, 32, 127, PAGE - 1)))),
    writer=COMMAND_WRITERS,
    span=SPANS,
    reader=READERS,
)
@uses_host
def test_odd_pointers_and_sizes_keep_their_data(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, reader: Reader
) -> None:
    """Alignment of Application Data Types: whatever fallback the driver takes, the data stays right."""
    buffer = clmem_buffer(layout)
    buffer.write(writer, span)
    buffer.assert_contents(reader)


@rule("USEHOST-BOUNDS")
@vary(depth=3, layout=LAYOUTS, writer=COMMAND_WRITERS, span=(Span.WHOLE, Span.HEAD, Span.TAIL), reader=READERS)
@uses_host
def test_neighbouring_host_bytes_are_left_alone(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, reader: Reader
) -> None:
    """Creating Buffer Objects: the application goes on changing the bytes next to the buffer."""
    buffer = clmem_buffer(layout)
    host, block = buffer.case.host, buffer.host_block
    assert block
    for _ in range(2):
        buffer.write(writer, span).wait()
        host.renew_guards(block)
        buffer.assert_contents(reader)
    buffer.case.queue.finish()
    host.check_guards(block)


@rule("USEHOST-READ-SELF")
@vary(layout=LAYOUTS, writer=COMMAND_WRITERS, span=SPANS, blocking=BOTH)
@pytest.mark.clmem(flags=MemFlag.USE_HOST_PTR, where=host_reads)
def test_read_into_the_buffers_own_storage(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, blocking: bool
) -> None:
    """Reading, Writing and Copying Buffer Objects: the way to refresh host_ptr without a map."""
    buffer = clmem_buffer(layout, written_by=writer)
    queue, region = buffer.case.queue, buffer.region(span)
    storage = buffer.host_pointer(region.offset)
    queue.finish()
    queue.enqueue("clEnqueueReadBuffer", buffer.name, blocking, *region, storage).wait()
    buffer.case.host.check(storage, buffer.runs(region), "host_ptr after the read", buffer.whereabouts(region.offset))
    buffer.assert_contents(Reader.COPY)


@rule("USEHOST-WRITE-SELF")
@vary(layout=LAYOUTS, writer=WRITERS, span=SPANS, reader=READERS)
@pytest.mark.clmem(flags=MemFlag.USE_HOST_PTR, where=host_writes)
def test_write_from_the_buffers_own_storage(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, reader: Reader
) -> None:
    """Reading, Writing and Copying Buffer Objects: the way to publish host_ptr without a map."""
    buffer = clmem_buffer(layout, written_by=writer)
    queue, region = buffer.case.queue, buffer.region(span)
    storage, fresh = buffer.host_pointer(region.offset), buffer.fresh(region)
    queue.finish()
    buffer.case.host.store(storage, fresh)
    queue.enqueue("clEnqueueWriteBuffer", buffer.name, True, *region, storage).wait()
    buffer.expect(region, fresh)
    buffer.assert_contents(reader)


@rule("USEHOST-RECT-SELF")
@vary(shift=SHIFTS, writer=COMMAND_WRITERS)
@pytest.mark.clmem(flags=MemFlag.USE_HOST_PTR, without=MemFlag.HOST_NO_ACCESS)
def test_rectangles_to_and_from_the_buffers_own_storage(
    clmem_buffer: BufferFactory, shift: int, writer: Writer
) -> None:
    """Reading, Writing and Copying Buffer Objects: equal origins and pitches on both sides."""
    grid, extent = Grid((5, 1, 1), 50, 200), (37, 2, 2)
    buffer = clmem_buffer(Layout(grid.room(extent), shift), written_by=writer)
    host, queue = buffer.case.host, buffer.case.queue
    rows = [Region(start, extent[0]) for start in grid.rows(extent)]
    arguments = buffer.name, True, grid.origin, grid.origin, extent, *grid[1:], *grid[1:], buffer.host_pointer()
    queue.finish()
    if host_reads(buffer.flags):
        queue.enqueue("clEnqueueReadBufferRect", *arguments).wait()
        for row in rows:
            host.check(buffer.host_pointer(row.offset), buffer.runs(row), "a row", buffer.whereabouts(row.offset))
    if host_writes(buffer.flags):
        for row in rows:
            buffer.expect(row, buffer.fresh(row))
            host.store(buffer.host_pointer(row.offset), buffer.runs(row))
        queue.enqueue("clEnqueueWriteBufferRect", *arguments).wait()
    buffer.assert_contents(Reader.COPY)
