"""Commands whose every argument the case chooses, with the expected contents kept in step."""

from __future__ import annotations

from pytest_clmem.model.contents import Contents, Region
from pytest_clmem.model.record import Pointer
from pytest_clmem.model.shapes import PAGE, Grid, Reader, Triple
from pytest_clmem.opencl import writers
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.host import Block, Whereabouts
from pytest_clmem.opencl.launches import copy_by_kernel
from pytest_clmem.opencl.modelled import Part
from pytest_clmem.opencl.queues import Event, Queue
from pytest_clmem.opencl.readers import Reading, read_through_scratch
from pytest_clmem.opencl.views import View


class HostData:
    """Host memory full of fresh bytes, together with what it should contain."""

    origin = 0

    def __init__(self, case: Case, size: int, shift: int = 0) -> None:
        self._host = case.host
        self.size = size
        self.block = case.host.allocate(size, PAGE, shift)
        self.contents = Contents(size)
        self.overwrite()

    def at(self, offset: int = 0) -> Pointer:
        return self.block.at(offset)

    def overwrite(self) -> None:
        self.contents.write(0, self.size, self._host.fresh(self.size))
        self._host.store(self.at(), self.contents.runs)

    def assert_contents(self) -> None:
        where = Whereabouts(self.block.name, 0, self.contents.earlier)
        self._host.check(self.at(), self.contents.runs, "the host's memory", where)
        self._host.check_guards(self.block)


HostSide = HostData | View  # a map of another buffer serves as host memory too


def read_into(buffer: Buffer, part: Part, target: HostSide, *, blocking: bool = True, on: Queue | None = None) -> Event:
    region = buffer.region(part)
    event = _queue(buffer, on).enqueue("clEnqueueReadBuffer", buffer.name, blocking, *region, target.at())
    _model_copy(buffer, [region.offset], target, [0], region.size)
    return event


def write_from(
    buffer: Buffer, part: Part, source: HostSide, *, blocking: bool = True, on: Queue | None = None
) -> Event:
    region = buffer.region(part)
    event = _queue(buffer, on).enqueue("clEnqueueWriteBuffer", buffer.name, blocking, *region, source.at())
    _model_copy(source, [0], buffer, [region.offset], region.size)
    return event


def copy(source: Buffer, part: Part, target: Buffer, offset: int, *, on: Queue | None = None) -> Event:
    start, size = source.region(part)
    target.region((offset, size))
    event = _queue(source, on).enqueue("clEnqueueCopyBuffer", source.name, target.name, start, offset, size)
    _model_copy(source, [start], target, [offset], size)
    return event


def kernel_copy(
    source: Buffer, part: Part, target: Buffer, offset: int, *, unit: int = 1, on: Queue | None = None
) -> Event:
    """Copy with a kernel whose elements have `unit` bytes: 1, 4, 16 or 64."""
    start, size = source.region(part)
    target.region((offset, size))
    event = copy_by_kernel(_queue(source, on), ("mem", target.name), offset, ("mem", source.name), start, size, unit)
    _model_copy(source, [start], target, [offset], size)
    return event


def kernel_read(buffer: Buffer, unit: int) -> Reading:
    """Look at every whole element of `unit` bytes with a kernel."""
    region = Region(0, buffer.size // unit * unit)
    return read_through_scratch(buffer, Reader.KERNEL, region, buffer.case.default_queue, unit)


def fill(buffer: Buffer, part: Part, pattern_size: int, *, on: Queue | None = None) -> tuple[Event, Block]:
    return writers.fill(buffer, buffer.region(part), pattern_size, _queue(buffer, on))


def read_rect(
    buffer: Buffer,
    grid: Grid,
    target: HostSide,
    host_grid: Grid,
    extent: Triple,
    *,
    blocking: bool = True,
    on: Queue | None = None,
) -> Event:
    rectangle = _rectangle(grid, host_grid, extent)
    event = _queue(buffer, on).enqueue("clEnqueueReadBufferRect", buffer.name, blocking, *rectangle, target.at())
    _model_copy(buffer, grid.rows(extent), target, host_grid.rows(extent), extent[0])
    return event


def write_rect(
    buffer: Buffer,
    grid: Grid,
    source: HostSide,
    host_grid: Grid,
    extent: Triple,
    *,
    blocking: bool = True,
    on: Queue | None = None,
) -> Event:
    rectangle = _rectangle(grid, host_grid, extent)
    event = _queue(buffer, on).enqueue("clEnqueueWriteBufferRect", buffer.name, blocking, *rectangle, source.at())
    _model_copy(source, host_grid.rows(extent), buffer, grid.rows(extent), extent[0])
    return event


def copy_rect(
    source: Buffer,
    source_grid: Grid,
    target: Buffer,
    target_grid: Grid,
    extent: Triple,
    *,
    on: Queue | None = None,
) -> Event:
    rectangle = _rectangle(source_grid, target_grid, extent)
    event = _queue(source, on).enqueue("clEnqueueCopyBufferRect", source.name, target.name, *rectangle)
    _model_copy(source, source_grid.rows(extent), target, target_grid.rows(extent), extent[0])
    return event


def _queue(buffer: Buffer, on: Queue | None) -> Queue:
    return on or buffer.case.default_queue


def _rectangle(first: Grid, second: Grid, extent: Triple) -> tuple[Triple | int, ...]:
    return first.origin, second.origin, extent, *first[1:], *second[1:]


def _located(memory: Buffer | HostSide) -> tuple[Contents, int]:
    if isinstance(memory, View):
        return memory.buffer.contents, memory.buffer.origin + memory.region.offset
    return memory.contents, memory.origin


def _model_copy(
    source: Buffer | HostSide,
    source_rows: list[int],
    target: Buffer | HostSide,
    target_rows: list[int],
    width: int,
) -> None:
    (source_contents, source_origin), (target_contents, target_origin) = _located(source), _located(target)
    target_contents.write_all(
        [
            (target_origin + to, width, source_contents.read(source_origin + start, width))
            for start, to in zip(source_rows, target_rows, strict=True)
        ]
    )
