"""Repeated measurements of one thing, and what they say on a machine that has other work."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median, quantiles
from typing import NamedTuple

_LATENCY_NOISE = 80e-6  # seconds
_LONGEST_HICCUP = 1e-3  # that is likely to hit every one of several rounds
_FASTEST_LINK = 1e12  # bytes a second; nothing between a host and a device comes near


class Lap(NamedTuple):
    """One round, in seconds."""

    wall: float
    cpu: float = 0.0  # used by all threads of the process
    waited: float = 0.0  # spent by them ready to run, but without a core


def spread(laps: Sequence[Lap]) -> dict[str, float]:
    walls = [lap.wall for lap in laps]
    q1, middle, q3 = quantiles(walls, method="inclusive") if len(walls) > 1 else walls * 3
    figures = {"median": middle, "q1": q1, "q3": q3, "min": min(walls), "max": max(walls)}
    return {name: rounded(figure) for name, figure in figures.items()}


def unhindered(laps: Sequence[Lap], threads: float = 1.0) -> float:
    """The seconds that cannot be put down to waiting for a core, for work that keeps `threads` busy at once."""
    own_share = median(max(lap.wall - lap.waited, lap.cpu / threads) for lap in laps)
    return min(own_share, *(lap.wall for lap in laps))


def grows(small: float, large: float, size: int) -> bool | None:
    """Whether a step's cost follows the size, given its seconds for a page and for `size` bytes. None if unclear."""
    noise = max(_LATENCY_NOISE, size / _FASTEST_LINK, small / 2)
    if large - small < noise:
        return False
    return True if large - small > 2 * noise else None


def worth_repeating(small: float, large: float, size: int) -> bool:
    """Whether a cost seems to follow the size, but by so little that it could be bad luck."""
    return grows(small, large, size) is not False and large - small < _LONGEST_HICCUP


def gb_per_s(size: int, seconds: float) -> float | None:
    return rounded(size / seconds / 1e9) if seconds > 0 else None


def rounded(figure: float) -> float:
    return float(f"{figure:.4g}")
