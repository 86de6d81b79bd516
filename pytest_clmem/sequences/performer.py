"""Carries out a script through the recorded call layer, so that every call is legal and every defined byte checked."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pytest_clmem.model.constants import MapFlag, MigrateFlag
from pytest_clmem.model.contents import Region
from pytest_clmem.model.flags import (
    MAP_MODES,
    host_reads,
    host_writes,
    kernel_reads,
    kernel_writes,
    may_map,
    uses_host_pointer,
)
from pytest_clmem.model.shapes import PAGE, Reader, Writer
from pytest_clmem.opencl import transfers
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.queues import Event, Queue
from pytest_clmem.opencl.transfers import HostData
from pytest_clmem.sequences.geometry import (
    SHIFTS,
    WINDOW,
    aligned,
    destination,
    grid_in,
    rectangle_in,
    region_in,
    windows,
)
from pytest_clmem.sequences.mappings import Mappings
from pytest_clmem.sequences.script import ROOTS, SLOTS_PER_ROOT, Script, Verb, Wish, pick
from pytest_clmem.sequences.stock import Stock
from pytest_clmem.sequences.timeline import Timeline, Use

_KERNEL_REACH = 1 << 32  # the kernels take 32-bit offsets
_KERNEL_BYTES = 5 * PAGE  # some devices interpret kernels
_WHOLE_TRANSFERS = 2  # of a large buffer; each may hold as much host memory again
_MIGRATIONS = (0, MigrateFlag.HOST, 0, MigrateFlag.HOST, MigrateFlag.CONTENT_UNDEFINED)


class _Route(NamedTuple):
    """Equal ranges of two buffers that one command may copy between."""

    source: Buffer
    part: Region
    target: Buffer
    offset: int

    @property
    def uses(self) -> tuple[Use, Use]:
        return Use(self.source, False), Use(self.target, True)


def perform(case: Case, script: Script) -> None:
    """Raises `Violation` at the first thing that the driver gets wrong. The caller closes the case."""
    performer = _Performer(case, script)
    for wish in script.unrolled():
        getattr(performer, Verb(wish.verb).name.lower())(wish)
    performer.check_everything()


class _Performer:
    """Has a method for each verb. Where a buffer's flags forbid a command, a copy stands in for it."""

    def __init__(self, case: Case, script: Script) -> None:
        self._case = case
        self._timeline = Timeline(case, script)
        self._stock = Stock(case, script)
        self._mappings = Mappings(self._timeline)
        self._whole_transfers = _WHOLE_TRANSFERS if script.dense else 0

    def create(self, wish: Wish) -> None:
        self._stock.create(wish)

    def release(self, wish: Wish) -> None:
        if wish.detail % 4 == 3:  # not the last reference
            buffer = self._stock.get(wish.slot)
            deleted = buffer.on_deletion()
            buffer.retain()
            buffer.release()
            self._case.host.require(deleted.count, "==", 0, "a buffer that is still held is not deleted", "ordering")
            return
        self._mappings.make_way(Use(self._stock.get(wish.slot), True))
        self._stock.release(wish.slot)

    def kernel_write(self, wish: Wish) -> None:
        buffer, region = self._part(wish)
        if not kernel_writes(buffer.flags) or not _kernels_reach(region):
            return self._copy_in(wish, buffer, region)
        write = partial(buffer.write, Writer.KERNEL, _kernel_sized(region), slowly=bool(wish.slow))
        self._enqueue(wish._replace(slow=0), write, Use(buffer, True))
        return None

    def kernel_read(self, wish: Wish) -> None:
        buffer, region = self._part(wish)
        if kernel_reads(buffer.flags) and _kernels_reach(region):
            self._look(wish, buffer, _kernel_sized(region), Reader.KERNEL)
        else:
            self._look(wish, buffer, region, Reader.COPY)

    def kernel_copy(self, wish: Wish) -> None:
        if not (route := self._route(wish)):
            return
        source, part, target, offset = route
        reached = _kernels_reach(part) and _kernels_reach(Region(offset, part.size))
        if not (reached and kernel_reads(source.flags) and kernel_writes(target.flags)):
            self._enqueue(wish, partial(transfers.copy, *route), *route.uses)
            return
        part, unit = _kernel_sized(part), pick((1, 4, 16, 64), wish.style)
        if any(number % unit for number in (*part, offset, _host_address(source), _host_address(target))):
            unit = 1
        self._enqueue(wish, partial(transfers.kernel_copy, source, part, target, offset, unit=unit), *route.uses)

    def write(self, wish: Wish) -> None:
        buffer, region = self._part(wish)
        if not host_writes(buffer.flags):
            return self._copy_in(wish, buffer, region)
        data = HostData(self._case, region.size, pick(SHIFTS, wish.detail))
        return self._transfer(wish, partial(transfers.write_from, buffer, region, data), Use(buffer, True), data)

    def read(self, wish: Wish) -> None:
        buffer, region = self._part(wish)
        if not host_reads(buffer.flags) or not wish.detail:
            return self._look(wish, buffer, region, None)
        data = HostData(self._case, region.size, pick(SHIFTS, wish.detail))
        return self._transfer(wish, partial(transfers.read_into, buffer, region, data), Use(buffer, False), data)

    def fill(self, wish: Wish) -> None:
        buffer, region = self._part(wish)
        pattern_size = 1 << wish.style % (8 if self._case.device.has("int64") else 7)
        while not (filled := aligned(region, pattern_size)):
            pattern_size //= 2
        use = Use(buffer, True)
        event, pattern = transfers.fill(buffer, filled, pattern_size, on=self._place(wish, use))
        self._timeline.add(event, [use])
        self._case.host.store(pattern.at(), self._case.host.fresh(pattern_size))

    def copy(self, wish: Wish) -> None:
        if route := self._route(wish):
            self._enqueue(wish, partial(transfers.copy, *route), *route.uses)

    def copy_in(self, wish: Wish) -> None:
        self._copy_in(wish, *self._part(wish))

    def copy_out(self, wish: Wish) -> None:
        self._look(wish, *self._part(wish), Reader.COPY)

    def write_rect(self, wish: Wish) -> None:
        self._transfer_rect(wish, writes=True)

    def read_rect(self, wish: Wish) -> None:
        self._transfer_rect(wish, writes=False)

    def copy_rect(self, wish: Wish) -> None:
        if wish.slot // SLOTS_PER_ROOT == wish.other // SLOTS_PER_ROOT:
            wish = wish._replace(other=(wish.other + SLOTS_PER_ROOT) % (ROOTS * SLOTS_PER_ROOT))
        self._copy_rect(wish, wish.detail // 8)

    def copy_rect_within(self, wish: Wish) -> None:
        relative = wish.slot - wish.slot % SLOTS_PER_ROOT + wish.other % SLOTS_PER_ROOT
        # Within one buffer, both sides must have the same pitches.
        self._copy_rect(wish._replace(other=relative), wish.detail)

    def map(self, wish: Wish) -> None:
        buffer, region = self._part(wish)
        if modes := [mode for mode in MAP_MODES if may_map(buffer.flags, mode)]:
            self._mappings.open(wish, buffer, pick(modes, wish.style), region)

    def unmap(self, wish: Wish) -> None:
        if buffer := self._mappings.latest():
            self._mappings.close(wish, buffer, just_one=True)

    def unmap_unseen(self, wish: Wish) -> None:
        if buffer := self._mappings.latest():
            self._mappings.close(wish, buffer, unseen=True)

    def transfer_mapped(self, wish: Wish) -> None:
        route = self._route(wish)
        if not route or route.source.root is route.target.root:
            return
        source, part, target, offset = route
        if not host_reads(source.flags) or not host_writes(target.flags):
            return
        wish, landing = wish._replace(blocking=1), Region(offset, part.size)
        if wish.style % 2:
            view = self._mappings.open(wish, target, MapFlag.WRITE, landing)
            self._enqueue(wish, partial(transfers.read_into, source, part, view), Use(source, False))
        else:
            view = self._mappings.open(wish, source, MapFlag.READ, part)
            self._enqueue(wish, partial(transfers.write_from, target, landing, view), Use(target, True)).wait()

    def transfer_in_place(self, wish: Wish) -> None:
        buffer, region = self._part(wish)
        writes, host = bool(wish.style % 2), self._case.host
        if not uses_host_pointer(buffer.flags) or not (host_writes if writes else host_reads)(buffer.flags):
            return
        self._mappings.make_way(Use(buffer, True))
        self._timeline.finish_all()
        pointer, queue = buffer.host_pointer(region.offset), self._timeline.queue(wish)
        kind = "Buffer"
        place: tuple[object, ...] = (*region, pointer)
        if wish.detail % 2:
            start = region.offset, 0, 0
            kind, place = "BufferRect", (start, start, (region.size, 1, 1), 0, 0, 0, 0, buffer.host_pointer())
        if writes:
            buffer.expect(region, buffer.fresh(region))
            host.store(pointer, buffer.runs(region))
            queue.enqueue(f"clEnqueueWrite{kind}", buffer.name, True, *place).wait()
        else:
            queue.enqueue(f"clEnqueueRead{kind}", buffer.name, True, *place)
            where = buffer.whereabouts(region.offset)
            host.check(pointer, buffer.runs(region), f"{buffer.name} read into its own host memory", where)

    def migrate(self, wish: Wish) -> None:
        first = self._stock.get(wish.slot)
        others: list[Buffer] = []
        for step in range(wish.detail % 3 * 2):
            other = self._stock.get((wish.other + step * SLOTS_PER_ROOT) % (ROOTS * SLOTS_PER_ROOT))
            if len(others) < wish.detail % 3 and all(_apart(other, each) for each in (first, *others)):
                others.append(other)
        roots = dict.fromkeys(buffer.root for buffer in (first, *others))
        migrate = partial(first.migrate, pick(_MIGRATIONS, wish.style), *others)
        self._enqueue(wish, migrate, *(Use(root, True) for root in roots))

    def flush(self, wish: Wish) -> None:
        self._timeline.queue(wish).flush()

    def wait(self, wish: Wish) -> None:
        self._timeline.wait_for_one(wish.style)

    def finish(self, wish: Wish) -> None:
        self._timeline.finish(self._timeline.queue(wish))

    def check_everything(self) -> None:
        self._timeline.wait_for_errands()
        last_look = Wish(Verb.READ, blocking=1)
        while buffer := self._mappings.latest():
            self._mappings.close(last_look, buffer)
        for buffer in self._stock.alive:
            if buffer.parent not in self._stock.alive:
                for window in windows(buffer.size):
                    if buffer.runs(window):
                        self._look(last_look, buffer, window, None)
        self._stock.check_sources()

    def _part(self, wish: Wish) -> tuple[Buffer, Region]:
        buffer = self._stock.get(wish.slot)
        if buffer.size > WINDOW and self._whole_transfers and not wish.start and not wish.length:
            self._whole_transfers -= 1
            return buffer, buffer.region()
        return buffer, region_in(buffer.size, wish.start, wish.length)

    def _route(self, wish: Wish) -> _Route | None:
        source, target = self._stock.get(wish.slot), self._stock.get(wish.other)
        part = region_in(source.size, wish.start, wish.length)
        if _apart(source, target):
            size = min(part.size, target.size)
            return _Route(source, Region(part.offset, size), target, destination(target.size, size, wish.detail))
        if part.size < 2:
            return None
        first, second = part.offset, part.end - part.size // 2
        start, offset = (second, first) if wish.detail % 2 else (first, second)
        return _Route(source, Region(start, part.size // 2), source, offset)

    def _place(self, wish: Wish, *uses: Use) -> Queue:
        for use in uses:
            self._mappings.make_way(use)
        return self._timeline.place(wish, uses)

    def _enqueue(self, wish: Wish, command: Callable[..., Event], *uses: Use) -> Event:
        event = command(on=self._place(wish, *uses))
        self._timeline.add(event, uses)
        return event

    def _copy_in(self, wish: Wish, buffer: Buffer, region: Region) -> None:
        self._enqueue(wish, partial(buffer.write, Writer.COPY, region), Use(buffer, True))

    def _look(self, wish: Wish, buffer: Buffer, region: Region, by: Reader | None) -> None:
        use = Use(buffer, False)
        reading = buffer.read(by, region, on=self._place(wish, use), blocking=bool(wish.blocking))
        self._timeline.add(reading.event, [use])
        if wish.blocking:
            reading.verify()
        else:
            self._timeline.once_complete(reading.event, partial(reading.verify, wait=False))

    def _transfer(self, wish: Wish, command: Callable[..., Event], use: Use, data: HostData) -> None:
        """Once the command is done with the host's memory, check that memory, or else reuse it."""
        event = self._enqueue(wish, partial(command, blocking=bool(wish.blocking)), use)
        afterwards = data.overwrite if use.writes else data.assert_contents
        if wish.blocking:
            afterwards()
        else:
            self._timeline.once_complete(event, afterwards)

    def _copy_rect(self, wish: Wish, target_style: int) -> None:
        if not (route := self._route(wish)):
            return
        source, part, target, offset = route
        extent = rectangle_in(part.size, wish.style)
        grids = grid_in(part, extent, wish.detail), grid_in(Region(offset, part.size), extent, target_style)
        self._enqueue(wish, partial(transfers.copy_rect, source, grids[0], target, grids[1], extent), *route.uses)

    def _transfer_rect(self, wish: Wish, writes: bool) -> None:
        buffer = self._stock.get(wish.slot)
        if not (host_writes if writes else host_reads)(buffer.flags):
            return
        region = region_in(buffer.size, wish.start, wish.length)
        extent, margin = rectangle_in(region.size, wish.style), wish.other * 37
        data = HostData(self._case, margin + region.size, pick(SHIFTS, wish.style // 64))
        grids = grid_in(region, extent, wish.detail), grid_in(Region(margin, region.size), extent, wish.detail // 8)
        move = transfers.write_rect if writes else transfers.read_rect
        self._transfer(wish, partial(move, buffer, grids[0], data, grids[1], extent), Use(buffer, writes), data)


def _apart(first: Buffer, second: Buffer) -> bool:
    """Whether one command may use both. A parent overlaps each of its sub-buffers."""
    return first.root is not second.root or not Use(first, False).region.overlaps(Use(second, False).region)


def _kernels_reach(region: Region) -> bool:
    return region.offset + _kernel_sized(region).size < _KERNEL_REACH


def _kernel_sized(region: Region) -> Region:
    return Region(region.offset, min(region.size, _KERNEL_BYTES))


def _host_address(buffer: Buffer) -> int:
    return buffer.host_block.address if buffer.host_block and uses_host_pointer(buffer.flags) else 0
