"""Which pointer a map returns, and when it can be used."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    COMMAND_WRITERS,
    LARGE,
    LAYOUTS,
    LAYOUTS_WITH_LARGE,
    MAP_MODES,
    PAGE,
    PLAIN_LAYOUTS,
    SHIFTS,
    SPANS,
    SUB_LAYOUTS,
    WRITERS,
    BufferFactory,
    Case,
    Command,
    Layout,
    MapFlag,
    MemFlag,
    Reader,
    Span,
    Writer,
    address_of,
    draft,
    host_reads,
    rule,
    storage_only,
    uses_host,
    vary,
)


@rule("MAP-OK")
@vary(layout=LAYOUTS, mode=MAP_MODES, span=SPANS)
def test_map_gives_the_requested_bytes(clmem_buffer: BufferFactory, layout: Layout, mode: MapFlag, span: Span) -> None:
    """Mapping Buffer Objects: a pointer to `size` bytes that begin at `offset`."""
    buffer = clmem_buffer(layout)
    with buffer.map(mode, span) as view:
        view.use()
    buffer.assert_contents()


@rule("MAP-ANY-BUFFER")
@vary(layout=LAYOUTS, mode=MAP_MODES)
def test_map_may_be_the_first_use_of_any_buffer(clmem_buffer: BufferFactory, layout: Layout, mode: MapFlag) -> None:
    """Mapping Buffer Objects: no storage flag is needed, nor an earlier command."""
    buffer = clmem_buffer(layout, written_by=Writer.CREATION)
    with buffer.map(mode, Span.TAIL) as view:
        view.use()
    buffer.assert_contents(Reader.COPY)


@rule("MAP-BLOCKING")
@vary(layout=LAYOUTS, writer=COMMAND_WRITERS, mode=MAP_MODES)
def test_blocking_map_waits_for_earlier_commands(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, mode: MapFlag
) -> None:
    """Mapping Buffer Objects: the region is ready on return, also when it is only to be overwritten."""
    buffer = clmem_buffer(layout)
    buffer.write(writer, slowly=True)
    with buffer.map(mode, Span.ODD) as view:
        view.use()
    buffer.assert_contents()


@rule("MAP-NONBLOCKING")
@vary(layout=LAYOUTS, writer=COMMAND_WRITERS, mode=MAP_MODES, wait=("event", "finish"))
def test_non_blocking_map_is_ready_when_complete(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, writer: Writer, mode: MapFlag, wait: str
) -> None:
    """Mapping Buffer Objects: the pointer that came at once is the one to use later."""
    buffer = clmem_buffer(layout)
    buffer.write(writer, slowly=True)
    with buffer.map(mode, Span.ODD, on=clmem_case.queue if wait == "event" else None, blocking=False) as view:
        view.use()
    buffer.assert_contents()


@rule("MAP-NONBLOCKING", timeout=10)
@vary(layout=LAYOUTS, mode=MAP_MODES)
@pytest.mark.clmem(min_version="1.1")
def test_non_blocking_map_returns_before_it_can_run(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, mode: MapFlag
) -> None:
    """Mapping Buffer Objects: behind a user event, and a write that has not happened yet."""
    buffer = clmem_buffer(layout)
    gate = clmem_case.user_event()
    buffer.write(Writer.COPY, on=clmem_case.queue.after(gate))
    view = buffer.map(mode, Span.ODD, on=clmem_case.queue, blocking=False)
    gate.set()
    with view:
        view.use()
    buffer.assert_contents()


@rule("MAP-PTR-IDENTITY")
@vary(depth=6, layout=PLAIN_LAYOUTS, writer=WRITERS, mode=MAP_MODES, span=SPANS, blocking=BOTH)
@uses_host
def test_map_returns_the_host_pointer(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, mode: MapFlag, span: Span, blocking: bool
) -> None:
    """Mapping Buffer Objects: host_ptr plus the offset, the first time and again."""
    buffer = clmem_buffer(layout, written_by=writer)
    for part in (span, Span.TAIL, span):
        with buffer.map(mode, part, blocking=blocking) as view:
            view.assert_at_host_pointer()
        buffer.case.queue.finish()


@rule("MAP-PTR-IDENTITY")
@vary(shift=SHIFTS, mode=MAP_MODES)
@uses_host
def test_live_maps_of_a_large_buffer_each_return_their_place(
    clmem_buffer: BufferFactory, shift: int, mode: MapFlag
) -> None:
    """Mapping Buffer Objects: also while other maps are live, and far into the buffer."""
    buffer = clmem_buffer(Layout(LARGE, shift))
    for view in [buffer.map(mode, (offset, 100)) for offset in (LARGE - 100, 0, 101, 17 * PAGE + 1)]:
        view.assert_at_host_pointer()


@rule("MAP-PTR-IDENTITY-SUB")
@vary(depth=4, layout=SUB_LAYOUTS, writer=WRITERS, mode=MAP_MODES, span=SPANS, blocking=BOTH)
@uses_host
def test_sub_buffer_map_adds_the_origin(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, mode: MapFlag, span: Span, blocking: bool
) -> None:
    """Creating Buffer Objects: host_ptr plus origin plus offset."""
    with clmem_buffer(layout, written_by=writer).map(mode, span, blocking=blocking) as view:
        view.assert_at_host_pointer()


@rule("MAP-HOSTPTR-CURRENT")
@vary(depth=6, layout=LAYOUTS, writer=COMMAND_WRITERS, mode=MAP_MODES[:3], span=SPANS)
@pytest.mark.clmem(flags=MemFlag.USE_HOST_PTR, where=host_reads)
def test_map_refreshes_the_host_memory(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, mode: MapFlag, span: Span
) -> None:
    """Mapping Buffer Objects: looked at through host_ptr, not through the returned pointer."""
    buffer = clmem_buffer(layout, written_by=writer)
    with buffer.map(mode, span) as view:
        offset = view.region.offset
        buffer.case.host.check(buffer.host_pointer(offset), buffer.runs(span), "host_ptr", buffer.whereabouts(offset))


@rule("MAP-NO-MAP-FAILURE")
@vary(layout=LAYOUTS_WITH_LARGE, mode=MAP_MODES)
@pytest.mark.clmem(where=lambda flags: bool(flags & (MemFlag.USE_HOST_PTR | MemFlag.ALLOC_HOST_PTR)))
def test_host_backed_buffers_always_map(clmem_buffer: BufferFactory, layout: Layout, mode: MapFlag) -> None:
    """Mapping Buffer Objects: CL_MAP_FAILURE is ruled out for them."""
    with clmem_buffer(layout, written_by=Writer.CREATION).map(mode) as view:
        view.use()


@rule("MAP-FAIL-NULL")
@vary(mistake=("offset", "size"), errcode=BOTH)
@storage_only
def test_failed_map_returns_null(clmem_buffer: BufferFactory, mistake: str, errcode: bool) -> None:
    """Mapping Buffer Objects: no pointer comes with an error."""
    buffer = clmem_buffer(PAGE)
    mapping = draft(Command.MAP, buffer).but(errcode=errcode or None, **{mistake: 4 * PAGE})
    mapping.must_be_refused()
    buffer.case.host.require(address_of((str(mapping.result), 0)), "==", 0, "a failed map returns NULL")
