"""Boils a run's results down to a report."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from importlib.metadata import PackageNotFoundError, version
from typing import Any, TypeVar

from pytest_clmem.model import verdict
from pytest_clmem.model.results import STATUSES, CaseResult, DeviceResults, RunResults
from pytest_clmem.model.rules import CATALOGUE_VERSION, all_rules
from pytest_clmem.report import flag_grid
from pytest_clmem.report.document import (
    FORMAT,
    FORMAT_VERSION,
    DeviceReport,
    Example,
    Fault,
    Profile,
    Report,
    RuleResult,
    Timing,
)
from pytest_clmem.report.fingerprints import pack, without_device
from pytest_clmem.report.typed_json import WrongShape, decode

T = TypeVar("T")

OTHER_AREA = "Other tests"
_LONGEST_TEXT = 6000  # a build log or a traceback can run to megabytes


def build_report(run: RunResults) -> Report:
    notes = list(run.notes)
    devices = [_device(run, device, notes) for device in run.devices]
    return Report(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        tool_version=_tool_version(),
        catalogue_version=CATALOGUE_VERSION,
        started=run.started,
        seconds=round(run.seconds, 2),
        complete=run.complete,
        narrowed_by=run.narrowed_by,
        full_qualification=bool(devices) and not (run.unlisted_drivers or any(map(_is_partial, devices))),
        gate_problems=verdict.gate_problems(run),
        seed=run.seed,
        options=run.options,
        notes=notes,
        devices=devices,
    )


def _is_partial(device: DeviceReport) -> bool:
    return bool(device.caveat) or device.level == "untested"


def _tool_version() -> str:
    try:
        return version("pytest-clmem")
    except PackageNotFoundError:  # run from a source tree with `-p`
        return "unknown"


def _device(run: RunResults, results: DeviceResults, notes: list[str]) -> DeviceReport:
    label = results.device.label
    by_rule: dict[str, list[CaseResult]] = defaultdict(list)
    for case in results.cases:
        by_rule[case.rule].append(case)
    judged = verdict.device_verdict(run, results)
    timings = (_measured(Timing, timing, f"a timing of {label}", notes) for timing in results.timings)
    return DeviceReport(
        device=results.device,
        host=results.host,
        level=judged.level,
        verdict=judged.headline,
        caveat=judged.caveat,
        rules=[_rule(rule, by_rule[rule], label) for rule in [*verdict.rule_statuses(results), ""] if by_rule[rule]],
        faults=[_fault(fault, by_rule[fault.rule], label, run) for fault in verdict.faults(results)],
        timings=[timing for timing in timings if timing],
        profile=_measured(Profile, results.profile, f"the profile of {label}", notes) or {},
    )


def _measured(kind: type[T], value: Any, what: str, notes: list[str]) -> T | None:
    """Any test can attach measurements. One that is malformed must not make the whole report unreadable."""
    try:
        text = json.dumps(value, allow_nan=False)
        return decode(kind, json.loads(text, parse_float=lambda number: float(f"{float(number):.5g}")))
    except (TypeError, ValueError, WrongShape) as error:
        notes.append(f"Left out {what}: {error}.")
        return None


def _rule(rule: str, cases: list[CaseResult], label: str) -> RuleResult:
    counts = Counter(case.status for case in cases)
    known = all_rules().get(rule)
    return RuleResult(
        id=rule,
        area=known.area if known else OTHER_AREA,
        status=verdict.worst(counts),
        counts={status: counts[status] for status in STATUSES if counts[status]},
        passed=pack(without_device(case.id, label) for case in cases if case.status == "pass"),
        not_run=pack(without_device(case.id, label) for case in cases if case.status == "not run"),
        skipped=sorted({_clipped(case.summary) for case in cases if case.status == "skip"}),
    )


def _fault(fault: verdict.Fault, rule_cases: list[CaseResult], label: str, run: RunResults) -> Fault:
    first = fault.cases[0]
    listed = [] if fault.status == "not run" else fault.cases
    cases = defaultdict(list)
    for case in listed:
        test = verdict.function_of(case.id)
        cases[test].append(case.id[len(test) + 1 : -1])
    ran = (case for case in rule_cases if case.status not in ("skip", "not run"))
    return Fault(
        rule=fault.rule,
        status=fault.status,
        risk=fault.risk,
        kind=fault.kind,
        summary=_clipped(fault.summary),
        standing=fault.standing,
        reason=fault.reason,
        count=len(fault.cases),
        out_of=fault.out_of,
        shared=fault.shared,
        flags=flag_grid.marks(listed, (case for case in ran if fault.rule or verdict.function_of(case.id) in cases)),
        example=Example(
            id=first.id,
            detail=_clipped(first.detail),
            calls=[_clipped(call) for call in first.calls],
            rerun=verdict.rerun_command(first, label, run.options),
            repro=verdict.repro_command(first, run.options) if fault.rule and listed else "",
        ),
        cases=dict(cases),
    )


def _clipped(text: str) -> str:
    if len(text) <= _LONGEST_TEXT:
        return text
    half = _LONGEST_TEXT // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
