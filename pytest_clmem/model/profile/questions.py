"""Findings that the facts, the advice and the beliefs share."""

from __future__ import annotations

from typing import NamedTuple

from pytest_clmem.model.profile.evidence import Evidence, Finding, Unknown, any_of, is_faster, negation
from pytest_clmem.model.profile.observations import Costs, Stage, is_shared, threshold
from pytest_clmem.model.samples import gb_per_s, grows
from pytest_clmem.model.timing_plan import Line, size_label
from pytest_clmem.model.units import figure_text

HOST_POINTER = "USE_HOST_PTR"


class Fallback(NamedTuple):
    """The cost of a kernel, a map and an unmap, at a threshold and just under it."""

    size: int
    kept: Costs
    missed: Costs | None


def alignment(evidence: Evidence, sweep: str = "pointers") -> int | None:
    return threshold(evidence.sweep(sweep))


def fallback(evidence: Evidence, sweep: str) -> Fallback | None:
    """None if nothing in the sweep is zero-copy."""
    if not (unit := alignment(evidence, sweep)):
        return None
    costs = {sample["unit"]: sample["cycle"] for sample in evidence.sweep(sweep)["samples"] if "cycle" in sample}
    return Fallback(evidence.sweep(sweep)["size"], costs[unit], costs.get(unit // 2))


def hidden_pointers(evidence: Evidence) -> list[bool]:
    """For each buffer of the sweeps whose stores stayed unseen, whether its map gave the host pointer."""
    samples = evidence.sweep("pointers")["samples"] + evidence.sweep("sizes")["samples"]
    return [each["sight"]["same_pointer"] for each in samples if "sight" in each and not is_shared(each["sight"])]


def pinned_gain(evidence: Evidence) -> tuple[Finding, list[float]]:
    """Whether pinned host memory is clearly faster, and how many times as fast it is for a write and for a read."""
    truths, gains, figures = [], [], []
    for operation in ("write", "read"):
        size, both = evidence.side_by_side(*(Line(operation, "default", host) for host in ("pinned", "ordinary")))
        pinned, ordinary = (figure_text(gb_per_s(size, each["median"]) or 0) for each in both)
        truths.append(is_faster(*both))
        gains.append(both[1]["median"] / both[0]["median"])
        figures.append(f"a {operation} of {size_label(size)} makes {pinned} GB/s against {ordinary}")
    text = f"With a mapped ALLOC_HOST_PTR buffer as host memory, {', and '.join(figures)}."
    return Finding(any_of(truths), text), gains


def late_upload(evidence: Evidence) -> str | None:
    """A storage whose first kernel pays for its initial data, if there is one."""
    growing = {name: evidence.grows(name, Stage.FIRST_KERNEL) for name in (HOST_POINTER, "COPY_HOST_PTR")}
    if any_of(growing.values()) is None:
        raise Unknown(f"Noise hides the first kernel's cost. {evidence.costs_text(HOST_POINTER, Stage.FIRST_KERNEL)}")
    return next((name for name, truth in growing.items() if truth), None)


def migration_spares_the_kernel(evidence: Evidence, storage: str) -> Finding:
    stages = Stage.FIRST_KERNEL, Stage.MIGRATE_FIRST, Stage.KERNEL_AFTER_MIGRATION
    return Finding(_is_rid_of_the_upload(evidence, storage, stages[-1]), evidence.costs_text(storage, *stages))


def event_omits_the_upload(evidence: Evidence, storage: str) -> Finding:
    stages = Stage.FIRST_KERNEL, Stage.FIRST_KERNEL_EVENT
    return Finding(_is_rid_of_the_upload(evidence, storage, stages[-1]), evidence.costs_text(storage, *stages))


def _is_rid_of_the_upload(evidence: Evidence, storage: str, stage: str) -> bool | None:
    small, large = evidence.costs(storage, stage)
    if large < evidence.costs(storage, Stage.FIRST_KERNEL)[1] / 4:
        return True
    return negation(grows(small, large, evidence.storage(storage)["size"]))
