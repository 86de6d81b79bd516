"""One test's dealings with one device."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pytest_clmem.model.constants import MemFlag, QueueFlag
from pytest_clmem.model.errors import Doubt, IllegalUse, Unsupported, Violation
from pytest_clmem.model.journal import Journal
from pytest_clmem.model.record import C_TYPES, Operand
from pytest_clmem.model.shapes import PAGE, Layout, Writer
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.callbacks import Callback
from pytest_clmem.opencl.calls import Calls
from pytest_clmem.opencl.creation import create_buffer
from pytest_clmem.opencl.host import Block, Host, loaded
from pytest_clmem.opencl.ledger import Ledger
from pytest_clmem.opencl.queues import Context, Event, Queue
from pytest_clmem.opencl.rig import Rig

_ABANDONED: list[object] = []  # memory that a driver in an unknown state may still touch


class Case:
    def __init__(self, rig: Rig, journal: Journal, seed: int = 0, soak: float = 0.0, name: str = "") -> None:
        self.rig = rig
        self.device = rig.info
        self.seed = seed
        self.soak = soak
        self.spent = False  # the driver's state is undefined, so the process must not run another case
        self.known: Sequence[str] = ()  # patterns for "status: summary" of failures that the baseline expects
        self.findings: dict[str, Any] = {}  # a "timing" or a "profile", for the report
        self.calls = Calls(rig, journal)
        self.host = Host(self.calls, f"{seed} {name}")
        self.ledger = Ledger()
        self._devices = "one"
        self._callback_places = count(1)

    @cached_property
    def context(self) -> Context:
        return self._adopt_context(self._devices)

    @cached_property
    def queue(self) -> Queue:
        """The in-order queue that commands go to unless they are told otherwise."""
        name, context = self.calls.new_name("queue"), self.context
        place = self.calls.note("clCreateCommandQueue", context.name, context.device(), 0, True, creates=name)
        self.calls.journal.finish(place, 0)
        self.calls.values[name] = context.bench.handles[1]
        self.ledger.queues[name] = False
        return Queue(self, context, name)

    @cached_property
    def default_queue(self) -> Queue:
        """`queue`, used as most programs use theirs: with no events."""
        return replace(self.queue, gives_events=False)

    def buffer(
        self,
        layout: Layout | int | None = None,
        *,
        flags: int = 0,
        size: int | None = None,
        written_by: Writer | None = None,
    ) -> Buffer:
        """A buffer with known contents, given a size or a Layout.

        `written_by` is who wrote them, and that command may still be running. Writer.CREATION leaves the buffer
        unused, and so undefined unless it has a host pointer.
        """
        if not isinstance(layout, Layout):
            size = layout if size is None else size
            layout = Layout() if size is None else Layout(size)
        return create_buffer(self, layout, MemFlag(flags), written_by)

    def scratch_buffer(self, size: int, data: Block | None = None) -> str:
        """The name of an unrestricted helper buffer, whose contents are not modelled."""
        name, flags = self.calls.new_name("scratch"), MemFlag.COPY_HOST_PTR if data else 0
        self.calls.call("clCreateBuffer", self.context.name, flags, size, data and data.at(), True, creates=name)
        self.ledger.releases[name] = partial(self.calls.call, "clReleaseMemObject", name)
        return name

    def host_array(
        self, shape: int | Sequence[int], dtype: DTypeLike = np.uint8, alignment: int = PAGE, offset: int = 0
    ) -> NDArray[Any]:
        """A zeroed array that starts `offset` bytes past a multiple of `alignment`, between guard bytes."""
        if alignment < 1 or offset < 0:
            raise IllegalUse(f"An array cannot lie {offset} bytes past a multiple of {alignment}.")
        length = math.prod(shape) if isinstance(shape, Sequence) else shape
        block = self.host.allocate(int(length) * np.dtype(dtype).itemsize, alignment, offset)
        return block.array.view(dtype).reshape(shape)

    def new_queue(self, properties: int = 0, device: int = 0, context: Context | None = None) -> Queue:
        if properties & QueueFlag.OUT_OF_ORDER_EXEC_MODE_ENABLE and not self.device.has("out-of-order"):
            raise Unsupported("out-of-order queues")
        context = context or self.queue.context
        name = self.calls.new_name("queue")
        self.calls.call("clCreateCommandQueue", context.name, context.device(device), properties, True, creates=name)
        self.ledger.queues[name] = True
        return Queue(self, context, name)

    def second_device(self) -> Queue:
        """Move the case into a context with two devices, and return a queue on the second."""
        if self._devices == "one" and "context" in vars(self):
            raise IllegalUse("Ask for the second device before making any buffer or queue.")
        self._devices = self.rig.pairing()
        return self.new_queue(device=1)

    def other_context(self) -> Context:
        return self._adopt_context("other")

    def user_event(self, context: Context | None = None) -> Event:
        name = self.calls.new_name("gate")
        self.calls.call("clCreateUserEvent", (context or self.context).name, True, creates=name)
        self.ledger.events.append(name)
        self.ledger.unset_events.append(name)
        return Event(self, name, None)

    def callback(self, *, for_event: bool = False, room: int = 0) -> Callback:
        return Callback(self.calls, self.host, self._callback_places, for_event=for_event, room=room)

    def keep_until_deleted(self, mem: str, block: Block | list[Block]) -> None:
        """Hold a memory object's host storage for as long as the driver may use it."""
        if self.device.version < (1, 1):
            _ABANDONED.append(block)
            return
        callback = self.callback()
        callback.keeps = block
        self.calls.call("clSetMemObjectDestructorCallback", mem, callback.name, None)

    def query(self, op: str, subject: str | None, name: int, c_type: str) -> Operand:
        """Call one of the clGet...Info functions for a single number or handle."""
        size = np.dtype(C_TYPES[c_type].replace("N", "P")).itemsize
        block = self.host.allocate(size, stem="answer")
        self.host.store(block.at(), self.host.fresh(size))  # so that an unwritten answer is no plausible zero
        self.calls.call(op, subject, name, size, block.at(), None)
        return loaded(block.at(), c_type)

    def query_size(self, op: str, subject: str | None, name: int) -> Operand:
        """Ask one of the clGet...Info functions only how long its answer is."""
        block = self.host.holding(self.host.fresh(8), 8)
        self.calls.call(op, subject, name, 0, None, block.at())
        return loaded(block.at(), "size_t")

    def flush_all(self) -> None:
        for queue in self.ledger.queues:
            self.calls.call("clFlush", queue)

    def in_threads(self, jobs: Sequence[Callable[[], object]]) -> None:
        """Run each job on a host thread of its own."""
        names = tuple(self.calls.new_name("thread") for _ in jobs)

        def run(name: str, job: Callable[[], object]) -> None:
            self.calls.thread.name = name
            job()

        self.calls.note("spawn", names)
        with ThreadPoolExecutor(len(jobs)) as pool:
            outcomes = [pool.submit(run, name, job) for name, job in zip(names, jobs, strict=True)]
        self.calls.note("join", names)
        for outcome in outcomes:
            outcome.result()

    @contextmanager
    def only_warn(self, because: str, when: bool = True) -> Iterator[None]:
        """Within this block, a violation is a warning: the specification is unclear on the point."""
        try:
            yield
        except Violation as violation:
            if not when:
                raise
            raise Doubt(violation.kind, f"{violation.summary} ({because})", violation.detail) from None

    @contextmanager
    def aside(self) -> Iterator[Case]:
        """Another case in the same context, for work that does not belong in this one's record."""
        other = Case(self.rig, Journal())
        other._devices = self._devices
        try:
            yield other
        finally:
            other.close()

    def abandon_objects(self) -> None:
        """Release nothing at the end: there is no telling what is mapped, or what the driver has made."""
        self.calls.in_unknown_state = True

    def close(self) -> None:
        """Wait for all commands, release what the case made, and check every guard byte."""
        released = False
        try:
            if not self.spent:
                self.ledger.settle(self.calls)
            if not self.spent and not self.calls.in_unknown_state:
                self.ledger.release_all(self.calls)
                released = True
        finally:
            if not released:
                _ABANDONED.append(self.host.blocks)
            blocks, self.host.blocks, self.ledger = self.host.blocks, [], Ledger()
        if released:
            for block in blocks:
                self.host.check_guards(block)

    def _adopt_context(self, bench_name: str) -> Context:
        name = self.calls.new_name("context")
        place = self.calls.note("context", "one" if bench_name == "other" else bench_name, creates=name)
        context = Context(name, self.rig.bench(bench_name))
        self.calls.journal.finish(place, 0)
        self.calls.values[name], _, devices = context.bench.handles
        self.calls.values.update({context.device(index): handle for index, handle in enumerate(devices)})
        return context
