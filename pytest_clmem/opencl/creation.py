"""Making a buffer to a Layout, with contents that are known."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pytest_clmem.model.constants import MemFlag
from pytest_clmem.model.contents import Contents, Region
from pytest_clmem.model.errors import IllegalUse
from pytest_clmem.model.flags import VALID_FLAGS, flags_label, takes_host_pointer
from pytest_clmem.model.shapes import PAGE, Layout, Sub, Writer
from pytest_clmem.opencl.buffers import Buffer

if TYPE_CHECKING:
    from pytest_clmem.opencl.case import Case

_VALID = frozenset(VALID_FLAGS)


def create_buffer(case: Case, layout: Layout, flags: MemFlag, written_by: Writer | None) -> Buffer:
    if flags not in _VALID:
        raise IllegalUse(f"{flags_label(flags)} is not a valid combination of buffer flags.")
    if not 0 < layout.size <= case.device.max_alloc:
        raise IllegalUse(f"A buffer here has 1 to {case.device.max_alloc} bytes, not {layout.size}.")
    is_sub = layout.sub is not Sub.NONE
    before, after = layout.sub.margins(case.context.bench.alignment) if is_sub else (0, 0)
    buffer = _create_root(case, before + int(layout.size) + after, layout.shift, flags)
    needs_contents = written_by is None or (is_sub and written_by is not Writer.CREATION)
    if needs_contents and not buffer.host_block:
        buffer.write(Writer.COPY)
    if is_sub:
        buffer = buffer.sub_buffer(Region(before, layout.size))
    if written_by is None:
        case.queue.finish()
    elif written_by is not Writer.CREATION:
        buffer.write(written_by)
    return buffer


def _create_root(case: Case, size: int, shift: int, flags: MemFlag) -> Buffer:
    contents, block = Contents(size), None
    if takes_host_pointer(flags):
        block = case.host.allocate(size, PAGE, shift)
        contents.write(0, size, case.host.fresh(size))
        case.host.store(block.at(), contents.runs)
    name = case.calls.new_name("buffer")
    misaligned = block is not None and block.address % case.context.bench.alignment != 0
    with case.only_warn("no text says that every host address must be accepted", when=misaligned):
        case.calls.call("clCreateBuffer", case.context.name, flags, size, block and block.at(), True, creates=name)
    return Buffer(case, name, flags, contents, host_block=block)
