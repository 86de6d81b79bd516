"""Beliefs about map and unmap."""

from __future__ import annotations

from pytest_clmem.model.profile.beliefs.topic import Topic, outcome
from pytest_clmem.model.profile.evidence import Evidence, Finding, all_of, negation, race
from pytest_clmem.model.profile.observations import Stage
from pytest_clmem.model.profile.questions import HOST_POINTER
from pytest_clmem.model.samples import grows
from pytest_clmem.model.timing_plan import ROUND_TRIP, STORAGE_FLAGS, Line, size_label

BELIEFS = Topic()

_INVALIDATE = "WRITE_INVALIDATE_REGION"


@BELIEFS.add("Mapping a USE_HOST_PTR buffer gives back the program's own memory, brought up to date.")
def map_refreshes_the_host_pointer(evidence: Evidence) -> Finding:
    evidence.side_by_side(Line("map", HOST_POINTER, "READ"))
    same = evidence.storage(HOST_POINTER)["sight"]["same_pointer"]
    return outcome(same, "Maps returned the host pointer and a kernel's data.", "A map returned another address.")


@BELIEFS.add("Data gets to a kernel and back only by explicit writes and reads.")
def copies_must_be_explicit(evidence: Evidence) -> Finding:
    size, _ = evidence.side_by_side(Line(ROUND_TRIP, HOST_POINTER, "map"))
    return Finding(False, f"{size_label(size)} made the round trip by maps alone.")


@BELIEFS.add("Map and unmap give right results, if memory is touched only between them.")
def maps_are_portable(evidence: Evidence) -> Finding:
    size, _ = evidence.side_by_side(*(Line(ROUND_TRIP, storage, "map") for storage in STORAGE_FLAGS))
    return Finding(True, f"With each storage flag, every byte of a mapped round trip of {size_label(size)} was right.")


@BELIEFS.add("A READ map brings the device's data to the host, and unmap delivers the host's stores.")
def maps_deliver(evidence: Evidence) -> Finding:
    size, _ = evidence.side_by_side(Line("map", "default", "READ"), Line("unmap", "default", "WRITE"))
    return Finding(True, f"The data was right after each timed map and unmap of {size_label(size)}.")


@BELIEFS.add("Maps of an ALLOC_HOST_PTR buffer point straight at its storage.")
def alloc_maps_are_direct(evidence: Evidence) -> Finding:
    truth, grounds = evidence.zero_copy("ALLOC_HOST_PTR")
    repeats = evidence.storage("ALLOC_HOST_PTR")["sight"]["same_pointer"]
    return Finding(all_of((truth, repeats)), f"Map addresses {'repeat' if repeats else 'vary'}. {grounds}")


@BELIEFS.add("USE_HOST_PTR memory is pinned by each map, and unpinned by each unmap.")
def each_map_pins(evidence: Evidence) -> Finding:
    stages = Stage.map(_INVALIDATE), Stage.unmap("READ")  # neither has anything to copy
    truth = all_of(evidence.grows(HOST_POINTER, stage) for stage in stages)
    return Finding(truth, evidence.costs_text(HOST_POINTER, *stages))


@BELIEFS.add("USE_HOST_PTR memory is pinned once, at creation or by the first map.")
def pinned_once(evidence: Evidence) -> Finding:
    stages = Stage.CREATE, Stage.FIRST_MAP, Stage.map("READ")
    first, later = (evidence.costs(HOST_POINTER, stage)[1] for stage in stages[1:])
    once = evidence.grows(HOST_POINTER, Stage.CREATE) or grows(later, first, evidence.storage(HOST_POINTER)["size"])
    grounds = evidence.costs_text(HOST_POINTER, *stages)
    return Finding(once, grounds + (" A one-time cost is the only sign of pinning." if once else ""))


@BELIEFS.add("Mapping a COPY_HOST_PTR buffer involves a copy.")
def copied_buffers_map_by_copy(evidence: Evidence) -> Finding:
    return evidence.growth("COPY_HOST_PTR", Stage.map("READ"))


@BELIEFS.add("READ moves bytes only at map, WRITE at both ends, WRITE_INVALIDATE_REGION only at unmap.")
def map_modes_pattern(evidence: Evidence) -> Finding:
    pattern = {"READ": (True, False), "WRITE": (True, True), _INVALIDATE: (False, True)}
    wanted = {
        stage(mode): moves
        for mode, both in pattern.items()
        for stage, moves in zip((Stage.map, Stage.unmap), both, strict=True)
    }
    found = {stage: evidence.grows("default", stage) for stage in wanted}
    truth = all_of(found[stage] if moves else negation(found[stage]) for stage, moves in wanted.items())
    return Finding(truth, evidence.costs_text("default", *wanted))


@BELIEFS.add("Unmap always sends the whole buffer back.")
def unmap_sends_everything(evidence: Evidence) -> Finding:
    stages = Stage.UNMAP_PAGE, Stage.unmap("READ")
    truth = all_of(evidence.grows("default", stage) for stage in stages)
    return Finding(truth, evidence.costs_text("default", *stages))


@BELIEFS.add("The device cannot use a buffer while it is mapped, in any mode.")
def map_locks_the_buffer(evidence: Evidence) -> Finding:
    worked = evidence.seen("kernel_reads_under_a_map")
    return outcome(not worked, "A kernel read wrong data under a READ map.", "A kernel read it under a READ map.")


@BELIEFS.add("A read command ends a map.")
def read_ends_a_map(evidence: Evidence) -> Finding:
    lasted = evidence.seen("map_outlives_a_read")
    return outcome(not lasted, "After a read, the map showed other data.", "The map outlived a read, and was unmapped.")


@BELIEFS.add("Mapping is faster than writing and reading.")
def mapping_is_faster(evidence: Evidence) -> Finding:
    size, (mapped, copied) = evidence.side_by_side(*(Line(ROUND_TRIP, "default", by) for by in ("map", "ordinary")))
    return race(("by maps", mapped), ("by write and read", copied), f"A round trip of {size_label(size)}")
