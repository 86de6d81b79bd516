"""What changed between two reports, case by case."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from pytest_clmem.model.slowdowns import Slowdown, slowdowns
from pytest_clmem.report.document import DeviceReport, Fault, Profile, Report, RuleResult
from pytest_clmem.report.fingerprints import fingerprint, unpack, without_device

Trend = Literal["regression", "warning", "untested before", "changed", "flaky", "fix"]


@dataclass
class Change:
    """Cases of one rule that all went from one outcome to another."""

    trend: Trend
    rule: str
    before: str
    after: str
    summary: str
    count: int
    example: str  # a case id; "" for cases that did not run


@dataclass
class Dropped:
    """Cases of one rule that have an outcome in the old run only."""

    rule: str
    why: str
    count: int
    of: int


@dataclass
class DeviceChanges:
    old: DeviceReport
    new: DeviceReport
    changes: list[Change] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    facts: list[tuple[str, str, str]] = field(default_factory=list)  # question, old answer, new answer
    slowdowns: list[Slowdown] = field(default_factory=list)


@dataclass
class Comparison:
    old: Report
    new: Report
    devices: list[DeviceChanges]
    only_old: list[DeviceReport]
    only_new: list[DeviceReport]

    @property
    def regressions(self) -> list[Change]:
        return [change for pair in self.devices for change in pair.changes if change.trend == "regression"]


def compare(old: Report, new: Report) -> Comparison:
    only_old, only_new = list(old.devices), list(new.devices)
    devices = []
    for before, after in _take_pairs(only_old, only_new):
        pair = DeviceChanges(before, after, facts=_changed_facts(before.profile, after.profile))
        pair.slowdowns = slowdowns(before.timings, after.timings)
        _compare_rules(pair, new.complete)
        devices.append(pair)
    return Comparison(old, new, devices, only_old, only_new)


# Closest likeness first. A new driver may rename its device, and CI hosts change from run to run.
_LIKENESSES: tuple[Callable[[DeviceReport], Hashable], ...] = (
    lambda d: (d.host, d.device.label, d.device.name, d.device.driver_version),
    lambda d: (d.device.label, d.device.name, d.device.driver_version),
    lambda d: (d.host, d.device.label, d.device.name),
    lambda d: (d.device.label, d.device.driver_version),
    lambda d: (d.device.platform, d.device.name),
    lambda d: (d.host, d.device.label),
    lambda d: d.device.label,
)


def _take_pairs(old: list[DeviceReport], new: list[DeviceReport]) -> list[tuple[DeviceReport, DeviceReport]]:
    """Remove from both lists the devices that stand for each other, and return those."""
    if len(old) == len(new) == 1:
        return [(old.pop(), new.pop())]
    pairs = []
    for likeness in _LIKENESSES:
        for before in list(old):
            if after := next((each for each in new if likeness(each) == likeness(before)), None):
                pairs.append((before, after))
                old[:] = [each for each in old if each is not before]
                new[:] = [each for each in new if each is not after]
    return pairs


class _Outcomes:
    """One rule's cases on one device, by fingerprint."""

    def __init__(self, rule: RuleResult | None = None) -> None:
        self.passed = unpack(rule.passed if rule else "")
        self.not_run = unpack(rule.not_run if rule else "")
        self.skipped = rule.skipped if rule else []
        self.failed: dict[str, tuple[str, Fault]] = {}  # by id without the device, which cannot collide

    @property
    def tested(self) -> set[str]:
        return self.passed | set(map(fingerprint, self.failed))


def _outcomes(device: DeviceReport) -> dict[str, _Outcomes]:
    by_rule = defaultdict(_Outcomes, {rule.id: _Outcomes(rule) for rule in device.rules})
    for fault in device.faults:
        for case in fault.case_ids:
            by_rule[fault.rule].failed[without_device(case, device.device.label)] = (case, fault)
    return by_rule


def _compare_rules(pair: DeviceChanges, new_is_complete: bool) -> None:
    old, new = _outcomes(pair.old), _outcomes(pair.new)
    for rule in [*(old | new)]:
        before, after = old[rule], new[rule]
        grouped = defaultdict(list)
        for case, heading in _moves(before, after):
            grouped[heading].append(case)
        for (trend, was, now, summary), cases in grouped.items():
            pair.changes.append(Change(trend, rule, was, now, summary, len(cases), cases[0]))
        # A case that an interrupted run never reached says nothing about the driver.
        lost = before.passed & after.not_run if new_is_complete else set()
        if lost:
            pair.changes.append(Change("regression", rule, "pass", "not run", _why_not_run(pair, rule), len(lost), ""))
        if missing := before.tested - after.tested - lost:
            pair.dropped.append(Dropped(rule, _why_dropped(after), len(missing), len(before.tested)))


def _moves(before: _Outcomes, after: _Outcomes) -> Iterator[tuple[str, tuple[Trend, str, str, str]]]:
    trend: Trend
    for key, (case, now) in after.failed.items():
        if key in before.failed:
            was = before.failed[key][1]
            if _outcome(was) != _outcome(now):
                trend = "regression" if _gravity(now) > _gravity(was) else "changed"
                yield case, (trend, _outcome(was), _outcome(now), now.summary)
        elif fingerprint(key) in before.passed:
            trend = "flaky" if now.standing == "flaky" else "warning" if now.status == "warn" else "regression"
            yield case, (trend, "pass", _outcome(now), now.summary)
        else:
            yield case, ("untested before", "not tested", _outcome(now), now.summary)
    for key, (case, was) in before.failed.items():
        if key not in after.failed and fingerprint(key) in after.passed:
            yield case, ("flaky" if was.standing == "flaky" else "fix", _outcome(was), "pass", was.summary)


def _outcome(fault: Fault) -> str:
    return f"fail ({fault.kind})" if fault.status == "fail" and fault.kind else fault.status


def _gravity(fault: Fault) -> int:
    """Wrong data, a crash and a hang rank alike: none of them is an improvement on another."""
    if fault.risk == "warning":
        return 0
    if fault.status != "fail" or fault.risk == "data":
        return 3
    return 1 if fault.risk == "error-code" else 2


def _why_not_run(pair: DeviceChanges, rule: str) -> str:
    causes = (f.summary for f in pair.new.faults if f.status == "not run" and f.rule in (rule, ""))
    return next(causes, "")


def _why_dropped(after: _Outcomes) -> str:
    if after.not_run:
        return "could not run"
    return f"skipped: {'; '.join(after.skipped)}" if after.skipped else "not in the new run"


def _changed_facts(old: Profile, new: Profile) -> list[tuple[str, str, str]]:
    before, after = _answers(old), _answers(new)
    return [
        (question, before[key][1], answer)
        for key, (question, answer) in after.items()
        if key in before and before[key][1] != answer
    ]


def _answers(profile: Profile) -> dict[str, tuple[str, str]]:
    answers = {f"fact {f['key']}": (f["question"], f["answer"]) for f in profile.get("facts", [])}
    answers |= {f"belief {b['key']}": (b["claim"], b["verdict"]) for b in profile.get("beliefs", [])}
    if "zero_copy_alignment" in profile:
        alignment = profile["zero_copy_alignment"]
        answers["alignment"] = ("Zero-copy alignment", "none" if alignment is None else f"{alignment} bytes")
    return answers
