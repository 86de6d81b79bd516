"""The C names of numbers in a record."""

from __future__ import annotations

from enum import Enum

from pytest_clmem.model.constants import (
    C_PREFIXES,
    Code,
    CommandType,
    DeviceQuery,
    EventInfo,
    MemFlag,
    MemInfo,
    MemType,
    Progress,
    QueueFlag,
    c_name,
)
from pytest_clmem.model.sharing import UsmInfo, UsmType
from pytest_clmem.opencl.calls import UNWRITTEN

KINDS = {kind.__name__: kind for kind in C_PREFIXES}

_ANSWERS: dict[int, type[Enum]] = {
    MemInfo.TYPE: MemType,
    MemInfo.FLAGS: MemFlag,
    EventInfo.COMMAND_TYPE: CommandType,
    EventInfo.COMMAND_EXECUTION_STATUS: Progress,
    DeviceQuery.QUEUE_PROPERTIES: QueueFlag,
}
# Values that OpenCL gives to one name only, whichever call they are for.
_UNIQUE = {
    **{member.value: f"CL_MEM_ALLOC_{member.name}_INTEL" for member in UsmInfo},
    **{member.value: f"CL_MEM_TYPE_{member.name}_INTEL" for member in UsmType},
    **dict(enumerate(("CL_R", "CL_A", "CL_RG", "CL_RA", "CL_RGB", "CL_RGBA", "CL_BGRA"), 0x10B0)),
    **dict(enumerate(("CL_SNORM_INT8", "CL_SNORM_INT16", "CL_UNORM_INT8", "CL_UNORM_INT16"), 0x10D0)),
    **dict(enumerate(("CL_UNSIGNED_INT8", "CL_UNSIGNED_INT16", "CL_UNSIGNED_INT32"), 0x10DA)),
}


def symbol(value: int) -> str:
    return _UNIQUE.get(value, hex(value) if value > 255 else str(value))


def code(value: int) -> str:
    return "NO_CODE" if value == UNWRITTEN else c_name(Code, value)


def answer(query: int | None, value: int) -> str | None:
    """The name of a value that this query can give."""
    if query == UsmInfo.TYPE:
        return symbol(value)
    return c_name(_ANSWERS[query], value) if query in _ANSWERS else None
