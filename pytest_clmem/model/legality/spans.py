"""Sets of bytes, as sorted half-open ranges that do not touch."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

Span = tuple[int, int]
Spans = Sequence[Span]

_end = itemgetter(1)


def span(start: int, size: int) -> Spans:
    return ((start, start + size),) if size else ()


def union(pieces: Iterable[Span]) -> Spans:
    merged: list[Span] = []
    for start, end in sorted(pieces):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return tuple(merged)


def shifted(spans: Spans, distance: int) -> Spans:
    return tuple((start + distance, end + distance) for start, end in spans)


def _shared(spans: Spans, others: Spans) -> Iterator[Span]:
    for start, end in spans:
        at = bisect_right(others, start, key=_end)
        while at < len(others) and others[at][0] < end:
            yield max(start, others[at][0]), min(end, others[at][1])
            at += 1


def common(spans: Spans, others: Spans) -> Spans:
    return tuple(_shared(spans, others))


def overlap(spans: Spans, others: Spans) -> bool:
    return next(_shared(spans, others), None) is not None


def without(spans: Spans, others: Spans) -> Spans:
    left = []
    for start, end in spans:
        for cut_start, cut_end in _shared(((start, end),), others):
            left.append((start, cut_start))
            start = cut_end
        left.append((start, end))
    return union(left)
