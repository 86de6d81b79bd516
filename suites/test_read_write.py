"""Reading and writing ranges of a buffer."""

from pytest_clmem.cases import (
    BOTH,
    COMMAND_WRITERS,
    HUGE,
    HUGE_LAYOUTS,
    LAYOUTS,
    LAYOUTS_WITH_LARGE,
    PAGE,
    READERS,
    SPANS,
    WRITERS,
    BufferFactory,
    Case,
    Code,
    Command,
    HostData,
    Layout,
    Progress,
    Reader,
    Span,
    Writer,
    draft,
    hold_up,
    host_readable,
    host_reads,
    host_writable,
    host_writes,
    rule,
    storage_only,
    transfers,
    vary,
)


@rule("READ-DATA")
@vary(depth=2, layout=LAYOUTS_WITH_LARGE, writer=WRITERS, span=SPANS, blocking=BOTH)
@host_readable
def test_read_delivers_its_range_and_changes_nothing_else(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, blocking: bool
) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    buffer = clmem_buffer(layout, written_by=writer)
    target = HostData(buffer.case, buffer.region(span).size)
    transfers.read_into(buffer, span, target, blocking=blocking).wait()
    target.assert_contents()
    buffer.assert_contents()


@rule("READ-BLOCKING")
@vary(layout=LAYOUTS, writer=COMMAND_WRITERS)
@host_readable
def test_blocking_read_has_the_data_on_return(clmem_buffer: BufferFactory, layout: Layout, writer: Writer) -> None:
    """Reading, Writing and Copying Buffer Objects: behind a command that takes a while."""
    buffer = clmem_buffer(layout)
    buffer.write(writer, slowly=True)
    buffer.read(Reader.READ, blocking=True).verify()


@rule("READ-NONBLOCKING")
@vary(layout=LAYOUTS, writer=COMMAND_WRITERS, wait=("event", "finish"))
@host_readable
def test_non_blocking_read_has_the_data_when_complete(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, writer: Writer, wait: str
) -> None:
    """Reading, Writing and Copying Buffer Objects: the data of its place in the queue, not of a later one."""
    buffer = clmem_buffer(layout)
    buffer.write(writer, slowly=True)
    reading = buffer.read(Reader.READ, on=clmem_case.queue if wait == "event" else None)
    buffer.write(Writer.COPY)
    reading.verify()


@rule("WRITE-DATA")
@vary(depth=2, layout=LAYOUTS_WITH_LARGE, writer=WRITERS, span=SPANS, blocking=BOTH, reader=READERS)
@host_writable
def test_write_replaces_exactly_its_range(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, blocking: bool, reader: Reader
) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    buffer = clmem_buffer(layout, written_by=writer)
    source = HostData(buffer.case, buffer.region(span).size)
    transfers.write_from(buffer, span, source, blocking=blocking)
    buffer.assert_contents(reader)
    source.assert_contents()


@rule("WRITE-DATA")
@vary(layout=HUGE_LAYOUTS)
@storage_only
def test_huge_write_arrives_whole(clmem_buffer: BufferFactory, layout: Layout) -> None:
    """Reading, Writing and Copying Buffer Objects: past the size at which drivers transfer in pieces."""
    buffer = clmem_buffer(layout, written_by=Writer.CREATION)
    buffer.write(Writer.WRITE, (3, HUGE - 4))
    buffer.assert_contents(Reader.READ)


@rule("WRITE-BLOCKING-REUSE")
@vary(layout=LAYOUTS_WITH_LARGE, reader=READERS)
@host_writable
def test_source_is_free_after_a_blocking_write(clmem_buffer: BufferFactory, layout: Layout, reader: Reader) -> None:
    """Reading, Writing and Copying Buffer Objects: even though the queue was busy."""
    buffer = clmem_buffer(layout)
    source = HostData(buffer.case, buffer.size)
    hold_up(buffer.case.default_queue)
    transfers.write_from(buffer, None, source)
    source.overwrite()
    buffer.assert_contents(reader)


@rule("WRITE-BLOCKING-COMPLETE", warn_below=(3, 0))
@vary(layout=LAYOUTS, reader=READERS)
@host_writable
def test_blocking_write_is_complete_on_return(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, reader: Reader
) -> None:
    """Reading, Writing and Copying Buffer Objects: so another queue needs no event to see it."""
    buffer, other = clmem_buffer(layout), clmem_case.new_queue()
    source = HostData(clmem_case, buffer.size)
    hold_up(clmem_case.default_queue)
    written = transfers.write_from(buffer, None, source, on=clmem_case.queue)
    clmem_case.host.require(written.status(), "==", Progress.COMPLETE, "the write is complete", "ordering")
    buffer.assert_contents(reader, on=other)


@rule("WRITE-NONBLOCKING")
@vary(layout=LAYOUTS, reader=READERS)
@host_writable
def test_source_is_free_once_the_write_is_complete(
    clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout, reader: Reader
) -> None:
    """Reading, Writing and Copying Buffer Objects."""
    buffer = clmem_buffer(layout)
    source = HostData(clmem_case, buffer.size)
    hold_up(clmem_case.default_queue)
    transfers.write_from(buffer, None, source, blocking=False, on=clmem_case.queue).wait()
    source.overwrite()
    buffer.assert_contents(reader)


@rule("RW-ANY-ALIGN")
@vary(offset=(0, 1, 2, 4, 63, PAGE - 1), length=(1, 3, 16, 65, PAGE, PAGE + 1), pointer=(0, 1, 2, 8, PAGE - 1))
def test_offsets_lengths_and_pointers_need_no_alignment(
    clmem_buffer: BufferFactory, offset: int, length: int, pointer: int
) -> None:
    """Reading, Writing and Copying Buffer Objects: reads, writes, copies and maps."""
    buffer, part = clmem_buffer(), (offset, length)
    memory = HostData(buffer.case, length, pointer)
    transfers.copy(clmem_buffer(flags=0), (pointer, length), buffer, offset + 1)
    if host_reads(buffer.flags):
        transfers.read_into(buffer, part, memory)
        memory.assert_contents()
        buffer.read(Reader.MAP, part).verify()
    if host_writes(buffer.flags):
        memory.overwrite()
        transfers.write_from(buffer, (offset + 2, length), memory)
    buffer.assert_contents()


@rule("RW-SIZE-ZERO")
@vary(command=(Command.READ, Command.WRITE, Command.COPY))
@storage_only
def test_empty_transfer_changes_nothing(clmem_buffer: BufferFactory, command: Command) -> None:
    """Execution Model: a refusal is as good as success, since nothing says that it succeeds."""
    buffer = clmem_buffer(256)
    transfer = draft(command, buffer).but(size=0)
    if command is Command.COPY:
        transfer = transfer.but(source=transfer.args["target"], target=buffer.name)
    transfer.make(Code.SUCCESS, Code.INVALID_VALUE)
    buffer.assert_contents()
