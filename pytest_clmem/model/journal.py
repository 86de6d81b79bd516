"""Keeps the call record in shared memory, where it outlives a process that the driver kills."""

from __future__ import annotations

import marshal
import mmap
import struct
import threading
from typing import Any

from pytest_clmem.model.record import Step

CAPACITY = 64 << 20  # pages that are never touched cost nothing

_LENGTH = struct.Struct("Q")
_ENTRY = struct.Struct("Ii")  # the step's length, and its status
_STATUS = struct.Struct("i")
_NO_STATUS = 1 << 30


class Journal:
    """One case's steps. Make it before forking, or over the descriptor of a file of CAPACITY bytes."""

    def __init__(self, descriptor: int = -1) -> None:
        self._memory = mmap.mmap(descriptor, CAPACITY)
        self._lock = threading.Lock()
        self._end = _LENGTH.size

    def clear(self) -> None:
        self._end = _LENGTH.size
        _LENGTH.pack_into(self._memory, 0, self._end)

    def begin(self, fields: tuple[Any, ...]) -> int:
        """Add a step, less its status, before it is taken. Returns its place, for `finish`."""
        data = marshal.dumps(fields)
        with self._lock:
            place = self._end
            end = place + _ENTRY.size + len(data)
            if end > CAPACITY:
                raise OverflowError(f"One case's call record is limited to {CAPACITY >> 20} MiB.")
            self._memory[place:end] = _ENTRY.pack(len(data), _NO_STATUS) + data
            self._end = end
            _LENGTH.pack_into(self._memory, 0, end)
        return place

    def finish(self, place: int, status: int) -> None:
        _STATUS.pack_into(self._memory, place + _ENTRY.size - _STATUS.size, status)

    def steps(self) -> list[Step]:
        steps = []
        place, (end,) = _LENGTH.size, _LENGTH.unpack_from(self._memory)
        while place < end:
            length, status = _ENTRY.unpack_from(self._memory, place)
            start, place = place + _ENTRY.size, place + _ENTRY.size + length
            op, args, creates, allowed, thread = marshal.loads(self._memory[start:place])
            steps.append(Step(op, args, creates, allowed, thread, None if status == _NO_STATUS else status))
        return steps
