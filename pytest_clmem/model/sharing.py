"""The kinds of memory that host and device address by pointer, and the numbers of the USM extension."""

from __future__ import annotations

import struct
from enum import Enum, IntEnum, IntFlag, auto

from pytest_clmem.model.record import C_TYPES


class Sharing(Enum):
    SVM_COARSE = auto()
    SVM_FINE = auto()
    SVM_ATOMICS = auto()  # fine-grain, allocated with CL_MEM_SVM_ATOMICS
    SVM_SYSTEM = auto()  # ordinary host memory, on a device that shares all of it
    USM_HOST = auto()
    USM_DEVICE = auto()
    USM_SHARED = auto()
    USM_CROSS_DEVICE = auto()  # a shared allocation that belongs to no device
    USM_SYSTEM = auto()

    @property
    def is_svm(self) -> bool:
        return self.name.startswith("SVM")

    @property
    def family(self) -> str:
        """How names and kernel arguments in a record speak of this kind."""
        return "svm" if self.is_svm else "usm"

    @property
    def memcpy(self) -> str:
        return "clEnqueueSVMMemcpy" if self.is_svm else "clEnqueueMemcpyINTEL"

    @property
    def is_system(self) -> bool:
        return self.name.endswith("SYSTEM")

    @property
    def is_coherent(self) -> bool:
        """Whether the host may touch the memory without mapping it."""
        return self not in (Sharing.SVM_COARSE, Sharing.USM_DEVICE)


USM_FLAGS_PROPERTY = 0x4195


class UsmCapability(IntEnum):
    """The device queries; each answers with UsmAccess bits."""

    HOST = 0x4190
    DEVICE = 0x4191
    SINGLE_DEVICE_SHARED = 0x4192
    CROSS_DEVICE_SHARED = 0x4193
    SHARED_SYSTEM = 0x4194


class UsmAccess(IntFlag):
    ACCESS = 1 << 0
    CONCURRENT_ACCESS = 1 << 2


class UsmFlag(IntFlag):
    WRITE_COMBINED = 1 << 0
    INITIAL_PLACEMENT_DEVICE = 1 << 1
    INITIAL_PLACEMENT_HOST = 1 << 2


class UsmInfo(IntEnum):
    FLAGS = USM_FLAGS_PROPERTY
    TYPE = 0x419A
    BASE_PTR = 0x419B
    SIZE = 0x419C
    DEVICE = 0x419D

    @property
    def c_type(self) -> str:
        return {"FLAGS": "cl_ulong", "TYPE": "cl_uint", "SIZE": "size_t"}.get(self.name, "uintptr_t")

    @property
    def size(self) -> int:
        return struct.calcsize(C_TYPES[self.c_type])


class UsmType(IntEnum):
    UNKNOWN = 0x4196
    HOST = 0x4197
    DEVICE = 0x4198
    SHARED = 0x4199
