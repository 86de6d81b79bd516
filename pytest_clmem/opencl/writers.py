"""Each way of storing fresh bytes in a buffer."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pytest_clmem.model.constants import MapFlag
from pytest_clmem.model.contents import Region
from pytest_clmem.model.flags import host_reads
from pytest_clmem.model.shapes import Writer, folded
from pytest_clmem.opencl.host import Block
from pytest_clmem.opencl.launches import hold_up, slow_delay, store_by_kernel
from pytest_clmem.opencl.queues import Event, Queue

if TYPE_CHECKING:
    from pytest_clmem.opencl.buffers import Buffer

CORNER = (0, 0, 0)
TIGHT = (0, 0, 0, 0)  # default pitches on both sides


def write_fresh_bytes(buffer: Buffer, by: Writer, region: Region, queue: Queue, slowly: bool) -> Event:
    if by is Writer.MAP:
        return _through_a_map(buffer, region, queue, slowly)
    if by is Writer.FILL:
        return fill(buffer, region, math.gcd(*region, 16), held_up(queue, slowly))[0]
    runs = buffer.fresh(region)
    if by is Writer.KERNEL:
        delay = slow_delay(queue) if slowly else 0
        event = store_by_kernel(queue, ("mem", buffer.name), region.offset, runs, delay)
    else:
        event = _from_block(buffer, by, region, buffer.case.host.holding(runs, region.size), queue, slowly)
    buffer.expect(region, runs)
    return event


def fill(buffer: Buffer, region: Region, pattern_size: int, queue: Queue) -> tuple[Event, Block]:
    """Fill with a fresh pattern, and return the pattern's memory too."""
    pattern, runs = buffer.fresh_pattern(region, pattern_size)
    event = queue.enqueue("clEnqueueFillBuffer", buffer.name, pattern.at(), pattern_size, *region)
    buffer.expect(region, runs)
    return event, pattern


def _from_block(buffer: Buffer, by: Writer, region: Region, block: Block, queue: Queue, slowly: bool) -> Event:
    offset, size = region
    if by in (Writer.WRITE, Writer.WRITE_RECT):
        queue = held_up(queue, slowly)
        if by is Writer.WRITE:
            return queue.enqueue("clEnqueueWriteBuffer", buffer.name, False, offset, size, block.at())
        rectangle = (offset, 0, 0), CORNER, folded(size), *TIGHT
        return queue.enqueue("clEnqueueWriteBufferRect", buffer.name, False, *rectangle, block.at())
    source = buffer.case.scratch_buffer(size, block)
    queue = held_up(queue, slowly)
    if by is Writer.COPY:
        return queue.enqueue("clEnqueueCopyBuffer", source, buffer.name, 0, offset, size)
    return queue.enqueue("clEnqueueCopyBufferRect", source, buffer.name, CORNER, (offset, 0, 0), folded(size), *TIGHT)


def _through_a_map(buffer: Buffer, region: Region, queue: Queue, slowly: bool) -> Event:
    mode = MapFlag.READ | MapFlag.WRITE if host_reads(buffer.flags) else MapFlag.WRITE
    view = buffer.map(mode, region, on=queue)
    view.store_fresh_bytes()
    return view.unmap(held_up(queue.plain, slowly))


def held_up(queue: Queue, slowly: bool) -> Queue:
    if not slowly:
        return queue
    delay = hold_up(queue)
    return queue.after(delay) if delay.name else queue
