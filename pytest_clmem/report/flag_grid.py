"""Which of the 80 buffer flag combinations a fault touches, as one mark for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from pytest_clmem.model.flags import HOST_ACCESS, KERNEL_ACCESS, STORAGE, VALID_FLAGS, flags_label
from pytest_clmem.model.results import CaseResult

LABELS = [flags_label(flags) for flags in VALID_FLAGS]
STORAGE_NAMES, KERNEL_NAMES, HOST_NAMES = (
    [flags_label(flags) for flags in group] for group in (STORAGE, KERNEL_ACCESS, HOST_ACCESS)
)


def marks(failing: Iterable[CaseResult], ran: Iterable[CaseResult]) -> str:
    """The `flags` field of a fault. `ran` holds all of the rule's cases that reached a verdict."""
    bad, tried = (Counter(case.params.get("flags") for case in cases) for cases in (failing, ran))
    if bad.keys().isdisjoint(LABELS):
        return ""
    return "".join(_mark(bad[label], tried[label]) for label in LABELS)


def rows(flags: str) -> list[tuple[str, str]]:
    """Each storage choice, with its marks."""
    width = len(KERNEL_NAMES) * len(HOST_NAMES)
    return [(name, flags[row * width : (row + 1) * width]) for row, name in enumerate(STORAGE_NAMES)]


def _mark(bad: int, tried: int) -> str:
    if bad:
        return "F" if bad == tried else "f"
    return "p" if tried else "-"
