"""What else happened while a round was timed: the processor time used, and the time spent waiting for a core."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pytest_clmem.model.samples import Lap
from pytest_clmem.opencl.timing.scripts import Script


class Stopwatch:
    """Watches the threads that exist now. Where the system keeps no account of waiting, none is seen."""

    def __init__(self) -> None:
        self._accounts: list[int] = []
        self._started = 0.0, 0.0

    def __enter__(self) -> Stopwatch:
        for path in Path("/proc/self/task").glob("*/schedstat"):
            with suppress(OSError):
                self._accounts.append(os.open(path, os.O_RDONLY))
        return self

    def __exit__(self, *_: object) -> None:
        while self._accounts:
            os.close(self._accounts.pop())

    def start(self) -> None:
        self._started = self._waited(), time.process_time()

    def stop(self) -> tuple[float, float]:
        """The seconds of processor time and of waiting, since the start."""
        waited, cpu = self._started
        return time.process_time() - cpu, max(self._waited() - waited, 0.0)

    def lap(self, work: Callable[[], object]) -> Lap:
        self.start()
        started = time.perf_counter()
        work()
        return Lap(time.perf_counter() - started, *self.stop())

    def time(self, script: Script) -> Lap:
        lap = self.lap(script.run)
        script.conclude()
        return lap

    def _waited(self) -> float:
        nanoseconds = 0
        for account in self._accounts:
            with suppress(OSError, IndexError):  # the thread has ended
                nanoseconds += int(os.pread(account, 64, 0).split()[1])
        return nanoseconds / 1e9
