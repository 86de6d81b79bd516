"""Collects the shipped suite. With collectors of its own it is quick, and no project's fixtures leak into it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from pytest_clmem.model.axes import FLAG_AXIS
from pytest_clmem.runner.activation import EXECUTOR, deferring, run_of
from pytest_clmem.runner.demands import Demands, read_demands
from pytest_clmem.runner.inputs import inputs
from pytest_clmem.runner.locating import SUITE_ID, suite_folder
from pytest_clmem.runner.matrix import PLAN, Plan, Row, rows_for

_WITH_FLAGS = {"clmem_buffer", "clmem_image"}


class SuiteTest(NamedTuple):
    id: str
    function: Callable[..., None]
    arguments: tuple[str, ...]
    marks: list[pytest.Mark]
    demands: Demands

    @property
    def fixtures(self) -> list[str]:
        """As pytest would list them. Whatever checks no rule is a measurement, for `--benchmark-skip` to skip."""
        implied = [FLAG_AXIS] * bool(_WITH_FLAGS & set(self.arguments)) + ["benchmark"] * (not self.demands.rule)
        return list(dict.fromkeys([*self.arguments, *implied]))


def suite_files() -> list[Path]:
    return sorted(suite_folder().glob("test_*.py"))


def tests_in(path: Path) -> Iterator[SuiteTest]:
    spec = spec_from_file_location(f"clmem_suites_{path.stem}", path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    for name, function in vars(module).items():
        if name.startswith("test_") and inspect.isfunction(function):
            test_id = f"{SUITE_ID}/{path.name}::{name}"
            marks = [*getattr(function, "pytestmark", ()), *(each.mark for each in getattr(module, "pytestmark", ()))]
            arguments = tuple(inspect.signature(function).parameters)
            yield SuiteTest(test_id, function, arguments, marks, read_demands(test_id, marks))


class SuiteFolder(pytest.Directory):
    def collect(self) -> Iterator[pytest.Collector]:
        for path in suite_files():
            yield SuiteFile.from_parent(self, path=self.path / path.name, nodeid=f"{SUITE_ID}/{path.name}")


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        with deferring(self.config):
            devices, given = run_of(self.config).devices, inputs(self.config)
            for test in tests_in(self.path):
                rule, fixtures = test.demands.rule, test.fixtures
                if given.rules is not None and not (rule and rule.id in given.rules):
                    continue
                if given.flags is not None and FLAG_AXIS not in fixtures:
                    continue
                rows = rows_for(test.id, fixtures, test.demands, given)
                for device in devices:
                    for row in rows:
                        if row.since <= device.version:
                            plan = Plan(device, test.id, test.demands, row.params, not rule)
                            yield SuiteCase.from_parent(self, test=test, row=row, plan=plan, uses=fixtures)


class SuiteCase(pytest.Item):
    def __init__(self, *, test: SuiteTest, row: Row, plan: Plan, uses: list[str], **rest: Any) -> None:
        params = "-".join(filter(None, (plan.device.label, row.id)))
        super().__init__(name=f"{test.function.__name__}[{params}]", nodeid=f"{test.id}[{params}]", **rest)
        self.test = test
        self.values = row.values
        self.fixturenames = uses
        self.stash[PLAN] = plan
        self.own_markers += test.marks
        self.extra_keyword_matches.add(plan.rule_id)
        self.location = self.nodeid.partition("::")[0], test.function.__code__.co_firstlineno - 1, self.name

    def runtest(self) -> None:
        self.config.stash[EXECUTOR].call(self)

    def reportinfo(self) -> tuple[Path, int | None, str]:
        return self.path, self.location[1], self.name
