"""What commands may do with memory objects: no races, and nothing that a live map forbids."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import combinations

from pytest_clmem.model.legality.breaches import Breaches
from pytest_clmem.model.legality.memory import Mapping, MemObject, Use
from pytest_clmem.model.legality.spans import overlap
from pytest_clmem.model.legality.timeline import Command

Uses = Sequence[tuple[MemObject, Use]]

_MAPS = (Use.READ_MAP, Use.WRITE_MAP)


def _point_against(one: Use, other: Use) -> str | None:
    """The point that two uses break when nothing orders them. Two maps clash by bytes, not by object."""
    pair = {one, other}
    if Use.SELF_TRANSFER in pair:
        return "U-SELF-TRANSFER"
    if Use.MIGRATE in pair:
        return "U-MIGRATE-MAPPED"
    if Use.WRITE_MAP in pair:
        return "U-USE-WRITE-MAPPED" if pair.difference(_MAPS) else None
    if Use.WRITE in pair:
        return "U-WRITE-READ-MAPPED" if Use.READ_MAP in pair else "U-RACE"
    return None


_CLASHES = {use: {other: point for other in Use if (point := _point_against(use, other))} for use in Use}


def _alias_point(one: MemObject, other: MemObject) -> str:
    return "U-IMG-ALIAS" if one.layout or other.layout else "U-PARENT-SUB"


class ObjectRules:
    def __init__(self, breaches: Breaches, objects: dict[str, MemObject]) -> None:
        self._breaches = breaches
        self._objects = objects

    def use(self, command: Command, uses: Uses) -> None:
        self._check_aliases(command, uses)
        for mem, use in uses:
            self.involve(command, mem)
            command.when_placed(partial(self._start_use, command, mem, use))

    def involve(self, command: Command, mem: MemObject) -> None:
        """Note that the object must outlive the command."""
        for member in mem.lineage():
            member.commands.append(command)

    def map(self, mapping: Mapping, may_be_refused: bool) -> None:
        self.involve(mapping.command, mapping.mem)
        mapping.mem.mappings.append(mapping)
        mapping.area.mappings[mapping] = None
        if not mapping.mem.family.is_fine_grain:
            mapping.command.when_placed(partial(self._start_map, mapping, may_be_refused))

    def unmap(self, command: Command, mapping: Mapping) -> None:
        self.involve(command, mapping.mem)
        mapping.mem.mappings.remove(mapping)
        mapping.unmap = command
        command.when_placed(partial(self._end_map, command, mapping))

    def _check_aliases(self, command: Command, uses: Uses) -> None:
        plain = [(mem, use) for mem, use in uses if use is not Use.MIGRATE]
        for (one, one_use), (other, other_use) in combinations(plain, 2):
            aliased = one is not other and one.family is other.family and overlap(one.extent, other.extent)
            if aliased and Use.WRITE in (one_use, other_use):
                sentence = f"It uses {one.name} and {other.name}, which share bytes, and writes one of them."
                self._breaches.add(_alias_point(one, other), command.step, sentence)

    def _start_use(self, command: Command, mem: MemObject, use: Use) -> None:
        self._check_unordered(command, mem, use)
        for mode in _MAPS:
            if point := _CLASHES[use].get(mode):
                live = (m for m in mem.family.live_maps[mode] if overlap(m.mem.extent, mem.extent))
                if mapping := next(live, None):
                    state = f"{mapping.mem.name} is {mode.value}, since step {mapping.command.step}"
                    self._breaches.add(point, command.step, f"{mem.name} is {use.value} while {state}.")
        mem.family.uses[use].add(command, mem.extent, mem.name)

    def _check_unordered(self, command: Command, mem: MemObject, use: Use) -> None:
        for earlier_use, history in mem.family.uses.items():
            point = _CLASHES[use].get(earlier_use)
            if point and (visit := history.unordered(command, mem.extent)):
                if point == "U-RACE" and visit.name != mem.name:
                    point = _alias_point(mem, self._objects[visit.name])
                earlier = "unmapped" if earlier_use in _MAPS else earlier_use.value
                sentence = (
                    f"{mem.name} is {use.value}, and nothing orders that after step {visit.action.step}, "
                    f"where {visit.name} is {earlier}."
                )
                self._breaches.add(point, command.step, sentence)

    def _start_map(self, mapping: Mapping, may_be_refused: bool) -> None:
        self._check_unordered(mapping.command, mapping.mem, mapping.use)
        if not may_be_refused and (step := self._overlapping_map(mapping)) is not None:
            sentence = f"It maps bytes of {mapping.mem.name} that step {step} may still have mapped"
            self._breaches.add("U-MAP-OVERLAP", mapping.command.step, f"{sentence}, and one of the maps writes.")
        mapping.mem.family.live_maps[mapping.use][mapping] = None

    def _overlapping_map(self, mapping: Mapping) -> int | None:
        family = mapping.mem.family
        for mode in _MAPS if mapping.writes else (Use.WRITE_MAP,):
            for other in family.live_maps[mode]:
                if overlap(mapping.mapped, other.mapped):
                    return other.command.step
        visit = family.ended_maps.conflict(mapping.command, mapping.mapped, mapping.writes)
        return visit.action.step if visit else None

    def _end_map(self, unmap: Command, mapping: Mapping) -> None:
        mem, family = mapping.mem, mapping.mem.family
        if not mapping.command.precedes(unmap):
            sentence = f"Nothing orders this unmap of {mem.name} after its map, at step {mapping.command.step}."
            self._breaches.add("U-RACE", unmap.step, sentence)
        for user in mapping.users:
            if not user.precedes(unmap):
                sentence = f"{mem.name} is unmapped while step {user.step} may still be using the pointer."
                self._breaches.add("U-AFTER-UNMAP", unmap.step, sentence)
        del mapping.area.mappings[mapping]
        if not family.is_fine_grain:
            family.live_maps[mapping.use].pop(mapping, None)
            family.uses[mapping.use].add(unmap, mem.extent, mem.name)
            family.ended_maps.add(unmap, mapping.mapped, mem.name, mapping.writes)
