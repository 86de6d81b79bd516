"""The calls that allocate and free SVM and USM."""

from __future__ import annotations

from functools import partial
from typing import Any

from pytest_clmem.model.constants import MemFlag
from pytest_clmem.model.errors import IllegalUse, Inconclusive, Violation
from pytest_clmem.model.flags import KERNEL_ACCESS
from pytest_clmem.model.record import Pointer
from pytest_clmem.model.shapes import PAGE
from pytest_clmem.model.sharing import USM_FLAGS_PROPERTY, Sharing
from pytest_clmem.opencl.calls import Refused
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.drafts import Draft
from pytest_clmem.opencl.shared.support import demand, largest_type

_SVM_FLAGS = {
    Sharing.SVM_COARSE: 0,
    Sharing.SVM_FINE: int(MemFlag.SVM_FINE_GRAIN_BUFFER),
    Sharing.SVM_ATOMICS: int(MemFlag.SVM_FINE_GRAIN_BUFFER | MemFlag.SVM_ATOMICS),
}
_USM_FUNCTIONS = {
    Sharing.USM_HOST: "clHostMemAllocINTEL",
    Sharing.USM_DEVICE: "clDeviceMemAllocINTEL",
    Sharing.USM_SHARED: "clSharedMemAllocINTEL",
    Sharing.USM_CROSS_DEVICE: "clSharedMemAllocINTEL",
}
# clSVMAlloc has no error code. Up to this size, a NULL from it is taken for a refusal and not for a lack of room.
_ALWAYS_FITS = 16 << 20


def allocation_draft(case: Case, kind: Sharing, size: int = 256, flags: int = 0, alignment: int = 0) -> Draft:
    """The call that allocates, whether or not the device has the kind. `flags` are MemFlag or UsmFlag bits."""
    args: dict[str, Any] = {"context": case.context.name, "size": size, "alignment": alignment}
    if kind.is_svm:
        return Draft(case, "clSVMAlloc", flags=int(flags) | _SVM_FLAGS[kind], **args)
    device = None if kind is Sharing.USM_CROSS_DEVICE else case.context.device()
    properties = (USM_FLAGS_PROPERTY, int(flags), 0) if flags else None
    return Draft(case, _USM_FUNCTIONS[kind], device=device, properties=properties, **args)


def reserve(case: Case, kind: Sharing, size: int, flags: int = 0, alignment: int = 0) -> Pointer:
    """Memory with undefined contents, which is freed when the case ends."""
    demand(case.rig, kind)
    _check_request(case, kind, size, flags, alignment)
    if kind.is_system:
        # Off a page boundary, as memory from malloc usually is.
        return case.host.allocate(size, PAGE, largest_type(case.rig)).at()
    request, name = allocation_draft(case, kind, size, flags, alignment), case.calls.new_name(kind.family)
    try:
        case.calls.call(request.op, *request.args.values(), creates=name)
    except Refused:
        if not kind.is_svm:
            raise
        if size > _ALWAYS_FITS:
            raise Inconclusive(f"clSVMAlloc found no room for {size} bytes.") from None
        raise Violation("refused", "clSVMAlloc refused a legal call with NULL") from None
    case.ledger.releases[name] = partial(free, case, kind, name)
    return name, 0


def free(case: Case, kind: Sharing, name: str, blocking: bool = False) -> None:
    del case.ledger.releases[name]
    op = "clSVMFree" if kind.is_svm else "clMemBlockingFreeINTEL" if blocking else "clMemFreeINTEL"
    case.calls.call(op, case.context.name, (name, 0))


def _check_request(case: Case, kind: Sharing, size: int, flags: int, alignment: int) -> None:
    if not 0 < size <= case.device.max_alloc:
        raise IllegalUse(f"An allocation here has 1 to {case.device.max_alloc} bytes, not {size}.")
    if kind.is_svm and flags not in KERNEL_ACCESS:
        raise IllegalUse("The flags of SVM memory are one of READ_WRITE, WRITE_ONLY and READ_ONLY, or none.")
    if alignment & (alignment - 1) or not 0 <= alignment <= largest_type(case.rig):
        raise IllegalUse(f"An alignment here is 0 or a power of two up to {largest_type(case.rig)}, not {alignment}.")
