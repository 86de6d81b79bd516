"""Which driver libraries the ICD loader would open, and showing it only some of them."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

_SYSTEM_VENDORS = "/etc/OpenCL/vendors"


def driver_libraries() -> list[str]:
    """Each library once, named as it would be given to dlopen."""
    names = [name for name in os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep) if name]
    names += _registered()
    return list({os.path.realpath(name) if os.sep in name else name: name for name in names}.values())


def is_loaded(library: str) -> bool:
    try:
        ctypes.CDLL(library, mode=os.RTLD_NOLOAD | os.RTLD_LAZY)
    except OSError:
        return False
    return True


def write_vendors(folder: Path, libraries: Iterable[str]) -> None:
    for number, library in enumerate(libraries):
        (folder / f"{number}.icd").write_bytes(os.fsencode(library) + b"\n")


def show_only(vendors: str) -> None:
    """Hide all other drivers from this process, which has imported pyopencl but not yet called it."""
    os.environ["OCL_ICD_VENDORS"] = vendors
    for name in ("OCL_ICD_FILENAMES", "PYOPENCL_HOME"):
        os.environ.pop(name, None)


def _registered() -> Iterator[str]:
    system = Path(os.environ.get("OPENCL_VENDOR_PATH") or _SYSTEM_VENDORS)
    chosen = os.environ.get("OCL_ICD_VENDORS")
    if chosen and not Path(chosen).is_dir():
        if not chosen.endswith(".icd"):
            yield chosen
        else:
            yield from _named_in(Path(chosen) if Path(chosen).exists() else system / chosen)
        return
    folders = [Path(chosen) if chosen else system]
    if not chosen and Path(sys.prefix, "conda-meta").is_dir():
        folders.append(Path(sys.prefix, "etc/OpenCL/vendors"))
    for folder in folders:
        for icd in sorted(folder.glob("*.icd")):
            yield from _named_in(icd)
    # Driver wheels put themselves beside pyopencl's own loader.
    if (pyopencl := find_spec("pyopencl")) and pyopencl.origin:
        wheels = Path(pyopencl.origin).with_name(".libs")
        for icd in sorted(wheels.glob("*.icd")):
            yield from (str(wheels / name) if (wheels / name).exists() else name for name in _named_in(icd))


def _named_in(icd: Path) -> list[str]:
    try:
        return [os.fsdecode(line.strip()) for line in icd.read_bytes().splitlines()[:1] if line.strip()]
    except OSError:
        return []
