"""The legality check's idea of what happens before what."""

import random
import sys
from collections import defaultdict

import pytest

from pytest_clmem.model.constants import MapFlag
from pytest_clmem.model.legality import check_record
from tests.legality_records import Record, twins

BARRIER, MARKER = "clEnqueueBarrierWithWaitList", "clEnqueueMarkerWithWaitList"


@twins("U-RACE")
def test_disjoint_offsets_do_not_excuse_a_race(r, legal):
    buffer, transfer = r.buffer(), r.read if legal else r.write
    transfer(buffer, r.block(), size=64)
    transfer(buffer, r.block(), offset=512, size=64, queue=r.queue())
    r.blame()


@twins("U-RACE")
def test_a_barrier_orders_what_follows_and_a_marker_does_not(r, legal):
    buffer, queue = r.buffer(), r.queue(in_order=False)
    r.kernel((buffer, "w"), queue=queue)
    r.call(BARRIER if legal else MARKER, queue=queue)
    r.kernel((buffer, "r"), queue=queue)
    r.blame()


@twins("U-RACE")
def test_a_barrier_with_a_wait_list_waits_for_that_alone(r, legal):
    buffer, queue = r.buffer(), r.queue(in_order=False)
    writer, other = r.kernel((buffer, "w"), queue=queue), r.kernel(queue=queue)
    r.call(BARRIER, queue=queue, wait=(writer if legal else other,))
    r.kernel((buffer, "r"), queue=queue)
    r.blame()


@twins("U-RACE")
def test_a_blocking_call_covers_earlier_commands_only_in_order(r, legal):
    buffer, queue = r.buffer(), r.queue(in_order=legal)
    r.kernel((buffer, "w"), queue=queue)
    r.read(r.buffer(), r.block(), queue=queue, blocking=True)
    r.kernel((buffer, "r"))
    r.blame()


@twins("U-RACE")
def test_a_user_event_passes_on_what_the_host_knew_when_it_set_it(r, legal):
    buffer, gate, other = r.buffer(), r.gate(), r.queue()
    r.kernel((buffer, "r"), wait=(gate,))
    r.blame()
    r.kernel((buffer, "w"), queue=other)
    r.finish(other) if legal else r.flush(other)
    r.open(gate)


@twins("U-RACE")
def test_one_thread_does_not_know_what_another_waited_for(r, legal):
    buffer, other = r.buffer(), r.queue()
    r.note("spawn", ("writer",))
    r.thread = "writer"
    r.wait(r.kernel((buffer, "w"), queue=other))
    r.thread = ""
    if legal:
        r.note("join", ("writer",))
    r.kernel((buffer, "r"))
    r.blame()


@twins("U-RACE")
def test_threads_storing_to_one_map(r, legal):
    view = r.map(r.buffer())
    r.note("spawn", ("first", "second"))
    r.thread = "first"
    r.store(view)
    r.thread = "second"
    r.store(view, 64 if legal else 63)
    r.blame()


@twins("U-NO-FLUSH")
def test_waiting_on_a_queue_that_is_not_flushed(r, legal):
    other = r.queue()
    r.kernel(queue=other, wait=(r.kernel(),))
    r.blame()
    r.flush(r.main if legal else other)
    r.finish(other)
    r.flush()


@twins("U-NO-FLUSH")
def test_a_flush_covers_only_earlier_commands(r, legal):
    other, first = r.queue(), r.kernel()
    r.flush()
    second = r.kernel()
    r.read(r.buffer(), r.block(), queue=other, wait=(first if legal else second,), blocking=True)
    r.blame()


@twins("U-NO-FLUSH")
def test_polling_a_queue_that_is_not_flushed(r, legal):
    event = r.kernel()
    if legal:
        r.flush()
    r.poll(event)
    r.poll(event)
    r.blame()


@twins("U-NO-FLUSH")
def test_awaiting_a_callback_from_a_queue_that_is_not_flushed(r, legal):
    callback, _ = r.block()
    r.call("clSetEventCallback", event=r.kernel(), status=0, callback=callback)
    if legal:
        r.flush()
    r.note("await", callback, 1.0)
    r.blame()


