"""Gets each case its outcome: from a worker, from this process under a debugger, or without running it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache, partial

import pytest

from pytest_clmem.model.journal import Journal
from pytest_clmem.model.text import one_line
from pytest_clmem.opencl.discovery import Listing
from pytest_clmem.opencl.icds import driver_libraries, is_loaded
from pytest_clmem.opencl.rig import Overseer
from pytest_clmem.runner.activation import EXECUTOR, is_xdist_worker, tell
from pytest_clmem.runner.benchmarks import benchmark_session
from pytest_clmem.runner.collection import SuiteCase
from pytest_clmem.runner.execution import Executor, Phases
from pytest_clmem.runner.history import History
from pytest_clmem.runner.inputs import inputs
from pytest_clmem.runner.lanes import Depot
from pytest_clmem.runner.matrix import PLAN
from pytest_clmem.runner.outcomes import Orders, Outcome, skipped
from pytest_clmem.runner.processes import SPAWNED, Forker, Nursery, Spawner, die_with_parent
from pytest_clmem.runner.supervisor import Supervisor
from pytest_clmem.runner.timing_gate import TimingGate
from pytest_clmem.runner.worker import serve

_IN_PROCESS = ("usepdb", "trace", "setuponly", "setupplan", "setupshow")


class Dispatcher:
    def __init__(self, session: pytest.Session, listing: Listing, histories: Mapping[str, History]) -> None:
        config = self._config = session.config
        config.pluginmanager.register(Phases(), "clmem-phases")
        if descriptors := os.environ.pop(SPAWNED, ""):
            die_with_parent()
            serve(session, listing, *map(int, descriptors.split(",")))
        given = inputs(config)
        self._histories = histories
        self._is_debugging = any(config.getoption(name, False) for name in _IN_PROCESS)
        self._timings_left_out = _why_no_timings(config)
        self._gate = TimingGate(given.earlier, partial(tell, config)) if given.earlier else None
        self._last = {item.stash[PLAN].device.label: item for item in session.items if PLAN in item.stash}
        config.stash[EXECUTOR] = Executor(config, listing, Journal(), Overseer())
        vendors = cache(lambda label: listing.vendors([listing.homes[label].icd]))
        depot = Depot(given.settings, _nursery(session, listing), histories, vendors, self._say, self._note, {})
        in_order = not (is_xdist_worker(config) or self._is_debugging)
        self._supervisor = Supervisor(depot, filter(self._runs_ahead, session.items) if in_order else ())

    def outcome(self, item: pytest.Item, following: pytest.Item | None) -> Outcome:
        plan = item.stash[PLAN]
        if settled := self._without_running(item):
            return settled
        if self._is_debugging and not (
            plan.demands.throwaway or self._histories[plan.device.label].expects_death(item)
        ):
            return self._config.stash[EXECUTOR].run(item, Orders(), following, plainly=False)
        is_last = not is_xdist_worker(self._config) and item is self._last[plan.device.label]
        outcome = self._supervisor.outcome(item, following.nodeid if following and not is_last else "")
        if self._gate and "timing" in outcome.findings:
            return self._gate.judge(plan.device, outcome, partial(self._measure_again, item))
        return outcome

    def close(self, gently: bool) -> None:
        self._supervisor.close(gently)
        if self._gate:
            self._gate.conclude()

    def _runs_ahead(self, item: pytest.Item) -> bool:
        return isinstance(item, SuiteCase) and not item.stash[PLAN].is_timing and not self._without_running(item)

    def _without_running(self, item: pytest.Item) -> Outcome | None:
        plan = item.stash[PLAN]
        if isinstance(item, SuiteCase):
            if plan.is_timing and self._timings_left_out:
                self._note(f"Timings and the memory profile were left out: {self._timings_left_out}.")
                return Outcome("skip", "left-out", self._timings_left_out)
            for mark in item.own_markers:
                if mark.name == "skip":
                    return Outcome("skip", "left-out", mark.kwargs.get("reason", "skipped"))
        lacked = plan.demands.lacked_by(plan.device)
        return skipped(lacked) if lacked else None

    def _measure_again(self, item: pytest.Item, afresh: bool) -> Outcome:
        if afresh:
            self._supervisor.start_afresh()
        return self._supervisor.outcome(item)

    def _note(self, text: str) -> None:
        tell(self._config, notes=[text])

    def _say(self, text: str) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and terminal.verbosity >= 0:
            terminal.write_line(one_line(text))
            terminal.flush()


def _why_no_timings(config: pytest.Config) -> str:
    benchmarks = benchmark_session(config)
    if benchmarks and benchmarks.skip:
        return "--benchmark-skip was given"
    if is_xdist_worker(config):
        return "under xdist they would compete with other tests"
    return "" if benchmarks and not benchmarks.disabled else "pytest-benchmark is switched off"


def _nursery(session: pytest.Session, listing: Listing) -> Nursery:
    if any(map(is_loaded, driver_libraries())):
        return Spawner(session.config, listing.new_folder)
    if any("tmp_path_factory" in getattr(item, "fixturenames", ()) for item in session.items):
        session.config._tmp_path_factory.getbasetemp()  # type: ignore[attr-defined]  # one folder for all workers
    return Forker(partial(serve, session, listing))
