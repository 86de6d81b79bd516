"""What clGetMemObjectInfo says of buffers and sub-buffers."""

import struct

import pytest

from pytest_clmem.cases import (
    KERNEL_BITS,
    LAYOUTS,
    PLAIN_OR_SUB,
    SHIFTS,
    Buffer,
    BufferFactory,
    Case,
    Draft,
    Layout,
    MemFlag,
    MemInfo,
    MemType,
    Operand,
    Sub,
    Writer,
    address_of,
    buffer_draft,
    kernel_reads,
    loaded,
    rule,
    sub_buffer_draft,
    uses_host,
    vary,
)

POINTER_SIZE = struct.calcsize("P")
ANSWER_SIZES = {
    MemInfo.MAP_COUNT: 4,
    MemInfo.REFERENCE_COUNT: 4,
    MemInfo.TYPE: 4,
    MemInfo.FLAGS: 8,
    MemInfo.SIZE: POINTER_SIZE,
    MemInfo.HOST_PTR: POINTER_SIZE,
    MemInfo.CONTEXT: POINTER_SIZE,
    MemInfo.ASSOCIATED_MEMOBJECT: POINTER_SIZE,
    MemInfo.OFFSET: POINTER_SIZE,
}


def unused(clmem_buffer: BufferFactory, sub: Sub, shift: int = 0) -> Buffer:
    return clmem_buffer(Layout(1001, shift, sub), written_by=Writer.CREATION)


def require_answer(buffer: Buffer, query: MemInfo, c_type: str, expected: Operand, what: str) -> None:
    buffer.case.host.require(buffer.info(query, c_type), "==", expected, f"CL_MEM_{query.name} is {what}")


def require_flags(buffer: Buffer) -> None:
    # With no kernel access flag given, the default may be spelt out or not.
    either_way = 0 if buffer.flags & KERNEL_BITS else MemFlag.READ_WRITE
    found = "|", buffer.info(MemInfo.FLAGS, "cl_ulong"), either_way
    buffer.case.host.require(found, "==", buffer.flags | either_way, "CL_MEM_FLAGS holds the flags in force")


@rule("INFO-TYPE")
@vary(sub=PLAIN_OR_SUB)
def test_type_is_buffer(clmem_buffer: BufferFactory, sub: Sub) -> None:
    """Memory Object Queries."""
    require_answer(unused(clmem_buffer, sub), MemInfo.TYPE, "cl_uint", MemType.BUFFER, "CL_MEM_OBJECT_BUFFER")


@rule("INFO-FLAGS")
@vary(shift=SHIFTS)
def test_flags_are_those_given(clmem_buffer: BufferFactory, shift: int) -> None:
    """Memory Object Queries: before the first use, and after it."""
    buffer = unused(clmem_buffer, Sub.NONE, shift)
    require_flags(buffer)
    buffer.write().wait()
    require_flags(buffer)


@rule("INFO-FLAGS-SUB")
def test_sub_buffer_flags_include_the_inherited(clmem_buffer: BufferFactory) -> None:
    """Memory Object Queries: a flag that is given replaces the parent's of the same group."""
    parent = unused(clmem_buffer, Sub.NONE)
    require_flags(parent.sub_buffer((0, 64)))
    if kernel_reads(parent.flags):
        require_flags(parent.sub_buffer((0, 64), MemFlag.READ_ONLY))
    if parent.case.device.version >= (1, 2):
        require_flags(parent.sub_buffer((0, 64), MemFlag.HOST_NO_ACCESS))


@rule("INFO-SIZE")
@vary(layout=LAYOUTS)
def test_size_is_at_least_that_requested(clmem_buffer: BufferFactory, layout: Layout) -> None:
    """Memory Object Queries."""
    buffer = clmem_buffer(layout, written_by=Writer.CREATION)
    size = buffer.info(MemInfo.SIZE, "size_t")
    buffer.case.host.require(size, ">=", buffer.size, "CL_MEM_SIZE covers the requested size")
    with buffer.case.only_warn("the storage may have been rounded up"):
        buffer.case.host.require(size, "==", buffer.size, "CL_MEM_SIZE is the requested size")


@rule("INFO-HOST-PTR")
@vary(shift=SHIFTS, sub=tuple(Sub))
@uses_host
def test_host_pointer_is_that_given(clmem_buffer: BufferFactory, shift: int, sub: Sub) -> None:
    """Memory Object Queries: never the address of a hidden copy."""
    buffer = clmem_buffer(Layout(1001, shift, sub), written_by=Writer.COPY)
    require_answer(buffer, MemInfo.HOST_PTR, "uintptr_t", address_of(buffer.host_pointer()), "the host pointer")


@rule("INFO-HOST-PTR-NULL")
@vary(sub=PLAIN_OR_SUB)
@pytest.mark.clmem(without=MemFlag.USE_HOST_PTR)
def test_host_pointer_is_otherwise_null(clmem_buffer: BufferFactory, sub: Sub) -> None:
    """Memory Object Queries: also once the buffer has storage."""
    buffer = clmem_buffer(Layout(1001, sub=sub))
    require_answer(buffer, MemInfo.HOST_PTR, "uintptr_t", 0, "NULL without USE_HOST_PTR")


