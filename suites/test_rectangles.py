"""Rectangular reads, writes and copies."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    PAGE,
    SUB_BUFFERS,
    WRITERS,
    Buffer,
    BufferFactory,
    Case,
    Grid,
    HostData,
    Layout,
    MemFlag,
    Sub,
    Writer,
    hold_up,
    host_reads,
    host_writes,
    rule,
    transfers,
    vary,
)

Extent = tuple[int, int, int]

EXTENTS = {"row": (37, 1, 1), "plane": (16, 4, 1), "column": (1, 5, 2), "box": (13, 3, 3), "wide": (PAGE + 3, 2, 2)}
EXPLICIT = ("tight", "padded-rows", "padded-slices", "padded")
DEFAULTED = ("both-zero", "row-zero", "slice-zero")
ORIGINS = {"corner": (0, 0, 0), "across": (3, 0, 0), "inside": (2, 1, 1)}
host_accessible = pytest.mark.clmem(without=MemFlag.HOST_NO_ACCESS)


def grid(pitches: str, origin: str, extent: Extent) -> Grid:
    width, height, _ = extent
    row = width + 11 if pitches in ("padded-rows", "padded", "slice-zero") else width
    layer = row * (height + 2 if pitches in ("padded-slices", "padded", "row-zero") else height)
    return Grid(
        ORIGINS[origin],
        0 if pitches in ("both-zero", "row-zero") else row,
        0 if pitches in ("both-zero", "slice-zero") else layer,
    )


def read_and_write(buffer: Buffer, side: Grid, host_side: Grid, extent: Extent, blocking: bool = True) -> None:
    """Transfer the rectangle in each direction that the flags allow, and compare both sides whole."""
    memory = HostData(buffer.case, host_side.room(extent), shift=1)
    if host_reads(buffer.flags):
        transfers.read_rect(buffer, side, memory, host_side, extent, blocking=blocking).wait()
        memory.assert_contents()
        memory.overwrite()
    if host_writes(buffer.flags):
        transfers.write_rect(buffer, side, memory, host_side, extent, blocking=blocking)
    buffer.assert_contents()


@rule("RECT-ADDRESS")
@vary(shape=tuple(EXTENTS), pitches=EXPLICIT, origin=tuple(ORIGINS), host=EXPLICIT, at=tuple(ORIGINS), sub=tuple(Sub))
@host_accessible
def test_each_side_has_its_own_origin_and_pitches(
    clmem_buffer: BufferFactory, shape: str, pitches: str, origin: str, host: str, at: str, sub: Sub
) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    extent = EXTENTS[shape]
    side = grid(pitches, origin, extent)
    read_and_write(clmem_buffer(Layout(side.room(extent), sub=sub)), side, grid(host, at, extent), extent)


@rule("RECT-PITCH-DEFAULT")
@vary(shape=tuple(EXTENTS), pitches=DEFAULTED, origin=tuple(ORIGINS), other=(*DEFAULTED, "padded"))
def test_zero_pitches_follow_from_the_region(
    clmem_buffer: BufferFactory, shape: str, pitches: str, origin: str, other: str
) -> None:
    """Reading, Writing and Copying Buffer Objects: in reads, writes and copies."""
    extent = EXTENTS[shape]
    side, other_side = grid(pitches, origin, extent), grid(other, "inside", extent)
    buffer = clmem_buffer(side.room(extent))
    transfers.copy_rect(clmem_buffer(other_side.room(extent), flags=0), other_side, buffer, side, extent)
    buffer.assert_contents()
    read_and_write(buffer, side, other_side, extent)


@rule("RECT-GAPS")
@vary(shape=tuple(EXTENTS)[1:], pitches=EXPLICIT[1:], same_on_host=BOTH, writer=WRITERS, blocking=BOTH)
@host_accessible
def test_bytes_between_rows_and_slices_survive(
    clmem_buffer: BufferFactory, shape: str, pitches: str, same_on_host: bool, writer: Writer, blocking: bool
) -> None:
    """Reading, Writing and Copying Buffer Objects: equal pitches tempt a driver into one long copy."""
    extent = EXTENTS[shape]
    side = grid(pitches, "across", extent)
    host_side = side if same_on_host else grid("padded", "corner", extent)
    read_and_write(clmem_buffer(side.room(extent), written_by=writer), side, host_side, extent, blocking)


@rule("RECT-BLOCKING")
@vary(shape=("plane", "box", "wide"))
@host_accessible
def test_blocking_rectangles_are_done_with_host_memory_on_return(clmem_buffer: BufferFactory, shape: str) -> None:
    """Reading, Writing and Copying Buffer Objects: even though the queue was busy."""
    extent = EXTENTS[shape]
    side = grid("padded", "inside", extent)
    buffer = clmem_buffer(side.room(extent))
    memory = HostData(buffer.case, Grid().room(extent))
    if host_reads(buffer.flags):
        buffer.write(Writer.COPY, slowly=True)
        transfers.read_rect(buffer, side, memory, Grid(), extent)
        memory.assert_contents()
    if host_writes(buffer.flags):
        memory.overwrite()
        hold_up(buffer.case.default_queue)
        transfers.write_rect(buffer, side, memory, Grid(), extent)
        memory.overwrite()
    buffer.assert_contents()


def copy_with_partner(buffer: Buffer, side: Grid, other_side: Grid, extent: Extent, role: str) -> None:
    partner = buffer.case.buffer(other_side.room(extent))
    if role == "source":
        transfers.copy_rect(buffer, side, partner, other_side, extent)
    else:
        transfers.copy_rect(partner, other_side, buffer, side, extent)
    buffer.assert_contents()
    partner.assert_contents()


@rule("RECT-COPY-DATA")
@vary(
    shape=tuple(EXTENTS),
    pitches=EXPLICIT,
    origin=tuple(ORIGINS),
    other=EXPLICIT,
    at=tuple(ORIGINS),
    role=("source", "target"),
    writer=WRITERS,
)
def test_copy_steps_each_side_by_its_own_pitches(
    clmem_buffer: BufferFactory, shape: str, pitches: str, origin: str, other: str, at: str, role: str, writer: Writer
) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    extent = EXTENTS[shape]
    side = grid(pitches, origin, extent)
    copy_with_partner(clmem_buffer(side.room(extent), written_by=writer), side, grid(other, at, extent), extent, role)


@rule("RECT-COPY-DATA")
@vary(sub=SUB_BUFFERS, role=("source", "target"))
def test_copy_counts_from_a_sub_buffers_origin(clmem_buffer: BufferFactory, sub: Sub, role: str) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    extent = EXTENTS["box"]
    side = grid("padded", "inside", extent)
    copy_with_partner(clmem_buffer(Layout(side.room(extent), sub=sub)), side, Grid(), extent, role)


@rule("RECT-COPY-INTERLEAVED")
@vary(beside=("columns", "rows", "slices"), gap=(0, 1), upward=BOTH)
def test_interleaved_rectangles_of_one_buffer_do_not_overlap(
    clmem_buffer: BufferFactory, beside: str, gap: int, upward: bool
) -> None:
    """Checking for Memory Copy Overlap: their spans cross, but they share no byte."""
    extent = width, height, depth = 10, 3, 2
    origin = {"columns": (width + gap, 0, 0), "rows": (0, height + gap, 0), "slices": (0, 0, depth + gap)}[beside]
    low, high = Grid((0, 0, 0), 24, 24 * 8), Grid(origin, 24, 24 * 8)
    buffer = clmem_buffer(high.room(extent))
    transfers.copy_rect(buffer, low if upward else high, buffer, high if upward else low, extent)
    buffer.assert_contents()


@rule("RECT-COPY-INTERLEAVED")
@vary(counted_in=("bytes", "rows"), upward=BOTH)
def test_origin_may_reach_past_its_own_dimension(clmem_case: Case, counted_in: str, upward: bool) -> None:
    """Checking for Memory Copy Overlap: only the offset that an origin comes to matters."""
    extent = 10, 2, 1
    low, high = Grid((0, 0, 0), 24, 48), Grid((48, 0, 0) if counted_in == "bytes" else (0, 2, 0), 24, 48)
    buffer = clmem_case.buffer(high.room(extent))
    transfers.copy_rect(buffer, low if upward else high, buffer, high if upward else low, extent)
    buffer.assert_contents()
