"""Shared virtual memory: maps of coarse grain, visibility of fine grain, copies, fills, migration and buffers."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    HOST_BITS,
    MAP_MODES,
    SIZES,
    SPANS,
    WRITE_MODES,
    Case,
    HostData,
    MapFlag,
    MemFlag,
    MigrateFlag,
    Reader,
    Span,
    Writer,
    address_of,
    rule,
    vary,
)
from pytest_clmem.shared_cases import (
    PATTERN_SIZES,
    POINTER_READERS,
    POINTER_WRITERS,
    Allocation,
    AllocationFactory,
    Sharing,
    assert_fill,
    assert_memcpy,
    assert_stores_side_by_side,
    largest_type,
)

pytestmark = [pytest.mark.clmem(requires="svm-coarse")]
ALLOCATED = (Sharing.SVM_COARSE, Sharing.SVM_FINE)
FINE = (Sharing.SVM_FINE, Sharing.SVM_ATOMICS, Sharing.SVM_SYSTEM)
KINDS = (*ALLOCATED, Sharing.SVM_SYSTEM)


@rule("SVM-ALLOC-ALIGN")
@vary(kind=ALLOCATED, alignment=(0, 1, 16, 64), size=(1, 63, 4125))
def test_allocation_is_aligned(clmem_case: Case, kind: Sharing, alignment: int, size: int) -> None:
    """SVM Sharing Granularity: clSVMAlloc. Several, as one may be aligned by chance."""
    for _ in range(4):
        address = address_of(Allocation(clmem_case, kind, size, alignment=alignment).at())
        clmem_case.host.require(
            ("%", address, alignment or largest_type(clmem_case.rig)), "==", 0, "the address is aligned"
        )


@rule("SVM-COARSE-MAP")
@vary(size=SIZES, writer=POINTER_WRITERS, mode=MAP_MODES[:3], span=SPANS, blocking=BOTH)
def test_map_shows_current_data(
    clmem_svm: AllocationFactory, size: int, writer: Writer, mode: MapFlag, span: Span, blocking: bool
) -> None:
    """SVM Sharing Granularity: clEnqueueSVMMap."""
    with clmem_svm(size, written_by=writer).map(mode, span, blocking=blocking) as view:
        view.assert_current()


@rule("SVM-COARSE-UNMAP")
@vary(
    size=SIZES,
    writer=POINTER_WRITERS,
    mode=WRITE_MODES,
    span=SPANS,
    stored=(Span.WHOLE, Span.ODD),
    reader=POINTER_READERS,
)
def test_stores_are_seen_and_the_rest_is_kept(
    clmem_svm: AllocationFactory, size: int, writer: Writer, mode: MapFlag, span: Span, stored: Span, reader: Reader
) -> None:
    """SVM Sharing Granularity: clEnqueueSVMUnmap."""
    memory = clmem_svm(size, written_by=writer)
    with memory.map(mode, span) as view:
        view.store_fresh_bytes(stored)
    memory.assert_contents(reader)


@rule("SVM-FINE-VISIBLE")
@vary(kind=FINE, size=SIZES[::2], writer=POINTER_WRITERS[:-1], span=SPANS[::3], reader=POINTER_READERS[:-1])
def test_both_sides_see_each_other_without_a_map(
    clmem_svm: AllocationFactory, kind: Sharing, size: int, writer: Writer, span: Span, reader: Reader
) -> None:
    """SVM Sharing Granularity: at synchronization points."""
    memory = clmem_svm(size, kind)
    memory.write(writer, span, on=memory.case.queue).wait()
    memory.assert_current()
    memory.store_fresh_bytes(span)
    memory.assert_contents(reader)


@rule("SVM-FINE-DISJOINT")
@vary(kind=FINE, split=(1, 61, 2048))
def test_host_and_kernel_store_side_by_side(clmem_svm: AllocationFactory, kind: Sharing, split: int) -> None:
    """Host-Side and Device-Side Commands: even within one cache line."""
    assert_stores_side_by_side(clmem_svm(4096, kind), split)


@rule("SVM-MEMCPY")
@vary(kind=KINDS, ends=("to", "from", "between", "within", "host-only"), size=SIZES, span=SPANS, blocking=BOTH)
def test_memcpy(
    clmem_svm: AllocationFactory, clmem_case: Case, kind: Sharing, ends: str, size: int, span: Span, blocking: bool
) -> None:
    """SVM Sharing Granularity: clEnqueueSVMMemcpy."""
    source = HostData(clmem_case, size, 1) if ends in ("to", "host-only") else clmem_svm(2 * size + 3, kind)
    target = HostData(clmem_case, 2 * size + 3) if ends in ("from", "host-only") else clmem_svm(2 * size + 3, kind)
    assert_memcpy(
        clmem_case, kind, source, span.within(size), source if ends == "within" else target, size + 3, blocking
    )


@rule("SVM-FILL")
@vary(kind=KINDS, pattern=PATTERN_SIZES, repeats=(1, 3, 130), reader=POINTER_READERS)
def test_fill(clmem_svm: AllocationFactory, kind: Sharing, pattern: int, repeats: int, reader: Reader) -> None:
    """SVM Sharing Granularity: clEnqueueSVMMemFill."""
    assert_fill(clmem_svm(pattern * (repeats + 4), kind), pattern, repeats, reader)


@rule("SVM-MIGRATE")
@vary(
    kind=ALLOCATED,
    writer=POINTER_WRITERS,
    to=(MigrateFlag(0), MigrateFlag.HOST),
    sizes=("whole", "part", "zero", "none"),
    reader=POINTER_READERS,
)
def test_migration_keeps_the_contents(
    clmem_svm: AllocationFactory, kind: Sharing, writer: Writer, to: MigrateFlag, sizes: str, reader: Reader
) -> None:
    """SVM Sharing Granularity: clEnqueueSVMMigrateMem."""
    memory = clmem_svm(9000, kind, written_by=writer)
    given = {"whole": (9000,), "part": (100,), "zero": (0,), "none": None}[sizes]
    memory.case.default_queue.enqueue("clEnqueueSVMMigrateMem", 1, (memory.at(),), given, to)
    memory.assert_contents(reader)


@rule("SVM-MIGRATE")
@vary(kind=ALLOCATED, writer=POINTER_WRITERS)
def test_memory_is_usable_after_a_discard(clmem_svm: AllocationFactory, kind: Sharing, writer: Writer) -> None:
    """SVM Sharing Granularity: CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED."""
    memory = clmem_svm(kind=kind)
    memory.migrate(MigrateFlag.CONTENT_UNDEFINED)
    memory.write(writer)
    memory.assert_contents()


@rule("SVM-BUFFER-ALIAS")
@vary(kind=ALLOCATED, size=(4125, 100), writer=POINTER_WRITERS, reader=POINTER_READERS)
@pytest.mark.clmem(flags=MemFlag.USE_HOST_PTR, without=HOST_BITS)
def test_buffer_and_allocation_are_the_same_bytes(
    clmem_svm: AllocationFactory, clmem_flags: MemFlag, kind: Sharing, size: int, writer: Writer, reader: Reader
) -> None:
    """Creating Buffer Objects: in both directions."""
    memory = clmem_svm(4125, kind)
    buffer = memory.buffer(clmem_flags, size)
    buffer.write(writer).wait()
    memory.assert_contents(reader)
    memory.case.queue.finish()
    memory.write(writer).wait()
    buffer.assert_contents(reader)


@rule("SVM-BUFFER-MAP")
@vary(writer=POINTER_WRITERS, mode=MAP_MODES, span=SPANS[::3], reader=POINTER_READERS)
def test_buffer_map_stands_in_for_an_svm_map(
    clmem_svm: AllocationFactory, writer: Writer, mode: MapFlag, span: Span, reader: Reader
) -> None:
    """SVM Sharing Granularity."""
    memory = clmem_svm(4125)
    buffer = memory.buffer()
    memory.write(writer).wait()
    with buffer.map(mode, span) as view:
        view.assert_at_host_pointer()
        view.use()
    memory.case.queue.finish()
    memory.assert_contents(reader)
