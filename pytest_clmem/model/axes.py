"""Chooses a test's cases: every flag combination, and the other axes so that each pair of values meets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, IntFlag
from functools import cache
from random import Random
from typing import Any

from pytest_clmem.model.constants import MapFlag, MemFlag
from pytest_clmem.model.flags import (
    HOST_BITS,
    KERNEL_BITS,
    STORAGE_BITS,
    flags_label,
    flags_since,
    map_label,
    map_mode_since,
    may_map,
)

FLAG_AXIS = "clmem_flags"

_Key = tuple[int, int]  # an axis and one of its values; the three flag groups are the axes below zero
_FIRST_MEETING = 8  # how much more a pair's first case is worth than a repeat


@dataclass(frozen=True)
class Rare:
    """A costly axis value, used only as often as it takes to meet every other value."""

    value: Any


@dataclass(frozen=True)
class Bundle:
    """Several axes that reach the test as one argument, `build(**values)`."""

    build: Callable[..., Any]
    axes: Mapping[str, Sequence[Any]]

    def but(self, **axes: Sequence[Any]) -> Bundle:
        return Bundle(self.build, {**self.axes, **axes})


def labels(axis: str, value: Any) -> dict[str, str]:
    """How a value shows in case ids and reports."""
    if hasattr(value, "labels"):
        return dict(value.labels())
    if isinstance(value, MemFlag):
        return {axis: flags_label(value)}
    if isinstance(value, MapFlag):
        return {axis: map_label(value)}
    if isinstance(value, IntFlag):
        return {axis: "+".join(n for n, bit in type(value).__members__.items() if value & bit) or "0"}
    if isinstance(value, Enum):
        return {axis: value.name.lower()}
    if isinstance(value, bool):
        return {axis: "yes" if value else "no"}
    return {axis: str(value)}


def since(value: Any) -> tuple[int, int]:
    """The OpenCL version that a value needs."""
    if isinstance(value, MemFlag):
        return flags_since(value)
    return map_mode_since(value) if isinstance(value, MapFlag) else getattr(value, "since", (1, 0))


def suits(value: Any, flags: MemFlag | None) -> bool:
    if flags is None:
        return True
    if isinstance(value, MapFlag):
        return may_map(flags, value)
    return not hasattr(value, "suits") or bool(value.suits(flags))


def cover(
    flag_sets: Sequence[MemFlag] | None,
    axes: Mapping[str, Sequence[Any] | Bundle],
    depth: int = 1,
    salt: str = "",
) -> list[dict[str, Any]]:
    """`depth` rows for each flag combination, then more until all pairs that can meet have met.

    Each of the three flag groups counts as an axis. Another `salt` gives other rows, so tests that share their
    axes still try different triples.
    """
    columns: list[Sequence[Any]] = []
    for values in axes.values():
        columns += values.axes.values() if isinstance(values, Bundle) else [values]
    design = _Design(columns, [None] if flag_sets is None else flag_sets, Random(salt))
    return [_named(axes, flags, iter(values)) for flags, values in design.rows(depth)]


def _named(axes: Mapping[str, Any], flags: MemFlag | None, values: Iterator[Any]) -> dict[str, Any]:
    row: dict[str, Any] = {} if flags is None else {FLAG_AXIS: flags}
    for name, axis in axes.items():
        bundled = isinstance(axis, Bundle)
        row[name] = axis.build(**{part: next(values) for part in axis.axes}) if bundled else next(values)
    return row


@cache
def _groups(flags: MemFlag | None) -> tuple[_Key, ...]:
    if flags is None:
        return ((-1, 0),)
    return tuple((-1 - n, int(flags & bits)) for n, bits in enumerate((STORAGE_BITS, KERNEL_BITS, HOST_BITS)))


class _Design:
    """A greedy covering array. Libraries for this take seconds for the suite; collection has a tenth of one."""

    def __init__(self, columns: list[Sequence[Any]], flag_sets: Sequence[MemFlag | None], random: Random) -> None:
        self._random = random.random
        self._rare = [[isinstance(value, Rare) for value in column] for column in columns]
        self._columns = [[v.value if isinstance(v, Rare) else v for v in column] for column in columns]
        legal = {
            flags: [[n for n, value in enumerate(column) if suits(value, flags)] for column in self._columns]
            for flags in flag_sets
        }
        self._legal = {flags: choices for flags, choices in legal.items() if all(choices)}
        keys = {key for flags in self._legal for key in _groups(flags)}
        keys.update((axis, n) for axis, column in enumerate(columns) for n in range(len(column)))
        # _met[key][axis][n] grows with the cases in which `key` met value n of a later axis.
        self._met = {key: [[0] * len(column) for column in columns] for key in sorted(keys)}
        self._rows: dict[tuple[MemFlag | None, tuple[int, ...]], None] = {}

    def rows(self, depth: int) -> list[tuple[MemFlag | None, list[Any]]]:
        for _ in range(depth):
            for flags in self._legal:
                self._add(flags, {})
        for key, met in self._met.items():
            for axis in range(max(key[0] + 1, 0), len(met)):
                for n, count in enumerate(met[axis]):
                    if not count:
                        self._introduce(key, (axis, n))
        order = {flags: place for place, flags in enumerate(self._legal)}
        return [
            (flags, [column[n] for column, n in zip(self._columns, picks, strict=True)])
            for flags, picks in sorted(self._rows, key=lambda row: (order[row[0]], row[1]))
        ]

    def _introduce(self, first: _Key, second: _Key) -> None:
        fixed = dict(key for key in (first, second) if key[0] >= 0)
        axis, n = second
        hosts = [
            flags
            for flags, choices in self._legal.items()
            if n in choices[axis] and (first in _groups(flags) if first[0] < 0 else first[1] in choices[first[0]])
        ]
        if hosts:
            least_met = min(hosts, key=lambda f: sum(self._met[k][axis][n] for k in _groups(f)) + self._random())
            self._add(least_met, fixed)

    def _add(self, flags: MemFlag | None, fixed: dict[int, int]) -> None:
        partners = [self._met[key] for key in _groups(flags)]
        picks = []
        for axis, choices in enumerate(self._legal[flags]):
            counts = [partner[axis] for partner in partners]
            pick = fixed[axis] if axis in fixed else self._least_met(axis, choices, counts)
            for count in counts:
                count[pick] += 1 if count[pick] else _FIRST_MEETING
            picks.append(pick)
            partners.append(self._met[axis, pick])
        self._rows[flags, tuple(picks)] = None

    def _least_met(self, axis: int, choices: list[int], counts: list[list[int]]) -> int:
        scores, rare = list(map(sum, zip(*counts, strict=True))), self._rare[axis]
        return min([(rare[n], scores[n] + self._random(), n) for n in choices])[2]
