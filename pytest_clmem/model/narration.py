"""Turns a call record into lines for people to read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pytest_clmem.model.constants import C_PREFIXES, Code, c_name
from pytest_clmem.model.record import Pointer, Step
from pytest_clmem.model.signatures import SIGNATURES

_ENUMS = {kind.__name__: kind for kind in C_PREFIXES}
_UNREMARKABLE = {"context", "guards", "capture", "clock", "clReleaseEvent"}
_LEFT_OUT = {"errcode", "wait_count"}


def narrate(steps: Sequence[Step], limit: int = 60) -> list[str]:
    """The record's last `limit` lines."""
    shown = [step for step in steps if step.op not in _UNREMARKABLE or step.status or step is steps[-1]]
    lines = [_line(step) for step in shown[-limit:]]
    return [f"({len(shown) - limit} earlier steps)", *lines] if len(shown) > limit else lines


def last_call(steps: Sequence[Step]) -> str:
    """Where the record ends, as in "in clFinish" or "after clEnqueueMapBuffer"; "" if there was no call."""
    if fatal := unfinished_call(steps):
        return f"in {_function(fatal)}"
    return next((f"after {_function(step)}" for step in reversed(steps) if _is_call(step)), "")


def unfinished_call(steps: Sequence[Step]) -> Step | None:
    unfinished = [step for step in steps if step.status is None and _is_call(step)]
    # Timings record several calls before making them, so it is the thread's first that never returned.
    return next((step for step in unfinished if step.thread == unfinished[-1].thread), None)


def pointer_text(pointer: Pointer | None) -> str:
    if pointer is None:
        return "NULL"
    name, offset = pointer
    return f"{name} + {offset}" if offset else name


def _is_call(step: Step) -> bool:
    return step.op in SIGNATURES or step.op in ("launch", "context")


def _function(step: Step) -> str:
    return {"launch": "clEnqueueNDRangeKernel", "context": "clCreateContext"}.get(step.op, step.op)


def _line(step: Step) -> str:
    thread = f"[{step.thread}] " if step.thread else ""
    result = f"{step.creates} = " if step.creates else ""
    if not _is_call(step):
        return thread + result + _host_step(step)
    text = f"{thread}{result}{_function(step)}({', '.join(_arguments(step))})"
    if step.status is None:
        return f"{text} did not return"
    return f"{text} -> {c_name(Code, step.status)}" if step.status or step.allowed != (0,) else text


def _arguments(step: Step) -> list[str]:
    if step.op == "context":
        return [f"devices={step.args[0]}"]
    if step.op == "launch":
        queue, _, kernel, arguments, _, wait, event = step.args
        passed = ", ".join(_value({"uints": "uints", "mem": "mem"}.get(a[0], "ptr"), a[1]) for a in arguments)
        waiting = [f"wait={_value('events', wait)}"] if wait else []
        return [queue, f"{kernel}({passed})", *waiting, *([f"event={event}"] if event else [])]
    signature = SIGNATURES[step.op]
    return [
        _value(kind, value) if name in ("queue", "mem", "context") else f"{name}={_value(kind, value)}"
        for name, kind, value in zip(signature.names, signature.kinds, step.args, strict=True)
        if name not in _LEFT_OUT and not (value is None and name in ("wait", "event"))
    ]


def _value(kind: str, value: Any) -> str:
    if value is None or kind == "ptr":
        return pointer_text(value)
    if kind in _ENUMS:
        return c_name(_ENUMS[kind], value)
    if isinstance(value, tuple):
        return "{" + ", ".join(_value("ptr" if kind == "ptrs" else "", item) for item in value) + "}"
    return str(value)


def _host_step(step: Step) -> str:
    match step.op, step.args:
        case "allocate", (size, alignment, offset, _):
            return f"{size} host bytes" + (f", {offset} past a multiple of {alignment}" if offset else "")
        case "store", (pointer, runs):
            return f"host stores {sum(run[1] for run in runs)} bytes at {pointer_text(pointer)}"
        case "check", (pointer, runs, what):
            return f"host checks {sum(run[1] for run in runs)} bytes at {pointer_text(pointer)}: {what}"
        case "gather" | "scatter", (packed, spaced, (width, rows, slices), *_):
            source, target = map(pointer_text, (spaced, packed) if step.op == "gather" else (packed, spaced))
            return f"host copies {rows * slices} rows of {width} bytes from {source} to {target}, by the map's pitches"
        case "require", (*_, what):
            return f"host checks {what}"
    return f"host: {step.op} {' '.join(map(str, step.args))}"
