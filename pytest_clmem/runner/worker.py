"""A child process that loads one driver and runs the cases that it is sent."""

from __future__ import annotations

import faulthandler
import fcntl
import os
import resource
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection
from typing import NamedTuple, NoReturn

import pytest

from pytest_clmem.model.errors import DeviceUnusable
from pytest_clmem.model.journal import Journal
from pytest_clmem.opencl.discovery import Listing
from pytest_clmem.opencl.icds import show_only
from pytest_clmem.opencl.rig import BUILDING_KERNELS, Overseer
from pytest_clmem.runner.activation import EXECUTOR
from pytest_clmem.runner.benchmarks import take_benchmarks
from pytest_clmem.runner.execution import Executor
from pytest_clmem.runner.outcomes import Orders, Outcome

_COMPILER_KILOBYTES = 100_000
_TURN_SECONDS = 900.0  # the workers ahead have deadlines of their own


class Setup(NamedTuple):
    """A worker's first message."""

    vendors: str  # the folder that registers its driver, or ""
    for_suite: bool
    may_shed: bool  # it may give way to a new worker, to be rid of the heap that compiling left


class Job(NamedTuple):
    id: str
    orders: Orders
    following: str = ""  # the test whose fixtures may stay set up


class _Messenger(Overseer):
    """Besides outcomes, a worker sends pairs of a word and a value."""

    def __init__(self, supervisor: Connection, vendors: str) -> None:
        self._supervisor = supervisor
        self._vendors = vendors
        self.is_bloated = False
        self.out_of_order: dict[str, str] = {}

    def allow(self, seconds: float) -> None:
        self._supervisor.send(("allow", seconds))

    def say(self, text: str) -> None:
        self._supervisor.send(("say", text))

    def failing(self, account: object) -> None:
        self._supervisor.send(("failing", account))

    @contextmanager
    def building(self, task: str) -> Iterator[None]:
        if task in self.out_of_order:
            raise DeviceUnusable(self.out_of_order[task])
        with self._taking_turns() if task == BUILDING_KERNELS and self._vendors else nullcontext():
            self._supervisor.send(("building", task))
            try:
                yield
            finally:
                self._supervisor.send(("built", task))

    @contextmanager
    def _taking_turns(self) -> Iterator[None]:
        """A device's other workers then find the program in the driver's cache, and never load its compiler."""
        folder = os.open(self._vendors, os.O_RDONLY)
        try:
            self.allow(_TURN_SECONDS)
            fcntl.flock(folder, fcntl.LOCK_EX)
            before = _peak_kilobytes()
            yield
            self.is_bloated |= _peak_kilobytes() - before > _COMPILER_KILOBYTES
        finally:
            os.close(folder)


def serve(session: pytest.Session, listing: Listing, channel: int, journal: int, log: int) -> NoReturn:
    """Run jobs until there are no more. The arguments that are numbers are file descriptors."""
    try:
        for descriptor in (channel, journal, log):
            os.set_inheritable(descriptor, False)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        supervisor = Connection(channel)
        setup: Setup = supervisor.recv()
        _settle_in(setup, log)
        messenger = _Messenger(supervisor, setup.vendors)
        executor = session.config.stash[EXECUTOR] = Executor(session.config, listing, Journal(journal), messenger)
        items = {item.nodeid: item for item in session.items}
        supervisor.send(("built", ""))
        while jobs := supervisor.recv():
            for job in jobs:
                messenger.out_of_order = dict(job.orders.out_of_order)
                outcome = _run(executor, items, job)
                if messenger.is_bloated and setup.may_shed:
                    supervisor.send(("shedding", None))
                    outcome.spent = True
                supervisor.send(outcome)
                if outcome.spent:
                    supervisor.poll(None)
                    os._exit(0)
        session._setupstate.teardown_exact(None)
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        os.write(log, traceback.format_exc().encode())
        with suppress(Exception):
            supervisor.send(("broken", traceback.format_exc()))
    finally:
        os._exit(0)  # a driver's exit handlers may hang


def _peak_kilobytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _settle_in(setup: Setup, log: int) -> None:
    if setup.vendors:
        show_only(setup.vendors)
    if setup.for_suite:
        faulthandler.disable()
        os.dup2(log, 1)
        os.dup2(log, 2)
    else:
        faulthandler.enable(log, all_threads=False)


def _run(executor: Executor, items: Mapping[str, pytest.Item], job: Job) -> Outcome:
    item = items[job.id]
    try:
        outcome = executor.run(item, job.orders, items.get(job.following), plainly=True)
    except (pytest.exit.Exception, KeyboardInterrupt) as stop:
        outcome = Outcome("not run", "stop", str(stop) or "KeyboardInterrupt", spent=True)
    outcome.benchmarks = take_benchmarks(item.config)
    if outcome.reports:
        sys.stdout.flush()
    return outcome
