#!/usr/bin/env python3
"""Install the programs that some of the project's tests need, or say which tests will be skipped."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

from driver import SetupError, apt, can_use_apt

OPENCL_PROGRAM = """
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
int main(void) { return clFinish(0); }
"""


class Tool(NamedTuple):
    name: str
    is_present: Callable[[], bool]
    packages: tuple[str, ...]


def can_build_opencl_programs() -> bool:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if shutil.which(compiler[0]) is None:
        return False
    build = [*compiler, "-x", "c", "-", "-o", os.devnull, "-lOpenCL"]
    return subprocess.run(build, input=OPENCL_PROGRAM, capture_output=True, text=True).returncode == 0


TOOLS = (
    Tool(
        "a C compiler with OpenCL's headers and loader",
        can_build_opencl_programs,
        ("gcc", "libc6-dev", "ocl-icd-opencl-dev"),
    ),
    Tool("Chromium", lambda: shutil.which("chromium") is not None, ("chromium",)),
)


def provide(tool: Tool) -> bool:
    if tool.is_present():
        return True
    if can_use_apt():
        print(f"Installing {tool.name} ...", file=sys.stderr)
        try:
            apt("install", *tool.packages)
        except SetupError as problem:
            print(problem, file=sys.stderr)
    return tool.is_present()


def main() -> int:
    """With --required, a missing tool is an error, so that CI cannot pass by skipping tests."""
    missing = [tool for tool in TOOLS if not provide(tool)]
    for tool in missing:
        packages = " ".join(tool.packages)
        print(f"Tests that need {tool.name} will be skipped. Debian's packages: {packages}", file=sys.stderr)
    return int(bool(missing) and "--required" in sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
