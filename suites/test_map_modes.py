"""What each map mode shows, and what survives inside and outside the mapped region."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    COMMAND_WRITERS,
    HOST_BITS,
    KERNEL_BITS,
    LAYOUTS,
    LAYOUTS_WITH_LARGE,
    MAP_MODES,
    PARTIAL_SPANS,
    READERS,
    SPANS,
    WRITE_MODES,
    WRITERS,
    BufferFactory,
    Layout,
    MapFlag,
    Reader,
    Span,
    Writer,
    host_readable,
    host_writable,
    rule,
    vary,
)


@rule("MAP-READ-CURRENT")
@vary(depth=3, layout=LAYOUTS_WITH_LARGE, writer=WRITERS, span=SPANS, blocking=BOTH)
@host_readable
def test_read_map_shows_current_data(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, blocking: bool
) -> None:
    """Mapping Buffer Objects: CL_MAP_READ."""
    with clmem_buffer(layout, written_by=writer).map(MapFlag.READ, span, blocking=blocking) as view:
        view.assert_current()


@rule("MAP-READ-CURRENT")
@vary(layout=LAYOUTS, writer=COMMAND_WRITERS, first=PARTIAL_SPANS)
@host_readable
def test_partial_map_does_not_pass_for_a_whole_one(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, first: Span
) -> None:
    """Mapping Buffer Objects: bringing one part to the host leaves the rest still to be brought."""
    buffer = clmem_buffer(layout, written_by=writer)
    buffer.read(Reader.MAP, first).verify()
    buffer.assert_contents(Reader.MAP)


@rule("MAP-WRITE-CURRENT")
@vary(depth=4, layout=LAYOUTS_WITH_LARGE, writer=WRITERS, span=SPANS, blocking=BOTH)
@pytest.mark.clmem(without=HOST_BITS)
def test_write_map_shows_current_data(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, blocking: bool
) -> None:
    """Mapping Buffer Objects: CL_MAP_WRITE does so without CL_MAP_READ."""
    with clmem_buffer(layout, written_by=writer).map(MapFlag.WRITE, span, blocking=blocking) as view:
        view.assert_current()


@rule("MAP-READ-WRITE")
@vary(depth=4, layout=LAYOUTS, writer=WRITERS, span=SPANS, reader=READERS)
@pytest.mark.clmem(without=HOST_BITS)
def test_read_write_map_does_both(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, reader: Reader
) -> None:
    """Mapping Buffer Objects: CL_MAP_READ with CL_MAP_WRITE."""
    buffer = clmem_buffer(layout, written_by=writer)
    with buffer.map(MapFlag.READ | MapFlag.WRITE, span) as view:
        view.assert_current()
        view.store_fresh_bytes()
    buffer.assert_contents(reader)


@rule("MAP-WRITE-PARTIAL")
@vary(depth=2, layout=LAYOUTS, writer=WRITERS, mode=WRITE_MODES[:2], span=SPANS, stored=("none", "byte", "odd"))
def test_untouched_bytes_of_a_write_map_survive(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, mode: MapFlag, span: Span, stored: str
) -> None:
    """Mapping Buffer Objects: a write map is no promise to overwrite everything."""
    buffer = clmem_buffer(layout, written_by=writer)
    with buffer.map(mode, span) as view:
        if stored != "none":
            view.store_fresh_bytes(Span[stored.upper()])
    buffer.assert_contents(Reader.COPY)


@rule("MAP-INVALIDATE-WRITE")
@vary(depth=2, layout=LAYOUTS_WITH_LARGE, writer=WRITERS, span=SPANS, stored=(Span.WHOLE, Span.ODD), reader=READERS)
@host_writable
def test_stores_through_an_invalidating_map_are_kept(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, stored: Span, reader: Reader
) -> None:
    """Mapping Buffer Objects: CL_MAP_WRITE_INVALIDATE_REGION. Bytes that are not stored are not judged."""
    buffer = clmem_buffer(layout, written_by=writer)
    with buffer.map(MapFlag.WRITE_INVALIDATE_REGION, span) as view:
        view.store_fresh_bytes(stored)
    buffer.assert_contents(reader)


@rule("MAP-OUTSIDE-KEPT")
@vary(depth=3, layout=LAYOUTS, writer=WRITERS, mode=MAP_MODES, span=SPANS, reader=READERS)
def test_bytes_outside_the_region_survive(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, mode: MapFlag, span: Span, reader: Reader
) -> None:
    """Mapping Buffer Objects: even those in the same page, and a sub-buffer's parent."""
    buffer = clmem_buffer(layout, written_by=writer)
    with buffer.map(mode, span) as view:
        if mode != MapFlag.READ:
            view.store_fresh_bytes()
    buffer.assert_contents(reader)


@rule("MAP-REMAP")
@vary(layout=LAYOUTS, first=MAP_MODES, writer=COMMAND_WRITERS, then=MAP_MODES, span=SPANS)
def test_region_maps_again_with_current_data(
    clmem_buffer: BufferFactory, layout: Layout, first: MapFlag, writer: Writer, then: MapFlag, span: Span
) -> None:
    """Accessing Mapped Regions of a Memory Object: with and without a write in between."""
    buffer = clmem_buffer(layout)
    for turn, mode in enumerate((first, then, then, first)):
        if turn % 2:
            buffer.write(writer).wait()
        with buffer.map(mode, span) as view:
            view.use()
        buffer.case.queue.finish()
    buffer.assert_contents()


@rule("MAP-REMAP")
@pytest.mark.clmem(without=KERNEL_BITS | HOST_BITS, min_version="1.2")
def test_region_maps_hundreds_of_times(clmem_buffer: BufferFactory) -> None:
    """Accessing Mapped Regions of a Memory Object: past any small pool or counter in the driver."""
    buffer = clmem_buffer(200)
    for turn in range(270):
        with buffer.map(MAP_MODES[turn % 4], (turn % 7, 150)) as view:
            view.use()
        if turn % 3:
            buffer.write_by_kernel((turn % 100, 60))
        buffer.case.queue.finish()
    buffer.assert_contents()
