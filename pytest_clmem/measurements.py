"""The vocabulary of the suite's timings and profile. `docs/timings.md` explains what they measure."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from pytest_clmem.model.timing_plan import Timing, plan, size_label
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.timing.measuring import measure
from pytest_clmem.opencl.timing.probes.roster import ALIGNMENT_PROBES, BELIEF_PROBES, STORAGE_PROBES, Probe, run_probe
from pytest_clmem.opencl.timing.scripts import Script
from pytest_clmem.runner.options import Settings

if TYPE_CHECKING:
    from pytest_benchmark.fixture import BenchmarkFixture

__all__ = [
    "ALIGNMENT_PROBES",
    "BELIEF_PROBES",
    "STORAGE_PROBES",
    "Probe",
    "Settings",
    "Timing",
    "observe",
    "time_transfer",
    "timings_of",
]


def timings_of(operation: str) -> Callable[[Settings], list[Timing]]:
    """A `vary` axis: each storage, variant and size at which this run times the operation."""
    return lambda settings: [timing for timing in plan(settings.full_sweep) if timing.line.operation == operation]


def time_transfer(benchmark: BenchmarkFixture, case: Case, settings: Settings, timing: Timing) -> None:
    """Time it, check its data, and hand the figures to pytest-benchmark and to the report."""
    benchmark.group = f"{case.device.label}: {timing.line.operation}, {size_label(timing.size)}"
    benchmark.skipped = True  # or a size that the device cannot take would be called an unused fixture
    try:
        measured = measure(case, timing, partial(_clock, benchmark), settings.full_sweep)
    except Exception:
        benchmark.has_error = True
        raise
    if measured:
        benchmark.extra_info.update((name, value) for name, value in measured.entry.items() if value is not None)
        if measured.entry["gb_per_s"] is None:
            benchmark.extra_info["latency_s"] = measured.entry["seconds"]["median"]
        case.findings.update(timing=measured.entry, unhindered=measured.unhindered)


def observe(case: Case, probe: Probe) -> None:
    """Add what the probe sees to the evidence for the device's profile."""
    case.findings["profile"] = {probe.name: run_probe(case, probe)}


def _clock(benchmark: BenchmarkFixture, next_round: Callable[[], Script], count: int) -> list[float]:
    benchmark.pedantic(Script.run, setup=lambda: ((next_round(),), {}), rounds=count)  # type: ignore[no-untyped-call]
    return list(benchmark.stats.stats.data) if benchmark.stats else []
