"""The entry point. Every pytest run imports this, so all else is loaded only when a run turns out to need it."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_clmem.runner import activation, locating, options

pytest_plugins = ["pytest_clmem.runner.fixtures"]

_MARKERS = (
    "clmem(flags=, without=, where=, min_version=, requires=): narrow the matrix by buffer flags, OpenCL version "
    "or capability",
    "clmem_rule(id): the rule that a test checks; made by pytest_clmem.cases.rule",
    "clmem_vary(**axes): arguments that are covered pairwise; made by pytest_clmem.cases.vary",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    if config.pluginmanager.hasplugin("xdist") and not activation.is_xdist_worker(config):
        config.pluginmanager.register(_XdistController(config))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    if options.on_command_line(session.config):
        activation.start(session.config)


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    session.config.args[:] = locating.arguments(session.config)


@pytest.hookimpl(tryfirst=True)
def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not locating.is_suite(path):
        return None
    from pytest_clmem.runner.collection import SuiteFolder

    return SuiteFolder.from_parent(parent, path=path, nodeid=locating.SUITE_ID)


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    is_ours = any(name.startswith("clmem_") for name in metafunc.fixturenames)
    if is_ours or metafunc.definition.get_closest_marker("clmem_vary"):
        from pytest_clmem.runner.parametrizing import parametrize

        with activation.deferring(metafunc.config, metafunc.definition.nodeid):
            parametrize(metafunc)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
    run = config.stash.get(activation.RUN, None)
    if run:
        run.plan(items)
    yield
    activation.refuse_deferred(config, items)
    if run:
        run.order(items)


class _XdistController:
    """It collects nothing itself, so it may first hear of our tests from a worker."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "clmem") and activation.TALLY not in self._config.stash:
            activation.tally_of(self._config).pytest_runtest_logreport(report)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if said := getattr(node, "workeroutput", {}).get("clmem"):
            activation.tally_of(self._config).hear(**said)
