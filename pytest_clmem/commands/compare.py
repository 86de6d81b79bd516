"""`clmem compare`: say what changed between two runs."""

from __future__ import annotations

import argparse
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.text import one_line
from pytest_clmem.model.units import seconds_text
from pytest_clmem.model.verdict import counted
from pytest_clmem.report.comparison import Change, Comparison, DeviceChanges, Dropped, Trend, compare
from pytest_clmem.report.document import DeviceReport, Report
from pytest_clmem.report.loading import load_report

_TITLES: dict[Trend, str] = {
    "regression": "Regressions",
    "untested before": "Failing, and not tested in the old run",
    "warning": "New warnings",
    "changed": "Failing in another way",
    "flaky": "Flaky, as the baseline says",
    "fix": "Fixes",
}
_SETTINGS = ("seed", "strict", "soak", "timeout")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if there is a regression, 2 on bad input, and otherwise 0."
    for name in ("old", "new"):
        parser.add_argument(name, type=Path, metavar=name.upper(), help="a report.json, or its folder")


def run(args: argparse.Namespace) -> int:
    old, new = load_report(args.old), load_report(args.new)
    comparison = compare(old, new)
    if not comparison.devices:
        raise BadInput(f"No device in common: {args.old} has {_labels(old)}, and {args.new} has {_labels(new)}.")
    text = "".join(f"{'  ' * depth}{one_line(line)}\n" for depth, line in _lines(comparison))
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, errors="backslashreplace"))
    return 1 if comparison.regressions else 0


def _labels(report: Report) -> str:
    return ", ".join(one_line(each.device.label) for each in report.devices) or "none"


def _lines(comparison: Comparison) -> Iterator[tuple[int, str]]:
    """Each line, and how far to indent it."""
    for pair in comparison.devices:
        yield from _device_lines(pair)
        yield 0, ""
    for device in comparison.only_old:
        yield 0, f"No longer run: {_title(device)}"
    for device in comparison.only_new:
        yield 0, f"Only in the new run: {_title(device)}"
    for difference in _differences(comparison.old, comparison.new):
        yield 0, difference
    regressions = comparison.regressions
    cases = sum(change.count for change in regressions)
    total = f"{counted(len(regressions), 'regression')}, in {counted(cases, 'case')}."
    yield 0, total if regressions else "No regressions in the cases that both runs tested."


def _title(results: DeviceReport) -> str:
    device = results.device
    return f"{device.label}, {device.name}, driver {device.driver_version}" + (results.host and f", on {results.host}")


def _device_lines(pair: DeviceChanges) -> Iterator[tuple[int, str]]:
    for age, side in (("Old", pair.old), ("New", pair.new)):
        yield 0, f"{age}: {_title(side)}"
        yield 1, f"{side.verdict}. {side.caveat}"
    sections = {
        title: [line for change in pair.changes if change.trend == trend for line in _change_lines(change)]
        for trend, title in _TITLES.items()
    }
    sections["No longer run"] = list(_dropped_lines(pair.dropped))
    sections["Profile"] = [(1, f"{question} {was} -> {now}") for question, was, now in pair.facts]
    sections["Slower, beyond the noise"] = [
        (1, f"{slow.id}: {seconds_text(slow.old_seconds)} -> {seconds_text(slow.new_seconds)}")
        for slow in pair.slowdowns
    ]
    for title, lines in sections.items():
        if lines:
            yield from [(0, ""), (0, f"{title}:"), *lines]
    if not any(sections.values()):
        yield 0, "Nothing changed."


def _change_lines(change: Change) -> Iterator[tuple[int, str]]:
    yield 1, f"{change.rule or '(no rule)'}: {change.before} -> {change.after}, {counted(change.count, 'case')}"
    yield from ((2, line) for line in (change.summary, change.example) if line)


def _dropped_lines(dropped: list[Dropped]) -> Iterator[tuple[int, str]]:
    by_reason = defaultdict(list)
    for each in dropped:
        part = "" if each.count == each.of else f" ({each.count} of {each.of} cases)"
        by_reason[each.why].append(f"{each.rule or '(no rule)'}{part}")
    for why, rules in by_reason.items():
        yield 1, f"{counted(len(rules), 'rule')}, {why}"
        yield from ((2, line) for line in textwrap.wrap(", ".join(rules), 110, break_on_hyphens=False))


def _differences(old: Report, new: Report) -> Iterator[str]:
    """What, other than the driver, could explain a change."""
    settings = {name: (old.options.get(name), new.options.get(name)) for name in _SETTINGS}
    settings["tool version"] = (old.tool_version, new.tool_version)
    settings["rule catalogue"] = (old.catalogue_version, new.catalogue_version)
    for name, (was, now) in settings.items():
        if was != now:
            yield f"The runs differ in {name}: {was} -> {now}."
