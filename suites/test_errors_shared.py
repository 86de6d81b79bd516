"""Error codes of SVM and USM."""

from typing import Any

import pytest

from pytest_clmem.cases import BOTH, Case, Code, Draft, MapFlag, MemFlag, Unsupported, buffer_draft, rule, vary
from pytest_clmem.shared_cases import (
    USM_COMMANDS,
    USM_FLAGS_PROPERTY,
    Allocation,
    AllocationFactory,
    PointerCommand,
    Sharing,
    UsmFlag,
    UsmInfo,
    allocation_draft,
    demand,
    missing,
    must_not_allocate,
    pointer_draft,
    usm_query_draft,
)

Mistakes = dict[str, dict[str, Any]]

with_svm = pytest.mark.clmem(requires="svm-coarse")
with_usm = pytest.mark.clmem(requires="usm")
USM_KINDS = (Sharing.USM_HOST, Sharing.USM_DEVICE, Sharing.USM_SHARED)
COPY_MISTAKES = ("no-source", "no-target", "same", "overlap-above", "overlap-below")
FILL_MISTAKES = ("no-address", "no-pattern", "size-0", "size-3", "size-256", "odd-address", "odd-length")


def refuse_copy(command: PointerCommand, memory: Allocation, mistake: str) -> None:
    mistakes: Mistakes = {
        "no-source": {"source": None},
        "no-target": {"target": None},
        "same": {"target": memory.at(128)},
        "overlap-above": {"target": memory.at(191)},
        "overlap-below": {"target": memory.at(65)},
    }
    code = Code.INVALID_VALUE if mistake.startswith("no-") else Code.MEM_COPY_OVERLAP
    pointer_draft(memory.case, command, memory.at(128)).but(**mistakes[mistake]).must_fail(code)


def refuse_fill(command: PointerCommand, memory: Allocation, mistake: str) -> None:
    mistakes: Mistakes = {
        "no-address": {"ptr": None},
        "no-pattern": {"pattern": None},
        "size-0": {"pattern_size": 0},
        "size-3": {"pattern_size": 3, "size": 48},
        "size-256": {"pattern_size": 256, "size": 256},
        "odd-address": {"ptr": memory.at(2)},
        "odd-length": {"size": 62},
    }
    pointer_draft(memory.case, command, memory.at()).but(**mistakes[mistake]).must_fail(Code.INVALID_VALUE)


def usm_request(case: Case, kind: Sharing) -> Draft:
    demand(case.rig, kind)
    return allocation_draft(case, kind)


@rule("SVM-ALLOC-NULL")
@vary(mistake=("empty", "too-large", "alignment", "two-accesses", "atomics-alone", "host-pointer"))
@with_svm
def test_bad_svm_allocation(clmem_case: Case, mistake: str) -> None:
    """SVM Sharing Granularity: clSVMAlloc."""
    mistakes: Mistakes = {
        "empty": {"size": 0},
        "too-large": {"size": clmem_case.device.max_alloc + 1},
        "alignment": {"alignment": 24},
        "two-accesses": {"flags": MemFlag.READ_ONLY | MemFlag.WRITE_ONLY},
        "atomics-alone": {"flags": MemFlag.SVM_ATOMICS},
        "host-pointer": {"flags": MemFlag.USE_HOST_PTR},
    }
    must_not_allocate(allocation_draft(clmem_case, Sharing.SVM_COARSE).but(**mistakes[mistake]))


@rule("SVM-ALLOC-NULL")
@vary(kind=(Sharing.SVM_FINE, Sharing.SVM_ATOMICS))
@with_svm
def test_svm_of_a_kind_that_the_device_lacks(clmem_case: Case, kind: Sharing) -> None:
    """SVM Sharing Granularity: clSVMAlloc."""
    if not missing(clmem_case.rig, kind):
        raise Unsupported("a device that lacks a kind of shared memory")
    must_not_allocate(allocation_draft(clmem_case, kind))


@rule("ERR-SVM-BUFFER-SIZE", warn_below=(3, 1))
@with_svm
def test_buffer_larger_than_its_allocation(clmem_svm: AllocationFactory, clmem_case: Case) -> None:
    """Creating Buffer Objects. Only USE_HOST_PTR is tried: a driver that let a copy through would read too far."""
    request = buffer_draft(clmem_case, MemFlag.USE_HOST_PTR).but(ptr=clmem_svm(200).at(), size=201)
    request.must_fail(Code.INVALID_BUFFER_SIZE)


