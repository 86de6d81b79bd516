"""The legality check on host memory: lent pointers, pending transfers and map pointers."""

from pytest_clmem.model.constants import Code, MapFlag, MemFlag, Progress
from pytest_clmem.model.legality import check_record
from tests.legality_records import SIZE, Record, twins

ROWS = {"origin": (0, 0, 0), "host_origin": (0, 0, 0), "region": (16, 4, 1), "row_pitch": 64, "host_row_pitch": 64}


@twins("U-HOSTPTR-ACCESS")
def test_finishing_gives_no_right_to_the_host_pointer(r, legal):
    buffer, host = r.lent_buffer()
    r.kernel((buffer, "w"))
    r.map(buffer, MapFlag.READ) if legal else r.finish()
    r.check(host)
    r.blame()


@twins("U-HOSTPTR-ACCESS")
def test_only_the_lent_part_of_a_block_is_off_limits(r, legal):
    host = r.block()
    r.buffer(MemFlag.USE_HOST_PTR, (host[0], 64), size=128)
    r.check(host, 192 if legal else 191)
    r.blame()


@twins("U-HOSTPTR-ACCESS")
def test_a_sub_buffer_map_opens_the_host_pointer_at_its_origin(r, legal):
    buffer, host = r.lent_buffer()
    r.map(r.sub(buffer, 512, 256), MapFlag.READ, offset=8, size=64)
    r.check(host, 520 if legal else 8)
    r.blame()


@twins("U-HOSTPTR-ACCESS")
def test_a_store_outside_a_map_needs_a_write_from_that_memory(r, legal):
    buffer, host = r.lent_buffer()
    r.store(host, 128, 64)
    r.blame()
    r.write(buffer, (host[0], 128), offset=128, size=64 if legal else 63)


@twins("U-HOSTPTR-ACCESS")
def test_the_store_for_such_a_write_needs_an_idle_buffer(r, legal):
    buffer, host = r.lent_buffer()
    r.kernel((r.sub(buffer, 0, 128), "r"))
    r.finish() if legal else r.flush()
    r.store(host)
    r.blame()
    r.write(buffer, host)


@twins("U-HOSTPTR-ACCESS")
def test_a_read_into_the_host_pointer_holds_until_the_next_write(r, legal):
    buffer, host = r.lent_buffer()
    r.read(buffer, host, blocking=True)
    r.wait(r.kernel((buffer, "r" if legal else "w")))
    r.check(host)
    r.blame()


@twins("U-HOSTPTR-ACCESS")
def test_lent_memory_is_no_source_for_another_buffer(r, legal):
    _, host = r.lent_buffer()
    r.buffer(MemFlag.COPY_HOST_PTR, r.block() if legal else host)
    r.blame()


@twins("U-HOSTPTR-LATE-MAP")
def test_storing_comes_after_mapping(r, legal):
    buffer, host = r.lent_buffer()
    view = r.map(buffer) if legal else None
    r.store(host)
    r.blame()
    r.unmap(buffer, view or r.map(buffer))


@twins("U-HOSTPTR-SHARED")
def test_two_buffers_over_one_byte(r, legal):
    host = r.block()
    r.kernel((r.buffer(MemFlag.USE_HOST_PTR, host, size=512), "r"))
    r.kernel((r.buffer(MemFlag.USE_HOST_PTR, (host[0], 512 if legal else 511), size=512), "r"))
    r.blame()


@twins("U-HOSTPTR-SHARED")
def test_host_memory_is_lent_again_only_after_the_destructor(r, legal):
    buffer, host = r.lent_buffer()
    callback = r.on_deletion(buffer)
    r.wait(r.kernel((buffer, "w")))
    r.release(buffer)
    if legal:
        r.note("await", callback, 1.0)
    r.kernel((r.buffer(MemFlag.USE_HOST_PTR, host), "w"))
    r.blame()


