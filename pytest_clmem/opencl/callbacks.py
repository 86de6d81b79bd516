"""Callbacks that the driver runs. Each writes what it saw to a host block, as `model/record.py` lays out."""

from __future__ import annotations

import ctypes
import threading
from collections import deque
from collections.abc import Iterator
from ctypes import CFUNCTYPE, c_int32, c_uint64, c_void_p

from pytest_clmem.model import record
from pytest_clmem.model.errors import Doubt
from pytest_clmem.model.record import Operand, Pointer
from pytest_clmem.opencl.calls import Calls
from pytest_clmem.opencl.host import Host, loaded

_ON_DELETION = CFUNCTYPE(None, c_void_p, c_void_p)
_ON_EVENT = CFUNCTYPE(None, c_void_p, c_int32, c_void_p)

# The driver may call long after the case has ended, and is still inside the callback when it has "run".
_NOT_YET_RUN: set[Callback] = set()
_LATELY_RUN: deque[Callback] = deque(maxlen=256)


class Callback:
    def __init__(
        self, calls: Calls, host: Host, places: Iterator[int], *, for_event: bool = False, room: int = 0
    ) -> None:
        self._calls: Calls = calls
        self._places = places
        self._ran = threading.Event()
        self._capturing: tuple[int, int] | None = None
        self.keeps: object = None  # memory that has to stay valid until the callback runs
        self.block = host.allocate(record.CALLBACK_CAPTURE + room, stem="callback")
        self.name = self.block.name
        self.count = self._word(record.CALLBACK_COUNT)
        self.place = self._word(record.CALLBACK_PLACE)
        self.handle = self._word(record.CALLBACK_HANDLE)
        self.user_data = self._word(record.CALLBACK_USER_DATA)
        self.captured = self.block.at(record.CALLBACK_CAPTURE)
        self._function = (_ON_EVENT if for_event else _ON_DELETION)(self._run)
        calls.values[f"{self.name}()"] = ctypes.cast(self._function, c_void_p).value or 0
        _NOT_YET_RUN.add(self)

    def capture(self, source: Pointer, size: int) -> None:
        """Have the callback copy host memory to `captured`."""
        self._calls.note("capture", self.name, source, size)
        self._capturing = self._calls.address(source), size

    def wait(self, seconds: float) -> bool:
        place = self._calls.note("await", self.name, seconds)
        has_run = self._ran.wait(seconds)
        self._calls.journal.finish(place, int(not has_run))
        return has_run

    def await_or_warn(self) -> None:
        """No deadline is promised, so a callback that does not come is a warning."""
        notes = self._calls.rig.notes
        # A driver that never calls back should not cost the full wait in every case.
        if not self.wait(0.05 if notes.get("callbacks are late") else 2.0):
            notes["callbacks are late"] = True
            raise Doubt("value", "a callback that was due has not run")
        notes["callbacks are late"] = False

    def _word(self, offset: int) -> Operand:
        return loaded(self.block.at(offset), "cl_ulong")

    def _run(self, handle: int | None, *rest: int | None) -> None:
        if self._capturing:
            ctypes.memmove(self.block.address + record.CALLBACK_CAPTURE, *self._capturing)
        words = (c_uint64 * 4).from_address(self.block.address)
        words[1:] = [next(self._places), handle or 0, rest[-1] or 0]
        words[0] += 1
        self.keeps = None
        _LATELY_RUN.append(self)
        _NOT_YET_RUN.discard(self)
        self._ran.set()
