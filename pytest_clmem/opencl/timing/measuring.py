"""One timing, from its rounds to its entry in the report."""

from __future__ import annotations

import os
import time
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pytest_clmem.model.errors import Inconclusive, Unsupported
from pytest_clmem.model.samples import Lap, gb_per_s, grows, spread, unhindered, worth_repeating
from pytest_clmem.model.slowdowns import FEWEST_ROUNDS
from pytest_clmem.model.timing_plan import LARGE, MIB, SMALL, Line, Timing, size_label
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.timing.pace import demand_room, pace_of, telling_size
from pytest_clmem.opencl.timing.rounds import Clock, run_rounds
from pytest_clmem.opencl.timing.stopwatch import Stopwatch

_HURRY_AFTER = 14.0  # seconds of default timings on one device, after which each gets the fewest rounds


class Measured(NamedTuple):
    entry: dict[str, Any]  # a `report.document.Timing`
    unhindered: float  # seconds, had no thread waited for a core


def measure(case: Case, timing: Timing, clock: Clock, full: bool = False) -> Measured | None:
    """None if the clock ran the operation without timing it."""
    demand_room(case, timing.size)
    notes, started = case.rig.notes, time.monotonic()
    if timing.size > LARGE and not full and pace_of(case).is_interpreted:
        raise Unsupported(f"the speed for {size_label(timing.size)} outside the full sweep")
    hurried = not full and notes.get("seconds in timings", 0.0) > _HURRY_AFTER
    try:
        laps, event_ns = run_rounds(case, timing, FEWEST_ROUNDS if hurried else timing.rounds(full), clock)
        if not laps:
            return None
        moves = not timing.line.may_be_free or _moves_bytes(case, timing, laps)
        memcpy = _memcpy_seconds(case, timing)
    except (Inconclusive, MemoryError) as shortage:
        if timing.size <= MIB:
            raise
        raise Unsupported(f"the resources for {size_label(timing.size)}") from shortage
    finally:
        notes["seconds in timings"] = notes.get("seconds in timings", 0.0) + time.monotonic() - started
    seconds = spread(laps)
    entry = {
        "id": timing.id,
        **timing.line._asdict(),
        "direction": timing.line.direction,
        "size": timing.size,
        "rounds": len(laps),
        "seconds": seconds,
        "gb_per_s": gb_per_s(timing.size, seconds["median"]) if moves else None,
        "memcpy_gb_per_s": gb_per_s(timing.size, memcpy),
        "event_ns": event_ns,
    }
    return Measured(entry, unhindered(laps, threads=os.cpu_count() or 1))


def _moves_bytes(case: Case, timing: Timing, laps: list[Lap]) -> bool:
    """Whether the cost follows the size. Below the size at which that shows, it is taken to be as it is there."""
    known: dict[tuple[Line, int], bool] = case.rig.notes.setdefault("moves bytes", {})
    line, size = timing.line, max(timing.size, telling_size(case))
    if (line, size) not in known:
        small = unhindered(run_rounds(case, Timing(line, SMALL), FEWEST_ROUNDS).laps)
        large = unhindered(laps if size == timing.size else run_rounds(case, Timing(line, size), 5).laps)
        if worth_repeating(small, large, size):
            large = min(large, unhindered(run_rounds(case, Timing(line, size), 9).laps))
        known[line, size] = bool(grows(small, large, size))
    return known[line, size]


def _memcpy_seconds(case: Case, timing: Timing) -> float:
    known: dict[int, float] = case.rig.notes.setdefault("memcpy seconds", {})
    if timing.size not in known:
        source, target = np.ones(timing.size, np.uint8), np.ones(timing.size, np.uint8)
        copy = partial(target.data.__setitem__, slice(None), source.data)
        stopwatch = Stopwatch()
        known[timing.size] = spread([stopwatch.lap(copy) for _ in range(timing.rounds())])["median"]
    return known[timing.size]
