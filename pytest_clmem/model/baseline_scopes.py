"""How a baseline entry names its cases: briefly, and so as to cover the failing ones and no others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_clmem.model.facets import Facets, shared_values

_LINES_OF_AN_ENTRY = 6
_MOST_PARTS = 16  # each part is tried with each other


class Point(NamedTuple):
    """One case of a rule."""

    name: str  # the id, less the device
    test: str
    facets: Facets


@dataclass(frozen=True)
class Scope:
    cases: Sequence[str] = ()  # tests or ids; none means the whole rule
    where: dict[str, list[str]] = field(default_factory=dict)
    exceptions: Sequence[str] = ()

    @property
    def lines(self) -> int:
        return _LINES_OF_AN_ENTRY + len(self.cases) + len(self.where) + len(self.exceptions)


def by_name(failing: Sequence[Point]) -> Scope:
    return Scope(list(dict.fromkeys(point.name for point in failing)))


def shortest_scopes(failing: Sequence[Point], others: Sequence[Point], *, has_rule: bool) -> list[Scope]:
    """`others` must be all the rule's other cases, or a scope may take in one that was not seen."""

    def scope_of(points: Sequence[Point]) -> Scope:
        return _shortest_scope(points, others, has_rule)

    def is_neat(points: Sequence[Point]) -> bool:
        scope = scope_of(points)
        return not scope.exceptions and points[0].name not in scope.cases

    choices = [[scope_of(failing)]]
    for parts in () if is_neat(failing) else _divisions(failing):
        joined: list[list[Point]] = []
        for part in parts:
            if fellow := next((each for each in joined if is_neat(each + part)), None):
                fellow += part
            else:
                joined.append(part)
        choices.append([scope_of(part) for part in joined])
    return min(choices, key=lambda scopes: sum(scope.lines for scope in scopes))


def _shortest_scope(points: Sequence[Point], others: Sequence[Point], has_rule: bool) -> Scope:
    tests = list(dict.fromkeys(point.test for point in points))
    choices = []
    for only in ([], tests) if has_rule else (tests,):
        rivals = [other for other in others if not only or other.test in only]
        where = shared_values([point.facets for point in points], (rival.facets for rival in rivals))
        caught = [rival.name for rival in rivals if all(rival.facets.get(axis) in where[axis] for axis in where)]
        if not caught:
            return Scope(only, where)
        choices.append(Scope(only, where, list(dict.fromkeys(caught))))
    return min(by_name(points), *choices, key=lambda scope: scope.lines)


def _divisions(points: Sequence[Point]) -> Iterator[list[list[Point]]]:
    """The points divided by test, and by each parameter."""
    for axis in (None, *dict.fromkeys(axis for point in points for axis in point.facets)):
        parts: dict[str | None, list[Point]] = defaultdict(list)
        for point in points:
            parts[point.facets.get(axis) if axis else point.test].append(point)
        if 1 < len(parts) <= min(len(points) - 1, _MOST_PARTS):
            yield list(parts.values())
