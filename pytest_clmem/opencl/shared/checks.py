"""Checks that are the same for SVM and for USM."""

from __future__ import annotations

from pytest_clmem.model.contents import Region
from pytest_clmem.model.errors import Unsupported
from pytest_clmem.model.shapes import Reader, Writer
from pytest_clmem.model.sharing import Sharing
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.launches import hold_up
from pytest_clmem.opencl.shared.allocations import Allocation
from pytest_clmem.opencl.shared.copies import End, memcpy
from pytest_clmem.opencl.shared.support import demand, largest_type


def assert_memcpy(
    case: Case, kind: Sharing, source: End, region: Region, target: End, offset: int, blocking: bool
) -> None:
    """After a blocking copy the host looks at once, with no other wait."""
    demand(case.rig, kind)
    copied = memcpy(kind.memcpy, source, region, target, offset, on=case.queue, blocking=blocking)
    if not blocking:
        copied.wait()
    target.assert_contents()
    if source is not target:
        source.assert_contents()


def assert_fill(memory: Allocation, pattern_size: int, repeats: int, reader: Reader) -> None:
    """The pattern's memory is reused while the command is still pending."""
    case = memory.case
    if pattern_size > largest_type(case.rig):
        raise Unsupported("64-bit integers")
    if repeats > 1:
        hold_up(case.queue)
    _, pattern = memory.fill((pattern_size, pattern_size * repeats), pattern_size)
    case.host.store(pattern.at(), case.host.fresh(pattern_size))
    memory.assert_contents(reader)


def assert_stores_side_by_side(memory: Allocation, split: int) -> None:
    """The host stores below `split` while a slow kernel stores from there on."""
    queue = memory.case.queue
    running = memory.write(Writer.KERNEL, (split, memory.size - split), on=queue, slowly=True)
    queue.flush()
    memory.case.host.pause(0.0005)
    memory.store_fresh_bytes((0, split))
    running.wait()
    memory.assert_current()
    memory.assert_contents(Reader.KERNEL)
