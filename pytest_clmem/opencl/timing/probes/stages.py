"""Where in a buffer's life the cost lands. The kernel touches two bytes, so a cost that follows size is a copy's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from pytest_clmem.model.constants import MapFlag, MemFlag, MigrateFlag
from pytest_clmem.model.profile.observations import Costs, Stage, Storage
from pytest_clmem.model.samples import Lap, unhindered, worth_repeating
from pytest_clmem.model.shapes import PAGE
from pytest_clmem.model.timing_plan import MODES, SMALL
from pytest_clmem.opencl.calls import Refused
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.timing.pace import fresh, telling_size
from pytest_clmem.opencl.timing.probes.peeks import look
from pytest_clmem.opencl.timing.scripts import Script
from pytest_clmem.opencl.timing.specimens import Specimen, host_block, profiling_queue, timestamps
from pytest_clmem.opencl.timing.stopwatch import Stopwatch

_ROUNDS = 3
_MOST_BATCHES = 3
_PAGES_TOUCHED = 64  # too few to cost anything, unless each has to be fetched

_Laps = dict[str, list[Lap]]


def storage(case: Case, flags: int) -> Storage:
    size = telling_size(case)
    with fresh(case) as inner:
        sight = look(Specimen.create(inner.queue, flags, size), owned=bool(flags & MemFlag.USE_HOST_PTR))
    return {"size": size, "sight": sight, "stages": _costs(case, (SMALL, size), lambda life: life.all_stages(flags))}


def cycle(case: Case, sizes: tuple[int, int], offset: int) -> Costs:
    """What a kernel, a map and an unmap together cost on a USE_HOST_PTR buffer that is in use."""
    return _costs(case, sizes, lambda life: life.cycles(offset))[Stage.CYCLE]


def _costs(outer: Case, sizes: tuple[int, int], live: Callable[[_Life], None]) -> dict[str, Costs]:
    small: _Laps = defaultdict(list)
    large: _Laps = defaultdict(list)
    with Stopwatch() as stopwatch:
        for _ in range(_MOST_BATCHES):
            for size, laps in _ROUNDS * [(sizes[0], small), (sizes[1], large)]:
                with fresh(outer) as case:
                    live(_Life(case, size, stopwatch, laps))
            costs = {stage: [unhindered(small[stage]), unhindered(large[stage])] for stage in large if stage in small}
            if not any(worth_repeating(low, high, sizes[1]) for low, high in costs.values()):
                break
    return costs


class _Life:
    def __init__(self, case: Case, size: int, stopwatch: Stopwatch, laps: _Laps) -> None:
        self._case = case
        self._queue = profiling_queue(case)
        self._size = size
        self._stopwatch = stopwatch
        self._laps = laps

    def all_stages(self, flags: int) -> None:
        specimen = self._create(flags)
        self._first_kernel(specimen)
        self._kernel(Stage.SECOND_KERNEL, specimen)
        self._time(Stage.FIRST_MAP, specimen.add_map(self._script(), MapFlag.READ))
        specimen.unmap()
        has_1_2 = self._case.device.version >= (1, 2)
        for name, mode in MODES.items():
            if has_1_2 or mode != MapFlag.WRITE_INVALIDATE_REGION:
                self._map_and_unmap(specimen, name)
        specimen.add_map(specimen.untimed(), MapFlag.WRITE, PAGE).finish().perform()
        self._time(Stage.UNMAP_PAGE, specimen.add_unmap(self._script()))
        if has_1_2:
            self._migrations(specimen, Specimen.create(self._queue, flags, self._size))

    def cycles(self, offset: int) -> None:
        specimen = Specimen.create(self._queue, MemFlag.USE_HOST_PTR, self._size, offset)
        for _ in range(3):
            script = specimen.add_map(specimen.add_echo(self._script()), MapFlag.READ | MapFlag.WRITE)
            self._time(Stage.CYCLE, specimen.add_unmap(script))

    def _create(self, flags: int) -> Specimen:
        block, name = host_block(self._case, flags, self._size), self._case.calls.new_name("buffer")
        arguments = self._queue.context.name, flags, self._size, block and block.at(), True
        self._time(Stage.CREATE, self._script().call("clCreateBuffer", *arguments, creates=name))
        return Specimen(self._queue, name, flags, self._size, block)

    def _first_kernel(self, specimen: Specimen) -> None:
        event = self._kernel(Stage.FIRST_KERNEL, specimen).events[0]
        with suppress(Refused):
            _, _, start, end = timestamps(self._case, event)
            if 0 < start <= end:
                self._laps[Stage.FIRST_KERNEL_EVENT].append(Lap((end - start) / 1e9, (end - start) / 1e9))

    def _map_and_unmap(self, specimen: Specimen, mode: str) -> None:
        specimen.dirty_on_device()
        self._time(Stage.map(mode), specimen.add_map(self._script(), MODES[mode]))
        touched = specimen.view(specimen.mapped)[:: max(specimen.payload.stride, self._size // _PAGES_TOUCHED)]
        if mode == "READ":
            self._laps[Stage.FIRST_TOUCH].append(self._stopwatch.lap(touched.tobytes))
        else:
            touched[:] = specimen.payload.stamp
        self._time(Stage.unmap(mode), specimen.add_unmap(self._script()))
        self._kernel(Stage.kernel_after(mode), specimen)

    def _migrations(self, used: Specimen, new: Specimen) -> None:
        used.dirty_on_device()
        self._time(Stage.MIGRATE_TO_HOST, used.add_migration(self._script(), MigrateFlag.HOST))
        self._time(Stage.MIGRATE_TO_DEVICE, used.add_migration(self._script(), 0))
        self._time(Stage.MIGRATE_FIRST, new.add_migration(self._script(), 0))
        self._kernel(Stage.KERNEL_AFTER_MIGRATION, new)

    def _kernel(self, stage: str, specimen: Specimen) -> Script:
        return self._time(stage, specimen.add_echo(self._script()))

    def _script(self) -> Script:
        return Script(self._queue)

    def _time(self, stage: str, script: Script) -> Script:
        self._laps[stage].append(self._stopwatch.time(script.finish()))
        return script
