"""A test's cases: the rows of its arguments, and what is known of each before it runs."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import pytest

from pytest_clmem.model import axes
from pytest_clmem.model.axes import FLAG_AXIS
from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.flags import MAP_MODES, VALID_FLAGS
from pytest_clmem.runner.demands import Demands
from pytest_clmem.runner.inputs import Inputs

MODE_AXIS = "clmem_map_flags"
_AXIS_NAMES = {FLAG_AXIS: "flags", MODE_AXIS: "mode"}


class Row(NamedTuple):
    values: dict[str, Any]  # by argument
    params: dict[str, str]  # by axis, as reports show them
    id: str
    since: tuple[int, int]


class Plan(NamedTuple):
    device: DeviceInfo
    test: str  # the id, less its parameters
    demands: Demands
    params: dict[str, str]
    is_timing: bool  # so nothing may run beside it

    @property
    def rule_id(self) -> str:
        return self.demands.rule.id if self.demands.rule else ""


PLAN = pytest.StashKey[Plan]()


def rows_for(test: str, arguments: Collection[str], demands: Demands, inputs: Inputs) -> list[Row]:
    """Rows are chosen before the run is narrowed, so that a case keeps its id whatever the options."""
    flag_sets = None
    if FLAG_AXIS in arguments:
        flag_sets = [flags for flags in VALID_FLAGS if all(keeps(flags) for keeps in demands.filters)]
        if not flag_sets:
            raise BadInput(f"{test}: its clmem markers leave no valid flag combination.")
    given = {name: axis(inputs.settings) if callable(axis) else axis for name, axis in demands.axes.items()}
    found = axes.cover(flag_sets, given, demands.depth, salt=test.rpartition("::")[2])
    if MODE_AXIS in arguments:
        found = list(_in_each_mode(found))
    if flag_sets and inputs.flags is not None:
        found = [values for values in found if values[FLAG_AXIS] in inputs.flags]
    return list({row.id: row for row in map(row_of, found)}.values())


def row_of(values: dict[str, Any]) -> Row:
    params: dict[str, str] = {}
    for name, value in values.items():
        params |= axes.labels(_AXIS_NAMES.get(name, name), value)
    words = (label if axis == "flags" else f"{axis}:{label}" for axis, label in params.items())
    return Row(values, params, "-".join(words), max(map(axes.since, values.values()), default=(1, 0)))


def _in_each_mode(rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for values in rows:
        yield from (values | {MODE_AXIS: mode} for mode in MAP_MODES if axes.suits(mode, values.get(FLAG_AXIS)))
