"""What the terminal shows: brief progress, each fault once, and a verdict for each device."""

from __future__ import annotations

import copy
from collections.abc import Generator
from typing import Any

import pytest

from pytest_clmem.model.results import RunResults
from pytest_clmem.model.text import printable
from pytest_clmem.report.summary import device_lines, extent, kindred_faults
from pytest_clmem.runner.benchmarks import benchmark_session
from pytest_clmem.runner.locating import SUITE_ID
from pytest_clmem.runner.tally import Tally

_MARKS = {
    "pass": (".", "PASSED"),
    "skip": ("s", "SKIPPED"),
    "warn": ("w", "WARNED"),
    "fail": ("F", "FAILED"),
    "crash": ("C", "FAILED"),
    "timeout": ("T", "FAILED"),
    "not run": ("N", "FAILED"),
}
_BENCHMARK_OUTPUT = ("only", "compare", "histogram", "verbose")


class _Headline(str):
    @property
    def message(self) -> str:
        return str(self)


class _Explanation:
    """Gives pytest a headline for its short summary, which on CI would otherwise repeat the whole text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.reprcrash = _Headline(text.partition("\n")[0])

    def __str__(self) -> str:
        return self._text


def _to_print(report: Any, *sections: tuple[str, str]) -> Any:
    """A copy, as other plugins hold the report too."""
    printed = copy.copy(report)
    printed.sections = [*report.sections, *sections]
    if isinstance(report.longrepr, str):
        printed.longrepr = _Explanation(report.longrepr)
    return printed


class Terminal:
    def __init__(self, config: pytest.Config, tally: Tally) -> None:
        self._config = config
        self._tally = tally
        self._marked: set[tuple[str, str, str]] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, Any] | None:
        """The suite has thousands of cases, so a test gets one letter for each way in which its cases end."""
        news = getattr(report, "clmem", None)
        in_suite = report.nodeid.startswith(f"{SUITE_ID}/")
        if not news or report.when != "call":
            return ("", "", "") if in_suite and report.passed and not news else None
        status = news["result"]["status"] if "result" in news else "skip"
        category: str = "warned" if status == "warn" else report.outcome
        letter, word = _MARKS[status]
        if hasattr(report, "wasxfail"):
            category, letter, word = ("xfailed", "x", "XFAIL") if report.skipped else ("xpassed", "X", "XPASS")
        elif report.failed and status in ("pass", "warn"):
            category, letter, word = "failed", "F", "FAILED"
        key = report.nodeid.partition("[")[0], news["label"], letter
        if in_suite and key in self._marked:
            letter = ""
        self._marked.add(key)
        return category, letter, (word, {"yellow": True}) if category == "warned" else word

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None]:
        results, stats = self._tally.results, terminalreporter.stats
        whole = dict(stats)
        if results:
            self._quieten_benchmarks()
            for category in ("failed", "error", "xfailed"):
                if category in stats:
                    stats[category] = self._each_fault_once(results, stats[category])
        try:
            return (yield)
        finally:
            stats.update(whole)
            self._conclude(terminalreporter, results)

    def _quieten_benchmarks(self) -> None:
        """The suite's hundreds of timings are for the report, unless their tables are asked for."""
        session = benchmark_session(self._config)
        asked = any(self._config.getoption(f"benchmark_{name}", None) for name in _BENCHMARK_OUTPUT)
        if session and not asked and all(each.fullname.startswith(f"{SUITE_ID}/") for each in session.benchmarks):
            session.quiet = True

    def _each_fault_once(self, results: RunResults, reports: list[Any]) -> list[Any]:
        kin_of = {
            (id(device), case.id): kin
            for device in results.devices
            for kin in kindred_faults(device)
            for fault in kin
            for case in fault.cases
        }
        shown, fixed = [], set()
        for report in reports:
            if not (result := getattr(report, "clmem", {}).get("result")):
                shown.append(report)
                continue
            device = id(self._tally.device_of(report))
            if not (kin := kin_of.get((device, report.nodeid))):
                entry = device, result["rule"], result["reason"] or report.nodeid
                shown += [_to_print(report)] * (entry not in fixed)
                fixed.add(entry)
            elif kin[0].cases[0].id == report.nodeid:
                alone = len(kin) == len(kin[0].cases) == 1
                shown.append(_to_print(report) if alone else _to_print(report, ("this fault", printable(extent(kin)))))
        return shown

    def _conclude(self, terminal: Any, results: RunResults | None) -> None:
        tally = self._tally
        for device in results.devices if results else ():
            assert results
            title, *lines = device_lines(results, device, several_hosts=len({d.host for d in results.devices}) > 1)
            terminal.write_sep("=", title[0], bold=True)
            for text, colour in lines:
                terminal.write_line(printable(text), **({colour: True, "bold": True} if colour else {}))
        if results:
            terminal.write_line("")
            for line in (*results.notes, *(f"Wrote {path}" for path in tally.written)):
                terminal.write_line(printable(line))
            gate = f"Gate: red: {'; '.join(tally.problems)}." if tally.problems else "Gate: green."
            terminal.write_line(gate, bold=True, red=bool(tally.problems), green=not tally.problems)
        for refusal in tally.refusals:
            terminal.write_line(f"ERROR: {printable(refusal)}", red=True)