@twins("U-DEADLOCK")
def test_a_blocked_host_needs_another_thread_to_set_the_event(r, legal):
    gate = r.gate()
    r.note("spawn", ("helper",))
    r.kernel(wait=(gate,))
    r.finish()
    r.blame()
    r.thread = "helper" if legal else ""
    r.open(gate)


class Graph:
    """The same order by brute force: each command with the set of all commands before it."""

    def __init__(self):
        self.before = {}
        self.known_to_host = set()
        self.enqueued = defaultdict(list)
        self.barriers = defaultdict(list)

    def with_ancestors(self, events):
        return set(events).union(*(self.before[event] for event in events))

    def add(self, event, queue, wait, after_all):
        earlier = [*wait, *self.barriers[queue], *(self.enqueued[queue] if after_all else ())]
        self.before[event] = self.known_to_host | self.with_ancestors(earlier)
        self.enqueued[queue].append(event)


def random_record(rng):
    """Return a record of kernels, markers, barriers and waits, and the steps that race with an earlier one."""
    r, graph, uses, racing = Record(), Graph(), [], []
    in_order = {r.queue(kind): kind for kind in (True, True, False, False)}
    buffers = [r.buffer() for _ in range(3)]
    for _ in range(40):
        queue, action = rng.choice(list(in_order)), rng.choice(["kernel"] * 5 + [BARRIER, MARKER, "wait", "finish"])
        wait = tuple(rng.sample(list(graph.before), min(rng.randrange(3), len(graph.before))))
        if action in ("wait", "finish"):
            r.wait(*wait) if action == "wait" else r.finish(queue)
            graph.known_to_host |= graph.with_ancestors(wait if action == "wait" else graph.enqueued[queue])
            continue
        use = rng.choice(buffers), rng.choice("rrw")
        event = r.kernel(use, queue=queue, wait=wait) if action == "kernel" else r.call(action, queue=queue, wait=wait)
        graph.add(event, queue, wait, after_all=in_order[queue] or (action != "kernel" and not wait))
        if action == BARRIER:
            graph.barriers[queue].append(event)
        if action == "kernel":
            rivals = {other for other, buffer, access in uses if buffer == use[0] and "w" in access + use[1]}
            if rivals - graph.before[event]:
                racing.append(len(r.steps) - 1)
            uses.append((event, *use))
        r.flush(queue)
    return r, racing


def test_races_are_exactly_those_that_brute_force_finds():
    for seed in range(200):
        record, racing = random_record(random.Random(seed))
        assert record.breaches() == [("U-RACE", step) for step in racing], f"seed {seed}"


def round_trips(r, count):
    buffer, host = r.lent_buffer()
    for _ in range(count):
        queue = r.queue()
        r.kernel((buffer, "w"), queue=queue)
        view = r.map(buffer, MapFlag.READ, queue=queue)
        r.check(host)
        r.wait(r.unmap(buffer, view, queue=queue))


def slices_with_no_wait(r, count):
    parent, host, queues = r.buffer(size=count * 64), r.block(count * 64), (r.queue(), r.queue())
    for index in range(count):
        r.store(host, index * 64)
        r.write(r.sub(parent, index * 64, 64), (host[0], index * 64), size=64, queue=queues[index % 2])


def a_gated_event_chain(r, count):
    buffer, queue = r.buffer(), r.queue(in_order=False)
    event = gate = r.gate()
    for _ in range(count):
        event = r.kernel((buffer, "w"), queue=queue, wait=(event,))
    r.open(gate)


def lines_run(shape, count):
    record, lines = Record(), 0
    shape(record, count)

    def trace(*_):
        nonlocal lines
        lines += 1
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        assert check_record(record.steps) == []
    finally:
        sys.settrace(earlier)
    return lines


@pytest.mark.parametrize("shape", [round_trips, slices_with_no_wait, a_gated_event_chain])
def test_ten_times_the_steps_is_ten_times_the_work(shape):
    assert lines_run(shape, 500) < 11 * lines_run(shape, 50)
