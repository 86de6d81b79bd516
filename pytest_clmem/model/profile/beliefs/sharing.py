"""Beliefs about host pointers, zero-copy and alignment."""

from __future__ import annotations

from pytest_clmem.model.profile import questions
from pytest_clmem.model.profile.beliefs.topic import Topic, outcome
from pytest_clmem.model.profile.evidence import Evidence, Finding, Unknown, all_of, race
from pytest_clmem.model.profile.observations import Stage, is_shared
from pytest_clmem.model.profile.questions import HOST_POINTER
from pytest_clmem.model.timing_plan import ROUND_TRIP, Line, size_label

BELIEFS = Topic()

_WIDEST_TYPE = 128  # bytes in a long16


@BELIEFS.add("If a map returns the host pointer, the buffer is zero-copy.")
def same_pointer_is_zero_copy(evidence: Evidence) -> Finding:
    if same := sum(questions.hidden_pointers(evidence)):
        return Finding(False, f"{same} buffers were mapped at their host pointer, yet stores did not cross unasked.")
    if not evidence.storage(HOST_POINTER)["sight"]["same_pointer"]:
        raise Unknown("No map returned the host pointer.")
    truth, grounds = evidence.zero_copy(HOST_POINTER)
    return Finding(truth, f"{grounds} The pointer proves nothing by itself: every conforming driver returns it.")


@BELIEFS.add("A hidden copy gives itself away by a different map pointer.")
def copy_moves_the_pointer(evidence: Evidence) -> Finding:
    if not (same := questions.hidden_pointers(evidence)):
        raise Unknown("No buffer had a hidden copy.")
    return Finding(not any(same), f"Of {len(same)} buffers with a copy, {sum(same)} were mapped at the host pointer.")


@BELIEFS.add("With USE_HOST_PTR each side sees the other's stores, so clFinish is all it takes.")
def finish_is_enough(evidence: Evidence) -> Finding:
    return Finding(is_shared(evidence.storage(HOST_POINTER)["sight"]), evidence.sight_text(HOST_POINTER))


@BELIEFS.add("Where host and device share memory, USE_HOST_PTR and ALLOC_HOST_PTR avoid copies.")
def unified_means_zero_copy(evidence: Evidence) -> Finding:
    if not evidence.device.host_unified_memory:
        raise Unknown("This device does not claim to share the host's memory.")
    names = HOST_POINTER, "ALLOC_HOST_PTR"
    costs = " ".join(evidence.costs_text(name, Stage.map("READ")) for name in names)
    return Finding(all_of(evidence.zero_copy(name).truth for name in names), costs)


@BELIEFS.add("A kernel can use any host allocation, at the same address.")
def any_pointer_will_do(evidence: Evidence) -> Finding:
    if not evidence.device.has("svm-system"):
        return Finding(False, "That takes fine-grain system SVM, which this device lacks.")
    size, _ = evidence.side_by_side(Line(ROUND_TRIP, "svm-system", "direct"))
    return Finding(True, f"A kernel changed {size_label(size)} of ordinary host memory, given only its address.")


@BELIEFS.add("The host pointer flags lead to a staging copy, uploaded between unmap and kernel.")
def staging_copy(evidence: Evidence) -> Finding:
    return evidence.growth(HOST_POINTER, Stage.unmap("WRITE"), Stage.kernel_after("WRITE"))


@BELIEFS.add("The host array may be freed as soon as its buffer is released.")
def free_after_release(evidence: Evidence) -> Finding:
    deleted, tries = evidence.seen("deleted_within_release")
    grounds = f"Released just after a kernel was enqueued, {deleted} of {tries} buffers were deleted by the return."
    return Finding(deleted == tries, grounds)


