"""Maps: what all have in common, and that of a buffer."""

from __future__ import annotations

import ctypes
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_clmem.model.constants import Code, MapFlag, MemFlag
from pytest_clmem.model.contents import Region, moved
from pytest_clmem.model.errors import Doubt, IllegalUse, Inconclusive
from pytest_clmem.model.flags import flags_label, host_reads, map_label, may_map
from pytest_clmem.model.record import Pointer
from pytest_clmem.model.shapes import Span
from pytest_clmem.opencl.calls import Refused
from pytest_clmem.opencl.host import address_of
from pytest_clmem.opencl.modelled import Modelled
from pytest_clmem.opencl.queues import Event, Queue

if TYPE_CHECKING:
    from pytest_clmem.opencl.buffers import Buffer
    from pytest_clmem.opencl.case import Case

_ALWAYS_MAPPABLE = MemFlag.USE_HOST_PTR | MemFlag.ALLOC_HOST_PTR
_Self = TypeVar("_Self", bound="Mapped")


class Mapped(ABC):
    """The life of one map, of any kind of memory."""

    def __init__(self, case: Case, mem: str, flags: int, mode: MapFlag, queue: Queue, blocking: bool) -> None:
        if not may_map(flags, mode):
            raise IllegalUse(f"A {flags_label(flags)} buffer cannot be mapped for {map_label(mode)}.")
        self.mode = mode
        self._case = case
        self._mem = mem
        self._queue = queue.plain
        self._ready = blocking
        self.name = case.calls.new_name("map")
        try:
            self.event = self._enqueue_map(queue, blocking)
        except Refused as refusal:
            if refusal.status == Code.MAP_FAILURE and not flags & _ALWAYS_MAPPABLE:
                raise Inconclusive("The driver found no room for the map (CL_MAP_FAILURE).") from None
            if refusal.status == Code.INVALID_OPERATION and case.ledger.unmaps_pending:
                raise Doubt(
                    refusal.kind, f"{refusal.summary} (an earlier map may count until its unmap ends)"
                ) from None
            raise
        case.ledger.mappings.append(self)

    def __enter__(self: _Self) -> _Self:
        self.wait()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None and self in self._case.ledger.mappings:
            self.unmap()

    def at(self, offset: int = 0) -> Pointer:
        if self not in self._case.ledger.mappings:
            raise IllegalUse(f"{self.name} is already unmapped.")
        return self.name, offset

    def wait(self) -> None:
        if not self._ready:
            self.event.wait()
            self._ready = True

    @abstractmethod
    def assert_current(self) -> None: ...

    @abstractmethod
    def store_fresh_bytes(self) -> None: ...

    def use(self) -> None:
        """Do all that the mode allows: check what is shown, then store over it."""
        if self.mode != MapFlag.WRITE_INVALIDATE_REGION:
            self.assert_current()
        if self.mode != MapFlag.READ:
            self.store_fresh_bytes()

    def unmap(self, on: Queue | None = None) -> Event:
        pointer = self.at()
        self._case.ledger.mappings.remove(self)
        self._case.ledger.unmaps_pending = True
        try:
            return self._enqueue_unmap(on or self._queue, pointer)
        except Refused:
            self._case.abandon_objects()
            raise

    @abstractmethod
    def _enqueue_map(self, queue: Queue, blocking: bool) -> Event: ...

    def _enqueue_unmap(self, queue: Queue, pointer: Pointer) -> Event:
        return queue.enqueue("clEnqueueUnmapMemObject", self._mem, pointer)


class RangeView(Mapped):
    """A map of consecutive bytes."""

    def __init__(self, buffer: Modelled, mode: MapFlag, region: Region, queue: Queue, blocking: bool) -> None:
        self.buffer = buffer
        self.region = region
        super().__init__(buffer.case, buffer.name, buffer.flags, mode, queue, blocking)
        if mode == MapFlag.WRITE_INVALIDATE_REGION:
            buffer.expect(region, ())

    @property
    def array(self) -> NDArray[np.uint8]:
        """The mapped bytes themselves, valid until the unmap. Access through this is not recorded or modelled."""
        address = self._case.calls.address(self.at())
        return np.ctypeslib.as_array((ctypes.c_uint8 * self.region.size).from_address(address))

    def assert_current(self) -> None:
        """Check what the map shows. The host may not load from a HOST_WRITE_ONLY buffer, so that is left alone."""
        if host_reads(self.buffer.flags):
            what = f"seen through a {map_label(self.mode)} map"
            runs, where = self.buffer.runs(self.region), self.buffer.whereabouts(self.region.offset)
            self._case.host.check(self.at(), runs, what, where)

    def assert_at_host_pointer(self) -> None:
        expected = address_of(self.buffer.host_pointer(self.region.offset))
        what = "the map returns the host pointer plus the offset"
        self._case.host.require(address_of(self.at()), "==", expected, what, "pointer")

    def store_fresh_bytes(self, part: Span | tuple[int, int] = Span.WHOLE) -> None:
        """Store to a part of the view, counted from the view's start."""
        offset, size = part.within(self.region.size) if isinstance(part, Span) else part
        if self.mode == MapFlag.READ or offset < 0 or offset + size > self.region.size:
            raise IllegalUse(f"{size} bytes at offset {offset} of {self.name} are not mapped for writing.")
        stored = Region(self.region.offset + offset, size)
        runs = self.buffer.fresh(stored)
        self._case.host.store(self.at(), moved(runs, offset))
        self.buffer.expect(stored, runs)


class View(RangeView):
    buffer: Buffer

    def _enqueue_map(self, queue: Queue, blocking: bool) -> Event:
        return queue.enqueue("clEnqueueMapBuffer", self._mem, blocking, self.mode, *self.region, creates=self.name)
