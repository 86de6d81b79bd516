"""Sub-buffers: where they may lie, what they inherit, and how they share their parent's bytes."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    COMMAND_WRITERS,
    HOST_ACCESS,
    HOST_BITS,
    KERNEL_ACCESS,
    KERNEL_BITS,
    PLAIN_LAYOUTS,
    READERS,
    SPANS,
    STORAGE_BITS,
    SUB_LAYOUTS,
    WRITERS,
    Buffer,
    BufferFactory,
    Case,
    Code,
    Command,
    DeviceQuery,
    Layout,
    MemFlag,
    MemInfo,
    Reader,
    Span,
    Sub,
    Unsupported,
    Writer,
    address_of,
    draft,
    host_reads,
    rule,
    uses_host,
    vary,
)


def siblings(clmem_buffer: BufferFactory, case: Case, *, overlapping: bool) -> tuple[Buffer, Buffer, Buffer]:
    """A parent and two sub-buffers in one page, which either overlap or touch."""
    unit = case.context.bench.alignment
    parent = clmem_buffer(5 * unit + 9)
    first = parent.sub_buffer((unit, 2 * unit - 3 if overlapping else unit))
    return parent, first, parent.sub_buffer((2 * unit, 2 * unit + 1))


@rule("SUB-CREATE")
@vary(place=("first-byte", "whole", "last-byte", "odd-size"))
def test_any_aligned_region_is_accepted(clmem_buffer: BufferFactory, clmem_case: Case, place: str) -> None:
    """Creating Buffer Objects: only the origin has to be aligned."""
    unit = clmem_case.context.bench.alignment
    size = 4 * unit + 1
    region = {"first-byte": (0, 1), "whole": (0, size), "last-byte": (size - 1, 1), "odd-size": (unit, 37)}[place]
    clmem_buffer(size).sub_buffer(region).read().verify()


@rule("SUB-ALIGN-BITS")
@vary(multiple=(1, 3, 7, 9))
def test_alignment_is_counted_in_bits(clmem_case: Case, multiple: int) -> None:
    """Querying Devices: CL_DEVICE_MEM_BASE_ADDR_ALIGN divided by eight is a usable origin."""
    origin = multiple * clmem_case.device.base_align
    clmem_case.buffer(origin + 100).sub_buffer((origin, 100)).assert_contents()


@rule("SUB-ALIGN-MIN")
def test_alignment_fits_the_largest_type(clmem_case: Case) -> None:
    """Querying Devices: long16, or int16 on an embedded device without 64-bit integers."""
    device = clmem_case.device
    if device.type == "custom":
        raise Unsupported("built-in types, as it is a custom device")
    least = 1024 if device.full_profile or device.has("int64") else 512
    bits = clmem_case.query("clGetDeviceInfo", clmem_case.context.device(), DeviceQuery.MEM_BASE_ADDR_ALIGN, "cl_uint")
    clmem_case.host.require(bits, ">=", least, "the base alignment is that of the largest type")


@rule("SUB-ALIAS")
@vary(layout=SUB_LAYOUTS, writer=COMMAND_WRITERS, reader=READERS)
def test_writes_show_through_parent_and_sub_buffer(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, reader: Reader
) -> None:
    """Creating Buffer Objects: both directions, each after the other side has been used."""
    sub = clmem_buffer(layout, written_by=writer)
    sub.root.assert_contents(reader)
    sub.root.write(writer, Span.ODD)
    sub.read(reader).verify()


@rule("SUB-ALIAS-SIBLING")
@vary(writer=COMMAND_WRITERS, reader=READERS)
def test_overlapping_siblings_see_each_other(
    clmem_buffer: BufferFactory, clmem_case: Case, writer: Writer, reader: Reader
) -> None:
    """Creating Buffer Objects: with no command on the parent in between."""
    _, first, second = siblings(clmem_buffer, clmem_case, overlapping=True)
    first.write(writer)
    second.read(reader).verify()
    second.write(writer)
    first.assert_contents(reader)


@rule("SUB-BOUNDS")
@vary(layout=SUB_LAYOUTS, writer=COMMAND_WRITERS, span=SPANS)
def test_writes_stay_inside_the_sub_buffer(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span
) -> None:
    """Creating Buffer Objects: offsets count from the origin."""
    sub = clmem_buffer(layout)
    sub.root.write(Writer.COPY)
    sub.write(writer, span)
    sub.root.assert_contents()


def require_flags(sub: Buffer, group: MemFlag, what: str) -> None:
    found = sub.info(MemInfo.FLAGS, "cl_ulong")
    sub.case.host.require(("&", found, group), "==", sub.flags & group, f"the sub-buffer has its parent's {what}")


@rule("SUB-INHERIT-ACCESS")
@pytest.mark.clmem(where=lambda flags: bool(flags & KERNEL_BITS))
def test_kernel_access_is_inherited(clmem_buffer: BufferFactory) -> None:
    """Creating Buffer Objects: when the sub-buffer names none."""
    require_flags(clmem_buffer(Layout(sub=Sub.INSIDE), written_by=Writer.CREATION), KERNEL_BITS, "kernel access")


@rule("SUB-INHERIT-STORAGE")
@vary(given=(MemFlag(0), MemFlag.HOST_NO_ACCESS))
def test_storage_flags_are_inherited(clmem_buffer: BufferFactory, given: MemFlag) -> None:
    """Creating Buffer Objects: whatever other flags the sub-buffer is given."""
    require_flags(clmem_buffer(written_by=Writer.CREATION).sub_buffer((0, 64), given), STORAGE_BITS, "storage flags")


@rule("SUB-INHERIT-HOST")
@vary(repeat_kernel_flag=BOTH)
@pytest.mark.clmem(where=lambda flags: bool(flags & HOST_BITS))
def test_host_access_is_inherited_and_enforced(clmem_buffer: BufferFactory, repeat_kernel_flag: bool) -> None:
    """Creating Buffer Objects: when the sub-buffer names none."""
    parent = clmem_buffer(256)
    sub = parent.sub_buffer((0, 128), parent.flags & KERNEL_BITS if repeat_kernel_flag else 0)
    require_flags(sub, HOST_BITS, "host access")
    forbidden = Command.WRITE if host_reads(sub.flags) else Command.READ
    draft(forbidden, sub).must_fail(Code.INVALID_OPERATION, harmless=True)


@rule("SUB-NARROW")
def test_access_may_be_repeated_or_narrowed(clmem_buffer: BufferFactory) -> None:
    """Creating Buffer Objects: every combination that the parent's flags leave open."""
    parent = clmem_buffer(256)
    one_way, host_flag = parent.flags & (MemFlag.READ_ONLY | MemFlag.WRITE_ONLY), parent.flags & HOST_BITS
    host_choices = dict.fromkeys((MemFlag(0), host_flag, MemFlag.HOST_NO_ACCESS)) if host_flag else HOST_ACCESS
    for kernel in (MemFlag(0), one_way) if one_way else KERNEL_ACCESS:
        for host in host_choices if parent.case.device.version >= (1, 2) else (MemFlag(0),):
            sub = parent.sub_buffer((0, 128), kernel | host)
    sub.write(Writer.COPY)
    parent.assert_contents()


