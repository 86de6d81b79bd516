"""Measure what timing a call adds to it, against the limit of 5 microseconds.

    python benchmarks/call_overhead.py

The call is clFinish on an idle queue, which wakes no thread. Bare, it is made from a loop in C.
"""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from pytest_clmem.model.journal import Journal
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.discovery import discover, open_rig
from pytest_clmem.opencl.timing.scripts import Script
from pytest_clmem.opencl.timing.stopwatch import Stopwatch

CALLS, MOST_SECONDS = 20_000, 5e-6
LOOP = "void repeat(int (*call)(void *), void *queue, int count) { while (count--) call(queue); }"


def bare_seconds(case: Case) -> float:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "loop.so")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", library], input=LOOP.encode(), check=True)
        repeat = ctypes.CDLL(str(library)).repeat
    finish, queue = case.rig.function("clFinish"), ctypes.c_void_p(case.calls.values[case.queue.name])
    return Stopwatch().lap(lambda: repeat(finish, queue, CALLS)).wall / CALLS


def main() -> int:
    listing = discover()
    listing.close()
    case = Case(open_rig(listing.devices[0]), Journal())
    stopwatch = Stopwatch()
    timed = median(stopwatch.time(Script(case.default_queue).finish()).wall for _ in range(CALLS))
    bare = bare_seconds(case)
    print(f"{case.device.label}: bare {bare * 1e6:.2f} µs, timed {timed * 1e6:.2f} µs: {(timed - bare) * 1e6:.2f} more")
    return int(timed - bare > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
