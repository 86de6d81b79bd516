"""Gathers results, from this process or from xdist's workers, and at the end writes the files and sets the gate."""

from __future__ import annotations

import time
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any

import pytest

from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.results import CaseResult, DeviceResults, RunResults
from pytest_clmem.model.verdict import NOTHING_TESTED, gate_problems
from pytest_clmem.runner.locating import is_whole_suite
from pytest_clmem.runner.options import Settings, on_command_line

# Options that leave cases out, by where pytest keeps them. Only a quoted value is free of local paths.
_NARROWING = {
    "keyword": "-k {}",
    "markexpr": "-m {}",
    "deselect": "--deselect",
    "lf": "--lf",
    "stepwise": "--stepwise",
    "benchmark_only": "--benchmark-only",
}
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Tally:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self.settings = settings
        self._started, self._clock = datetime.now(timezone.utc), time.monotonic()
        self._devices: dict[tuple[Any, ...], DeviceResults] = {}
        self._by_source: dict[tuple[str, str], DeviceResults] = {}  # by xdist worker and label
        self._heard: dict[str, dict[str, None]] = {"notes": {}, "unlisted": {}, "problems": {}, "refusals": {}}
        self._deselected = self._any_ran = False
        self.results: RunResults | None = None  # once the session is over
        self.problems: list[str] = []  # why the gate is red
        self.refusals: list[str] = []  # bad input, and files that could not be written
        self.written: list[str] = []

    def hear(self, **news: Iterable[str]) -> None:
        for name, lines in news.items():
            self._heard[name] |= dict.fromkeys(lines)

    def device_of(self, report: pytest.TestReport) -> DeviceResults:
        return self._by_source[getattr(report, "worker_id", ""), report.clmem["label"]]

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected |= any(item.nodeid.startswith("suites/") for item in items)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and (report.passed or hasattr(report, "wasxfail")):
            self._any_ran |= hasattr(report, "clmem") or not on_command_line(self._config, "device")
        if not (news := getattr(report, "clmem", None)):
            return
        if "device" in news:
            self._introduce(getattr(report, "worker_id", ""), DeviceInfo.from_plain(news["device"]), news["host"])
        device, findings = self.device_of(report), news.get("findings", {})
        if "result" in news:
            device.cases.append(CaseResult(**news["result"]))
        if "timing" in findings:
            device.timings.append(findings["timing"])
        device.profile |= findings.get("profile", {})

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.refusals = list(self._heard["refusals"])
        is_dry = any(self._config.getoption(name, False) for name in ("collectonly", "setuponly", "showfixtures"))
        asked = self._devices or self._heard["unlisted"] or on_command_line(self._config)
        if asked and not is_dry and not self.refusals and session.exitstatus != pytest.ExitCode.USAGE_ERROR:
            self.results = self._conclude(session)
            problems = [*gate_problems(self.results), *self._heard["problems"]]
            self.problems = [each for each in problems if not (each == NOTHING_TESTED and self._any_ran)]
            self._write(self.results)
        if self.refusals:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        elif self.problems and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _introduce(self, worker: str, device: DeviceInfo, host: str) -> None:
        """Workers that share the cases out share a device's results; those that each run them all do not."""
        key = host, device, worker if self._config.getoption("dist", "no") == "each" else ""
        self._by_source[worker, device.label] = self._devices.setdefault(key, DeviceResults(device, host))

    def _conclude(self, session: pytest.Session) -> RunResults:
        order = sorted(self._devices, key=lambda key: (key[0], key[2], key[1].platform_index, key[1].device_index))
        devices = [self._devices[key] for key in order]
        for device in devices:
            if device.profile or device.timings:
                from pytest_clmem.model.profile.inference import infer_profile

                device.profile = infer_profile(device)
        return RunResults(
            devices=devices,
            options=self.settings.for_report(),
            seed=self.settings.seed,
            narrowed_by=self._narrowed_by(),
            complete=session.exitstatus in _FINISHED and not (session.shouldfail or session.shouldstop),
            started=self._started.isoformat(timespec="seconds"),
            seconds=time.monotonic() - self._clock,
            notes=[*self._heard["unlisted"], *self._heard["notes"]],
            unlisted_drivers=len(self._heard["unlisted"]),
        )

    def _narrowed_by(self) -> list[str]:
        config, given = self._config, self.settings
        found = [text.format(value) for name, text in _NARROWING.items() if (value := config.getoption(name, None))]
        found += [
            f"--clmem-{name}={','.join(value)}"
            for name, value in (("rule", given.rule), ("flags", given.flags))
            if value
        ]
        found += ["--clmem-sequence"] * bool(given.sequence) + ["paths"] * (not is_whole_suite(config))
        return found or ["another plugin"] * self._deselected

    def _write(self, results: RunResults) -> None:
        given = self.settings
        try:
            if given.report:
                from pytest_clmem.report.writing import write_reports

                write_reports(results, given.report)
                self.written += [str(given.report / name) for name in ("report.json", "report.html")]
        except BadInput as error:
            self.refusals.append(str(error))
        try:
            if given.write_baseline:
                from pytest_clmem.model.baseline_writer import write_baseline

                whole = results.complete and not results.narrowed_by
                self.written += map(
                    str, write_baseline(given.write_baseline, results.devices, whole=whole, strict=given.strict)
                )
        except BadInput as error:
            self.refusals.append(str(error))
