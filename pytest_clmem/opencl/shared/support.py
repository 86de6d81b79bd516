"""Which kinds of shared memory a device has. These queries are no part of a case's record."""

from __future__ import annotations

from ctypes import byref, c_uint64

from pytest_clmem.model.devices import CAPABILITIES
from pytest_clmem.model.errors import Unsupported
from pytest_clmem.model.sharing import Sharing, UsmAccess, UsmCapability
from pytest_clmem.opencl.rig import Rig

_SVM_NEEDS = {
    Sharing.SVM_COARSE: ("svm-coarse",),
    Sharing.SVM_FINE: ("svm-fine",),
    Sharing.SVM_ATOMICS: ("svm-fine", "svm-atomics"),
    Sharing.SVM_SYSTEM: ("svm-system",),
}
# Each kind's name, and the queries of which any one can grant it.
_USM_NEEDS = {
    Sharing.USM_HOST: ("host USM", (UsmCapability.HOST,)),
    Sharing.USM_DEVICE: ("device USM", (UsmCapability.DEVICE,)),
    Sharing.USM_SHARED: ("shared USM", (UsmCapability.SINGLE_DEVICE_SHARED, UsmCapability.CROSS_DEVICE_SHARED)),
    Sharing.USM_CROSS_DEVICE: ("cross-device shared USM", (UsmCapability.CROSS_DEVICE_SHARED,)),
    Sharing.USM_SYSTEM: ("shared system USM", (UsmCapability.SHARED_SYSTEM,)),
}


def missing(rig: Rig, kind: Sharing) -> str | None:
    """What the device would need for this kind of memory, or None if it has it."""
    for capability in _SVM_NEEDS.get(kind, ("usm",)):
        if not rig.info.has(capability):
            return CAPABILITIES[capability]
    if kind.is_svm or usm_access(rig, kind) & UsmAccess.ACCESS:
        return None
    return _USM_NEEDS[kind][0]


def demand(rig: Rig, kind: Sharing, *, concurrent: bool = False) -> None:
    """With `concurrent`, the host must also be allowed to touch USM while the device does."""
    if lacking := missing(rig, kind):
        raise Unsupported(lacking)
    if concurrent and not kind.is_svm and not usm_access(rig, kind) & UsmAccess.CONCURRENT_ACCESS:
        raise Unsupported(f"concurrent access to {_USM_NEEDS[kind][0]}")


def usm_access(rig: Rig, kind: Sharing) -> int:
    """The UsmAccess bits that the device reports for a kind of USM."""
    key = f"access to {kind.name}"
    if key not in rig.notes:
        bits = 0
        for query in _USM_NEEDS[kind][1]:
            answer = c_uint64()
            rig.function("clGetDeviceInfo")(rig.device.int_ptr, query, 8, byref(answer), None)
            bits |= answer.value
        rig.notes[key] = bits
    return int(rig.notes[key])


def usm_version(rig: Rig) -> tuple[int, int]:
    """The extension's own version. Devices before OpenCL 3.0 cannot say, and count as the first."""
    listed = rig.device.extensions_with_version if rig.info.version >= (3, 0) else ()
    packed = next((each.version for each in listed if each.name == CAPABILITIES["usm"]), 1 << 22)
    return packed >> 22, packed >> 12 & 0x3FF


def largest_type(rig: Rig) -> int:
    """The size of the device's largest data type, which bounds alignments and fill patterns."""
    return 128 if rig.info.full_profile or rig.info.has("int64") else 64
