"""A lane runs cases one after another in a worker, holds the clock, and replaces the worker when it dies."""

from __future__ import annotations

import signal
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from pytest_clmem.model.errors import DeviceUnusable
from pytest_clmem.model.narration import last_call, narrate, unfinished_call
from pytest_clmem.model.text import ending
from pytest_clmem.runner.collection import SuiteCase
from pytest_clmem.runner.deadlines import AFTER_A_HANG, Deadline
from pytest_clmem.runner.history import History
from pytest_clmem.runner.matrix import PLAN
from pytest_clmem.runner.options import Settings
from pytest_clmem.runner.outcomes import Outcome, outcome_of
from pytest_clmem.runner.processes import Nursery, Process
from pytest_clmem.runner.worker import Job, Setup

_BATCH = 200  # few enough jobs that sending them never blocks
_RUNNING_LOW = 24
_MOST_SHEDS = 2  # one for each program; on a driver without a cache, a new worker only compiles again
_STARTING = "starting a process"
_FAREWELL_SECONDS = 10.0  # for a user's fixtures to be torn down


@dataclass
class Depot:
    """What all lanes share."""

    settings: Settings
    nursery: Nursery
    histories: Mapping[str, History]  # by device label
    vendors: Callable[[str], str]
    say: Callable[[str], None]
    note: Callable[[str], None]
    done: dict[pytest.Item, Outcome]


class _Purpose(NamedTuple):
    """Cases share a worker only if this is the same."""

    label: str = ""  # of the device
    for_suite: bool = False
    is_timing: bool = False