@rule("ERR-SVM-UNSUPPORTED")
@vary(command=[command for command in PointerCommand if command not in USM_COMMANDS])
def test_svm_command_on_a_device_without(clmem_case: Case, command: PointerCommand) -> None:
    """OpenCL 3.0 Backwards Compatibility."""
    if clmem_case.device.has("svm-coarse"):
        raise Unsupported("a device that lacks a kind of shared memory")
    pointer_draft(clmem_case, command, clmem_case.host.allocate(64).at()).must_fail(Code.INVALID_OPERATION)


@rule("ERR-SVM-MAP")
@vary(mistake=("no-address", "empty", "flags", "unmap-no-address"))
@with_svm
def test_bad_svm_map(clmem_svm: AllocationFactory, clmem_case: Case, mistake: str) -> None:
    """SVM Sharing Granularity: clEnqueueSVMMap and clEnqueueSVMUnmap."""
    command = PointerCommand.SVM_UNMAP if mistake.startswith("unmap") else PointerCommand.SVM_MAP
    mistakes: Mistakes = {"empty": {"size": 0}, "flags": {"flags": MapFlag.READ | MapFlag.WRITE_INVALIDATE_REGION}}
    legal = pointer_draft(clmem_case, command, clmem_svm().at())
    legal.but(**mistakes.get(mistake, {"ptr": None})).must_fail(Code.INVALID_VALUE)


@rule("ERR-SVM-MEMCPY")
@vary(mistake=COPY_MISTAKES)
@with_svm
def test_bad_svm_memcpy(clmem_svm: AllocationFactory, mistake: str) -> None:
    """SVM Sharing Granularity: clEnqueueSVMMemcpy."""
    refuse_copy(PointerCommand.SVM_MEMCPY, clmem_svm(), mistake)


@rule("ERR-SVM-FILL")
@vary(mistake=FILL_MISTAKES)
@with_svm
def test_bad_svm_fill(clmem_svm: AllocationFactory, mistake: str) -> None:
    """SVM Sharing Granularity: clEnqueueSVMMemFill."""
    refuse_fill(PointerCommand.SVM_FILL, clmem_svm(), mistake)


@rule("ERR-SVM-MIGRATE")
@vary(mistake=("no-count", "no-list", "flags", "too-long"))
@with_svm
def test_bad_svm_migration(clmem_svm: AllocationFactory, clmem_case: Case, mistake: str) -> None:
    """SVM Sharing Granularity: clEnqueueSVMMigrateMem."""
    mistakes: Mistakes = {
        "no-count": {"count": 0},
        "no-list": {"ptrs": None},
        "flags": {"flags": 1 << 31},
        "too-long": {"sizes": (201,)},
    }
    legal = pointer_draft(clmem_case, PointerCommand.SVM_MIGRATE, clmem_svm(200).at())
    legal.but(**mistakes[mistake]).must_fail(Code.INVALID_VALUE)


@rule("USM-ERR-ALLOC-SIZE")
@vary(kind=USM_KINDS, empty=BOTH)
@with_usm
def test_usm_of_a_bad_size(clmem_case: Case, kind: Sharing, empty: bool) -> None:
    """Allocating and Freeing Unified Shared Memory."""
    size = 0 if empty else clmem_case.device.max_alloc + 1
    must_not_allocate(usm_request(clmem_case, kind).but(size=size), Code.INVALID_BUFFER_SIZE)


@rule("USM-ERR-ALLOC-ALIGN")
@vary(kind=USM_KINDS, alignment=(24, 1 << 20))
@with_usm
def test_usm_with_a_bad_alignment(clmem_case: Case, kind: Sharing, alignment: int) -> None:
    """Allocating and Freeing Unified Shared Memory."""
    must_not_allocate(usm_request(clmem_case, kind).but(alignment=alignment), Code.INVALID_VALUE)


@rule("USM-ERR-ALLOC-PROPERTY")
@vary(kind=USM_KINDS, mistake=("unknown", "repeated", "unknown-flag", "both-placements"))
@with_usm
def test_usm_with_a_bad_property(clmem_case: Case, kind: Sharing, mistake: str) -> None:
    """Allocating and Freeing Unified Shared Memory."""
    properties = {
        "unknown": (0x7FFF, 1, 0),
        "repeated": (USM_FLAGS_PROPERTY, 0, USM_FLAGS_PROPERTY, 0, 0),
        "unknown-flag": (USM_FLAGS_PROPERTY, 1 << 40, 0),
        "both-placements": (
            USM_FLAGS_PROPERTY,
            int(UsmFlag.INITIAL_PLACEMENT_DEVICE | UsmFlag.INITIAL_PLACEMENT_HOST),
            0,
        ),
    }[mistake]
    must_not_allocate(usm_request(clmem_case, kind).but(properties=properties), Code.INVALID_PROPERTY)


