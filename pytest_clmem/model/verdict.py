"""What results mean: the faults behind them, each device's verdict, and whether the gate is red."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pytest_clmem.model.facets import facets, shared_values
from pytest_clmem.model.results import STATUSES, CaseResult, DeviceResults, RunResults, Standing, Status
from pytest_clmem.model.rules import all_rules

BROKEN: tuple[Status, ...] = ("fail", "timeout", "crash")

# What a fault puts at stake, worst first. "tests" is a failure of a user's own test, which names no rule.
Risk = Literal["data", "crash", "api", "error-code", "tests", "not run", "warning"]
RISK_TITLES: dict[Risk, str] = {
    "data": "wrong data",
    "crash": "crashes or hangs",
    "api": "legal calls refused or answered wrongly",
    "error-code": "wrong error codes",
    "tests": "failing tests",
    "not run": "not run",
    "warning": "warnings",
}
RISKS = tuple(RISK_TITLES)

Level = Literal["data", "crash", "api", "error-code", "tests", "not run", "warning", "clean", "untested"]
_HEADLINES: dict[Level, str] = {
    "data": "Data at risk",
    "crash": "The driver crashes or hangs on legal calls; no wrong data seen",
    "api": "Legal calls are refused or answered wrongly; no wrong data seen",
    "error-code": "Wrong error codes only; no wrong data seen",
    "tests": "Tests failed",
    "not run": "No verdict: some cases could not run",
    "warning": "No faults found, with warnings",
    "clean": "No faults found",
    "untested": "Nothing was tested",
}
NOTHING_TESTED = "nothing was tested"
_TIMING_AREA = "Timings and profile"
_OTHER_AREA = "Other tests"


@dataclass(frozen=True)
class Fault:
    """The cases of one rule that ended in the same way."""

    rule: str
    status: Status
    kind: str
    summary: str
    standing: Standing
    reason: str
    risk: Risk
    cases: list[CaseResult]  # the first is the one to show
    out_of: int  # how many cases of the same rule, or of the same test if it has no rule, were not skipped
    shared: dict[str, list[str]]  # the values that set these cases apart from those that pass


@dataclass(frozen=True)
class Area:
    name: str
    status: Status
    rules: int
    counts: Counter[Status]


@dataclass(frozen=True)
class Verdict:
    level: Level
    headline: str
    broken_rules: dict[Risk, list[str]]  # worst first; a test's name stands in where there is no rule
    caveat: str  # why this is no full qualification, or ""


def worst(statuses: Iterable[Status]) -> Status:
    """One status for many cases. They count as skipped only if all were."""
    return max(set(statuses) - {"skip"}, key=STATUSES.index, default="skip")


def is_held_back(case: CaseResult) -> bool:
    """Whether the case was left out because others like it had crashed or hung."""
    return case.kind == "held-back"


def is_red(case: CaseResult) -> bool:
    if case.standing in ("known", "flaky"):
        return False
    return case.standing == "fixed" or case.status in BROKEN or case.status == "not run"


def plainly(standing: Standing) -> Standing:
    """One fault can have both sure and flaky cases."""
    return "known" if standing == "flaky" else standing


def function_of(case_id: str) -> str:
    """A case's id less its parameters."""
    path, separator, name = case_id.partition("::")
    return path + separator + name.partition("[")[0]


def risk_of(case: CaseResult) -> Risk:
    """What a case that neither passed nor was skipped says about the driver."""
    if case.status == "warn" or case.promoted:
        return "warning"
    if case.status == "not run":
        return "not run"
    rule = all_rules().get(case.rule)
    if case.kind in ("data", "pointer", "ordering"):
        return "data"
    # A crash on an invalid call is an error that went unreported; it takes no legal program down.
    if case.kind == "error-code" or (rule and rule.kind == "error" and case.status != "fail"):
        return "error-code"
    if case.status != "fail":
        return "crash"
    return "api" if rule or case.kind in ("value", "refused") else "tests"


def faults(device: DeviceResults) -> list[Fault]:
    """Everything that neither passed nor was skipped, each fault once, the worst first."""
    groups: dict[tuple[Any, ...], list[CaseResult]] = defaultdict(list)
    tried: dict[str, list[CaseResult]] = defaultdict(list)
    for case in device.cases:
        if case.status != "skip":
            tried[_subject(case)].append(case)
        if case.status not in ("pass", "skip"):
            subject = "" if case.kind == "device" else _subject(case)  # the device's trouble spans all rules
            groups[subject, case.status, case.kind, case.summary, plainly(case.standing), case.reason].append(case)
    found = [_fault(cases, tried.get(key[0], [])) for key, cases in groups.items()]
    order = {rule_id: place for place, rule_id in enumerate(all_rules())}
    return sorted(found, key=lambda fault: (RISKS.index(fault.risk), order.get(fault.rule, len(order))))


def shared_text(shared: Mapping[str, list[str]]) -> str:
    return ", ".join(f"{axis}={' or '.join(values)}" for axis, values in shared.items())


