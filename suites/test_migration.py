"""Migration: to the host, to a device, between devices, and without the contents."""

import pytest

from pytest_clmem.cases import (
    COMMAND_WRITERS,
    HOST_BITS,
    LAYOUTS,
    LAYOUTS_WITH_LARGE,
    PAGE,
    PLAIN_LAYOUTS,
    READERS,
    SPANS,
    SUB_BUFFERS,
    SUB_LAYOUTS,
    WRITERS,
    BufferFactory,
    Case,
    Layout,
    MigrateFlag,
    Progress,
    Reader,
    Span,
    Sub,
    Writer,
    host_writes,
    rule,
    storage_only,
    vary,
)

TO_DEVICE = MigrateFlag(0)
DESTINATIONS = (TO_DEVICE, MigrateFlag.HOST)
two_devices = pytest.mark.clmem(requires="two-devices")


@rule("MIGRATE-OK")
@vary(sub=tuple(Sub), to=(*DESTINATIONS, MigrateFlag.CONTENT_UNDEFINED))
def test_each_flag_is_accepted(clmem_buffer: BufferFactory, clmem_case: Case, sub: Sub, to: MigrateFlag) -> None:
    """Migrating Memory Objects: and the command completes."""
    migrated = clmem_buffer(Layout(sub=sub), written_by=Writer.COPY).migrate(to, on=clmem_case.queue)
    migrated.wait()
    clmem_case.host.require(migrated.status(), "==", Progress.COMPLETE, "the migration is complete")


@rule("MIGRATE-KEEPS")
@vary(depth=2, layout=LAYOUTS_WITH_LARGE, writer=COMMAND_WRITERS, to=DESTINATIONS, span=SPANS, reader=READERS)
def test_contents_survive(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, to: MigrateFlag, span: Span, reader: Reader
) -> None:
    """Migrating Memory Objects: there and back, with a write at the destination."""
    buffer = clmem_buffer(layout, written_by=writer)
    buffer.migrate(to)
    buffer.read(reader).verify()
    buffer.write(writer, span)
    buffer.migrate(to ^ MigrateFlag.HOST)
    buffer.assert_contents(reader)


@rule("MIGRATE-KEEPS")
@vary(layout=LAYOUTS, writer=COMMAND_WRITERS, to=DESTINATIONS, reader=READERS)
@two_devices
def test_contents_survive_between_devices(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, writer: Writer, to: MigrateFlag, reader: Reader
) -> None:
    """Migrating Memory Objects: to the other device and back, ordered by events alone."""
    there, here = clmem_case.second_device(), clmem_case.queue
    buffer = clmem_buffer(layout)
    buffer.migrate(to, on=there.after(buffer.write(writer, on=here)))
    changed = buffer.write(writer, Span.ODD, on=there)
    buffer.migrate(TO_DEVICE, on=here.after(changed))
    buffer.assert_contents(reader)


@rule("MIGRATE-LIST")
@vary(count=(2, 3, 9), subs=("none", "used", "unused"), writer=COMMAND_WRITERS, to=DESTINATIONS, reader=READERS)
def test_one_command_moves_several_objects(
    clmem_buffer: BufferFactory, count: int, subs: str, writer: Writer, to: MigrateFlag, reader: Reader
) -> None:
    """Migrating Memory Objects: buffers of several sizes, and sub-buffers of others."""
    buffers = [clmem_buffer(100 + 777 * n, written_by=writer) for n in range(count)]
    if subs != "none":
        origin = max(PAGE, buffers[0].case.context.bench.alignment)
        buffers[1] = clmem_buffer(4 * origin, written_by=writer).sub_buffer((origin, origin))
    if subs == "used":
        buffers[1].write(writer)
    buffers[0].migrate(to, *buffers[1:])
    for buffer in buffers:
        buffer.assert_contents(reader)


@rule("MIGRATE-FRESH")
@vary(layout=PLAIN_LAYOUTS, to=DESTINATIONS, writer=COMMAND_WRITERS, reader=READERS)
def test_unused_buffer_migrates(
    clmem_buffer: BufferFactory, layout: Layout, to: MigrateFlag, writer: Writer, reader: Reader
) -> None:
    """Migrating Memory Objects: its initial data survives, and it works afterwards."""
    buffer = clmem_buffer(layout, written_by=Writer.CREATION)
    buffer.migrate(to)
    buffer.write(writer, Span.ODD)
    buffer.assert_contents(reader)


