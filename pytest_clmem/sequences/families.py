"""Makes scripts out of random bytes.

The search is split into families, each with its own case. A fault that is easy to hit then ends only the families
that have its commands, and a baseline can name those while the rest go on looking.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from hashlib import shake_128
from random import Random
from typing import TypeVar

from pytest_clmem.sequences.geometry import MIB
from pytest_clmem.sequences.script import ROOTS, SLOTS_PER_ROOT, Script, Verb, Wish, pick

_T = TypeVar("_T")

TEMPER_BYTES = 9
ROW_BYTES = 15
MODEST_SIZE = 4 * MIB + 4099  # stands in for the allocation limit outside a soak

_WRITERS = (Verb.KERNEL_WRITE, Verb.WRITE, Verb.FILL, Verb.COPY_IN)
_READERS = (Verb.KERNEL_READ, Verb.READ, Verb.READ, Verb.COPY_OUT)
_BASIC = (*_WRITERS, *_READERS, Verb.COPY, Verb.KERNEL_COPY, Verb.CREATE, Verb.FLUSH, Verb.REPEAT)
_WAITS = (Verb.WAIT, Verb.FINISH)
_MAPS = (Verb.MAP, Verb.MAP, Verb.MAP, Verb.UNMAP)
_REPEATS = (1, 2, 3, 5, 8, 20)


class Focus(Enum):
    """What a family adds to kernels, reads, writes, copies and fills."""

    TRANSFERS = auto()
    MAPS = auto()
    EARLY_UNMAPS = auto()
    RECTS = auto()
    RECT_COPIES = auto()
    RECTS_WITHIN = auto()
    BARRIERS = auto()  # and markers, in place of wait lists
    USER_EVENTS = auto()  # in wait lists, long ones too
    MIGRATIONS = auto()
    RELEASES = auto()
    DEVICES = auto()
    LARGE = auto()
    MIXED = auto()  # the commands of all the others


# The verbs that each sequence has, and those that only some have.
_VERBS: dict[Focus, tuple[tuple[Verb, ...], tuple[Verb, ...]]] = {
    Focus.TRANSFERS: ((), ()),
    Focus.MAPS: (_MAPS, (*_MAPS, Verb.TRANSFER_MAPPED, Verb.TRANSFER_IN_PLACE)),
    Focus.EARLY_UNMAPS: ((Verb.MAP, Verb.MAP, Verb.UNMAP_UNSEEN, Verb.UNMAP_UNSEEN), ()),
    Focus.RECTS: ((Verb.WRITE_RECT, Verb.READ_RECT) * 2, _MAPS),
    Focus.RECT_COPIES: ((Verb.COPY_RECT,) * 3, _MAPS),
    Focus.RECTS_WITHIN: ((Verb.COPY_RECT_WITHIN,) * 3, ()),
    Focus.BARRIERS: ((), _MAPS),
    Focus.USER_EVENTS: ((), _MAPS),
    Focus.MIGRATIONS: ((Verb.MIGRATE,) * 4, _MAPS),
    Focus.RELEASES: ((Verb.RELEASE,) * 4 + (Verb.FLUSH, Verb.REPEAT), _MAPS),
    Focus.DEVICES: ((), _MAPS + (Verb.MIGRATE,) * 3),
    Focus.LARGE: ((), _MAPS),
}


@dataclass(frozen=True)
class Family:
    focus: Focus
    sub_buffers: bool
    without: frozenset[Focus] = frozenset()  # left out of a mix

    since = (1, 2)

    def labels(self) -> dict[str, str]:
        return {"focus": self.focus.name.lower(), "subs": "yes" if self.sub_buffers else "no"}

    def avoiding(self, failed: Collection[Family]) -> Family:
        """A mix gains nothing by running into the faults that other families have already shown."""
        known = frozenset(other.focus for other in failed if self.sub_buffers or not other.sub_buffers)
        return Family(self.focus, self.sub_buffers, known)

    def __str__(self) -> str:
        return f"{self.focus.name.lower()}{' with sub-buffers' if self.sub_buffers else ''}"


FAMILIES = tuple(Family(focus, sub_buffers) for focus in Focus for sub_buffers in (False, True))


class _Temper:
    """What one sequence favours. Leaving things out reaches states that an even mix seldom does."""

    def __init__(self, family: Family, seed: bytes) -> None:
        self._random = Random(int.from_bytes(seed, "little")).random  # the one method that is stable for ever
        focuses = [family.focus]
        if family.focus is Focus.MIXED:
            usable = [focus for focus in _VERBS if focus not in family.without and focus is not Focus.LARGE]
            focuses = [focus for focus in usable if self.choose((True, False))]
        always, sometimes = ([verb for focus in focuses for verb in _VERBS[focus][n]] for n in range(2))
        patient = self.choose((True, True, False))  # whether the host ever waits by choice
        optional = [*_BASIC, *sometimes, *(_WAITS if patient else ())]
        share = self.choose((0.3, 0.6, 1.0))
        kept = {verb for verb in sorted(set(optional)) if self._random() < share}
        self.verbs = [*always, *(verb for verb in optional if verb in kept), self.choose(_WRITERS)]
        self.second_device = Focus.DEVICES in focuses
        self.roots = self.choose((1, 2, 2, ROOTS))
        self.subs = self.choose((1, 2, SLOTS_PER_ROOT - 1)) if family.sub_buffers else 0
        # Each of these is a chance in 256.
        self.blocking = self.choose((40, 128)) if patient else 0
        self.slow = self.choose((0, 0, 0, 12, 40))
        self.indirect = self.choose((100, 200)) if Focus.BARRIERS in focuses else 0
        self.gated = Focus.USER_EVENTS in focuses
        self.restricted = self.choose((0, 100, 200))
        self._loyal = self.choose((0, 80, 160))  # to the buffer of the wish before
        self._latest = 0

    def choose(self, choices: Sequence[_T]) -> _T:
        return choices[int(self._random() * len(choices))]

    def byte(self) -> int:
        return int(self._random() * 256)

    def wish(self, row: bytes) -> Wish:
        verb = pick(self.verbs, row[0])
        if verb == Verb.CREATE:
            self._latest = self._slot(row[1])
            return self.creation(self._latest, row)
        if verb == Verb.REPEAT:
            return Wish(verb, length=row[5] % 6, style=pick(_REPEATS, row[6]))
        start, length, style, detail = (row[4 + n] if row[11 + n] >= 72 else 0 for n in range(4))
        order = row[8] % 6 if row[8] < self.indirect else int(row[8] >= 200)
        if self.gated and row[8] >= 128:
            order = 6 + row[8] % 2
        haste = int(row[9] < self.blocking), int(row[10] < self.slow)
        if row[1] >= (200 if verb == Verb.RELEASE else self._loyal):
            self._latest = self._slot(row[1])
        slots = self._latest, self._slot(row[2])
        return Wish(verb, *slots, row[3] % 12, start, length, style, detail, order, *haste)

    def creation(self, slot: int, row: bytes) -> Wish:
        kernel, host = (row[2 + n] % 4 if row[9 + n] < self.restricted else 0 for n in range(2))
        start = row[4] if row[11] >= 100 else 0
        storage = pick((0, 1, 1, 2, 3, 4), row[6])
        return Wish(Verb.CREATE, slot, host, start=start, length=row[5], style=storage, detail=kernel)

    def _slot(self, number: int) -> int:
        return number % self.roots * SLOTS_PER_ROOT + number // self.roots % (self.subs + 1)


def build_script(family: Family, temper_seed: bytes, rows: Sequence[bytes], laps: int = 0) -> Script:
    """With `laps`, the rows are the body of a loop: a narrow race needs many tries in a row."""
    temper = _Temper(family, temper_seed)
    wishes: list[Wish] = []
    for slot in range(0, temper.roots * SLOTS_PER_ROOT, SLOTS_PER_ROOT):
        wishes.append(temper.creation(slot, bytes(temper.byte() for _ in range(ROW_BYTES))))
        if temper.choose((True, True, True, False)):
            wishes.append(Wish(temper.choose(_WRITERS), slot, queue=temper.byte() % 12))
    large, opening = family.focus is Focus.LARGE, len(wishes)
    body = [temper.wish(row) for row in (rows[:8] if large else rows)]
    if laps and family.focus is Focus.RELEASES:  # each lap has an object that lives for one command
        body.insert(1, Wish(Verb.RELEASE, body[0].slot))
    wishes += [wish._replace(slow=0) for wish in body if wish.verb != Verb.REPEAT] if large or laps else body
    if laps and not large:
        wishes.append(Wish(temper.choose(_WRITERS), slow=temper.choose((0, 1, 1))))
        wishes.append(Wish(Verb.REPEAT, length=max(len(wishes) - opening - 1, 0), style=laps))
    return Script(tuple(wishes), temper.byte(), int(temper.second_device), large, MODEST_SIZE if large else 0)


def fixed_scripts(family: Family, seed: int) -> Iterator[Script]:
    """The default run's share. It comes from a hash, as Hypothesis draws other examples in each of its releases."""
    length = 16
    for number in range(1 if family.focus is Focus.LARGE else 4):
        data = shake_128(f"{seed} {family} {number}".encode()).digest(TEMPER_BYTES + length * ROW_BYTES)
        rows = [data[start : start + ROW_BYTES] for start in range(TEMPER_BYTES, len(data), ROW_BYTES)]
        yield build_script(family, data[:TEMPER_BYTES], rows)
