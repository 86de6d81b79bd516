"""OpenCL's numbers. A member's C name is its class's prefix in `C_PREFIXES` plus its own name."""

from __future__ import annotations

from enum import Enum, IntEnum, IntFlag


class MemFlag(IntFlag):
    READ_WRITE = 1 << 0
    WRITE_ONLY = 1 << 1
    READ_ONLY = 1 << 2
    USE_HOST_PTR = 1 << 3
    ALLOC_HOST_PTR = 1 << 4
    COPY_HOST_PTR = 1 << 5
    HOST_WRITE_ONLY = 1 << 7
    HOST_READ_ONLY = 1 << 8
    HOST_NO_ACCESS = 1 << 9
    SVM_FINE_GRAIN_BUFFER = 1 << 10
    SVM_ATOMICS = 1 << 11


class MapFlag(IntFlag):
    READ = 1 << 0
    WRITE = 1 << 1
    WRITE_INVALIDATE_REGION = 1 << 2


class MigrateFlag(IntFlag):
    HOST = 1 << 0
    CONTENT_UNDEFINED = 1 << 1


class QueueFlag(IntFlag):
    OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0
    PROFILING_ENABLE = 1 << 1


class Code(IntEnum):
    SUCCESS = 0
    DEVICE_NOT_FOUND = -1
    DEVICE_NOT_AVAILABLE = -2
    COMPILER_NOT_AVAILABLE = -3
    MEM_OBJECT_ALLOCATION_FAILURE = -4
    OUT_OF_RESOURCES = -5
    OUT_OF_HOST_MEMORY = -6
    PROFILING_INFO_NOT_AVAILABLE = -7
    MEM_COPY_OVERLAP = -8
    IMAGE_FORMAT_MISMATCH = -9
    IMAGE_FORMAT_NOT_SUPPORTED = -10
    BUILD_PROGRAM_FAILURE = -11
    MAP_FAILURE = -12
    MISALIGNED_SUB_BUFFER_OFFSET = -13
    EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14
    INVALID_VALUE = -30
    INVALID_PLATFORM = -32
    INVALID_DEVICE = -33
    INVALID_CONTEXT = -34
    INVALID_QUEUE_PROPERTIES = -35
    INVALID_COMMAND_QUEUE = -36
    INVALID_HOST_PTR = -37
    INVALID_MEM_OBJECT = -38
    INVALID_IMAGE_FORMAT_DESCRIPTOR = -39
    INVALID_IMAGE_SIZE = -40
    INVALID_PROGRAM_EXECUTABLE = -45
    INVALID_KERNEL = -48
    INVALID_ARG_INDEX = -49
    INVALID_ARG_VALUE = -50
    INVALID_ARG_SIZE = -51
    INVALID_KERNEL_ARGS = -52
    INVALID_WORK_GROUP_SIZE = -54
    INVALID_EVENT_WAIT_LIST = -57
    INVALID_EVENT = -58
    INVALID_OPERATION = -59
    INVALID_BUFFER_SIZE = -61
    INVALID_PROPERTY = -64
    INVALID_IMAGE_DESCRIPTOR = -65


class MemInfo(IntEnum):
    TYPE = 0x1100
    FLAGS = 0x1101
    SIZE = 0x1102
    HOST_PTR = 0x1103
    MAP_COUNT = 0x1104
    REFERENCE_COUNT = 0x1105
    CONTEXT = 0x1106
    ASSOCIATED_MEMOBJECT = 0x1107
    OFFSET = 0x1108
    USES_SVM_POINTER = 0x1109
    PROPERTIES = 0x110A


class MemType(IntEnum):
    BUFFER = 0x10F0
    IMAGE2D = 0x10F1
    IMAGE3D = 0x10F2
    IMAGE2D_ARRAY = 0x10F3
    IMAGE1D = 0x10F4
    IMAGE1D_ARRAY = 0x10F5
    IMAGE1D_BUFFER = 0x10F6


class EventInfo(IntEnum):
    COMMAND_QUEUE = 0x11D0
    COMMAND_TYPE = 0x11D1
    COMMAND_EXECUTION_STATUS = 0x11D3
    CONTEXT = 0x11D4


class ProfilingInfo(IntEnum):
    QUEUED = 0x1280
    SUBMIT = 0x1281
    START = 0x1282
    END = 0x1283
    COMPLETE = 0x1284


class DeviceQuery(IntEnum):
    MEM_BASE_ADDR_ALIGN = 0x1019
    PROFILING_TIMER_RESOLUTION = 0x1025
    QUEUE_PROPERTIES = 0x102A


class CommandType(IntEnum):
    NDRANGE_KERNEL = 0x11F0
    READ_BUFFER = 0x11F3
    WRITE_BUFFER = 0x11F4
    COPY_BUFFER = 0x11F5
    MAP_BUFFER = 0x11FB
    UNMAP_MEM_OBJECT = 0x11FD
    READ_BUFFER_RECT = 0x1201
    WRITE_BUFFER_RECT = 0x1202
    COPY_BUFFER_RECT = 0x1203
    MIGRATE_MEM_OBJECTS = 0x1206
    FILL_BUFFER = 0x1207


class Progress(IntEnum):
    COMPLETE = 0
    RUNNING = 1
    SUBMITTED = 2
    QUEUED = 3


class CreateType(IntEnum):
    REGION = 0x1220


C_PREFIXES: dict[type[Enum], str] = {
    MemFlag: "CL_MEM_",
    MapFlag: "CL_MAP_",
    MigrateFlag: "CL_MIGRATE_MEM_OBJECT_",
    QueueFlag: "CL_QUEUE_",
    Code: "CL_",
    MemInfo: "CL_MEM_",
    MemType: "CL_MEM_OBJECT_",
    EventInfo: "CL_EVENT_",
    ProfilingInfo: "CL_PROFILING_COMMAND_",
    DeviceQuery: "CL_DEVICE_",
    CommandType: "CL_COMMAND_",
    Progress: "CL_",
    CreateType: "CL_BUFFER_CREATE_TYPE_",
}

RESOURCE_CODES = frozenset({Code.MEM_OBJECT_ALLOCATION_FAILURE, Code.OUT_OF_RESOURCES, Code.OUT_OF_HOST_MEMORY})


def c_name(kind: type[Enum], value: int) -> str:
    """Spell `value` as a C expression, with a number for whatever has no name."""
    prefix = C_PREFIXES[kind]
    members = kind.__members__
    if not issubclass(kind, IntFlag):
        return next((prefix + name for name, member in members.items() if member.value == value), str(value))
    names = [prefix + name for name, member in members.items() if value & member.value]
    unnamed = int(value) & ~sum(member.value for member in members.values())
    return " | ".join([*names, hex(unnamed)] if unnamed else names) or "0"
