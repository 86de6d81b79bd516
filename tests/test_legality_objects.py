"""The legality check on memory objects: maps, aliases, lifetimes, images and shared virtual memory."""

from pytest_clmem.model.constants import Code, MapFlag, MemFlag, MemType
from tests.legality_records import Record, twins

FINE = MemFlag.SVM_FINE_GRAIN_BUFFER


@twins("U-KERNEL-ACCESS")
def test_a_kernel_updates_write_only_memory(r, legal):
    r.kernel((r.buffer(MemFlag.WRITE_ONLY), "w" if legal else "rw"))
    r.blame()


@twins("U-KERNEL-ACCESS")
def test_a_kernel_writes_an_inherited_read_only_flag(r, legal):
    r.kernel((r.sub(r.buffer(MemFlag.READ_ONLY), 0, 128), "r" if legal else "w"))
    r.blame()


@twins("U-USE-WRITE-MAPPED")
def test_one_mapped_byte_claims_the_parent_but_no_disjoint_sibling(r, legal):
    parent = r.buffer()
    r.map(r.sub(parent, 0, 128), size=1)
    r.kernel((r.sub(parent, 128, 128) if legal else parent, "r"))
    r.blame()


@twins("U-USE-WRITE-MAPPED")
def test_a_command_on_another_queue_follows_the_unmap(r, legal):
    buffer = r.buffer()
    unmapped = r.unmap(buffer, r.map(buffer))
    r.kernel((buffer, "r"), queue=r.queue(), wait=(unmapped,) if legal else None)
    r.blame()


@twins("U-USE-WRITE-MAPPED")
def test_a_command_enqueued_under_a_map_may_run_after_it(r, legal):
    buffer, gate = r.buffer(), r.gate()
    view = r.map(buffer)
    r.kernel((buffer, "r"), queue=r.queue(), wait=(gate,))
    r.blame()
    r.unmap(buffer, view)
    r.finish() if legal else r.flush()
    r.open(gate)


@twins("U-USE-WRITE-MAPPED")
def test_a_write_map_follows_earlier_readers(r, legal):
    buffer = r.buffer()
    r.kernel((buffer, "r"), queue=r.queue())
    r.map(buffer, MapFlag.READ if legal else MapFlag.WRITE_INVALIDATE_REGION)
    r.blame()


@twins("U-WRITE-READ-MAPPED")
def test_a_write_at_other_offsets_under_a_read_map(r, legal):
    buffer = r.buffer()
    r.map(buffer, MapFlag.READ, size=64)
    (r.read if legal else r.write)(buffer, r.block(), offset=512, size=64)
    r.blame()


@twins("U-MAP-OVERLAP")
def test_write_maps_share_no_byte(r, legal):
    parent = r.buffer()
    r.map(r.sub(parent, 128, 128), size=64)
    r.map(parent, offset=192 if legal else 191, size=64)
    r.blame()


@twins("U-MAP-OVERLAP")
def test_a_remap_follows_the_unmap(r, legal):
    buffer = r.buffer()
    r.unmap(buffer, r.map(buffer))
    r.map(buffer, MapFlag.READ, queue=r.main if legal else r.queue())
    r.blame()


@twins("U-RACE")
def test_an_unmap_follows_its_map(r, legal):
    buffer = r.buffer()
    r.unmap(buffer, r.map(buffer, blocking=legal), queue=r.queue())
    r.blame()


@twins("U-MIGRATE-MAPPED")
def test_migrating_a_mapped_object(r, legal):
    buffer = r.buffer()
    view = r.map(buffer, MapFlag.READ)
    if legal:
        r.unmap(buffer, view)
    r.migrate(r.buffer(), buffer)
    r.blame()


@twins("U-MIGRATE-MAPPED")
def test_a_migration_overlaps_not_even_a_read(r, legal):
    buffer = r.buffer()
    r.migrate(buffer)
    r.kernel((buffer, "r"), queue=r.main if legal else r.queue())
    r.blame()


