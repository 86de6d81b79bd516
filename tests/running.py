"""Runs pytest and `clmem` as a user would, in a process of their own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from tests import driver

ROOT = Path(__file__).parents[1]
DEVICE = "--clmem-device=0:0"
NOT_INHERITED = ("PYTEST_", "PYTHONDONTWRITE", "PY_COLORS", "FORCE_COLOR")


@dataclass
class Case:
    name: str
    outcome: str  # passed, failure, error or skipped
    text: str


@dataclass
class Ran:
    folder: Path
    status: int
    output: str

    @cached_property
    def cases(self):
        found = []
        for case in ElementTree.parse(self.folder / "junit.xml").iter("testcase"):
            ends = [child for child in case if child.tag in ("failure", "error", "skipped")]
            assert len(ends) <= 1, f"{case.get('name')} has more than one status"
            end = ends[0] if ends else ElementTree.Element("passed")
            found.append(Case(case.get("name"), end.tag, end.text or end.get("message", "")))
        return found

    def having(self, outcome):
        return [case for case in self.cases if case.outcome == outcome]

    @property
    def report(self):
        return json.loads((self.folder / "out" / "report.json").read_text())

    def __repr__(self):
        return f"exit status {self.status}:\n{self.output[-6000:]}"


def environment(mode=None, fault="", base=None, **names):
    """With a mode or a fault, that of the test driver. Plugins that a run has no use for only slow its start."""
    variables = {name: value for name, value in (base or os.environ).items() if not name.startswith(NOT_INHERITED)}
    if mode is not None or fault or names:
        variables |= driver.environment(mode or "", fault, **names)
    return variables | {"COLUMNS": "200", "PYTEST_ADDOPTS": "-p no:hypothesispytest -p no:platformdirs"}


def pytest_command(*arguments):
    return [sys.executable, "-m", "pytest", "--junitxml=junit.xml", *map(str, arguments)]


def run(folder, command, env=None, **on):
    ran = subprocess.run(command, cwd=folder, env=env or environment(**on), capture_output=True, text=True, timeout=400)
    return Ran(folder, ran.returncode, ran.stdout + ran.stderr)


def run_pytest(folder, *arguments, **on):
    return run(folder, pytest_command(*arguments), **on)


def run_clmem(folder, *arguments, **on):
    return run(folder, [sys.executable, "-m", "pytest_clmem.cli", *map(str, arguments)], **on)
