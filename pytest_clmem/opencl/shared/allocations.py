"""An SVM or USM allocation together with what it should contain.

Writers and readers are those of buffers: WRITE and READ are a memcpy with ordinary host memory, COPY is one with
another allocation of the same kind, and MAP is the host itself, under a map only where the memory needs one.
"""

from __future__ import annotations

import ctypes
import math

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from pytest_clmem.model.constants import Code, MapFlag, MemFlag, MigrateFlag, c_name
from pytest_clmem.model.contents import Contents, Region
from pytest_clmem.model.errors import IllegalUse, Unsupported
from pytest_clmem.model.flags import inherited
from pytest_clmem.model.record import Pointer
from pytest_clmem.model.shapes import Layout, Reader, Writer
from pytest_clmem.model.sharing import Sharing
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.calls import Refused
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.host import Block
from pytest_clmem.opencl.launches import copy_by_kernel, slow_delay, store_by_kernel
from pytest_clmem.opencl.modelled import Modelled, Part
from pytest_clmem.opencl.queues import Event, Queue
from pytest_clmem.opencl.readers import Reading
from pytest_clmem.opencl.shared.allocating import free, reserve
from pytest_clmem.opencl.shared.support import usm_version
from pytest_clmem.opencl.views import RangeView
from pytest_clmem.opencl.writers import held_up


