"""What one device has done so far, and what follows from that for its next cases."""

from __future__ import annotations

from collections import Counter

import pytest

from pytest_clmem.model.baseline import Entry, Expectations
from pytest_clmem.model.breaker import Breaker
from pytest_clmem.model.facets import facets
from pytest_clmem.model.record import Step
from pytest_clmem.model.results import CaseResult
from pytest_clmem.runner.matrix import PLAN
from pytest_clmem.runner.outcomes import Orders, Outcome

_FATAL = ("crash", "timeout")
_NO_ORDERS = Orders()


class History:
    def __init__(self, expectations: Expectations) -> None:
        self.expectations = expectations
        self.has_hung = False
        self.sheds = 0  # workers that were replaced only to free memory
        self._breaker = Breaker()
        self._set_up_deaths: Counter[str] = Counter()
        self._out_of_order: tuple[tuple[str, str], ...] = ()

    def orders(self, item: pytest.Item) -> Orders:
        entries, plan = self._entries(item), item.stash[PLAN]
        if self._breaker.is_quiet and not entries and not self._out_of_order:
            return _NO_ORDERS
        expected = any(entry.status in _FATAL and not entry.flaky for entry in entries)
        bars = self._breaker.bars(plan.test, facets(plan.params), expected=expected)
        return Orders(bars, [f"{entry.status}: {entry.message}" for entry in entries], self._out_of_order)

    def expects_death(self, item: pytest.Item) -> bool:
        return any(entry.status in _FATAL for entry in self._entries(item))

    def survived(self) -> None:
        self._breaker.survived()

    def died(self, item: pytest.Item, outcome: Outcome, fatal: Step | None) -> None:
        plan, hung = item.stash[PLAN], outcome.status == "timeout"
        self.has_hung |= hung and not plan.demands.throwaway
        expected = any(entry.status == outcome.status and not entry.flaky for entry in self._entries(item))
        self._breaker.died(plan.test, facets(plan.params), outcome.summary, fatal, hung=hung, expected=expected)

    def died_setting_up(self, task: str, outcome: Outcome) -> None:
        """A crash may have been left over from the case before, so it takes two to give up on the task."""
        self._set_up_deaths[task] += 1
        if outcome.status == "timeout" or self._set_up_deaths[task] > 1:
            message = f"The driver failed while {task}: {outcome.summary}.\n{outcome.detail}".strip()
            self._out_of_order += ((task, message),)

    def set_up(self, task: str) -> None:
        self._set_up_deaths.pop(task, None)

    def _entries(self, item: pytest.Item) -> list[Entry]:
        if not self.expectations.sections:
            return []
        plan = item.stash[PLAN]
        return self.expectations.covering(CaseResult(item.nodeid, plan.rule_id, "pass", plan.params))
