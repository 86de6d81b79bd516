"""What a worker is told about a case, and what it answers."""

from __future__ import annotations

import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from pytest_clmem.model.breaker import Bar
from pytest_clmem.model.errors import (
    Casualty,
    DeviceUnusable,
    Doubt,
    HeldBack,
    IllegalUse,
    Inconclusive,
    Unsupported,
    Violation,
)
from pytest_clmem.model.record import Step
from pytest_clmem.model.results import Status


class Orders(NamedTuple):
    bars: Sequence[Bar] = ()
    known: Sequence[str] = ()  # as `Case.known`
    out_of_order: tuple[tuple[str, str], ...] = ()  # each set-up task that takes the driver down, and how


@dataclass
class Outcome:
    """What happened, before the rule's class and the baseline have their say."""

    status: Status = "pass"
    kind: str = ""
    summary: str = ""
    detail: str = ""
    calls: list[str] = field(default_factory=list)
    seconds: float = 0.0
    findings: dict[str, Any] = field(default_factory=dict)
    spent: bool = False  # the process must not run another case
    steps: list[Step] = field(default_factory=list)  # only if they are to be recorded
    benchmarks: list[Any] = field(default_factory=list)
    reports: list[dict[str, Any]] = field(default_factory=list)  # pytest's own, for a user's test
    warnings: list[Any] = field(default_factory=list)


def skipped(lacked: str) -> Outcome:
    return Outcome("skip", summary=f"needs {lacked}")


def outcome_of(error: BaseException, in_suite: bool) -> Outcome:
    """An error in the suite's own code says nothing about the driver, so that case did not run."""
    first, _, rest = str(error).partition("\n")
    if isinstance(error, Violation):
        return Outcome("warn" if isinstance(error, Doubt) else "fail", error.kind, error.summary, error.detail)
    if isinstance(error, Casualty):
        return Outcome(error.status, error.status, error.summary, error.detail)
    if isinstance(error, Unsupported):
        return skipped(first)
    if isinstance(error, pytest.skip.Exception):
        return Outcome("skip", summary=first)
    if isinstance(error, Inconclusive):
        kind = "held-back" if isinstance(error, HeldBack) else "device" if isinstance(error, DeviceUnusable) else ""
        return Outcome("not run", kind, first, rest)
    if isinstance(error, MemoryError):
        return Outcome("not run", summary="The host ran out of memory.")
    if isinstance(error, IllegalUse):
        return Outcome("not run" if in_suite else "fail", "illegal", "the test itself is at fault", str(error))
    if in_suite:
        trace = "".join(traceback.format_exception(error))
        return Outcome("not run", summary=f"pytest-clmem itself failed with {type(error).__name__}", detail=trace)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" not in frame.filename]
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return Outcome("fail", summary=f"{type(error).__name__}{place}", detail=first)
