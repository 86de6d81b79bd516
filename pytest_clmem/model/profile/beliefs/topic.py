"""How beliefs are declared."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from pytest_clmem.model.profile.evidence import Evidence, Finding

Judge = Callable[[Evidence], Finding]


class Belief(NamedTuple):
    key: str
    claim: str
    judge: Judge


class Topic(list[Belief]):
    def add(self, claim: str) -> Callable[[Judge], Judge]:
        """Decorate the function that judges the claim. Its name gives the belief's key, which reports keep."""

        def register(judge: Judge) -> Judge:
            self.append(Belief(judge.__name__.replace("_", "-"), claim, judge))
            return judge

        return register


def outcome(truth: bool, if_true: str, if_false: str) -> Finding:
    return Finding(truth, if_true if truth else if_false)
