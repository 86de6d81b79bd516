#!/usr/bin/env python3
"""Run a command on this machine's OpenCL devices, first bringing a CPU driver if none of them works.

Run it with the Python of the project's virtual environment: with_device.py COMMAND ...
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from driver import SetupError, apt, become, can_use_apt, fetch_intel, is_registered, register, showing_only

PROBE_SECONDS = 120
PROBE = """
import os, numpy, pyopencl as cl
for platform in cl.get_platforms():
    try:
        devices = platform.get_devices()
    except cl.Error:
        continue
    for device in devices:
        try:
            context = cl.Context([device])
            queue = cl.CommandQueue(context)
            buffer, word = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4), numpy.zeros(1, "u4")
            program = cl.Program(context, "__kernel void probe(__global uint *word) { *word = 7; }").build()
            program.probe(queue, (1,), None, buffer)
            cl.enqueue_copy(queue, word, buffer)
        except cl.Error:
            continue
        if word[0] == 7:
            print("a kernel ran", flush=True)
            os._exit(0)
"""
ADVICE = """No working OpenCL device, and none could be installed. Install one of these and try again:
  your GPU vendor's OpenCL driver
  PoCL: pocl-opencl-icd on Debian and Ubuntu, pocl on Fedora and Arch, pocl-cpu on conda-forge
If a driver is installed already, check that OCL_ICD_VENDORS is unset or names the folder of its .icd file."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def runs_a_kernel(variables: Mapping[str, str]) -> bool:
    try:
        probe = [sys.executable, "-c", PROBE]
        done = subprocess.run(probe, env=variables, capture_output=True, timeout=PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return b"a kernel ran" in done.stdout


def separate_drivers() -> Iterator[dict[str, str]]:
    """Yield an environment for each visible driver alone, as one that crashes hides all the others."""
    for icd in sorted(Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")).glob("*.icd")):
        yield {**os.environ, "OCL_ICD_VENDORS": str(icd)}


def has_working_device() -> bool:
    return runs_a_kernel(os.environ) or any(map(runs_a_kernel, separate_drivers()))


def bring_pocl() -> bool:
    say("Installing the system's PoCL package ...")
    apt("install", "pocl-opencl-icd")
    return has_working_device()


def bring_intel() -> dict[str, str]:
    home = Path(sys.prefix)
    if sys.prefix == sys.base_prefix:
        raise SetupError("Intel's CPU runtime goes in a virtual environment, and this Python is in none.")
    if not is_registered(home):
        say(f"Installing Intel's CPU runtime (about 800 MB) in {home} ...")
        register(home, fetch_intel(home))
    variables = showing_only(home)
    if not runs_a_kernel(variables):
        raise SetupError("Intel's CPU runtime is installed, but runs no kernel on this machine.")
    say(f"Using Intel's CPU runtime. For your own runs: export OCL_ICD_VENDORS={variables['OCL_ICD_VENDORS']}")
    return variables


def environment_with_device() -> Mapping[str, str]:
    if has_working_device():
        return os.environ
    say("No working OpenCL device is visible.")
    try:
        if can_use_apt() and bring_pocl():
            return os.environ
    except SetupError as problem:
        say(str(problem))
    try:
        return bring_intel()
    except SetupError as problem:
        raise SetupError(f"{problem}\n{ADVICE}") from None


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        become(sys.argv[1:], environment_with_device())
    except (SetupError, OSError) as problem:
        sys.exit(str(problem))
