"""When the host, or a command that is given a pointer, may touch the bytes behind it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from pytest_clmem.model.legality.breaches import Breaches
from pytest_clmem.model.legality.memory import Area, Loan, Mapping, Place, Sharing, Use
from pytest_clmem.model.legality.spans import Spans, common, overlap, shifted, union, without
from pytest_clmem.model.legality.timeline import Action, Command


class Access(NamedTuple):
    name: str  # of the pointer
    place: Place
    spans: Spans  # in the area
    writes: bool

    @property
    def phrase(self) -> str:
        return f"It {'writes' if self.writes else 'reads'} through {self.name}"


def access_at(name: str, place: Place, spans: Spans, writes: bool) -> Access:
    return Access(name, place, shifted(spans, place.offset), writes)


class PointerRules:
    def __init__(self, breaches: Breaches) -> None:
        self._breaches = breaches

    def by_host(self, now: Action, access: Access) -> None:
        area = access.place.area
        if area.sharing is Sharing.DEVICE:
            self._breaches.add("U-USM-DEVICE", now.step, f"{access.phrase}, which only the device can reach.")
        for command, claims in area.held.items():
            if any((writes or access.writes) and overlap(access.spans, spans) for spans, writes in claims):
                self._report_pending(now, access, command)
        self._check(now, access, needs_right=True)

    def by_command(self, command: Command, access: Access, needs_right: bool = True) -> None:
        """A transfer with the buffer's own host memory needs no map to give it the right."""
        if command.is_held:
            access.place.area.held.setdefault(command, []).append((access.spans, access.writes))
        command.when_placed(partial(self._start_command, command, access, needs_right))

    def use_loan(self, step: int, area: Area, loan: Loan, use: Use) -> None:
        """A command, other than a transfer with that memory, uses an object that lives in lent host memory."""
        self._check_sole_borrower(step, area, loan)
        if use not in (Use.READ, Use.READ_MAP):
            loan.in_step = ()
        if use in (Use.READ_MAP, Use.WRITE_MAP):
            ending = f"before the map at step {step}, which may overwrite them."
            self._report_unpublished(loan, "U-HOSTPTR-LATE-MAP", ending)
        else:
            self.abandon_stores(loan)

    def self_transfer(self, step: int, loan: Loan, access: Access) -> None:
        self._check_sole_borrower(step, access.place.area, loan)
        loan.in_step = union([*loan.in_step, *access.spans])
        if access.writes:
            self.abandon_stores(loan)
        left = {store: without(spans, access.spans) for store, spans in loan.unpublished.items()}
        loan.unpublished = {store: spans for store, spans in left.items() if spans}

    def abandon_stores(self, loan: Loan) -> None:
        ending = "outside a map, and no write from that same memory comes next."
        self._report_unpublished(loan, "U-HOSTPTR-ACCESS", ending)

    def _report_unpublished(self, loan: Loan, point: str, ending: str) -> None:
        for step in loan.unpublished:
            self._breaches.add(point, step, f"It stores bytes in the host memory of {loan.borrower.name} {ending}")
        loan.unpublished = {}

    def _check_sole_borrower(self, step: int, area: Area, loan: Loan) -> None:
        if loan.used:
            return
        for other in area.loans:
            if other.used and overlap(loan.spans, other.spans):
                names = f"{loan.borrower.name} and {other.borrower.name}"
                self._breaches.add("U-HOSTPTR-SHARED", step, f"{names} are both used, and share host memory.")
        loan.used = True

    def _start_command(self, command: Command, access: Access, needs_right: bool) -> None:
        access.place.area.held.pop(command, None)
        self._check(command, access, needs_right)

    def _check(self, action: Action, access: Access, needs_right: bool) -> None:
        area = access.place.area
        if visit := area.accesses.conflict(action, access.spans, access.writes):
            self._report_pending(action, access, visit.action)
        area.accesses.add(action, access.spans, access.name, access.writes)
        if not needs_right or area.sharing is Sharing.FINE:
            return
        if access.place.mapping:
            self._check_map_pointer(action, access, access.place.mapping)
        elif area.sharing is Sharing.COARSE:
            if self._unmapped_part(action, access, access.spans):
                sentence = f"{access.phrase}, which is coarse-grain SVM memory, outside a map."
                self._breaches.add("U-SVM-COARSE", action.step, sentence)
        else:
            for loan in area.loans:
                self._check_lent_bytes(action, access, loan)

    def _report_pending(self, action: Action, access: Access, earlier: Action) -> None:
        if not isinstance(earlier, Command):
            point, reason = "U-RACE", "is another thread's use of the same bytes"
        elif earlier.was_polled:
            point, reason = "U-POLLING", "was only polled, not waited for"
        else:
            point, reason = "U-PENDING-PTR", "may not have completed"
        self._breaches.add(point, action.step, f"{access.phrase}, but step {earlier.step} {reason}.")

    def _check_map_pointer(self, action: Action, access: Access, mapping: Mapping) -> None:
        if mapping.is_over_for(action):
            self._breaches.add("U-AFTER-UNMAP", action.step, f"{access.phrase} after its unmap was enqueued.")
        elif without(access.spans, mapping.reach):
            self._breaches.add("U-MAP-OUTSIDE", action.step, f"{access.phrase} outside the mapped range.")
        else:
            self._rely_on(action, access, [mapping])

    def _unmapped_part(self, action: Action, access: Access, spans: Spans) -> Spans:
        """Let the area's live maps answer for `spans`, and return the bytes that none of them covers."""
        live = [mapping for mapping in access.place.area.mappings if not mapping.is_over_for(action)]
        live.sort(key=lambda mapping: (access.writes and not mapping.writes, not mapping.command.precedes(action)))
        needed = []
        for mapping in live:
            if overlap(spans, mapping.reach):
                needed.append(mapping)
                spans = without(spans, mapping.reach)
        self._rely_on(action, access, needed)
        return spans

    def _rely_on(self, action: Action, access: Access, mappings: Sequence[Mapping]) -> None:
        for mapping in mappings:
            if not mapping.command.precedes(action):
                self._report_pending(action, access, mapping.command)
            if access.writes and not mapping.writes:
                sentence = f"{access.phrase}, but {mapping.mem.name} is mapped there only for reading."
                self._breaches.add("U-MAP-READ-STORE", action.step, sentence)
            mapping.users.append(action)

    def _check_lent_bytes(self, action: Action, access: Access, loan: Loan) -> None:
        lent = common(access.spans, loan.spans)
        unmapped = self._unmapped_part(action, access, lent) if lent else ()
        if not access.writes:
            unmapped = without(unmapped, loan.in_step)
        if not unmapped:
            return
        borrower = loan.borrower
        if borrower.is_dropped:
            sentence = f"{access.phrase} before a destructor callback says that {borrower.name} has let go of it."
            self._breaches.add("U-HOSTPTR-LIFETIME", action.step, sentence)
        elif access.writes and not isinstance(action, Command) and borrower.is_idle(action):
            loan.unpublished[action.step] = unmapped
        else:
            sentence = f"{access.phrase}, which is the host memory of {borrower.name}, outside a map."
            self._breaches.add("U-HOSTPTR-ACCESS", action.step, sentence)
