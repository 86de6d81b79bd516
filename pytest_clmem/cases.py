"""The vocabulary that conformance cases are written in. `docs/writing-cases.md` explains it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import pytest

from pytest_clmem.model.axes import Bundle, Rare
from pytest_clmem.model.constants import (
    Code,
    CreateType,
    DeviceQuery,
    EventInfo,
    MapFlag,
    MemFlag,
    MemInfo,
    MemType,
    MigrateFlag,
    ProfilingInfo,
    Progress,
    QueueFlag,
)
from pytest_clmem.model.contents import Contents, Region
from pytest_clmem.model.errors import Doubt, Unsupported
from pytest_clmem.model.flags import (
    HOST_ACCESS,
    HOST_BITS,
    KERNEL_ACCESS,
    KERNEL_BITS,
    MAP_MODES,
    STORAGE,
    STORAGE_BITS,
    WRITE_MODES,
    host_reads,
    host_writes,
    kernel_reads,
    kernel_writes,
    may_map,
    takes_host_pointer,
)
from pytest_clmem.model.record import Operand
from pytest_clmem.model.shapes import PAGE, Grid, Layout, Reader, Shift, Span, Sub, Writer
from pytest_clmem.opencl import transfers
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.drafts import Command, Draft, buffer_draft, draft, image_draft, sub_buffer_draft
from pytest_clmem.opencl.host import address_of, loaded
from pytest_clmem.opencl.launches import hold_up
from pytest_clmem.opencl.queues import Event, Queue
from pytest_clmem.opencl.transfers import HostData

__all__ = [
    "BOTH",
    "COMMAND_WRITERS",
    "HOST_ACCESS",
    "HOST_BITS",
    "HUGE",
    "HUGE_LAYOUTS",
    "KERNEL_ACCESS",
    "KERNEL_BITS",
    "LARGE",
    "LAYOUTS",
    "LAYOUTS_WITH_LARGE",
    "MAP_MODES",
    "PAGE",
    "PARTIAL_SPANS",
    "PLAIN_LAYOUTS",
    "PLAIN_OR_SUB",
    "READERS",
    "SHIFTS",
    "SIZES",
    "SPANS",
    "STORAGE",
    "STORAGE_BITS",
    "SUB_BUFFERS",
    "SUB_LAYOUTS",
    "WRITERS",
    "WRITE_MODES",
    "Buffer",
    "BufferFactory",
    "Bundle",
    "Case",
    "Code",
    "Command",
    "Contents",
    "CreateType",
    "DeviceQuery",
    "Doubt",
    "Draft",
    "Event",
    "EventInfo",
    "Grid",
    "HostData",
    "Layout",
    "MapFlag",
    "MemFlag",
    "MemInfo",
    "MemType",
    "MigrateFlag",
    "Operand",
    "ProfilingInfo",
    "Progress",
    "Queue",
    "QueueFlag",
    "Rare",
    "Reader",
    "Region",
    "Shift",
    "Span",
    "Sub",
    "Unsupported",
    "Writer",
    "address_of",
    "buffer_draft",
    "draft",
    "hold_up",
    "host_readable",
    "host_reads",
    "host_writable",
    "host_writes",
    "image_draft",
    "kernel_reads",
    "kernel_writes",
    "loaded",
    "may_map",
    "rule",
    "storage_only",
    "sub_buffer_draft",
    "takes_host_pointer",
    "transfers",
    "uses_host",
    "vary",
]

BOTH = (True, False)
# Who wrote last and who looks next. Rect copies have rules of their own, and play no part in the others.
WRITERS = tuple(writer for writer in Writer if writer is not Writer.COPY_RECT)
READERS = tuple(reader for reader in Reader if reader is not Reader.COPY_RECT)
COMMAND_WRITERS = WRITERS[1:]
SPANS = tuple(Span)
PARTIAL_SPANS = SPANS[1:]

SIZES = (63, PAGE, PAGE + 29, 4 * PAGE, 17 * PAGE + 2)
LARGE = (1 << 20) + PAGE + 5
HUGE = (8 << 20) + PAGE + 5
SHIFTS = tuple(map(Shift, (0, 1, 4, 64, 128, PAGE - 2)))
SUB_BUFFERS = (Sub.START, Sub.INSIDE, Sub.END)
PLAIN_OR_SUB = (Sub.NONE, Sub.INSIDE)

LAYOUTS = Bundle(Layout, {"size": SIZES, "shift": SHIFTS, "sub": tuple(Sub)})
PLAIN_LAYOUTS = LAYOUTS.but(sub=(Sub.NONE,))
SUB_LAYOUTS = LAYOUTS.but(sub=SUB_BUFFERS)
LAYOUTS_WITH_LARGE = LAYOUTS.but(size=(*SIZES, Rare(LARGE)))
HUGE_LAYOUTS = LAYOUTS.but(size=(HUGE,), shift=(Shift(0),), sub=(Sub.NONE,))

storage_only = pytest.mark.clmem(without=KERNEL_BITS | HOST_BITS)
uses_host = pytest.mark.clmem(flags=MemFlag.USE_HOST_PTR)
host_readable = pytest.mark.clmem(where=host_reads)
host_writable = pytest.mark.clmem(where=host_writes)


class BufferFactory(Protocol):
    """The `clmem_buffer` fixture."""

    def __call__(
        self,
        layout: Layout | int | None = None,
        *,
        flags: int = ...,
        size: int | None = None,
        written_by: Writer | None = None,
    ) -> Buffer: ...


def rule(
    rule_id: str,
    *,
    timeout: float | None = None,
    throwaway: bool = False,
    warn_below: tuple[int, int] | None = None,
) -> pytest.MarkDecorator:
    """Name the one rule that a test checks.

    `throwaway` is for a case that leaves the driver undefined: it gets a process of its own, and a crash or a hang
    there only warns. `warn_below` makes the rule class R on devices older than that version.
    """
    return pytest.mark.clmem_rule(rule_id, timeout=timeout, throwaway=throwaway, warn_below=warn_below)


def vary(depth: int = 1, **axes: Sequence[Any] | Bundle | Callable[[Any], Sequence[Any]]) -> pytest.MarkDecorator:
    """Give a test arguments, covered pairwise, with `depth` cases for each flag combination.

    An axis that is a function gets the run's settings, and returns the values.
    """
    return pytest.mark.clmem_vary(depth=depth, **axes)
