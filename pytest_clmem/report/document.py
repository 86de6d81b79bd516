"""What `report.json` holds. These classes are the format: the reader and the published schema come from them.

Within a format version, the only change allowed is a new field with a default.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Any, Final, Literal, TypedDict

from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.results import Standing, Status
from pytest_clmem.model.verdict import Level, Risk
from pytest_clmem.report.typed_json import Spec, schema_of

FORMAT: Final = "pytest-clmem-report"
FORMAT_VERSION: Final = 1

Count = Annotated[int, Spec(minimum=0)]
Measure = Annotated[float, Spec(minimum=0)]
Fingerprints = Annotated[
    str,
    Spec(
        "Four characters for each case: the start of the base64 SHA-256 of its id, with '*' for the device's label.",
        pattern="^[A-Za-z0-9+/]*$",
    ),
]


class Spread(TypedDict):
    """Host clock time of one round, in seconds."""

    median: Measure
    q1: Measure
    q3: Measure
    min: Measure
    max: Measure


class _Rates(TypedDict, total=False):
    gb_per_s: Annotated[Measure | None, Spec("Null where no bytes move.")]
    memcpy_gb_per_s: Annotated[Measure | None, Spec("The host's own copy of as many bytes, in the same run.")]
    event_ns: dict[str, float | None] | None


class Timing(_Rates):
    """One operation at one size."""

    id: Annotated[str, Spec("The same on every device and in every run.")]
    operation: str
    direction: Annotated[str, Spec("to-device, to-host, on-device or round-trip.")]
    storage: str
    variant: str
    size: Annotated[int, Spec("In bytes.", minimum=0)]
    rounds: Count
    seconds: Spread


class Fact(TypedDict):
    key: str
    question: str
    answer: str
    evidence: str


class Belief(TypedDict):
    key: str
    claim: str
    verdict: Annotated[str, Spec("holds, does not hold, or inconclusive.")]
    evidence: str


class Profile(TypedDict, total=False):
    """What was measured where the specification leaves the driver free. Empty if nothing was."""

    zero_copy_alignment: Annotated[Count | None, Spec("In bytes; null if no alignment gives zero-copy.")]
    facts: list[Fact]
    advice: list[str]
    beliefs: list[Belief]


@dataclass
class Example:
    """One of a fault's cases, in full."""

    id: str
    detail: str
    calls: list[str]
    rerun: Annotated[str, Spec("A shell command.")]
    repro: Annotated[str, Spec("The shell command that writes the case as a C program, or ''.")] = ""


@dataclass
class Fault:
    """The cases of one rule that went wrong in the same way."""

    rule: Annotated[str, Spec("Empty for a test that checks no rule, and for trouble with the whole device.")]
    status: Status
    risk: Annotated[Risk, Spec("What is at stake, worst first.")]
    kind: str
    summary: str
    standing: Annotated[Standing, Spec("How the fault stands against the baseline.")]
    reason: Annotated[str, Spec("The baseline's reason.")]
    count: Count
    out_of: Annotated[int, Spec("The rule's cases that were not skipped.", minimum=0)]
    shared: Annotated[dict[str, list[str]], Spec("The parameters that set these cases apart from those that pass.")]
    flags: Annotated[
        str,
        Spec(
            "A mark for each of the 80 buffer flag combinations, or '' if the cases have no flags. Of the rule's "
            "cases with those flags, F: all have this fault; f: some do; p: none does; -: none ran. Storage varies "
            "slowest, then kernel access, then host access.",
            pattern="^([Ffp-]{80})?$",
        ),
    ]
    example: Example
    cases: Annotated[
        dict[str, list[str]],
        Spec("Each test, and what stands between the brackets of each case id ('' if none). Empty if not run."),
    ]

    @property
    def case_ids(self) -> list[str]:
        return [f"{test}[{row}]" if row else test for test, rows in self.cases.items() for row in rows]


@dataclass
class RuleResult:
    """How one rule fared on one device."""

    id: Annotated[str, Spec("Empty for the cases that check no rule: timings, and users' own tests.")]
    area: str
    status: Status
    counts: Annotated[dict[Status, Count], Spec("How many cases ended with each status.")]
    passed: Fingerprints = ""
    not_run: Fingerprints = ""
    skipped: Annotated[list[str], Spec("The reasons for skips.")] = field(default_factory=list)


@dataclass
class DeviceReport:
    """One device on one host."""

    device: DeviceInfo
    host: str
    level: Annotated[Level, Spec("The worst risk among the faults. A baseline does not change it.")]
    verdict: Annotated[str, Spec("The level, in words.")]
    caveat: Annotated[str, Spec("Why this is no full qualification; empty if it is one.")]
    rules: list[RuleResult]
    faults: Annotated[list[Fault], Spec("The worst first.")]
    timings: list[Timing]
    profile: Profile


@dataclass
class Report:
    """One run of pytest-clmem."""

    format: Literal["pytest-clmem-report"]
    format_version: Literal[1]
    tool_version: str
    catalogue_version: Count
    started: Annotated[str, Spec("ISO 8601, UTC.")]
    seconds: Measure
    complete: Annotated[bool, Spec("Every selected case was reached.")]
    narrowed_by: Annotated[list[str], Spec("Each thing that kept the selection from being the whole suite.")]
    full_qualification: Annotated[bool, Spec("The whole suite ran on every device, whatever it found.")]
    gate_problems: Annotated[list[str], Spec("Each reason why the gate was red; none if it was green.")]
    seed: int
    options: dict[str, Any]
    notes: list[str]
    devices: list[DeviceReport]


def schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"pytest-clmem report, format {FORMAT_VERSION}",
        **schema_of(Report),
    }
