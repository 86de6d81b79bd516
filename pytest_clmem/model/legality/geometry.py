"""Which bytes a rectangle of a buffer, or a region of an image, covers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from pytest_clmem.model.constants import MemType
from pytest_clmem.model.legality.spans import Spans, span, union

Triple = Sequence[int]
CORNER = (0, 0, 0)

# Keyed by cl_channel_order and cl_channel_type. Other orders have four channels, and other types four bytes.
_CHANNELS = {
    **dict.fromkeys((0x10B0, 0x10B1, 0x10B8, 0x10B9, 0x10BD), 1),
    **dict.fromkeys((0x10B2, 0x10B3, 0x10BA), 2),
    **dict.fromkeys((0x10B4, 0x10BB, 0x10BF), 3),
}
_CHANNEL_BYTES = {
    **dict.fromkeys((0x10D0, 0x10D2, 0x10D7, 0x10DA), 1),
    **dict.fromkeys((0x10D1, 0x10D3, 0x10D8, 0x10DB, 0x10DD), 2),
}
_PACKED_PIXEL_BYTES = {0x10D4: 2, 0x10D5: 2, 0x10D6: 4, 0x10E0: 4}


class Box(NamedTuple):
    """`depth` slices of `height` rows of `width` bytes."""

    start: int
    width: int
    height: int = 1
    depth: int = 1
    row_pitch: int = 0
    slice_pitch: int = 0

    @property
    def end(self) -> int:
        last_row = (self.depth - 1) * self.slice_pitch + (self.height - 1) * self.row_pitch
        return self.start + last_row + self.width if self.width and self.height and self.depth else 0

    def spans(self) -> Spans:
        if self.height == self.depth == 1:
            return span(self.start, self.width)
        slices = (self.start + z * self.slice_pitch for z in range(self.depth))
        rows = (first + y * self.row_pitch for first in slices for y in range(self.height))
        return union((row, row + self.width) for row in rows)


def rectangle(origin: Triple, region: Triple, row_pitch: int, slice_pitch: int) -> Box:
    width, height, depth = region
    row_pitch = row_pitch or width
    slice_pitch = slice_pitch or height * row_pitch
    start = origin[2] * slice_pitch + origin[1] * row_pitch + origin[0]
    return Box(start, width, height, depth, row_pitch, slice_pitch)


class ImageLayout(NamedTuple):
    """An image's pixels, as they lie in the host memory or the buffer that it was made from."""

    pixel_size: int
    is_1d_array: bool
    whole: Box

    def box(self, origin: Triple, region: Triple) -> Box:
        return self._box(origin, region, self.whole.row_pitch, self.whole.slice_pitch)

    def host_box(self, region: Triple, row_pitch: int, slice_pitch: int) -> Box:
        return self._box(CORNER, region, row_pitch, slice_pitch)

    def _box(self, origin: Triple, region: Triple, row_pitch: int, slice_pitch: int) -> Box:
        return rectangle(self._in_bytes(origin), self._in_bytes(region), row_pitch, slice_pitch)

    def _in_bytes(self, pixels: Triple) -> Triple:
        x, y, z = pixels
        # A 1D array gives its layer as y, yet steps between layers by the slice pitch.
        return (x * self.pixel_size, z, y) if self.is_1d_array else (x * self.pixel_size, y, z)


def image_layout(image_format: Sequence[int], description: Sequence[Any]) -> ImageLayout:
    order, channel_type = image_format
    unpacked_size = _CHANNELS.get(order, 4) * _CHANNEL_BYTES.get(channel_type, 4)
    pixel_size = _PACKED_PIXEL_BYTES.get(channel_type, unpacked_size)
    kind, width, height, depth, layers, row_pitch, slice_pitch, _ = description
    rows, slices = {
        MemType.IMAGE2D: (height, 1),
        MemType.IMAGE3D: (height, depth),
        MemType.IMAGE2D_ARRAY: (height, layers),
        MemType.IMAGE1D_ARRAY: (1, layers),
    }.get(kind, (1, 1))
    whole = rectangle(CORNER, (width * pixel_size, rows, slices), row_pitch, slice_pitch)
    return ImageLayout(pixel_size, kind == MemType.IMAGE1D_ARRAY, whole)
