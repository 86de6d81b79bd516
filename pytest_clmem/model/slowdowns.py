"""Telling a slower driver from a noisy machine.

Other work on a machine only ever adds time, so the fastest new round is the one to judge. It has to be clearly slower
than a slowish round of the earlier run, once the speed of the host's own memcpy in both runs is allowed for.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

MARGIN = 1.5  # where pages land in caches and memory banks differs between runs, and no spread within a run shows it
JITTER = 200e-6  # seconds; so does the time that it takes to wake a driver's thread
FEWEST_ROUNDS = 3

Entry = Mapping[str, Any]


class Slowdown(NamedTuple):
    id: str
    old_seconds: float
    new_seconds: float


def slowdowns(old: Iterable[Entry], new: Iterable[Entry]) -> list[Slowdown]:
    """The timings, with their medians, that are slower than noise explains. The worst comes first."""
    earlier = {entry["id"]: entry for entry in old}
    found = [
        Slowdown(entry["id"], before["seconds"]["median"], entry["seconds"]["median"])
        for entry in new
        if (before := earlier.get(entry["id"])) and is_slower(before, entry)
    ]
    return sorted(found, key=lambda slowdown: slowdown.old_seconds / max(slowdown.new_seconds, JITTER))


def is_slower(old: Entry, new: Entry) -> bool:
    if min(old["rounds"], new["rounds"]) < FEWEST_ROUNDS:
        return False
    return bool(new["seconds"]["min"] > noise_limit(old, new))


def noise_limit(old: Entry, new: Entry) -> float:
    """The most seconds that a round of `new` may take, if the driver is as fast as it was in `old`."""
    then, now = old.get("memcpy_gb_per_s"), new.get("memcpy_gb_per_s")
    # A faster host tightens nothing: it need not make a bus any faster.
    slower_host = max(then / now, 1.0) if then and now else 1.0
    return float(old["seconds"]["q3"] * slower_host * MARGIN + JITTER)
