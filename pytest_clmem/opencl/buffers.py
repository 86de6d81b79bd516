"""A buffer together with what it should contain.

Expected contents change when a command is enqueued, so a case has to order conflicting commands as it enqueued them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from pytest_clmem.model.constants import CreateType, MapFlag, MemFlag, MemInfo, MigrateFlag
from pytest_clmem.model.contents import Contents, Region
from pytest_clmem.model.errors import IllegalUse
from pytest_clmem.model.flags import flags_label, host_reads, inherited, uses_host_pointer
from pytest_clmem.model.record import Operand, Pointer
from pytest_clmem.model.shapes import Reader, Writer
from pytest_clmem.opencl.callbacks import Callback
from pytest_clmem.opencl.host import Block, Whereabouts
from pytest_clmem.opencl.modelled import Modelled, Part
from pytest_clmem.opencl.queues import Event, Queue
from pytest_clmem.opencl.readers import Reading, start_reading
from pytest_clmem.opencl.views import View
from pytest_clmem.opencl.writers import write_fresh_bytes

if TYPE_CHECKING:
    from pytest_clmem.opencl.case import Case


class Buffer(Modelled):
    def __init__(
        self,
        case: Case,
        name: str,
        flags: MemFlag,
        contents: Contents,
        *,
        host_block: Block | None = None,
        parent: Buffer | None = None,
        region: Region | None = None,
    ) -> None:
        super().__init__(case, name, flags, contents, region)
        self.host_block = host_block  # what the parent was created from
        self.parent = parent
        self._references = 1
        case.ledger.releases[name] = self._release_all

    @property
    def root(self) -> Buffer:
        return self.parent or self

    @property
    def cl(self) -> cl.Buffer:
        """The same buffer for pyopencl. Commands made through that are neither recorded nor modelled."""
        buffer = cl.Buffer.from_int_ptr(self.case.calls.values[self.name])
        assert isinstance(buffer, cl.Buffer)
        return buffer

    def host_pointer(self, offset: int = 0) -> Pointer:
        """The address that byte `offset` was created from."""
        if self.host_block is None:
            raise IllegalUse(f"A {flags_label(self.flags)} buffer has no host pointer.")
        return self.host_block.at(self.origin + offset)

    def whereabouts(self, offset: int) -> Whereabouts:
        return Whereabouts(self.root.name, self.origin + offset, self.contents.earlier)

    def sub_buffer(self, part: tuple[int, int], flags: int = 0) -> Buffer:
        region, name = self.region(part), self.case.calls.new_name("sub")
        self.case.calls.call("clCreateSubBuffer", self.name, flags, CreateType.REGION, region, True, creates=name)
        in_force = inherited(self.flags, flags)
        return Buffer(self.case, name, in_force, self.contents, host_block=self.host_block, parent=self, region=region)

    def write(
        self, by: Writer = Writer.COPY, part: Part = None, *, on: Queue | None = None, slowly: bool = False
    ) -> Event:
        """Enqueue a command that stores fresh bytes. `slowly` keeps it unfinished for a few milliseconds."""
        self._demand(by)
        return write_fresh_bytes(self, by, self.region(part), on or self.case.default_queue, slowly)

    def write_by_kernel(self, part: Part = None) -> Event:
        return self.write(Writer.KERNEL, part)

    def read(
        self, by: Reader | None = None, part: Part = None, *, on: Queue | None = None, blocking: bool = False
    ) -> Reading:
        """Enqueue a command that looks at the contents; the result's `verify()` compares them."""
        by = by or (Reader.READ if host_reads(self.flags) else Reader.COPY)
        self._demand(by)
        return start_reading(self, by, self.region(part), on or self.case.default_queue, blocking)

    def assert_contents(self, seen_by: Reader | None = None, *, on: Queue | None = None) -> None:
        """Compare all defined bytes, and those of a sub-buffer's whole parent too."""
        self.read(seen_by, on=on, blocking=True).verify()
        if self.parent and self.parent._references:
            self.parent.read(seen_by, on=on and on.plain, blocking=True).verify()

    def to_numpy(self) -> NDArray[np.uint8]:
        """What the buffer really holds now, whatever its flags."""
        return self.read(blocking=True).fetch()

    def map(self, mode: int, part: Part = None, *, on: Queue | None = None, blocking: bool = True) -> View:
        """Map a region. As a context manager, the view is ready inside the block and unmapped after it."""
        return View(self, MapFlag(mode), self.region(part), on or self.case.default_queue, blocking)

    def migrate(self, flags: int = 0, *others: Buffer, on: Queue | None = None) -> Event:
        """Migrate this buffer, and `others` in the same command."""
        buffers = (self, *others)
        names = tuple(buffer.name for buffer in buffers)
        event = (on or self.case.default_queue).enqueue("clEnqueueMigrateMemObjects", len(names), names, flags)
        if flags & MigrateFlag.CONTENT_UNDEFINED:
            for buffer in buffers:
                buffer.expect(buffer.region(), ())
        return event

    def info(self, name: MemInfo, c_type: str) -> Operand:
        return self.case.query("clGetMemObjectInfo", self.name, name, c_type)

    def info_size(self, name: MemInfo) -> Operand:
        return self.case.query_size("clGetMemObjectInfo", self.name, name)

    def on_deletion(self, user_data: Pointer | None = None, room: int = 0) -> Callback:
        callback = self.case.callback(room=room)
        self.case.calls.call("clSetMemObjectDestructorCallback", self.name, callback.name, user_data)
        return callback

    def retain(self) -> None:
        self.case.calls.call("clRetainMemObject", self.name)
        self._references += 1

    def release(self) -> None:
        if not self._references:
            raise IllegalUse(f"{self.name} is already released.")
        self._references -= 1
        if not self._references:
            self.case.ledger.releases.pop(self.name, None)
            if self.host_block and not self.parent and uses_host_pointer(self.flags):
                self.case.keep_until_deleted(self.name, self.host_block)
        self.case.calls.call("clReleaseMemObject", self.name)

    def _release_all(self) -> None:
        while self._references:
            self.release()

    def _demand(self, by: Reader | Writer) -> None:
        if by is Writer.CREATION or not by.suits(self.flags):
            raise IllegalUse(f"{by} cannot be used on a {flags_label(self.flags)} buffer.")