class Allocation(Modelled):
    def __init__(self, case: Case, kind: Sharing, size: int, flags: int = 0, alignment: int = 0) -> None:
        """Memory that nothing has used yet. `flags` are MemFlag bits for SVM, and UsmFlag bits for USM."""
        name, _ = reserve(case, kind, size, flags, alignment)
        super().__init__(case, name, MemFlag(flags if kind.is_svm else 0), Contents(size))
        self.kind = kind
        self._freed = False

    def at(self, offset: int = 0) -> Pointer:
        if self._freed:
            raise IllegalUse(f"{self.name} is already freed.")
        return self.name, offset

    def host_pointer(self, offset: int = 0) -> Pointer:
        return self.at(offset)

    @property
    def address(self) -> int:
        return self.case.calls.address(self.at())

    @property
    def array(self) -> NDArray[np.uint8]:
        """The bytes themselves, for the length of the test. Access through this is not recorded or modelled."""
        self._demand_coherence()
        return np.ctypeslib.as_array((ctypes.c_uint8 * self.size).from_address(self.address))

    def pass_to(self, kernel: cl.Kernel, index: int, offset: int = 0) -> None:
        """Make a pointer into this memory an argument of a pyopencl kernel."""
        self.region((offset, 1))
        op = "clSetKernelArgSVMPointer" if self.kind.is_svm else "clSetKernelArgMemPointerINTEL"
        if status := self.case.rig.function(op)(kernel.int_ptr, index, self.address + offset):
            raise IllegalUse(f"{op} gave {c_name(Code, status)} for argument {index} of {kernel.function_name}.")

    def store_fresh_bytes(self, part: Part = None) -> None:
        """The host stores now: with no map, and without waiting for anything."""
        self._demand_coherence()
        region = self.region(part)
        runs = self.fresh(region)
        self.case.host.store(self.at(region.offset), runs)
        self.expect(region, runs)

    def assert_current(self, part: Part = None) -> None:
        """The host compares now: with no map, and without waiting for anything."""
        self._demand_coherence()
        offset = self.region(part).offset
        self.case.host.check(self.at(offset), self.runs(part), "seen by the host", self.whereabouts(offset))

    def map(self, mode: int, part: Part = None, *, on: Queue | None = None, blocking: bool = True) -> RangeView:
        """Map SVM memory. As a context manager, the view is ready inside the block and unmapped after it."""
        if not self.kind.is_svm:
            raise IllegalUse("USM has no map call.")
        return _SvmView(self, MapFlag(mode), self.region(part), on or self.case.default_queue, blocking)

    def write(
        self, by: Writer = Writer.WRITE, part: Part = None, *, on: Queue | None = None, slowly: bool = False
    ) -> Event:
        """Enqueue a command that stores fresh bytes. `slowly` keeps it unfinished for a few milliseconds."""
        self._demand(by)
        region, queue = self.region(part), on or self.case.default_queue
        if by is Writer.MAP:
            return self._write_on_the_host(region, queue, slowly)
        if by is Writer.FILL:
            return self.fill(region, math.gcd(*region, 16), on=held_up(queue, slowly))[0]
        runs = self.fresh(region)
        if by is Writer.KERNEL:
            delay = slow_delay(queue) if slowly else 0
            event = store_by_kernel(queue, (self.kind.family, self.at()), region.offset, runs, delay)
        else:
            source = self.case.host.holding(runs, region.size).at()
            if by is Writer.COPY:
                source = self._staged(queue.plain, source, region.size)
            event = self._memcpy(held_up(queue, slowly), self.at(region.offset), source, region.size)
        self.expect(region, runs)
        return event

    def fill(self, part: Part, pattern_size: int, *, on: Queue | None = None) -> tuple[Event, Block]:
        """Fill with a fresh pattern, and return the pattern's memory too."""
        region = self.region(part)
        if region.offset % pattern_size or region.size % pattern_size:
            raise IllegalUse(f"A pattern of {pattern_size} bytes does not tile {region.size} at {region.offset}.")
        pattern, runs = self.fresh_pattern(region, pattern_size)
        op = "clEnqueueSVMMemFill" if self.kind.is_svm else "clEnqueueMemFillINTEL"
        queue = on or self.case.default_queue
        event = queue.enqueue(op, self.at(region.offset), pattern.at(), pattern_size, region.size)
        self.expect(region, runs)
        return event, pattern

    def read(self, by: Reader = Reader.READ, part: Part = None, *, on: Queue | None = None) -> Reading:
        """Enqueue a command that looks at the contents; the result's `verify()` compares them."""
        self._demand(by)
        (offset, size), queue = self.region(part), on or self.case.default_queue
        if by is Reader.MAP:
            view = self.map(MapFlag.READ, part, on=queue, blocking=False)
            return Reading(self, by, view.region, view.event, view)
        block = self.case.host.allocate(size)
        if by is Reader.READ:
            return Reading(
                self, by, Region(offset, size), self._memcpy(queue, block.at(), self.at(offset), size), block
            )
        # Zeroed, since recycled memory could hold the expected bytes from an earlier look.
        scratch, family = self._staged(queue.plain, block.at(), size), self.kind.family
        if by is Reader.KERNEL:
            event = copy_by_kernel(queue, (family, scratch), 0, (family, self.at()), offset, size)
        else:
            event = self._memcpy(queue, scratch, self.at(offset), size)

        def collect() -> None:
            self._memcpy(queue.plain, block.at(), scratch, size, blocking=True)

        return Reading(self, by, Region(offset, size), event, block, collect)

    def assert_contents(self, seen_by: Reader = Reader.READ) -> None:
        """Compare all defined bytes, after the commands on the case's queue."""
        if seen_by is Reader.MAP and self.kind is not Sharing.SVM_COARSE:
            self.case.queue.finish()
            self.assert_current()
        else:
            self.read(seen_by).verify()

    def to_numpy(self) -> NDArray[np.uint8]:
        """What the memory really holds now, whatever its kind."""
        return self.read().fetch()

    def migrate(self, flags: int = 0, size: int | None = None, *, on: Queue | None = None) -> Event:
        """Migrate the first `size` bytes, or all. A driver may round the range, so none survive a discard."""
        queue, size = on or self.case.default_queue, size or self.size
        if self.kind.is_svm:
            event = queue.enqueue("clEnqueueSVMMigrateMem", 1, (self.at(),), (size,), flags)
        else:
            event = self._migrate_usm(queue, size, flags)
        if flags & MigrateFlag.CONTENT_UNDEFINED:
            self.expect(self.region(), ())
        return event

    def buffer(self, flags: int = 0, size: int | None = None) -> Buffer:
        """A CL_MEM_USE_HOST_PTR buffer over the first `size` bytes of SVM memory, or all."""
        if not self.kind.is_svm or self.kind.is_system:
            raise IllegalUse("Only memory from clSVMAlloc can be the storage of a buffer.")
        case, flags, region = self.case, int(flags) | MemFlag.USE_HOST_PTR, self.region((0, size or self.size))
        name = case.calls.new_name("buffer")
        case.calls.call("clCreateBuffer", case.context.name, flags, region.size, self.at(), True, creates=name)
        in_force = inherited(self.flags | MemFlag.USE_HOST_PTR, flags)
        return _SvmBuffer(self, name, in_force, region)

    def free(self, *, blocking: bool = False) -> None:
        """Free the memory early. Only USM's blocking free waits for the commands that use it."""
        if self.kind.is_system or (blocking and self.kind.is_svm):
            raise IllegalUse(f"OpenCL has no such call to free {self.kind.name} memory.")
        name, _ = self.at()
        self._freed = True
        free(self.case, self.kind, name, blocking)

    def _memcpy(self, queue: Queue, target: Pointer, source: Pointer, size: int, blocking: bool = False) -> Event:
        return queue.enqueue(self.kind.memcpy, blocking, target, source, size)

    def _staged(self, queue: Queue, data: Pointer, size: int) -> Pointer:
        """Other memory of this kind, which holds a copy of `data` for whatever follows on `queue`."""
        scratch = reserve(self.case, self.kind, size)
        self._memcpy(queue, scratch, data, size)
        return scratch

    def _write_on_the_host(self, region: Region, queue: Queue, slowly: bool) -> Event:
        if self.kind is Sharing.SVM_COARSE:
            view = self.map(MapFlag.READ | MapFlag.WRITE, region, on=queue)
            view.store_fresh_bytes()
            return view.unmap(held_up(queue.plain, slowly))
        queue.marker().wait()
        self.store_fresh_bytes(region)
        return queue.plain.marker()

    def _migrate_usm(self, queue: Queue, size: int, flags: int) -> Event:
        try:
            return queue.enqueue("clEnqueueMigrateMemINTEL", self.at(), size, flags)
        except Refused as refusal:
            if not flags and refusal.status == Code.INVALID_VALUE and usm_version(self.case.rig) < (1, 2):
                raise Unsupported("USM migration without flags (version 1.2 of the extension)") from None
            raise

    def _demand(self, by: Reader | Writer) -> None:
        if by is Writer.CREATION or by.name.endswith("RECT") or not by.suits(self.flags):
            raise IllegalUse(f"{by} cannot be used on {self.name}.")

    def _demand_coherence(self) -> None:
        if not self.kind.is_coherent:
            way = "inside `with memory.map(...)`" if self.kind.is_svm else "by a copy, such as `to_numpy()`"
            raise IllegalUse(f"The host can reach {self.kind.name} memory only {way}.")


