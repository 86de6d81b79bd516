"""Decides which lane runs what. The suite's cases run ahead of pytest, in parallel; all else runs when asked for."""

from __future__ import annotations

import os
import select
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby

import pytest

from pytest_clmem.runner.lanes import Depot, Lane
from pytest_clmem.runner.matrix import PLAN
from pytest_clmem.runner.outcomes import Outcome

_MOST_LANES = 4


class Supervisor:
    def __init__(self, depot: Depot, ahead: Iterable[pytest.Item]) -> None:
        self._depot = depot
        # A test stays in one lane, so that what is held back after a crash is the same on every run.
        self._tests = deque(list(cases) for _, cases in groupby(ahead, lambda item: item.stash[PLAN][:2]))
        self._ahead = {item for cases in self._tests for item in cases}
        self._lanes = [Lane(depot) for _ in range(min(_cores(), _MOST_LANES) if self._tests else 0)]
        self._on_demand = Lane(depot)

    def outcome(self, item: pytest.Item, following: str = "") -> Outcome:
        if item in self._ahead:
            self._ahead.remove(item)
        else:
            self._on_demand.add([item], following)
        done = self._depot.done
        self._advance(wait=False)
        while item not in done:
            self._advance(wait=True)
        return done.pop(item)

    def start_afresh(self) -> None:
        """Have the next case that is asked for run in a new process."""
        self._on_demand.retire()

    def close(self, gently: bool) -> None:
        lanes = [*self._lanes, self._on_demand]
        for lane in lanes:
            if lane.process and not (gently and lane is self._on_demand):
                lane.process.kill()
        for lane in lanes:
            with suppress(OSError, ValueError):  # Ctrl-C may have cut a word with the nursery short
                lane.retire(gently)
        self._depot.nursery.close()

    def _advance(self, wait: bool) -> None:
        finished = len(self._depot.done)
        self._hand_out()
        lanes = {lane.process.channel: lane for lane in (*self._lanes, self._on_demand) if lane.process}
        looks = [lane.deadline.next_look for lane in lanes.values() if lane.is_running]
        may_sleep = wait and looks and len(self._depot.done) == finished
        ready = select.select(lanes, (), (), max(min(looks) - time.monotonic(), 0) if may_sleep else 0)[0]
        for channel, lane in lanes.items():
            if channel in ready:
                lane.listen()
            else:
                lane.check_clock()

    def _hand_out(self) -> None:
        for lane in self._lanes:
            if self._tests and lane.has_room_for(self._tests[0][0]) and self._may_share(lane):
                lane.add(self._tests.popleft())
            elif not self._tests and not lane.is_busy:
                lane.retire()
            lane.feed()
        self._on_demand.feed()

    def _may_share(self, lane: Lane) -> bool:
        """A GPU may admit only one process."""
        device = self._tests[0][0].stash[PLAN].device
        others = (other for other in self._lanes if other is not lane and other.label == device.label)
        return device.type == "cpu" or not any(others)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
