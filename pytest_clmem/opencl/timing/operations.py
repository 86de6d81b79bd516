"""The single commands that are timed. Before each round, the side that the bytes come from is given new ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from pytest_clmem.model.constants import MapFlag, MigrateFlag
from pytest_clmem.model.errors import Unsupported
from pytest_clmem.model.timing_plan import MODES, NON_BLOCKING, STORAGE_FLAGS, Timing
from pytest_clmem.opencl.queues import Queue
from pytest_clmem.opencl.timing.payloads import PIECE, demand_equal
from pytest_clmem.opencl.timing.scripts import Script
from pytest_clmem.opencl.timing.specimens import Specimen, host_memory


class Operation(Protocol):
    """In a `whole` round, every byte is checked; in the others, enough to see that the work was done."""

    def prepare(self, whole: bool) -> Script: ...

    def check(self, whole: bool) -> None: ...


class _OnBuffer:
    def __init__(self, queue: Queue, timing: Timing) -> None:
        needs_1_2 = timing.line.operation in ("fill", "migrate") or "INVALIDATE" in timing.line.variant
        if needs_1_2 and queue.case.device.version < (1, 2):
            raise Unsupported("OpenCL 1.2")
        self.queue = queue
        self.size = timing.size
        self.variant = timing.line.variant
        self.flags = STORAGE_FLAGS[timing.line.storage]
        self.what = f"after the timed {timing.line.operation}"
        self.buffer = Specimen.create(queue, self.flags, self.size)
        self.payload = self.buffer.payload
        self.set_up()

    def set_up(self) -> None:
        self.buffer.upload()

    def check(self, whole: bool) -> None:
        self.buffer.check(whole, self.what)


class _Transfer(_OnBuffer):
    def set_up(self) -> None:
        self.host = host_memory(self.queue, self.variant.removesuffix(NON_BLOCKING), self.size)
        self.memory = self.buffer.view(self.host)

    def command(self, op: str) -> Script:
        blocking = not self.variant.endswith(NON_BLOCKING)
        return Script(self.queue).enqueue(op, self.buffer.name, blocking, 0, self.size, self.host).finish()


class Write(_Transfer):
    def prepare(self, whole: bool) -> Script:
        self.buffer.dirty_on_device()
        self.payload.advance()
        self.payload.store(self.memory, whole)
        return self.command("clEnqueueWriteBuffer")


class Read(_Transfer):
    def set_up(self) -> None:
        super().set_up()
        self.buffer.upload()

    def prepare(self, whole: bool) -> Script:
        self.buffer.dirty_on_device()
        return self.command("clEnqueueReadBuffer")

    def check(self, whole: bool) -> None:
        self.payload.check(self.memory, whole, self.what)


class _Mapping(_OnBuffer):
    def use_map(self, whole: bool) -> None:
        """Do all that the mode allows."""
        mode, memory = MODES[self.variant], self.buffer.view(self.buffer.mapped)
        invalidates = mode == MapFlag.WRITE_INVALIDATE_REGION
        if not invalidates:
            self.payload.check(memory, whole, f"seen through a {self.variant} map")
        if mode != MapFlag.READ:
            self.payload.advance()
            self.payload.store(memory, whole and invalidates)


class Map(_Mapping):
    def prepare(self, whole: bool) -> Script:
        self.buffer.dirty_on_device()
        return self.buffer.add_map(Script(self.queue), MODES[self.variant]).finish()

    def check(self, whole: bool) -> None:
        try:
            self.use_map(whole)
        finally:
            self.buffer.unmap()
        super().check(whole and self.variant != "READ")


class Unmap(_Mapping):
    def prepare(self, whole: bool) -> Script:
        self.buffer.dirty_on_device()
        self.buffer.map(MODES[self.variant])
        try:
            self.use_map(whole and MODES[self.variant] == MapFlag.WRITE_INVALIDATE_REGION)
        except Exception:
            self.buffer.unmap()
            raise
        return self.buffer.add_unmap(Script(self.queue)).finish()


class Copy(_OnBuffer):
    def set_up(self) -> None:
        super().set_up()
        self.target = Specimen.create(self.queue, self.flags, self.size)

    def prepare(self, whole: bool) -> Script:
        self.buffer.dirty_on_device()
        command = "clEnqueueCopyBuffer", self.buffer.name, self.target.name, 0, 0, self.size
        return Script(self.queue).enqueue(*command).finish()

    def check(self, whole: bool) -> None:
        self.target.check(whole, self.what, self.payload)


class Fill(_OnBuffer):
    def set_up(self) -> None:
        self.pattern = self.queue.case.host.allocate(16)

    def prepare(self, whole: bool) -> Script:
        self.buffer.dirty_on_device()
        self.payload.advance()
        self.pattern.array[:] = self.payload.stamp
        command = "clEnqueueFillBuffer", self.buffer.name, self.pattern.at(), self.pattern.size, 0, self.size
        return Script(self.queue).enqueue(*command).finish()

    def check(self, whole: bool) -> None:
        for offset in range(0, self.size, PIECE) if whole else [self.size - 1]:
            found = self.buffer.read(offset, min(PIECE, self.size - offset))
            demand_equal(found, self.payload.stamp, self.what, offset)


class Migrate(_OnBuffer):
    def prepare(self, whole: bool) -> Script:
        if self.variant == "to-host":
            self.buffer.dirty_on_device()
            return self.buffer.add_migration(Script(self.queue), MigrateFlag.HOST).finish()
        with self.buffer.mapping(MapFlag.WRITE) as memory:
            self.payload.advance()
            self.payload.store(memory, whole=False)
        self.buffer.migrate(MigrateFlag.HOST)
        return self.buffer.add_migration(Script(self.queue), 0).finish()


COMMANDS: dict[str, Callable[[Queue, Timing], Operation]] = {
    "write": Write,
    "read": Read,
    "map": Map,
    "unmap": Unmap,
    "copy": Copy,
    "fill": Fill,
    "migrate": Migrate,
}
