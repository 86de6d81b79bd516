"""Everything that the options name, read and checked once, before a run is spent on it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pytest

from pytest_clmem.model.baseline import Section, load_baselines
from pytest_clmem.model.rules import match_rules
from pytest_clmem.model.selection import select_flags
from pytest_clmem.runner.activation import is_xdist_worker
from pytest_clmem.runner.options import Settings, settings

if TYPE_CHECKING:
    from pytest_clmem.report.document import Report


@dataclass(frozen=True)
class Inputs:
    settings: Settings
    rules: frozenset[str] | None  # None unless narrowed
    flags: frozenset[int] | None
    baselines: list[Section]
    earlier: Report | None  # for the timing gate


_INPUTS = pytest.StashKey[Inputs]()


def inputs(config: pytest.Config) -> Inputs:
    if _INPUTS not in config.stash:
        given = settings(config)
        if not is_xdist_worker(config):
            _check_outputs(given)
        if given.sequence:
            from pytest_clmem.sequences.script import parse_code

            parse_code(given.sequence)
        config.stash[_INPUTS] = Inputs(
            given,
            frozenset(rule.id for rule in match_rules(given.rule)) if given.rule else None,
            frozenset(select_flags(given.flags)) if given.flags else None,
            load_baselines(given.baseline),
            _earlier_report(given),
        )
    return config.stash[_INPUTS]


def _check_outputs(given: Settings) -> None:
    if given.report:
        from pytest_clmem.report.writing import check_writable

        check_writable(given.report)
    if given.write_baseline:
        from pytest_clmem.model.baseline_writer import check_target

        check_target(given.write_baseline)


def _earlier_report(given: Settings) -> Report | None:
    if not given.timing_gate:
        return None
    from pytest_clmem.runner.timing_gate import load_earlier

    return load_earlier(given.timing_gate)