def rule_statuses(device: DeviceResults) -> dict[str, Status]:
    """The status of each rule that has a case, in catalogue order."""
    seen: dict[str, set[Status]] = defaultdict(set)
    for case in device.cases:
        if case.rule:
            seen[case.rule].add(case.status)
    return {rule_id: worst(seen[rule_id]) for rule_id in [*all_rules(), *seen] if rule_id in seen}


def areas(device: DeviceResults) -> list[Area]:
    """Each area that has a case, in catalogue order."""
    rules = all_rules()
    cases: dict[str, list[CaseResult]] = {rule.area: [] for rule in rules.values()} | {
        _TIMING_AREA: [],
        _OTHER_AREA: [],
    }
    for case in device.cases:
        ruleless = _TIMING_AREA if case.id.startswith("suites/") else _OTHER_AREA
        cases[rules[case.rule].area if case.rule in rules else ruleless].append(case)
    return [
        Area(
            name,
            worst(case.status for case in found),
            len({case.rule for case in found if case.rule}),
            Counter(case.status for case in found),
        )
        for name, found in cases.items()
        if found
    ]


def device_verdict(run: RunResults, device: DeviceResults) -> Verdict:
    """What the cases say about the device. A baseline changes the gate, never this."""
    subjects: dict[Risk, dict[str, None]] = defaultdict(dict)
    for case in device.cases:
        if case.status not in ("pass", "skip"):
            subjects[risk_of(case)][_subject(case)] = None
    broken = {risk: list(subjects[risk]) for risk in RISKS if risk in subjects}
    level: Level = "clean" if any(case.status == "pass" for case in device.cases) else "untested"
    level = next(iter(broken), level)
    return Verdict(level, _HEADLINES[level], broken, _caveat(run, device))


def gate_problems(run: RunResults) -> list[str]:
    """Each reason why the gate is red; none if it is green."""
    cases = [case for device in run.devices for case in device.cases]
    counts = Counter(_problem(case) for case in cases if is_red(case))
    problems = [f"{counted(count, 'case')} {problem}" for problem, count in sorted(counts.items())]
    if run.unlisted_drivers:
        problems.append(f"{counted(run.unlisted_drivers, 'driver')} failed while listing devices")
    if not run.complete:
        problems.append("the run is incomplete")
    elif all(case.status == "skip" for case in cases):
        problems.append(NOTHING_TESTED)
    return problems


def rerun_command(case: CaseResult, device_label: str, options: Mapping[str, Any]) -> str:
    """The command that runs one case again. `options` is `RunResults.options`."""
    switches = [
        f"--clmem-{name.replace('_', '-')}" for name in ("strict", "check_calls", "full_sweep") if options.get(name)
    ]
    return shlex.join(["pytest", case.id, f"--clmem-device={device_label}", *_rerun_options(case, options), *switches])


def repro_command(case: CaseResult, options: Mapping[str, Any]) -> str:
    return shlex.join(["clmem", "repro", case.id, *_rerun_options(case, options), "-o", "bug.c"])


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _rerun_options(case: CaseResult, options: Mapping[str, Any]) -> list[str]:
    names = ("seed", "timeout") if case.rerun else ("seed", "soak", "timeout")  # a shrunk sequence needs no search
    return [*(f"--clmem-{name}={options[name]}" for name in names if options.get(name)), *case.rerun]


def _subject(case: CaseResult) -> str:
    return case.rule or function_of(case.id)


def _fault(cases: list[CaseResult], tried: list[CaseResult]) -> Fault:
    first = cases[0]
    tests = {function_of(case.id) for case in cases}
    passing = (facets(case.params) for case in tried if case.status == "pass" and function_of(case.id) in tests)
    return Fault(
        rule=first.rule if tried else "",
        status=first.status,
        kind=first.kind,
        summary=first.summary,
        standing="known" if any(case.standing == "known" for case in cases) else first.standing,
        reason=first.reason,
        risk=risk_of(first),
        cases=sorted(cases, key=lambda case: not case.detail),
        out_of=len(tried) or len(cases),
        shared=shared_values([facets(case.params) for case in cases], passing) if tried else {},
    )


def _caveat(run: RunResults, device: DeviceResults) -> str:
    reasons = [] if run.complete else ["the run is incomplete"]
    if run.narrowed_by:
        reasons.append(f"it was narrowed by {', '.join(run.narrowed_by)}")
    if not_run := sum(case.status == "not run" for case in device.cases):
        reasons.append(f"{counted(not_run, 'case')} did not run")
    return f"Not a full qualification: {'; '.join(reasons)}." if reasons else ""


def _problem(case: CaseResult) -> str:
    if case.standing == "fixed":
        return "passed that the baseline expects to fail (fixed)"
    if case.standing == "changed":
        return "failed in another way than the baseline expects (changed)"
    return "did not run" if case.status == "not run" else "failed that no baseline expects (new)"
