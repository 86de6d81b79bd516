"""Transfer timings, and the probes behind the memory profile. They run last, and with nothing beside them."""

from pytest_benchmark.fixture import BenchmarkFixture

from pytest_clmem.cases import Case, vary
from pytest_clmem.measurements import (
    ALIGNMENT_PROBES,
    BELIEF_PROBES,
    STORAGE_PROBES,
    Probe,
    Settings,
    Timing,
    observe,
    time_transfer,
    timings_of,
)


@vary(probe=STORAGE_PROBES)
def test_when_bytes_move(clmem_case: Case, probe: Probe) -> None:
    """What each stage of a buffer's life costs, and whether the host sees a kernel's stores unasked."""
    observe(clmem_case, probe)


@vary(probe=ALIGNMENT_PROBES)
def test_zero_copy_alignment(clmem_case: Case, probe: Probe) -> None:
    """The least alignment of pointer and size at which a host pointer is used in place."""
    observe(clmem_case, probe)


@vary(probe=BELIEF_PROBES)
def test_habit(clmem_case: Case, probe: Probe) -> None:
    """What the driver does where the specification leaves it free."""
    observe(clmem_case, probe)


@vary(timing=timings_of("write"))
def test_write(benchmark: BenchmarkFixture, clmem_case: Case, settings: Settings, timing: Timing) -> None:
    """Host to device."""
    time_transfer(benchmark, clmem_case, settings, timing)


@vary(timing=timings_of("read"))
def test_read(benchmark: BenchmarkFixture, clmem_case: Case, settings: Settings, timing: Timing) -> None:
    """Device to host."""
    time_transfer(benchmark, clmem_case, settings, timing)


@vary(timing=timings_of("map"))
def test_map(benchmark: BenchmarkFixture, clmem_case: Case, settings: Settings, timing: Timing) -> None:
    """After a kernel has written."""
    time_transfer(benchmark, clmem_case, settings, timing)


@vary(timing=timings_of("unmap"))
def test_unmap(benchmark: BenchmarkFixture, clmem_case: Case, settings: Settings, timing: Timing) -> None:
    """After the host has stored, if the mode lets it."""
    time_transfer(benchmark, clmem_case, settings, timing)


@vary(timing=timings_of("copy"))
def test_copy(benchmark: BenchmarkFixture, clmem_case: Case, settings: Settings, timing: Timing) -> None:
    """Between two buffers."""
    time_transfer(benchmark, clmem_case, settings, timing)


@vary(timing=timings_of("fill"))
def test_fill(benchmark: BenchmarkFixture, clmem_case: Case, settings: Settings, timing: Timing) -> None:
    """With a short pattern."""
    time_transfer(benchmark, clmem_case, settings, timing)


@vary(timing=timings_of("migrate"))
def test_migrate(benchmark: BenchmarkFixture, clmem_case: Case, settings: Settings, timing: Timing) -> None:
    """After the other side has written."""
    time_transfer(benchmark, clmem_case, settings, timing)


@vary(timing=timings_of("round-trip"))
def test_round_trip(benchmark: BenchmarkFixture, clmem_case: Case, settings: Settings, timing: Timing) -> None:
    """Host data in, a kernel, and the result out."""
    time_transfer(benchmark, clmem_case, settings, timing)
