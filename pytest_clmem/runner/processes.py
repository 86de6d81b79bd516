"""Starts and ends workers.

They are forked from a copy of pytest that is made before any test runs, and that never loads a driver. If collecting
the tests has already loaded one, forking would hang, so each worker is a new pytest that collects them again.
"""

from __future__ import annotations

import ctypes
import gc
import os
import signal
import socket
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, NoReturn, Protocol

import pytest

from pytest_clmem.model.journal import CAPACITY, Journal

SPAWNED = "CLMEM_WORKER_DESCRIPTORS"
_PR_SET_PDEATHSIG = 1
_LAST_WORDS = 12  # lines


class Nursery(Protocol):
    def start(self, descriptors: Sequence[int]) -> int: ...
    def wait(self, pid: int) -> int: ...
    def close(self) -> None: ...


class Forker:
    def __init__(self, serve: Callable[..., NoReturn]) -> None:
        self._control, far_end = socket.socketpair()
        for stream in (sys.stdout, sys.stderr, sys.__stdout__):
            if stream:
                stream.flush()
        gc.freeze()  # or each child's collector would copy every page
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of other threads, which the copy never needs
            self._pid = os.fork()
        if not self._pid:
            try:
                self._control.close()
                _fork_on_demand(far_end, serve)
            finally:
                os._exit(0)
        far_end.close()

    def start(self, descriptors: Sequence[int]) -> int:
        socket.send_fds(self._control, [b"0"], descriptors)
        return int(self._control.recv(16))

    def wait(self, pid: int) -> int:
        self._control.send(str(pid).encode())
        return int(self._control.recv(16))

    def close(self) -> None:
        self._control.close()
        os.kill(self._pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)


class Spawner:
    def __init__(self, config: pytest.Config, new_folder: Callable[[], Path]) -> None:
        self._config = config
        self._new_folder = new_folder
        self._children: dict[int, subprocess.Popen[bytes]] = {}

    def start(self, descriptors: Sequence[int]) -> int:
        given = self._config.invocation_params
        arguments = [*map(str, given.args), f"--basetemp={self._new_folder()}"]
        if self._config.pluginmanager.hasplugin("xdist"):
            arguments += ["-n0", "--dist=no"]
        child = subprocess.Popen(
            [sys.executable, "-m", "pytest", *arguments],
            cwd=given.dir,
            env={**os.environ, SPAWNED: ",".join(map(str, descriptors))},
            pass_fds=descriptors,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=descriptors[-1],
            start_new_session=True,
        )
        self._children[child.pid] = child
        return child.pid

    def wait(self, pid: int) -> int:
        return self._children.pop(pid).wait()

    def close(self) -> None:
        pass


class Process:
    """A worker, from the outside."""

    def __init__(self, nursery: Nursery) -> None:
        self._nursery = nursery
        self._log = _memory_file()
        self._ticks = -1
        near_end, far_end = socket.socketpair()
        self.channel = Connection(near_end.detach())
        with far_end, _memory_file() as shared:
            shared.truncate(CAPACITY)
            self.journal = Journal(shared.fileno())
            self.pid = nursery.start([far_end.fileno(), shared.fileno(), self._log.fileno()])

    def is_idle(self) -> bool:
        """Whether it is asleep, and has not run since this was last asked: a hang, not a busy machine."""
        earlier = self._ticks
        try:
            threads = [
                path.read_text().rpartition(")")[2].split() for path in Path(f"/proc/{self.pid}/task").glob("*/stat")
            ]
        except OSError:
            return False
        self._ticks = sum(int(fields[11]) + int(fields[12]) for fields in threads)
        return self._ticks == earlier and not any(fields[0] in "RD" for fields in threads)

    def kill(self) -> None:
        for kill in (os.kill, os.killpg):
            with suppress(ProcessLookupError, PermissionError):
                kill(self.pid, signal.SIGKILL)

    def end(self) -> tuple[int, str]:
        """Kill it and all that it started. Returns its exit code, and the last that it printed."""
        self.kill()
        self.channel.close()
        with self._log:
            code = self._nursery.wait(self.pid)
            self._log.seek(max(self._log.seek(0, os.SEEK_END) - 4000, 0))
            return code, "\n".join(self._log.read().decode(errors="replace").strip().splitlines()[-_LAST_WORDS:])


def die_with_parent() -> None:
    with suppress(AttributeError):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def _fork_on_demand(control: socket.socket, serve: Callable[..., NoReturn]) -> None:
    os.setsid()  # Ctrl-C is for the supervisor alone
    die_with_parent()
    while True:
        message, descriptors, *_ = socket.recv_fds(control, 16, 3)
        if not descriptors:
            control.send(str(os.waitstatus_to_exitcode(os.waitpid(int(message), 0)[1])).encode())
            continue
        if not (child := os.fork()):
            control.close()
            os.setsid()
            die_with_parent()
            serve(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        control.send(str(child).encode())


def _memory_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("clmem"), "r+b", buffering=0)
    return tempfile.TemporaryFile(buffering=0)
