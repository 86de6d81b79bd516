"""Several maps at once, commands under a map, and the map count."""

from pytest_clmem.cases import (
    BOTH,
    LAYOUTS,
    MAP_MODES,
    READERS,
    SPANS,
    WRITE_MODES,
    WRITERS,
    BufferFactory,
    Case,
    Grid,
    Layout,
    MapFlag,
    MemInfo,
    Reader,
    Span,
    Sub,
    Writer,
    host_readable,
    rule,
    storage_only,
    transfers,
    vary,
)


@rule("MAP-MULTI-READ")
@vary(layout=LAYOUTS, writer=WRITERS, first=SPANS, second=SPANS)
@host_readable
def test_read_maps_may_overlap(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, first: Span, second: Span
) -> None:
    """Accessing Mapped Regions of a Memory Object: also through a parent and its sub-buffer."""
    buffer = clmem_buffer(layout, written_by=writer)
    views = [buffer.map(MapFlag.READ, first), buffer.root.map(MapFlag.READ), buffer.map(MapFlag.READ, second)]
    for view in views:
        view.assert_current()
    for view in views:
        view.unmap()
    buffer.assert_contents()


@rule("MAP-MULTI-READ")
@vary(layout=LAYOUTS, first_to_go=(0, 1))
@host_readable
def test_read_map_outlives_an_overlapping_one(clmem_buffer: BufferFactory, layout: Layout, first_to_go: int) -> None:
    """Accessing Mapped Regions of a Memory Object: one unmap ends one map."""
    buffer = clmem_buffer(layout, written_by=Writer.COPY)
    views = [buffer.map(MapFlag.READ, Span.HEAD), buffer.map(MapFlag.READ, Span.TAIL)]
    views.pop(first_to_go).unmap().wait()
    views[0].assert_current()


@rule("MAP-READ-SHARED", timeout=10)
@vary(layout=LAYOUTS, writer=WRITERS, span=SPANS, reader=READERS[:-1])
@host_readable
def test_commands_read_under_a_read_map(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, reader: Reader
) -> None:
    """Accessing Mapped Regions of a Memory Object: and the map stays good."""
    buffer = clmem_buffer(layout, written_by=writer)
    with buffer.map(MapFlag.READ, span) as view:
        buffer.assert_contents(reader)
        view.assert_current()


@rule("MAP-DISJOINT-WRITE")
@vary(layout=LAYOUTS, writer=WRITERS, first=WRITE_MODES, second=WRITE_MODES, gap=(0, 3), in_order=BOTH)
def test_disjoint_write_maps_each_take_effect(
    clmem_buffer: BufferFactory,
    layout: Layout,
    writer: Writer,
    first: MapFlag,
    second: MapFlag,
    gap: int,
    in_order: bool,
) -> None:
    """Accessing Mapped Regions of a Memory Object: neither a later map nor an earlier unmap undoes a store."""
    buffer = clmem_buffer(layout, written_by=writer)
    split = buffer.size // 2 | 1
    left = buffer.map(first, (1, split - 1))
    left.use()
    right = buffer.map(second, (split + gap, buffer.size - split - gap))
    right.use()
    early, late = (left, right) if in_order else (right, left)
    early.unmap().wait()
    late.store_fresh_bytes(Span.HEAD)
    late.unmap()
    buffer.assert_contents()


@rule("MAP-DISJOINT-WRITE")
@vary(mode=WRITE_MODES)
@storage_only
def test_many_write_maps_are_live_together(clmem_buffer: BufferFactory, mode: MapFlag) -> None:
    """Accessing Mapped Regions of a Memory Object: no limit is set on their number."""
    buffer = clmem_buffer(written_by=Writer.KERNEL)
    views = [buffer.map(mode, (101 * n, 97)) for n in range(40)]
    for view in views:
        view.use()
    for view in views[::2] + views[1::2]:
        view.unmap()
    buffer.assert_contents()


@rule("MAP-PTR-AS-ARG")
@vary(layout=LAYOUTS, mode=MAP_MODES, rectangle=BOTH, blocking=BOTH)
def test_mapped_pointer_serves_as_host_memory(
    clmem_buffer: BufferFactory, layout: Layout, mode: MapFlag, rectangle: bool, blocking: bool
) -> None:
    """Accessing Mapped Regions of a Memory Object: in transfers to and from another buffer."""
    mapped, other = clmem_buffer(layout, written_by=Writer.COPY), clmem_buffer(layout.size, flags=0)
    rectangle &= mapped.case.device.version >= (1, 1)
    with mapped.map(mode, Span.ODD) as view:
        part, grid, extent = (2, view.region.size), Grid((2, 0, 0)), (view.region.size // 3, 3, 1)
        if mode & MapFlag.READ and rectangle:
            transfers.write_rect(other, grid, view, Grid(), extent, blocking=blocking).wait()
        elif mode & MapFlag.READ:
            transfers.write_from(other, part, view, blocking=blocking).wait()
        elif rectangle:
            transfers.read_rect(other, grid, view, Grid(), extent, blocking=blocking).wait()
        else:
            transfers.read_into(other, part, view, blocking=blocking).wait()
    mapped.assert_contents(Reader.COPY)
    other.assert_contents()


@rule("MAP-UNMAP-PAIRS")
@vary(sub=tuple(Sub), count=(2, 3, 9), wait_between=BOTH)
@host_readable
def test_each_map_takes_its_own_unmap(clmem_buffer: BufferFactory, sub: Sub, count: int, wait_between: bool) -> None:
    """Unmapping Mapped Memory Objects: even if all of them returned one address."""
    buffer = clmem_buffer(Layout(sub=sub))
    for view in [buffer.map(MapFlag.READ, Span.ODD) for _ in range(count)]:
        if wait_between:
            view.assert_current()
            view.unmap().wait()
        else:
            view.unmap()
    buffer.write(Writer.COPY)
    buffer.assert_contents(Reader.MAP)


@rule("MAPCOUNT-QUERY")
@vary(sub=(Sub.NONE, Sub.INSIDE), mapped=BOTH)
def test_map_count_can_be_queried(clmem_case: Case, sub: Sub, mapped: bool) -> None:
    """Memory Object Queries: it is a cl_uint."""
    buffer = clmem_case.buffer(Layout(sub=sub))
    if mapped:
        buffer.map(MapFlag.READ)
    clmem_case.host.require(buffer.info_size(MemInfo.MAP_COUNT), "==", 4, "the map count is a cl_uint")
    buffer.info(MemInfo.MAP_COUNT, "cl_uint")


@rule("MAPCOUNT-VALUE")
@vary(sub=(Sub.NONE, Sub.INSIDE), mode=MAP_MODES)
def test_map_count_follows_maps_and_unmaps(clmem_buffer: BufferFactory, sub: Sub, mode: MapFlag) -> None:
    """Unmapping Mapped Memory Objects: sampled while the queue is idle."""
    buffer = clmem_buffer(Layout(sub=sub))

    def require_count(count: int) -> None:
        buffer.case.queue.finish()
        found = buffer.info(MemInfo.MAP_COUNT, "cl_uint")
        buffer.case.host.require(found, "==", count, "the map count is the number of live maps")

    require_count(0)
    views = [buffer.map(mode, (offset, 50)) for offset in (0, 100)]
    require_count(2)
    while views:
        views.pop().unmap()
        require_count(len(views))
