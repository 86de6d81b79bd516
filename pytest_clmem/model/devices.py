"""What is known about a device without loading its driver."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

CAPABILITIES = {
    "images": "images",
    "image-from-buffer": "2D images over buffers",
    "out-of-order": "out-of-order queues",
    "int64": "64-bit integers",
    "two-devices": "a second device or sub-devices",
    "svm-coarse": "coarse-grain SVM",
    "svm-fine": "fine-grain buffer SVM",
    "svm-system": "fine-grain system SVM",
    "svm-atomics": "SVM atomics",
    "usm": "cl_intel_unified_shared_memory",
}


@dataclass(frozen=True)
class DeviceInfo:
    label: str  # names the device in case ids; the same on another CPU model, such as "pocl.cpu0"
    platform_index: int
    device_index: int
    name: str
    vendor: str
    type: str  # "cpu", "gpu", "accelerator" or "custom"
    platform: str
    platform_version: str
    device_version: str
    driver_version: str
    version: tuple[int, int]  # the lower of the platform's and the device's
    full_profile: bool
    capabilities: tuple[str, ...]  # keys of CAPABILITIES
    extensions: tuple[str, ...]
    base_align: int  # in bytes
    max_alloc: int
    global_memory: int
    host_unified_memory: bool | None

    @classmethod
    def from_plain(cls, fields: dict[str, Any]) -> DeviceInfo:
        """From `dataclasses.asdict`, perhaps by way of JSON."""
        values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
        return cls(**values)

    def has(self, capability: str) -> bool:
        return capability in self.capabilities or capability in self.extensions
