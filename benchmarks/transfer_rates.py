"""Compare our bandwidth at 256 MiB with a reference, in turns, against the least share of it that we accept.

python benchmarks/transfer_rates.py cuda     # pinned memory on an NVIDIA GPU, against CUDA's own copy
python benchmarks/transfer_rates.py clpeak   # ordinary memory on PoCL, against clpeak
"""

import ctypes
import os
import re
import subprocess
import sys
import time
from statistics import median

from runs import run_suite

SIZE, TURNS = 256 << 20, 7
# clpeak moves half of the largest allocation, which is a quarter of this many GiB.
POCL_LIMIT = {"POCL_MEMORY_LIMIT": "2"}


def cuda_rates() -> dict[str, float]:
    cuda = ctypes.CDLL("libcuda.so.1")
    context, host, device, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_size_t(SIZE)

    def call(name: str, *arguments: object) -> None:
        if status := getattr(cuda, name)(*arguments):
            sys.exit(f"{name} gave {status}.")

    def rate(name: str, *ends: object) -> float:
        started = time.perf_counter()
        call(name, *ends, size)
        call("cuCtxSynchronize")
        return SIZE / (time.perf_counter() - started) / 1e9

    call("cuInit", 0)
    call("cuCtxCreate_v2", ctypes.byref(context), 0, 0)
    call("cuMemAllocHost_v2", ctypes.byref(host), size)
    call("cuMemAlloc_v2", ctypes.byref(device), size)
    ctypes.memset(host, 1, SIZE)
    copies = {"write": ("cuMemcpyHtoD_v2", device, host), "read": ("cuMemcpyDtoH_v2", host, device)}
    rates = {operation: median([rate(*copy) for _ in range(8)][1:]) for operation, copy in copies.items()}
    call("cuCtxDestroy_v2", context)
    return rates


def clpeak_rates() -> dict[str, float]:
    command = ["clpeak", "-p", "0", "-d", "0", "--transfer-bandwidth"]
    said = subprocess.run(command, env=os.environ | POCL_LIMIT, capture_output=True, text=True, check=True).stdout
    return {name.lower(): float(rate) for name, rate in re.findall(r"enqueue(Write|Read)Buffer +: ([\d.]+)", said)}


def our_rates(device: str, memory: str) -> dict[str, float]:
    row = f"storage:default-host:{memory}-size:256MiB"
    chosen = "suites/test_timings.py", f"--clmem-device={device}", "-k", row
    timings = run_suite(*chosen, variables=POCL_LIMIT)["devices"][0]["timings"]
    return {timing["operation"]: timing["gb_per_s"] for timing in timings}


REFERENCES = {"cuda": (cuda_rates, "gpu", "pinned", 0.97), "clpeak": (clpeak_rates, "pocl", "ordinary", 0.95)}


def main() -> int:
    if sys.argv[1:] not in [[name] for name in REFERENCES]:
        sys.exit(__doc__)
    reference, device, memory, least = REFERENCES[sys.argv[1]]
    turns = [(our_rates(device, memory), reference()) for _ in range(TURNS)]
    shares = []
    for operation in ("write", "read"):
        ours, theirs = (median(turn[side][operation] for turn in turns) for side in (0, 1))
        shares.append(ours / theirs)
        print(
            f"{operation}: ours {ours:.1f} GB/s, {sys.argv[1]} {theirs:.1f} GB/s: {shares[-1]:.3f} (at least {least})"
        )
    return int(min(shares) < least)


if __name__ == "__main__":
    sys.exit(main())
