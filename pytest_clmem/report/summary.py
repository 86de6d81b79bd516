"""One device's results, for the terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from textwrap import shorten, wrap

from pytest_clmem.model import verdict
from pytest_clmem.model.results import STATUSES, DeviceResults, RunResults
from pytest_clmem.model.selection import device_title
from pytest_clmem.model.text import one_line, table
from pytest_clmem.model.verdict import RISK_TITLES, Fault, counted
from pytest_clmem.report.profile_text import profile_lines

_WIDTH = 120
_COLOURS = {"clean": "green", "warning": "yellow", "error-code": "yellow"}
_STANDINGS = {"known": " [known]", "flaky": " [known, may come and go]", "changed": " [changed]", "new": " [new]"}


def device_lines(run: RunResults, device: DeviceResults, several_hosts: bool) -> list[tuple[str, str]]:
    """Lines and their colours. The first is the title."""
    found = verdict.device_verdict(run, device)
    title = device_title(device.device) + (f" on {one_line(device.host)}" if several_hosts else "")
    parts = [_area_table(device), list(_fault_lines(device)), _skip_lines(device), profile_lines(device)]
    return [
        (title, ""),
        (f"Verdict: {found.headline}.", _COLOURS.get(found.level, "red")),
        *[(found.caveat, "")] * bool(found.caveat),
        *((line, "") for part in parts if part for line in ("", *part)),
    ]


def kindred_faults(device: DeviceResults) -> list[list[Fault]]:
    """Faults that are plainly one: a refusal or a crash under several rules, or one wrong code from several calls."""
    groups: dict[tuple[object, ...], list[Fault]] = {}
    for place, fault in enumerate(verdict.faults(device)):
        likeness: object = place
        if fault.rule and fault.kind == "error-code":
            likeness = fault.rule, fault.summary.partition(" ")[2]
        elif fault.rule and fault.kind in ("refused", "crash", "timeout", "held-back"):
            likeness = fault.summary
        groups.setdefault((fault.risk, fault.status, verdict.plainly(fault.standing), likeness), []).append(fault)
    return [sorted(group, key=lambda fault: -len(fault.cases)) for group in groups.values()]


def extent(kin: list[Fault]) -> str:
    """How many cases the first fault fails and what they share, and where else it shows."""
    fault, *others = kin
    shared = f", all with {verdict.shared_text(fault.shared)}" if fault.shared else ""
    text = shorten(f"{len(fault.cases)} of {counted(fault.out_of, 'case')}{shared}", _WIDTH, placeholder=" ...")
    if others:
        places = [other.rule if other.rule != fault.rule else other.summary.partition(" ")[0] for other in others]
        text += f"; {sum(len(other.cases) for other in others)} more in {', '.join(places)}"
    return text


def _area_table(device: DeviceResults) -> list[str]:
    areas = verdict.areas(device)
    columns = [status for status in STATUSES if any(area.counts[status] for area in areas)]
    rows = [
        [area.name, area.status, str(area.rules or ""), *(str(area.counts[status] or "") for status in columns)]
        for area in areas
    ]
    return table([["Area", "status", "rules", *columns], *rows], right=range(2, 3 + len(columns))) if rows else []


def _fault_lines(device: DeviceResults) -> Iterator[str]:
    for risk, groups in groupby(kindred_faults(device), lambda kin: kin[0].risk):
        yield f"{RISK_TITLES[risk].capitalize()}:"
        for kin in groups:
            fault = kin[0]
            subject = fault.rule or ("" if fault.kind == "device" else verdict.function_of(fault.cases[0].id))
            standing = _STANDINGS.get(fault.standing, "")
            yield f"  {subject and subject + ': '}{one_line(fault.summary)}{standing}"
            yield from wrap(
                one_line(extent(kin)), _WIDTH, initial_indent=" " * 6, subsequent_indent=" " * 6, break_on_hyphens=False
            )
    fixed = Counter(
        (case.rule or verdict.function_of(case.id), case.reason) for case in device.cases if case.standing == "fixed"
    )
    if fixed:
        yield "Fixed, but still in the baseline:"
        yield from (
            f"  {rule}: {counted(count, 'case')} ({one_line(reason)})" for (rule, reason), count in fixed.items()
        )


def _skip_lines(device: DeviceResults) -> list[str]:
    reasons = Counter(one_line(case.summary) for case in device.cases if case.status == "skip")
    return ["Skipped:"] * bool(reasons) + [
        f"  {counted(count, 'case')}: {why}" for why, count in reasons.most_common(8)
    ]