@twins("U-HOSTPTR-LIFETIME")
def test_the_last_release_does_not_return_host_memory(r, legal):
    buffer, host = r.lent_buffer()
    callback = r.on_deletion(buffer)
    r.release(buffer)
    if legal:
        r.note("await", callback, 1.0)
    r.store(host)
    r.blame()


@twins("U-HOSTPTR-LIFETIME")
def test_a_wait_for_the_destructor_is_empty_while_a_sub_buffer_lives(r, legal):
    buffer, host = r.lent_buffer()
    callback, sub = r.on_deletion(buffer), r.sub(buffer, 0, 128)
    r.release(buffer)
    r.note("await", callback, 1.0)
    r.release(sub)
    if legal:
        r.note("await", callback, 1.0)
    r.store(host)
    r.blame()


@twins("U-SELF-TRANSFER")
def test_own_storage_at_another_offset(r, legal):
    buffer, host = r.lent_buffer()
    r.read(r.sub(buffer, 512, 256), (host[0], 520 if legal else 521), offset=8, size=64)
    r.blame()


@twins("U-SELF-TRANSFER")
def test_own_storage_with_other_pitches(r, legal):
    buffer, host = r.lent_buffer()
    r.call("clEnqueueReadBufferRect", mem=buffer, ptr=host, **{**ROWS, "host_row_pitch": 64 if legal else 32})
    r.blame()


@twins("U-SELF-TRANSFER")
def test_own_storage_while_mapped(r, legal):
    buffer, host = r.lent_buffer()
    view = r.map(buffer, MapFlag.READ)
    if legal:
        r.unmap(buffer, view)
    r.read(buffer, host)
    r.blame()


@twins("U-SELF-TRANSFER")
def test_own_storage_while_another_queue_reads(r, legal):
    buffer, host = r.lent_buffer()
    r.read(buffer, host, blocking=legal)
    r.kernel((buffer, "r"), queue=r.queue())
    r.blame()


@twins("U-SELF-TRANSFER")
def test_a_map_pointer_goes_to_another_buffer(r, legal):
    buffer = r.buffer()
    r.write(r.buffer() if legal else buffer, r.map(buffer, MapFlag.READ))
    r.blame()


@twins("U-PENDING-PTR")
def test_the_target_of_a_pending_read(r, legal):
    host = r.block()
    r.read(r.buffer(), host, blocking=legal)
    r.note("require", ("+", 1, ("load", host, "cl_uint")), "==", 1, "the word is 0")
    r.blame()


@twins("U-PENDING-PTR")
def test_the_source_of_a_pending_write_may_only_be_read(r, legal):
    host = r.block()
    r.write(r.buffer(), host)
    (r.check if legal else r.store)(host)
    r.blame()


@twins("U-PENDING-PTR")
def test_the_gaps_of_a_pending_rectangle_are_free(r, legal):
    host = r.block()
    r.call("clEnqueueReadBufferRect", mem=r.buffer(), ptr=host, **ROWS)
    r.store(host, 80, 48 if legal else 49)
    r.blame()


@twins("U-PENDING-PTR")
def test_a_gated_write_keeps_its_source_but_a_fill_does_not(r, legal):
    buffer, host, gate = r.buffer(), r.block(), r.gate()
    if legal:
        r.call("clEnqueueFillBuffer", mem=buffer, pattern=host, pattern_size=4, wait=(gate,))
    else:
        r.write(buffer, host, wait=(gate,))
    r.store(host)
    r.blame()
    r.open(gate)


@twins("U-PENDING-PTR")
def test_a_pending_map(r, legal):
    view = r.map(r.buffer(), blocking=False)
    r.wait(r.event) if legal else r.flush()
    r.store(view)
    r.blame()


@twins("U-PENDING-PTR")
def test_two_commands_sharing_host_memory(r, legal):
    host = r.block()
    r.read(r.buffer(), host)
    r.write(r.buffer(), host, queue=r.main if legal else r.queue())
    r.blame()


