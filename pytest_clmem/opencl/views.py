"""A mapped region of a buffer."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING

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
from pytest_clmem.opencl.queues import Event, Queue

if TYPE_CHECKING:
    from pytest_clmem.opencl.buffers import Buffer

_ALWAYS_MAPPABLE = MemFlag.USE_HOST_PTR | MemFlag.ALLOC_HOST_PTR


class View:
    def __init__(self, buffer: Buffer, mode: MapFlag, region: Region, queue: Queue, blocking: bool) -> None:
        if not may_map(buffer.flags, mode):
            raise IllegalUse(f"A {flags_label(buffer.flags)} buffer cannot be mapped for {map_label(mode)}.")
        self.buffer = buffer
        self.mode = mode
        self.region = region
        self._case = buffer.case
        self._queue = queue.plain
        self._ready = blocking
        self.name = self._case.calls.new_name("map")
        try:
            self.event = queue.enqueue("clEnqueueMapBuffer", buffer.name, blocking, mode, *region, creates=self.name)
        except Refused as refusal:
            if refusal.status == Code.MAP_FAILURE and not buffer.flags & _ALWAYS_MAPPABLE:
                raise Inconclusive("clEnqueueMapBuffer found no room for the map (CL_MAP_FAILURE).") from None
            if refusal.status == Code.INVALID_OPERATION and self._case.ledger.unmaps_pending:
                raise Doubt(
                    refusal.kind, f"{refusal.summary} (an earlier map may count until its unmap ends)"
                ) from None
            raise
        self._case.ledger.mappings.append(self)
        if mode == MapFlag.WRITE_INVALIDATE_REGION:
            buffer.expect(region, ())

    def __enter__(self) -> View:
        self.wait()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None and self in self._case.ledger.mappings:
            self.unmap()

    @property
    def array(self) -> NDArray[np.uint8]:
        """The mapped bytes themselves, valid until the unmap. Access through this is not recorded or modelled."""
        address = self._case.calls.address(self.at())
        return np.ctypeslib.as_array((ctypes.c_uint8 * self.region.size).from_address(address))

    def at(self, offset: int = 0) -> Pointer:
        if self not in self._case.ledger.mappings:
            raise IllegalUse(f"{self.name} is already unmapped.")
        return self.name, offset

    def wait(self) -> None:
        if not self._ready:
            self.event.wait()
            self._ready = True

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
            return (on or self._queue).enqueue("clEnqueueUnmapMemObject", self.buffer.name, pointer)
        except Refused:
            self._case.abandon_objects()
            raise
