"""Keeps one fault that crashes or hangs hundreds of cases from costing hundreds of restarts.

Crashes are grouped by how and where they happened. Once a group is large enough to show what its cases share, a
case that shares it too is held back: at the fatal call if that is known, so that cases which never make it still run.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_clmem.model.facets import Facets
from pytest_clmem.model.record import Step
from pytest_clmem.model.signatures import SIGNATURES

_EVIDENCE = 3  # crashes that must agree on a value before it is taken for part of the cause
_PER_TEST = 6  # after so many, every case of the test stops at the fatal call
_MOST_PER_TEST = 10  # after so many, that has not helped
_PER_FAULT = 60  # after so many, even tests that have not crashed stop at the fatal call
_WITHOUT_FLAGS = 0.25  # what a crash counts in a test without the flag axis, whose cases are few and unlike
_HANG_COST = 6  # in crashes
_IN_A_ROW = 120  # with no case surviving between them
_WAITS = ("clFinish", "clFlush", "clWaitForEvents")  # these only show the crash of an earlier command


class Bar(NamedTuple):
    """A call not to make, or with no `op` a case not to start."""

    reason: str
    op: str = ""
    traits: Mapping[str, Any] = {}

    def forbids(self, op: str, args: Any) -> bool:
        return op == self.op and self.traits.items() <= _traits(op, args).items()


class _Agreement:
    """The values that all samples which have a key agree on."""

    def __init__(self) -> None:
        self._values: dict[str, list[Any]] = {}

    def add(self, sample: Mapping[str, Any]) -> None:
        for key, value in sample.items():
            self._values.setdefault(key, []).append(value)

    def common(self) -> dict[str, Any]:
        return {key: seen[0] for key, seen in self._values.items() if len(seen) >= _EVIDENCE and len(set(seen)) == 1}


@dataclass
class _Fault:
    reason: str
    op: str
    count: int = 0
    cost: int = 0
    tests: Counter[str] = field(default_factory=Counter)
    facets: _Agreement = field(default_factory=_Agreement)
    traits: _Agreement = field(default_factory=_Agreement)
    common: tuple[dict[str, Any], dict[str, Any]] = ({}, {})


class Breaker:
    """For one device."""

    def __init__(self) -> None:
        self._faults: dict[str, _Fault] = {}
        self._in_test: defaultdict[str, float] = defaultdict(float)
        self._expected: dict[str, str] = {}
        self._in_a_row = 0

    def survived(self) -> None:
        self._in_a_row = 0

    def died(self, test: str, facets: Facets, summary: str, fatal: Step | None, *, hung: bool, expected: bool) -> None:
        """`fatal` is the call that never returned. `expected` says that the baseline is sure of this."""
        cost = _HANG_COST if hung else 1
        reason = f"held back, as cases like it {'hang' if hung else 'crash'}: {summary}"
        if expected:
            self._expected[test] = reason
            return
        self._in_a_row += cost
        self._in_test[test] += 1 if hung or "storage" in facets else _WITHOUT_FLAGS
        op = fatal.op if fatal and fatal.op in SIGNATURES and fatal.op not in _WAITS else ""
        fault = self._faults.setdefault(summary, _Fault(reason, op))
        fault.count += 1
        fault.cost += cost
        fault.tests[test] += 1
        fault.facets.add(facets)
        if fatal and op:
            fault.traits.add(_traits(op, fatal.args))
        fault.common = fault.facets.common(), fault.traits.common()

    @property
    def is_quiet(self) -> bool:
        return not (self._faults or self._expected)

    def bars(self, test: str, facets: Facets, *, expected: bool) -> list[Bar]:
        """What a case must not do."""
        if expected and test in self._expected:
            return [Bar(self._expected[test])]
        if self._in_a_row >= _IN_A_ROW:
            return [Bar("held back, as the device kept crashing")]
        crashes = self._in_test[test]
        bars = []
        for fault in self._faults.values():
            shared, traits = fault.common
            is_here = fault.tests[test] > 0
            is_proven = is_here and (fault.count if "storage" in facets else crashes) >= _EVIDENCE
            is_wide = bool(fault.op) and fault.cost >= _PER_FAULT
            is_alike = all(facets.get(axis, value) == value for axis, value in shared.items())
            if is_here and crashes >= _MOST_PER_TEST:
                bars.append(Bar(fault.reason))
            elif (is_alike and (is_proven or is_wide)) or (is_here and fault.op and crashes >= _PER_TEST):
                bars.append(Bar(fault.reason, fault.op, traits))
        return bars


def _traits(op: str, args: Any) -> dict[str, Any]:
    """A call's numbers, and which kind of object each name stands for."""
    traits: dict[str, Any] = {}
    for name, kind, value in zip(SIGNATURES[op].names, SIGNATURES[op].kinds, args, strict=True):
        if kind == "mems" and value:
            traits[name] = any(str(each).startswith("sub") for each in value)
        elif isinstance(value, int | str | None):
            traits[name] = value.rstrip("0123456789") if isinstance(value, str) else value
    return traits
