"""Tells memory that keeps growing from memory that settles, as a driver's pools do."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Sequence
from itertools import pairwise

from pytest_clmem.model.errors import Violation
from pytest_clmem.opencl.case import Case
from pytest_clmem.sequences.geometry import MIB
from pytest_clmem.sequences.memory import available_bytes, resident_bytes

GROWTH_SHARE = 0.1  # of a soak

_BATCH = 16  # cycles between two samples
_STRETCHES = 4
_FEWEST_SAMPLES = 4 * _STRETCHES + 1
_LEAST_GROWTH = MIB  # in each stretch; allocators take memory in steps of less
_MOST_GROWTH = 512 * MIB
_BATCH_SECONDS = 30.0


def watch_growth(case: Case, cycle: Callable[[Case], None], seconds: float) -> None:
    """Repeat a cycle that gives back all that it takes. Only the first is in the case's record."""
    cycle(case)
    deadline = time.monotonic() + seconds
    samples = [resident_bytes()]
    ceiling = samples[0] + min(_MOST_GROWTH, available_bytes() // 2)
    while len(samples) < _FEWEST_SAMPLES or (time.monotonic() < deadline and samples[-1] < ceiling):
        case.rig.allow(_BATCH_SECONDS)
        with case.aside() as other:
            for _ in range(_BATCH):
                cycle(other)
        del other
        gc.collect()
        samples.append(resident_bytes())
    if growth := steady_growth(samples):
        cycles, total = (len(samples) - 1) * _BATCH, (samples[-1] - samples[0]) / MIB
        detail = f"{growth / _BATCH:,.0f} bytes a cycle; {total:.1f} MiB more after {cycles} cycles"
        raise Violation("value", "the process's memory keeps growing", detail)


def steady_growth(samples: Sequence[int]) -> float:
    """The bytes gained for each sample, if even the lowest sample of each stretch is well above the last one's."""
    length = len(samples) // (_STRETCHES + 1)  # the first stretch only warms up
    floors = [min(samples[end - length : end]) for end in range(len(samples), length, -length)[:_STRETCHES]][::-1]
    if all(later - earlier >= _LEAST_GROWTH for earlier, later in pairwise(floors)):
        return (floors[-1] - floors[0]) / (length * (_STRETCHES - 1))
    return 0.0
