"""Runs the suite for a benchmark, in an empty folder, and reads its report."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def suite_command(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]


def run_suite(*arguments: str, variables: dict[str, str] | None = None) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        command = suite_command(*arguments, f"--clmem-report={folder}")
        ran = subprocess.run(command, cwd=folder, env=os.environ | (variables or {}), capture_output=True, text=True)
        if not Path(folder, "report.json").exists():
            sys.exit(ran.stdout[-3000:] + ran.stderr)
        return json.loads(Path(folder, "report.json").read_text())


def test_driver():
    sys.path.insert(0, str(CHECKOUT))
    from tests import driver

    return driver
