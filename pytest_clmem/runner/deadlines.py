"""When a case counts as hung."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from pytest_clmem.runner.options import DEFAULT_TIMEOUT

AFTER_A_HANG = 2.0  # seconds for a device that has already hung, or a case that has already failed
_SET_UP_SECONDS = 180.0
_IDLE_SET_UP_SECONDS = 20.0
_BUSY_FACTOR = 4
_SECOND_LOOK = 0.05


class Deadline:
    """A firm limit, and an early one that holds only if the process is asleep, as a loaded machine is no hang."""

    def __init__(self, firm: float, early: float = math.inf) -> None:
        self._started = time.monotonic()
        self._firm = self._started + firm
        self.next_look = min(self._firm, self._started + early)

    @classmethod
    def for_case(cls, timeout: float | None, short: float | None) -> Deadline:
        firm = timeout or DEFAULT_TIMEOUT
        return cls(min(firm, max(short * _BUSY_FACTOR, AFTER_A_HANG)), short) if short else cls(firm)

    @classmethod
    def for_set_up(cls, timeout: float | None) -> Deadline:
        """Compilers are slow, and no limit on a case is meant for them."""
        return cls(max(_SET_UP_SECONDS, timeout or 0), max(timeout or _IDLE_SET_UP_SECONDS, 5.0))

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def has_passed(self, is_idle: Callable[[], bool]) -> bool:
        now = time.monotonic()
        if now < self.next_look:
            return False
        self.next_look = min(self._firm, now + _SECOND_LOOK)
        return now >= self._firm or is_idle()
