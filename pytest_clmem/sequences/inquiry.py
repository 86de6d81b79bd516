"""Looks into a failure: how often it comes back, and how few commands it needs."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from pytest_clmem.model.errors import Inconclusive
from pytest_clmem.sequences.outcomes import Failure
from pytest_clmem.sequences.script import Script
from pytest_clmem.sequences.shrinking import shrink

Run = Callable[[Script, float], Failure | None]  # also takes the seconds after which the script counts as hung

CONFIRMING_SECONDS = 5.0  # enough to tell a hang once the driver is known to have one
_HASTY_SECONDS = 0.5  # a first guess at a hang, which is confirmed at the end
_MOST_RUNS = 2000
_MOST_TRIES = 100


class Rate(NamedTuple):
    failures: int
    runs: int


class Finding(NamedTuple):
    script: Script
    failure: Failure
    rate: Rate  # of reruns


class Inquiry:
    def __init__(self, run: Run, restart: Callable[[], object], patience: float, seconds: float) -> None:
        """It takes about `seconds`, and then one run more, which may last for `patience`."""
        self._run = run
        self._restart = restart
        self._patience = patience
        self._seconds = seconds

    def look_into(self, script: Script, failure: Failure) -> Finding:
        started = time.monotonic()
        hangs = failure.status == "timeout"
        patience = min(self._patience, _HASTY_SECONDS) if hangs else self._patience
        first = self._measure(Finding(script, failure, Rate(0, 0)), 2, patience, started + self._seconds * 0.2)
        if not first.rate.failures:
            return self._measure(first, 2, patience, started + self._seconds)
        shrunk = self._shrink(first, patience, started + self._seconds * 0.85)
        # The rate is that of a new process, as the user will have. Reruns that end the process are costly.
        self._restart()
        wanted = 1 if hangs else 3 if failure.status == "crash" else 10
        patience = min(self._patience, CONFIRMING_SECONDS) if hangs else self._patience
        last = self._measure(shrunk, wanted, patience, started + self._seconds)
        return first._replace(failure=failure) if hangs and not last.rate.failures else last

    def _measure(self, finding: Finding, wanted: int, patience: float, deadline: float) -> Finding:
        """Rerun until it has failed `wanted` more times."""
        script, failure, (failures, runs) = finding
        while failures < wanted and runs < _MOST_RUNS and (not runs or time.monotonic() < deadline):
            runs += 1
            if again := self._recurrence(script, failure, patience):
                failure, failures = again, failures + 1
        return Finding(script, failure, Rate(failures, runs))

    def _shrink(self, finding: Finding, patience: float, deadline: float) -> Finding:
        failure, (failures, runs) = finding.failure, finding.rate
        tries = 1 if failures == runs else min(math.ceil(2 * runs / failures), _MOST_TRIES)

        def in_time() -> bool:
            return time.monotonic() < deadline

        def still_fails(script: Script) -> bool:
            nonlocal failure
            for _ in range(tries):
                if again := self._recurrence(script, failure, patience):
                    failure = again
                    return True
                if not in_time():
                    break
            return False

        script = shrink(finding.script, still_fails, in_time)
        return Finding(script, failure, Rate(0, 0))

    def _recurrence(self, script: Script, failure: Failure, patience: float) -> Failure | None:
        try:
            outcome = self._run(script, patience)
        except Inconclusive:
            return None  # what has been found must not be lost to a lack of resources
        return outcome if outcome and outcome.is_like(failure) else None
