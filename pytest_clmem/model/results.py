"""What a run found. Every field is plain data, so results cross process and machine boundaries as JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from pytest_clmem.model.devices import DeviceInfo

Status = Literal["pass", "skip", "warn", "not run", "fail", "timeout", "crash"]
STATUSES: tuple[Status, ...] = ("pass", "skip", "warn", "not run", "fail", "timeout", "crash")  # worst last

# How a result stands against the baseline; "" when the baseline has nothing to say about a green result.
Standing = Literal["", "known", "flaky", "new", "changed", "fixed"]


@dataclass
class CaseResult:
    id: str  # the pytest node id
    rule: str  # "" for timings and for users' own tests
    status: Status
    params: dict[str, str] = field(default_factory=dict)  # axis to label; "flags" holds the buffer flags
    kind: str = ""  # the Violation's kind, "crash" or "timeout"
    summary: str = ""  # shared by all the cases that one fault fails
    detail: str = ""
    calls: list[str] = field(default_factory=list)
    standing: Standing = ""
    reason: str = ""  # the baseline's
    seconds: float = 0.0
    promoted: bool = False  # a warning that --clmem-strict made a failure
    rerun: list[str] = field(default_factory=list)  # more options that it takes to see this again


@dataclass
class DeviceResults:
    device: DeviceInfo
    host: str
    cases: list[CaseResult] = field(default_factory=list)
    timings: list[dict[str, Any]] = field(default_factory=list)
    profile: dict[str, Any] = field(default_factory=dict)


@dataclass
class RunResults:
    devices: list[DeviceResults]
    options: dict[str, Any]
    seed: int
    narrowed_by: list[str]  # each thing that kept the run from being the whole suite, such as "-k map"
    complete: bool  # every selected case was reached
    started: str  # ISO 8601, UTC
    seconds: float
    notes: list[str] = field(default_factory=list)  # drivers that could not be listed, timings left out
    unlisted_drivers: int = 0  # those that were asked for, but failed while listing their devices