@rule("INFO-CONTEXT")
@vary(sub=PLAIN_OR_SUB)
def test_context_is_the_creating_one(clmem_buffer: BufferFactory, clmem_case: Case, sub: Sub) -> None:
    """Memory Object Queries."""
    require_answer(unused(clmem_buffer, sub), MemInfo.CONTEXT, "uintptr_t", clmem_case.context.name, "its context")


@rule("INFO-PARENT")
@vary(sub=tuple(Sub))
def test_associated_object_is_the_parent(clmem_buffer: BufferFactory, sub: Sub) -> None:
    """Memory Object Queries."""
    buffer = unused(clmem_buffer, sub)
    parent = buffer.parent.name if buffer.parent else 0
    require_answer(buffer, MemInfo.ASSOCIATED_MEMOBJECT, "uintptr_t", parent, "the parent, or NULL for a buffer")


@rule("INFO-OFFSET")
@vary(shift=SHIFTS, sub=tuple(Sub))
def test_offset_is_the_origin(clmem_buffer: BufferFactory, shift: int, sub: Sub) -> None:
    """Memory Object Queries."""
    buffer = unused(clmem_buffer, sub, shift)
    require_answer(buffer, MemInfo.OFFSET, "size_t", buffer.origin, "the origin, or 0 for a buffer")


@rule("INFO-REFCOUNT")
@vary(sub=PLAIN_OR_SUB)
def test_reference_count_can_be_queried(clmem_case: Case, sub: Sub) -> None:
    """Memory Object Queries: its value is not judged."""
    buffer = unused(clmem_case.buffer, sub)
    clmem_case.host.require(buffer.info_size(MemInfo.REFERENCE_COUNT), "==", 4, "the count is a cl_uint")
    buffer.info(MemInfo.REFERENCE_COUNT, "cl_uint")


@rule("INFO-SVM")
@vary(sub=PLAIN_OR_SUB)
def test_ordinary_buffers_use_no_svm_pointer(clmem_buffer: BufferFactory, clmem_case: Case, sub: Sub) -> None:
    """Memory Object Queries: with system SVM, any host pointer may count as one."""
    buffer = unused(clmem_buffer, sub)
    most = int(clmem_case.device.has("svm-system") and MemFlag.USE_HOST_PTR in buffer.flags)
    found = buffer.info(MemInfo.USES_SVM_POINTER, "cl_uint")
    clmem_case.host.require(found, "<=", most, "CL_MEM_USES_SVM_POINTER is false without an SVM pointer")


@rule("INFO-PROPS-NONE")
@vary(made_by=("create", "sub-buffer", "null-properties"))
def test_no_properties_gives_an_empty_answer(clmem_case: Case, made_by: str) -> None:
    """Memory Object Queries."""
    if made_by == "sub-buffer":
        creation = sub_buffer_draft(clmem_case.buffer())
    else:
        creation = buffer_draft(clmem_case, properties=made_by != "create")
    size = clmem_case.query_size("clGetMemObjectInfo", creation.create(), MemInfo.PROPERTIES)
    clmem_case.host.require(size, "==", 0, "CL_MEM_PROPERTIES is empty")


@rule("INFO-PROPS-ECHO")
def test_property_list_comes_back(clmem_case: Case) -> None:
    """Memory Object Queries: the core defines no property, so the list is its terminator."""
    buffer = buffer_draft(clmem_case, properties=True).but(properties=(0,)).create()
    question = "clGetMemObjectInfo", buffer, MemInfo.PROPERTIES
    clmem_case.host.require(clmem_case.query_size(*question), "==", 8, "CL_MEM_PROPERTIES has the list's size")
    clmem_case.host.require(clmem_case.query(*question, "cl_ulong"), "==", 0, "the list is its terminator")


@rule("INFO-SIZE-RET")
@vary(query=tuple(ANSWER_SIZES), sub=PLAIN_OR_SUB)
@pytest.mark.clmem(min_version="1.1")
def test_size_output_gives_the_answers_size(clmem_case: Case, query: MemInfo, sub: Sub) -> None:
    """Memory Object Queries: with no room for the answer, with too much, and with no output at all."""
    buffer, host = unused(clmem_case.buffer, sub), clmem_case.host
    host.require(buffer.info_size(query), "==", ANSWER_SIZES[query], "the size alone is the answer's")
    answer, size = host.allocate(64), host.allocate(POINTER_SIZE)
    asking = Draft(clmem_case, "clGetMemObjectInfo", mem=buffer.name, name=query, size=1, value=None, size_ret=None)
    asking.make()
    asking.but(size=64, value=answer.at(), size_ret=size.at()).make()
    host.require(loaded(size.at(), "size_t"), "==", ANSWER_SIZES[query], "the size is the answer's, not the room's")
