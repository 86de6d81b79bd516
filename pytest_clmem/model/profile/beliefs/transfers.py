"""Beliefs about reads, writes, creation and migration."""

from __future__ import annotations

from pytest_clmem.model.profile import questions
from pytest_clmem.model.profile.beliefs.topic import Topic, outcome
from pytest_clmem.model.profile.evidence import Evidence, Finding, Unknown, all_of, negation, race
from pytest_clmem.model.profile.observations import Stage
from pytest_clmem.model.profile.questions import HOST_POINTER
from pytest_clmem.model.samples import gb_per_s, grows
from pytest_clmem.model.timing_plan import ROUND_TRIP, SMALL, Line, size_label
from pytest_clmem.model.units import figure_text, seconds_text

BELIEFS = Topic()

_WRITE = Line("write", "default", "ordinary")
_MIGRATIONS = Stage.MIGRATE_TO_HOST, Stage.MIGRATE_TO_DEVICE, Stage.MIGRATE_FIRST


@BELIEFS.add("With unified memory a write copies nothing, and the buffer follows its source.")
def write_is_a_no_op(evidence: Evidence) -> Finding:
    copied = evidence.seen("write_takes_a_copy")
    return outcome(not copied, "The buffer changed with its source.", "Changing the source left the buffer alone.")


@BELIEFS.add("A buffer made with the copy flag gets its data later, not at creation.")
def copy_flag_copies_later(evidence: Evidence) -> Finding:
    copied = evidence.seen("creation_takes_a_copy")
    return outcome(not copied, "It showed a later change to its source.", "It kept the data from the time of creation.")


@BELIEFS.add("A copied or written buffer is safe from later changes to host memory.")
def copies_are_isolated(evidence: Evidence) -> Finding:
    both = evidence.seen("write_takes_a_copy") and evidence.seen("creation_takes_a_copy")
    return outcome(both, "Overwriting the source changed neither kind.", "A buffer followed its source.")


@BELIEFS.add("Copying suits small data, and USE_HOST_PTR suits large data.")
def copy_small_map_large(evidence: Evidence) -> Finding:
    lines = Line(ROUND_TRIP, "default", "ordinary"), Line(ROUND_TRIP, HOST_POINTER, "map")
    size, (copied, mapped) = evidence.side_by_side(*lines)
    if size == SMALL or not all(SMALL in evidence.sizes(line) for line in lines):
        raise Unknown("Round trips were not timed at both a small and a large size.")
    small_copied, small_mapped = (evidence.sizes(line)[SMALL] for line in lines)
    small = race(("copied", small_copied), ("mapped", small_mapped), f"A round trip of {size_label(SMALL)}")
    large = race(("mapped", mapped), ("copied", copied), f"Of {size_label(size)}")
    return Finding(all_of((small.truth, large.truth)), f"{small.evidence} {large.evidence}")


@BELIEFS.add("Reads and writes of ordinary memory pay for pinning on every call.")
def each_transfer_pins(evidence: Evidence) -> Finding:
    truth, grounds = questions.pinned_gain(evidence)[0]
    return Finding(truth, grounds + (" The cost may also be that of a bounce buffer." if truth else ""))


@BELIEFS.add("Memory that is not pinned goes through a bounce buffer.")
def bounce_buffer(evidence: Evidence) -> Finding:
    gain = questions.pinned_gain(evidence)[0]
    size, (write,) = evidence.side_by_side(_WRITE)
    rate, memcpy = gb_per_s(size, write["median"]), evidence.memcpy_gb_per_s[size]
    if not (gain.truth and rate and memcpy):
        return Finding(gain.truth and None, gain.evidence)
    # A bounce buffer costs a memcpy, so it cannot be much faster than one.
    return Finding(rate < 1.5 * memcpy, f"{gain.evidence} The host's memcpy makes {figure_text(memcpy)} GB/s.")


