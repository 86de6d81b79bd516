"""Calls that are recorded first and made afterwards, back to back, so that recording them is no part of their time."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import byref, c_int32, c_size_t, c_uint32, c_void_p, sizeof
from functools import partial
from typing import Any

from pytest_clmem.model.errors import Violation
from pytest_clmem.model.record import Pointer
from pytest_clmem.opencl.calls import enqueue_kernel
from pytest_clmem.opencl.launches import Memory
from pytest_clmem.opencl.loader import Function
from pytest_clmem.opencl.queues import Queue
from pytest_clmem.opencl.timing.payloads import bytes_at, demand_equal

PROGRAM = "timing"

_LIBC = ctypes.CDLL(None)
_MEMSET = ctypes.CFUNCTYPE(None, c_void_p, c_int32, c_size_t)(("memset", _LIBC))
_MEMCMP = ctypes.CFUNCTYPE(c_int32, c_void_p, c_void_p, c_size_t)(("memcmp", _LIBC))


class Script:
    """Add steps, `run` them under a clock, then `conclude`. A step may use what an earlier one creates."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.events: list[str] = []
        self._calls = queue.case.calls
        self._steps: list[tuple[Function, tuple[Any, ...], c_void_p | None]] = []
        self._conclusions: list[Callable[[Any], object]] = []
        self._created: dict[str, c_void_p] = {}
        self._results: list[Any] = []
        self._wrong_data: Violation | None = None

    def call(self, op: str, *args: Any, creates: str | None = None) -> Script:
        prepared = self._calls.prepare(op, *args, creates=creates)
        pairs = zip(map(self._late, args), prepared.c_args, strict=True)
        c_args = [known if late is None else late for late, known in pairs]
        result = None
        if creates:
            self._calls.values[creates] = 0
            result = self._created[creates] = c_void_p()
        return self._add(prepared.function, c_args, partial(self._calls.conclude, prepared), result)

    def enqueue(self, op: str, *args: Any, creates: str | None = None) -> Script:
        """Add a command; `args` are those between the queue and the wait list."""
        tail = (True,) if creates else ()
        return self.call(op, self.queue.name, *args, 0, None, self._new_event(), *tail, creates=creates)

    def finish(self) -> Script:
        return self.call("clFinish", self.queue.name)

    def launch(self, kernel: str, memory: Memory, job: tuple[int, int], items: int, group: int = 1) -> Script:
        """Add a kernel of the timing program. Its arguments are set now, so each launch of it must have the same."""
        calls, event = self._calls, self._new_event()
        arguments = (*memory, "rw"), ("uints", job)
        handle = self.queue.context.bench.kernel(PROGRAM, kernel, arguments)
        place = calls.note("launch", self.queue.name, PROGRAM, kernel, arguments, (items,), None, event)
        calls.demand("clSetKernelArg", calls.set_argument(handle, 1, "uints", job))
        if (buffer := self._late(memory[1])) is not None:
            setting = [handle, 0, sizeof(buffer), byref(buffer)]
            self._add(calls.rig.function("clSetKernelArg"), setting, partial(calls.demand, "clSetKernelArg"))
        else:
            calls.demand("clSetKernelArg", calls.set_argument(handle, 0, *memory))
        made = (c_void_p * 1)() if event else None

        def conclude(status: int) -> None:
            calls.journal.finish(place, status)
            calls.demand("clEnqueueNDRangeKernel", status)
            if event and made:
                calls.values[event] = made[0] or 0

        geometry = c_uint32(1), None, (c_size_t * 1)(items), (c_size_t * 1)(group)
        return self._add(enqueue_kernel(), [calls.values[self.queue.name], handle, *geometry, 0, None, made], conclude)

    def store(self, pointer: Pointer, byte: int, size: int) -> Script:
        """The host sets every byte."""
        return self._add(_MEMSET, [self._address(pointer), byte, size], bool)

    def load(self, pointer: Pointer, byte: int, size: int) -> Script:
        """The host loads every byte, and expects this one."""
        return self._add(self._load, [self._address(pointer), byte, size], bool)

    def run(self) -> None:
        results = self._results
        for function, args, created in self._steps:
            result = function(*args)
            results.append(result)
            if created is None:
                if result:
                    return
            elif result:
                created.value = result
            else:
                return

    def conclude(self) -> None:
        """Record the results, and raise for the step that failed, if one did."""
        self._record_results()
        self.queue.case.ledger.events += self.events
        if self._wrong_data:
            raise self._wrong_data

    def perform(self) -> None:
        """Run and conclude with no clock, a step at a time, so that a crash is put down to the right call."""
        for step, conclusion in list(zip(self._steps, self._conclusions, strict=True)):
            self._steps, self._conclusions = [step], [conclusion]
            self.run()
            self._record_results()
        self.conclude()

    def _record_results(self) -> None:
        try:
            for conclusion, result in zip(self._conclusions, self._results, strict=False):
                conclusion(result)
        except Exception:
            self.queue.case.abandon_objects()
            raise
        finally:
            self._steps, self._conclusions, self._results = [], [], []

    def _add(
        self, function: Function, args: list[Any], conclusion: Callable[[Any], object], created: c_void_p | None = None
    ) -> Script:
        # Numbers that already have their C types pass faster.
        if kinds := getattr(function, "argtypes", None):
            args = [kind(arg) if isinstance(arg, int) else arg for kind, arg in zip(kinds, args, strict=True)]
        self._steps.append((function, tuple(args), created))
        self._conclusions.append(conclusion)
        return self

    def _late(self, given: Any) -> c_void_p | None:
        """Where an earlier step will leave this object, or the start of this map."""
        name = given[0] if isinstance(given, tuple) and given[1:] == (0,) else given
        return self._created.get(name) if isinstance(name, str) else None

    def _address(self, pointer: Pointer) -> c_void_p:
        late = self._late(pointer)
        return c_void_p(self._calls.address(pointer)) if late is None else late

    def _new_event(self) -> str | None:
        if not self.queue.gives_events:
            return None
        self.events.append(self._calls.new_name("event"))
        return self.events[-1]

    def _load(self, start: c_void_p, byte: int, size: int) -> None:
        address = start.value or 0
        # Memory that equals itself moved up by one holds a single value.
        if ctypes.c_uint8.from_address(address).value != byte or _MEMCMP(address, address + 1, size - 1):
            try:
                demand_equal(bytes_at(address, size), byte, "the result of the timed round trip")
            except Violation as violation:
                self._wrong_data = violation
