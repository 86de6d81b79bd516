"""Turns what happened into a result, and a result into the reports that pytest expects."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, Literal

import pytest

from pytest_clmem.model.baseline import Expectations
from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.results import CaseResult
from pytest_clmem.model.rules import all_rules
from pytest_clmem.model.selection import device_title
from pytest_clmem.model.text import one_line, printable
from pytest_clmem.model.verdict import BROKEN, is_red, repro_command, rerun_command
from pytest_clmem.runner.matrix import PLAN
from pytest_clmem.runner.outcomes import Outcome

_STANDINGS = {
    "changed": "The baseline expects another kind of failure here",
    "fixed": "This known failure is fixed, so take it out of the baseline",
    "known": "Known",
    "flaky": "Known, and may come and go",
}


def judge(item: pytest.Item, outcome: Outcome, expectations: Expectations, strict: bool) -> CaseResult:
    plan, status = item.stash[PLAN], outcome.status
    died = status in ("crash", "timeout") or outcome.kind == "held-back"
    if (died or status in BROKEN) and (plan.demands.only_warns_on(plan.device) or (died and plan.demands.throwaway)):
        status = "warn"
    promoted = strict and status == "warn"
    result = CaseResult(
        item.nodeid,
        plan.rule_id,
        "fail" if promoted else status,
        plan.params,
        outcome.kind,
        outcome.summary,
        outcome.detail,
        outcome.calls,
        seconds=outcome.seconds,
        promoted=promoted,
        rerun=outcome.findings.get("rerun", []),
    )
    if status != "pass" or expectations.sections:
        result.standing, result.reason = expectations.standing(result)
    return result


def explanation(result: CaseResult, device: DeviceInfo, options: Mapping[str, Any]) -> str:
    """All that a driver's engineer needs to know about one case."""
    rule = all_rules().get(result.rule)
    what = "passed" if result.status == "pass" else result.summary
    prefix = "" if result.status in ("fail", "pass") else f"{result.status}: "
    lines = [
        f"{result.rule and result.rule + ': '}{prefix}{what}",
        *(f"  {line}" for line in result.detail.splitlines()),
    ]
    facts = {}
    if result.standing in _STANDINGS:
        facts["Baseline"] = f"{_STANDINGS[result.standing]} ({one_line(result.reason)})"
    if result.promoted:
        facts["Strict"] = "This is a warning, which --clmem-strict makes a failure."
    if rule and result.status != "not run":
        facts |= {"Requires": rule.requires, "Section": f"{rule.section}, {rule.url}"}
    facts["Device"] = device_title(device)
    lines += ["", *(f"{name + ':':<10}{text}" for name, text in facts.items())]
    if result.calls:
        lines += ["Calls:", *(f"  {call}" for call in result.calls)]
    lines.append(f"Rerun:    {rerun_command(result, device.label, options)}")
    if result.calls and result.status != "not run":
        lines.append(f"In C:     {repro_command(result, options)}")
    return printable("\n".join(lines))


def reports_for(item: pytest.Item, outcome: Outcome, result: CaseResult, text: str) -> list[pytest.TestReport]:
    """One report for each phase. The last before teardown carries the case's one status."""
    restore = item.config.hook.pytest_report_from_serializable
    reports: list[pytest.TestReport] = [restore(config=item.config, data=data) for data in outcome.reports]
    if not reports:
        reports = [_blank(item, "setup", 0.0), _blank(item, "call", outcome.seconds), _blank(item, "teardown", 0.0)]
    main, teardown = reports[-2:]
    if teardown.failed and not main.failed:
        main.outcome, main.longrepr = "failed", teardown.longrepr
        teardown.outcome, teardown.longrepr = "passed", None
    if result.standing in ("known", "flaky"):
        main.outcome, main.longrepr = "skipped", text
        main.wasxfail = one_line(f"{result.rule and result.rule + ': '}{result.summary} ({result.reason})")
    elif is_red(result):
        _fail(main, result, text)
    elif result.status == "warn":
        main.outcome, main.longrepr = "passed", None
        teardown.user_properties.append(("clmem_warning", text))
    elif result.status == "skip" and not main.skipped:
        main.outcome, main.longrepr = "skipped", (item.location[0], (item.location[1] or 0) + 1, result.summary)
    return reports


def _fail(report: pytest.TestReport, result: CaseResult, text: str) -> None:
    own = report.longrepr if report.failed else None
    report.outcome = "failed"
    if own is not None and result.status == "fail" and not (result.kind or result.rule):
        report.sections.append(("clmem", text.partition("\n\n")[2]))  # an ordinary failure keeps its traceback
        return
    report.longrepr = text
    if crash := getattr(own, "reprtraceback", None):
        first = getattr(crash.reprentries[0], "reprfileloc", None)
        report.longrepr = f"{text}\nRaised:   {first.path}:{first.lineno}" if first else text


def _blank(item: pytest.Item, when: Literal["setup", "call", "teardown"], seconds: float) -> pytest.TestReport:
    now = time.time()
    return pytest.TestReport(item.nodeid, item.location, {}, "passed", None, when, (), seconds, now - seconds, now)
