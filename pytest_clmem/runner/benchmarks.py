"""Carries pytest-benchmark's records from a worker to the process that prints and saves them."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import pytest

from pytest_clmem.runner.matrix import PLAN


def benchmark_session(config: pytest.Config) -> Any:
    """None if pytest-benchmark is switched off."""
    return getattr(config, "_benchmarksession", None)


@contextmanager
def benchmark_fixture(item: pytest.Item) -> Iterator[Any]:
    """The `benchmark` fixture, for a case of the suite."""
    from pytest_benchmark.plugin import benchmark

    plan = item.stash[PLAN]
    node = SimpleNamespace(
        name=item.name,
        nodeid=item.nodeid,
        _nodeid=item.nodeid,  # as pytest-benchmark before 5.3 reads it
        callspec=SimpleNamespace(
            id=item.name.partition("[")[2][:-1], params={"device": plan.device.label} | plan.params
        ),
        get_closest_marker=item.get_closest_marker,
        warn=item.warn,
    )
    with contextmanager(inspect.unwrap(benchmark))(SimpleNamespace(config=item.config, node=node)) as fixture:
        yield fixture


def take_benchmarks(config: pytest.Config) -> list[Any]:
    """The records made since the last call, with nothing in them that cannot be pickled."""
    session = benchmark_session(config)
    if not (session and session.benchmarks):
        return []
    records, session.benchmarks[:] = list(session.benchmarks), []
    for record in records:
        record.options = record.as_dict(stats=False)["options"]
        record.fixture = SimpleNamespace(has_error=record.has_error)
        record.params, record.extra_info = _plain(record.params), _plain(record.extra_info)
        if record.cprofile_stats:
            record.cprofile_stats.stream = None
    return records


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {"device" if key == "_clmem_rig" else key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    kind = next((kind for kind in (bool, int, float, str) if isinstance(value, kind)), repr)
    return value if value is None else kind(value)
