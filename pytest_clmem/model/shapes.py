"""The axes along which drivers have separate paths: sizes, addresses, regions, and who touches the data."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from pytest_clmem.model.contents import Region
from pytest_clmem.model.flags import host_reads, host_writes, kernel_reads, kernel_writes, takes_host_pointer

PAGE = 4096


class Shift(int):
    """How many bytes past a page boundary the host pointer lies."""

    def suits(self, flags: int) -> bool:
        return not self or takes_host_pointer(flags)


class Sub(Enum):
    """Where in its parent a sub-buffer lies."""

    NONE = auto()  # a plain buffer
    START = auto()
    INSIDE = auto()  # at the smallest origin that the device allows
    END = auto()  # a page or more in, and up to the parent's last byte

    @property
    def since(self) -> tuple[int, int]:
        return (1, 0) if self is Sub.NONE else (1, 1)

    def margins(self, alignment: int) -> tuple[int, int]:
        """The parent's bytes before and after the sub-buffer."""
        if self is Sub.INSIDE:
            return alignment, 301
        return (0, PAGE) if self is Sub.START else (max(alignment, PAGE), 0)


@dataclass(frozen=True)
class Layout:
    size: int = 3 * PAGE + 17
    shift: int = 0
    sub: Sub = Sub.NONE

    @property
    def since(self) -> tuple[int, int]:
        return self.sub.since

    def labels(self) -> dict[str, str]:
        return {"size": str(self.size), "shift": str(self.shift), "sub": self.sub.name.lower()}


class Span(Enum):
    """A part of a buffer of any size."""

    WHOLE = auto()
    HEAD = auto()
    TAIL = auto()
    ODD = auto()  # most of the buffer, at an odd offset and of odd length
    BYTE = auto()
    EDGE = auto()  # a few bytes on both sides of a page boundary
    ALIGNED = auto()  # whole pages, or the largest smaller unit that fits

    def within(self, size: int) -> Region:
        if self is Span.WHOLE or size == 1:
            return Region(0, size)
        unit = min(PAGE, 1 << max(size // 3, 1).bit_length() - 1)
        edge = PAGE if size > PAGE else size // 2
        offset, length = {
            Span.HEAD: (0, size * 2 // 3),
            Span.TAIL: (size // 3 + 1, size),
            Span.ODD: (size // 9 | 1, size * 3 // 4 | 1),
            Span.BYTE: (size * 2 // 3, 1),
            Span.EDGE: (max(edge - 5, 0), 7),
            Span.ALIGNED: (unit, max(size // unit - 2, 1) * unit),
        }[self]
        return Region(offset, min(length, size - offset))


class Writer(Enum):
    CREATION = auto()  # no command at all: the host pointer's data, if there is one
    KERNEL = auto()
    WRITE = auto()
    WRITE_RECT = auto()
    COPY = auto()
    COPY_RECT = auto()
    FILL = auto()
    MAP = auto()

    @property
    def since(self) -> tuple[int, int]:
        return (1, 2) if self is Writer.FILL else (1, 1) if self.name.endswith("RECT") else (1, 0)

    def suits(self, flags: int) -> bool:
        if self is Writer.CREATION:
            return takes_host_pointer(flags)
        if self is Writer.KERNEL:
            return kernel_writes(flags)
        return self not in _HOST_WRITERS or host_writes(flags)


class Reader(Enum):
    KERNEL = auto()
    READ = auto()
    READ_RECT = auto()
    COPY = auto()
    COPY_RECT = auto()
    MAP = auto()

    @property
    def since(self) -> tuple[int, int]:
        return (1, 1) if self.name.endswith("RECT") else (1, 0)

    def suits(self, flags: int) -> bool:
        if self is Reader.KERNEL:
            return kernel_reads(flags)
        return self not in _HOST_READERS or host_reads(flags)


_HOST_WRITERS = (Writer.WRITE, Writer.WRITE_RECT, Writer.MAP)
_HOST_READERS = (Reader.READ, Reader.READ_RECT, Reader.MAP)

Triple = tuple[int, int, int]


class Grid(NamedTuple):
    """One side of a rectangular transfer, as the call is given it: a pitch of 0 asks for the default."""

    origin: Triple = (0, 0, 0)
    row_pitch: int = 0
    slice_pitch: int = 0

    def rows(self, extent: Triple) -> list[int]:
        """Where each row of the rectangle starts."""
        row_pitch, slice_pitch = self._pitches(extent)
        x, y, z = self.origin
        return [
            (z + layer) * slice_pitch + (y + row) * row_pitch + x
            for layer in range(extent[2])
            for row in range(extent[1])
        ]

    def room(self, extent: Triple) -> int:
        """The bytes that hold the rectangle even if the padding after its last row and slice counts."""
        return self.rows(extent)[0] + extent[2] * self._pitches(extent)[1]

    def _pitches(self, extent: Triple) -> tuple[int, int]:
        row_pitch = self.row_pitch or extent[0]
        return row_pitch, self.slice_pitch or extent[1] * row_pitch


def folded(size: int) -> Triple:
    """A rectangle of exactly `size` bytes, with several rows and slices where the size divides."""
    rows = next(n for n in (7, 5, 4, 3, 2, 1) if size % n == 0)
    slices = next(n for n in (3, 2, 1) if size // rows % n == 0)
    return size // rows // slices, rows, slices
