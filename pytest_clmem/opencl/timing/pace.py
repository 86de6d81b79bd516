"""How much a device can be asked to do: some interpret their kernels, and some build none."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pytest_clmem.model.errors import KernelsUnavailable, Unsupported
from pytest_clmem.model.samples import unhindered
from pytest_clmem.model.timing_plan import ALL_SIZES, HUGE, LARGE, SMALL, size_label
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.launches import Memory
from pytest_clmem.opencl.timing.scripts import Script
from pytest_clmem.opencl.timing.stopwatch import Stopwatch

PATIENCE = 60.0  # seconds for any one round; a busy machine must not look like a hung driver

_TRIAL_SIZE = 32 << 10
_INTERPRETED = 5e-3  # seconds for the trial; compiled kernels take a few hundredths of this
_MOST_BUFFERS = 4  # of one size, counting the driver's hidden copies


class Pace(NamedTuple):
    has_kernels: bool
    is_interpreted: bool = False

    @property
    def most_stamps(self) -> int:
        return HUGE if self.has_kernels and not self.is_interpreted else 4


def pace_of(case: Case) -> Pace:
    notes = case.rig.notes
    if "pace" not in notes:
        try:
            notes["pace"] = Pace(True, _trial_seconds(case) > _INTERPRETED)
        except KernelsUnavailable:
            notes["pace"] = Pace(False)
    pace: Pace = notes["pace"]
    return pace


def demand_room(case: Case, size: int) -> None:
    if not has_room(case, size):
        raise Unsupported(f"room for {_MOST_BUFFERS} buffers of {size_label(size)}")


def has_room(case: Case, size: int) -> bool:
    return size <= min(case.device.max_alloc, case.device.global_memory // _MOST_BUFFERS, _host_memory() // 6)


def telling_size(case: Case) -> int:
    """The size at which a copy's cost stands out from any call's latency, or as near as the device allows."""
    return max((size for size in ALL_SIZES if size <= LARGE and has_room(case, 2 * size)), default=SMALL)


def demand_kernels(case: Case, size: int = 0) -> None:
    """Skip unless the device can run a kernel over so many bytes."""
    pace = pace_of(case)
    if not pace.has_kernels:
        raise Unsupported("a compiler that builds kernels")
    if pace.is_interpreted and size > SMALL:
        raise Unsupported(f"kernels fast enough for more than {size_label(SMALL)}")


def add_increment(script: Script, memory: Memory, size: int) -> Script:
    """Add a kernel that adds one to every byte, none of which may be 255."""
    device = script.queue.case.rig.device
    most = min(device.max_work_item_sizes[0], device.max_work_group_size, 256)
    return script.launch("increment", memory, (0, 0), size // 4, 1 << most.bit_length() - 1)


@contextmanager
def fresh(case: Case) -> Iterator[Case]:
    """A case whose memory is given back sooner, but whose calls go into the same record."""
    inner = Case(case.rig, case.calls.journal, case.seed)
    inner.calls.new_name = case.calls.new_name  # type: ignore[method-assign]  # one record, so one set of names
    case.rig.allow(PATIENCE)
    try:
        yield inner
    finally:
        inner.close()


def _host_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")


def _trial_seconds(outer: Case) -> float:
    with fresh(outer) as case:
        memory = "mem", case.scratch_buffer(_TRIAL_SIZE)
        scripts = (add_increment(Script(case.default_queue), memory, _TRIAL_SIZE).finish() for _ in range(6))
        next(scripts).perform()
        with Stopwatch() as stopwatch:
            return unhindered([stopwatch.time(script) for script in scripts])
