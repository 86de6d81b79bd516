"""Creating buffers, and what the kernel access flags mean."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    COMMAND_WRITERS,
    KERNEL_BITS,
    LARGE,
    LAYOUTS,
    PAGE,
    PLAIN_LAYOUTS,
    READERS,
    SPANS,
    WRITERS,
    BufferFactory,
    Case,
    Layout,
    MemFlag,
    MemInfo,
    Reader,
    Span,
    Writer,
    buffer_draft,
    kernel_reads,
    kernel_writes,
    rule,
    storage_only,
    transfers,
    vary,
)


@rule("CREATE-OK")
@vary(layout=PLAIN_LAYOUTS.but(size=(1, PAGE, LARGE)))
@storage_only
def test_creation_gives_a_new_object(clmem_buffer: BufferFactory, clmem_case: Case, layout: Layout) -> None:
    """Creating Buffer Objects: success, and a handle that no live buffer has."""
    first, second = (clmem_buffer(layout, written_by=Writer.CREATION) for _ in range(2))
    clmem_case.host.require(first.name, "!=", second.name, "two live buffers have different handles")


@rule("CREATE-FLAG-MATRIX")
def test_every_valid_combination_gives_a_working_buffer(clmem_buffer: BufferFactory) -> None:
    """Creating Buffer Objects: the three groups of flags are independent."""
    clmem_buffer(written_by=Writer.COPY).assert_contents(Reader.COPY)


@rule("CREATE-DEFAULT-RW")
@vary(layout=LAYOUTS)
@pytest.mark.clmem(without=KERNEL_BITS)
def test_kernels_read_and_write_by_default(clmem_buffer: BufferFactory, layout: Layout) -> None:
    """Creating Buffer Objects: no kernel access flag means READ_WRITE."""
    buffer = clmem_buffer(layout)
    half = buffer.size // 2
    transfers.kernel_copy(buffer, (0, half), buffer, half)
    buffer.assert_contents()


@rule("CREATE-ANY-SIZE")
@vary(size=(1, 2, 3, 7, 127, 129, PAGE - 1, PAGE + 1, 16 * PAGE - 1))
def test_size_needs_to_be_no_multiple(clmem_buffer: BufferFactory, size: int) -> None:
    """Creating Buffer Objects: any size from one byte up."""
    buffer = clmem_buffer(size)
    buffer.write(Writer.COPY, (size - 1, 1))
    buffer.assert_contents()


@rule("CREATE-ERRCODE-NULL")
@storage_only
def test_error_code_is_optional(clmem_case: Case, clmem_flags: MemFlag) -> None:
    """Creating Buffer Objects: errcode_ret may be NULL."""
    buffer = buffer_draft(clmem_case, clmem_flags).but(errcode=None).create()
    clmem_case.host.require(buffer, "!=", 0, "a buffer is returned")


@rule("CREATE-FAIL-NULL")
@vary(mistake=("size", "flags"), errcode=BOTH)
def test_failed_creation_returns_null(clmem_case: Case, mistake: str, errcode: bool) -> None:
    """Creating Buffer Objects: no handle comes with an error."""
    changes = {"size": 0} if mistake == "size" else {"flags": MemFlag.READ_ONLY | MemFlag.WRITE_ONLY}
    creation = buffer_draft(clmem_case).but(errcode=errcode or None, **changes)
    creation.must_be_refused()
    clmem_case.host.require(str(creation.result), "==", 0, "a failed creation returns NULL")


@rule("CREATE-PROPS-EMPTY")
@vary(terminator=BOTH)
def test_properties_may_be_empty(clmem_case: Case, clmem_flags: MemFlag, terminator: bool) -> None:
    """Creating Buffer Objects: NULL and a bare terminator both mean no properties."""
    creation = buffer_draft(clmem_case, clmem_flags, properties=True).but(properties=(0,) if terminator else None)
    size = clmem_case.query("clGetMemObjectInfo", creation.create(), MemInfo.SIZE, "size_t")
    clmem_case.host.require(size, ">=", creation.args["size"], "the buffer has the size that was asked for")


@rule("FLAG-KERNEL-READ")
@vary(layout=LAYOUTS, writer=WRITERS)
@pytest.mark.clmem(where=kernel_reads)
def test_kernels_read_current_data(clmem_buffer: BufferFactory, layout: Layout, writer: Writer) -> None:
    """Creating Buffer Objects: also after a kernel has read older data, which a driver may have cached."""
    buffer = clmem_buffer(layout, written_by=writer)
    buffer.read(Reader.KERNEL).verify()
    buffer.write(Writer.COPY if writer is Writer.CREATION else writer, Span.ODD)
    buffer.assert_contents(Reader.KERNEL)


@rule("FLAG-KERNEL-WRITE")
@vary(layout=LAYOUTS, writer=WRITERS, span=SPANS, reader=READERS)
@pytest.mark.clmem(where=kernel_writes)
def test_kernel_stores_become_the_contents(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, span: Span, reader: Reader
) -> None:
    """Creating Buffer Objects: WRITE_ONLY is no licence to drop the bytes that a kernel leaves alone."""
    buffer = clmem_buffer(layout, written_by=writer)
    buffer.write_by_kernel(span)
    buffer.assert_contents(reader)


@rule("FLAG-KERNEL-ONLY")
@vary(layout=LAYOUTS, writer=COMMAND_WRITERS, reader=READERS)
@pytest.mark.clmem(where=lambda flags: bool(flags & (MemFlag.READ_ONLY | MemFlag.WRITE_ONLY)))
def test_kernel_flags_leave_the_host_free(
    clmem_buffer: BufferFactory, layout: Layout, writer: Writer, reader: Reader
) -> None:
    """Creating Buffer Objects: the host may write READ_ONLY and read WRITE_ONLY."""
    buffer = clmem_buffer(layout)
    buffer.write(writer, Span.ODD)
    buffer.assert_contents(reader)
