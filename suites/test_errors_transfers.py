"""Error codes of reads, writes, copies, rectangles and fills."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    PLAIN_OR_SUB,
    BufferFactory,
    Case,
    Code,
    Command,
    Layout,
    Sub,
    draft,
    host_reads,
    host_writes,
    rule,
    vary,
)

RECTANGLES = (Command.READ_RECT, Command.WRITE_RECT, Command.COPY_RECT)
SETTLED = (3, 1)  # older text can be read as asking for two mistakes at once


def sides(command: Command) -> dict[str, str]:
    """What the arguments of a rectangle's two sides begin with."""
    return (
        {"first": "source_", "second": "target_"} if command is Command.COPY_RECT else {"first": "", "second": "host_"}
    )


@rule("ERR-RW-NULL")
@vary(command=(Command.READ, Command.WRITE))
def test_transfer_with_no_host_memory(clmem_case: Case, command: Command) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    draft(command, clmem_case.buffer(256)).but(ptr=None).must_fail(Code.INVALID_VALUE)


@rule("ERR-READ-HOST-ACCESS")
@vary(command=(Command.READ, Command.READ_RECT), sub=PLAIN_OR_SUB, blocking=BOTH)
@pytest.mark.clmem(where=lambda flags: not host_reads(flags))
def test_read_that_the_flags_forbid(clmem_buffer: BufferFactory, command: Command, sub: Sub, blocking: bool) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    forbidden = draft(command, clmem_buffer(Layout(256, sub=sub))).but(blocking=blocking)
    forbidden.must_fail(Code.INVALID_OPERATION, harmless=True)


@rule("ERR-WRITE-HOST-ACCESS")
@vary(command=(Command.WRITE, Command.WRITE_RECT), sub=PLAIN_OR_SUB, blocking=BOTH)
@pytest.mark.clmem(where=lambda flags: not host_writes(flags))
def test_write_that_the_flags_forbid(clmem_buffer: BufferFactory, command: Command, sub: Sub, blocking: bool) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    forbidden = draft(command, clmem_buffer(Layout(256, sub=sub))).but(blocking=blocking)
    forbidden.must_fail(Code.INVALID_OPERATION, harmless=True)


@rule("ERR-COPY-OVERLAP")
@vary(shared=("all", "first-byte", "last-byte"), sub=PLAIN_OR_SUB)
def test_copy_onto_itself(clmem_case: Case, shared: str, sub: Sub) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    buffer = clmem_case.buffer(Layout(256, sub=sub))
    target = {"all": 64, "first-byte": 1, "last-byte": 127}[shared]
    copy = draft(Command.COPY, buffer).but(target=buffer.name, source_offset=64, target_offset=target)
    copy.must_fail(Code.MEM_COPY_OVERLAP)


@rule("ERR-COPY-OVERLAP")
@vary(shared=("all", "one-column", "one-row", "one-slice", "one-byte"), upward=BOTH)
@pytest.mark.clmem(min_version="1.1")
def test_rectangle_copied_onto_itself(clmem_case: Case, shared: str, upward: bool) -> None:
    """Checking for Memory Copy Overlap: two slices of four rows of eight bytes."""
    buffer = clmem_case.buffer(1024)
    corners = {"one-column": (7, 0, 0), "one-row": (0, 3, 0), "one-slice": (0, 0, 1), "one-byte": (7, 3, 1)}
    changes = {"target_origin" if upward else "source_origin": corners.get(shared, (0, 0, 0))}
    pitches = {"source_row_pitch": 16, "target_row_pitch": 16, "source_slice_pitch": 128, "target_slice_pitch": 128}
    draft(Command.COPY_RECT, buffer).but(target=buffer.name, **changes, **pitches).must_fail(Code.MEM_COPY_OVERLAP)


@rule("ERR-COPY-OVERLAP-SUB")
@vary(shared=(1, 64), upward=BOTH)
def test_copy_between_siblings_that_share_bytes(clmem_case: Case, shared: int, upward: bool) -> None:
    """Reading, Writing and Copying Buffer Objects: the offsets differ, but not the parent's bytes."""
    unit = max(clmem_case.device.base_align, 64)
    parent = clmem_case.buffer(4 * unit)
    low, high = parent.sub_buffer((0, 2 * unit)), parent.sub_buffer((unit, 2 * unit))
    ends = [(low.name, unit - 64 + shared), (high.name, 0)]
    (source, source_offset), (target, target_offset) = ends if upward else ends[::-1]
    copy = draft(Command.COPY, low).but(source=source, target=target)
    copy.but(source_offset=source_offset, target_offset=target_offset).must_fail(Code.MEM_COPY_OVERLAP)


