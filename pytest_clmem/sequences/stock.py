"""The buffers in a sequence's slots. An empty slot is filled when a wish names it."""

from __future__ import annotations

from pytest_clmem.model.constants import MemFlag
from pytest_clmem.model.contents import Runs
from pytest_clmem.model.flags import (
    HOST_ACCESS,
    HOST_BITS,
    KERNEL_ACCESS,
    KERNEL_BITS,
    NO_FLAGS,
    STORAGE,
    takes_host_pointer,
    uses_host_pointer,
)
from pytest_clmem.model.record import Pointer
from pytest_clmem.model.shapes import Layout, Writer
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.case import Case
from pytest_clmem.sequences.geometry import SHIFTS, SIZES, sub_region
from pytest_clmem.sequences.script import SLOTS_PER_ROOT, Script, Verb, Wish, pick

_PLAIN = Wish(Verb.CREATE)


class Stock:
    """A CREATE wish gives the storage flags in `style`, kernel access in `detail` and host access in `other`."""

    def __init__(self, case: Case, script: Script) -> None:
        self._case = case
        self._large = script.large
        self._dense = script.dense
        self._slots: dict[int, Buffer] = {}
        self._recipes: dict[int, Wish] = {}
        self._sources: list[tuple[Pointer, Runs]] = []  # what COPY_HOST_PTR read, as the host then reused it
        self.alive: list[Buffer] = []  # also those that have lost their slot

    def get(self, slot: int) -> Buffer:
        return self._slots.get(slot) or self.create(self._recipes.get(slot, _PLAIN)._replace(slot=slot))

    def create(self, wish: Wish) -> Buffer:
        buffer = self._sub_buffer(wish) if wish.slot % SLOTS_PER_ROOT else self._root(wish)
        self._recipes[wish.slot] = wish
        self._slots[wish.slot] = buffer
        self.alive.append(buffer)
        return buffer

    def release(self, slot: int) -> None:
        buffer = self._slots.pop(slot)
        self.alive.remove(buffer)
        buffer.release()

    def check_sources(self) -> None:
        for pointer, runs in self._sources:
            self._case.host.check(pointer, runs, "the memory that a buffer was once copied from")

    def _root(self, wish: Wish) -> Buffer:
        storage, size = pick(STORAGE, wish.style), pick(SIZES, wish.length)
        if self._large and not wish.slot:
            size, self._large = self._large, 0
            if takes_host_pointer(storage) and not self._dense:
                storage = NO_FLAGS
        layout = Layout(min(size, self._case.device.max_alloc), pick(SHIFTS, wish.start))
        flags = storage | pick(KERNEL_ACCESS, wish.detail) | pick(HOST_ACCESS, wish.other)
        buffer = self._case.buffer(layout, flags=flags, written_by=Writer.CREATION)
        if buffer.host_block and not uses_host_pointer(flags):
            self._sources.append((buffer.host_pointer(), self._case.host.fresh(buffer.size)))
            self._case.host.store(*self._sources[-1])
        return buffer

    def _sub_buffer(self, wish: Wish) -> Buffer:
        number = wish.slot % SLOTS_PER_ROOT
        parent = self.get(wish.slot - number)
        region = sub_region(parent.size, self._case.context.bench.alignment, number, wish.start, wish.length)
        kernel, host = parent.flags & KERNEL_BITS, parent.flags & HOST_BITS
        kernel_choices = KERNEL_ACCESS if kernel in (NO_FLAGS, MemFlag.READ_WRITE) else (NO_FLAGS, kernel)
        host_choices = (NO_FLAGS, host, MemFlag.HOST_NO_ACCESS) if host else HOST_ACCESS
        return parent.sub_buffer(region, pick(kernel_choices, wish.detail) | pick(host_choices, wish.other))
