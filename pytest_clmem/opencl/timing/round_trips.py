"""A whole job by each strategy: the host stores every byte, a kernel changes them all, and the host loads them."""

from __future__ import annotations

from abc import ABC, abstractmethod

from pytest_clmem.model.constants import MapFlag, MemFlag
from pytest_clmem.model.sharing import Sharing
from pytest_clmem.model.timing_plan import STORAGE_FLAGS, Timing
from pytest_clmem.opencl.queues import Queue
from pytest_clmem.opencl.shared.allocating import reserve
from pytest_clmem.opencl.timing.pace import add_increment, demand_kernels
from pytest_clmem.opencl.timing.scripts import Script
from pytest_clmem.opencl.timing.specimens import Specimen, host_memory


class RoundTrip(ABC):
    def __init__(self, queue: Queue, timing: Timing) -> None:
        self.queue = queue
        self.size = timing.size
        self.storage = timing.line.storage
        self.variant = timing.line.variant
        self.byte = 0
        self.set_up()
        demand_kernels(queue.case, self.size)

    def prepare(self, whole: bool) -> Script:
        # By two, so that the last round's result is neither this round's input nor its result.
        self.byte = (self.byte + 2) % 254
        script = Script(self.queue)
        self.add_steps(script)
        return script

    def check(self, whole: bool) -> None:  # noqa: B027
        """The trip's last load has checked every byte."""

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def add_steps(self, script: Script) -> None: ...


class _WriteAndRead(RoundTrip):
    def set_up(self) -> None:
        self.buffer = Specimen.create(self.queue, 0, self.size).name
        self.host = host_memory(self.queue, self.variant, self.size)

    def add_steps(self, script: Script) -> None:
        script.store(self.host, self.byte, self.size)
        script.enqueue("clEnqueueWriteBuffer", self.buffer, False, 0, self.size, self.host)
        add_increment(script, ("mem", self.buffer), self.size)
        script.enqueue("clEnqueueReadBuffer", self.buffer, True, 0, self.size, self.host)
        script.load(self.host, self.byte + 1, self.size).finish()


class _NewBuffer(RoundTrip):
    def set_up(self) -> None:
        self.host = host_memory(self.queue, "ordinary", self.size)

    def add_steps(self, script: Script) -> None:
        context, buffer = self.queue.context.name, self.queue.case.calls.new_name("buffer")
        script.store(self.host, self.byte, self.size)
        script.call("clCreateBuffer", context, MemFlag.COPY_HOST_PTR, self.size, self.host, True, creates=buffer)
        add_increment(script, ("mem", buffer), self.size)
        script.enqueue("clEnqueueReadBuffer", buffer, True, 0, self.size, self.host)
        script.call("clReleaseMemObject", buffer)
        script.load(self.host, self.byte + 1, self.size).finish()


class _Maps(RoundTrip):
    def set_up(self) -> None:
        self.buffer = Specimen.create(self.queue, STORAGE_FLAGS[self.storage], self.size)

    def add_steps(self, script: Script) -> None:
        buffer, can_invalidate = self.buffer, self.queue.case.device.version >= (1, 2)
        buffer.add_map(script, MapFlag.WRITE_INVALIDATE_REGION if can_invalidate else MapFlag.WRITE)
        buffer.add_unmap(script.store(buffer.mapped, self.byte, self.size))
        add_increment(script, ("mem", buffer.name), self.size)
        buffer.add_map(script, MapFlag.READ)
        buffer.add_unmap(script.load(buffer.mapped, self.byte + 1, self.size)).finish()


class _SharedPointer(RoundTrip):
    def set_up(self) -> None:
        sharing = Sharing[self.storage.upper().replace("-", "_")]
        self.pointer = reserve(self.queue.case, sharing, self.size)
        self.memory = sharing.family, self.pointer

    def add_steps(self, script: Script) -> None:
        script.store(self.pointer, self.byte, self.size)
        add_increment(script, self.memory, self.size).finish()
        script.load(self.pointer, self.byte + 1, self.size)


class _SvmMaps(_SharedPointer):
    def add_steps(self, script: Script) -> None:
        script.enqueue("clEnqueueSVMMap", True, MapFlag.WRITE_INVALIDATE_REGION, self.pointer, self.size)
        script.store(self.pointer, self.byte, self.size).enqueue("clEnqueueSVMUnmap", self.pointer)
        add_increment(script, self.memory, self.size)
        script.enqueue("clEnqueueSVMMap", True, MapFlag.READ, self.pointer, self.size)
        script.load(self.pointer, self.byte + 1, self.size).enqueue("clEnqueueSVMUnmap", self.pointer).finish()


class _UsmCopies(_SharedPointer):
    def set_up(self) -> None:
        super().set_up()
        self.host = host_memory(self.queue, "ordinary", self.size)

    def add_steps(self, script: Script) -> None:
        script.store(self.host, self.byte, self.size)
        script.enqueue("clEnqueueMemcpyINTEL", False, self.pointer, self.host, self.size)
        add_increment(script, self.memory, self.size)
        script.enqueue("clEnqueueMemcpyINTEL", True, self.host, self.pointer, self.size)
        script.load(self.host, self.byte + 1, self.size).finish()


_BY_VARIANT: dict[str, type[RoundTrip]] = {
    "ordinary": _WriteAndRead,
    "pinned": _WriteAndRead,
    "create": _NewBuffer,
    "map": _Maps,
    "direct": _SharedPointer,
    "memcpy": _UsmCopies,
}


def round_trip(queue: Queue, timing: Timing) -> RoundTrip:
    strategy = _SvmMaps if timing.line.storage == "svm-coarse" else _BY_VARIANT[timing.line.variant]
    return strategy(queue, timing)