@rule("ERR-RECT-NULL")
@vary(command=RECTANGLES, missing=("first", "second", "region"))
def test_rectangle_with_no_origin_or_region(clmem_case: Case, command: Command, missing: str) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    argument = "region" if missing == "region" else sides(command)[missing] + "origin"
    draft(command, clmem_case.buffer(256)).but(**{argument: None}).must_fail(Code.INVALID_VALUE)


@rule("ERR-RECT-NULL")
@vary(command=RECTANGLES[:2])
def test_rectangle_with_no_host_memory(clmem_case: Case, command: Command) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    draft(command, clmem_case.buffer(256)).but(ptr=None).must_fail(Code.INVALID_VALUE)


@rule("ERR-RECT-ZERO")
@vary(command=RECTANGLES, axis=(0, 1, 2))
def test_empty_rectangle(clmem_case: Case, command: Command, axis: int) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    region = tuple(0 if n == axis else 2 for n in range(3))
    draft(command, clmem_case.buffer(256)).but(region=region).must_fail(Code.INVALID_VALUE)


@rule("ERR-RECT-ROW-PITCH")
@vary(command=RECTANGLES, side=("first", "second"))
def test_row_pitch_shorter_than_a_row(clmem_case: Case, command: Command, side: str) -> None:
    """Reading, Writing and Copying Buffer Objects: rows have eight bytes."""
    draft(command, clmem_case.buffer(256)).but(**{sides(command)[side] + "row_pitch": 7}).must_fail(Code.INVALID_VALUE)


@rule("ERR-RECT-SLICE-PITCH")
@vary(command=RECTANGLES, side=("first", "second"), mistake=("both", "short", "ragged"))
def test_slice_pitch_that_fits_no_slice(clmem_case: Case, command: Command, side: str, mistake: str) -> None:
    """Reading, Writing and Copying Buffer Objects: slices have four rows of eight bytes."""
    pitch = {"both": 31, "short": 24, "ragged": 33}[mistake]
    rectangle = draft(command, clmem_case.buffer(256)).but(**{sides(command)[side] + "slice_pitch": pitch})
    unclear = mistake != "both" and command is not Command.COPY_RECT and clmem_case.device.version < SETTLED
    with clmem_case.only_warn("before 3.1, the pitch had to be both short and ragged", when=unclear):
        rectangle.must_fail(Code.INVALID_VALUE)


@rule("ERR-RECT-SAME-PITCH")
@vary(differing=("both", "row", "slice"))
def test_copy_within_a_buffer_with_two_sets_of_pitches(clmem_case: Case, differing: str) -> None:
    """Reading, Writing and Copying Buffer Objects: the rectangles lie far apart."""
    buffer = clmem_case.buffer(2048)
    row, layer = {"both": (16, 128), "row": (16, 64), "slice": (8, 128)}[differing]
    copy = draft(Command.COPY_RECT, buffer).but(target=buffer.name, source_row_pitch=8, source_slice_pitch=64)
    copy = copy.but(target_origin=(0, 0, 8), target_row_pitch=row, target_slice_pitch=layer)
    unclear = differing != "both" and clmem_case.device.version < SETTLED
    with clmem_case.only_warn("before 3.1, both pitches had to differ", when=unclear):
        copy.must_fail(Code.INVALID_VALUE)


@rule("ERR-FILL-PATTERN")
@vary(pattern=("null", 0, 3, 24, 256))
def test_fill_with_no_valid_pattern(clmem_case: Case, pattern: str | int) -> None:
    """Filling Buffer Objects: the size is a multiple of each."""
    fill = draft(Command.FILL, clmem_case.buffer(768)).but(size=768)
    (fill.but(pattern=None) if pattern == "null" else fill.but(pattern_size=pattern)).must_fail(Code.INVALID_VALUE)


@rule("ERR-FILL-MULTIPLE")
@vary(pattern=(2, 16), ragged=("both", "offset", "size"))
def test_fill_of_part_of_a_pattern(clmem_case: Case, pattern: int, ragged: str) -> None:
    """Filling Buffer Objects."""
    offset, size = (pattern // 2 * (ragged != other) + 64 for other in ("size", "offset"))
    fill = draft(Command.FILL, clmem_case.buffer(256)).but(pattern_size=pattern, offset=offset, size=size)
    unclear = ragged != "both" and clmem_case.device.version < SETTLED
    with clmem_case.only_warn("before 3.1, both offset and size had to be off", when=unclear):
        fill.must_fail(Code.INVALID_VALUE)
