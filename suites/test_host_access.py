"""What the host access flags still allow."""

import pytest

from pytest_clmem.cases import (
    HOST_BITS,
    LAYOUTS,
    MAP_MODES,
    PLAIN_LAYOUTS,
    READERS,
    WRITE_MODES,
    BufferFactory,
    Layout,
    MapFlag,
    MemFlag,
    Reader,
    Span,
    Sub,
    Writer,
    kernel_reads,
    kernel_writes,
    rule,
    takes_host_pointer,
    vary,
)

HOST_WRITERS = (Writer.WRITE, Writer.WRITE_RECT)
HOST_READERS = (Reader.READ, Reader.READ_RECT, Reader.MAP)


def restricts_host(flags: MemFlag) -> bool:
    return bool(flags & HOST_BITS)


@rule("HOST-DEFAULT")
@vary(writer=HOST_WRITERS, mode=MAP_MODES, reader=HOST_READERS)
@pytest.mark.clmem(without=HOST_BITS)
def test_host_may_do_anything_by_default(
    clmem_buffer: BufferFactory, writer: Writer, mode: MapFlag, reader: Reader
) -> None:
    """Creating Buffer Objects: no host access flag, no restriction."""
    buffer = clmem_buffer(written_by=writer)
    with buffer.map(mode, Span.ODD) as view:
        view.use()
    buffer.assert_contents(reader)


@rule("HOST-READ-ONLY-OK")
@vary(sub=tuple(Sub), reader=HOST_READERS)
@pytest.mark.clmem(flags=MemFlag.HOST_READ_ONLY)
def test_host_reads_a_host_read_only_buffer(clmem_buffer: BufferFactory, sub: Sub, reader: Reader) -> None:
    """Creating Buffer Objects: HOST_READ_ONLY."""
    clmem_buffer(Layout(sub=sub), written_by=Writer.COPY).assert_contents(reader)


@rule("HOST-WRITE-ONLY-OK")
@vary(sub=tuple(Sub), writer=HOST_WRITERS, mode=WRITE_MODES)
@pytest.mark.clmem(flags=MemFlag.HOST_WRITE_ONLY)
def test_host_writes_a_host_write_only_buffer(
    clmem_buffer: BufferFactory, sub: Sub, writer: Writer, mode: MapFlag
) -> None:
    """Creating Buffer Objects: HOST_WRITE_ONLY."""
    buffer = clmem_buffer(Layout(sub=sub), written_by=writer)
    with buffer.map(mode, Span.ODD) as view:
        view.store_fresh_bytes()
    buffer.assert_contents()


@rule("HOST-KERNEL-FREE")
@vary(layout=LAYOUTS)
@pytest.mark.clmem(where=restricts_host)
def test_host_flags_leave_kernels_free(clmem_buffer: BufferFactory, layout: Layout) -> None:
    """Creating Buffer Objects: only the kernel access flags speak of kernels."""
    buffer = clmem_buffer(layout)
    if kernel_writes(buffer.flags):
        buffer.write_by_kernel(Span.ODD)
    buffer.assert_contents(Reader.KERNEL if kernel_reads(buffer.flags) else Reader.COPY)


@rule("HOST-INIT-FREE")
@vary(layout=PLAIN_LAYOUTS, reader=READERS)
@pytest.mark.clmem(where=lambda flags: restricts_host(flags) and takes_host_pointer(flags))
def test_initial_data_arrives_whatever_the_host_may_do(
    clmem_buffer: BufferFactory, layout: Layout, reader: Reader
) -> None:
    """Creating Buffer Objects: initial data is no host write."""
    clmem_buffer(layout, written_by=Writer.CREATION).assert_contents(reader)