@rule("USM-ERR-ALLOC-DEVICE")
@with_usm
def test_device_usm_for_no_device(clmem_case: Case) -> None:
    """Allocating and Freeing Unified Shared Memory."""
    must_not_allocate(usm_request(clmem_case, Sharing.USM_DEVICE).but(device=None), Code.INVALID_DEVICE)


@rule("USM-ERR-UNSUPPORTED")
@vary(kind=(Sharing.USM_HOST, Sharing.USM_SHARED))
@with_usm
def test_usm_of_a_kind_that_the_device_lacks(clmem_case: Case, kind: Sharing) -> None:
    """Allocating and Freeing Unified Shared Memory."""
    if not missing(clmem_case.rig, kind):
        raise Unsupported("a device that lacks a kind of shared memory")
    must_not_allocate(allocation_draft(clmem_case, kind), Code.INVALID_OPERATION)


@rule("USM-ERR-HANDLE")
@vary(kind=USM_KINDS)
@with_usm
def test_usm_in_no_context(clmem_case: Case, kind: Sharing) -> None:
    """Allocating and Freeing Unified Shared Memory. Nor can the device then belong to the context."""
    also = () if kind is Sharing.USM_HOST else (Code.INVALID_DEVICE,)
    must_not_allocate(usm_request(clmem_case, kind).but(context=None), Code.INVALID_CONTEXT, *also)


@rule("USM-ERR-HANDLE")
@vary(command=USM_COMMANDS)
@with_usm
def test_usm_command_on_no_queue(clmem_usm: AllocationFactory, clmem_case: Case, command: PointerCommand) -> None:
    """The error list of each command."""
    legal = pointer_draft(clmem_case, command, clmem_usm().at())
    legal.but(queue=None).must_fail(Code.INVALID_COMMAND_QUEUE, harmless=True)


@rule("USM-ERR-WAIT-LIST")
@vary(command=USM_COMMANDS, mistake=("no-list", "no-count", "other-context"))
@with_usm
def test_usm_command_with_a_bad_wait_list(
    clmem_usm: AllocationFactory, clmem_case: Case, command: PointerCommand, mistake: str
) -> None:
    """The error list of each command."""
    legal, is_foreign = pointer_draft(clmem_case, command, clmem_usm().at()), mistake == "other-context"
    event = clmem_case.user_event(clmem_case.other_context() if is_foreign else None)
    event.set()
    wrong = legal.but(wait_count=int(mistake != "no-count"), wait=None if mistake == "no-list" else (event.name,))
    wrong.must_fail(Code.INVALID_CONTEXT if is_foreign else Code.INVALID_EVENT_WAIT_LIST, harmless=True)


@rule("USM-ERR-FREE")
@vary(blocking=BOTH)
@with_usm
def test_free_of_other_memory(clmem_case: Case, blocking: bool) -> None:
    """Allocating and Freeing Unified Shared Memory."""
    op, other = "clMemBlockingFreeINTEL" if blocking else "clMemFreeINTEL", clmem_case.host.allocate(64).at()
    Draft(clmem_case, op, context=clmem_case.context.name, ptr=other).must_fail(Code.INVALID_VALUE)


@rule("USM-ERR-INFO")
@vary(mistake=("name", "room"))
@with_usm
def test_bad_usm_query(clmem_usm: AllocationFactory, clmem_case: Case, mistake: str) -> None:
    """Unified Shared Memory Queries."""
    query = usm_query_draft(clmem_case, clmem_usm(kind=Sharing.USM_DEVICE).at(), UsmInfo.SIZE)
    (query.but(name=0x7FFF) if mistake == "name" else query.but(size=3)).must_fail(Code.INVALID_VALUE)


@rule("USM-ERR-MEMCPY")
@vary(mistake=COPY_MISTAKES)
@with_usm
def test_bad_usm_memcpy(clmem_usm: AllocationFactory, mistake: str) -> None:
    """Filling and Copying Unified Shared Memory."""
    refuse_copy(PointerCommand.USM_MEMCPY, clmem_usm(kind=Sharing.USM_DEVICE), mistake)


@rule("USM-ERR-FILL")
@vary(mistake=FILL_MISTAKES)
@with_usm
def test_bad_usm_fill(clmem_usm: AllocationFactory, mistake: str) -> None:
    """Filling and Copying Unified Shared Memory."""
    refuse_fill(PointerCommand.USM_FILL, clmem_usm(kind=Sharing.USM_DEVICE), mistake)


@rule("USM-ERR-MIGRATE")
@with_usm
def test_bad_usm_migration(clmem_usm: AllocationFactory, clmem_case: Case) -> None:
    """Unified Shared Memory Hints."""
    legal = pointer_draft(clmem_case, PointerCommand.USM_MIGRATE, clmem_usm().at())
    legal.but(flags=1 << 31).must_fail(Code.INVALID_VALUE, harmless=True)
