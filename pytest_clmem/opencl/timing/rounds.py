"""Running one operation again and again, with everything but the calls themselves outside the clock."""

from __future__ import annotations

import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from pytest_clmem.model.samples import Lap
from pytest_clmem.model.timing_plan import ROUND_TRIP, Timing
from pytest_clmem.opencl.calls import Refused
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.timing.operations import COMMANDS, Operation
from pytest_clmem.opencl.timing.pace import PATIENCE, fresh
from pytest_clmem.opencl.timing.round_trips import round_trip
from pytest_clmem.opencl.timing.scripts import Script
from pytest_clmem.opencl.timing.specimens import profiling_queue, timestamps
from pytest_clmem.opencl.timing.stopwatch import Stopwatch

# Given a function that sets up the next round, and how many rounds to run, returns each one's seconds.
Clock = Callable[[Callable[[], Script], int], list[float]]


class Rounds(NamedTuple):
    laps: list[Lap]
    event_ns: dict[str, float] | None  # medians, counted from QUEUED


def own_clock(next_round: Callable[[], Script], count: int) -> list[float]:
    seconds = []
    for _ in range(count):
        script = next_round()
        started = time.perf_counter()
        script.run()
        seconds.append(time.perf_counter() - started)
    return seconds


def run_rounds(outer: Case, timing: Timing, count: int, clock: Clock = own_clock) -> Rounds:
    """One round to warm up, in which every byte is checked, and then `count` under the clock."""
    with fresh(outer) as case:
        kind = round_trip if timing.line.operation == ROUND_TRIP else COMMANDS[timing.line.operation]
        operation = kind(profiling_queue(case), timing)
        operation.prepare(whole=True).perform()
        operation.check(whole=True)
        with Stopwatch() as stopwatch:
            series = _Series(case, operation, stopwatch)
            seconds = clock(series.next_round, count)
            series.end_round()
        laps = [Lap(wall, *rest) for wall, rest in zip(seconds, series.besides, strict=False)]
        return Rounds(laps, _medians(series.event_times))


class _Series:
    def __init__(self, case: Case, operation: Operation, stopwatch: Stopwatch) -> None:
        self.besides: list[tuple[float, float]] = []  # what the stopwatch saw in each round
        self.event_times: list[list[int] | None] = []
        self._case = case
        self._operation = operation
        self._stopwatch = stopwatch
        self._script: Script | None = None

    def next_round(self) -> Script:
        self.end_round()
        self._case.rig.allow(PATIENCE)
        self._script = self._operation.prepare(whole=False)
        self._stopwatch.start()
        return self._script

    def end_round(self) -> None:
        if script := self._script:
            self.besides.append(self._stopwatch.stop())
            self._script = None
            script.conclude()
            self.event_times.append(_event_times(self._case, script.events))
            self._operation.check(whole=False)


def _event_times(case: Case, events: list[str]) -> list[int] | None:
    """The first command's QUEUED, SUBMIT and START, and the last one's END. None if the driver's make no sense."""
    try:
        times = timestamps(case, events[0])
        if len(events) > 1:
            times[-1] = timestamps(case, events[-1])[-1]
    except Refused:
        return None
    return [each - times[0] for each in times] if times[-1] and times == sorted(times) else None


def _medians(rounds: list[list[int] | None]) -> dict[str, float] | None:
    if not (known := [times for times in rounds if times]):
        return None
    return dict(zip(("queued", "submit", "start", "end"), map(median, zip(*known, strict=True)), strict=True))
