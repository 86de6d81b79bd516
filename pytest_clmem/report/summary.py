"""One device's results, for the terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from pytest_clmem.model import verdict
from pytest_clmem.model.results import STATUSES, DeviceResults, RunResults
from pytest_clmem.model.selection import device_title
from pytest_clmem.model.text import one_line, table
from pytest_clmem.model.verdict import RISK_TITLES, Fault, counted
from pytest_clmem.report.profile_text import profile_lines

_COLOURS = {"clean": "green", "warning": "yellow", "error-code": "yellow"}
_STANDINGS = {"known": " [known]", "flaky": " [known, comes and goes]", "changed": " [changed]", "new": " [new]"}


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


def extent(fault: Fault) -> str:
    shared = f", all with {verdict.shared_text(fault.shared)}" if fault.shared else ""
    return f"{len(fault.cases)} of {counted(fault.out_of, 'case')}{shared}"


def _area_table(device: DeviceResults) -> list[str]:
    areas = verdict.areas(device)
    columns = [status for status in STATUSES if any(area.counts[status] for area in areas)]
    rows = [
        [area.name, area.status, str(area.rules or ""), *(str(area.counts[status] or "") for status in columns)]
        for area in areas
    ]
    return table([["Area", "status", "rules", *columns], *rows], right=range(2, 3 + len(columns))) if rows else []


def _fault_lines(device: DeviceResults) -> Iterator[str]:
    for risk, faults in groupby(verdict.faults(device), lambda fault: fault.risk):
        yield f"{RISK_TITLES[risk].capitalize()}:"
        for fault in faults:
            subject = fault.rule or ("" if fault.kind == "device" else verdict.function_of(fault.cases[0].id))
            standing = _STANDINGS.get(fault.standing, "")
            yield f"  {subject and subject + ': '}{one_line(fault.summary)}{standing}"
            yield f"      {one_line(extent(fault))}"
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
