"""Copies between allocations and host memory, with the expected contents kept in step."""

from __future__ import annotations

from pytest_clmem.model.contents import Region
from pytest_clmem.model.errors import IllegalUse
from pytest_clmem.opencl.launches import copy_by_kernel
from pytest_clmem.opencl.queues import Event, Queue
from pytest_clmem.opencl.shared.allocations import Allocation
from pytest_clmem.opencl.transfers import HostData

End = Allocation | HostData


def memcpy(
    function: str, source: End, region: Region, target: End, offset: int, *, on: Queue, blocking: bool = False
) -> Event:
    """Copy with `function`, which is a kind's `memcpy`."""
    _model(source, region, target, offset)
    return on.enqueue(function, blocking, target.at(offset), source.at(region.offset), region.size)


def copy_by_inner_pointers(source: Allocation, region: Region, target: Allocation, offset: int, unit: int) -> Event:
    """Copy with a kernel that is given the addresses of the two ranges, in elements of `unit` bytes."""
    if (region.offset | region.size | offset) % unit:
        raise IllegalUse(f"A kernel cannot copy these ranges in elements of {unit} bytes.")
    _model(source, region, target, offset)
    ends = (target.kind.family, target.at(offset)), (source.kind.family, source.at(region.offset))
    return copy_by_kernel(source.case.default_queue, ends[0], 0, ends[1], 0, region.size, unit)


def _model(source: End, region: Region, target: End, offset: int) -> None:
    if region.end > source.size or offset + region.size > target.size:
        raise IllegalUse(f"A copy of {region.size} bytes from {region.offset} to {offset} runs out of bounds.")
    target.contents.write(offset, region.size, source.contents.read(*region))
