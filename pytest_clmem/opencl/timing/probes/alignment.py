"""Which USE_HOST_PTR pointers and sizes stay zero-copy. The kernel works on single bytes, so every one is valid."""

from __future__ import annotations

from collections.abc import Callable

from pytest_clmem.model.constants import MemFlag
from pytest_clmem.model.profile.observations import Sample, Sweep, threshold
from pytest_clmem.model.timing_plan import SMALL, WIDEST_ALIGNMENT
from pytest_clmem.opencl.calls import Refused
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.timing.pace import demand_room, fresh, telling_size
from pytest_clmem.opencl.timing.probes.peeks import look
from pytest_clmem.opencl.timing.probes.stages import cycle
from pytest_clmem.opencl.timing.specimens import Specimen

_UNITS = [1 << bit for bit in range(WIDEST_ALIGNMENT.bit_length())]
_ROUND_SIZE = 2 * WIDEST_ALIGNMENT


def pointers(case: Case) -> Sweep:
    return _sweep(case, lambda unit: (unit, 0))


def sizes(case: Case) -> Sweep:
    return _sweep(case, lambda unit: (0, unit))


def _sweep(case: Case, place: Callable[[int], tuple[int, int]]) -> Sweep:
    """`place` gives the pointer's offset and the extra size that make a multiple of the unit, and of no larger."""
    demand_room(case, 2 * _ROUND_SIZE)
    samples = {unit: _sample(case, unit, *place(unit)) for unit in _UNITS}
    sweep: Sweep = {"size": telling_size(case), "samples": list(samples.values())}

    def add_cost(unit: int) -> None:
        offset, extra = place(unit)
        small = extra if extra >= SMALL else SMALL + extra
        samples[unit]["cycle"] = cycle(case, (small, sweep["size"] + extra), offset)

    # A driver that copies eagerly looks like one that shares; only the cost tells them apart.
    while (unit := threshold(sweep)) and "cycle" not in samples[unit]:
        add_cost(unit)
    if unit and (missed := samples.get(unit // 2)) and "sight" in missed and "cycle" not in missed:
        add_cost(unit // 2)
    return sweep


def _sample(outer: Case, unit: int, offset: int, extra: int) -> Sample:
    with fresh(outer) as case:
        try:
            specimen = Specimen.create(case.queue, MemFlag.USE_HOST_PTR, _ROUND_SIZE + extra, offset)
        except Refused:
            return {"unit": unit}
        return {"unit": unit, "sight": look(specimen, owned=True)}