@rule("SUB-NO-RECOPY")
@vary(layout=PLAIN_LAYOUTS, writer=WRITERS, reader=READERS)
@pytest.mark.clmem(flags=MemFlag.COPY_HOST_PTR)
def test_sub_buffer_does_not_read_the_source_again(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, reader: Reader
) -> None:
    """Creating Buffer Objects: it inherits COPY_HOST_PTR, but no second copy."""
    parent = clmem_buffer(layout, written_by=writer)
    parent.case.host.store(parent.host_pointer(), parent.fresh(parent.region()))
    parent.sub_buffer((0, parent.size - 1)).assert_contents(reader)


@rule("SUB-HOST-PTR")
@vary(layout=SUB_LAYOUTS)
@uses_host
def test_host_pointer_moves_with_the_origin(clmem_buffer: BufferFactory, layout: Layout) -> None:
    """Creating Buffer Objects: the sub-buffer's storage is the parent's, from the origin on."""
    sub = clmem_buffer(layout)
    found, expected = sub.info(MemInfo.HOST_PTR, "uintptr_t"), address_of(sub.host_pointer())
    sub.case.host.require(found, "==", expected, "the host pointer is the parent's plus the origin", "pointer")
    sub.read().verify()


@rule("SUB-CONCURRENT-READ")
@vary(writer=WRITERS, reader=READERS)
def test_parent_and_sub_buffers_are_read_together(
    clmem_buffer: BufferFactory, clmem_case: Case, writer: Writer, reader: Reader
) -> None:
    """Creating Buffer Objects: from three queues, with no order among them."""
    family = siblings(clmem_buffer, clmem_case, overlapping=True)
    if writer is not Writer.CREATION:
        family[0].write(writer).wait()
    readings = [buffer.read(reader, on=clmem_case.new_queue()) for buffer in family]
    clmem_case.flush_all()
    for reading in readings:
        reading.verify()


@rule("SUB-DISJOINT-WRITE")
@vary(first=COMMAND_WRITERS[:-1], second=COMMAND_WRITERS[:-1], reader=READERS)
def test_disjoint_sub_buffers_are_written_together(
    clmem_buffer: BufferFactory, clmem_case: Case, first: Writer, second: Writer, reader: Reader
) -> None:
    """Creating Buffer Objects: from two queues. Maps are left out, as one may count against its sibling."""
    parent, left, right = siblings(clmem_buffer, clmem_case, overlapping=False)
    written = left.write(first, on=clmem_case.new_queue()), right.write(second, on=clmem_case.new_queue())
    parent.assert_contents(reader, on=clmem_case.queue.after(*written))


@rule("SUB-DISJOINT-WRITE")
@vary(first=COMMAND_WRITERS[:-1], second=COMMAND_WRITERS[:-1])
@pytest.mark.clmem(requires="two-devices", without=HOST_BITS)
def test_disjoint_sub_buffers_are_written_on_two_devices(
    clmem_buffer: BufferFactory, clmem_case: Case, first: Writer, second: Writer
) -> None:
    """Creating Buffer Objects: the usual way to split work between devices."""
    elsewhere = clmem_case.second_device()
    parent, left, right = siblings(clmem_buffer, clmem_case, overlapping=False)
    written = left.write(first, on=clmem_case.queue), right.write(second, on=elsewhere)
    parent.assert_contents(on=clmem_case.queue.after(*written))
