"""A sequence's live maps. Those in a command's way are used and unmapped first."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_clmem.model.constants import MapFlag
from pytest_clmem.model.contents import Region
from pytest_clmem.model.shapes import Span
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.queues import Event
from pytest_clmem.opencl.views import View
from pytest_clmem.sequences.script import Wish, pick
from pytest_clmem.sequences.timeline import Timeline, Use

_STORED = (*Span, None)
_MOST_LIVE = 4  # on one buffer and its sub-buffers


@dataclass(eq=False)
class _Mapping:
    view: View
    wish: Wish
    used: bool = False

    @property
    def use(self) -> Use:
        # The specification is silent on the siblings of a mapped sub-buffer, so the whole parent counts.
        return Use(self.view.buffer.root, self.view.mode != MapFlag.READ)


class Mappings:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._live: list[_Mapping] = []
        self._leaving: list[tuple[_Mapping, Event]] = []  # with unmaps that the host has not waited for

    def open(self, wish: Wish, buffer: Buffer, mode: MapFlag, region: Region) -> View:
        use = Use(buffer.root, mode != MapFlag.READ)
        others = self._on(buffer)
        if len(others) >= _MOST_LIVE or not all(_may_coexist(other, buffer, use.writes, region) for other in others):
            self.close(wish._replace(slow=0), buffer)
        self._await_unmaps(use, Region(buffer.origin + region.offset, region.size))
        view = buffer.map(mode, region, on=self._timeline.place(wish, [use]), blocking=bool(wish.blocking))
        self._timeline.add(view.event, [use])
        self._live.append(_Mapping(view, wish))
        if wish.blocking:
            _use(self._live[-1])
        return view

    def make_way(self, use: Use) -> None:
        others = self._on(use.buffer)
        if others and (use.writes or others[0].use.writes):
            self.close(others[0].wish._replace(slow=0), use.buffer)

    def close(self, wish: Wish, buffer: Buffer, *, unseen: bool = False, just_one: bool = False) -> None:
        """Unmap a buffer and its relatives. `unseen` does so without waiting for the maps."""
        closing = self._on(buffer)
        if just_one and closing and closing[0].use.writes:
            closing = [pick(closing, wish.style)]
        # Two READ maps may share an address, so the host is done with them all before any is unmapped.
        for mapping in () if unseen else closing:
            _use(mapping)
        maps = [mapping.view.event for mapping in closing] if unseen else []
        for mapping in closing:
            event = mapping.view.unmap(self._timeline.place(wish, [mapping.use], maps))
            self._timeline.add(event, [mapping.use])
            self._live.remove(mapping)
            self._leaving.append((mapping, event))

    def latest(self) -> Buffer | None:
        return self._live[-1].view.buffer if self._live else None

    def _on(self, buffer: Buffer) -> list[_Mapping]:
        return [mapping for mapping in self._live if mapping.view.buffer.root is buffer.root]

    def _await_unmaps(self, use: Use, region: Region) -> None:
        # Whether a map still counts as overlapping while its unmap is pending is left open.
        for mapping, event in list(self._leaving):
            view, old = mapping.view, mapping.use
            covered = Region(view.buffer.origin + view.region.offset, view.region.size)
            if old.buffer is use.buffer and (old.writes or use.writes) and covered.overlaps(region):
                event.wait()
                self._leaving.remove((mapping, event))


def _may_coexist(other: _Mapping, buffer: Buffer, writes: bool, region: Region) -> bool:
    if writes and other.use.writes:
        return other.view.buffer is buffer and not other.view.region.overlaps(region)
    return not writes and not other.use.writes


def _use(mapping: _Mapping) -> None:
    view = mapping.view
    view.wait()
    # A second look shows whether anything has disturbed the view since the first.
    view.assert_current()
    span = pick(_STORED, mapping.wish.detail)
    if view.mode != MapFlag.READ and span and not mapping.used:
        view.store_fresh_bytes(span)
    mapping.used = True
