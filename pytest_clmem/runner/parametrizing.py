"""Gives users' own tests the matrix, and the same form of id as the suite's cases."""

from __future__ import annotations

from typing import Any

import pytest

from pytest_clmem.model.axes import FLAG_AXIS
from pytest_clmem.model.constants import MapFlag, MemFlag
from pytest_clmem.model.verdict import function_of
from pytest_clmem.runner.activation import run_of
from pytest_clmem.runner.demands import Demands, read_demands
from pytest_clmem.runner.inputs import inputs
from pytest_clmem.runner.matrix import MODE_AXIS, PLAN, Plan, row_of, rows_for

_DEVICE = "_clmem_rig"
_TYPES = {FLAG_AXIS: MemFlag, MODE_AXIS: MapFlag}


def parametrize(metafunc: pytest.Metafunc) -> None:
    test = metafunc.definition
    demands = read_demands(test.nodeid, test.iter_markers())
    arguments = set(metafunc.fixturenames) - _parametrized_by_hand(test)
    names = [*demands.axes, *(name for name in _TYPES if name in arguments)]
    rows = rows_for(test.nodeid, arguments, demands, inputs(metafunc.config)) if names else []
    if _DEVICE in arguments:
        # In a call of its own, or fixtures of a wider scope could not use the device.
        labels = [device.label for device in run_of(metafunc.config).devices]
        metafunc.parametrize(_DEVICE, labels, indirect=True, scope="session")
    if names:
        metafunc.parametrize(names, [pytest.param(*(row.values[name] for name in names), id=row.id) for row in rows])


def plan_users_tests(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Note the plan of each test that uses a device, and drop the rows that its OpenCL version does not have."""
    demands: dict[str, Demands] = {}
    kept = []
    for item in items:
        values: dict[str, Any] = (
            item.callspec.params if isinstance(item, pytest.Function) and hasattr(item, "callspec") else {}
        )
        if isinstance(item, pytest.Function) and _DEVICE in values:
            device = run_of(config).device(str(values[_DEVICE]))
            test = function_of(item.nodeid)
            marked = test if not item.callspec.marks else item.nodeid
            if marked not in demands:
                demands[marked] = read_demands(test, item.iter_markers())
            ours = {name: kind(values[name]) for name, kind in _TYPES.items() if isinstance(values.get(name), int)}
            row = row_of(ours | {name: values[name] for name in demands[marked].axes if name in values})
            if row.since > device.version:
                continue
            item.stash[PLAN] = Plan(device, test, demands[marked], row.params, "benchmark" in item.fixturenames)
        kept.append(item)
    items[:] = kept


def _parametrized_by_hand(test: pytest.Item) -> set[str]:
    names: set[str] = set()
    for mark in test.iter_markers("parametrize"):
        given = mark.args[0] if mark.args else mark.kwargs.get("argnames", ())
        names.update(name.strip() for name in (given.split(",") if isinstance(given, str) else given))
    return names
