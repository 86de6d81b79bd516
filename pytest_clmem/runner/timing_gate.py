"""Fails a timing that is slower than in an earlier report, if it stays so when it is measured again."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.slowdowns import Entry, is_slower, noise_limit
from pytest_clmem.model.verdict import counted
from pytest_clmem.runner.outcomes import Outcome

if TYPE_CHECKING:
    from pytest_clmem.report.document import Report

_PAUSES = (0.0, 0.2, 0.5, 1.0, 2.0)  # seconds before each new process: other work on a machine comes in bursts
_PROOF = 3  # slowdowns, after which the gate is surely red and one more look at a suspect will do


def load_earlier(path: Path) -> Report:
    from pytest_clmem.report.loading import load_report

    report = load_report(path)
    if not any(device.timings for device in report.devices):
        raise BadInput(f"{path} holds no timings to compare with.")
    return report


class TimingGate:
    def __init__(self, earlier: Report, tell: Callable[..., None]) -> None:
        self._earlier = {
            (device.device.label, entry["id"]): entry for device in earlier.devices for entry in device.timings
        }
        self._tell = tell
        self._compared = self._suspects = self._slower = 0

    def judge(self, device: DeviceInfo, outcome: Outcome, measure_again: Callable[[bool], Outcome]) -> Outcome:
        old = self._earlier.get((device.label, outcome.findings["timing"]["id"]))
        self._compared += bool(old)
        if not old or not _is_suspect(old, outcome):
            return outcome
        self._suspects += 1
        pauses = _PAUSES if self._slower < _PROOF else _PAUSES[:1]
        for pause in pauses:
            time.sleep(pause)
            outcome = measure_again(len(pauses) > 1)
            if "timing" not in outcome.findings or not _is_suspect(old, outcome):
                return outcome
        self._slower += 1
        new = outcome.findings["timing"]
        then, now, limit = old["seconds"]["median"], new["seconds"]["median"], noise_limit(old, new)
        outcome.status, outcome.summary = "fail", "slower than in the earlier report"
        outcome.detail = (
            f"{now * 1e3:.3g} ms, where it took {then * 1e3:.3g} ms. Noise explains up to {limit * 1e3:.3g} ms, "
            f"and in {len(pauses) + 1} measurements no round was that fast."
        )
        return outcome

    def conclude(self) -> None:
        if not self._compared:
            self._tell(problems=["the timing gate found no timing of this run in the earlier report"])
            return
        counts = f"{counted(self._compared, 'timing')} compared, {self._suspects} measured again, {self._slower} slower"
        self._tell(notes=[f"Timing gate: {counts}."])


def _is_suspect(old: Entry, outcome: Outcome) -> bool:
    """Time spent waiting for a core is not the driver's."""
    new = outcome.findings["timing"]
    return is_slower(old, new) and outcome.findings["unhindered"] > noise_limit(old, new)
