"""A mapped box of an image."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pytest_clmem.model.constants import MapFlag
from pytest_clmem.model.errors import IllegalUse
from pytest_clmem.model.flags import host_reads, map_label
from pytest_clmem.model.pixels import Box, ImageType, Patch
from pytest_clmem.model.record import Operand, Pointer
from pytest_clmem.opencl.host import address_of, loaded
from pytest_clmem.opencl.queues import Event, Queue
from pytest_clmem.opencl.views import Mapped

if TYPE_CHECKING:
    from pytest_clmem.opencl.images.images import Image

_NO_REAL_PITCH = 1 << 40


class ImageView(Mapped):
    def __init__(self, image: Image, mode: MapFlag, box: Box, queue: Queue, blocking: bool, ask_slice: bool) -> None:
        self.image = image
        self.box = box
        self._shape = image.layout.in_bytes(box.extent)
        self._answers = image.case.host.holding(image.case.host.fresh(16), 16)  # so that none is a plausible zero
        self._ask_slice = ask_slice
        self.row_pitch = loaded(self._answers.at(), "size_t")
        self.slice_pitch = loaded(self._answers.at(8), "size_t") if ask_slice else 0
        super().__init__(image.case, image.name, image.flags, mode, queue, blocking)
        if mode == MapFlag.WRITE_INVALIDATE_REGION:
            image.storage.forget(box)

    @property
    def array(self) -> NDArray[Any]:
        """The mapped pixels themselves, shaped like `Image.expected`. Access through this is not modelled."""
        self._check_pitches()
        (width, rows, slices), layout = self._shape, self.image.layout
        row_pitch, slice_pitch = map(self._case.host.value, (self.row_pitch, self.slice_pitch))
        row_pitch, slice_pitch = row_pitch * (rows > 1), slice_pitch * (slices > 1)
        size = (slices - 1) * slice_pitch + (rows - 1) * row_pitch + width
        memory = memoryview((ctypes.c_uint8 * size).from_address(self._case.calls.address(self.at())))
        steps = (slice_pitch, slice_pitch if layout.type is ImageType.IMAGE1D_ARRAY else row_pitch, layout.format.size)
        shape = self.image.array_shape(self.box)
        strides = (*steps, layout.format.channel_size)[-len(shape) :]
        return np.ndarray(shape, f"u{layout.format.channel_size}", memory, strides=strides)

    def assert_current(self) -> None:
        """Check what the map shows. The host may not load from a HOST_WRITE_ONLY image, so that is left alone."""
        if not host_reads(self.image.flags):
            return
        self._check_pitches()
        self._compare(self.at(), self.row_pitch, self.slice_pitch, f"seen through a {map_label(self.mode)} map")

    def assert_current_at_host_pointer(self) -> None:
        storage = self.image.storage
        first = self.image.host_pointer(storage.rows(self.box)[0] - storage.origin)
        self._compare(first, *storage.pitches, "at the host pointer, under a map")

    def _compare(self, first: Pointer, row_pitch: Operand, slice_pitch: Operand, what: str) -> None:
        host, storage = self._case.host, self.image.storage
        packed = host.allocate(self.image.layout.packed_size(self.box.extent)).at()
        host.move_rows("gather", packed, first, self._shape, row_pitch, slice_pitch)
        host.check(packed, storage.packed(self.box), what, storage.whereabouts(self.image.name, self.box))

    def store_fresh_bytes(self, *, partly: bool = False) -> None:
        """Store to every mapped pixel, or `partly` only to a box of the first ones."""
        if self.mode == MapFlag.READ:
            raise IllegalUse(f"{self.name} is not mapped for writing.")
        self._check_pitches()
        host, layout = self._case.host, self.image.layout
        extent = Patch.FIRST.within(self.box.extent).extent if partly else self.box.extent
        runs = self.image.storage.renew(Box(self.box.origin, extent), host)
        packed = host.holding(runs, layout.packed_size(extent)).at()
        host.move_rows("scatter", packed, self.at(), layout.in_bytes(extent), self.row_pitch, self.slice_pitch)

    def assert_at_host_pointer(self) -> None:
        """The pointer is the first pixel's place in the application's memory, and the pitches lead to the others."""
        require, storage, (_, rows, slices) = self._case.host.require, self.image.storage, self._shape
        first = address_of(self.image.host_pointer(storage.rows(self.box)[0] - storage.origin))
        require(address_of(self.at()), "==", first, "the map returns its origin's place at the host pointer", "pointer")
        if rows > 1:
            require(self.row_pitch, "==", storage.pitches[0], "the map returns the host memory's row pitch")
        if slices > 1:
            require(self.slice_pitch, "==", storage.pitches[1], "the map returns the host memory's slice pitch")

    def _check_pitches(self) -> None:
        """Pitches that are plainly wrong would send the host to memory that is not the map's."""
        require, (width, rows, slices) = self._case.host.require, self._shape
        if rows > 1:
            require(self.row_pitch, ">=", width, "the row pitch spans a mapped row")
            require(self.row_pitch, "<", _NO_REAL_PITCH, "the map returns a row pitch")
        if slices > 1:
            one_slice = ("+", ("*", self.row_pitch, rows - 1), width)
            require(self.slice_pitch, ">=", one_slice, "the slice pitch spans a mapped slice")
            require(self.slice_pitch, "<", _NO_REAL_PITCH, "the map returns a slice pitch")

    def _enqueue_map(self, queue: Queue, blocking: bool) -> Event:
        pitches = self._answers.at(), self._answers.at(8) if self._ask_slice else None
        return queue.enqueue(
            "clEnqueueMapImage", self._mem, blocking, self.mode, *self.box, *pitches, creates=self.name
        )
