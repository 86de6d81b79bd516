"""Command queues and events."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pytest_clmem.model.constants import RESOURCE_CODES, Code, EventInfo, c_name
from pytest_clmem.model.errors import IllegalUse, Inconclusive
from pytest_clmem.model.record import Operand
from pytest_clmem.opencl.calls import Refused
from pytest_clmem.opencl.rig import Bench

if TYPE_CHECKING:
    from pytest_clmem.opencl.case import Case


@dataclass(frozen=True)
class Context:
    name: str
    bench: Bench

    def device(self, index: int = 0) -> str:
        return f"{self.name}_device{index}"


@dataclass(frozen=True)
class Queue:
    """Where a command goes and what it waits for. Commands take one as `on=`."""

    case: Case
    context: Context
    name: str
    wait: tuple[Event, ...] = ()
    gives_events: bool = True

    def after(self, *events: Event, flush: bool = True) -> Queue:
        """This queue with a wait list. Other queues that the events come from are flushed, as they must be."""
        if any(event.name is None for event in events):
            raise IllegalUse("A command that was enqueued without `on=` has no event to wait for.")
        others = {event.queue.name: event.queue for event in events if event.queue}
        for name, queue in others.items():
            if flush and name != self.name:
                queue.flush()
        return replace(self, wait=events)

    @property
    def plain(self) -> Queue:
        """This queue with no wait list."""
        return replace(self, wait=()) if self.wait else self

    def enqueue(self, op: str, *args: Any, creates: str | None = None) -> Event:
        """Make an enqueue call; `args` are those between the queue and the wait list."""
        event, wait = self._new_event(), self._wait_list()
        tail = (True,) if creates else ()
        self.case.calls.call(op, self.name, *args, len(self.wait), wait, event.name, *tail, creates=creates)
        return self._made(event)

    def launch(
        self, program: str, kernel: str, arguments: tuple[tuple[Any, ...], ...], global_size: tuple[int, ...]
    ) -> Event:
        event, bench = self._new_event(), self.context.bench
        self.case.calls.launch(bench, self.name, program, kernel, arguments, global_size, self._wait_list(), event.name)
        return self._made(event)

    def marker(self) -> Event:
        return self.enqueue("clEnqueueMarkerWithWaitList")

    def barrier(self) -> Event:
        return self.enqueue("clEnqueueBarrierWithWaitList")

    def flush(self) -> None:
        self.case.calls.call("clFlush", self.name)

    def finish(self) -> None:
        self.case.calls.call("clFinish", self.name)
        self.case.ledger.unmaps_pending = False

    def release(self) -> None:
        del self.case.ledger.queues[self.name]
        self.case.calls.call("clReleaseCommandQueue", self.name)

    def _wait_list(self) -> tuple[str, ...] | None:
        return tuple([str(event.name) for event in self.wait]) or None

    def _new_event(self) -> Event:
        return Event(self.case, self.case.calls.new_name("event") if self.gives_events else None, self)

    def _made(self, event: Event) -> Event:
        if event.name:
            self.case.ledger.events.append(event.name)
        return event


@dataclass(frozen=True)
class Event:
    """A command's event, or a user event. A command on the case's default queue asks the driver for none."""

    case: Case
    name: str | None
    queue: Queue | None

    def wait(self) -> None:
        if self.name is None and self.queue:
            self.queue.finish()
            return
        try:
            self.case.calls.call("clWaitForEvents", 1, (self.name,))
            self.case.ledger.unmaps_pending = False
        except Refused as refusal:
            failed = refusal.status == Code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            if failed and (status := self.case.host.value(self.status())) in RESOURCE_CODES:
                raise Inconclusive(f"A command ran out of resources ({c_name(Code, status)}).") from None
            raise

    def status(self) -> Operand:
        return self.case.query("clGetEventInfo", self.name, EventInfo.COMMAND_EXECUTION_STATUS, "cl_int")

    def set(self, status: int = 0) -> None:
        """Complete a user event, or fail it with a negative status."""
        self.case.ledger.unset_events.remove(str(self.name))
        self.case.spent |= status < 0
        self.case.calls.call("clSetUserEventStatus", self.name, status)
