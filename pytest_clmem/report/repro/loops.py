"""Folds statements that repeat with other numbers into loops.

A statement is C text in which each number that may vary is marked as a hole, by one of the functions here.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

_HOLE = re.compile(r"«([+\w]*):(\d+)»")
_NAME = re.compile(r"([A-Za-z_]+)(\d+)")
_LONGEST_BODY = 150
_FEWEST_TURNS = 3
_FEWEST_TURNS_WITH_TABLES = 8


def number(value: int) -> str:
    return f"«:{int(value)}»" if value >= 0 else str(value)


def plus(offset: int) -> str:
    """What follows a pointer; nothing is left of it if the offset is always 0."""
    return f"«+:{offset}»" if offset >= 0 else f" - {-offset}"


def variable(name: str) -> str:
    """A name such as "map3". If a loop counts through its kind, they all become elements of an array."""
    parts = _NAME.fullmatch(name)
    return f"«{parts[1]}:{parts[2]}»" if parts else name


class _Statement(NamedTuple):
    shape: str
    values: tuple[int, ...]


class _Loop(NamedTuple):
    period: int
    turns: int
    formulas: list[str | None]  # for each hole of the body; None where it takes a table


class Folder:
    """Folds each function of a program; `spell` can then fill the holes of any text."""

    def __init__(self) -> None:
        self.arrays: set[str] = set()

    def fold(self, texts: Sequence[str]) -> list[str]:
        statements = [
            _Statement(_HOLE.sub(r"«\1»", text), tuple(int(value) for _, value in _HOLE.findall(text)))
            for text in texts
        ]
        lines: list[str] = []
        start = 0
        while start < len(texts):
            loop = _best_loop(statements, start)
            lines += (
                self._write(loop, texts[start : start + loop.period], statements, start) if loop else [texts[start]]
            )
            start += loop.period * loop.turns if loop else 1
        return lines

    def spell(self, text: str) -> str:
        return _HOLE.sub(lambda hole: self._filled(hole[1], hole[2]), text)

    def _filled(self, kind: str, value: str) -> str:
        if kind == "+":
            return "" if value == "0" else f" + {value}"
        return f"{kind}[{value}]" if kind in self.arrays else kind + value

    def _write(self, loop: _Loop, body: Sequence[str], statements: list[_Statement], start: int) -> list[str]:
        holes = zip(loop.formulas, _columns(statements, start, loop.period, loop.turns), strict=True)
        tables: dict[tuple[int, ...], str] = {}

        def fill(hole: re.Match[str]) -> str:
            formula, column = next(holes)
            if formula == hole[2]:
                return hole[0]
            if hole[1] not in ("", "+"):
                self.arrays.add(hole[1])
            if formula is None:
                formula = tables.setdefault(column, f"{hole[1].strip('+') or 'value'}s{len(tables) + 1}") + "[i]"
            return self._filled(hole[1], formula)

        filled = [_HOLE.sub(fill, text) for text in body]
        declared = [f"static const size_t {name}[] = {{{', '.join(map(str, row))}}};" for row, name in tables.items()]
        inside = [f"    {line}" for text in [*declared, *filled] for line in text.split("\n")]
        return [f"for (size_t i = 0; i < {loop.turns}; i++) {{", *inside, "}"]


def _best_loop(statements: list[_Statement], start: int) -> _Loop | None:
    best, covered = None, _FEWEST_TURNS
    for period in range(1, min(_LONGEST_BODY, (len(statements) - start) // _FEWEST_TURNS) + 1):
        turns = _turns(statements, start, period)
        if (
            turns >= _FEWEST_TURNS
            and period * (turns - 1) >= covered
            and (loop := _fit(statements, start, period, turns))
        ):
            best, covered = loop, period * (loop.turns - 1) + 1
            if period * turns > len(statements) - start - period:
                break
    return best


def _turns(statements: list[_Statement], start: int, period: int) -> int:
    ends = (
        n for n in count(start + period) if n == len(statements) or statements[n].shape != statements[n - period].shape
    )
    return (next(ends) - start) // period


def _fit(statements: list[_Statement], start: int, period: int, turns: int) -> _Loop | None:
    columns = list(_columns(statements, start, period, turns))
    formulas = [_formula(column) for column in columns]
    if None not in formulas:
        return _Loop(period, turns, formulas)
    # The first and the last turn are often only alike by chance.
    if turns > _FEWEST_TURNS and None not in (shorter := [_formula(column[:-1]) for column in columns]):
        return _Loop(period, turns - 1, shorter)
    if turns < _FEWEST_TURNS_WITH_TABLES or all(_formula(column[1:]) for column in columns):
        return None
    return _Loop(period, turns, formulas)


def _columns(statements: list[_Statement], start: int, period: int, turns: int) -> Iterator[tuple[int, ...]]:
    """The values that each hole of the body takes, turn by turn."""
    for first in range(start, start + period):
        yield from zip(*(each.values for each in statements[first : start + period * turns : period]), strict=True)


def _formula(values: tuple[int, ...]) -> str | None:
    """A C expression in `i` for values that go in equal steps, and may wrap around."""
    strides = sorted({after - before for before, after in pairwise(values)})
    if len(strides) == 1:
        return _line(values[0], strides[0])
    if len(strides) != 2 or not strides[0] < 0 < strides[1]:
        return None
    modulus = strides[1] - strides[0]
    floor = min(values) if max(values) >= modulus else 0
    # Any three values wrap around something, so it takes more to mean anything, except for bytes.
    if max(values) - floor >= modulus or (len(values) < 5 and modulus != 256):
        return None
    rising = _line(values[0] - floor, strides[1])
    return f"{f'{floor} + ' if floor else ''}{f'({rising})' if '+' in rising else rising} % {modulus}"


def _line(first: int, stride: int) -> str:
    term = "i" if abs(stride) == 1 else f"{abs(stride)} * i"
    if not stride:
        return str(first)
    return f"{first} {'+' if stride > 0 else '-'} {term}" if first else term
