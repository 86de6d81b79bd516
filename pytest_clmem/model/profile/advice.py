"""What to do on this device, in a few plain lines."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from pytest_clmem.model.profile import questions
from pytest_clmem.model.profile.evidence import Evidence, Spread, Unknown, is_faster
from pytest_clmem.model.profile.observations import Stage
from pytest_clmem.model.timing_plan import MIB, ROUND_TRIP, STORAGE_FLAGS, STRATEGIES, Line, size_label
from pytest_clmem.model.units import figure_text, seconds_text

_PLAIN = "default", "ordinary"


def advice(evidence: Evidence) -> list[str]:
    lines: list[str] = []
    for adviser in (_strategies, _alignment, _pinning, _invalidating, _migrating):
        with suppress(Unknown):
            lines += adviser(evidence)
    return lines


def _strategies(evidence: Evidence) -> Iterator[str]:
    sizes = evidence.sizes(Line(ROUND_TRIP, *_PLAIN))
    small, large = [size for size in sizes if size < MIB], [size for size in sizes if size >= MIB]
    for name, size in (("Small", min(small, default=0)), ("Large", max(large, default=0))):
        timed = {way: seconds for way in STRATEGIES if (seconds := evidence.sizes(Line(ROUND_TRIP, *way)).get(size))}
        if len(timed) > 1:
            yield f"{name} data ({size_label(size)}): {_ranking(timed)}"


def _ranking(timed: dict[tuple[str, str], Spread]) -> str:
    ranked = sorted(timed, key=lambda way: timed[way]["median"])
    best, seconds = ranked[0], timed[ranked[0]]["median"]
    rival = ranked[1] if best == _PLAIN else _PLAIN
    text = (
        f"{STRATEGIES[best]} is fastest, at {seconds_text(seconds)} a round trip, "
        f"{figure_text(timed[rival]['median'] / seconds)} times as fast as {STRATEGIES[rival]}."
    )
    if level := sum(not is_faster(timed[best], timed[way]) for way in ranked[1:]):
        text += f" Its lead over {level} of the {len(ranked) - 1} other ways is small or within the noise."
    with_buffers = next(way for way in ranked if way[0] in STORAGE_FLAGS)
    if with_buffers != best:
        text += f" With buffers alone: {STRATEGIES[with_buffers]}, at {seconds_text(timed[with_buffers]['median'])}."
    return text


def _alignment(evidence: Evidence) -> Iterator[str]:
    pointer, size = questions.alignment(evidence), questions.alignment(evidence, "sizes")
    needs = [f"align the pointer to {size_label(pointer)}"] if pointer and pointer > 1 else []
    needs += [f"make the size a multiple of {size_label(size)}"] if size and size > 1 else []
    if needs:
        yield f"To keep USE_HOST_PTR zero-copy, {' and '.join(needs)}."


def _pinning(evidence: Evidence) -> Iterator[str]:
    finding, gains = questions.pinned_gain(evidence)
    if finding.truth:
        yield f"Write and read through a mapped ALLOC_HOST_PTR buffer: up to {figure_text(max(gains))} times as fast."


def _invalidating(evidence: Evidence) -> Iterator[str]:
    keeping, invalidating = (evidence.grows("default", Stage.map(m)) for m in ("WRITE", "WRITE_INVALIDATE_REGION"))
    if keeping and invalidating is False:
        yield "To overwrite a region, map it with WRITE_INVALIDATE_REGION: a WRITE map first copies it to the host."


def _migrating(evidence: Evidence) -> Iterator[str]:
    storage = questions.late_upload(evidence)
    if storage and questions.migration_spares_the_kernel(evidence, storage).truth:
        yield f"Migrate a new {storage} buffer early, or its first kernel waits for the upload."