@rule("MIGRATE-FRESH")
@vary(sub=SUB_BUFFERS, parent=("unused", "written"), to=DESTINATIONS, reader=READERS)
def test_unused_sub_buffer_migrates(
    clmem_buffer: BufferFactory, sub: Sub, parent: str, to: MigrateFlag, reader: Reader
) -> None:
    """Migrating Memory Objects: whether or not its parent has been used."""
    buffer = clmem_buffer(Layout(sub=sub), written_by=Writer.CREATION)
    if parent == "written":
        buffer.root.write(Writer.WRITE if host_writes(buffer.flags) else Writer.COPY)
    buffer.migrate(to).wait()
    buffer.assert_contents(reader)


@rule("MIGRATE-UNDEFINED-REUSE")
@vary(layout=PLAIN_LAYOUTS, first=WRITERS, then=COMMAND_WRITERS, span=SPANS, reader=READERS)
def test_discarded_buffer_still_works(
    clmem_buffer: BufferFactory, layout: Layout, first: Writer, then: Writer, span: Span, reader: Reader
) -> None:
    """Migrating Memory Objects: only what is written afterwards is judged, and it survives the next migration."""
    buffer = clmem_buffer(layout, written_by=first)
    buffer.migrate(MigrateFlag.CONTENT_UNDEFINED)
    buffer.write(then, span)
    buffer.migrate(MigrateFlag.HOST)
    buffer.assert_contents(reader)


@rule("MIGRATE-UNDEFINED-REUSE")
@storage_only
def test_buffer_discarded_to_the_host_still_works(clmem_buffer: BufferFactory) -> None:
    """Migrating Memory Objects: both flags together."""
    buffer = clmem_buffer(written_by=Writer.KERNEL)
    with buffer.case.only_warn("the two flags name different destinations"):
        buffer.migrate(MigrateFlag.HOST | MigrateFlag.CONTENT_UNDEFINED)
    buffer.write(Writer.MAP)
    buffer.assert_contents(Reader.KERNEL)


@rule("MIGRATE-SUB-BOUNDS")
@vary(layout=SUB_LAYOUTS, writer=COMMAND_WRITERS, reader=READERS)
def test_discarding_a_sub_buffer_spares_its_parent(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, reader: Reader
) -> None:
    """Migrating Memory Objects: the flag speaks of the listed object alone."""
    sub = clmem_buffer(layout, written_by=Writer.COPY)
    sub.root.write(writer)
    sub.migrate(MigrateFlag.CONTENT_UNDEFINED)
    sub.root.assert_contents(reader)


@rule("MIGRATE-SUB-BOUNDS")
@vary(sub=SUB_BUFFERS, writer=COMMAND_WRITERS)
@pytest.mark.clmem(requires="two-devices", without=HOST_BITS)
def test_discarding_a_sub_buffer_on_another_device_spares_its_parent(
    clmem_buffer: BufferFactory, clmem_case: Case, sub: Sub, writer: Writer
) -> None:
    """Migrating Memory Objects: the rest of the parent still has to get there."""
    there = clmem_case.second_device()
    buffer = clmem_buffer(Layout(sub=sub))
    written = buffer.root.write(writer, on=clmem_case.queue)
    buffer.migrate(MigrateFlag.CONTENT_UNDEFINED, on=there.after(written))
    buffer.root.assert_contents(Reader.COPY, on=there)


@rule("MIGRATE-IMPLICIT")
@vary(layout=LAYOUTS, first=WRITERS, then=COMMAND_WRITERS, reader=READERS)
@two_devices
def test_any_device_gets_current_data_unasked(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, first: Writer, then: Writer, reader: Reader
) -> None:
    """Memory Objects: also a device that holds older data, after a partial write on the other."""
    there, here = clmem_case.second_device(), clmem_case.queue
    buffer = clmem_buffer(layout, written_by=first)
    here.finish()
    for writing, looking in ((there, here), (here, there)):
        buffer.write(then, Span.ODD if writing is there else Span.HEAD, on=writing).wait()
        buffer.assert_contents(reader, on=looking)


@rule("MIGRATE-HOST-FLAGS")
@vary(to=DESTINATIONS)
@pytest.mark.clmem(where=lambda flags: bool(flags & HOST_BITS))
def test_host_flags_do_not_forbid_migration(clmem_buffer: BufferFactory, to: MigrateFlag) -> None:
    """Migrating Memory Objects: not even to the host."""
    buffer = clmem_buffer(written_by=Writer.COPY)
    buffer.migrate(to)
    buffer.assert_contents()
