"""How one run of a script ended."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pytest_clmem.model.errors import FaultKind
from pytest_clmem.model.record import Step


class Failure(NamedTuple):
    status: Literal["warn", "fail", "crash", "timeout"]
    symptom: str  # the same each time that one fault shows, wherever the host has got to
    summary: str
    detail: str
    steps: Sequence[Step]
    kind: FaultKind = "data"  # of a warning or a "fail"

    def is_like(self, other: Failure) -> bool:
        return (self.status, self.symptom) == (other.status, other.symptom)


def count_commands(steps: Sequence[Step]) -> int:
    return sum(step.op == "launch" or step.op.startswith("clEnqueue") for step in steps)
