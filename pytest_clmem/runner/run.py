"""The hooks of a process that collects tests: it finds the devices, and has each case run under supervision."""

from __future__ import annotations

import json
import socket
import warnings
from collections.abc import Generator
from dataclasses import asdict
from functools import cache, cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pytest

from pytest_clmem.model.baseline import Expectations
from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.files import write_atomically
from pytest_clmem.model.results import CaseResult
from pytest_clmem.model.selection import select_devices
from pytest_clmem.opencl.discovery import LISTING_SECONDS, Listing, discover
from pytest_clmem.runner.activation import is_xdist_worker, tell
from pytest_clmem.runner.benchmarks import benchmark_session
from pytest_clmem.runner.collection import SuiteCase
from pytest_clmem.runner.history import History
from pytest_clmem.runner.inputs import inputs
from pytest_clmem.runner.judging import explanation, judge, reports_for
from pytest_clmem.runner.matrix import PLAN
from pytest_clmem.runner.outcomes import Outcome
from pytest_clmem.runner.parametrizing import plan_users_tests

if TYPE_CHECKING:
    from pytest_clmem.runner.dispatch import Dispatcher

_LEAST_LISTING_SECONDS = 5.0


class Run:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._inputs = inputs(config)
        self._settings = self._inputs.settings
        self._options = self._settings.for_report()
        self._introduced: set[str] = set()
        self._records = 0
        self._dispatcher: Dispatcher | None = None

    @cached_property
    def listing(self) -> Listing:
        seconds = max(self._settings.timeout or LISTING_SECONDS, _LEAST_LISTING_SECONDS)
        listing = discover(seconds, meanwhile=partial(import_module, "pytest_clmem.runner.dispatch"))
        self._config.add_cleanup(listing.close)
        return listing

    @cached_property
    def devices(self) -> list[DeviceInfo]:
        specs, failures = self._settings.device or ("all",), self.listing.failures
        chosen = select_devices(specs, self.listing.devices, failures)
        asked_for_all = any(word.strip().lower() == "all" for spec in specs for word in spec.split(","))
        tell(self._config, **{"unlisted" if asked_for_all else "notes": failures})
        return chosen

    @cached_property
    def histories(self) -> dict[str, History]:
        sections, strict = self._inputs.baselines, self._settings.strict
        return {device.label: History(Expectations(sections, device, strict)) for device in self.devices}

    def device(self, label: str) -> DeviceInfo:
        return next(device for device in self.devices if device.label == label)

    def plan(self, items: list[pytest.Item]) -> None:
        """Before other plugins choose among the items."""
        try:
            plan_users_tests(self._config, items)
        except BadInput as error:
            raise pytest.UsageError(str(error)) from None
        if (rules := self._inputs.rules) is not None:
            left_out = {item for item in items if PLAN in item.stash and item.stash[PLAN].rule_id not in rules}
            self._config.hook.pytest_deselected(items=list(left_out))
            items[:] = [item for item in items if item not in left_out]

    def order(self, items: list[pytest.Item]) -> None:
        """The suite runs device by device, and all timings come last."""
        places = {device.label: place for place, device in enumerate(vars(self).get("devices", ()))}

        def rank(item: pytest.Item) -> tuple[bool, int]:
            plan = item.stash.get(PLAN, None)
            is_timing = bool(plan and plan.is_timing)
            return is_timing, places[plan.device.label] if plan and (is_timing or isinstance(item, SuiteCase)) else -1

        items.sort(key=rank)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if session.config.option.collectonly or not any(PLAN in item.stash for item in session.items):
            return (yield)
        from pytest_clmem.runner.dispatch import Dispatcher

        self._dispatcher = Dispatcher(session, self.listing, self.histories)
        try:
            result = yield
        except BaseException as error:
            self._dispatcher.close(gently=not isinstance(error, KeyboardInterrupt))
            raise
        self._dispatcher.close(gently=True)
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if PLAN not in item.stash or not self._dispatcher:
            return None
        hook = self._config.hook if isinstance(item, SuiteCase) else item.ihook
        hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in self._reports(item, self._dispatcher.outcome(item, nextitem)):
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        if item.session._setupstate.stack:  # what the tests before this one left set up here
            item.session._setupstate.teardown_exact(nextitem)
        return True

    def _reports(self, item: pytest.Item, outcome: Outcome) -> list[pytest.TestReport]:
        if outcome.kind == "stop":
            pytest.exit(outcome.summary)
        device = item.stash[PLAN].device
        result = judge(item, outcome, self.histories[device.label].expectations, self._settings.strict)
        is_plain = result.status in ("pass", "skip") and not result.standing
        reports = reports_for(item, outcome, result, "" if is_plain else explanation(result, device, self._options))
        reports[-2].clmem = self._news(device, result, outcome)  # type: ignore[attr-defined]
        if outcome.benchmarks:
            benchmark_session(self._config).benchmarks += outcome.benchmarks
        for message, category, filename, line in outcome.warnings:
            warning = warnings.WarningMessage(message, _category(category), filename, line)
            arguments = {"warning_message": warning, "when": "runtest", "nodeid": item.nodeid, "location": None}
            item.ihook.pytest_warning_recorded.call_historic(kwargs=arguments)
        if self._settings.record:
            self._records += 1
            record = {"device": asdict(device), "result": asdict(result), "steps": outcome.steps}
            write_atomically(self._settings.record / f"{self._records}.json", json.dumps(record))
        return reports

    def _news(self, device: DeviceInfo, result: CaseResult, outcome: Outcome) -> dict[str, Any]:
        """What `Tally` needs, as data that xdist can carry."""
        news: dict[str, Any] = {"label": device.label}
        if outcome.kind != "left-out":
            news["result"] = vars(result)
        if outcome.findings:
            findings = outcome.findings
            news["findings"] = json.loads(json.dumps(findings)) if is_xdist_worker(self._config) else findings
        if device.label not in self._introduced:
            self._introduced.add(device.label)
            news |= {"device": asdict(device), "host": socket.gethostname()}
        return news


@cache
def _category(name: str) -> type[Warning]:
    """A worker's own class may not be importable here, and only its name is shown."""
    known = getattr(import_module("builtins"), name, None) or getattr(pytest, name, None)
    return known or type(name, (UserWarning,), {})