class _SvmView(RangeView):
    def at(self, offset: int = 0) -> Pointer:
        super().at()
        return self.buffer.host_pointer(self.region.offset + offset)

    def _enqueue_map(self, queue: Queue, blocking: bool) -> Event:
        start = self.buffer.host_pointer(self.region.offset)
        return queue.enqueue("clEnqueueSVMMap", blocking, self.mode, start, self.region.size)

    def _enqueue_unmap(self, queue: Queue, pointer: Pointer) -> Event:
        return queue.enqueue("clEnqueueSVMUnmap", pointer)


class _SvmBuffer(Buffer):
    def __init__(self, storage: Allocation, name: str, flags: MemFlag, region: Region) -> None:
        super().__init__(storage.case, name, flags, storage.contents, region=region)
        self._storage = storage

    def host_pointer(self, offset: int = 0) -> Pointer:
        return self._storage.at(offset)


def allocate(
    case: Case, kind: Sharing, size: int = Layout.size, *, flags: int = 0, written_by: Writer | None = None
) -> Allocation:
    """Memory with known contents.

    `written_by` is who wrote them, and that command may still be running. Writer.CREATION leaves them undefined.
    """
    memory = Allocation(case, kind, size, flags)
    if written_by is None:
        memory.write().wait()
    elif written_by is not Writer.CREATION:
        memory.write(written_by)
    return memory
