"""Puts each command behind the earlier ones that it conflicts with, and behind no others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from pytest_clmem.model.constants import Progress, QueueFlag
from pytest_clmem.model.contents import Region
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.launches import hold_up
from pytest_clmem.opencl.queues import Event, Queue
from pytest_clmem.sequences.script import Script, Wish, pick

_OUT_OF_ORDER = int(QueueFlag.OUT_OF_ORDER_EXEC_MODE_ENABLE)
_PROFILING = int(QueueFlag.PROFILING_ENABLE)
# Each queue's properties. The first set is one in-order queue that gives no events.
_QUEUE_SETS: tuple[tuple[int, ...], ...] = (
    (),
    (0, 0),
    (_OUT_OF_ORDER,),
    (0,),
    (0, _OUT_OF_ORDER, _PROFILING),
    (_OUT_OF_ORDER | _PROFILING, _OUT_OF_ORDER),
)


class Order(Enum):
    WAIT_LIST = auto()
    FULL_WAIT_LIST = auto()  # also what an in-order queue implies
    MARKER = auto()  # on the earlier command's queue
    MARKER_WITH_LIST = auto()
    BARRIER = auto()
    BARRIER_WITH_LIST = auto()
    LONG_WAIT_LIST = auto()  # after many events that are already complete
    GATED = auto()  # also behind user events, which are set once the command is enqueued


_ORDERS = tuple(Order)
_CROWD = 17


class Use(NamedTuple):
    """A command uses a whole object, whichever of its bytes it touches."""

    buffer: Buffer
    writes: bool

    @property
    def region(self) -> Region:
        return Region(self.buffer.origin, self.buffer.size)


class _Errand(NamedTuple):
    event: Event
    action: Callable[[], object]


class Timeline:
    def __init__(self, case: Case, script: Script) -> None:
        self._in_order: set[str] = set()
        self._queues = self._open_queues(case, script)
        self._pending: defaultdict[str, list[tuple[Region, bool, Event]]] = defaultdict(list)  # by root
        self._errands: list[_Errand] = []
        self._latest: Event | None = None
        self._gates: list[Event] = []

    def queue(self, wish: Wish) -> Queue:
        return pick(self._queues, wish.queue)

    def place(self, wish: Wish, uses: Sequence[Use], also: Sequence[Event] = ()) -> Queue:
        """The queue, with a wait list, for a command that makes these uses and must follow `also`."""
        queue, order = self.queue(wish), pick(_ORDERS, wish.order)
        needed = [*also, *(event for use in uses for event in self._conflicts(use))]
        if wish.slow:
            needed.append(hold_up(queue))
        implied = queue.name in self._in_order and order is not Order.FULL_WAIT_LIST
        events = {event.name: event for event in needed if event.name and not (implied and _is_on(event, queue))}
        awaited = list(events.values())
        if order is Order.LONG_WAIT_LIST and awaited:
            awaited[:0] = [queue.case.user_event() for _ in range(_CROWD)]
            for event in awaited[:_CROWD]:
                event.set()
        if order is Order.GATED and queue.gives_events and not wish.blocking:
            self._gates = [queue.case.user_event() for _ in range(1 + wish.queue % 2)]
            awaited += self._gates
        return _behind(queue, awaited, order) if awaited else queue

    def add(self, event: Event, uses: Sequence[Use]) -> None:
        """Note the command that `place` was asked about."""
        self._latest = event
        while self._gates:
            event.case.host.require(event.status(), ">", Progress.RUNNING, "the command has not started", "ordering")
            self._gates.pop().set()
        for use in uses:
            region, pending = use.region, self._pending[use.buffer.root.name]
            if use.writes:  # whatever follows this command follows those that it covers, too
                pending[:] = [old for old in pending if old[0].offset < region.offset or old[0].end > region.end]
            pending.append((region, use.writes, event))

    def once_complete(self, event: Event, action: Callable[[], object]) -> None:
        """Put off what the host may only do after a command, until it next has reason to wait."""
        self._errands.append(_Errand(event, action))

    def wait_for_one(self, number: int) -> None:
        if self._errands:
            event, action = self._errands.pop(-1 - number % len(self._errands))
            event.wait()
            action()
        elif self._latest:
            self._latest.wait()

    def wait_for_errands(self) -> None:
        while self._errands:
            self.wait_for_one(0)

    def finish(self, queue: Queue) -> None:
        queue.finish()
        for pending in self._pending.values():
            pending[:] = [old for old in pending if not _is_on(old[2], queue)]
        due = [errand for errand in self._errands if _is_on(errand.event, queue)]
        self._errands = [errand for errand in self._errands if not _is_on(errand.event, queue)]
        for errand in due:
            errand.action()

    def finish_all(self) -> None:
        for queue in self._queues:
            self.finish(queue)

    def _conflicts(self, use: Use) -> list[Event]:
        region, pending = use.region, self._pending[use.buffer.root.name]
        return [event for earlier, wrote, event in pending if (wrote or use.writes) and earlier.overlaps(region)]

    def _open_queues(self, case: Case, script: Script) -> list[Queue]:
        remote = [case.second_device()] if script.second_device and case.device.has("two-devices") else []
        self._in_order.update(queue.name for queue in (case.queue, *remote))
        wanted = pick(_QUEUE_SETS, script.queues) or ((0,) if remote else ())
        if not wanted:
            return [case.default_queue]
        queues: list[Queue] = []
        for number, properties in enumerate(wanted):
            if not case.device.has("out-of-order"):
                properties &= ~_OUT_OF_ORDER
            queues.append(case.new_queue(properties) if number or properties else case.queue)
            if not properties & _OUT_OF_ORDER:
                self._in_order.add(queues[-1].name)
            queues += remote
        return queues


def _is_on(event: Event, queue: Queue) -> bool:
    return event.queue is not None and event.queue.name == queue.name


def _behind(queue: Queue, events: list[Event], order: Order) -> Queue:
    if order is Order.MARKER:
        sources = {event.queue.name: event.queue.plain for event in events if event.queue}
        return queue.after(*(source.marker() for source in sources.values()))
    if order is Order.MARKER_WITH_LIST:
        return queue.after(queue.after(*events).marker())
    if order is Order.BARRIER_WITH_LIST:
        queue.after(*events).barrier()
        return queue
    if order is Order.BARRIER and any(_is_on(event, queue) for event in events):
        queue.barrier()
        events = [event for event in events if not _is_on(event, queue)]
    return queue.after(*events)
