"""Turns the runs of `model/contents.py` into bytes, a piece at a time, so that any size fits in memory."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_clmem.model.contents import NOISE_PERIOD, Runs


def _noise_twice() -> NDArray[np.uint8]:
    mixed = np.arange(NOISE_PERIOD, dtype=np.uint32) * np.uint32(2654435761)
    once = ((mixed ^ mixed >> 15) * np.uint32(2246822519) >> 24).astype(np.uint8)
    return np.tile(once, 2)


_NOISE = _noise_twice()
_SEEDS = np.arange(256, dtype=np.uint8)


class Mismatch(NamedTuple):
    position: int
    expected: int
    found: int
    wrong: int  # how many bytes differ in all


def pieces(runs: Runs) -> Iterator[tuple[int, bytes]]:
    for start, size, seed, index, period, phase in runs:
        first = index % NOISE_PERIOD
        cycle = (_NOISE[first : first + (period or min(size, NOISE_PERIOD))] + _SEEDS[seed]).tobytes()
        if period:
            cycle = (cycle[phase:] + cycle[:phase]) * (min(size, NOISE_PERIOD) // period + 1)
        for done in range(0, size, len(cycle)):
            yield start + done, cycle[: size - done]


def store(address: int, runs: Runs) -> None:
    for position, piece in pieces(runs):
        ctypes.memmove(address + position, piece, len(piece))


def compare(address: int, runs: Runs) -> Mismatch | None:
    first, wrong = None, 0
    for position, piece in pieces(runs):
        found = ctypes.string_at(address + position, len(piece))
        if found != piece:
            places = np.flatnonzero(np.frombuffer(found, np.uint8) != np.frombuffer(piece, np.uint8))
            first = first or (position + int(places[0]), piece[places[0]], found[places[0]])
            wrong += len(places)
    return Mismatch(*first, wrong) if first else None


def render(runs: Runs, size: int) -> NDArray[np.uint8]:
    """The bytes as an array, with zero where they are undefined."""
    array = np.zeros(size, np.uint8)
    store(array.ctypes.data, runs)
    return array
