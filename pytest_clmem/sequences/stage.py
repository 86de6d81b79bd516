"""The far side of a sandbox: a process that never loads a driver, and forks one child at a time that does."""

from __future__ import annotations

import os
import resource
import signal
import socket
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from pytest_clmem.model.errors import Doubt, IllegalUse, Inconclusive, Unsupported, Violation
from pytest_clmem.model.journal import Journal
from pytest_clmem.model.legality import check_record
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.discovery import open_rig
from pytest_clmem.opencl.rig import Overseer, Rig
from pytest_clmem.sequences.outcomes import Failure
from pytest_clmem.sequences.performer import perform
from pytest_clmem.sequences.script import Script


class _Herald(Overseer):
    """Sends the name of a set-up task when it starts, and "" when it ends."""

    def __init__(self, owner: Connection) -> None:
        self._owner = owner

    @contextmanager
    def building(self, task: str) -> Iterator[None]:
        self._owner.send(task)
        yield
        self._owner.send("")


def main(control_descriptor: int, journal_descriptor: int) -> NoReturn:
    """Fork a child for each socket that arrives, and end it at the next word, or once the owner is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the owner decides what Ctrl-C ends
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    control, journal = socket.socket(fileno=control_descriptor), Journal(journal_descriptor)
    with suppress(OSError):
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            os.set_inheritable(descriptors[0], False)
            if not (child := os.fork()):
                control.close()
                _serve(Connection(descriptors[0]), journal)
            os.close(descriptors[0])
            try:
                control.recv(1)
            finally:
                os.kill(child, signal.SIGKILL)
                code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            control.send(str(code).encode())
    os._exit(0)


def _serve(owner: Connection, journal: Journal) -> NoReturn:
    """Answer each script with a Failure, if there is one, and then with None once ready for the next."""
    try:
        rig = open_rig(*owner.recv())
        rig.overseer = _Herald(owner)
        owner.send("")
        while _attempt(owner, rig, journal, *owner.recv()):
            owner.send(None)
    except (Unsupported, Inconclusive, IllegalUse) as error:
        owner.send(error)
    except Exception:
        owner.send(RuntimeError(f"Running a sequence went wrong:\n{traceback.format_exc()}"))
    finally:
        os._exit(0)


def _attempt(owner: Connection, rig: Rig, journal: Journal, script: Script, salt: str, check_calls: bool) -> bool:
    """Whether this process can go on to another script."""
    journal.clear()
    case = Case(rig, journal, name=salt)
    try:
        perform(case, script)
        case.close()
    except Violation as found:
        steps = journal.steps()
        warns = isinstance(found, Doubt)
        owner.send(Failure("warn" if warns else "fail", found.summary, found.summary, found.detail, steps, found.kind))
        try:
            case.close()
        except (Violation, Inconclusive):
            return False
        return not case.calls.in_unknown_state
    if check_calls and (breaches := check_record(journal.steps())):
        raise IllegalUse(f"The sequence {script.code()} is not legal: {breaches[0]}")
    return True
