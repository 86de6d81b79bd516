"""OpenCL's C functions, from the ICD loader that pyopencl uses.

pyopencl's own wrappers check, retry and repair arguments, so they would hide what the driver does.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from typing import Any

import pyopencl

from pytest_clmem.model.errors import Unsupported
from pytest_clmem.model.signatures import SIGNATURES

Function = Callable[..., Any]

NUMBER_TYPES: dict[str, Any] = {
    "size": c_size_t,
    "int": c_int32,
    "Progress": c_int32,
    **dict.fromkeys(("bits", "MemFlag", "MapFlag", "MigrateFlag", "QueueFlag"), c_uint64),
    **dict.fromkeys(("uint", "bool", "CreateType", "MemInfo", "EventInfo", "ProfilingInfo", "DeviceQuery"), c_uint32),
}


class ImageDescription(ctypes.Structure):
    _fields_ = (
        ("type", c_uint32),
        *((name, c_size_t) for name in ("width", "height", "depth", "array_size", "row_pitch", "slice_pitch")),
        ("mip_levels", c_uint32),
        ("samples", c_uint32),
        ("buffer", c_void_p),
    )


@cache
def _library() -> ctypes.CDLL:
    # Opening libOpenCL by name would load a second loader beside the one inside pyopencl's wheel.
    return ctypes.CDLL(pyopencl._cl.__file__)


@cache
def c_function(name: str, returns: Any, *parameters: Any) -> Function:
    try:
        return ctypes.CFUNCTYPE(returns, *parameters)((name, _library()))
    except AttributeError:
        raise Unsupported(f"{name} in the OpenCL loader") from None


def recorded_function(name: str, platform: int) -> Function:
    """One of SIGNATURES; an extension's function is looked up on `platform`."""
    signature = SIGNATURES[name]
    returns = {"status": c_int32, "void": None}.get(signature.returns, c_void_p)
    parameters = [NUMBER_TYPES.get(kind, c_void_p) for kind in signature.kinds]
    if not name[-3:].isupper():
        return c_function(name, returns, *parameters)
    look_up = c_function("clGetExtensionFunctionAddressForPlatform", c_void_p, c_void_p, c_char_p)
    address = look_up(platform, name.encode())
    if not address:
        raise Unsupported(name)
    return ctypes.CFUNCTYPE(returns, *parameters)(address)
