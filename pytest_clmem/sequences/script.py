"""A sequence as plain data: a list of wishes, any list of which can be carried out legally.

A wish says roughly what to do, in small numbers. The performer fits it to the buffers as they are at that point, and
adds the creations, unmaps and events that it needs. So wishes can be drawn, dropped and simplified at will.
"""

from __future__ import annotations

import base64
import struct
import zlib
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeVar

from pytest_clmem.model.errors import BadInput

_T = TypeVar("_T")

ROOTS = 3
SLOTS_PER_ROOT = 4  # the buffer itself, then three sub-buffers

_FORMAT = "s1."  # raise this when a code comes to stand for other calls
_LAPS_PER_BACKLOG = 16  # a slow command in a loop is slow only so often, for others to pile up behind it
_HEADER = struct.Struct("<BB?Q")


class Verb(IntEnum):
    CREATE = 0
    RELEASE = 1
    KERNEL_WRITE = 2
    KERNEL_READ = 3
    KERNEL_COPY = 4
    WRITE = 5
    READ = 6
    FILL = 7
    COPY = 8
    COPY_IN = 9
    COPY_OUT = 10
    WRITE_RECT = 11
    READ_RECT = 12
    COPY_RECT = 13
    MAP = 14
    UNMAP = 15
    UNMAP_UNSEEN = 16  # the host never waits for the map
    TRANSFER_MAPPED = 17  # a mapped pointer is the host side of a read or write
    TRANSFER_IN_PLACE = 18  # a buffer's own host pointer is
    MIGRATE = 19
    FLUSH = 20
    WAIT = 21
    FINISH = 22
    REPEAT = 23  # the `length` + 1 wishes before, `style` more times
    COPY_RECT_WITHIN = 24  # one buffer, or two of its sub-buffers


class Wish(NamedTuple):
    """Every field is a byte, and 0 is its plainest choice."""

    verb: int
    slot: int = 0
    other: int = 0  # the second buffer's slot
    queue: int = 0
    start: int = 0
    length: int = 0
    style: int = 0  # flags, a mode or a shape, as the verb needs
    detail: int = 0
    order: int = 0  # how it is put behind the commands that it depends on
    blocking: int = 0
    slow: int = 0


class Script(NamedTuple):
    wishes: tuple[Wish, ...]
    queues: int = 0  # which set of queues
    second_device: int = 0
    dense: bool = False  # the host can afford to touch every byte of the large buffer
    large: int = 0  # the size of the first buffer in slot 0, or 0 to leave that to its wish

    def unrolled(self) -> Iterator[Wish]:
        for place, wish in enumerate(self.wishes):
            if wish.verb != Verb.REPEAT:
                yield wish
                continue
            body = self.wishes[max(place - wish.length - 1, 0) : place]
            plain = [earlier for earlier in body if earlier.verb != Verb.REPEAT]
            quick = [earlier._replace(slow=0) for earlier in plain]
            for lap in range(1, wish.style + 1):
                yield from quick if lap % _LAPS_PER_BACKLOG else plain

    def code(self) -> str:
        """The script as one shell-safe word."""
        data = _HEADER.pack(*self[1:]) + b"".join(map(bytes, self.wishes))
        return _FORMAT + base64.urlsafe_b64encode(zlib.compress(data, 9)).decode().rstrip("=")


def parse_code(code: str) -> Script:
    if not code.startswith(_FORMAT):
        raise BadInput(f"{code!r} is not a sequence code of this version, which start with {_FORMAT!r}.")
    width = len(Wish._fields)
    try:
        data = zlib.decompress(base64.urlsafe_b64decode(code.removeprefix(_FORMAT) + "==="))
        rows = struct.iter_unpack(f"{width}B", data[_HEADER.size :])
        return Script(tuple(Wish(Verb(row[0]), *row[1:]) for row in rows), *_HEADER.unpack_from(data))
    except (ValueError, zlib.error, struct.error):
        raise BadInput(f"The sequence code {code!r} is damaged or cut short.") from None


def pick(choices: Sequence[_T], number: int) -> _T:
    return choices[number % len(choices)]
