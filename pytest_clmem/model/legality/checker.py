"""Walks a record, step by step."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Sequence

from pytest_clmem.model.constants import EventInfo, MemFlag, Progress, QueueFlag
from pytest_clmem.model.legality.breaches import Breach, Breaches
from pytest_clmem.model.legality.calls import Call, Moment, PointerArgument
from pytest_clmem.model.legality.commands import Commands
from pytest_clmem.model.legality.handles import Handles
from pytest_clmem.model.legality.memory import MemObject, Sharing
from pytest_clmem.model.legality.pointer_rules import PointerRules, access_at
from pytest_clmem.model.legality.spans import Spans, span, union
from pytest_clmem.model.legality.timeline import Command, Queue, Timeline
from pytest_clmem.model.record import C_TYPES, Operand, Pointer, Step
from pytest_clmem.model.signatures import SIGNATURES

# A request to be refused for a size like SIZE_MAX cannot come with that much host memory.
_LARGEST_SUPPLIABLE = 1 << 26
_USM_SHARING = {
    "clHostMemAllocINTEL": Sharing.FINE,
    "clSharedMemAllocINTEL": Sharing.FINE,
    "clDeviceMemAllocINTEL": Sharing.DEVICE,
}


def check_record(steps: Sequence[Step]) -> list[Breach]:
    """Return every undefined use that the record shows, in the order of its steps."""
    return _Checker().check(steps)


class _Checker:
    def __init__(self) -> None:
        self._breaches = Breaches()
        self._timeline = Timeline(self._breaches)
        self._handles = Handles(self._breaches, self._timeline)
        self._pointers = PointerRules(self._breaches)
        self._commands = Commands(self._breaches, self._timeline, self._handles, self._pointers)
        # What calls without effect returned. Tidying these away, should a driver have made them, is no breach.
        self._void: set[str | None] = set()
        self._callbacks: defaultdict[str, list[Command | MemObject]] = defaultdict(list)
        self._captures: dict[str, tuple[Pointer, int]] = {}

    def check(self, steps: Sequence[Step]) -> list[Breach]:
        for index, step in enumerate(steps):
            self._timeline.begin(index, step.thread)
            if step.op in SIGNATURES or step.op == "launch":
                self._call(Call(step))
            else:
                self._host_step(step)
        self._timeline.end()
        for loan in self._handles.loans:
            self._pointers.abandon_stores(loan)
        return self._breaches.in_order()

    def _report(self, point: str, sentence: str) -> None:
        self._breaches.add(point, self._timeline.now.step, sentence)

    def _host_step(self, step: Step) -> None:
        match step.op, step.args:
            case "allocate", (size, *_):
                self._handles.add_block(step.creates or "", size)
            case "store" | "check", (pointer, runs, *_):
                self._touch(pointer, union((run[0], run[0] + run[1]) for run in runs), step.op == "store")
            case "gather" | "scatter", (packed, spaced, (width, rows, slices), *_):
                self._touch(packed, span(0, width * rows * slices), step.op == "gather")
                # The record lacks the driver's pitches, so the first row stands for all.
                self._touch(spaced, span(0, width), step.op == "scatter")
            case "require", (left, _, right, _):
                self._evaluate(left)
                self._evaluate(right)
            case "clock", (pointer,):
                self._touch(pointer, span(0, 8), writes=True)
            case "capture", (block, source, size):
                self._captures[block] = (source, size)
            case "await", (block, _):
                self._await(block)
            case "spawn", (threads,):
                self._timeline.spawn(threads)
            case "join", (threads,):
                self._timeline.join(threads)

    def _evaluate(self, operand: Operand) -> None:
        match operand:
            case ("load", pointer, c_type):
                self._touch(pointer, span(0, struct.calcsize(C_TYPES[c_type])), writes=False)
            case (_, left, right):
                self._evaluate(left)
                self._evaluate(right)

    def _touch(self, pointer: Pointer, spans: Spans, writes: bool) -> None:
        name = pointer[0]
        if spans and self._can_follow([name]):
            self._check_room(pointer, spans[0][0], spans[-1][1])
            access = access_at(name, self._handles.place(pointer), spans, writes)
            self._pointers.by_host(self._timeline.now, access)

    def _await(self, block: str) -> None:
        """A wait for a callback that cannot run yet just times out, and teaches the host nothing."""
        ran = False
        for subject in self._callbacks[block]:
            if isinstance(subject, MemObject) and subject.is_dropped:
                self._handles.learn_deleted(subject)
                ran = True
            elif isinstance(subject, Command) and not subject.is_held:
                if not subject.is_flushed:
                    self._report("U-NO-FLUSH", f"It waits for step {subject.step}, whose queue was not flushed.")
                self._timeline.learn_of([subject])
                ran = True
        if ran and block in self._captures:
            source, size = self._captures.pop(block)
            self._touch(source, span(0, size), writes=False)

    def _can_follow(self, names: list[str]) -> bool:
        if self._void.intersection(names):
            return False
        for name in names:
            self._handles.check_alive(name)
        return all(map(self._handles.exists, names))

    def _check_room(self, pointer: Pointer, start: int, end: int) -> None:
        place = self._handles.place(pointer)
        if place.offset + start < 0 or place.offset + end > place.area.size:
            point = "U-MAP-OUTSIDE" if place.mapping else "U-SHORT-HOST"
            needed = f"bytes {pointer[1] + start} to {pointer[1] + end}"
            self._report(point, f"It needs {needed} of {pointer[0]}, which does not reach that far.")

    def _call(self, call: Call) -> None:
        if call.new_event and call.new_event in (call["wait"] or ()):
            self._report("U-EVENT-ALIAS", f"Its new event, {call.new_event}, overwrites part of its wait list.")
            return
        can_follow = self._can_follow(list(call.names_used()))
        pointers = call.pointer_arguments(self._handles) if can_follow else []
        for pointer, box, _, _ in pointers:
            # The driver knows the size of shared memory, so with that a call may be meant to be refused.
            is_suppliable = box.end <= _LARGEST_SUPPLIABLE and not self._handles.place(pointer).area.allocation
            if box.end and (call.takes_effect or is_suppliable):
                self._check_room(pointer, box.start, box.end)
        if can_follow and call.takes_effect:
            self._carry_out(call, pointers)
        else:
            self._void.update((call.step.creates, call.new_event))

    def _carry_out(self, call: Call, pointers: list[PointerArgument]) -> None:
        for pointer, box, writes, moment in pointers:
            if moment is Moment.CALL:
                self._touch(pointer, box.spans(), writes)
        if call.op == "launch" or call.op.startswith("clEnqueue"):
            self._commands.enqueue(call, [each for each in pointers if each.moment is Moment.COMMAND])
        elif call.step.creates:
            self._create(call, call.step.creates)
        else:
            self._synchronize(call)
            self._count_references(call)

    def _create(self, call: Call, name: str) -> None:
        handles = self._handles
        match call.op:
            case "clCreateCommandQueue":
                handles.queues[name] = Queue(name, not call["properties"] & QueueFlag.OUT_OF_ORDER_EXEC_MODE_ENABLE)
            case "clCreateUserEvent":
                handles.events[name] = self._timeline.user_event()
            case "clCreateBuffer" | "clCreateBufferWithProperties":
                handles.add_object(name, call["flags"], call["size"], call["ptr"])
            case "clCreateSubBuffer":
                handles.add_view(name, handles.objects[call["mem"]], call["flags"], *call["region"])
            case "clCreateImage":
                self._create_image(call, name)
            case "clSVMAlloc":
                sharing = Sharing.FINE if call["flags"] & MemFlag.SVM_FINE_GRAIN_BUFFER else Sharing.COARSE
                handles.add_allocation(name, call["size"], sharing, call["flags"])
            case _:
                handles.add_allocation(name, call["size"], _USM_SHARING[call.op])

    def _create_image(self, call: Call, name: str) -> None:
        layout = call.new_layout()
        if parent := self._handles.objects.get(call["description"][-1]):
            self._handles.add_view(name, parent, call["flags"], 0, parent.size, layout)
        elif layout:
            self._handles.add_object(name, call["flags"], layout.whole.end, call["ptr"], layout)

    def _synchronize(self, call: Call) -> None:
        timeline, queues, events = self._timeline, self._handles.queues, self._handles.events
        match call.op:
            case "clFlush":
                timeline.flush(queues[call["queue"]])
            case "clFinish":
                timeline.wait([timeline.enqueue(queues[call["queue"]], (), after_all=True)])
            case "clWaitForEvents":
                timeline.wait(events[name] for name in call["wait"])
            case "clSetUserEventStatus":
                timeline.set_user_event(events[call["event"]])
            case "clSetEventCallback" if call["status"] == Progress.COMPLETE:
                self._callbacks[call["callback"]].append(events[call["event"]])
            case "clSetMemObjectDestructorCallback":
                self._callbacks[call["callback"]].append(self._handles.objects[call["mem"]])
            case "clGetEventInfo" if call["name"] == EventInfo.COMMAND_EXECUTION_STATUS:
                self._poll(events[call["event"]])

    def _poll(self, command: Command) -> None:
        """One look at a status promises nothing. Looking again expects progress, which takes a flush."""
        if command.is_held:
            return
        if command.was_polled and not command.is_flushed:
            self._report("U-NO-FLUSH", f"It polls step {command.step}, whose queue was not flushed.")
        command.was_polled = True

    def _count_references(self, call: Call) -> None:
        match call.op:
            case "clRetainMemObject":
                self._handles.objects[call["mem"]].references += 1
            case "clReleaseMemObject":
                self._handles.release_object(call["mem"])
            case "clReleaseCommandQueue":
                self._handles.release_queue(call["queue"])
            case "clReleaseEvent":
                self._handles.release_event(call["event"])
            case "clSVMFree" | "clMemFreeINTEL" | "clMemBlockingFreeINTEL" if call["ptr"]:
                self._handles.free(call["ptr"], blocking=call.op == "clMemBlockingFreeINTEL")
