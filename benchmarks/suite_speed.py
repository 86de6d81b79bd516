"""Time the suite on PoCL, and sample the memory of all its processes together (Linux).

    python scripts/driver.py run pocl-3.1 python benchmarks/suite_speed.py

Memory is the proportional set size, which counts a shared page once. Each time is the median of three runs.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from runs import suite_command

SHARED = [f"suites/test_{name}.py" for name in ("images", "svm", "usm", "errors_images", "errors_shared")]
BUFFERS = ["--benchmark-skip", *(f"--deselect={path}" for path in SHARED)]
CORE_RULES = "CREATE FLAG USEHOST COPYHOST ALLOCHOST HOST SUB MAP MAPCOUNT UNMAP MIGRATE ERR-MAP ERR-UNMAP ERR-MIGRATE"
CORE = [f"--clmem-rule={start}-*" for start in CORE_RULES.split()]
# Arguments, whether the kernel cache is cold, and the most seconds and megabytes.
RUNS = {
    "flags, host pointers, maps and migration, warm": (CORE, False, 12, 500),
    "flags, host pointers, maps and migration, cold": (CORE, True, 20, 500),
    "buffers and sequences, warm": (BUFFERS, False, 15, 500),
    "buffers and sequences, cold": (BUFFERS, True, 25, 500),
    "with images, SVM and USM, warm": (["--benchmark-skip"], False, 20, 500),
    "timings and profile": (["suites/test_timings.py"], False, 20, 1500),
}


def megabytes(pid: int) -> float:
    total = 0.0
    with suppress(OSError, IndexError):
        total = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024 / 1e6
        total += sum(megabytes(int(child)) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return total


def run(arguments: list[str], cache: str, sampling: bool = False) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = suite_command("--clmem-device=all", "--clmem-baseline=bundled", *arguments)
        started, peak = time.perf_counter(), 0.0
        variables = os.environ | {"POCL_CACHE_DIR": cache or folder}
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL)
        while sampling and process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.02)
        if process.wait():
            sys.exit(f"The gate was red: {' '.join(command)}")
        return time.perf_counter() - started, peak


def main() -> int:
    over = 0
    with tempfile.TemporaryDirectory() as warm:
        for name, (arguments, cold, most_seconds, most_megabytes) in RUNS.items():
            cache = "" if cold else warm
            if not cold:
                run(arguments, cache)
            seconds = median(run(arguments, cache)[0] for _ in range(3))
            peak = run(arguments, cache, sampling=True)[1]
            print(f"{name}: {seconds:.1f} s (limit {most_seconds}), {peak:.0f} MB (limit {most_megabytes})", flush=True)
            over += seconds > most_seconds or peak > most_megabytes
    return int(bool(over))


if __name__ == "__main__":
    sys.exit(main())
