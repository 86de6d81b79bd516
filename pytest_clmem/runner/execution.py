"""Runs cases in this process, with the driver loaded: a worker, or pytest itself under a debugger."""

from __future__ import annotations

import time
import warnings
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from pytest_clmem.model.axes import FLAG_AXIS
from pytest_clmem.model.baseline import portable
from pytest_clmem.model.errors import IllegalUse, Inconclusive, Unsupported, Violation
from pytest_clmem.model.journal import Journal
from pytest_clmem.model.narration import narrate
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.discovery import Listing, open_rig
from pytest_clmem.opencl.rig import Overseer, Rig
from pytest_clmem.runner.activation import EXECUTOR
from pytest_clmem.runner.benchmarks import benchmark_fixture
from pytest_clmem.runner.collection import SuiteCase
from pytest_clmem.runner.factories import FACTORIES
from pytest_clmem.runner.matrix import PLAN
from pytest_clmem.runner.options import settings
from pytest_clmem.runner.outcomes import Orders, Outcome, outcome_of

_ERRORS = pytest.StashKey[list[BaseException]]()  # of a test's phases, in order


class Phases:
    """Hooks for the tests that go through pytest's phases."""

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None]:
        with _skipping():
            return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        with _skipping():
            try:
                return (yield)
            finally:
                item.config.stash[EXECUTOR].finish_queue(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and _ERRORS in item.stash:
            item.stash[_ERRORS].append(call.excinfo.value)


@contextmanager
def _skipping() -> Iterator[None]:
    try:
        yield
    except Unsupported as lack:
        raise pytest.skip.Exception(f"needs {lack}", _use_item_location=True) from None


class Executor:
    def __init__(self, config: pytest.Config, listing: Listing, journal: Journal, overseer: Overseer) -> None:
        self._config = config
        self._settings = settings(config)
        self._listing = listing
        self._journal = journal
        self._overseer = overseer
        self._rigs: dict[str, Rig] = {}
        self._orders = Orders()
        self._case: Case | None = None
        self._calls_so_far: list[str] = []

    def rig(self, label: str) -> Rig:
        if label not in self._rigs:
            device = next(device for device in self._listing.devices if device.label == label)
            with self._overseer.building("loading the driver"):
                self._rigs[label] = open_rig(device, self._listing.homes[label].twin)
            self._rigs[label].overseer = self._overseer
        return self._rigs[label]

    @contextmanager
    def case(self, item: pytest.Item) -> Iterator[Case]:
        label = item.stash[PLAN].device.label
        given = self._settings
        case = self._case = Case(self.rig(label), self._journal, given.seed, given.soak, portable(item.nodeid, label))
        case.calls.bars, case.known = self._orders.bars, self._orders.known
        try:
            yield case
        except Exception as error:
            self._close_after(error, case)
            raise
        case.close()
        if given.check_calls:
            self._check_calls()

    def call(self, item: SuiteCase) -> None:
        """Run a case of the suite, and raise what it raises."""
        with ExitStack() as stack:
            case = stack.enter_context(self.case(item))
            item.test.function(*[self._argument(name, item, case, stack) for name in item.test.arguments])

    def run(self, item: pytest.Item, orders: Orders, following: pytest.Item | None, plainly: bool) -> Outcome:
        """`plainly` leaves out pytest's phases and their hooks, which cost more than most cases do."""
        self._orders, self._case, self._calls_so_far = orders, None, []
        self._journal.clear()
        started = time.perf_counter()
        outcome = self._run_plainly(item) if plainly and isinstance(item, SuiteCase) else self._run(item, following)
        outcome.seconds = time.perf_counter() - started
        if outcome.status not in ("pass", "skip") and outcome.kind not in ("held-back", "device"):
            outcome.calls = self._calls_so_far or narrate(self._journal.steps())
        if self._settings.record:
            outcome.steps = self._journal.steps()
        if case := self._case:
            outcome.findings, outcome.spent = case.findings, case.spent or item.stash[PLAN].demands.throwaway
        return outcome

    def finish_queue(self, item: pytest.Item) -> None:
        """So that a command which a user's test left running takes that test down, and not the next."""
        if PLAN in item.stash and "clmem_queue" in getattr(item, "funcargs", ()):
            self.rig(item.stash[PLAN].device.label).queue.finish()

    def _argument(self, name: str, item: SuiteCase, case: Case, stack: ExitStack) -> Any:
        if name in item.values:
            return item.values[name]
        if name == "benchmark":
            return stack.enter_context(benchmark_fixture(item))
        if name in FACTORIES:
            return FACTORIES[name](case, item.values.get(FLAG_AXIS, 0))
        return {"clmem_case": case, "settings": self._settings}[name]

    def _run_plainly(self, item: SuiteCase) -> Outcome:
        try:
            self.call(item)
        except Exception as error:
            return outcome_of(error, in_suite=True)
        return Outcome()

    def _run(self, item: pytest.Item, following: pytest.Item | None) -> Outcome:
        errors = item.stash[_ERRORS] = []
        with warnings.catch_warnings(record=True) as caught:
            _filter_warnings(item)
            item.session._setupstate.teardown_exact(item)  # the tests in between ran in another process
            reports = runtestprotocol(item, log=False, nextitem=following)
        del item.stash[_ERRORS]
        outcome = outcome_of(errors[0], isinstance(item, SuiteCase)) if errors else Outcome()
        if any(hasattr(report, "wasxfail") and report.skipped for report in reports):
            outcome = Outcome("skip", summary="expected to fail")
        elif not errors and any(report.failed for report in reports):
            outcome = Outcome("fail", summary="failed without raising")
        if not isinstance(item, SuiteCase):
            serialize = self._config.hook.pytest_report_to_serializable
            outcome.reports = [serialize(config=self._config, report=report) for report in reports]
        outcome.warnings = [(str(each.message), each.category.__name__, each.filename, each.lineno) for each in caught]
        return outcome

    def _close_after(self, error: Exception, case: Case) -> None:
        """The record that explains a failure ends with it, and clearing up may crash."""
        if isinstance(error, Violation):
            failure = outcome_of(error, in_suite=True)
            failure.calls = self._calls_so_far = narrate(self._journal.steps())
            self._overseer.failing(failure)
        try:
            case.close()
        except (Violation, Inconclusive):
            case.spent = True

    def _check_calls(self) -> None:
        from pytest_clmem.model.legality import check_record

        with self._overseer.building(""):
            breaches = check_record(self._journal.steps())
        if breaches:
            raise IllegalUse("\n".join(["Its calls are undefined by the specification:", *map(str, breaches[:5])]))


def _filter_warnings(item: pytest.Item) -> None:
    """As pytest does around its own protocol."""
    from _pytest.config import apply_warning_filters, parse_warning_filter

    warnings.filterwarnings("always", category=DeprecationWarning)
    apply_warning_filters(item.config.getini("filterwarnings"), item.config.getoption("pythonwarnings") or [])
    for mark in item.iter_markers("filterwarnings"):
        for argument in mark.args:
            warnings.filterwarnings(*parse_warning_filter(argument, escape=False))
