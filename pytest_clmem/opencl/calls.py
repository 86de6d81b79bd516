"""The one place where memory calls reach the driver. Each is recorded before it is made.

Arguments come in their recorded form (see `model/signatures.py`), so what is recorded is what was called.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_int32, c_size_t, c_uint32, c_uint64, c_void_p, sizeof
from functools import cache
from itertools import count
from operator import getitem
from typing import Any, NamedTuple, NoReturn

from pytest_clmem.model.breaker import Bar
from pytest_clmem.model.constants import RESOURCE_CODES, Code, c_name
from pytest_clmem.model.errors import Doubt, HeldBack, Inconclusive, Violation
from pytest_clmem.model.journal import Journal
from pytest_clmem.model.record import Pointer
from pytest_clmem.model.signatures import SIGNATURES
from pytest_clmem.opencl.loader import NUMBER_TYPES, Function, ImageDescription, c_function
from pytest_clmem.opencl.rig import Bench, Rig

SUCCEEDS = (0,)
UNWRITTEN = -9999  # the status of a call that gave neither a code nor an object

_Values = dict[str, int]
_CONVERTERS: dict[str, Callable[[_Values, Any], Any]] = {
    **dict.fromkeys(("context", "device", "queue", "mem", "event"), getitem),
    "ptr": lambda values, pointer: values[pointer[0]] + pointer[1],
    "sizes": lambda _, sizes: (c_size_t * len(sizes))(*sizes),
    "words": lambda _, words: (c_uint64 * len(words))(*words),
    "uints": lambda _, numbers: (c_uint32 * len(numbers))(*numbers),
    "mems": lambda values, names: (c_void_p * len(names))(*[name and values[name] for name in names]),
    "ptrs": lambda values, pointers: (c_void_p * len(pointers))(*[p and values[p[0]] + p[1] for p in pointers]),
    "image_desc": lambda values, d: byref(ImageDescription(*d[:7], 0, 0, d[7] and values[d[7]])),
    "callback": lambda values, block: values[f"{block}()"],
    "event_out": lambda _, name: (c_void_p * 1)(),
    "errcode": lambda _, wanted: (c_int32 * 1)(UNWRITTEN),
}
_CONVERTERS["events"] = _CONVERTERS["mems"]


class _Plan(NamedTuple):
    returns: str
    plain: list[tuple[int, type]]  # arguments that may be of a subclass, which the record cannot hold
    converted: list[tuple[int, Callable[[_Values, Any], Any]]]
    has_lists: bool
    wait: int | None
    event: int | None
    errcode: int | None


@cache
def _plan(op: str) -> _Plan:
    returns, _, kinds = SIGNATURES[op]
    places = list(enumerate(kinds))
    return _Plan(
        returns,
        [(n, tuple if kind == "sizes" else int) for n, kind in places if kind == "sizes" or kind[0].isupper()],
        [(n, _CONVERTERS[kind]) for n, kind in places if kind not in NUMBER_TYPES],
        not {"mems", "ptrs", "sizes"}.isdisjoint(kinds),
        *(kinds.index(kind) if kind in kinds else None for kind in ("events", "event_out", "errcode")),
    )


class Prepared(NamedTuple):
    """A recorded call, ready to be made: `calls.conclude(it, it.function(*it.c_args))`."""

    function: Function
    c_args: list[Any]
    op: str
    args: list[Any]
    creates: str | None
    allowed: tuple[int, ...]
    place: int


class _Thread(threading.local):
    name = ""


class Calls:
    def __init__(self, rig: Rig, journal: Journal) -> None:
        self.rig = rig
        self.journal = journal
        self.values: _Values = {}  # each name's handle or address
        self.thread = _Thread()
        self.in_unknown_state = False  # as after the driver took a call that it should have refused
        self.bars: Sequence[Bar] = ()
        # Only of wait lists does the specification say that they are free on return, so other arrays stay valid.
        self._lists: list[list[Any]] = []
        self._counters: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))

    def new_name(self, stem: str) -> str:
        return f"{stem}{next(self._counters[stem])}"

    def address(self, pointer: Pointer) -> int:
        return self.values[pointer[0]] + pointer[1]

    def note(self, op: str, *args: Any, creates: str | None = None) -> int:
        """Record a step that the caller takes itself."""
        return self.journal.begin((op, args, creates, SUCCEEDS, self.thread.name))

    def call(self, op: str, *args: Any, creates: str | None = None, allowed: tuple[int, ...] = SUCCEEDS) -> int:
        """Make a call and return its status, which must be one of `allowed`."""
        prepared = self.prepare(op, *args, creates=creates, allowed=allowed)
        return self.conclude(prepared, prepared.function(*prepared.c_args))

    def prepare(
        self, op: str, *given: Any, creates: str | None = None, allowed: tuple[int, ...] = SUCCEEDS
    ) -> Prepared:
        plan, values, function = _plan(op), self.values, self.rig.function(op)
        args = list(given)
        for n, plain in plan.plain:
            if args[n] is not None:
                args[n] = plain(args[n])
        for bar in self.bars:
            if bar.forbids(op, args):
                raise HeldBack(bar.reason)
        c_args = args.copy()
        for n, convert in plan.converted:
            if args[n] is not None:
                c_args[n] = convert(values, args[n])
        if allowed is not SUCCEEDS:
            allowed = tuple(map(int, allowed))
        place = self.journal.begin((op, tuple(args), creates, allowed, self.thread.name))
        return Prepared(function, c_args, op, args, creates, allowed, place)

    def conclude(self, prepared: Prepared, result: int | None) -> int:
        _, c_args, op, args, creates, allowed, place = prepared
        plan = _plan(op)
        status = _status(plan, c_args, result)
        self.journal.finish(place, status)
        if creates:
            self.values[creates] = result or 0
        if plan.has_lists:
            self._lists.append(c_args)
        if plan.wait is not None and args[plan.wait]:
            # The list is ours again; a driver that reads it later finds it empty.
            c_args[plan.wait][:] = [None] * len(args[plan.wait])
        if plan.event is not None and args[plan.event] and not status:
            self.values[args[plan.event]] = c_args[plan.event][0] or _nothing_made(op, "event")
        if status not in allowed:
            self._object_to(op, status, allowed)
        if creates and not status and not result:
            _nothing_made(op, "result")
        return status

    def launch(
        self,
        bench: Bench,
        queue: str,
        program: str,
        kernel: str,
        arguments: tuple[tuple[Any, ...], ...],
        global_size: tuple[int, ...],
        wait: tuple[str, ...] | None,
        event: str | None,
    ) -> None:
        with bench.kernel_lock:
            handle = bench.kernel(program, kernel, arguments)
            place = self.note("launch", queue, program, kernel, arguments, global_size, wait, event)
            for index, argument in enumerate(arguments):
                if status := self.set_argument(handle, index, argument[0], argument[1]):
                    self.journal.finish(place, status)
                    self.demand("clSetKernelArg", status)
            sizes = c_size_t * len(global_size)
            made = (c_void_p * 1)() if event else None
            waiting = (len(wait), _CONVERTERS["events"](self.values, wait)) if wait else (0, None)
            # PoCL compiles again for each work-group size, so there is only one.
            geometry = len(global_size), None, sizes(*global_size), sizes(*[1] * len(global_size))
            status = enqueue_kernel()(self.values[queue], handle, *geometry, *waiting, made)
        self.journal.finish(place, status)
        self.demand("clEnqueueNDRangeKernel", status)
        if event and made:
            self.values[event] = made[0] or _nothing_made("clEnqueueNDRangeKernel", "event")

    def set_argument(self, kernel: int, index: int, kind: str, subject: Any) -> int:
        if kind in ("svm", "usm"):
            op = "clSetKernelArgSVMPointer" if kind == "svm" else "clSetKernelArgMemPointerINTEL"
            return int(self.rig.function(op)(kernel, index, self.address(subject)))
        value = _CONVERTERS["uints"](self.values, subject) if kind == "uints" else c_void_p(self.values[subject])
        return int(self.rig.function("clSetKernelArg")(kernel, index, sizeof(value), byref(value)))

    def demand(self, op: str, status: int) -> None:
        """Raise unless this legal call succeeded."""
        if status:
            self._object_to(op, status, SUCCEEDS)

    def _object_to(self, op: str, status: int, allowed: tuple[int, ...]) -> NoReturn:
        found = "no code" if status == UNWRITTEN else c_name(Code, status)
        if status in RESOURCE_CODES and 0 in allowed:
            raise Inconclusive(f"{op} ran out of resources ({found}).")
        if 0 in allowed:
            raise Refused(op, status, found)
        self.in_unknown_state |= not status
        wanted = " or ".join(c_name(Code, code) for code in allowed if code != UNWRITTEN)
        if status in RESOURCE_CODES:
            raise Doubt("error-code", f"{op} gave {found}, not {wanted} (it may have run out of resources first)")
        raise WrongCode(f"{op} gave {found}, not {wanted}", status)


class WrongCode(Violation):
    """An illegal call succeeded, or failed with another code than its own."""

    def __init__(self, summary: str, status: int) -> None:
        super().__init__("error-code", summary)
        self.status = status


class Refused(Violation):
    """A legal call failed."""

    def __init__(self, op: str, status: int, found: str) -> None:
        super().__init__("refused", f"{op} refused a legal call with {found}")
        self.status = status


def _status(plan: _Plan, c_args: list[Any], result: int | None) -> int:
    if plan.returns in ("status", "void"):
        return result or 0
    if plan.errcode is not None and c_args[plan.errcode] is not None:
        return int(c_args[plan.errcode][0])
    return 0 if result else UNWRITTEN


def _nothing_made(op: str, what: str) -> NoReturn:
    raise Violation("pointer", f"{op} reported success, but its {what} is NULL")


@cache
def enqueue_kernel() -> Function:
    waiting = c_uint32, c_void_p, c_void_p
    return c_function("clEnqueueNDRangeKernel", c_int32, c_void_p, c_void_p, c_uint32, *[c_void_p] * 3, *waiting)
