"""What the host does with memory: allocate it between guard bytes, store to it, and check it. All recorded."""

from __future__ import annotations

import ctypes
import operator
import struct
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count, product
from typing import Any, Literal, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from pytest_clmem.model.contents import NOISE_PERIOD, Runs, byte_at
from pytest_clmem.model.errors import FaultKind, Inconclusive, Violation
from pytest_clmem.model.record import C_TYPES, GUARD_SIZE, Operand, Pointer
from pytest_clmem.model.shapes import Triple
from pytest_clmem.opencl import patterns
from pytest_clmem.opencl.calls import Calls

_OPERATORS: dict[str, Callable[[int, int], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
}


@dataclass(slots=True)
class Block:
    name: str
    size: int
    address: int
    guard: int
    backing: NDArray[np.uint8]
    start: int

    def at(self, offset: int = 0) -> Pointer:
        return self.name, offset

    @property
    def array(self) -> NDArray[np.uint8]:
        return self.backing[self.start : self.start + self.size]


class Whereabouts(NamedTuple):
    """Which allocation some checked bytes stand for, to explain a wrong one."""

    name: str
    offset: int
    earlier: Iterable[Runs]


def address_of(pointer: Pointer) -> Operand:
    return "address", pointer


def loaded(pointer: Pointer, c_type: str) -> Operand:
    return "load", pointer, c_type


class Host:
    def __init__(self, calls: Calls, salt: str) -> None:
        self._calls = calls
        self.blocks: list[Block] = []
        # Each case has its own data, or memory recycled from the case before could hold the expected bytes.
        self._first_index = crc32(salt.encode()) % NOISE_PERIOD
        self._seeds = count(self._first_index, 37)
        self._guards = count(self._first_index, 7)

    def fresh(self, size: int, position: int = 0) -> Runs:
        """Data that differs in every byte from what was lately made for `position` of any allocation."""
        return ((0, size, next(self._seeds) & 0xFF, self._first_index + position, 0, 0),)

    def allocate(self, size: int, alignment: int = 64, offset: int = 0, stem: str = "host") -> Block:
        """Zeroed memory that starts `offset` bytes past a multiple of `alignment`."""
        name, guard = self._calls.new_name(stem), self._new_guard()
        self._calls.note("allocate", size, alignment, int(offset), guard, creates=name)
        try:
            backing = np.zeros(size + alignment + 2 * GUARD_SIZE, np.uint8)
        except MemoryError:
            raise Inconclusive(f"The host has no room for {size} bytes.") from None
        base = ctypes.addressof(ctypes.c_char.from_buffer(backing.data))
        start = GUARD_SIZE + (offset - base - GUARD_SIZE) % alignment
        block = Block(name, size, base + start, guard, backing, start)
        _stamp_guards(block)
        self._calls.values[name] = block.address
        self.blocks.append(block)
        return block

    def holding(self, runs: Runs, size: int, offset: int = 0) -> Block:
        block = self.allocate(size, offset=offset)
        self.store(block.at(), runs)
        return block

    def store(self, pointer: Pointer, runs: Runs) -> None:
        self._calls.note("store", pointer, runs)
        patterns.store(self._calls.address(pointer), runs)

    def check(self, pointer: Pointer, runs: Runs, what: str, where: Whereabouts | None = None) -> None:
        self._calls.note("check", pointer, runs, what)
        if mismatch := patterns.compare(self._calls.address(pointer), runs):
            name, offset, earlier = where or Whereabouts(*pointer, ())
            position = offset + mismatch.position
            stale = any(byte_at(state, position) == mismatch.found for state in earlier)
            raise Violation(
                "data",
                "the data is wrong",
                f"{what}: first wrong byte at offset {position} of {name}, expected {mismatch.expected:#04x}, "
                f"found {mismatch.found:#04x} ({'the' if stale else 'not a'} stale value); "
                f"{mismatch.wrong} of {sum(run[1] for run in runs)} bytes differ",
            )

    def move_rows(
        self, op: Literal["gather", "scatter"], packed: Pointer, spaced: Pointer, extent: Triple, *pitches: Operand
    ) -> None:
        """Pack rows that lie a row pitch and a slice pitch apart, or spread packed ones out."""
        self._calls.note(op, packed, spaced, extent, *pitches)
        (width, rows, slices), (row_pitch, slice_pitch) = extent, map(self.value, pitches)
        places, first = count(self._calls.address(packed), width), self._calls.address(spaced)
        for layer, row in product(range(slices), range(rows)):
            ends = next(places), first + layer * slice_pitch + row * row_pitch
            ctypes.memmove(*(ends if op == "gather" else ends[::-1]), width)

    def renew_guards(self, block: Block) -> None:
        """Change the guard bytes, so that a driver which saved them earlier is seen when it writes them back."""
        self.check_guards(block)
        block.guard = self._new_guard()
        self._calls.note("guard", block.name, block.guard)
        _stamp_guards(block)

    def check_guards(self, block: Block) -> None:
        self._calls.note("guards", block.name, block.guard)
        for offset in (-GUARD_SIZE, block.size):
            found = ctypes.string_at(block.address + offset, GUARD_SIZE)
            if found.count(block.guard) != GUARD_SIZE:
                place = next(n for n, byte in enumerate(found) if byte != block.guard)
                raise Violation(
                    "data",
                    "host memory outside the given range was overwritten",
                    f"first wrong guard byte at offset {offset + place} of {block.name} ({block.size} bytes), "
                    f"expected {block.guard:#04x}, found {found[place]:#04x}",
                )

    def require(self, left: Operand, relation: str, right: Operand, what: str, kind: FaultKind = "value") -> None:
        """Check `left relation right`. `what` states it in words, as in "the map count is 1"."""
        self._calls.note("require", _plain(left), relation, _plain(right), what)
        found, wanted = self.value(left), self.value(right)
        if _OPERATORS[relation](found, wanted):
            return
        expected = "" if relation == "==" else f"{relation} "
        detail = f"expected {expected}{wanted}, found {found}"
        if kind == "pointer":
            detail = f"expected {expected}{wanted:#x}, found {found:#x} ({found - wanted:+} bytes)"
        raise Violation(kind, f"it is not so that {what}", detail)

    def value(self, operand: Operand) -> int:
        match operand:
            case int():
                return int(operand)
            case str():
                return self._calls.values[operand]
            case ("address", pointer):
                return self._calls.address(pointer)
            case ("load", pointer, c_type):
                form = C_TYPES[c_type]
                data = ctypes.string_at(self._calls.address(pointer), struct.calcsize(form))
                return int(struct.unpack(form, data)[0])
        return int(_OPERATORS[operand[0]](self.value(operand[1]), self.value(operand[2])))

    def pause(self, seconds: float) -> None:
        self._calls.note("pause", seconds)
        time.sleep(seconds)

    def clock(self) -> Operand:
        """The host's time now, in nanoseconds."""
        block = self.allocate(8, stem="time")
        self._calls.note("clock", block.at())
        ctypes.c_uint64.from_address(block.address).value = time.monotonic_ns()
        return loaded(block.at(), "cl_ulong")

    def _new_guard(self) -> int:
        # Neighbouring blocks differ, or an overrun that copies one's guard onto the other's would go unseen.
        return next(self._guards) % 254 + 1


def _stamp_guards(block: Block) -> None:
    stamp = bytes((block.guard,)) * GUARD_SIZE
    ctypes.memmove(block.address - GUARD_SIZE, stamp, GUARD_SIZE)
    ctypes.memmove(block.address + block.size, stamp, GUARD_SIZE)


def _plain(operand: Any) -> Any:
    if isinstance(operand, tuple):
        return tuple(map(_plain, operand))
    return int(operand) if isinstance(operand, int) else operand
