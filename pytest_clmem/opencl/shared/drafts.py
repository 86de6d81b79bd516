"""Legal SVM and USM calls that have not been made yet, and the queries."""

from __future__ import annotations

from enum import Enum
from typing import Any

from pytest_clmem.model.constants import MapFlag, MigrateFlag
from pytest_clmem.model.errors import Violation
from pytest_clmem.model.record import Operand, Pointer
from pytest_clmem.model.sharing import UsmInfo
from pytest_clmem.opencl.calls import UNWRITTEN, WrongCode
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.drafts import Draft
from pytest_clmem.opencl.host import address_of, loaded


class PointerCommand(Enum):
    """Every command on shared memory but a kernel."""

    SVM_MEMCPY = "clEnqueueSVMMemcpy", 0x120A, (2, 0)
    SVM_FILL = "clEnqueueSVMMemFill", 0x120B, (2, 0)
    SVM_MAP = "clEnqueueSVMMap", 0x120C, (2, 0)
    SVM_UNMAP = "clEnqueueSVMUnmap", 0x120D, (2, 0)
    SVM_MIGRATE = "clEnqueueSVMMigrateMem", 0x120E, (2, 1)
    USM_FILL = "clEnqueueMemFillINTEL", 0x4204, (1, 2)
    USM_MEMCPY = "clEnqueueMemcpyINTEL", 0x4205, (1, 2)
    USM_MIGRATE = "clEnqueueMigrateMemINTEL", 0x4206, (1, 2)

    def __init__(self, function: str, event_type: int, since: tuple[int, int]) -> None:
        self.function = function
        self.event_type = event_type
        self.since = since


def pointer_draft(case: Case, command: PointerCommand, memory: Pointer) -> Draft:
    """A command on the 64 bytes at `memory`; a memcpy goes to host memory. An unmap is legal only after a map."""
    args: dict[str, Any] = {"queue": case.queue.name, "ptr": memory, "size": 64}
    if command.name.endswith("MEMCPY"):
        args |= {"source": memory, "target": case.host.allocate(64).at()}
    elif command.name.endswith("FILL"):
        args |= {"pattern": case.host.allocate(256).at(), "pattern_size": 4}
    elif command.name.endswith("MIGRATE"):
        args |= {"count": 1, "ptrs": (memory,), "sizes": (64,), "flags": MigrateFlag.HOST}
    else:
        args["flags"] = MapFlag.READ
    return Draft(case, command.function, **args)


def must_not_allocate(request: Draft, *codes: int) -> None:
    """The driver has to answer NULL, and with one of `codes` if the call has a code."""
    try:
        request.must_fail(*codes or (UNWRITTEN,))
    except WrongCode as wrong:
        if codes:
            raise
        raise Violation(wrong.kind, f"{request.op} gave memory, not NULL") from None
    request.case.host.require(address_of((str(request.result), 0)), "==", 0, "a refused allocation is NULL")


def usm_query_draft(case: Case, pointer: Pointer | None, name: UsmInfo) -> Draft:
    """A query whose `value` and `size_ret` point to bytes that are no plausible answer."""
    value, size_ret = (case.host.holding(case.host.fresh(8), 8).at() for _ in range(2))
    args = {"ptr": pointer, "name": int(name), "size": name.size, "value": value, "size_ret": size_ret}
    return Draft(case, "clGetMemAllocInfoINTEL", context=case.context.name, **args)


def usm_info(case: Case, pointer: Pointer | None, name: UsmInfo) -> Operand:
    """Ask about the allocation that `pointer` lies in, and check the length of the answer."""
    query = usm_query_draft(case, pointer, name)
    query.make()
    what = f"CL_MEM_ALLOC_{name.name}_INTEL has the size of a {name.c_type}"
    case.host.require(loaded(query.args["size_ret"], "size_t"), "==", name.size, what)
    return loaded(query.args["value"], name.c_type)
