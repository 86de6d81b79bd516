"""What each byte of a piece of memory should hold, kept apart from that memory.

All test data comes from one formula, `noise(index) + seed` modulo 256. Writes to the same place use the same
indices and different seeds, so fresh data differs from stale data in every byte. Contents are therefore a few
runs, however large the memory is, and they fit into a call record and into a C reproducer.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

# `noise` repeats with this period: a prime, so that no slip by pages or powers of two lands on equal data.
NOISE_PERIOD = 65521

# (start, size, seed, index, period, phase): byte k of a run is noise(index + (phase + k) % period) + seed.
# A period of 0 means that the run does not repeat, and then its phase is 0 too.
Run = tuple[int, int, int, int, int, int]
Runs = tuple[Run, ...]

_start = itemgetter(0)


class Region(NamedTuple):
    offset: int
    size: int

    @property
    def end(self) -> int:
        return self.offset + self.size

    def overlaps(self, other: Region) -> bool:
        return self.offset < other.end and other.offset < self.end


def noise(index: int) -> int:
    mixed = (index % NOISE_PERIOD) * 2654435761 & 0xFFFFFFFF
    return ((mixed ^ mixed >> 15) * 2246822519 & 0xFFFFFFFF) >> 24


def byte_at(runs: Runs, position: int) -> int | None:
    """The value that `runs` give to one position, or None if they leave it undefined."""
    for _, _, seed, index, _, phase in cut(runs, position, 1):
        return noise(index + phase) + seed & 0xFF
    return None


def moved(runs: Iterable[Run], distance: int) -> Runs:
    return tuple((run[0] + distance, *run[1:]) for run in runs)


def cut(runs: Runs, offset: int, size: int) -> Runs:
    """The part of sorted `runs` that lies in a range, counted from the start of the range."""
    end = offset + size
    pieces = []
    for start, length, seed, index, period, phase in runs[max(bisect_right(runs, offset, key=_start) - 1, 0) :]:
        if start >= end:
            break
        first, last = max(start, offset), min(start + length, end)
        if first < last:
            skipped = first - start
            where = (index, period, (phase + skipped) % period) if period else (index + skipped, 0, 0)
            pieces.append((first - offset, last - first, seed, *where))
    return tuple(pieces)


class Contents:
    """The expected bytes of one allocation. Bytes that no run covers are undefined."""

    _REMEMBERED = 8

    def __init__(self, size: int) -> None:
        self.size = size
        self.runs: Runs = ()
        self.earlier: list[Runs] = []  # newest last; tells a stale byte from a corrupt one

    def read(self, offset: int, size: int) -> Runs:
        return cut(self.runs, offset, size)

    def write(self, offset: int, size: int, runs: Runs) -> None:
        """Replace a range with `runs`, which count from its start. No runs makes it undefined."""
        self.write_all([(offset, size, runs)])

    def write_all(self, writes: Iterable[tuple[int, int, Runs]]) -> None:
        """Replace several disjoint ranges, given in rising order, as one change."""
        result: list[Run] = []
        kept_from = 0
        for offset, size, runs in writes:
            if offset > kept_from:
                result += moved(cut(self.runs, kept_from, offset - kept_from), kept_from)
            result += moved(runs, offset) if offset else runs
            kept_from = offset + size
        if kept_from < self.size:
            result += moved(cut(self.runs, kept_from, self.size - kept_from), kept_from)
        self.earlier = [*self.earlier[-self._REMEMBERED :], self.runs]
        self.runs = tuple(result)
