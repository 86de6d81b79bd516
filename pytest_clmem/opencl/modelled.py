"""Bytes that a driver holds, together with what they should be."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pytest_clmem.model.constants import MemFlag
from pytest_clmem.model.contents import Contents, Region, Runs
from pytest_clmem.model.errors import IllegalUse
from pytest_clmem.model.record import Pointer
from pytest_clmem.model.shapes import Span
from pytest_clmem.opencl import patterns
from pytest_clmem.opencl.host import Block, Whereabouts

if TYPE_CHECKING:
    from pytest_clmem.opencl.case import Case

Part = Span | tuple[int, int] | None  # a shape, (offset, size), or the whole


class Modelled(ABC):
    """What a buffer has in common with an SVM or USM allocation."""

    def __init__(self, case: Case, name: str, flags: MemFlag, contents: Contents, region: Region | None = None) -> None:
        self.case = case
        self.name = name
        self.flags = flags  # those in force, inherited ones included
        self.contents = contents  # shared with whatever this was made from
        self.origin, self.size = region or (0, contents.size)

    @abstractmethod
    def host_pointer(self, offset: int = 0) -> Pointer:
        """Where the application's own memory has byte `offset`."""

    @property
    def expected(self) -> NDArray[np.uint8]:
        """A copy of what the memory should hold, with zero for undefined bytes."""
        return patterns.render(self.runs(), self.size)

    def region(self, part: Part = None) -> Region:
        if part is None:
            return Region(0, self.size)
        if isinstance(part, Span):
            return part.within(self.size)
        region = Region(int(part[0]), int(part[1]))
        if region.offset < 0 or region.size < 1 or region.end > self.size:
            raise IllegalUse(f"{region.size} bytes at offset {region.offset} do not lie in a buffer of {self.size}.")
        return region

    def runs(self, part: Part = None) -> Runs:
        offset, size = self.region(part)
        return self.contents.read(self.origin + offset, size)

    def fresh(self, region: Region) -> Runs:
        return self.case.host.fresh(region.size, self.origin + region.offset)

    def fresh_pattern(self, region: Region, pattern_size: int) -> tuple[Block, Runs]:
        """Host memory with a new pattern, and what a fill with it stores in the region."""
        runs = self.fresh(Region(region.offset, pattern_size))
        _, _, seed, index, _, _ = runs[0]
        return self.case.host.holding(runs, pattern_size), ((0, region.size, seed, index, pattern_size, 0),)

    def expect(self, region: Region, runs: Runs) -> None:
        """Note what a command stores; no runs means that it leaves the region undefined."""
        self.contents.write(self.origin + region.offset, region.size, runs)

    def whereabouts(self, offset: int) -> Whereabouts:
        return Whereabouts(self.name, self.origin + offset, self.contents.earlier)
