"""A buffer to measure with, and the untimed things that are done to it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from pytest_clmem.model.constants import MapFlag, MemFlag, ProfilingInfo, QueueFlag
from pytest_clmem.model.contents import Contents
from pytest_clmem.model.flags import takes_host_pointer
from pytest_clmem.model.record import Pointer
from pytest_clmem.model.shapes import PAGE, Writer
from pytest_clmem.model.timing_plan import WIDEST_ALIGNMENT
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.host import Block
from pytest_clmem.opencl.queues import Queue
from pytest_clmem.opencl.timing.pace import pace_of
from pytest_clmem.opencl.timing.payloads import PIECE, Bytes, Payload, bytes_at, demand_equal
from pytest_clmem.opencl.timing.scripts import Script

STAMPS_PER_ITEM = 256
TIMESTAMPS = (ProfilingInfo.QUEUED, ProfilingInfo.SUBMIT, ProfilingInfo.START, ProfilingInfo.END)


def profiling_queue(case: Case) -> Queue:
    return case.new_queue(QueueFlag.PROFILING_ENABLE)


def timestamps(case: Case, event: str) -> list[int]:
    """QUEUED, SUBMIT, START and END."""
    return [case.host.value(case.query("clGetEventProfilingInfo", event, name, "cl_ulong")) for name in TIMESTAMPS]


def host_block(case: Case, flags: int, size: int, offset: int = 0) -> Block | None:
    """What a buffer with these flags is made from: memory that is paged in, `offset` bytes past any alignment."""
    if not takes_host_pointer(flags):
        return None
    block = case.host.allocate(size, 2 * WIDEST_ALIGNMENT, offset)
    block.array[::PAGE] = 0
    return block


def host_memory(queue: Queue, kind: str, size: int) -> Pointer:
    """Memory that is "ordinary", "misaligned", or "pinned" as far as OpenCL has a way to ask for that."""
    case = queue.case
    if kind != "pinned":
        return case.host.allocate(size, PAGE, kind == "misaligned").at()
    buffer = case.buffer(size, flags=MemFlag.ALLOC_HOST_PTR, written_by=Writer.CREATION)
    return buffer.map(MapFlag.READ | MapFlag.WRITE, on=queue).at()


class Specimen:
    def __init__(self, queue: Queue, name: str, flags: int, size: int, block: Block | None) -> None:
        self.case = queue.case
        self.queue = queue
        self.plain_queue = replace(queue, gives_events=False)
        self.name = name
        self.size = size
        self.block = block
        self.buffer = Buffer(self.case, name, MemFlag(flags), Contents(size), host_block=block)
        self.payload = Payload(size, pace_of(self.case).most_stamps)
        self.mapped: Pointer = ("", 0)

    @classmethod
    def create(cls, queue: Queue, flags: int, size: int, offset: int = 0) -> Specimen:
        calls, block = queue.case.calls, host_block(queue.case, flags, size, offset)
        name = calls.new_name("buffer")
        calls.call("clCreateBuffer", queue.context.name, flags, size, block and block.at(), True, creates=name)
        return cls(queue, name, flags, size, block)

    def untimed(self) -> Script:
        return Script(self.plain_queue)

    def view(self, pointer: Pointer) -> Bytes:
        return bytes_at(self.case.calls.address(pointer), self.size)

    def add_map(self, script: Script, mode: int, size: int | None = None) -> Script:
        self.mapped = self.case.calls.new_name("map"), 0
        return script.enqueue("clEnqueueMapBuffer", self.name, True, mode, 0, size or self.size, creates=self.mapped[0])

    def add_unmap(self, script: Script) -> Script:
        return script.enqueue("clEnqueueUnmapMemObject", self.name, self.mapped)

    def add_migration(self, script: Script, flags: int) -> Script:
        return script.enqueue("clEnqueueMigrateMemObjects", 1, (self.name,), flags)

    def add_echo(self, script: Script) -> Script:
        """Add a kernel that stores the first byte plus one in the last, and the low byte of its address before it."""
        return script.launch("echo", ("mem", self.name), (self.size - 1, 0), 1)

    def map(self, mode: int) -> Bytes:
        self.add_map(self.untimed(), mode).finish().perform()
        return self.view(self.mapped)

    def unmap(self) -> None:
        self.add_unmap(self.untimed()).finish().perform()

    @contextmanager
    def mapping(self, mode: int) -> Iterator[Bytes]:
        memory = self.map(mode)
        try:
            yield memory
        finally:
            self.unmap()

    def migrate(self, flags: int) -> None:
        self.add_migration(self.untimed(), flags).finish().perform()

    def echo(self) -> None:
        self.add_echo(self.untimed()).finish().perform()

    def write(self, offset: int, data: Bytes) -> None:
        self._staging.array[: len(data)] = data
        self.plain_queue.enqueue("clEnqueueWriteBuffer", self.name, True, offset, len(data), self._staging.at())

    def read(self, offset: int, size: int) -> Bytes:
        """Valid until the next read or write."""
        self.plain_queue.enqueue("clEnqueueReadBuffer", self.name, True, offset, size, self._staging.at())
        return self._staging.array[:size]

    def upload(self) -> None:
        for offset, piece in self.payload.pieces():
            self.write(offset, piece)

    def dirty_on_device(self) -> None:
        """Have the device renew the stamps, which leaves any other copy of the buffer out of date."""
        payload = self.payload
        payload.advance()
        script = self.untimed()
        if pace_of(self.case).has_kernels:
            items = -(-payload.count // STAMPS_PER_ITEM)
            script.launch("stamp", ("mem", self.name), (self.size, payload.stride | payload.stamp), items)
        else:
            self._staging.array[: payload.count] = payload.stamps
            for n in range(payload.count):
                script.enqueue("clEnqueueFillBuffer", self.name, self._staging.at(n), 1, n * payload.stride, 1)
        script.finish().perform()

    def check(self, whole: bool, what: str, payload: Payload | None = None) -> None:
        """Read back all of the payload, or only its last stamp."""
        payload = payload or self.payload
        last = (payload.count - 1) * payload.stride
        for offset, piece in payload.pieces() if whole else [(last, payload.stamps[-1:])]:
            demand_equal(self.read(offset, len(piece)), piece, what, offset)

    @cached_property
    def _staging(self) -> Block:
        return self.case.host.allocate(min(self.size, PIECE), stem="staging")
