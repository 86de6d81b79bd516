"""Sorts a device's timings into the charts of the page, and the lines of each chart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import quantiles
from typing import NamedTuple

from pytest_clmem.report.document import Timing

_TITLES = {
    "round-trip": "Round trip: data in, a kernel, result out",
    "to-device": "Host to device",
    "to-host": "Device to host",
    "on-device": "On the device",
}
_COLOURS = 10  # report.css has as many
_NON_BLOCKING = "+non-blocking"


class Point(NamedTuple):
    size: int
    median: float
    low: float
    high: float


@dataclass(eq=False)
class Line:
    name: str
    storage: str  # the choice under which the page shows it; "" for every choice
    style: str  # CSS classes
    timings: dict[int, Timing] = field(default_factory=dict)  # by size
    latency: list[Point] = field(default_factory=list)
    bandwidth: list[Point] = field(default_factory=list)

    def add(self, timing: Timing) -> None:
        size, rate = timing["size"], timing.get("gb_per_s")
        median, q1, q3 = timing["seconds"]["median"], timing["seconds"]["q1"], timing["seconds"]["q3"]
        self.timings[size] = timing
        self.latency.append(Point(size, median, q1, q3))
        if rate and q1 and q3:
            self.bandwidth.append(Point(size, rate, rate * median / q3, rate * median / q1))


@dataclass
class Chart:
    title: str
    lines: list[Line]

    @property
    def sizes(self) -> list[int]:
        return sorted({size for line in self.lines for size in line.timings})


def charts_of(timings: Sequence[Timing]) -> list[Chart]:
    by_direction: dict[str, list[Timing]] = {direction: [] for direction in _TITLES}
    for timing in timings:
        by_direction.setdefault(timing["direction"], []).append(timing)
    memcpy = _memcpy(timings)
    return [
        Chart(_TITLES.get(direction, direction), _lines(found) + memcpy)
        for direction, found in by_direction.items()
        if found
    ]


def storages_of(charts: Sequence[Chart]) -> list[str]:
    """The choices of storage, with the one to show at first in front."""
    found = dict.fromkeys(line.storage for chart in charts for line in chart.lines if line.storage)
    return sorted(found, key=lambda storage: storage != "default")


def _lines(timings: list[Timing]) -> list[Line]:
    lines: dict[tuple[str, str], Line] = {}
    numbers: dict[str, int] = {}
    for timing in timings:
        # The strategies of a round trip differ by storage, and are only of use side by side.
        if timing["direction"] == "round-trip":
            name, storage = f"{timing['storage']} {timing['variant']}", ""
        else:
            name, storage = f"{timing['operation']} {timing['variant']}", timing["storage"]
        if (name, storage) not in lines:
            number = numbers.setdefault(name.removesuffix(_NON_BLOCKING), len(numbers))
            dashed = name.endswith(_NON_BLOCKING) or number >= _COLOURS
            lines[name, storage] = Line(name, storage, f"c{number % _COLOURS}" + " dashed" * dashed)
        lines[name, storage].add(timing)
    return list(lines.values())


def _memcpy(timings: Sequence[Timing]) -> list[Line]:
    """The host's own copy as a yardstick, if the run measured it."""
    rates = defaultdict(list)
    for timing in timings:
        if rate := timing.get("memcpy_gb_per_s"):
            rates[timing["size"]].append(rate)
    line = Line("the host's memcpy", "", "yardstick")
    for size, found in rates.items():
        low, middle, high = quantiles(found, method="inclusive") if len(found) > 1 else found * 3
        line.bandwidth.append(Point(size, middle, low, high))
    return [line] if rates else []
