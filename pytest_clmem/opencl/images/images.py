"""An image together with what it should contain.

Writers and readers are those of buffers: WRITE and READ move pixels from and to the host, and COPY and KERNEL from
and to a buffer.
"""

from __future__ import annotations

from typing import Any

import pyopencl as cl
from numpy.typing import NDArray

from pytest_clmem.model.constants import MapFlag, MemFlag, MigrateFlag
from pytest_clmem.model.errors import IllegalUse, Unsupported
from pytest_clmem.model.flags import flags_label, host_reads, uses_host_pointer
from pytest_clmem.model.pixels import Box, ImageType, Patch
from pytest_clmem.model.record import Pointer
from pytest_clmem.model.shapes import Reader, Triple, Writer
from pytest_clmem.opencl import patterns
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.host import Block
from pytest_clmem.opencl.images.storage import Storage
from pytest_clmem.opencl.images.views import ImageView
from pytest_clmem.opencl.queues import Event, Queue
from pytest_clmem.opencl.writers import held_up

Part = Patch | tuple[Triple, Triple]  # a shape, or (origin, region) as the calls take them

_WAYS = ("KERNEL", "WRITE", "READ", "COPY", "MAP")


class Image:
    def __init__(self, case: Case, name: str, flags: MemFlag, storage: Storage, host_block: Block | None) -> None:
        self.case = case
        self.name = name
        self.flags = flags  # those in force, inherited ones included
        self.storage = storage
        self.layout = storage.layout
        self.host_block = host_block  # what the image, or its buffer, was created from
        case.ledger.releases[name] = self._release

    @property
    def cl(self) -> cl.Image:
        """The same image for pyopencl. Commands made through that are neither recorded nor modelled."""
        image = cl.Image.from_int_ptr(self.case.calls.values[self.name])
        assert isinstance(image, cl.Image)
        return image

    @property
    def expected(self) -> NDArray[Any]:
        """A copy of what the image should hold, indexed [z, y, x, channel] less the coordinates that it lacks."""
        whole = self.box()
        return self._as_pixels(patterns.render(self.storage.packed(whole), self.layout.packed_size(whole.extent)))

    def to_numpy(self) -> NDArray[Any]:
        """What the image really holds now, whatever its flags."""
        return self._as_pixels(self._fetch(self._plain_reader(), self.box(), self.case.default_queue).array.copy())

    def array_shape(self, box: Box) -> tuple[int, ...]:
        return *box.extent[self.layout.type.dimensions - 1 :: -1], self.layout.format.channels

    def box(self, part: Part = Patch.WHOLE) -> Box:
        extent = self.layout.extent
        if isinstance(part, Patch):
            return part.within(extent)
        box = Box(*part)
        lengths = {len(box.origin), len(box.extent)}
        if lengths != {3} or any(at < 0 or n < 1 or at + n > most for at, n, most in zip(*box, extent, strict=True)):
            raise IllegalUse(f"Origin {box.origin} and region {box.extent} do not lie in an image of {extent}.")
        return box

    def host_pointer(self, offset: int = 0) -> Pointer:
        """The address `offset` bytes past that which the first pixel was created from."""
        if self.host_block is None:
            raise IllegalUse(f"A {flags_label(self.flags)} image has no host pointer.")
        return self.host_block.at(self.storage.origin + offset)

    def map(
        self,
        mode: int,
        part: Part = Patch.WHOLE,
        *,
        on: Queue | None = None,
        blocking: bool = True,
        slice_pitch: bool = True,
    ) -> ImageView:
        """Map a box. An image without slices need not ask for the `slice_pitch`."""
        queue, ask = on or self.case.default_queue, slice_pitch or self.layout.type.has_slices
        return ImageView(self, MapFlag(mode), self.box(part), queue, blocking, ask)

    def write(
        self, by: Writer = Writer.COPY, part: Part = Patch.WHOLE, *, on: Queue | None = None, slowly: bool = False
    ) -> Event:
        """Enqueue a command that stores fresh pixels. `slowly` keeps it unfinished for a few milliseconds."""
        self._demand(by)
        case, box, queue = self.case, self.box(part), on or self.case.default_queue
        if by is Writer.MAP:
            view = self.map(MapFlag.READ | MapFlag.WRITE if host_reads(self.flags) else MapFlag.WRITE, box, on=queue)
            view.store_fresh_bytes()
            return view.unmap(held_up(queue.plain, slowly))
        block = case.host.holding(self.storage.renew(box, case.host), self.layout.packed_size(box.extent))
        if by is Writer.WRITE:
            return held_up(queue, slowly).enqueue("clEnqueueWriteImage", self.name, False, *box, 0, 0, block.at())
        source, queue = case.scratch_buffer(block.size, block), held_up(queue, slowly)
        if by is Writer.COPY:
            return queue.enqueue("clEnqueueCopyBufferToImage", source, self.name, 0, *box)
        return self._launch(queue, "store", self.name, source, box)

    def assert_contents(self, seen_by: Reader | None = None, *, on: Queue | None = None) -> None:
        """Compare all defined pixels."""
        by, whole, queue = seen_by or self._plain_reader(), self.box(), on or self.case.default_queue
        self._demand(by)
        if by is Reader.MAP:
            with self.map(MapFlag.READ, on=queue) as view:
                view.assert_current()
            return
        landed, where = self._fetch(by, whole, queue).at(), self.storage.whereabouts(self.name, whole)
        self.case.host.check(landed, self.storage.packed(whole), f"{self.name} seen by {by.name.lower()}", where)

    def migrate(self, flags: int = 0, *, on: Queue | None = None) -> Event:
        event = (on or self.case.default_queue).enqueue("clEnqueueMigrateMemObjects", 1, (self.name,), flags)
        if flags & MigrateFlag.CONTENT_UNDEFINED:
            self.storage.forget(self.box())
        return event

    def _fetch(self, by: Reader, box: Box, queue: Queue) -> Block:
        block = self.case.host.allocate(self.layout.packed_size(box.extent))
        if by is Reader.READ:
            queue.enqueue("clEnqueueReadImage", self.name, True, *box, 0, 0, block.at())
            return block
        # Zeroed, since recycled device memory could hold the expected bytes from an earlier look.
        scratch = self.case.scratch_buffer(block.size, block)
        if by is Reader.COPY:
            queue.enqueue("clEnqueueCopyImageToBuffer", self.name, scratch, *box, 0)
        else:
            self._launch(queue, "load", scratch, self.name, box)
        queue.plain.enqueue("clEnqueueReadBuffer", scratch, True, 0, block.size, block.at())
        return block

    def _launch(self, queue: Queue, verb: str, target: str, source: str, box: Box) -> Event:
        pixel, (width, height, depth) = self.layout.format, box.extent
        job = (*box.origin, width, height, pixel.channels, pixel.channel_size, 0)
        arguments = ("mem", target, "w"), ("mem", source, "r"), ("uints", job)
        return queue.launch("images", f"{verb}_{self.layout.type.name.lower()}", arguments, (height, depth))

    def _plain_reader(self) -> Reader:
        return Reader.READ if host_reads(self.flags) else Reader.COPY

    def _as_pixels(self, data: NDArray[Any]) -> NDArray[Any]:
        return data.view(f"u{self.layout.format.channel_size}").reshape(self.array_shape(self.box()))

    def _demand(self, by: Reader | Writer) -> None:
        if by.name not in _WAYS or not by.suits(self.flags):
            raise IllegalUse(f"{by} cannot be used on a {flags_label(self.flags)} image.")
        writes_3d = by is Writer.KERNEL and self.layout.type is ImageType.IMAGE3D
        if writes_3d and not self.case.device.has("cl_khr_3d_image_writes"):
            raise Unsupported("cl_khr_3d_image_writes")

    def _release(self) -> None:
        if self.host_block and uses_host_pointer(self.flags):
            self.case.keep_until_deleted(self.name, self.host_block)
        self.case.calls.call("clReleaseMemObject", self.name)
