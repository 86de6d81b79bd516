"""Which devices and which buffer flags the user asked for."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.flags import VALID_FLAGS, parse_flags
from pytest_clmem.model.text import one_line, table

_TYPES = ("cpu", "gpu", "accelerator", "custom")
_INDICES = re.compile(r"(\d{1,9}):(\d{1,9})")
_NO_DEVICE = (
    "No OpenCL device was found. Install a driver (on Debian or Ubuntu: apt install pocl-opencl-icd), "
    "or point OCL_ICD_VENDORS at one."
)


def select_devices(specs: Sequence[str], devices: Sequence[DeviceInfo], notes: Sequence[str] = ()) -> list[DeviceInfo]:
    """The devices that match any spec. `notes` say which drivers could not be listed."""
    if not devices:
        raise BadInput("\n".join([_NO_DEVICE, *notes]))
    chosen: set[DeviceInfo] = set()
    for spec in specs:
        # A name may itself hold a comma.
        for part in [spec] if _matching(spec, devices) else spec.split(","):
            found = _matching(part, devices)
            if not found:
                problem = f"No device matches {part.strip()!r}. The devices are:"
                raise BadInput("\n".join([problem, *device_table(devices), *notes]))
            chosen.update(found)
    return [device for device in devices if device in chosen]


def device_table(devices: Sequence[DeviceInfo]) -> list[str]:
    rows = [
        [
            f"{device.platform_index}:{device.device_index}",
            device.label,
            "{}.{}".format(*device.version),
            *map(one_line, (device.platform, device.driver_version, device.name)),
        ]
        for device in devices
    ]
    return table([["P:D", "label", "OpenCL", "platform", "driver", "device"], *rows])


def device_title(device: DeviceInfo) -> str:
    return one_line(f"{device.label}: {device.name} ({device.platform}, driver {device.driver_version})")


def select_flags(specs: Sequence[str]) -> set[int]:
    """The valid combinations that hold all the flags of any one spec, such as "USE_HOST_PTR+READ_ONLY"."""
    chosen: set[int] = set()
    for spec in specs:
        if spec.casefold() == "default":
            chosen.add(0)
            continue
        wanted = parse_flags(re.split(r"[+|]", spec))
        found = {int(flags) for flags in VALID_FLAGS if flags & wanted == wanted}
        if not found:
            raise BadInput(f"No valid buffer has all of {spec}. To run either, put a comma between them.")
        chosen |= found
    return chosen


def _matching(spec: str, devices: Sequence[DeviceInfo]) -> list[DeviceInfo]:
    word = spec.strip().casefold()
    if word == "all":
        return list(devices)
    if word in _TYPES:
        return [device for device in devices if device.type == word]
    if indices := _INDICES.fullmatch(word):
        place = (int(indices[1]), int(indices[2]))
        return [device for device in devices if (device.platform_index, device.device_index) == place]
    return [device for device in devices if word and _is_named(word, device)]


def _is_named(word: str, device: DeviceInfo) -> bool:
    if word in (device.label, device.label.partition(".")[0]):
        return True
    return word in device.name.casefold() or word in device.platform.casefold()