@twins("U-PENDING-PTR")
def test_only_a_completion_callback_shows_results(r, legal):
    host, (callback, _) = r.block(), r.block(104)
    event = r.read(r.buffer(), host)
    r.note("capture", callback, host, 64)
    r.call("clSetEventCallback", event=event, status=0 if legal else Progress.RUNNING, callback=callback)
    r.flush()
    r.note("await", callback, 1.0)
    r.check(host)
    r.blame()


@twins("U-POLLING")
def test_polling_is_not_waiting(r, legal):
    host = r.block()
    event = r.read(r.buffer(), host)
    r.flush()
    r.poll(event)
    if legal:
        r.wait(event)
    r.check(host)
    r.blame()


@twins("U-MAP-OUTSIDE")
def test_past_the_end_of_a_map(r, legal):
    r.store(r.map(r.buffer(), offset=64, size=64), 0 if legal else 1)
    r.blame()


@twins("U-MAP-OUTSIDE")
def test_outside_a_map_but_inside_the_host_memory(r, legal):
    buffer, _ = r.lent_buffer()
    r.check(r.map(buffer, offset=64, size=64), 0 if legal else -1)
    r.blame()


@twins("U-AFTER-UNMAP")
def test_a_pointer_dies_when_its_unmap_is_enqueued(r, legal):
    buffer, gate = r.buffer(), r.gate()
    first, second = r.map(buffer, MapFlag.READ), r.map(buffer, MapFlag.READ)
    r.unmap(buffer, first, wait=(gate,))
    r.check(second if legal else first)
    r.blame()
    r.open(gate)


@twins("U-AFTER-UNMAP")
def test_an_unmap_follows_the_commands_that_use_its_pointer(r, legal):
    buffer = r.buffer()
    view = r.map(buffer)
    r.read(r.buffer(), view, queue=r.main if legal else r.queue())
    r.unmap(buffer, view)
    r.blame()


@twins("U-AFTER-UNMAP")
def test_a_second_unmap_must_be_meant_to_fail(r, legal):
    buffer = r.buffer()
    view = r.map(buffer)
    r.unmap(buffer, view)
    r.unmap(buffer, view, allowed=(Code.INVALID_VALUE,) if legal else (0,))
    r.blame()


@twins("U-MAP-READ-STORE")
def test_a_store_through_a_read_map(r, legal):
    r.store(r.map(r.buffer(), MapFlag.READ | MapFlag.WRITE if legal else MapFlag.READ))
    r.blame()


@twins("U-MAP-READ-STORE")
def test_a_read_command_into_a_read_map(r, legal):
    (r.write if legal else r.read)(r.buffer(), r.map(r.buffer(), MapFlag.READ))
    r.blame()


@twins("U-SHORT-HOST")
def test_too_little_initial_data(r, legal):
    r.buffer(MemFlag.COPY_HOST_PTR, r.block(SIZE if legal else SIZE - 1))
    r.blame()


@twins("U-SHORT-HOST")
def test_a_request_meant_to_fail_still_needs_its_memory(r, legal):
    r.read(r.buffer(), r.block(SIZE + legal), size=SIZE + 1, allowed=(Code.INVALID_VALUE,))
    r.blame()


@twins("U-SHORT-HOST")
def test_a_rectangle_needs_memory_up_to_its_last_byte(r, legal):
    r.call("clEnqueueWriteBufferRect", mem=r.buffer(), ptr=r.block(207 + legal), **ROWS)
    r.blame()


def test_a_size_that_wraps_around_needs_no_memory():
    r = Record()
    r.read(r.buffer(), r.block(), offset=2, size=2**64 - 1, allowed=(Code.INVALID_VALUE,))
    assert r.breaches() == []


def test_a_breach_reads_as_a_sentence_that_names_both_steps():
    r = Record()
    host = r.block()
    r.read(r.buffer(), host)
    r.check(host)
    assert [str(breach) for breach in check_record(r.steps)] == [
        f"U-PENDING-PTR at step 4: It reads through {host[0]}, but step 3 may not have completed."
    ]
