"""The test driver: an OpenCL layer with legal modes and planted faults (docs/test-driver.md)."""

import fcntl
import functools
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).parent
LIBRARY = SOURCES.parents[1] / "build" / "libclmem_test_driver.so"

_ROW = re.compile(
    r'^FAULT\("(?P<name>[^"]+)", "(?P<rule>[^"]+)", (?P<kind>\w+), "(?P<mode>[^"]*)",'
    r'[^"]+"(?P<description>[^"]+)"\)$',
    re.MULTILINE,
)


@dataclass(frozen=True)
class Fault:
    name: str
    rule: str
    kind: str  # data, ordering, pointer, query, error, crash or hang
    mode: str  # the legal modes that it switches on; alone, they are the same driver without the fault
    description: str
    table: str


FAULTS = {
    row["name"]: Fault(**row.groupdict(), table=table.stem)
    for table in sorted(SOURCES.glob("faults/*.def"))
    for row in _ROW.finditer(table.read_text())
}


@functools.cache
def build():
    """Build the layer if it is stale, and return its path."""
    LIBRARY.parent.mkdir(exist_ok=True)
    with LIBRARY.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        made = subprocess.run(["make", "-s", "-C", SOURCES], capture_output=True, text=True)
    if made.returncode:
        raise RuntimeError(f"the test driver does not build:\n{made.stdout}{made.stderr}")
    return LIBRARY


def environment(mode="", fault="", *, platform_name=None, device_name=None, driver_version=None):
    """The variables to add to a process's environment to run it on the test driver."""
    if fault and fault not in FAULTS:
        raise ValueError(f"no planted fault is called {fault!r}")
    variables = {
        "OPENCL_LAYERS": str(build()),
        "CLMEM_TEST_MODE": mode,
        "CLMEM_TEST_FAULT": fault,
        "CLMEM_TEST_PLATFORM_NAME": platform_name,
        "CLMEM_TEST_DEVICE_NAME": device_name,
        "CLMEM_TEST_DRIVER_VERSION": driver_version,
    }
    return {name: value for name, value in variables.items() if value is not None}
