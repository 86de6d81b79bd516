"""The profile's answers on how memory behaves, each with its evidence."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from pytest_clmem.model.profile import questions
from pytest_clmem.model.profile.evidence import INCONCLUSIVE, Evidence, Finding, Unknown, any_of, buffer_text, sentence
from pytest_clmem.model.profile.observations import Stage, is_shared
from pytest_clmem.model.profile.questions import HOST_POINTER
from pytest_clmem.model.timing_plan import MODES, SMALL, STORAGE_FLAGS, WIDEST_ALIGNMENT, size_label
from pytest_clmem.model.units import figure_text, seconds_text

_Answer = tuple[str, str]  # and its evidence
_NOTHING_TO_SPARE = "the first kernel has no such cost"


def facts(evidence: Evidence) -> list[dict[str, str]]:
    found = []
    for key, question, ask in _QUESTIONS:
        try:
            answer, grounds = ask(evidence)
        except Unknown as reason:
            answer, grounds = INCONCLUSIVE, str(reason)
        found.append({"key": key, "question": question, "answer": answer, "evidence": sentence(grounds)})
    return found


def _worded(finding: Finding, yes: str = "yes", no: str = "no") -> _Answer:
    return {True: yes, False: no, None: INCONCLUSIVE}[finding.truth], finding.evidence


def _zero_copy(evidence: Evidence, storage: str) -> _Answer:
    return _worded(evidence.zero_copy(storage), "zero-copy", "hidden copy")


def _threshold(evidence: Evidence, sweep: str) -> _Answer:
    samples = evidence.sweep(sweep)["samples"]
    shared = [sample["unit"] for sample in samples if "sight" in sample and is_shared(sample["sight"])]
    grounds = (
        f"Of {len(samples)} powers of two up to {size_label(WIDEST_ALIGNMENT)}, host and kernel saw each other's "
        f"stores at {len(shared)}" + (f", the smallest being {size_label(shared[0])}." if shared else ".")
    )
    unit, costs = questions.alignment(evidence, sweep), questions.fallback(evidence, sweep)
    if unit is None or costs is None:
        return "none is zero-copy", grounds + (" Yet cost follows size." if WIDEST_ALIGNMENT in shared else "")
    small, large = map(seconds_text, costs.kept)
    grounds += f" At {size_label(unit)}, a {Stage.CYCLE} take {small} for {size_label(SMALL)}"
    return size_label(unit), f"{grounds} and {large} for {size_label(costs.size)}."


def _fallback_cost(evidence: Evidence) -> _Answer:
    for sweep, what in (("pointers", "pointer alignment"), ("sizes", "size multiple")):
        if (costs := questions.fallback(evidence, sweep)) and costs.missed:
            kept, missed = costs.kept[1], costs.missed[1]
            grounds = f"A {Stage.CYCLE} take {seconds_text(kept)}, and {seconds_text(missed)} at half the {what}."
            return f"{seconds_text(max(missed - kept, 0))} more for each use of {size_label(costs.size)}", grounds
    if questions.alignment(evidence) is None:
        return "nothing, as there is always a copy", "No alignment is zero-copy."
    if questions.alignment(evidence) == questions.alignment(evidence, "sizes") == 1:
        return "nothing, as any will do", "Every alignment and size that was tried is zero-copy."
    raise Unknown("The driver refused the buffers that miss it.")


def _moments(evidence: Evidence, storage: str, stages: dict[str, list[str]], never: str) -> _Answer:
    """`stages` has each moment's wording, and the stages that make it up."""
    growing = {moment: evidence.growth(storage, *each).truth for moment, each in stages.items()}
    grounds = evidence.costs_text(storage, *(stage for each in stages.values() for stage in each))
    sure, unsure = ([moment for moment in growing if growing[moment] is truth] for truth in (True, None))
    if not sure:
        return INCONCLUSIVE if unsure else never, grounds
    return "at " + " and ".join(sure) + (f"; {' and '.join(unsure)} {INCONCLUSIVE}" if unsure else ""), grounds


def _initial_data(evidence: Evidence, storage: str) -> _Answer:
    return _moments(evidence, storage, {"creation": [Stage.CREATE], "the first kernel": [Stage.FIRST_KERNEL]}, "never")


def _map_mode(evidence: Evidence, mode: str) -> _Answer:
    stages = {"map": [Stage.map(mode)], "unmap": [Stage.unmap(mode)], "the next kernel": [Stage.kernel_after(mode)]}
    if mode == "READ":
        stages["first touch"] = [Stage.FIRST_TOUCH]
    return _moments(evidence, HOST_POINTER, stages, "never")


def _migration(evidence: Evidence) -> _Answer:
    stages = {
        "migration to the host": [Stage.MIGRATE_TO_HOST],
        "migration to the device": [Stage.MIGRATE_TO_DEVICE, Stage.MIGRATE_FIRST],
    }
    return _moments(evidence, HOST_POINTER, stages, "never")


def _about_the_upload(evidence: Evidence, ask: Callable[[Evidence, str], Finding]) -> _Answer:
    if storage := questions.late_upload(evidence):
        return _worded(ask(evidence, storage))
    return _NOTHING_TO_SPARE, evidence.costs_text(HOST_POINTER, Stage.FIRST_KERNEL)


def _pinned(evidence: Evidence) -> _Answer:
    finding, (write, read) = questions.pinned_gain(evidence)
    return _worded(finding, f"{figure_text(write)} times as fast to write, {figure_text(read)} to read", "nothing")


def _unified_memory(evidence: Evidence) -> _Answer:
    if (claimed := evidence.device.host_unified_memory) is None:
        raise Unknown("The device does not answer that query.")
    verdicts = {name: evidence.zero_copy(name).truth for name in STORAGE_FLAGS}
    shared = [name for name, truth in verdicts.items() if truth]
    measured, said = any_of(verdicts.values()), str(claimed).lower()
    grounds = f"The device says {said}. Found to be zero-copy: {', '.join(shared) or 'no storage flag'}."
    finding = Finding(None if measured is None else measured == claimed, grounds)
    return _worded(finding, f"{said}, which agrees", f"{said}, which disagrees")


_QUESTIONS: list[tuple[str, str, Callable[[Evidence], _Answer]]] = [
    *((f"zero-copy:{name}", sentence(buffer_text(name)), partial(_zero_copy, storage=name)) for name in STORAGE_FLAGS),
    ("pointer-alignment", "Smallest zero-copy pointer alignment", partial(_threshold, sweep="pointers")),
    ("size-multiple", "Smallest zero-copy size multiple", partial(_threshold, sweep="sizes")),
    ("fallback-cost", "Missing those costs", _fallback_cost),
    *(
        (f"initial-data:{name}", f"{name} data moves", partial(_initial_data, storage=name))
        for name in (HOST_POINTER, "COPY_HOST_PTR")
    ),
    *((f"map:{mode}", f"A {mode} map moves bytes", partial(_map_mode, mode=mode)) for mode in MODES),
    ("migration", "Migration moves bytes", _migration),
    (
        "migrate-first",
        "Migrating first spares the first kernel",
        partial(_about_the_upload, ask=questions.migration_spares_the_kernel),
    ),
    (
        "kernel-event",
        "Kernel event times leave out the upload",
        partial(_about_the_upload, ask=questions.event_omits_the_upload),
    ),
    ("pinned-memory", "Pinned host memory gains", _pinned),
    ("host-unified-memory", "CL_DEVICE_HOST_UNIFIED_MEMORY is", _unified_memory),
]
