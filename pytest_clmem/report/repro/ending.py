"""Gives a record the end that it would have had on a correct driver.

What a case did after a call went wrong suits only the faulty driver, and after a crash it did nothing at all.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from pytest_clmem.model.record import Pointer, Step
from pytest_clmem.model.signatures import SIGNATURES
from pytest_clmem.report.repro.recording import Recording, arguments, is_call


class Ending(NamedTuple):
    steps: list[Step]
    clean_up: list[Step]  # what the record left undone
    repeatable: bool  # the driver is left fit for another round


def end_properly(recording: Recording) -> Ending:
    holdings, steps = _Holdings(), []
    for step in _up_to_the_fault(recording.steps):
        if holdings.would_drop_mapped(step):  # the case never got that map, but a correct driver gives it
            break
        holdings.take(step)
        steps.append(step)
    if holdings.is_spent:
        return Ending(steps, [], False)
    if recording.result.status == "pass":  # what it left behind, it left on purpose
        return Ending(steps, [], not (holdings.references or holdings.maps or holdings.allocations))
    return Ending(steps, list(holdings.give_back()), True)


def _up_to_the_fault(steps: list[Step]) -> Iterator[Step]:
    """The steps up to the first call that went wrong. Other threads go on until they are joined."""
    running: tuple[str, ...] = ()
    stopped: set[str] = set()
    for step in steps:
        if step.thread in stopped and step.op != "join":
            continue
        yield step
        if step.op in ("spawn", "join"):
            running = step.args[0] if step.op == "spawn" else ()
        elif is_call(step) and step.status not in step.allowed:
            stopped.add(step.thread)
        if stopped and not running:
            return
    if running:
        yield Step("join", (running,))


def _takes_effect(step: Step) -> bool:
    """Whether a correct driver accepts the call. Where it has the choice, the record decides."""
    return step.allowed == (0,) or (0 in step.allowed and step.status == 0)


class _Holdings:
    def __init__(self) -> None:
        self.is_spent = False
        self.references: Counter[str] = Counter()
        self.maps: list[tuple[str, str | None, Pointer]] = []  # queue, memory object or None for SVM, pointer
        self.allocations: dict[str, tuple[str, str]] = {}  # the call that frees each, and its context
        self._queues: dict[str, str] = {}  # with their contexts
        self._released_queues: set[str] = set()
        self._events: dict[str, None] = {}
        self._unset: dict[str, bool] = {}  # user events, and whether a legal command waits for them
        self._busy: set[str] = set()  # queues that may have unfinished commands

    def would_drop_mapped(self, step: Step) -> bool:
        mem = step.args[0] if step.op == "clReleaseMemObject" else ""
        return self.references[mem] == 1 and any(mapped == mem for _, mapped, _ in self.maps)

    def take(self, step: Step) -> None:
        if not is_call(step) or not _takes_effect(step):
            return
        args = arguments(step)
        if step.op == "launch" or step.op.startswith("clEnqueue"):
            self._enqueue(step, args)
        elif step.creates:
            self._create(step.op, step.creates, args)
        else:
            self._change(step.op, args)

    def give_back(self) -> Iterator[Step]:
        # One that only holds back a command which had to be refused is never set.
        gates = [gate for gate, awaited in self._unset.items() if awaited]
        yield from (Step("clSetUserEventStatus", (gate, 0)) for gate in gates)
        if self._busy - self._released_queues:
            yield from self._settle()
        for queue, mem, pointer in reversed(self.maps):
            op, subject = ("clEnqueueUnmapMemObject", (mem, pointer)) if mem else ("clEnqueueSVMUnmap", (pointer,))
            yield Step(op, (self._like(queue), *subject, 0, None, None))
        if self.maps:
            yield from self._settle()
        yield from (Step("clReleaseEvent", (event,)) for event in self._events)
        yield from (Step("clReleaseMemObject", (mem,)) for mem in reversed(list(self.references.elements())))
        yield from (Step(op, (context, (name, 0))) for name, (op, context) in self.allocations.items())
        yield from (Step("clReleaseCommandQueue", (queue,)) for queue in self._live_queues() if queue != self._shared)

    @property
    def _shared(self) -> str:
        return next(iter(self._queues))

    def _live_queues(self) -> list[str]:
        return [queue for queue in self._queues if queue not in self._released_queues]

    def _like(self, queue: str) -> str:
        """This queue or, once it is released, another of its context."""
        alike = [other for other in self._live_queues() if self._queues[other] == self._queues[queue]]
        return queue if queue in alike else alike[0]

    def _settle(self) -> Iterator[Step]:
        queues = self._live_queues()
        if len(queues) > 1:
            yield from (Step("clFlush", (queue,)) for queue in queues)
        yield from (Step("clFinish", (queue,)) for queue in queues)

    def _enqueue(self, step: Step, args: dict[str, Any]) -> None:
        self._busy.add(args["queue"])
        self._unset.update({gate: True for gate in args["wait"] or () if gate in self._unset})
        if args["event"]:
            self._events[args["event"]] = None
        if step.creates or step.op == "clEnqueueSVMMap":
            self.maps.append((args["queue"], args.get("mem"), (step.creates, 0) if step.creates else args["ptr"]))
        elif step.op in ("clEnqueueUnmapMemObject", "clEnqueueSVMUnmap"):
            for ended in [live for live in self.maps if live[2] == args["ptr"]][:1]:
                self.maps.remove(ended)

    def _create(self, op: str, name: str, args: dict[str, Any]) -> None:
        match SIGNATURES[op].returns:
            case "mem":
                self.references[name] = 1
            case "queue":
                self._queues[name] = args["context"]
            case "event":
                self._events[name] = None
                self._unset[name] = False
            case _:
                self.allocations[name] = "clSVMFree" if op == "clSVMAlloc" else "clMemFreeINTEL", args["context"]

    def _change(self, op: str, args: dict[str, Any]) -> None:
        match op:
            case "clFinish":
                self._busy.discard(args["queue"])
            case "clRetainMemObject":
                self.references[args["mem"]] += 1
            case "clReleaseMemObject":
                self.references -= Counter([args["mem"]])
            case "clReleaseCommandQueue":
                self._released_queues.add(args["queue"])
            case "clReleaseEvent":
                self._events.pop(args["event"], None)
                self._unset.pop(args["event"], None)
            case "clSetUserEventStatus":
                self._unset.pop(args["event"], None)
                self.is_spent |= args["status"] < 0
            case "clSVMFree" | "clMemFreeINTEL" | "clMemBlockingFreeINTEL" if args["ptr"]:
                self.allocations.pop(args["ptr"][0], None)
