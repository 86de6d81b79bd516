"""The text of reports/README.md: what the committed reports say about each real driver."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from pytest_clmem.model.rules import all_rules
from pytest_clmem.model.verdict import RISK_TITLES
from pytest_clmem.report.loading import load_report
from pytest_clmem.report.overview import Column, Finding, Overview
from pytest_clmem.report.templating import markdown_text

_INTRODUCTION = """\
# Findings on real drivers

<!-- Written by scripts/refresh_reports.py from the reports in this folder. Do not edit. -->

`make reports` runs the suite again on each driver that this machine can run, and rewrites this page.
`clmem report reports/*.json -o drivers.html` shows each failure's calls, and the profiles and timings.
"""


def findings_table(folder: Path) -> str:
    files = sorted(folder.glob("*.json"))
    view = Overview([load_report(path) for path in files])
    driver_of_run = {id(run): path.stem for run, path in zip(view.reports, files, strict=True)}
    drivers = {column: driver_of_run[id(column.run)] for column in view.columns}
    for column, driver in drivers.items():
        column.name = driver if len(column.run.devices) == 1 else f"{driver} {column.results.device.label}"
    reproducers = _reproducers(folder, set(drivers.values()))

    lines = [_INTRODUCTION]
    lines += _table(
        ["Report", "Device", "Driver version", "Date", "Verdict", "Cases"], map(_driver_row, drivers.items())
    )
    for risk, findings in view.tiers.items():
        lines += ["", f"## {RISK_TITLES[risk].capitalize()}", ""]
        rows = (_finding_row(finding, drivers, reproducers) for finding in findings)
        lines += _table(["Rule", "Status", "What happens", "Drivers (cases)", "In C"], rows)
    seen = {
        (drivers[column], each.fault.rule) for tier in view.tiers.values() for each in tier for column in each.columns
    }
    if missed := [path for owner, paths in reproducers.items() if owner not in seen for path in paths]:
        lines += ["", "## Faults that these runs did not meet", "", "A race can miss a run.", ""]
        lines += [f"- {_link(path.stem, f'findings/{path.name}')}" for path in missed]
    return "\n".join(lines) + "\n"


def _table(headings: list[str], rows: Iterable[list[str]]) -> Iterator[str]:
    for row in (headings, ["---"] * len(headings), *rows):
        yield f"| {' | '.join(row)} |"


def _link(text: str, path: str) -> str:
    return f"[{markdown_text(text)}]({quote(path)})"


def _driver_row(entry: tuple[Column, str]) -> list[str]:
    column, driver = entry
    device = column.results.device
    counts = ", ".join(f"{count:,} {status}" for status, count in column.counts.items())
    verdict = f"{column.results.verdict}. {column.caveat}"
    cells = [device.name, device.driver_version, column.run.started[:10], verdict, counts]
    return [_link(column.name, f"{driver}.json"), *map(markdown_text, cells)]


def _finding_row(
    finding: Finding, drivers: dict[Column, str], reproducers: dict[tuple[str, str], list[Path]]
) -> list[str]:
    counts: dict[str, int] = defaultdict(int)
    for sighting in finding.sightings:
        counts[sighting.column.name] += sighting.fault.count
    programs = [
        _link(driver, f"findings/{path.name}")
        for driver in dict.fromkeys(drivers[column] for column in finding.columns)
        for path in reproducers.get((driver, finding.fault.rule), [])
    ]
    subject = markdown_text(finding.subject)
    return [
        f"[{subject}]({finding.rule.url})" if finding.rule else subject,
        finding.fault.status,
        markdown_text(finding.fault.summary),
        markdown_text(", ".join(f"{name} ({count})" for name, count in counts.items())),
        ", ".join(programs),
    ]


def _reproducers(folder: Path, drivers: set[str]) -> dict[tuple[str, str], list[Path]]:
    """The files findings/DRIVER-RULE-*.c. One rule's id can begin with another's, so the longest wins."""
    found = defaultdict(list)
    for path in sorted(folder.glob("findings/*.c")):
        owners = [(d, rule) for d in drivers for rule in all_rules() if f"{path.stem}-".startswith(f"{d}-{rule}-")]
        if owners:
            found[max(owners, key=lambda owner: len(owner[1]))].append(path)
    return found
