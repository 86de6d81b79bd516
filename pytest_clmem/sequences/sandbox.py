"""Runs scripts in a process that may die. The caller has a driver loaded, so it cannot fork one itself."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import tempfile
import weakref
from multiprocessing.connection import Connection
from typing import IO

from pytest_clmem.model.errors import Inconclusive
from pytest_clmem.model.journal import CAPACITY, Journal
from pytest_clmem.model.narration import last_call
from pytest_clmem.model.text import ending
from pytest_clmem.opencl.rig import Rig
from pytest_clmem.sequences.outcomes import Failure
from pytest_clmem.sequences.script import Script

_SET_UP_SECONDS = 120.0  # for loading the driver, making a context or building kernels
_CLEAN_UP_SECONDS = 5.0  # after a failure
_SPARE_SECONDS = 30.0  # the caller's own deadline must not come first
_SLOWEST_RATE = 20e6  # bytes a second, at which a driver may go through a large buffer
_START = "import sys; sys.path[:] = sys.argv[3:]; from {} import main; main(*map(int, sys.argv[1:3]))"


class Sandbox:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._child: Connection | None = None
        self._control, far_end = socket.socketpair()
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (lives as long as the sandbox)
        with far_end, tempfile.TemporaryFile() as shared:
            shared.truncate(CAPACITY)
            self.journal = Journal(shared.fileno())
            descriptors = far_end.fileno(), shared.fileno()
            stage = subprocess.Popen(
                [sys.executable, "-c", _START.format(f"{__package__}.stage"), *map(str, descriptors), *sys.path],
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # the stage forks, so it must have no threads
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
            )
        self.close = weakref.finalize(self, _shut_down, stage, self._control, self._output)

    def run(self, script: Script, salt: str, seconds: float, check_calls: bool = False) -> Failure | None:
        """`salt` picks the data. A script that takes longer than `seconds` counts as hung."""
        seconds += script.large / _SLOWEST_RATE
        failure, task = None, "" if self._child else "loading the driver"
        self.journal.clear()
        try:
            child = self._child or self._fork()
            child.send((script, salt, check_calls))
            while (answer := self._receive(child, _SET_UP_SECONDS if task else seconds)) is not None:
                if isinstance(answer, Exception):
                    raise answer
                if isinstance(answer, Failure):
                    failure, seconds = answer, min(seconds, _CLEAN_UP_SECONDS)
                else:
                    task = str(answer)
        except (TimeoutError, EOFError, ConnectionError) as error:
            code = self.restart()
            failure = failure or (self._hang(seconds) if isinstance(error, TimeoutError) else self._crash(code))
            if task:
                raise Inconclusive(f"The process for sequences failed while {task}: {failure.summary}.") from None
        except BaseException:
            self.restart()
            raise
        return failure

    def restart(self) -> int | None:
        """Have the next script run in a new process. Returns the exit code of the old one."""
        if not self._child:
            return None
        child, self._child = self._child, None
        with child:
            try:
                self._control.send(b".")
                self._rig.allow(_SET_UP_SECONDS)
                return int(self._control.recv(16))
            except (OSError, ValueError):
                return None

    def _fork(self) -> Connection:
        self._output.seek(0)
        self._output.truncate()
        near_end, far_end = socket.socketpair()
        self._child = Connection(near_end.detach())
        with far_end:
            socket.send_fds(self._control, [b"."], [far_end.fileno()])
        self._child.send((self._rig.info, self._rig.twin))
        return self._child

    def _receive(self, child: Connection, seconds: float) -> object:
        self._rig.allow(seconds + _SPARE_SECONDS)
        if not child.poll(seconds):
            raise TimeoutError
        return child.recv()

    def _hang(self, seconds: float) -> Failure:
        steps = self.journal.steps()
        return Failure("timeout", "", f"hung {last_call(steps)}".strip(), f"no end after {seconds:.3g} s", steps)

    def _crash(self, code: int | None) -> Failure:
        self._output.seek(max(self._output.seek(0, os.SEEK_END) - 2000, 0))
        said = "\n".join(self._output.read().decode(errors="replace").strip().splitlines()[-4:])
        if code is None:
            raise Inconclusive(f"The process for sequences could not be kept running.\n{said}".strip())
        if code == -signal.SIGKILL:
            raise Inconclusive("The process for sequences was killed, perhaps for lack of memory.")
        cause, steps = ending(code), self.journal.steps()
        return Failure("crash", cause, f"{cause} {last_call(steps)}".strip(), said, steps)


def _shut_down(stage: subprocess.Popen[bytes], control: socket.socket, output: IO[bytes]) -> None:
    control.close()
    stage.wait()
    output.close()