@twins("U-RELEASE-MAPPED")
def test_the_last_reference_of_a_mapped_object(r, legal):
    buffer = r.buffer()
    r.map(buffer)
    if legal:
        r.call("clRetainMemObject", mem=buffer)
    r.release(buffer)
    r.blame()


@twins("U-PARENT-SUB")
def test_a_kernel_given_a_parent_and_its_child(r, legal):
    parent = r.buffer()
    r.kernel((parent, "r"), (r.sub(parent, 0, 128), "r" if legal else "w"))
    r.blame()


@twins("U-PARENT-SUB")
def test_a_copy_between_parent_and_child(r, legal):
    parent = r.buffer()
    r.copy(parent, parent if legal else r.sub(parent, 0, 128), source_offset=512)
    r.blame()


@twins("U-PARENT-SUB")
def test_siblings_written_together(r, legal):
    parent = r.buffer()
    r.kernel((r.sub(parent, 0, 256), "w"))
    r.kernel((r.sub(parent, 256 if legal else 128, 256), "w"), queue=r.queue())
    r.blame()


@twins("U-USER-EVENT-RELEASE")
def test_only_events_are_released_behind_a_user_event(r, legal):
    unrelated, gate = r.buffer(), r.gate()
    event = r.kernel((r.buffer(), "w"), wait=(gate,))
    r.call("clReleaseEvent", event=event) if legal else r.release(unrelated)
    r.blame()
    r.open(gate)


@twins("U-USER-EVENT-RELEASE")
def test_a_refused_command_waits_on_nothing(r, legal):
    queue, gate = r.queue(), r.gate()
    r.migrate(r.buffer(), queue=queue, wait=(gate,), allowed=(Code.INVALID_VALUE,) if legal else (0,))
    r.call("clReleaseCommandQueue", queue=queue)
    r.blame()


@twins("U-BAD-HANDLE")
def test_one_release_too_many(r, legal):
    buffer = r.buffer()
    if legal:
        r.call("clRetainMemObject", mem=buffer)
    r.release(buffer)
    r.release(buffer)
    r.blame()


@twins("U-BAD-HANDLE")
def test_a_parent_is_gone_though_its_child_lives(r, legal):
    parent = r.buffer()
    child = r.sub(parent, 0, 128)
    r.release(parent)
    r.kernel((child if legal else parent, "w"))
    r.blame()


@twins("U-BAD-HANDLE")
def test_only_null_may_be_passed_to_be_refused(r, legal):
    r.read(None if legal else "invented", r.block(), allowed=(Code.INVALID_MEM_OBJECT,))
    r.blame()


@twins("U-EVENT-ALIAS")
def test_an_event_written_into_its_own_wait_list(r, legal):
    earlier = r.kernel()
    r.call("clEnqueueMarkerWithWaitList", wait=(earlier,), event="later" if legal else earlier)
    r.blame()


def test_a_map_that_the_driver_wrongly_accepted_claims_nothing_and_may_be_tidied_away():
    r = Record()
    buffer = r.buffer()
    view = r.map(buffer, allowed=(Code.INVALID_OPERATION,), returned=0)
    r.kernel((buffer, "w"))
    r.unmap(buffer, view)
    r.release(buffer)
    assert r.breaches() == []


@twins("U-IMG-ALIAS")
def test_a_kernel_given_an_image_and_its_buffer(r, legal):
    buffer = r.buffer()
    r.kernel((r.image(over=buffer), "r"), (buffer, "r" if legal else "w"))
    r.blame()


@twins("U-USE-WRITE-MAPPED")
def test_a_mapped_image_claims_its_buffer(r, legal):
    buffer = r.buffer()
    image = r.image(over=buffer)
    view = r.call("clEnqueueMapImage", mem=image, flags=MapFlag.WRITE, origin=(0, 0, 0), region=(1, 1, 1))
    if legal:
        r.unmap(image, view)
    r.copy(buffer, r.buffer())
    r.blame()


