"""Follows the enqueue calls: puts each on the timeline, and hands what it uses to the rules."""

from __future__ import annotations

import sys

from pytest_clmem.model.constants import MapFlag
from pytest_clmem.model.flags import kernel_reads, kernel_writes
from pytest_clmem.model.legality.breaches import Breaches
from pytest_clmem.model.legality.calls import BUFFER_READS, BUFFER_WRITES, Call, PointerArgument
from pytest_clmem.model.legality.handles import Handles
from pytest_clmem.model.legality.memory import Area, Mapping, MemObject, Place, Sharing, Use
from pytest_clmem.model.legality.object_rules import ObjectRules, Uses
from pytest_clmem.model.legality.pointer_rules import Access, PointerRules, access_at
from pytest_clmem.model.legality.spans import Spans, overlap, shifted, span
from pytest_clmem.model.legality.timeline import Command, Timeline

_BARRIER, _MARKER = "clEnqueueBarrierWithWaitList", "clEnqueueMarkerWithWaitList"


class Commands:
    def __init__(self, breaches: Breaches, timeline: Timeline, handles: Handles, pointers: PointerRules) -> None:
        self._breaches = breaches
        self._timeline = timeline
        self._handles = handles
        self._pointers = pointers
        self._objects = ObjectRules(breaches, handles.objects)

    def enqueue(self, call: Call, pointers: list[PointerArgument]) -> None:
        queue = self._handles.queues[call["queue"]]
        wait = [self._handles.events[name] for name in call["wait"] or () if name]
        command = self._timeline.enqueue(queue, wait, after_all=call.op in (_BARRIER, _MARKER) and not wait)
        if call.op == _BARRIER:
            queue.barrier = command
        if call.new_event:
            self._handles.events[call.new_event] = command
        self._follow(call, command, [self._access(argument) for argument in pointers])
        if call.get("blocking"):
            self._timeline.wait([command])

    def _follow(self, call: Call, command: Command, accesses: list[Access]) -> None:
        if call.op == "launch":
            self._launch(call, command)
        elif call.op in BUFFER_READS or call.op in BUFFER_WRITES:
            self._transfer(call, command, accesses)
        elif accesses:
            self._move_by_pointers(command, accesses)
        elif "Unmap" in call.op:
            self._unmap(call, command)
        elif "Map" in call.op:
            self._map(call, command)
        elif "Migrate" in call.op:
            self._migrate(call, command)
        elif call.op.startswith(("clEnqueueCopy", "clEnqueueFill")):
            roles = (("source", Use.READ), ("target", Use.WRITE), ("mem", Use.WRITE))
            self._use(command, [(self._handles.objects[call[role]], use) for role, use in roles if call.get(role)])

    def _access(self, argument: PointerArgument) -> Access:
        place = self._handles.place(argument.pointer)
        return access_at(argument.pointer[0], place, argument.box.spans(), argument.writes)

    def _use(self, command: Command, uses: Uses) -> None:
        for mem, use in uses:
            self._use_loan(command, mem, use)
        self._objects.use(command, uses)

    def _use_loan(self, command: Command, mem: MemObject, use: Use) -> None:
        if mem.home and mem.family.loan:
            self._pointers.use_loan(command.step, mem.home.area, mem.family.loan, use)

    def _use_allocation(self, command: Command, area: Area, use: Use) -> Uses:
        """Coarse-grain memory is used whole. Of other memory, only the bytes that a command names matter."""
        if area.allocation is None:
            return []
        if area.sharing is Sharing.COARSE:
            return [(area.allocation, use)]
        self._objects.involve(command, area.allocation)
        return []

    def _launch(self, call: Call, command: Command) -> None:
        uses: list[tuple[MemObject, Use]] = []
        for kind, subject, *rest in call["arguments"]:
            if kind == "uints" or subject is None:
                continue
            access = rest[0]
            use = Use.WRITE if "w" in access else Use.READ
            if kind == "mem":
                uses.append((self._handles.objects[subject], use))
            else:
                uses += self._use_allocation(command, self._handles.place(subject).area, use)
            if mem := self._handles.objects.get(subject if kind == "mem" else subject[0]):
                self._check_kernel_access(command, mem, access)
        self._use(command, uses)

    def _check_kernel_access(self, command: Command, mem: MemObject, access: str) -> None:
        if "r" in access and not kernel_reads(mem.flags):
            self._breaches.add("U-KERNEL-ACCESS", command.step, f"The kernel reads {mem.name}, which is write-only.")
        if "w" in access and not kernel_writes(mem.flags):
            self._breaches.add("U-KERNEL-ACCESS", command.step, f"The kernel writes {mem.name}, which is read-only.")

    def _transfer(self, call: Call, command: Command, accesses: list[Access]) -> None:
        mem = self._handles.objects[call["mem"]]
        for access in accesses:
            if self._is_own_storage(mem, access):
                self._self_transfer(call, command, mem, access)
                return
            if allocation := access.place.area.allocation:
                self._objects.involve(command, allocation)
            self._pointers.by_command(command, access)
        self._use(command, [(mem, Use.READ if call.op in BUFFER_READS else Use.WRITE)])

    def _is_own_storage(self, mem: MemObject, access: Access) -> bool:
        if mapping := access.place.mapping:
            return mapping.mem.family is mem.family and overlap(mapping.mem.extent, mem.extent)
        if mem.home is None or mem.home.area is not access.place.area:
            return False
        return overlap(access.spans, span(mem.home.offset, mem.size))

    def _self_transfer(self, call: Call, command: Command, mem: MemObject, access: Access) -> None:
        if mem.home is None or access.spans != shifted(self._object_spans(call), mem.home.offset):
            sentence = f"Its pointer lies in the storage of {mem.name}, but not at the bytes that it transfers."
            self._breaches.add("U-SELF-TRANSFER", command.step, sentence)
        if mem.family.loan:
            self._pointers.self_transfer(command.step, mem.family.loan, access)
        self._pointers.by_command(command, access, needs_right=False)
        self._objects.use(command, [(mem, Use.SELF_TRANSFER)])

    def _object_spans(self, call: Call) -> Spans:
        box = call.object_box(self._handles)
        return box.spans() if box else ()

    def _move_by_pointers(self, command: Command, accesses: list[Access]) -> None:
        uses: list[tuple[MemObject, Use]] = []
        for access in accesses:
            area = access.place.area
            uses += self._use_allocation(command, area, Use.WRITE if access.writes else Use.READ)
            if area.sharing is not Sharing.COARSE:
                self._pointers.by_command(command, access)
        self._use(command, uses)

    def _migrate(self, call: Call, command: Command) -> None:
        uses = [(self._handles.objects[name], Use.MIGRATE) for name in call.get("mems") or ()]
        for pointer in filter(None, call.get("ptrs") or [call.get("ptr")]):
            uses += self._use_allocation(command, self._handles.place(pointer).area, Use.MIGRATE)
        self._use(command, uses)

    def _map(self, call: Call, command: Command) -> None:
        if call.get("mem"):
            mem, spans = self._handles.objects[call["mem"]], self._object_spans(call)
        else:
            place = self._handles.place(call["ptr"])
            if place.area.allocation is None:
                return
            mem, spans = place.area.allocation, span(place.offset, call["size"])
        first = spans[0][0] if spans else 0
        if mem.home:
            area, address, reach = mem.home.area, mem.home.offset + first, shifted(spans, mem.home.offset)
        else:
            # The driver picks the pitches of an image's map, and the record does not hold them.
            size = sys.maxsize if mem.layout else call["size"]
            area, address, reach = Area(mem.name, size), 0, span(0, size)
        writes = bool(call["flags"]) and call["flags"] != MapFlag.READ
        mapping = Mapping(mem, command, writes, shifted(spans, mem.origin), area, address, reach)
        if call.step.creates:
            self._handles.pointers[call.step.creates] = Place(area, address, mapping)
        self._use_loan(command, mem, mapping.use)
        self._objects.map(mapping, may_be_refused=len(call.step.allowed) > 1)

    def _unmap(self, call: Call, command: Command) -> None:
        place = self._handles.place(call["ptr"])
        mem = self._handles.objects[call["mem"]] if call.get("mem") else place.area.allocation
        if mem is None:
            return
        matching = (m for m in mem.mappings if m.area is place.area and m.address == place.offset)
        own = place.mapping
        mapping = own if own and own.mem is mem and not own.unmap else next(matching, None)
        if mapping:
            self._objects.unmap(command, mapping)
        elif len(call.step.allowed) == 1:
            sentence = f"It unmaps {call['ptr'][0]}, which is not a live map of {mem.name}."
            self._breaches.add("U-AFTER-UNMAP", command.step, sentence)
