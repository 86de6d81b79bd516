"""Describes the devices of the drivers in this process. As a program: probe VENDORS-FOLDER RESULT-FILE."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pyopencl as cl

from pytest_clmem.opencl.icds import show_only

T = TypeVar("T")

_TYPES = {cl.device_type.GPU: "gpu", cl.device_type.CPU: "cpu", cl.device_type.ACCELERATOR: "accelerator"}
_SVM_BITS = {"svm-coarse": 1, "svm-fine": 2, "svm-system": 4, "svm-atomics": 8}


def platforms() -> list[cl.Platform]:
    found: list[cl.Platform] = _ask(cl.get_platforms, [])
    return list({platform.int_ptr: platform for platform in found}.values())


def devices_of(platform: cl.Platform) -> list[cl.Device]:
    found: list[cl.Device] = _ask(platform.get_devices, [])
    return list({device.int_ptr: device for device in found}.values())


def describe(platform: cl.Platform, device: cl.Device) -> dict[str, Any]:
    """The fields of a DeviceInfo, less its label and indices."""
    version = min(_version(platform.version), _version(device.version))
    return {
        "name": device.name.strip(),
        "vendor": device.vendor.strip(),
        "type": next((name for bit, name in _TYPES.items() if device.type & bit), "custom"),
        "platform": platform.name.strip(),
        "platform_version": platform.version.strip(),
        "device_version": device.version.strip(),
        "driver_version": device.driver_version.strip(),
        "version": version,
        "full_profile": device.profile == "FULL_PROFILE",
        "capabilities": [name for name, has in _capabilities(platform, device, version).items() if has],
        "extensions": device.extensions.split(),
        "base_align": max(device.mem_base_addr_align // 8, 1),
        "max_alloc": device.max_mem_alloc_size,
        "global_memory": device.global_mem_size,
        "host_unified_memory": _ask(lambda: bool(device.host_unified_memory), None),
    }


def _capabilities(platform: cl.Platform, device: cl.Device, version: tuple[int, int]) -> dict[str, object]:
    extensions = device.extensions.split()
    svm = _ask(lambda: device.svm_capabilities, 0) if version >= (2, 0) else 0
    splits = version >= (1, 2) and _ask(lambda: _splits_in_two(device), False)
    return {
        "images": device.image_support,
        "image-from-buffer": device.image_support and (version[0] == 2 or "cl_khr_image2d_from_buffer" in extensions),
        "out-of-order": device.queue_properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE,
        "int64": device.profile == "FULL_PROFILE" or "cles_khr_int64" in extensions,
        "two-devices": splits or sum(other.available for other in devices_of(platform)) > 1,
        **{name: svm & bit for name, bit in _SVM_BITS.items()},
        "usm": "cl_intel_unified_shared_memory" in extensions,
    }


def _splits_in_two(device: cl.Device) -> bool:
    parts = min(device.partition_max_sub_devices, device.max_compute_units)
    ways: Any = device.partition_properties
    return parts > 1 and cl.device_partition_property.EQUALLY in ways


def _version(text: str) -> tuple[int, int]:
    found = re.search(r"(\d+)\.(\d+)", text)
    return (int(found[1]), int(found[2])) if found else (1, 0)


def _ask(question: Callable[[], T], otherwise: T) -> T:
    try:
        return question()
    except cl.Error:
        return otherwise


if __name__ == "__main__":
    vendors, result = sys.argv[1:]
    if vendors:
        show_only(vendors)
    try:
        found = [[describe(platform, device) for device in devices_of(platform)] for platform in platforms()]
    except cl.Error as error:
        print(error, flush=True)
        os._exit(1)
    Path(result).write_text(json.dumps(found))
    os._exit(0)  # a driver's exit handlers can hang