@twins("U-MAP-OUTSIDE")
def test_an_image_map_covers_rows_not_the_padding_between(r, legal):
    image = r.image(pitches=(64, 0), flags=MemFlag.USE_HOST_PTR, ptr=r.block())
    region = {"origin": (2, 1, 0), "region": (4, 2, 1)}
    view = r.call("clEnqueueMapImage", mem=image, blocking=True, flags=MapFlag.WRITE, **region)
    r.store(view, 64, 16 if legal else 17)
    r.blame()


@twins("U-SHORT-HOST")
def test_the_layers_of_a_1d_array_are_a_slice_pitch_apart(r, legal):
    image = r.image(MemType.IMAGE1D_ARRAY, (8, 0, 0, 3))
    host = r.block(2 * 128 + 31 + legal)
    r.call("clEnqueueReadImage", mem=image, origin=(0, 0, 0), region=(8, 3, 1), slice_pitch=128, ptr=host)
    r.blame()


@twins("U-SVM-COARSE")
def test_only_fine_grain_memory_is_touched_without_a_map(r, legal):
    r.store(r.svm(FINE if legal else 0))
    r.blame()


@twins("U-SVM-COARSE")
def test_an_svm_map_opens_its_range_until_the_unmap(r, legal):
    memory = r.svm()
    part = (memory[0], 128)
    r.call("clEnqueueSVMMap", blocking=True, flags=MapFlag.WRITE, ptr=part, size=64)
    if not legal:
        r.call("clEnqueueSVMUnmap", ptr=part)
    r.store(memory, 128)
    r.blame()


@twins("U-SVM-COARSE")
def test_a_buffer_map_stands_in_for_an_svm_map(r, legal):
    memory = r.svm()
    r.map(r.buffer(MemFlag.USE_HOST_PTR, memory), size=64 if legal else 63)
    r.store(memory)
    r.blame()


@twins("U-USE-WRITE-MAPPED")
def test_a_coarse_grain_map_claims_the_buffers_over_the_allocation(r, legal):
    memory = r.svm(FINE if legal else 0)
    buffer = r.buffer(MemFlag.USE_HOST_PTR, memory, size=64)
    r.call("clEnqueueSVMMap", blocking=True, flags=MapFlag.WRITE, ptr=(memory[0], 512), size=64)
    r.kernel((buffer, "r"))
    r.blame()


@twins("U-PENDING-PTR")
def test_fine_grain_bytes_under_a_pending_copy(r, legal):
    memory = r.svm(FINE)
    r.call("clEnqueueSVMMemcpy", target=memory, source=r.block(), size=64)
    r.store(memory, 64 if legal else 63)
    r.blame()


@twins("U-SVM-FREE")
def test_freeing_does_not_wait(r, legal):
    memory = r.svm(FINE)
    r.kernel((memory, "w"))
    r.finish() if legal else r.flush()
    r.call("clSVMFree", ptr=memory)
    r.blame()


@twins("U-SVM-FREE")
def test_freeing_under_a_buffer(r, legal):
    memory = r.svm()
    buffer = r.buffer(MemFlag.USE_HOST_PTR, memory)
    if legal:
        r.release(buffer)
    r.call("clSVMFree", ptr=memory)
    r.blame()


@twins("U-SVM-FREE")
def test_only_the_blocking_usm_free_waits(r, legal):
    memory = r.call("clSharedMemAllocINTEL")
    r.call("clEnqueueMemFillINTEL", ptr=memory, pattern=r.block(), pattern_size=4)
    r.call("clMemBlockingFreeINTEL" if legal else "clMemFreeINTEL", ptr=memory)
    r.blame()


@twins("U-BAD-HANDLE")
def test_freed_memory(r, legal):
    freed, kept = r.svm(FINE), r.svm(FINE)
    r.call("clSVMFree", ptr=freed)
    r.check(kept if legal else freed)
    r.blame()


@twins("U-USM-DEVICE")
def test_the_host_cannot_reach_device_memory(r, legal):
    r.store(r.call("clHostMemAllocINTEL" if legal else "clDeviceMemAllocINTEL"))
    r.blame()
