"""Commands that reach past a buffer. Each is held back, so that a driver which accepts one never runs it."""

import struct

from pytest_clmem.cases import PAGE, PLAIN_OR_SUB, Buffer, Case, Code, Command, Layout, MemInfo, Sub, draft, rule, vary

WORD = 1 << 8 * struct.calcsize("N")
SIZE = PAGE
REACHES = ("too-long", "past-end", "at-end", "far", "offset-wraps")


def overreach(case: Case, sub: Sub, reach: str) -> tuple[Buffer, int, int]:
    """A buffer, and an offset and a size that miss it. For a sub-buffer, the near misses stay in the parent."""
    buffer = case.buffer(Layout(SIZE, sub=sub))
    end = min(max(SIZE, case.host.value(buffer.info(MemInfo.SIZE, "size_t"))), 2 * SIZE)
    offset, size = {
        "too-long": (0, end + 1),
        "past-end": (end - 63, 64),
        "at-end": (end, 1),
        "far": (min(1 << 32, WORD // 2), 64),  # in range once it is cut to 32 bits
        "offset-wraps": (WORD - 32, 64),
        "size-wraps": (64, WORD - 32),
    }[reach]
    return buffer, offset, size


@rule("ERR-RW-RANGE")
@vary(command=(Command.READ, Command.WRITE), reach=REACHES, sub=PLAIN_OR_SUB)
def test_transfer_past_the_end(clmem_case: Case, command: Command, reach: str, sub: Sub) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    buffer, offset, size = overreach(clmem_case, sub, reach)
    draft(command, buffer).but(offset=offset, size=size).must_fail(Code.INVALID_VALUE)


@rule("ERR-COPY-RANGE")
@vary(side=("source", "target"), reach=REACHES, sub=PLAIN_OR_SUB)
def test_copy_past_the_end(clmem_case: Case, side: str, reach: str, sub: Sub) -> None:
    """Reading, Writing and Copying Buffer Objects: the other side has room."""
    buffer, offset, size = overreach(clmem_case, sub, reach)
    roomy = draft(Command.COPY, clmem_case.buffer(4 * SIZE))
    roomy.but(size=size, **{side: buffer.name, f"{side}_offset": offset}).must_fail(Code.INVALID_VALUE)


@rule("ERR-FILL-RANGE")
@vary(reach=(*REACHES, "size-wraps"), sub=PLAIN_OR_SUB)
def test_fill_past_the_end(clmem_case: Case, reach: str, sub: Sub) -> None:
    """Filling Buffer Objects."""
    buffer, offset, size = overreach(clmem_case, sub, reach)
    draft(Command.FILL, buffer).but(pattern_size=1, offset=offset, size=size).must_fail(Code.INVALID_VALUE)


@rule("ERR-MAP-RANGE")
@vary(reach=(*REACHES, "size-wraps"), sub=PLAIN_OR_SUB)
def test_map_past_the_end(clmem_case: Case, reach: str, sub: Sub) -> None:
    """Mapping Buffer Objects."""
    buffer, offset, size = overreach(clmem_case, sub, reach)
    draft(Command.MAP, buffer).but(offset=offset, size=size).must_fail(Code.INVALID_VALUE)


@rule("ERR-RECT-RANGE")
@vary(side=("read", "write", "source", "target"), reach=("column", "row", "slice", "pitch", "origin-wraps"))
def test_rectangle_past_the_end(clmem_case: Case, side: str, reach: str) -> None:
    """Reading, Writing and Copying Buffer Objects: a byte that is transferred lies outside, not just padding."""
    buffer = clmem_case.buffer(SIZE)
    origin, slice_pitch = {  # for two slices of four rows of eight bytes
        "column": ((SIZE - 63, 0, 0), 32),
        "row": ((0, SIZE // 8 - 7, 0), 32),
        "slice": ((0, 0, SIZE // 32 - 1), 32),
        "pitch": ((0, 0, 0), SIZE),
        "origin-wraps": ((0, WORD // 8, 0), 32),
    }[reach]
    if side in ("read", "write"):
        command = draft(Command[f"{side.upper()}_RECT"], buffer).but(origin=origin, slice_pitch=slice_pitch)
    else:
        changes = {side: buffer.name, f"{side}_origin": origin, f"{side}_slice_pitch": slice_pitch}
        command = draft(Command.COPY_RECT, clmem_case.buffer(SIZE)).but(**changes)
    command.must_fail(Code.INVALID_VALUE)
