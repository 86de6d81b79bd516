"""The objects that a record has made so far, by name, and the rules on their lifetimes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pytest_clmem.model.constants import MemFlag
from pytest_clmem.model.flags import inherited, uses_host_pointer
from pytest_clmem.model.legality.breaches import Breaches
from pytest_clmem.model.legality.geometry import ImageLayout
from pytest_clmem.model.legality.memory import Area, Family, Loan, MemObject, Place, Sharing
from pytest_clmem.model.legality.spans import span
from pytest_clmem.model.legality.timeline import Command, Queue, Timeline
from pytest_clmem.model.record import Pointer


def names_in(kind: str, value: Any) -> Iterator[str]:
    """The objects and pointers that one argument of a call names."""
    if value is None:
        return
    if kind in ("queue", "mem", "event", "callback"):
        yield value
    elif kind in ("ptr", "svm", "usm"):
        yield value[0]
    elif kind in ("mems", "events", "ptrs"):
        for item in value:
            yield from names_in(kind[:-1], item)
    elif kind == "image_desc":
        yield from names_in("mem", value[-1])


class Handles:
    def __init__(self, breaches: Breaches, timeline: Timeline) -> None:
        self._breaches = breaches
        self._timeline = timeline
        self.queues: dict[str, Queue] = {}
        self.events: dict[str, Command] = {}
        self.objects: dict[str, MemObject] = {}
        self.pointers: dict[str, Place] = {}
        self.loans: list[Loan] = []
        self._released: dict[str, int] = {}

    def exists(self, name: str) -> bool:
        return name in self.pointers or name in self.objects or name in self.queues or name in self.events

    def check_alive(self, name: str) -> None:
        if not self.exists(name):
            self._report("U-BAD-HANDLE", f"It uses {name}, which no earlier step made.")
        elif name in self._released:
            self._report("U-BAD-HANDLE", f"It uses {name}, which step {self._released[name]} released.")

    def place(self, pointer: Pointer) -> Place:
        return self.pointers[pointer[0]].plus(pointer[1])

    def add_block(self, name: str, size: int) -> None:
        self.pointers[name] = Place(Area(name, size), 0)

    def add_allocation(self, name: str, size: int, sharing: Sharing, flags: int = 0) -> None:
        area = Area(name, size, sharing)
        home = self.pointers[name] = Place(area, 0)
        family = Family(is_fine_grain=sharing is not Sharing.COARSE)
        area.allocation = self.objects[name] = MemObject(name, flags, size, family, home=home)

    def add_object(
        self, name: str, flags: int, size: int, pointer: Pointer | None, layout: ImageLayout | None = None
    ) -> None:
        home = self.place(pointer) if pointer and uses_host_pointer(flags) else None
        if home and home.area.allocation:
            self.add_view(name, home.area.allocation, flags, home.offset, size, layout)
            return
        mem = self.objects[name] = MemObject(name, flags, size, home=home, layout=layout)
        if home:
            loan = mem.family.loan = Loan(mem, span(home.offset, size))
            home.area.loans.append(loan)
            self.loans.append(loan)

    def add_view(
        self, name: str, parent: MemObject, flags: int, offset: int, size: int, layout: ImageLayout | None = None
    ) -> None:
        """Add a sub-buffer, an image over a buffer, or a buffer over SVM memory."""
        home = parent.home.plus(offset) if parent.home else None
        flags = inherited(MemFlag(parent.flags), MemFlag(flags))
        origin = parent.origin + offset
        self.objects[name] = MemObject(name, flags, size, parent.family, origin, parent, home, layout)
        parent.children += 1

    def release_event(self, name: str) -> None:
        self._released[name] = self._timeline.now.step

    def release_queue(self, name: str) -> None:
        self._check_no_user_event(name)
        self._timeline.flush(self.queues[name])
        self._released[name] = self._timeline.now.step

    def release_object(self, name: str) -> None:
        self._check_no_user_event(name)
        mem = self.objects[name]
        if name in self._released:
            return
        mem.references -= 1
        if mem.references:
            return
        self._released[name] = self._timeline.now.step
        if mem.mappings and not mem.family.is_fine_grain:
            mapped_at = mem.mappings[0].command.step
            self._report("U-RELEASE-MAPPED", f"It drops {name}, whose map at step {mapped_at} has no unmap.")
        for member in mem.lineage():
            if not member.is_dropped:
                break
            if member.parent:
                member.parent.children -= 1

    def free(self, pointer: Pointer, blocking: bool) -> None:
        name = pointer[0]
        allocation = self.objects.get(name)
        if allocation is None or pointer[1]:
            self._report("U-BAD-HANDLE", f"It frees a pointer into {name} that no allocation returned.")
            return
        if blocking:
            self._timeline.wait(allocation.commands)
        elif not allocation.is_idle(self._timeline.now):
            self._report("U-SVM-FREE", f"It frees {name} while step {allocation.commands[-1].step} may use it.")
        if allocation.children:
            self._report("U-SVM-FREE", f"It frees {name} while a buffer made over it is alive.")
        self.release_object(name)

    def learn_deleted(self, mem: MemObject) -> None:
        """The host has seen the object's destructor callback run."""
        self._timeline.learn_of(mem.commands)
        loan = mem.family.loan
        if mem.home and loan and loan.borrower is mem and loan in mem.home.area.loans:
            mem.home.area.loans.remove(loan)

    def _check_no_user_event(self, name: str) -> None:
        if held := next(iter(self._timeline.held), None):
            sentence = f"It releases {name} while step {held.step} waits on an unset user event."
            self._report("U-USER-EVENT-RELEASE", sentence)

    def _report(self, point: str, sentence: str) -> None:
        self._breaches.add(point, self._timeline.now.step, sentence)