class Lane:
    def __init__(self, depot: Depot) -> None:
        self._depot = depot
        self.process: Process | None = None
        self.deadline = Deadline(0)
        self._purpose = _Purpose()
        self._waiting: deque[tuple[pytest.Item, str]] = deque()
        self._sent: deque[tuple[pytest.Item, str]] = deque()
        self._task: str | None = None  # the set-up in progress
        self._failure: Outcome | None = None  # of the running case, which is now clearing up

    @property
    def label(self) -> str:
        return self._purpose.label

    @property
    def is_busy(self) -> bool:
        return bool(self._sent or self._waiting)

    @property
    def is_running(self) -> bool:
        return bool(self._sent)

    def has_room_for(self, item: pytest.Item) -> bool:
        if not self.is_busy:
            return True
        return not self._waiting and len(self._sent) < _RUNNING_LOW and _purpose(item) == self._purpose

    def add(self, items: list[pytest.Item], following: str = "") -> None:
        if _purpose(items[0]) != self._purpose:
            self.retire()
            self._purpose = _purpose(items[0])
        self._waiting += [(item, following) for item in items]

    def feed(self) -> None:
        if not self._waiting or len(self._sent) >= _RUNNING_LOW:
            return
        jobs: list[Job] = []
        was_idle = not self._sent
        while self._waiting and len(jobs) < _BATCH:
            item, following = self._waiting.popleft()
            orders = self._history.orders(item)
            if bar := next((bar for bar in orders.bars if not bar.op), None):
                self._depot.done[item] = Outcome("not run", "held-back", bar.reason)
            elif problem := dict(orders.out_of_order).get(_STARTING):
                self._depot.done[item] = outcome_of(DeviceUnusable(problem), in_suite=True)
            else:
                self._sent.append((item, following))
                jobs.append(Job(item.nodeid, orders, following))
        if jobs:
            self._send(jobs, was_idle)

    def listen(self) -> None:
        """Take one message, which must be waiting."""
        assert self.process
        try:
            message = self.process.channel.recv()
        except (EOFError, ConnectionError):
            self._bury(hung=False)
            return
        if isinstance(message, Outcome):
            self._finish(message)
        else:
            self._heed(*message)

    def check_clock(self) -> None:
        if self.process and self._sent and self.deadline.has_passed(self.process.is_idle):
            self._bury(hung=True)

    def retire(self, gently: bool = True) -> None:
        if not self.process:
            return
        if gently and not self._sent and not self._purpose.for_suite:
            with suppress(OSError):
                self.process.channel.send([])
                self.process.channel.poll(_FAREWELL_SECONDS)
        self._end()

    @property
    def _history(self) -> History:
        return self._depot.histories[self.label]

    def _send(self, jobs: list[Job], was_idle: bool) -> None:
        with suppress(ConnectionError):  # `listen` will find it dead
            if not self.process:
                self.process = Process(self._depot.nursery)
                self._heed("building", _STARTING)
                _, for_suite, is_timing = self._purpose
                may_shed = for_suite and not is_timing and self._history.sheds < _MOST_SHEDS
                self.process.channel.send(Setup(self._depot.vendors(self.label), for_suite, may_shed))
            elif was_idle:
                self._start_clock()
            self.process.channel.send(jobs)

    def _start_clock(self) -> None:
        if self._sent:
            short = self._sent[0][0].stash[PLAN].demands.timeout
            if self._failure or self._history.has_hung:
                short = min(short or AFTER_A_HANG, AFTER_A_HANG)
            self.deadline = Deadline.for_case(self._depot.settings.timeout, short)

    def _heed(self, word: str, value: object) -> None:
        if word == "say":
            self._depot.say(f"{self.label}: {value}")
        elif word == "shedding":
            self._history.sheds += 1
        elif word == "broken":
            raise RuntimeError(f"A pytest-clmem worker failed:\n{value}")
        elif word == "building":
            self._task, self.deadline = str(value), Deadline.for_set_up(self._depot.settings.timeout)
        elif word == "allow" and isinstance(value, float | int) and not self._purpose.is_timing:
            self.deadline = Deadline(value)
        else:  # a sign of life, so the clock starts again
            if word == "built":
                self._history.set_up(self._task or "")
            self._task, self._failure = None, value if isinstance(value, Outcome) else self._failure
            self._start_clock()

    def _finish(self, outcome: Outcome) -> None:
        self._depot.done[self._sent.popleft()[0]] = outcome
        self._task = self._failure = None
        if outcome.kind != "held-back":
            self._history.survived()
        if outcome.spent:
            self._end()
        else:
            self._start_clock()

    def _bury(self, hung: bool) -> None:
        assert self.process
        journal, task, failure, seconds = self.process.journal, self._task, self._failure, self.deadline.elapsed
        was_running = bool(self._sent)
        code, said = self._end()
        steps = journal.steps()
        if hung:
            outcome = Outcome("timeout", "timeout", f"hung {last_call(steps)}".strip(), f"no end after {seconds:.1f} s")
        else:
            outcome = Outcome("crash", "crash", f"{ending(code)} {last_call(steps)}".strip(), said)
        if not was_running:
            self._depot.note(f"On {self.label}, a process died between cases: {outcome.summary}.")
        elif task:
            self._history.died_setting_up(task, outcome)
        else:
            item = self._waiting.popleft()[0]
            self._history.died(item, outcome, unfinished_call(steps))
            outcome.calls = narrate(steps)
            if not hung and code == -signal.SIGKILL:
                outcome = Outcome("not run", summary="The process was killed, perhaps for lack of memory.")
            if failure:  # the first fault is the one to report
                failure.detail = f"{failure.detail}\nThen, while clearing up: {outcome.summary}".strip()
            outcome = self._depot.done[item] = failure or outcome
            outcome.seconds, outcome.steps = seconds, steps if self._depot.settings.record else []

    def _end(self) -> tuple[int, str]:
        assert self.process
        process, self.process = self.process, None
        self._waiting.extendleft(reversed(self._sent))
        self._sent.clear()
        self._task = self._failure = None
        return process.end()


def _purpose(item: pytest.Item) -> _Purpose:
    plan = item.stash[PLAN]
    return _Purpose(plan.device.label, isinstance(item, SuiteCase), plan.is_timing)
