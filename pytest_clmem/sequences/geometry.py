"""Turns a wish's small numbers into sizes, regions and rectangles that fit."""

from __future__ import annotations

from pytest_clmem.model.contents import Region
from pytest_clmem.model.shapes import PAGE, Grid, Triple
from pytest_clmem.sequences.script import pick

MIB = 1 << 20
WINDOW = 2 * MIB  # a larger buffer is mostly used through a few windows of this size

_EVERYDAY_SIZES = (4 * PAGE, PAGE, PAGE + 29, 3 * PAGE + 17, 1024, 63, 2 * PAGE, 777, 16 * PAGE, 17 * PAGE + 2)
SIZES = (*_EVERYDAY_SIZES * 3, 1, 64 * PAGE + 64, MIB, MIB + PAGE + 5)
SHIFTS = (0, 1, 4, 64, 128, PAGE - 2, 16, 2048)
_UNITS = (PAGE, 128, 4, 1)


def windows(size: int) -> list[Region]:
    """The ends of a buffer, and the places where 32-bit offsets overflow."""
    if size <= WINDOW:
        return [Region(0, size)]
    edges = [edge - WINDOW // 2 for edge in (1 << 31, 1 << 32) if edge + WINDOW <= size]
    return [Region(start, WINDOW) for start in (size - WINDOW, 0, *edges)]


def region_in(size: int, start: int, length: int) -> Region:
    """Zeros give the whole. The two low bits of each number choose an alignment, and the rest a share."""
    window = pick(windows(size), start // 4 + length // 4)
    offset = _share(window.size, start)
    room = window.size - offset
    if not length:
        return Region(window.offset + offset, room)
    if length < 32:
        return Region(window.offset + offset, min(length, room))
    return Region(window.offset + offset, _share(room, length) or room)


def sub_region(size: int, alignment: int, number: int, start: int, length: int) -> Region:
    """With zeros, sub-buffer `number` is that quarter of its parent, so that siblings are often disjoint."""
    quarter = min(size, WINDOW) // 4
    offset, span = region_in(size, start, length) if start else (number * quarter, max(quarter - length % 4, 1))
    return Region(offset // alignment * alignment, span)


def aligned(region: Region, unit: int) -> Region | None:
    """The most of a region that can be kept when both its ends move down to multiples of `unit`."""
    offset, size = region.offset // unit * unit, region.size // unit * unit
    return Region(offset, size) if size else None


def destination(size: int, length: int, start: int) -> int:
    """Where `length` bytes go in a buffer of `size`."""
    window = pick(windows(size), start // 4)
    return window.offset + _share(window.size - length + 1, start) if length <= window.size else 0


def rectangle_in(room: int, style: int) -> Triple:
    """An extent that fits in `room` bytes, usually with some to spare for gaps."""
    rows, slices, spare = pick((2, 1, 3, 7), style), pick((1, 2, 1, 3), style // 4), pick((2, 1, 4, 3), style // 16)
    width = room // (rows * slices * spare)
    return (width, rows, slices) if width else (room, 1, 1)


def grid_in(region: Region, extent: Triple, style: int) -> Grid:
    """Lay a rectangle out within a region, full pitches included."""
    width, rows, slices = extent
    spare_rows = style >> 1 & 1 if (rows + 1) * slices * width <= region.size else 0
    widest = region.size // ((rows + spare_rows) * slices)
    row_pitch = pick((widest, width, min(width + 1, widest), min(width + 64, widest)), style >> 2)
    slice_pitch = row_pitch * (rows + spare_rows)
    z, rest = divmod(region.offset, slice_pitch)
    y, x = divmod(rest, row_pitch)
    origin = (x, y, z) if style & 1 else (region.offset, 0, 0)
    by_default = style & 16
    return Grid(
        origin,
        0 if by_default and row_pitch == width else row_pitch,
        0 if by_default and not spare_rows else slice_pitch,
    )


def _share(size: int, number: int) -> int:
    """Less than `size`, or 0."""
    share = size * (number >> 2) // 64
    unit = next(unit for unit in _UNITS[number & 3 :] if unit <= share or unit == 1)
    return min(share | 1, size - 1) if number & 3 == 3 else share // unit * unit