@BELIEFS.add("Reads from pinned memory are as fast as maps.")
def pinned_matches_maps(evidence: Evidence) -> Finding:
    size, (mapped, read) = evidence.side_by_side(Line("map", "default", "READ"), Line("read", "default", "pinned"))
    truth, grounds = race(("a READ map", mapped), ("a read into pinned memory", read), f"For {size_label(size)}")
    return Finding(negation(truth), grounds)


@BELIEFS.add("On a CPU device, transfers cost nothing.")
def cpu_transfers_are_free(evidence: Evidence) -> Finding:
    if evidence.device.type != "cpu":
        raise Unknown("This is no CPU device.")
    size, (large,) = evidence.side_by_side(_WRITE)
    if size == SMALL or not (small := evidence.sizes(_WRITE).get(SMALL)):
        raise Unknown("Writes were not timed at both a small and a large size.")
    figures = f"{seconds_text(small['median'])} for {size_label(SMALL)} and {seconds_text(large['median'])}"
    truth = negation(grows(small["min"], large["min"], size))
    return Finding(truth, f"A write takes {figures} for {size_label(size)}.")


@BELIEFS.add("Creation moves nothing: the first kernel brings the data over.")
def first_kernel_uploads(evidence: Evidence) -> Finding:
    stages = Stage.CREATE, Stage.FIRST_KERNEL
    at_creation, at_kernel = (evidence.grows(HOST_POINTER, stage) for stage in stages)
    return Finding(all_of((negation(at_creation), at_kernel)), evidence.costs_text(HOST_POINTER, *stages))


@BELIEFS.add("Data stays on the device between kernels, until a map fetches it.")
def data_stays_resident(evidence: Evidence) -> Finding:
    if evidence.zero_copy(HOST_POINTER).truth:
        raise Unknown("There is only one copy of the data, so it has nowhere to go.")
    stages = Stage.SECOND_KERNEL, Stage.map("READ")
    again, fetched = (evidence.grows(HOST_POINTER, stage) for stage in stages)
    return Finding(all_of((negation(again), fetched)), evidence.costs_text(HOST_POINTER, *stages))


@BELIEFS.add("Migration does the transfer ahead of time, so the first kernel need not wait.")
def migration_prefetches(evidence: Evidence) -> Finding:
    if storage := questions.late_upload(evidence):
        return questions.migration_spares_the_kernel(evidence, storage)
    costs = evidence.costs_text(HOST_POINTER, Stage.FIRST_KERNEL)
    return Finding(False, f"The first kernel has no transfer to wait for. {costs}")


@BELIEFS.add("A buffer that is not mapped can be migrated at any point, and keeps its contents.")
def migration_keeps_data(evidence: Evidence) -> Finding:
    return Finding(True, f"The data was right after {evidence.seen('migrations_keep_data')} migrations between steps.")


@BELIEFS.add("Migrating to the device takes a flag of its own.")
def migration_needs_a_flag(evidence: Evidence) -> Finding:
    evidence.seen("migrations_keep_data")
    return Finding(False, "Migrations with flags 0, which means the queue's device, were accepted.")


@BELIEFS.add("Migration publishes stores to the host pointer.")
def migration_publishes(evidence: Evidence) -> Finding:
    seen = evidence.seen("migration_publishes")
    return outcome(seen, "A kernel saw the store, though nothing promises that.", "A kernel did not see the store.")


@BELIEFS.add("Migrating to the host brings the host pointer up to date.")
def migration_refreshes(evidence: Evidence) -> Finding:
    seen = evidence.seen("migration_refreshes")
    return outcome(seen, "The host saw a kernel's store, though nothing promises that.", "The host saw stale data.")


@BELIEFS.add("On unified memory, migration is mere bookkeeping.")
def migration_is_bookkeeping(evidence: Evidence) -> Finding:
    truth, grounds = evidence.growth(HOST_POINTER, *_MIGRATIONS)
    if not evidence.device.host_unified_memory:
        raise Unknown(f"This device does not claim unified memory. {grounds}")
    return Finding(negation(truth), grounds)
