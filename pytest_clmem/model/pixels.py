"""The axes along which images differ, and where a box of pixels lies in memory.

Boxes have the coordinates that the calls take, so a 1D array counts its layers along y.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from pytest_clmem.model.constants import MemType
from pytest_clmem.model.flags import takes_host_pointer
from pytest_clmem.model.shapes import Triple


class ImageType(Enum):
    IMAGE1D = auto()
    IMAGE1D_BUFFER = auto()
    IMAGE1D_ARRAY = auto()
    IMAGE2D = auto()
    IMAGE2D_ARRAY = auto()
    IMAGE3D = auto()

    @property
    def mem_type(self) -> MemType:
        return MemType[self.name]

    @property
    def is_array(self) -> bool:
        return self.name.endswith("ARRAY")

    @property
    def dimensions(self) -> int:
        """How many coordinates a pixel has."""
        return int(self.name[5]) + self.is_array

    @property
    def has_slices(self) -> bool:
        return self.is_array or self is ImageType.IMAGE3D


class PixelFormat(Enum):
    """Unsigned integers only, which a kernel loads and stores without changing a bit."""

    R8 = 1, 1
    R16 = 1, 2
    RGBA8 = 4, 1
    RGBA16 = 4, 2
    RGBA32 = 4, 4

    def __init__(self, channels: int, channel_size: int) -> None:
        self.channels = channels
        self.channel_size = channel_size
        self.size = channels * channel_size
        order = 0x10B0 if channels == 1 else 0x10B5  # CL_R, CL_RGBA
        self.descriptor = order, 0x10DA + channel_size // 2  # CL_UNSIGNED_INT8, 16 and 32


class Padding(Enum):
    """The pitches that describe the host memory."""

    NONE = auto()  # left at 0
    EXACT = auto()  # given, but with nothing to skip
    ROWS = auto()
    SLICES = auto()
    BOTH = auto()

    def suits(self, flags: int) -> bool:
        return self is Padding.NONE or takes_host_pointer(flags)


class Box(NamedTuple):
    origin: Triple
    extent: Triple

    def __str__(self) -> str:
        return f"the {'x'.join(map(str, self.extent))} pixels at {self.origin}"


class Patch(Enum):
    """A part of an image of any size."""

    WHOLE = auto()
    FIRST = auto()  # from the first pixel, and short in every direction
    INNER = auto()  # touches no edge
    LAST = auto()  # up to the last pixel
    ROWS = auto()  # whole rows, but not all of them
    COLUMN = auto()  # one pixel of every row
    PIXEL = auto()

    def within(self, extent: Triple) -> Box:
        (x, width), (y, height), (z, depth) = (self._along(axis, length) for axis, length in enumerate(extent))
        return Box((x, y, z), (width, height, depth))

    def _along(self, axis: int, length: int) -> tuple[int, int]:
        if self is Patch.WHOLE or length == 1 or self is (Patch.COLUMN if axis else Patch.ROWS):
            return 0, length
        if self in (Patch.COLUMN, Patch.PIXEL):
            return length * 2 // 3, 1
        if self is Patch.FIRST:
            return 0, length * 2 // 3
        start = max(length // 4, 1)
        return start, max(length - start - (self is Patch.INNER), 1)


@dataclass(frozen=True)
class ImageLayout:
    type: ImageType = ImageType.IMAGE2D
    format: PixelFormat = PixelFormat.RGBA8
    size: tuple[int, ...] = (13, 5, 4)  # the coordinates that the type lacks are ignored
    padding: Padding = Padding.NONE
    shift: int = 0  # how many pixels past a page boundary the host pointer lies

    since = (1, 2)

    @property
    def extent(self) -> Triple:
        width, height, depth = (*self.size[: self.type.dimensions], 1, 1, 1)[:3]
        return width, height, depth

    def labels(self) -> dict[str, str]:
        shown = {"type": self.type.name.lower(), "format": self.format.name.lower()}
        shown["pixels"] = "x".join(map(str, self.size[: self.type.dimensions]))
        if self.padding is not Padding.NONE:
            shown["padding"] = self.padding.name.lower()
        if self.shift:
            shown["shift"] = str(self.shift)
        return shown

    def in_bytes(self, extent: Triple) -> Triple:
        """The length of a row, the rows of a slice, and the slices, of a box with this extent."""
        width, y, z = extent
        return (
            (width * self.format.size, z, y)
            if self.type is ImageType.IMAGE1D_ARRAY
            else (width * self.format.size, y, z)
        )

    def packed_size(self, extent: Triple) -> int:
        return math.prod(extent) * self.format.size

    def pitches(self, row_alignment: int = 1) -> tuple[int, int]:
        """The row and slice pitch in host memory or in a buffer. `row_alignment` counts pixels."""
        width, rows, _ = self.in_bytes(self.extent)
        unit = row_alignment * self.format.size
        row_pitch = -(-width // unit) * unit + (3 * unit if self.padding in (Padding.ROWS, Padding.BOTH) else 0)
        spare_rows = self.type.has_slices and self.padding in (Padding.SLICES, Padding.BOTH)
        return row_pitch, row_pitch * (rows + spare_rows)

    def description(self, pitches: tuple[int, int], buffer: str | None = None) -> tuple[int | str | None, ...]:
        """A cl_image_desc in its recorded form."""
        width, rows, slices = self.in_bytes(self.extent)
        return (
            int(self.type.mem_type),
            width // self.format.size,
            0 if self.type.name.startswith("IMAGE1D") else rows,
            slices if self.type is ImageType.IMAGE3D else 0,
            slices if self.type.is_array else 0,
            pitches[0],
            pitches[1] if self.type.has_slices else 0,
            buffer,
        )
