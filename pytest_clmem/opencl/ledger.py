"""What a case still holds, and giving it back in an order that the specification allows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from pytest_clmem.model.record import Pointer
from pytest_clmem.opencl.calls import Calls


class Mapping(Protocol):
    name: str

    def unmap(self) -> object: ...


@dataclass
class Ledger:
    queues: dict[str, bool] = field(default_factory=dict)  # whether the case made the queue itself
    events: list[str] = field(default_factory=list)
    unset_events: list[str] = field(default_factory=list)
    mappings: list[Mapping] = field(default_factory=list)
    unmaps_pending: bool = False  # the host has not waited since it enqueued an unmap
    releases: dict[str, Callable[[], object]] = field(default_factory=dict)  # by object, oldest first

    def forget_mapping(self, pointer: Pointer | None) -> None:
        """The case has unmapped this pointer by itself."""
        self.mappings[:] = [mapping for mapping in self.mappings if (mapping.name, 0) != pointer]

    def settle(self, calls: Calls) -> None:
        """Let everything that was enqueued run to its end."""
        while self.unset_events:
            calls.call("clSetUserEventStatus", self.unset_events.pop(), 0)
        if len(self.queues) > 1:
            for queue in self.queues:
                calls.call("clFlush", queue)
        for queue in self.queues:
            calls.call("clFinish", queue)

    def release_all(self, calls: Calls) -> None:
        if self.mappings:
            for mapping in self.mappings[::-1]:
                mapping.unmap()
            self.settle(calls)
        for event in self.events:
            calls.call("clReleaseEvent", event)
        for release in reversed(list(self.releases.values())):
            release()
        for queue, own in self.queues.items():
            if own:
                calls.call("clReleaseCommandQueue", queue)
