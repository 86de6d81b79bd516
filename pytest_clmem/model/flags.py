"""Which buffer flags go together, and what each combination lets kernels and the host do."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import product

from pytest_clmem.model.constants import MapFlag, MemFlag
from pytest_clmem.model.errors import BadInput, nearest

NO_FLAGS = MemFlag(0)
KERNEL_ACCESS = (NO_FLAGS, MemFlag.READ_WRITE, MemFlag.WRITE_ONLY, MemFlag.READ_ONLY)
STORAGE = (
    NO_FLAGS,
    MemFlag.USE_HOST_PTR,
    MemFlag.ALLOC_HOST_PTR,
    MemFlag.COPY_HOST_PTR,
    MemFlag.ALLOC_HOST_PTR | MemFlag.COPY_HOST_PTR,
)
HOST_ACCESS = (NO_FLAGS, MemFlag.HOST_WRITE_ONLY, MemFlag.HOST_READ_ONLY, MemFlag.HOST_NO_ACCESS)

KERNEL_BITS = MemFlag.READ_WRITE | MemFlag.WRITE_ONLY | MemFlag.READ_ONLY
STORAGE_BITS = MemFlag.USE_HOST_PTR | MemFlag.ALLOC_HOST_PTR | MemFlag.COPY_HOST_PTR
HOST_BITS = MemFlag.HOST_WRITE_ONLY | MemFlag.HOST_READ_ONLY | MemFlag.HOST_NO_ACCESS
CORE_FLAGS = {name: flag for name, flag in MemFlag.__members__.items() if not name.startswith("SVM")}

VALID_FLAGS = tuple(kernel | storage | host for storage, kernel, host in product(STORAGE, KERNEL_ACCESS, HOST_ACCESS))
MAP_MODES = (MapFlag.READ, MapFlag.WRITE, MapFlag.READ | MapFlag.WRITE, MapFlag.WRITE_INVALIDATE_REGION)
WRITE_MODES = MAP_MODES[1:]

# These run for every command, and arithmetic on plain ints is many times faster than on IntFlag.
_WRITE_ONLY = int(MemFlag.WRITE_ONLY)
_READ_ONLY = int(MemFlag.READ_ONLY)
_USE_HOST_PTR = int(MemFlag.USE_HOST_PTR)
_WITH_POINTER = int(MemFlag.USE_HOST_PTR | MemFlag.COPY_HOST_PTR)
_NO_HOST_READ = int(MemFlag.HOST_WRITE_ONLY | MemFlag.HOST_NO_ACCESS)
_NO_HOST_WRITE = int(MemFlag.HOST_READ_ONLY | MemFlag.HOST_NO_ACCESS)


def kernel_reads(flags: int) -> bool:
    return not int(flags) & _WRITE_ONLY


def kernel_writes(flags: int) -> bool:
    return not int(flags) & _READ_ONLY


def host_reads(flags: int) -> bool:
    return not int(flags) & _NO_HOST_READ


def host_writes(flags: int) -> bool:
    return not int(flags) & _NO_HOST_WRITE


def takes_host_pointer(flags: int) -> bool:
    return bool(int(flags) & _WITH_POINTER)


def uses_host_pointer(flags: int) -> bool:
    return bool(int(flags) & _USE_HOST_PTR)


@cache
def may_map(flags: int, mode: int) -> bool:
    reads, writes = mode & MapFlag.READ, mode != MapFlag.READ
    return (not reads or host_reads(flags)) and (not writes or host_writes(flags))


@cache
def inherited(parent: int, given: int) -> MemFlag:
    """The flags in force on a sub-buffer, or an image over a buffer, that was created with `given`."""
    kernel = given & KERNEL_BITS or parent & KERNEL_BITS
    host = given & HOST_BITS or parent & HOST_BITS
    return MemFlag(kernel | host | parent & STORAGE_BITS)


@cache
def flags_since(flags: int) -> tuple[int, int]:
    return (1, 2) if flags & HOST_BITS else (1, 0)


def map_mode_since(mode: int) -> tuple[int, int]:
    """Before 1.2 there is no invalidating map, and what a WRITE map shows is left open."""
    return (1, 0) if mode & MapFlag.READ else (1, 2)


@cache
def flags_label(flags: int) -> str:
    return "+".join(name for name, flag in CORE_FLAGS.items() if flags & flag) or "default"


@cache
def map_label(mode: int) -> str:
    return "+".join(name for name, flag in MapFlag.__members__.items() if mode & flag) or "0"


def parse_flags(names: Iterable[str]) -> MemFlag:
    """Join flag names, written in any case, with or without CL_MEM_."""
    flags = NO_FLAGS
    for name in names:
        key = name.strip().upper().removeprefix("CL_").removeprefix("MEM_")
        if key not in CORE_FLAGS:
            hint = nearest(key, CORE_FLAGS) or f" The flags are {', '.join(CORE_FLAGS)}."
            raise BadInput(f"There is no buffer flag {name.strip()!r}.{hint}")
        flags |= CORE_FLAGS[key]
    return flags