@BELIEFS.add("A driver may switch between sharing and copying whenever it likes.")
def sharing_can_change(evidence: Evidence) -> Finding:
    sights = [each["sight"] for each in evidence.sweep("pointers")["samples"] if "sight" in each]
    changed = sum(0 < sight["host_saw"] < sight["looks"] for sight in sights)
    grounds = f"{changed} of {len(sights)} buffers changed between looks. It is allowed even if none did."
    return Finding(True if changed else None, grounds)


@BELIEFS.add("A misaligned host pointer makes the driver fall back to a hidden copy.")
def misalignment_falls_back(evidence: Evidence) -> Finding:
    unit = questions.alignment(evidence)
    if unit is None or unit == 1:
        return Finding(False, "Even an odd address is zero-copy." if unit else "There is a copy at every alignment.")
    if not questions.hidden_pointers(evidence) and _refused_pointers(evidence):
        return Finding(False, f"Pointers aligned to less than {size_label(unit)} are refused instead.")
    return Finding(True, f"Zero-copy ends below an alignment of {size_label(unit)}.")


@BELIEFS.add("Aligning to 64 bytes, 128 bytes or a page is what zero-copy takes.")
def usual_alignments(evidence: Evidence) -> Finding:
    unit = questions.alignment(evidence)
    grounds = f"It takes an alignment of {size_label(unit)}." if unit else "No alignment is zero-copy."
    return Finding(unit in (64, 128, 4096), grounds)


@BELIEFS.add("Creation refuses a host pointer that is not aligned as the device wants.")
def creation_refuses_pointers(evidence: Evidence) -> Finding:
    refused, tried = _refused_pointers(evidence), len(evidence.sweep("pointers")["samples"])
    return Finding(refused > 0, f"{refused} of {tried} alignments, from 1 byte up, were refused.")


@BELIEFS.add("When the driver allocates, it sees to the alignment.")
def driver_aligns(evidence: Evidence) -> Finding:
    past = evidence.seen("address_of_odd_copy") % _WIDEST_TYPE
    grounds = f"A kernel found data that was copied from an odd address {past} bytes past a multiple of {_WIDEST_TYPE}."
    return Finding(past % min(evidence.device.base_align, _WIDEST_TYPE) == 0, grounds)


@BELIEFS.add("A hidden copy happens during the kernel, and costs more than an explicit one.")
def hidden_copy_is_dearer(evidence: Evidence) -> Finding:
    stages = Stage.FIRST_KERNEL, Stage.kernel_after("WRITE")
    in_kernel = evidence.growth(HOST_POINTER, *stages)
    if not in_kernel.truth:
        return in_kernel
    size = evidence.storage(HOST_POINTER)["size"]
    if not (write := evidence.sizes(Line("write", "default", "ordinary")).get(size)):
        raise Unknown("No write was timed to compare it with.")
    cost = max(evidence.costs(HOST_POINTER, stage)[1] for stage in stages)
    return race(("a write", write), ("a kernel with its copy", dict.fromkeys(write, cost)), f"For {size_label(size)}")


@BELIEFS.add("USE_HOST_PTR data stays on the host, so every kernel is slower on it.")
def kernels_reach_across(evidence: Evidence) -> Finding:
    seconds = evidence.seen("repeated_kernels")
    copied, used = ((name, seconds[name]) for name in ("COPY_HOST_PTR", HOST_POINTER))
    truth, grounds = race(copied, used, "A repeated kernel over a whole buffer")
    # Crossing a bus costs several times as much; where the pages happen to lie can cost half as much again.
    return Finding(used[1]["min"] > 2 * copied[1]["min"] and truth, grounds)


@BELIEFS.add("An empty map and unmap publishes earlier stores to the host pointer.")
def empty_map_publishes(evidence: Evidence) -> Finding:
    seen = evidence.seen("empty_map_publishes")
    return outcome(seen, "A kernel saw the store, though nothing promises that.", "The store was lost.")


def _refused_pointers(evidence: Evidence) -> int:
    return sum("sight" not in sample for sample in evidence.sweep("pointers")["samples"])
