"""Error codes of creating buffers and sub-buffers. Each case breaks one condition."""

import struct
from collections.abc import Iterable, Sequence
from itertools import combinations, product

import pytest

from pytest_clmem.cases import (
    HOST_ACCESS,
    HOST_BITS,
    KERNEL_ACCESS,
    KERNEL_BITS,
    PAGE,
    STORAGE,
    STORAGE_BITS,
    BufferFactory,
    Case,
    Code,
    Command,
    Layout,
    MemFlag,
    MemInfo,
    Sub,
    Unsupported,
    Writer,
    buffer_draft,
    draft,
    image_draft,
    kernel_reads,
    kernel_writes,
    rule,
    storage_only,
    sub_buffer_draft,
    takes_host_pointer,
    vary,
)

SIZE_MAX = (1 << 8 * struct.calcsize("N")) - 1


def subsets(group: MemFlag) -> list[MemFlag]:
    bits = [flag for flag in MemFlag if flag & group]
    return [MemFlag(sum(chosen)) for count in range(len(bits) + 1) for chosen in combinations(bits, count)]


def joined(*groups: Sequence[MemFlag]) -> list[MemFlag]:
    return [MemFlag(sum(choice)) for choice in product(*groups)]


BAD_KERNEL = [flags for flags in subsets(KERNEL_BITS) if flags not in KERNEL_ACCESS]
BAD_STORAGE = [flags for flags in subsets(STORAGE_BITS) if flags not in STORAGE]
BAD_HOST = [flags for flags in subsets(HOST_BITS) if flags not in HOST_ACCESS]


@rule("ERR-CREATE-CONTEXT")
def test_create_in_no_context(clmem_case: Case) -> None:
    """Creating Buffer Objects."""
    buffer_draft(clmem_case).but(context=None).must_fail(Code.INVALID_CONTEXT)


@rule("ERR-CREATE-ACCESS-FLAGS")
@vary(given=joined(BAD_KERNEL, subsets(STORAGE_BITS), subsets(HOST_BITS)))
def test_create_with_two_kernel_access_flags(clmem_case: Case, given: MemFlag) -> None:
    """Creating Buffer Objects: 256 of the 432 invalid combinations, which all share one code."""
    buffer_draft(clmem_case, given).must_fail(Code.INVALID_VALUE)


@rule("ERR-CREATE-STORAGE-FLAGS")
@vary(given=joined(KERNEL_ACCESS, BAD_STORAGE, subsets(HOST_BITS)))
def test_create_with_use_and_another_storage_flag(clmem_case: Case, given: MemFlag) -> None:
    """Creating Buffer Objects: 96 more."""
    buffer_draft(clmem_case, given).must_fail(Code.INVALID_VALUE)


@rule("ERR-CREATE-HOST-FLAGS")
@vary(given=joined(KERNEL_ACCESS, STORAGE, BAD_HOST))
def test_create_with_two_host_access_flags(clmem_case: Case, given: MemFlag) -> None:
    """Creating Buffer Objects: the last 80."""
    buffer_draft(clmem_case, given).must_fail(Code.INVALID_VALUE)


@rule("ERR-CREATE-UNKNOWN-FLAG")
@vary(bit=(19, 62))
def test_create_with_an_unassigned_flag(clmem_case: Case, bit: int) -> None:
    """Creating Buffer Objects: an extension may own the bit."""
    buffer_draft(clmem_case, 1 << bit).must_fail(Code.INVALID_VALUE)


@rule("ERR-CREATE-SIZE-ZERO")
def test_create_with_no_size(clmem_case: Case, clmem_flags: MemFlag) -> None:
    """Creating Buffer Objects."""
    buffer_draft(clmem_case, clmem_flags).but(size=0).must_fail(Code.INVALID_BUFFER_SIZE)


