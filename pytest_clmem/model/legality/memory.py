"""The memory that a record speaks of: what pointers reach, memory objects, and maps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from pytest_clmem.model.legality.geometry import ImageLayout
from pytest_clmem.model.legality.history import History, ReadsAndWrites
from pytest_clmem.model.legality.spans import Spans, span
from pytest_clmem.model.legality.timeline import Action, Command


class Use(Enum):
    """What a command does with a memory object. Each value finishes the phrase "The buffer is ..."."""

    READ = "read"
    WRITE = "written"
    MIGRATE = "migrated"
    SELF_TRANSFER = "transferred to or from its own host memory"
    READ_MAP = "mapped for reading"
    WRITE_MAP = "mapped for writing"


class Sharing(Enum):
    """When the host may touch an area."""

    HOST = auto()  # unless a command or a buffer has it
    COARSE = auto()  # under a map
    FINE = auto()  # always
    DEVICE = auto()  # never


@dataclass(eq=False)
class Area:
    """Bytes that pointers reach: a host block, an SVM or USM allocation, or a driver's memory for one map."""

    name: str
    size: int
    sharing: Sharing = Sharing.HOST
    allocation: MemObject | None = None  # stands for SVM or USM memory wherever it acts as an object
    accesses: ReadsAndWrites = field(default_factory=ReadsAndWrites)
    held: dict[Command, list[tuple[Spans, bool]]] = field(default_factory=dict)  # with whether each writes
    mappings: dict[Mapping, None] = field(default_factory=dict)
    loans: list[Loan] = field(default_factory=list)


class Place(NamedTuple):
    """Where a pointer points, and the map that it came from."""

    area: Area
    offset: int
    mapping: Mapping | None = None

    def plus(self, distance: int) -> Place:
        return Place(self.area, self.offset + distance, self.mapping)


@dataclass(eq=False)
class Loan:
    """Host memory that a CL_MEM_USE_HOST_PTR object has for as long as it lives."""

    borrower: MemObject
    spans: Spans
    used: bool = False
    in_step: Spans = ()  # bytes that a transfer to or from this memory has made readable
    unpublished: dict[int, Spans] = field(default_factory=dict)  # by step: stores that await such a transfer


@dataclass(eq=False)
class Family:
    """An object and all those made from it. Spans count from the start of the first."""

    is_fine_grain: bool = False
    loan: Loan | None = None
    uses: defaultdict[Use, History] = field(default_factory=lambda: defaultdict(History))
    live_maps: defaultdict[Use, dict[Mapping, None]] = field(default_factory=lambda: defaultdict(dict))
    ended_maps: ReadsAndWrites = field(default_factory=ReadsAndWrites)


@dataclass(eq=False)
class MemObject:
    name: str
    flags: int
    size: int
    family: Family = field(default_factory=Family)
    origin: int = 0
    parent: MemObject | None = None
    home: Place | None = None  # the application's memory that holds its first byte
    layout: ImageLayout | None = None
    references: int = 1
    children: int = 0
    commands: list[Command] = field(default_factory=list)  # on this object or one made from it
    mappings: list[Mapping] = field(default_factory=list)  # with no unmap enqueued

    @property
    def extent(self) -> Spans:
        """The bytes that any use of it claims, whichever of them it touches."""
        if self.home and self.home.area.sharing is Sharing.COARSE:
            return span(0, self.home.area.size)
        return span(self.origin, self.size)

    @property
    def is_dropped(self) -> bool:
        return not self.references and not self.children

    def lineage(self) -> Iterator[MemObject]:
        member: MemObject | None = self
        while member:
            yield member
            member = member.parent

    def is_idle(self, now: Action) -> bool:
        while self.commands and self.commands[-1].precedes(now):
            self.commands.pop()
        return not self.commands


@dataclass(eq=False)
class Mapping:
    mem: MemObject
    command: Command
    writes: bool
    mapped: Spans  # in the family
    area: Area
    address: int  # of the map's pointer, in the area
    reach: Spans  # in the area
    unmap: Command | None = None
    users: list[Action] = field(default_factory=list)  # commands that were given its memory

    @property
    def use(self) -> Use:
        return Use.WRITE_MAP if self.writes else Use.READ_MAP

    def is_over_for(self, action: Action) -> bool:
        return self.unmap is not None and (self.unmap.step < action.step or not self.unmap.is_held)
