"""Error codes of map, unmap and migrate."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    HOST_BITS,
    MAP_MODES,
    PLAIN_OR_SUB,
    WRITE_MODES,
    Buffer,
    BufferFactory,
    Case,
    Code,
    Command,
    Layout,
    MapFlag,
    MigrateFlag,
    Sub,
    draft,
    host_reads,
    host_writes,
    rule,
    storage_only,
    vary,
)

INVALIDATE = MapFlag.WRITE_INVALIDATE_REGION


def refuse_map(buffer: Buffer, code: Code, **changes: int) -> None:
    draft(Command.MAP, buffer).but(**{"blocking": True, **changes}).must_fail(code, harmless=True)


@rule("ERR-MAP-SIZE-ZERO")
@vary(offset=(0, 64), mode=MAP_MODES)
@pytest.mark.clmem(min_version="1.2")
def test_empty_map(clmem_case: Case, offset: int, mode: MapFlag) -> None:
    """Mapping Buffer Objects."""
    refuse_map(clmem_case.buffer(256), Code.INVALID_VALUE, flags=mode, offset=offset, size=0)


@rule("ERR-MAP-FLAGS")
@vary(combined=[INVALIDATE | mode for mode in MAP_MODES[:3]])
@pytest.mark.clmem(without=HOST_BITS)
def test_invalidate_with_another_mode(clmem_buffer: BufferFactory, combined: MapFlag) -> None:
    """Mapping Buffer Objects: WRITE_INVALIDATE_REGION stands alone."""
    refuse_map(clmem_buffer(256), Code.INVALID_VALUE, flags=combined)


@rule("ERR-MAP-UNKNOWN-FLAG")
@vary(bit=(3, 31), beside_read=BOTH)
def test_map_with_an_unassigned_flag(clmem_case: Case, bit: int, beside_read: bool) -> None:
    """Mapping Buffer Objects."""
    refuse_map(clmem_case.buffer(256), Code.INVALID_VALUE, flags=1 << bit | MapFlag.READ * beside_read)


@rule("ERR-MAP-HOST-READ")
@vary(depth=2, asked=("READ", "READ+WRITE"), sub=PLAIN_OR_SUB)
@pytest.mark.clmem(where=lambda flags: not host_reads(flags))
def test_read_map_that_the_flags_forbid(clmem_buffer: BufferFactory, asked: str, sub: Sub) -> None:
    """Mapping Buffer Objects."""
    mode = sum(MapFlag[name] for name in asked.split("+"))
    refuse_map(clmem_buffer(Layout(256, sub=sub)), Code.INVALID_OPERATION, flags=mode)


@rule("ERR-MAP-HOST-WRITE")
@vary(depth=2, asked=("WRITE", "READ+WRITE", "WRITE_INVALIDATE_REGION"), sub=PLAIN_OR_SUB)
@pytest.mark.clmem(where=lambda flags: not host_writes(flags))
def test_write_map_that_the_flags_forbid(clmem_buffer: BufferFactory, asked: str, sub: Sub) -> None:
    """Mapping Buffer Objects."""
    mode = sum(MapFlag[name] for name in asked.split("+"))
    refuse_map(clmem_buffer(Layout(256, sub=sub)), Code.INVALID_OPERATION, flags=mode)


@rule("ERR-MAP-OVERLAP-WRITE", warn_below=(2, 2))
@vary(
    first=WRITE_MODES,
    second=WRITE_MODES,
    shared=("all", "first-byte", "last-byte", "inside"),
    through=("buffer", "sub-buffer", "parent"),
)
def test_write_map_over_a_live_write_map(
    clmem_buffer: BufferFactory, first: MapFlag, second: MapFlag, shared: str, through: str
) -> None:
    """Accessing Mapped Regions of a Memory Object."""
    sub = clmem_buffer(Layout(256, sub=Sub.NONE if through == "buffer" else Sub.INSIDE))
    mapped, other = (sub, sub.root) if through == "parent" else (sub.root, sub)
    mapped.map(first, (sub.origin - mapped.origin + 64, 64))
    offset, size = {"all": (64, 64), "first-byte": (1, 64), "last-byte": (127, 64), "inside": (70, 9)}[shared]
    refuse_map(other, Code.INVALID_OPERATION, flags=second, offset=sub.origin - other.origin + offset, size=size)


@rule("ERR-UNMAP-PTR")
@vary(pointer=("null", "unrelated", "inside-the-map", "of-another-buffer"), mapped=BOTH)
@storage_only
def test_unmap_of_a_pointer_that_no_map_gave(clmem_buffer: BufferFactory, pointer: str, mapped: bool) -> None:
    """Unmapping Mapped Memory Objects."""
    buffer = clmem_buffer(256)
    unmap = draft(Command.UNMAP, buffer)
    name, _ = unmap.args["ptr"]
    wrong = {
        "null": None,
        "unrelated": buffer.case.host.allocate(256).at(),
        "inside-the-map": (name, 1),
        "of-another-buffer": clmem_buffer(256).map(MapFlag.READ).at(),
    }[pointer]
    unmap.but(mem=(buffer if mapped else clmem_buffer(256)).name, ptr=wrong).must_fail(Code.INVALID_VALUE)


@rule("ERR-UNMAP-TWICE")
@storage_only
def test_one_unmap_too_many(clmem_buffer: BufferFactory, clmem_case: Case) -> None:
    """Unmapping Mapped Memory Objects: the pointer did once come from a map."""
    unmap = draft(Command.UNMAP, clmem_buffer(256))
    unmap.enqueue(clmem_case.queue).wait()
    unmap.must_fail(Code.INVALID_VALUE)


@rule("ERR-MIGRATE-LIST")
@vary(missing=("count", "list", "both"))
def test_migration_of_nothing(clmem_case: Case, missing: str) -> None:
    """Migrating Memory Objects."""
    migration = draft(Command.MIGRATE, clmem_case.buffer(256))
    if missing != "list":
        migration = migration.but(count=0)
    if missing != "count":
        migration = migration.but(mems=None)
    migration.must_fail(Code.INVALID_VALUE, harmless=True)


@rule("ERR-MIGRATE-FLAGS")
@vary(bit=(3, 31), beside_host=BOTH)
def test_migration_with_an_unassigned_flag(clmem_case: Case, bit: int, beside_host: bool) -> None:
    """Migrating Memory Objects."""
    migration = draft(Command.MIGRATE, clmem_case.buffer(256)).but(flags=1 << bit | MigrateFlag.HOST * beside_host)
    migration.must_fail(Code.INVALID_VALUE, harmless=True)
