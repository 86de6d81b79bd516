"""Unified shared memory (cl_intel_unified_shared_memory): visibility, commands, freeing and queries."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    SIZES,
    SPANS,
    Case,
    EventInfo,
    HostData,
    MigrateFlag,
    Progress,
    Reader,
    Region,
    Span,
    Writer,
    address_of,
    hold_up,
    rule,
    vary,
)
from pytest_clmem.shared_cases import (
    PATTERN_SIZES,
    POINTER_READERS,
    POINTER_WRITERS,
    USM_COMMANDS,
    Allocation,
    AllocationFactory,
    PointerCommand,
    Sharing,
    UsmAccess,
    UsmCapability,
    UsmFlag,
    UsmInfo,
    UsmType,
    assert_fill,
    assert_memcpy,
    assert_stores_side_by_side,
    copy_by_inner_pointers,
    demand,
    largest_type,
    memcpy,
    pointer_draft,
    usm_info,
)

pytestmark = [pytest.mark.clmem(requires="usm")]
ALLOCATED = (Sharing.USM_HOST, Sharing.USM_DEVICE, Sharing.USM_SHARED, Sharing.USM_CROSS_DEVICE)
COHERENT = (Sharing.USM_HOST, Sharing.USM_SHARED, Sharing.USM_SYSTEM)
KINDS = (Sharing.USM_DEVICE, *COHERENT)


def readable(kind: Sharing, reader: Reader) -> Reader:
    """The host cannot look at device memory itself."""
    return Reader.READ if reader is Reader.MAP and not kind.is_coherent else reader


@rule("USM-CAPABILITIES")
@vary(query=tuple(UsmCapability))
def test_device_reports_its_capabilities(clmem_case: Case, query: UsmCapability) -> None:
    """Querying Unified Shared Memory Capabilities."""
    bits = clmem_case.query("clGetDeviceInfo", clmem_case.context.device(), query, "cl_ulong")
    clmem_case.host.require(bits, "<", 1 << 32, "the answer is a set of capabilities")
    if query is UsmCapability.DEVICE:
        clmem_case.host.require(("&", bits, int(UsmAccess.ACCESS)), "!=", 0, "the device can access its own memory")


@rule("USM-ALLOC-ALIGN")
@vary(kind=ALLOCATED, alignment=(0, 1, 16, 64), size=(1, 63, 4125))
def test_allocation_is_aligned(clmem_case: Case, kind: Sharing, alignment: int, size: int) -> None:
    """Allocating and Freeing Unified Shared Memory. Several, as one may be aligned by chance."""
    for _ in range(4):
        address = address_of(Allocation(clmem_case, kind, size, alignment=alignment).at())
        clmem_case.host.require(
            ("%", address, alignment or largest_type(clmem_case.rig)), "==", 0, "the address is aligned"
        )


@rule("USM-VISIBLE-TO-DEVICE")
@vary(kind=COHERENT, size=SIZES[::2], writer=POINTER_WRITERS[:-1], span=SPANS[::3], reader=POINTER_READERS[:-1])
def test_commands_see_the_hosts_stores(
    clmem_usm: AllocationFactory, kind: Sharing, size: int, writer: Writer, span: Span, reader: Reader
) -> None:
    """Unified Shared Memory: after the device has had the memory."""
    memory = clmem_usm(size, kind, written_by=writer)
    memory.case.queue.finish()
    memory.store_fresh_bytes(span)
    memory.assert_contents(reader)


@rule("USM-VISIBLE-TO-HOST")
@vary(kind=COHERENT, size=SIZES[::2], writer=POINTER_WRITERS[:-1], span=SPANS[::3])
def test_host_sees_what_commands_stored(
    clmem_usm: AllocationFactory, kind: Sharing, size: int, writer: Writer, span: Span
) -> None:
    """Unified Shared Memory: after the host has had the memory."""
    memory = clmem_usm(size, kind, written_by=Writer.MAP)
    memory.write(writer, span, on=memory.case.queue).wait()
    memory.assert_current()


@rule("USM-CONCURRENT")
@vary(kind=COHERENT, split=(1, 61, 2048))
def test_host_and_kernel_store_side_by_side(
    clmem_usm: AllocationFactory, clmem_case: Case, kind: Sharing, split: int
) -> None:
    """Querying Unified Shared Memory Capabilities."""
    demand(clmem_case.rig, kind, concurrent=True)
    assert_stores_side_by_side(clmem_usm(4096, kind), split)


@rule("USM-KERNEL-POINTER")
@vary(source=KINDS, target=KINDS, unit=(1, 4, 16))
def test_kernel_takes_pointers_into_an_allocation(
    clmem_usm: AllocationFactory, source: Sharing, target: Sharing, unit: int
) -> None:
    """Using Unified Shared Memory with Kernels."""
    written = clmem_usm(9000, target)
    copy_by_inner_pointers(clmem_usm(9000, source), Region(259 * unit, 101 * unit), written, 3 * unit, unit)
    written.assert_contents()


@rule("USM-MEMCPY")
@vary(kind=KINDS, other=KINDS, ends=("to", "from", "between", "within"), size=SIZES, span=SPANS, blocking=BOTH)
def test_memcpy(
    clmem_usm: AllocationFactory,
    clmem_case: Case,
    kind: Sharing,
    other: Sharing,
    ends: str,
    size: int,
    span: Span,
    blocking: bool,
) -> None:
    """Filling and Copying Unified Shared Memory."""
    source = HostData(clmem_case, size, 1) if ends == "to" else clmem_usm(2 * size + 3, kind)
    target = HostData(clmem_case, 2 * size + 3) if ends == "from" else clmem_usm(2 * size + 3, other)
    assert_memcpy(
        clmem_case, kind, source, span.within(size), source if ends == "within" else target, size + 3, blocking
    )


@rule("USM-FILL")
@vary(kind=KINDS, pattern=PATTERN_SIZES, repeats=(1, 3, 130), reader=POINTER_READERS)
def test_fill(clmem_usm: AllocationFactory, kind: Sharing, pattern: int, repeats: int, reader: Reader) -> None:
    """Filling and Copying Unified Shared Memory."""
    assert_fill(clmem_usm(pattern * (repeats + 4), kind), pattern, repeats, readable(kind, reader))


@rule("USM-MIGRATE")
@vary(
    writer=POINTER_WRITERS,
    to=(MigrateFlag(0), MigrateFlag.HOST, MigrateFlag.CONTENT_UNDEFINED),
    size=(9000, 100),
    reader=POINTER_READERS,
)
def test_migration_keeps_the_contents(
    clmem_usm: AllocationFactory, writer: Writer, to: MigrateFlag, size: int, reader: Reader
) -> None:
    """Unified Shared Memory Hints: and after a discard the memory takes new contents."""
    memory = clmem_usm(9000, written_by=writer)
    memory.migrate(to, size)
    if to == MigrateFlag.CONTENT_UNDEFINED:
        memory.write(writer)
    memory.assert_contents(reader)


@rule("USM-WAIT-LIST")
@vary(command=USM_COMMANDS, place=("first", "last"))
def test_command_waits_for_its_list(
    clmem_usm: AllocationFactory, clmem_case: Case, command: PointerCommand, place: str
) -> None:
    """The wait list of each command: once it is complete, so is all that it waited for."""
    waiting, queue = pointer_draft(clmem_case, command, clmem_usm().at()), clmem_case.new_queue()
    done, slow = queue.marker(), hold_up(clmem_case.queue)
    waiting.enqueue(queue.after(slow, done) if place == "first" else queue.after(done, slow)).wait()
    clmem_case.host.require(slow.status(), "==", Progress.COMPLETE, "the awaited command ended first", "ordering")


@rule("USM-EVENT-TYPE")
@vary(command=USM_COMMANDS)
def test_event_names_its_command(clmem_usm: AllocationFactory, clmem_case: Case, command: PointerCommand) -> None:
    """Event Command Types."""
    event = pointer_draft(clmem_case, command, clmem_usm().at()).enqueue(clmem_case.queue)
    found = clmem_case.query("clGetEventInfo", event.name, EventInfo.COMMAND_TYPE, "cl_uint")
    clmem_case.host.require(found, "==", command.event_type, "the event has its command's type")


@rule("USM-FREE")
@vary(kind=ALLOCATED, blocking=BOTH)
def test_free_spares_the_neighbours(
    clmem_usm: AllocationFactory, clmem_case: Case, kind: Sharing, blocking: bool
) -> None:
    """Allocating and Freeing Unified Shared Memory: freeing NULL does nothing."""
    before, freed, after = (clmem_usm(200, kind) for _ in range(3))
    freed.free(blocking=blocking)
    clmem_case.calls.call("clMemBlockingFreeINTEL" if blocking else "clMemFreeINTEL", clmem_case.context.name, None)
    for memory in (clmem_usm(200, kind), before, after):
        memory.assert_contents()


@rule("USM-FREE-BLOCKING")
@vary(kind=ALLOCATED)
def test_blocking_free_waits_for_commands(clmem_usm: AllocationFactory, clmem_case: Case, kind: Sharing) -> None:
    """Allocating and Freeing Unified Shared Memory: a new allocation would get the same memory."""
    source, target, queue = clmem_usm(4096, kind), HostData(clmem_case, 4096), clmem_case.new_queue()
    hold_up(queue)
    copied = memcpy(kind.memcpy, source, Region(0, 4096), target, 0, on=queue)
    queue.flush()
    source.free(blocking=True)
    clmem_usm(4096, kind)
    copied.wait()
    target.assert_contents()


@rule("USM-INFO")
@vary(kind=ALLOCATED, name=tuple(UsmInfo), offset=(0, 1, 4124), combined=BOTH)
def test_allocation_is_described_from_any_address(
    clmem_case: Case, kind: Sharing, name: UsmInfo, offset: int, combined: bool
) -> None:
    """Unified Shared Memory Queries."""
    flags = int(UsmFlag.WRITE_COMBINED) * combined
    memory = Allocation(clmem_case, kind, 4125, flags)
    has_device = kind in (Sharing.USM_DEVICE, Sharing.USM_SHARED)
    expected = {
        UsmInfo.TYPE: int(UsmType[kind.name.removeprefix("USM_").replace("CROSS_DEVICE", "SHARED")]),
        UsmInfo.BASE_PTR: address_of(memory.at()),
        UsmInfo.SIZE: 4125,
        UsmInfo.DEVICE: clmem_case.context.device() if has_device else 0,
        UsmInfo.FLAGS: flags,
    }[name]
    found = usm_info(clmem_case, memory.at(offset), name)
    clmem_case.host.require(found, "==", expected, f"CL_MEM_ALLOC_{name.name}_INTEL is the allocation's")


@rule("USM-INFO-UNKNOWN")
@vary(name=tuple(UsmInfo))
def test_other_memory_is_unknown(clmem_case: Case, name: UsmInfo) -> None:
    """Unified Shared Memory Queries."""
    found = usm_info(clmem_case, clmem_case.host.allocate(64).at(), name)
    expected = int(UsmType.UNKNOWN) if name is UsmInfo.TYPE else 0
    clmem_case.host.require(found, "==", expected, f"CL_MEM_ALLOC_{name.name}_INTEL says that the memory is unknown")
