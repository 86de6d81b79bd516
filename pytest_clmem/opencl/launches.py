"""Enqueuing the byte kernels on any kind of memory."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from pytest_clmem.model.contents import NOISE_PERIOD, Runs
from pytest_clmem.opencl.kernels import COPY_KERNELS
from pytest_clmem.opencl.queues import Event, Queue

if TYPE_CHECKING:
    from pytest_clmem.opencl.case import Case

Memory = tuple[str, Any]  # ("mem", a buffer's name), or ("svm" or "usm", a Pointer)

SLOW_SECONDS = 0.001  # long enough for the host to enqueue several more commands
_CPU_SHARE = 1 << 14  # elements for each work-item


def store_by_kernel(queue: Queue, target: Memory, offset: int, runs: Runs, delay: int = 0) -> Event:
    """Store one run of fresh bytes, after `delay` idle rounds."""
    ((_, size, seed, index, _, _),) = runs
    return _launch(queue, "store_noise", ((*target, "w"),), (offset, index % NOISE_PERIOD, size), seed, delay)


def copy_by_kernel(
    queue: Queue,
    target: Memory,
    target_offset: int,
    source: Memory,
    source_offset: int,
    size: int,
    unit: int = 1,
) -> Event:
    """Copy in elements of `unit` bytes. The offsets, the size and any host pointer must be multiples of it."""
    job = target_offset // unit, source_offset // unit, size // unit
    return _launch(queue, COPY_KERNELS[unit], ((*target, "w"), (*source, "r")), job, 0, 0)


def slow_delay(queue: Queue) -> int:
    """The idle rounds that keep a kernel busy for about SLOW_SECONDS on this device."""
    notes = queue.case.rig.notes
    if "delay" not in notes:
        with queue.case.rig.building():
            notes["delay"] = _calibrate(queue)
    return int(notes["delay"])


def hold_up(queue: Queue) -> Event:
    """Enqueue a slow kernel that touches nothing else, so that what follows is still pending for a while."""
    return _idle(queue, slow_delay(queue))


def _idle(queue: Queue, delay: int) -> Event:
    case = queue.case
    name = case.scratch_buffer(1)
    return store_by_kernel(queue, ("mem", name), 0, ((0, 1, 0, 0, 0, 0),), delay)


def _calibrate(like: Queue) -> int:
    # Apart from the case, whose record and data must not depend on whether it is the first to need this.
    with like.case.aside() as case:

        def seconds(delay: int) -> float:
            started = time.perf_counter()
            _idle(case.default_queue, delay).wait()
            return time.perf_counter() - started

        overhead = min(seconds(0) for _ in range(4))
        delay = 64
        while (extra := min(seconds(delay), seconds(delay)) - overhead) < SLOW_SECONDS and delay < 1 << 26:
            # Some compilers cut a work-item's loops short, which is no matter for a memory suite to fail them on.
            if _stored_after(case, delay * 4 + 2 * _CPU_SHARE) != _stored_after(case, 0):
                break
            delay *= 4
        return int(delay * SLOW_SECONDS / max(extra, SLOW_SECONDS)) + 1


def _stored_after(case: Case, delay: int) -> bytes:
    block = case.host.allocate(8)
    name = case.scratch_buffer(8, block)
    store_by_kernel(case.default_queue, ("mem", name), 0, ((0, 8, 1, 0, 0, 0),), delay)
    case.default_queue.enqueue("clEnqueueReadBuffer", name, True, 0, 8, block.at())
    return block.array.tobytes()


def _launch(
    queue: Queue, kernel: str, memory: tuple[Any, ...], job: tuple[int, int, int], seed: int, delay: int
) -> Event:
    share = _CPU_SHARE if queue.case.device.type == "cpu" else 256
    arguments = (*memory, ("uints", (*job, share, seed, delay, 0, 0)))
    return queue.launch("bytes", kernel, arguments, (-(-job[2] // share),))