@rule("ERR-CREATE-SIZE-MAX")
@vary(size=("limit+1", "half-range", "size-max"))
def test_create_above_the_allocation_limit(clmem_case: Case, size: str) -> None:
    """Creating Buffer Objects: the largest size wraps around if it is rounded up."""
    sizes = {"limit+1": clmem_case.device.max_alloc + 1, "half-range": SIZE_MAX // 2 + 1, "size-max": SIZE_MAX}
    buffer_draft(clmem_case).but(size=sizes[size]).must_fail(Code.INVALID_BUFFER_SIZE)


@rule("ERR-CREATE-PTR-MISSING")
@pytest.mark.clmem(where=takes_host_pointer)
def test_create_without_the_promised_pointer(clmem_case: Case, clmem_flags: MemFlag) -> None:
    """Creating Buffer Objects: the flag table also calls the flag itself invalid then."""
    creation = buffer_draft(clmem_case, clmem_flags).but(ptr=None)
    creation.must_fail(Code.INVALID_HOST_PTR, doubtful=(Code.INVALID_VALUE,))


@rule("ERR-CREATE-PTR-UNWANTED")
@pytest.mark.clmem(without=MemFlag.USE_HOST_PTR | MemFlag.COPY_HOST_PTR)
def test_create_with_a_pointer_that_no_flag_asks_for(clmem_case: Case, clmem_flags: MemFlag) -> None:
    """Creating Buffer Objects."""
    creation = buffer_draft(clmem_case, clmem_flags).but(ptr=clmem_case.host.allocate(256).at())
    creation.must_fail(Code.INVALID_HOST_PTR)


@rule("ERR-CREATE-PROPERTY")
def test_create_with_an_unknown_property(clmem_case: Case) -> None:
    """Creating Buffer Objects: the name is that of a query, which no extension can reuse."""
    creation = buffer_draft(clmem_case, properties=True).but(properties=(int(MemInfo.MAP_COUNT), 1, 0))
    creation.must_fail(Code.INVALID_PROPERTY)


@rule("ERR-SUB-PARENT")
@vary(parent=("null", "sub-buffer"))
def test_sub_buffer_of_no_buffer(clmem_case: Case, parent: str) -> None:
    """Creating Buffer Objects."""
    creation = sub_buffer_draft(clmem_case.buffer(Layout(sub=Sub.START)))
    (creation.but(mem=None) if parent == "null" else creation).must_fail(Code.INVALID_MEM_OBJECT)


@rule("ERR-SUB-PARENT")
@pytest.mark.clmem(requires="images", min_version="1.2")
def test_sub_buffer_of_an_image(clmem_case: Case) -> None:
    """Creating Buffer Objects."""
    creation = sub_buffer_draft(clmem_case.buffer()).but(mem=image_draft(clmem_case).create())
    creation.must_fail(Code.INVALID_MEM_OBJECT)


def refuse_sub_buffers(clmem_buffer: BufferFactory, choices: Iterable[MemFlag]) -> None:
    creation = sub_buffer_draft(clmem_buffer(256, written_by=Writer.CREATION))
    for flags in choices:
        creation.but(flags=flags).must_fail(Code.INVALID_VALUE)


@rule("ERR-SUB-ACCESS")
@pytest.mark.clmem(where=lambda flags: not (kernel_reads(flags) and kernel_writes(flags)))
def test_sub_buffer_with_wider_kernel_access(clmem_buffer: BufferFactory, clmem_flags: MemFlag) -> None:
    """Creating Buffer Objects."""
    refuse_sub_buffers(clmem_buffer, (flags for flags in KERNEL_ACCESS if flags not in clmem_flags))


@rule("ERR-SUB-HOST-ACCESS")
@pytest.mark.clmem(where=lambda flags: bool(flags & HOST_BITS))
def test_sub_buffer_with_wider_host_access(clmem_buffer: BufferFactory, clmem_flags: MemFlag) -> None:
    """Creating Buffer Objects."""
    one_way = MemFlag.HOST_READ_ONLY, MemFlag.HOST_WRITE_ONLY
    refuse_sub_buffers(clmem_buffer, (flags for flags in one_way if flags not in clmem_flags))


@rule("ERR-SUB-STORAGE-FLAGS")
def test_sub_buffer_with_a_storage_flag(clmem_buffer: BufferFactory) -> None:
    """Creating Buffer Objects: even one that the parent has."""
    refuse_sub_buffers(clmem_buffer, STORAGE[1:])


@rule("ERR-SUB-FLAG-CONFLICT")
@vary(given=(*BAD_KERNEL, *BAD_HOST))
def test_sub_buffer_with_conflicting_flags(clmem_case: Case, given: MemFlag) -> None:
    """Creating Buffer Objects: the error list leaves this out."""
    refuse_sub_buffers(clmem_case.buffer, [given])


@rule("ERR-SUB-TYPE")
@vary(mistake=("type", "region"))
def test_sub_buffer_with_no_valid_description(clmem_case: Case, mistake: str) -> None:
    """Creating Buffer Objects."""
    creation = sub_buffer_draft(clmem_case.buffer())
    creation.but(**{mistake: 0 if mistake == "type" else None}).must_fail(Code.INVALID_VALUE)


@rule("ERR-SUB-RANGE")
@vary(reach=("too-long", "past-end", "at-end", "origin-wraps", "size-wraps"))
def test_sub_buffer_past_its_parent(clmem_case: Case, reach: str) -> None:
    """Creating Buffer Objects: each origin is aligned."""
    unit = clmem_case.device.base_align
    parent = clmem_case.buffer(4 * max(unit, PAGE))
    end = parent.size
    region = {
        "too-long": (0, end + 1),
        "past-end": (end - unit, unit + 1),
        "at-end": (end, 1),
        "origin-wraps": (SIZE_MAX + 1 - unit, 2 * unit),
        "size-wraps": (2 * unit, SIZE_MAX + 1 - unit),
    }[reach]
    sub_buffer_draft(parent).but(region=region).must_fail(Code.INVALID_VALUE)


@rule("ERR-SUB-SIZE-ZERO")
@vary(units_in=(0, 1))
def test_empty_sub_buffer(clmem_case: Case, units_in: int) -> None:
    """Creating Buffer Objects."""
    unit = clmem_case.device.base_align
    creation = sub_buffer_draft(clmem_case.buffer(4 * unit)).but(region=(units_in * unit, 0))
    creation.must_fail(Code.INVALID_BUFFER_SIZE)


@rule("ERR-SUB-MISALIGNED")
@vary(origin=("one", "half", "one-short", "one-past"))
@storage_only
def test_sub_buffer_that_suits_no_device(clmem_buffer: BufferFactory, clmem_case: Case, origin: str) -> None:
    """Creating Buffer Objects."""
    unit = clmem_case.device.base_align
    if unit < 2:
        raise Unsupported("an alignment that an origin can miss")
    start = {"one": 1, "half": unit // 2, "one-short": unit - 1, "one-past": unit + 1}[origin]
    creation = sub_buffer_draft(clmem_buffer(4 * unit, written_by=Writer.CREATION)).but(region=(start, unit))
    creation.must_fail(Code.MISALIGNED_SUB_BUFFER_OFFSET)


@rule("ERR-SUB-MISALIGNED-USE")
@vary(command=tuple(Command)[:-2])
@pytest.mark.clmem(requires="two-devices")
def test_command_on_a_device_that_the_origin_does_not_suit(clmem_case: Case, command: Command) -> None:
    """Reading, Writing and Copying Buffer Objects: the code is not listed for unmap and migrate."""
    queues = [clmem_case.second_device(), clmem_case.new_queue()][::-1]
    units = clmem_case.context.bench.alignments
    if min(units) == max(units):
        raise Unsupported("a second device with another base alignment")
    sub = clmem_case.buffer(2 * max(units) + 256).sub_buffer((min(units), 256))
    draft(command, sub).but(queue=queues[units.index(max(units))].name).must_fail(Code.MISALIGNED_SUB_BUFFER_OFFSET)
