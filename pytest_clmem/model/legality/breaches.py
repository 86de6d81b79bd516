"""What the check reports."""

from __future__ import annotations

from typing import NamedTuple


class Breach(NamedTuple):
    point: str  # which kind of undefined use, such as "U-RACE"
    step: int  # an index into the record
    sentence: str

    def __str__(self) -> str:
        return f"{self.point} at step {self.step}: {self.sentence}"


class Breaches:
    """Keeps the first breach of each point at each step."""

    def __init__(self) -> None:
        self._found: dict[tuple[int, str], Breach] = {}

    def add(self, point: str, step: int, sentence: str) -> None:
        self._found.setdefault((step, point), Breach(point, step, sentence))

    def in_order(self) -> list[Breach]:
        return [self._found[key] for key in sorted(self._found)]
