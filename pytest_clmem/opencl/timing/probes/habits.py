"""Small experiments, one for each common belief that the timings and the other probes leave open."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from pytest_clmem.model.constants import DeviceQuery, MapFlag, MemFlag, MigrateFlag, Progress
from pytest_clmem.model.samples import Lap, spread
from pytest_clmem.model.shapes import PAGE
from pytest_clmem.model.timing_plan import STORAGE_FLAGS
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.launches import copy_by_kernel
from pytest_clmem.opencl.queues import Queue
from pytest_clmem.opencl.timing.pace import add_increment, demand_kernels, fresh, telling_size
from pytest_clmem.opencl.timing.scripts import Script
from pytest_clmem.opencl.timing.specimens import Specimen, profiling_queue, timestamps
from pytest_clmem.opencl.timing.stopwatch import Stopwatch

_TRIES = 5
_BATCH = 20
_SIZE = 64 * PAGE

Spreads = dict[str, dict[str, float]]


def deleted_within_release(case: Case) -> list[int]:
    """How often the destructor callback had run when the release returned, and out of how many tries."""
    deleted = 0
    for _ in range(_TRIES):
        specimen = Specimen.create(case.default_queue, MemFlag.USE_HOST_PTR, _SIZE)
        callback = specimen.buffer.on_deletion()
        specimen.add_echo(specimen.untimed()).perform()
        specimen.buffer.release()
        deleted += callback.wait(0)
        case.queue.finish()
    return [deleted, _TRIES]


def write_takes_a_copy(case: Case) -> bool:
    specimen, source = Specimen.create(case.queue, 0, _SIZE), case.host.allocate(_SIZE, PAGE)
    source.array[:] = 1
    case.queue.enqueue("clEnqueueWriteBuffer", specimen.name, True, 0, _SIZE, source.at()).wait()
    source.array[:] = 2
    return bool((specimen.read(0, _SIZE) == 1).all())


def creation_takes_a_copy(case: Case) -> bool:
    specimen = Specimen.create(case.queue, MemFlag.COPY_HOST_PTR, _SIZE)
    specimen.view(specimen.buffer.host_pointer())[:] = 1
    return not specimen.read(0, _SIZE).any()


def address_of_odd_copy(case: Case) -> int:
    """The low byte of the address at which a kernel finds a buffer that was copied from an odd one."""
    specimen = Specimen.create(case.queue, MemFlag.COPY_HOST_PTR, _SIZE, offset=1)
    specimen.echo()
    return int(specimen.read(_SIZE - 2, 1)[0])


def kernel_reads_under_a_map(case: Case) -> bool:
    source, target = _filled(case), Specimen.create(case.queue, 0, PAGE)
    with source.mapping(MapFlag.READ) as memory:
        copy_by_kernel(case.default_queue, ("mem", target.name), 0, ("mem", source.name), 0, 64)
        return bool((target.read(0, 64) == memory[:64]).all())


def map_outlives_a_read(case: Case) -> bool:
    specimen = _filled(case)
    with specimen.mapping(MapFlag.READ) as memory:
        return bool((specimen.read(0, _SIZE) == memory).all())


def read_keeps_its_turn(case: Case) -> bool:
    specimen, landing = _filled(case), case.host.allocate(_SIZE)
    before = specimen.read(0, _SIZE).copy()
    case.default_queue.enqueue("clEnqueueReadBuffer", specimen.name, False, 0, _SIZE, landing.at())
    specimen.dirty_on_device()
    return bool((landing.array == before).all())


def migrations_keep_data(case: Case) -> int:
    """How many migrations the data came through; wrong data raises."""
    specimen = _filled(case)
    steps = (specimen.upload, specimen.dirty_on_device, lambda: specimen.check(True, "after migrations"))
    for flags in (0, MigrateFlag.HOST):
        for step in steps:
            specimen.migrate(flags)
            step()
    return 2 * len(steps)


def callback_tells(case: Case) -> bool:
    specimen, callback = _filled(case), case.callback(for_event=True)
    script = specimen.add_echo(Script(case.queue))
    script.perform()
    case.calls.call("clSetEventCallback", script.events[0], Progress.COMPLETE, callback.name, None)
    case.queue.flush()
    return callback.wait(2.0)


def event_times(case: Case) -> dict[str, object]:
    specimen, script = _filled(case), Script(profiling_queue(case))
    specimen.echo()
    for _ in range(_BATCH):
        specimen.add_echo(script)
    script.finish().run()
    script.conclude()
    times = [timestamps(case, event) for event in script.events]
    resolution = case.query("clGetDeviceInfo", case.context.device(), DeviceQuery.PROFILING_TIMER_RESOLUTION, "size_t")
    return {
        "in_order": all(0 < each[-1] > each[0] and each == sorted(each) for each in times),
        "gaps": spread([Lap(max(later[2] - earlier[3], 0) / 1e9) for earlier, later in pairwise(times)]),
        "resolution": case.host.value(resolution) / 1e9,
    }


def batches(case: Case) -> Spreads:
    """The seconds for a batch of tiny kernels: as they are, profiled, and with a clFinish after each."""
    specimen = _filled(case)
    plain = replace(case.new_queue(), gives_events=False)

    def batch(queue: Queue, finishing: bool = False) -> Script:
        script = Script(queue)
        for _ in range(_BATCH):
            specimen.add_echo(script)
            if finishing:
                script.finish()
        return script.finish()

    ways = {"plain": (plain, False), "profiled": (profiling_queue(case), False), "finished": (plain, True)}
    laps: dict[str, list[Lap]] = {name: [] for name in ways}
    with Stopwatch() as stopwatch:
        for _ in range(3 * _TRIES):
            for name, way in ways.items():
                laps[name].append(stopwatch.time(batch(*way)))
    return {name: spread(each[1:]) for name, each in laps.items()}


def repeated_kernels(outer: Case) -> Spreads:
    """The seconds for a kernel over all of a buffer that kernels have already used, by storage."""
    size, spreads = telling_size(outer), {}
    demand_kernels(outer, size)
    for name in ("COPY_HOST_PTR", "USE_HOST_PTR"):
        with fresh(outer) as case, Stopwatch() as stopwatch:
            memory = "mem", Specimen.create(case.queue, STORAGE_FLAGS[name], size).name
            scripts = (add_increment(Script(case.default_queue), memory, size).finish() for _ in range(9))
            spreads[name] = spread([stopwatch.time(script) for script in scripts][2:])
    return spreads


def _filled(case: Case) -> Specimen:
    specimen = Specimen.create(case.queue, 0, _SIZE)
    specimen.upload()
    return specimen
