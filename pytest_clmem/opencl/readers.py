"""Each way of looking at a buffer's bytes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pytest_clmem.model.constants import MapFlag
from pytest_clmem.model.contents import Region
from pytest_clmem.model.shapes import Reader, folded
from pytest_clmem.opencl.host import Block
from pytest_clmem.opencl.launches import copy_by_kernel
from pytest_clmem.opencl.modelled import Modelled
from pytest_clmem.opencl.queues import Event, Queue
from pytest_clmem.opencl.views import RangeView
from pytest_clmem.opencl.writers import CORNER, TIGHT

if TYPE_CHECKING:
    from pytest_clmem.opencl.buffers import Buffer


class Reading:
    """A look at a buffer that has been enqueued. `event` is that of the command which touches the buffer."""

    def __init__(
        self,
        buffer: Modelled,
        by: Reader,
        region: Region,
        event: Event,
        landing: Block | RangeView,
        collect: Callable[[], object] = lambda: None,
        *,
        complete: bool = False,
    ) -> None:
        self.event = event
        self.landing = landing  # where the bytes reach the host
        self._buffer = buffer
        self._by = by
        self._region = region
        self._collect = collect
        self._complete = complete
        self.expect_current()

    def expect_current(self) -> None:
        """Expect today's contents: for a command that was held back while later ones ran."""
        self._runs = self._buffer.runs(self._region)
        self._where = self._buffer.whereabouts(self._region.offset)

    def verify(self, *, wait: bool = True) -> None:
        """Compare the bytes. Without `wait`, the case has already made sure that the command is complete."""
        self._arrive(wait)
        what = f"{self._buffer.name} seen by {self._by.name.lower().replace('_', ' ')}"
        self._buffer.case.host.check(self.landing.at(), self._runs, what, self._where)
        if isinstance(self.landing, RangeView):
            unmapped = self.landing.unmap()
            if unmapped.name:
                unmapped.wait()

    def fetch(self) -> NDArray[np.uint8]:
        self._arrive(wait=True)
        return self.landing.array.copy()

    def _arrive(self, wait: bool) -> None:
        if wait and not self._complete:
            self.event.wait()
        self._collect()


def start_reading(buffer: Buffer, by: Reader, region: Region, queue: Queue, blocking: bool) -> Reading:
    if by is Reader.MAP:
        view = buffer.map(MapFlag.READ, region, on=queue, blocking=blocking)
        return Reading(buffer, by, region, view.event, view, complete=blocking)
    if by not in (Reader.READ, Reader.READ_RECT):
        return read_through_scratch(buffer, by, region, queue)
    block = buffer.case.host.allocate(region.size)
    if by is Reader.READ:
        event = queue.enqueue("clEnqueueReadBuffer", buffer.name, blocking, *region, block.at())
    else:
        rectangle = (region.offset, 0, 0), CORNER, folded(region.size), *TIGHT
        event = queue.enqueue("clEnqueueReadBufferRect", buffer.name, blocking, *rectangle, block.at())
    return Reading(buffer, by, region, event, block, complete=blocking)


def read_through_scratch(buffer: Buffer, by: Reader, region: Region, queue: Queue, unit: int = 1) -> Reading:
    """Have the device copy the bytes to a buffer with no restrictions; a kernel does so `unit` bytes at a time."""
    offset, size = region
    block = buffer.case.host.allocate(size)
    # Zeroed, since recycled device memory could hold the expected bytes from an earlier look.
    scratch = buffer.case.scratch_buffer(size, block)
    if by is Reader.KERNEL:
        event = copy_by_kernel(queue, ("mem", scratch), 0, ("mem", buffer.name), offset, size, unit)
    elif by is Reader.COPY:
        event = queue.enqueue("clEnqueueCopyBuffer", buffer.name, scratch, offset, 0, size)
    else:
        rectangle = (offset, 0, 0), CORNER, folded(size), *TIGHT
        event = queue.enqueue("clEnqueueCopyBufferRect", buffer.name, scratch, *rectangle)

    def collect() -> None:
        queue.plain.enqueue("clEnqueueReadBuffer", scratch, True, 0, size, block.at())

    # With no event, the command is on the in-order default queue, where the blocking read waits for it.
    return Reading(buffer, by, region, event, block, collect, complete=event.name is None)
