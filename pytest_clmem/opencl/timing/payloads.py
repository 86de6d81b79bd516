"""Data that is cheap to change and to check: a fixed pattern, with a stamp in every page that each round renews."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pytest_clmem.model.errors import Violation
from pytest_clmem.model.shapes import PAGE

Bytes = NDArray[np.uint8]

PIECE = 1 << 20
_PATTERN = np.frombuffer(np.random.default_rng(0).bytes(PIECE), np.uint8)


def bytes_at(address: int, size: int) -> Bytes:
    return np.frombuffer(memoryview((ctypes.c_uint8 * size).from_address(address)), np.uint8)


def demand_equal(found: Bytes, expected: Bytes | int, what: str, offset: int = 0, stride: int = 1) -> None:
    wrong = found != expected
    if wrong.any():
        first = int(wrong.argmax())
        right = expected if isinstance(expected, int) else expected[first]
        detail = (
            f"first wrong byte at offset {offset + first * stride}, expected {right:#04x}, found {found[first]:#04x}"
        )
        raise Violation("data", "the data is wrong", f"{what}: {detail}")


class Payload:
    """Byte `n * stride` holds `stamp + n`, modulo 256."""

    def __init__(self, size: int, most_stamps: int) -> None:
        self.size = size
        self.stride = PAGE
        while size > self.stride * most_stamps:
            self.stride *= 2
        self.count = -(-size // self.stride)
        self.stamp = 0
        self._numbers = np.arange(self.count).astype(np.uint8)

    def advance(self) -> None:
        self.stamp = (self.stamp + 1) % 256

    @property
    def stamps(self) -> Bytes:
        return self._numbers + np.uint8(self.stamp)

    def pieces(self) -> Iterator[tuple[int, Bytes]]:
        """All of the data, by offset. Each piece is valid until the next."""
        stamps = self.stamps
        for offset in range(0, self.size, PIECE):
            piece = _PATTERN[: self.size - offset].copy()
            first = -(-offset // self.stride)
            places = piece[first * self.stride - offset :: self.stride]
            places[:] = stamps[first : first + len(places)]
            yield offset, piece

    def store(self, memory: Bytes, whole: bool) -> None:
        if not whole:
            memory[:: self.stride] = self.stamps
            return
        for offset, piece in self.pieces():
            memory[offset : offset + PIECE] = piece

    def check(self, memory: Bytes, whole: bool, what: str) -> None:
        if not whole:
            demand_equal(memory[:: self.stride], self.stamps, what, stride=self.stride)
            return
        for offset, piece in self.pieces():
            demand_equal(memory[offset : offset + PIECE], piece, what, offset)
