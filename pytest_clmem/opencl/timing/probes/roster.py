"""Every probe, and running one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from pytest_clmem.model.errors import Inconclusive, Unsupported, Violation
from pytest_clmem.model.profile.observations import TROUBLE
from pytest_clmem.model.timing_plan import STORAGE_FLAGS
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.timing.pace import demand_kernels, fresh
from pytest_clmem.opencl.timing.probes import alignment, habits, peeks, stages


class Probe(NamedTuple):
    name: str
    run: Callable[[Case], Any]
    since: tuple[int, int] = (1, 1)  # which brought callbacks, and byte stores in kernels

    def labels(self) -> dict[str, str]:
        return {"of": self.name}


def _named(run: Callable[[Case], Any], since: tuple[int, int] = (1, 1)) -> Probe:
    return Probe(run.__name__, run, since)


STORAGE_PROBES = tuple(Probe(name, partial(stages.storage, flags=flags)) for name, flags in STORAGE_FLAGS.items())
ALIGNMENT_PROBES = _named(alignment.pointers), _named(alignment.sizes)
BELIEF_PROBES = (
    _named(peeks.empty_map_publishes),
    _named(peeks.migration_publishes, (1, 2)),
    _named(peeks.migration_refreshes, (1, 2)),
    _named(habits.deleted_within_release),
    _named(habits.write_takes_a_copy),
    _named(habits.creation_takes_a_copy),
    _named(habits.address_of_odd_copy),
    _named(habits.kernel_reads_under_a_map),
    _named(habits.map_outlives_a_read),
    _named(habits.read_keeps_its_turn),
    _named(habits.migrations_keep_data, (1, 2)),
    _named(habits.callback_tells),
    _named(habits.event_times),
    _named(habits.batches),
    _named(habits.repeated_kernels),
)


def run_probe(outer: Case, probe: Probe) -> Any:
    """What the probe saw. If the driver got in its way, that is what it saw: the conformance cases do the blaming."""
    if outer.device.version < probe.since:
        raise Unsupported("OpenCL {}.{}".format(*probe.since))
    try:
        demand_kernels(outer)
        with fresh(outer) as case:
            return probe.run(case)
    except Violation as violation:
        return {TROUBLE: violation.summary}
    except Inconclusive as shortage:
        return {TROUBLE: str(shortage).rstrip(".")}
