"""The vocabulary for tests of SVM and USM, beside that of `pytest_clmem.cases`. `docs/shared-memory.md` explains it."""

from __future__ import annotations

from typing import Protocol

from pytest_clmem.model.shapes import Reader, Writer
from pytest_clmem.model.sharing import USM_FLAGS_PROPERTY, Sharing, UsmAccess, UsmCapability, UsmFlag, UsmInfo, UsmType
from pytest_clmem.opencl.shared.allocating import allocation_draft
from pytest_clmem.opencl.shared.allocations import Allocation, allocate
from pytest_clmem.opencl.shared.checks import assert_fill, assert_memcpy, assert_stores_side_by_side
from pytest_clmem.opencl.shared.copies import copy_by_inner_pointers, memcpy
from pytest_clmem.opencl.shared.drafts import (
    PointerCommand,
    must_not_allocate,
    pointer_draft,
    usm_info,
    usm_query_draft,
)
from pytest_clmem.opencl.shared.support import demand, largest_type, missing

__all__ = [
    "PATTERN_SIZES",
    "POINTER_READERS",
    "POINTER_WRITERS",
    "USM_COMMANDS",
    "USM_FLAGS_PROPERTY",
    "Allocation",
    "AllocationFactory",
    "PointerCommand",
    "Sharing",
    "UsmAccess",
    "UsmCapability",
    "UsmFlag",
    "UsmInfo",
    "UsmType",
    "allocate",
    "allocation_draft",
    "assert_fill",
    "assert_memcpy",
    "assert_stores_side_by_side",
    "copy_by_inner_pointers",
    "demand",
    "largest_type",
    "memcpy",
    "missing",
    "must_not_allocate",
    "pointer_draft",
    "usm_info",
    "usm_query_draft",
]

# MAP is last in both: it is the host itself.
POINTER_WRITERS = (Writer.KERNEL, Writer.WRITE, Writer.COPY, Writer.FILL, Writer.MAP)
POINTER_READERS = (Reader.KERNEL, Reader.READ, Reader.COPY, Reader.MAP)
PATTERN_SIZES = tuple(1 << power for power in range(8))
USM_COMMANDS = (PointerCommand.USM_MEMCPY, PointerCommand.USM_FILL, PointerCommand.USM_MIGRATE)


class AllocationFactory(Protocol):
    """The `clmem_svm` and `clmem_usm` fixtures."""

    def __call__(
        self, size: int = ..., kind: Sharing | str = ..., *, flags: int = 0, written_by: Writer | None = None
    ) -> Allocation: ...
