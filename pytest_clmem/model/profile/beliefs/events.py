"""Beliefs about queues, events and timing itself."""

from __future__ import annotations

from pytest_clmem.model.profile import questions
from pytest_clmem.model.profile.beliefs.topic import Topic, outcome
from pytest_clmem.model.profile.evidence import Evidence, Finding, Unknown, race
from pytest_clmem.model.timing_plan import SMALL, Line, size_label
from pytest_clmem.model.units import seconds_text

BELIEFS = Topic()

_AT_ONCE = 20e-6  # seconds


@BELIEFS.add("On an in-order queue, a later kernel can overwrite what a non-blocking read is fetching.")
def kernel_overtakes_a_read(evidence: Evidence) -> Finding:
    kept = evidence.seen("read_keeps_its_turn")
    return outcome(not kept, "The read fetched other data.", "The read fetched the data from before the kernel.")


@BELIEFS.add("An in-order queue starts each command right after the one before.")
def no_gaps(evidence: Evidence) -> Finding:
    times = evidence.seen("event_times")
    if not times["in_order"]:
        raise Unknown("The driver's timestamps make no sense.")
    gaps = times["gaps"]
    truth = True if gaps["median"] < _AT_ONCE else False if gaps["min"] > _AT_ONCE else None
    return Finding(truth, f"From one kernel's END to the next one's START: {seconds_text(gaps['median'])}.")


@BELIEFS.add("Only a blocking call tells when a command has finished.")
def only_blocking_tells(evidence: Evidence) -> Finding:
    if not evidence.seen("callback_tells"):
        raise Unknown("A completion callback did not come in time, though it may have come later.")
    return Finding(False, "A completion callback ran, with no blocking call.")


@BELIEFS.add("Event profiling gives four timestamps for each command.")
def four_timestamps(evidence: Evidence) -> Finding:
    in_order = evidence.seen("event_times")["in_order"]
    return outcome(in_order, "QUEUED, SUBMIT, START and END came in that order.", "Some were empty or out of order.")


@BELIEFS.add("A kernel's event leaves out the transfers that the kernel causes.")
def event_omits_transfers(evidence: Evidence) -> Finding:
    if not (storage := questions.late_upload(evidence)):
        raise Unknown("No kernel caused a transfer.")
    return questions.event_omits_the_upload(evidence, storage)


@BELIEFS.add("Profiling slows execution.")
def profiling_slows(evidence: Evidence) -> Finding:
    return _batches(evidence, "profiled", "with profiling and events")


@BELIEFS.add("A clFinish after each command slows execution.")
def finishing_slows(evidence: Evidence) -> Finding:
    return _batches(evidence, "finished", "with a clFinish after each")


@BELIEFS.add("Timings of small buffers are noisier than those of large ones.")
def small_timings_are_noisy(evidence: Evidence) -> Finding:
    lines = [Line(operation, "default", host) for operation in ("write", "read") for host in ("ordinary", "pinned")]
    size, large = evidence.side_by_side(*lines)
    if size == SMALL or not all(SMALL in evidence.sizes(line) for line in lines):
        raise Unknown("Transfers were not timed at both a small and a large size.")
    small = [evidence.sizes(line)[SMALL] for line in lines]
    low, high = (
        sum((each["q3"] - each["q1"]) / each["median"] for each in both) / len(lines) for both in (small, large)
    )
    grounds = (
        f"The middle half of the rounds spans {low:.0%} of the median at {size_label(SMALL)}, and {high:.0%} at "
        f"{size_label(size)}. The timer ticks every {seconds_text(evidence.seen('event_times')['resolution'])}."
    )
    return Finding(True if low > 2 * high else False if low <= high else None, grounds)


def _batches(evidence: Evidence, way: str, wording: str) -> Finding:
    seconds = evidence.seen("batches")
    return race(("plain", seconds["plain"]), (wording, seconds[way]), "A batch of tiny kernels")
