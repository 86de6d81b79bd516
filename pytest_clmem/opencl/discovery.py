"""Lists devices without loading a driver here: each is asked in a process of its own, since one may crash."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.errors import DeviceUnusable
from pytest_clmem.model.text import ending, one_line
from pytest_clmem.opencl.icds import driver_libraries, write_vendors

if TYPE_CHECKING:
    from pytest_clmem.opencl.rig import Rig

LISTING_SECONDS = 20.0

_Platform = list[dict[str, Any]]  # its devices, as `probe.describe` has them
_SHORT_NAMES = {"portable": "pocl"}


class Home(NamedTuple):
    icd: str  # the driver's library; "" when only the loader knows where its drivers are
    twin: int  # which of the library's platforms that look alike


@dataclass
class Listing:
    devices: list[DeviceInfo] = field(default_factory=list)
    homes: dict[str, Home] = field(default_factory=dict)  # by label
    failures: list[str] = field(default_factory=list)  # a sentence for each driver that could not be listed
    _scratch: TemporaryDirectory[str] = field(default_factory=lambda: TemporaryDirectory(prefix="clmem-"))

    def vendors(self, libraries: Iterable[str]) -> str:
        """A folder that registers just these drivers, for `icds.show_only`; "" if they have no names."""
        named = [library for library in dict.fromkeys(libraries) if library]
        if not named:
            return ""
        folder = self.new_folder()
        write_vendors(folder, named)
        return str(folder)

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self._scratch.name))

    def close(self) -> None:
        self._scratch.cleanup()


def discover(seconds: float = LISTING_SECONDS, meanwhile: Callable[[], object] = lambda: None) -> Listing:
    listing = Listing()
    found: list[tuple[_Platform, Home]] = []
    with ExitStack() as stack:
        probes = [_Probe(listing, library, stack) for library in driver_libraries() or [""]]
        meanwhile()
        deadline = time.monotonic() + seconds
        for probe in probes:
            earlier = [platform for platform, _ in found]
            twins: Counter[tuple[str, str]] = Counter()
            for platform in filter(None, probe.result(deadline, seconds)):
                looks = platform[0]["platform"], platform[0]["platform_version"]
                if platform not in earlier:  # or it is the same driver under another name
                    found.append((platform, Home(probe.icd, twins[looks])))
                twins[looks] += 1
    _number(listing, sorted(found, key=lambda entry: _rank(entry[0]), reverse=True))
    return listing


def open_rig(info: DeviceInfo, twin: int = 0) -> Rig:
    """Load the driver into this process."""
    from pytest_clmem.opencl.probe import devices_of, platforms
    from pytest_clmem.opencl.rig import Rig

    looks = info.platform, info.platform_version
    alike = [devices_of(each) for each in platforms() if (each.name.strip(), each.version.strip()) == looks]
    try:
        return Rig(info, list(filter(None, alike))[twin][info.device_index], twin)
    except IndexError:
        raise DeviceUnusable("The driver no longer lists the device.") from None


class _Probe:
    def __init__(self, listing: Listing, library: str, stack: ExitStack) -> None:
        self.icd = library
        self._listing = listing
        self._folder = listing.new_folder()
        arguments = [listing.vendors([library]), str(self._folder / "result")]
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "pytest_clmem.opencl.probe", *arguments],
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # NumPy's idle threads spin while it starts
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        stack.callback(self._stop)

    def result(self, deadline: float, seconds: float) -> list[_Platform]:
        try:
            how = ending(self._process.wait(max(deadline - time.monotonic(), 0)))
        except subprocess.TimeoutExpired:
            how = f"no answer in {seconds:g} s"
        with suppress(OSError, ValueError):
            return list(json.loads((self._folder / "result").read_text()))
        said = (self._folder / "log").read_text(errors="replace").strip().splitlines()[-1:]
        driver = f"The driver {Path(self.icd).name}" if self.icd else "The OpenCL loader"
        self._listing.failures.append(one_line(f"{driver} failed while listing devices: {'; '.join([how, *said])}."))
        return []

    def _stop(self) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()


def _rank(platform: _Platform) -> tuple[int, int, int]:
    """The order of the usual loader, so that indices mostly agree with other tools."""
    types = Counter(device["type"] for device in platform)
    return types["gpu"], types["cpu"], len(platform)


def _number(listing: Listing, found: list[tuple[_Platform, Home]]) -> None:
    taken: Counter[str] = Counter()
    for platform_index, (platform, home) in enumerate(found):
        for device_index, device in enumerate(platform):
            word = [*re.findall("[a-z0-9]+", device["platform"].lower()), "opencl"][0][:16]
            stem = f"{_SHORT_NAMES.get(word, word)}.{device['type']}"
            label = f"{stem}{taken[stem]}"
            taken[stem] += 1
            place = {"label": label, "platform_index": platform_index, "device_index": device_index}
            listing.devices.append(DeviceInfo.from_plain(device | place))
            listing.homes[label] = home
