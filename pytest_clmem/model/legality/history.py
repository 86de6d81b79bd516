"""Who last used which bytes, kept so that finding an unordered use takes a binary search, not a scan."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from operator import itemgetter
from typing import NamedTuple

from pytest_clmem.model.legality.spans import Spans
from pytest_clmem.model.legality.timeline import Action


class Visit(NamedTuple):
    start: int
    end: int
    action: Action
    name: str  # the object or pointer that the bytes were reached through


_start, _end = itemgetter(0), itemgetter(1)


class History:
    """For each chain, the last visit to each byte. Whatever follows that one follows the earlier ones too."""

    def __init__(self) -> None:
        self._visits: dict[int, list[Visit]] = {}
        self._latest: dict[int, int] = {}

    def add(self, action: Action, spans: Spans, name: str) -> None:
        visits = self._visits.setdefault(action.chain, [])
        self._latest[action.chain] = action.position
        for start, end in spans:
            first, last = _touching(visits, start, end)
            pieces = [Visit(start, end, action, name)]
            if first < last and visits[first].start < start:
                pieces.insert(0, visits[first]._replace(end=start))
            if first < last and visits[last - 1].end > end:
                pieces.append(visits[last - 1]._replace(start=end))
            visits[first:last] = pieces

    def unordered(self, action: Action, spans: Spans) -> Visit | None:
        """Return a visit to any of these bytes that is not certain to be over before `action` starts."""
        for chain, latest in self._latest.items():
            known = action.clock.get(chain, 0)
            if latest <= known:
                continue
            visits = self._visits[chain]
            for start, end in spans:
                for visit in visits[slice(*_touching(visits, start, end))]:
                    if visit.action.position > known:
                        return visit
        return None


class ReadsAndWrites:
    def __init__(self) -> None:
        self._reads, self._writes = History(), History()

    def add(self, action: Action, spans: Spans, name: str, writes: bool) -> None:
        (self._writes if writes else self._reads).add(action, spans, name)

    def conflict(self, action: Action, spans: Spans, writes: bool) -> Visit | None:
        found = self._writes.unordered(action, spans)
        return found or (self._reads.unordered(action, spans) if writes else None)


def _touching(visits: list[Visit], start: int, end: int) -> tuple[int, int]:
    return bisect_right(visits, start, key=_end), bisect_left(visits, end, key=_start)
