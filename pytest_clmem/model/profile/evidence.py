"""All that one run measured on one device, and the questions that several conclusions ask of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pytest_clmem.model.profile.observations import TROUBLE, Costs, Stage, Storage, Sweep, is_shared
from pytest_clmem.model.results import DeviceResults
from pytest_clmem.model.samples import grows
from pytest_clmem.model.timing_plan import MODES, SMALL, Line, size_label
from pytest_clmem.model.units import seconds_text

Spread = Mapping[str, float]

INCONCLUSIVE = "inconclusive"

_CLEARLY = 1.2  # times as fast
_STEADY_STAGES = (
    Stage.SECOND_KERNEL,
    Stage.FIRST_TOUCH,
    *(stage(mode) for mode in MODES for stage in (Stage.map, Stage.unmap, Stage.kernel_after)),
)


class Unknown(Exception):
    """The run holds no answer. The message says why."""


class Finding(NamedTuple):
    truth: bool | None  # None if the evidence is inconclusive
    evidence: str


class Evidence:
    def __init__(self, results: DeviceResults) -> None:
        self.device = results.device
        self._seen = results.profile
        self._timings: dict[Line, dict[int, Spread]] = {}
        self.memcpy_gb_per_s: dict[int, float | None] = {}
        for entry in results.timings:
            line = Line(entry["operation"], entry["storage"], entry["variant"])
            self._timings.setdefault(line, {})[entry["size"]] = entry["seconds"]
            self.memcpy_gb_per_s[entry["size"]] = entry.get("memcpy_gb_per_s")

    def seen(self, probe: str) -> Any:
        if probe not in self._seen:
            raise Unknown("This was not measured in this run.")
        seen = self._seen[probe]
        if isinstance(seen, dict) and TROUBLE in seen:
            raise Unknown(f"The measurement was cut short: {seen[TROUBLE]}.")
        return seen

    def storage(self, name: str) -> Storage:
        storage: Storage = self.seen(name)
        return storage

    def sweep(self, name: str) -> Sweep:
        sweep: Sweep = self.seen(name)
        return sweep

    def costs(self, storage: str, stage: str) -> Costs:
        if stage not in (stages := self.storage(storage)["stages"]):
            raise Unknown(f"The {stage} could not be timed on this device.")
        return stages[stage]

    def grows(self, storage: str, stage: str) -> bool | None:
        small, large = self.costs(storage, stage)
        return grows(small, large, self.storage(storage)["size"])

    def growth(self, storage: str, *stages: str) -> Finding:
        """Whether the cost of any of these stages follows the size."""
        return Finding(any_of(self.grows(storage, stage) for stage in stages), self.costs_text(storage, *stages))

    def costs_text(self, storage: str, *stages: str) -> str:
        figures = [f"{stage} {' and '.join(map(seconds_text, self.costs(storage, stage)))}" for stage in stages]
        sizes = f"{size_label(SMALL)} and {size_label(self.storage(storage)['size'])}"
        return f"{buffer_text(storage)} at {sizes}: {'; '.join(figures)}."

    def zero_copy(self, storage: str) -> Finding:
        """Zero-copy takes both kinds of evidence, and so does a hidden copy."""
        seen = self.storage(storage)
        steady = [stage for stage in _STEADY_STAGES if stage in seen["stages"]]
        steepest = max(steady, key=lambda stage: seen["stages"][stage][1] - seen["stages"][stage][0])
        copies, shared = any_of(self.grows(storage, stage) for stage in steady), is_shared(seen["sight"])
        cost = {True: "Cost follows size", False: "No cost follows size", None: "Noise hides whether cost follows size"}
        text = f"{self.sight_text(storage)} {cost[copies]}. The steepest step of a {self.costs_text(storage, steepest)}"
        if shared:
            return Finding(negation(copies), text)
        return Finding(False if copies else None, text)

    def sight_text(self, storage: str) -> str:
        sight = self.storage(storage)["sight"]
        text = f"With no map, the host saw {sight['host_saw']} of {sight['looks']} stores by a kernel"
        if "kernel_saw" in sight:
            text += f", and a kernel {sight['kernel_saw']} of {sight['looks']} by the host"
        return f"{text}."

    def sizes(self, line: Line) -> dict[int, Spread]:
        return self._timings.get(line, {})

    def side_by_side(self, *lines: Line) -> tuple[int, list[Spread]]:
        """The largest size at which all of these were timed, and their seconds there."""
        if not (sizes := set.intersection(*(set(self.sizes(line)) for line in lines))):
            raise Unknown("The timings that would tell were not taken in this run.")
        return max(sizes), [self.sizes(line)[max(sizes)] for line in lines]


def is_faster(one: Spread, other: Spread) -> bool | None:
    """The median and the best round have to agree, as a busy machine moves only the first."""
    by_median, by_best = (one[figure] * _CLEARLY < other[figure] for figure in ("median", "min"))
    if by_median and by_best and one["q3"] < other["q1"]:
        return True
    return None if by_median or by_best else False


def race(one: tuple[str, Spread], other: tuple[str, Spread], setting: str) -> Finding:
    """Whether the first of two named measurements is clearly the faster."""
    figures = [f"{name} {seconds_text(seconds['median'])}" for name, seconds in (one, other)]
    return Finding(is_faster(one[1], other[1]), f"{setting}: {', '.join(figures)}.")


def buffer_text(storage: str) -> str:
    return "buffer with no storage flag" if storage == "default" else f"{storage} buffer"


def negation(truth: bool | None) -> bool | None:
    return None if truth is None else not truth


def any_of(truths: Iterable[bool | None]) -> bool | None:
    found = set(truths)
    return True if True in found else None if None in found else False


def all_of(truths: Iterable[bool | None]) -> bool | None:
    return negation(any_of(map(negation, truths)))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
