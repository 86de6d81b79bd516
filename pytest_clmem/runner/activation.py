"""Brings the plugin to life for the runs that use it. Every pytest run imports this."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pytest

from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.text import printable
from pytest_clmem.runner import options

if TYPE_CHECKING:
    from pytest_clmem.runner.execution import Executor  # noqa: F401 (named in a string below)
    from pytest_clmem.runner.run import Run
    from pytest_clmem.runner.tally import Tally

RUN = pytest.StashKey["Run"]()  # where tests are collected
TALLY = pytest.StashKey["Tally"]()  # where results arrive: the same process, or xdist's controller
EXECUTOR = pytest.StashKey["Executor"]()  # where a driver is loaded
_DEFERRED = pytest.StashKey[dict[str, str]]()


def is_xdist_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def start(config: pytest.Config) -> None:
    """Refuse bad options before anything is collected."""
    from pytest_clmem.runner.inputs import inputs

    if is_xdist_worker(config):
        return
    try:
        inputs(config)
    except BadInput as error:
        raise pytest.UsageError(printable(str(error))) from None
    tally_of(config)


def run_of(config: pytest.Config) -> Run:
    if RUN not in config.stash:
        from pytest_clmem.runner.run import Run

        config.stash[RUN] = Run(config)
        config.pluginmanager.register(config.stash[RUN], "clmem-run")
        if not is_xdist_worker(config):
            tally_of(config)
    return config.stash[RUN]


def tally_of(config: pytest.Config) -> Tally:
    if TALLY not in config.stash:
        from pytest_clmem.runner.tally import Tally
        from pytest_clmem.runner.terminal import Terminal

        config.stash[TALLY] = Tally(config, options.settings(config))
        config.pluginmanager.register(config.stash[TALLY], "clmem-tally")
        config.pluginmanager.register(Terminal(config, config.stash[TALLY]), "clmem-terminal")
    return config.stash[TALLY]


def tell(config: pytest.Config, **news: list[str]) -> None:
    """Pass `Tally.hear` its arguments, from whichever process this is."""
    if not is_xdist_worker(config):
        tally_of(config).hear(**news)
        return
    output: dict[str, Any] = config.workeroutput  # type: ignore[attr-defined]
    for name, lines in news.items():
        output.setdefault("clmem", {}).setdefault(name, []).extend(lines)


@contextmanager
def deferring(config: pytest.Config, test: str = "") -> Iterator[None]:
    """Keep bad input until collection is over, as pytest would now show it with a traceback for each file."""
    try:
        yield
    except (BadInput, pytest.UsageError) as error:
        config.stash.setdefault(_DEFERRED, {})[test] = printable(str(error))


def refuse_deferred(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Stop the run, unless the problems belong only to tests that were deselected."""
    deferred = config.stash.get(_DEFERRED, {})
    tests = {"", *(item.nodeid.partition("[")[0] for item in items)} if deferred else set()
    problems = list(dict.fromkeys(problem for test, problem in deferred.items() if test in tests))
    if problems and not is_xdist_worker(config):
        raise pytest.UsageError(*problems)
    if problems:
        items.clear()
        tell(config, refusals=problems)
