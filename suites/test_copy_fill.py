"""Copying and filling ranges of a buffer."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    HOST_BITS,
    LAYOUTS,
    LAYOUTS_WITH_LARGE,
    PAGE,
    READERS,
    SHIFTS,
    SPANS,
    STORAGE,
    WRITERS,
    BufferFactory,
    Case,
    Grid,
    Layout,
    MemFlag,
    Reader,
    Span,
    Sub,
    Unsupported,
    Writer,
    host_writes,
    kernel_writes,
    rule,
    transfers,
    vary,
)


@rule("COPY-DATA")
@vary(layout=LAYOUTS_WITH_LARGE, writer=WRITERS, span=SPANS, other=STORAGE, role=("source", "target"))
def test_copy_moves_its_range_and_nothing_else(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, other: MemFlag, role: str
) -> None:
    """Reading, Writing and Copying Buffer Objects: between every two kinds of storage."""
    buffer = clmem_buffer(layout, written_by=writer)
    region = buffer.region(span)
    partner = clmem_buffer(region.size + 20, flags=other, written_by=Writer.WRITE)
    if role == "source":
        transfers.copy(buffer, region, partner, 13)
    else:
        transfers.copy(partner, (13, region.size), buffer, region.offset)
    buffer.assert_contents()
    partner.assert_contents()


@rule("COPY-SAME-BUFFER")
@vary(layout=LAYOUTS, writer=WRITERS, gap=(0, 5), upward=BOTH)
def test_copy_within_one_buffer(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, gap: int, upward: bool
) -> None:
    """Reading, Writing and Copying Buffer Objects: ranges that touch do not overlap."""
    buffer = clmem_buffer(layout, written_by=writer)
    size = buffer.size // 3
    low, high = 1, 1 + size + gap
    transfers.copy(buffer, (low if upward else high, size), buffer, high if upward else low)
    buffer.assert_contents()


@rule("COPY-SAME-BUFFER")
@vary(upward=BOTH)
@pytest.mark.clmem(min_version="1.1", without=HOST_BITS)
def test_copy_between_disjoint_siblings(clmem_buffer: BufferFactory, clmem_case: Case, upward: bool) -> None:
    """Reading, Writing and Copying Buffer Objects: equal offsets in two sub-buffers are different bytes."""
    unit = clmem_case.context.bench.alignment
    parent = clmem_buffer(4 * unit)
    source, target = [parent.sub_buffer((origin, unit)) for origin in (unit, 2 * unit)][:: 1 if upward else -1]
    transfers.copy(source, (1, unit - 2), target, 1)
    parent.assert_contents()


@rule("COPY-IGNORES-FLAGS")
@vary(rectangle=BOTH)
@pytest.mark.clmem(min_version="1.1")
def test_copies_disregard_access_flags(clmem_buffer: BufferFactory, rectangle: bool) -> None:
    """Reading, Writing and Copying Buffer Objects: on the source and on the target."""
    source, target = clmem_buffer(300), clmem_buffer(300)
    if rectangle:
        transfers.copy_rect(source, Grid((1, 0, 0)), target, Grid((2, 0, 0)), (20, 5, 2))
    else:
        transfers.copy(source, (1, 200), target, 2)
    target.assert_contents()


@rule("FILL-DATA")
@vary(layout=LAYOUTS_WITH_LARGE, writer=WRITERS, span=SPANS, reader=READERS)
def test_fill_covers_exactly_its_range(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, reader: Reader
) -> None:
    """Filling Buffer Objects."""
    buffer = clmem_buffer(layout, written_by=writer)
    buffer.write(Writer.FILL, span)
    buffer.assert_contents(reader)


@rule("FILL-PATTERN-SIZES")
@vary(pattern=(1, 2, 4, 8, 16, 32, 64, 128), skip=(0, 1, 33), repeats=(1, 3, 257), shift=SHIFTS, sub=tuple(Sub))
def test_every_pattern_size_works(
    clmem_buffer: BufferFactory, clmem_case: Case, pattern: int, skip: int, repeats: int, shift: int, sub: Sub
) -> None:
    """Filling Buffer Objects: the offset is a multiple of the pattern, though the host pointer need not be."""
    if pattern == 128 and not clmem_case.device.has("int64"):
        raise Unsupported("64-bit integers")
    buffer = clmem_buffer(Layout((skip + repeats + 1) * pattern, shift, sub))
    transfers.fill(buffer, (skip * pattern, repeats * pattern), pattern)
    buffer.assert_contents()


@rule("FILL-PATTERN-SNAPSHOT", timeout=10)
@vary(pattern=(1, 4, 8, 16, 64))
def test_pattern_is_free_as_soon_as_the_call_returns(
    clmem_buffer: BufferFactory, clmem_case: Case, pattern: int
) -> None:
    """Filling Buffer Objects: the fill is held back until the pattern has been overwritten."""
    buffer = clmem_buffer(PAGE)
    gate = clmem_case.user_event()
    _, memory = transfers.fill(buffer, None, pattern, on=clmem_case.queue.after(gate))
    clmem_case.host.store(memory.at(), clmem_case.host.fresh(pattern))
    gate.set()
    buffer.assert_contents()


@rule("FILL-IGNORES-FLAGS")
@pytest.mark.clmem(where=lambda flags: not (kernel_writes(flags) and host_writes(flags)))
def test_fill_disregards_access_flags(clmem_buffer: BufferFactory) -> None:
    """Filling Buffer Objects: on buffers that kernels or the host may not write."""
    buffer = clmem_buffer()
    buffer.write(Writer.FILL, Span.ALIGNED)
    buffer.assert_contents()
