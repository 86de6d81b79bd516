"""The timestamps of memory commands. Their durations are never judged."""

import struct
from itertools import pairwise

from pytest_clmem.cases import (
    Buffer,
    BufferFactory,
    Case,
    Command,
    DeviceQuery,
    Event,
    Operand,
    ProfilingInfo,
    QueueFlag,
    draft,
    hold_up,
    rule,
    storage_only,
    vary,
)

STAGES = (ProfilingInfo.QUEUED, ProfilingInfo.SUBMIT, ProfilingInfo.START, ProfilingInfo.END)


def timestamp(event: Event, stage: ProfilingInfo) -> Operand:
    return event.case.query("clGetEventProfilingInfo", event.name, stage, "cl_ulong")


def profiled(command: Command, buffer: Buffer) -> Event:
    event = draft(command, buffer).enqueue(buffer.case.new_queue(QueueFlag.PROFILING_ENABLE))
    event.wait()
    return event


@rule("PROF-SUPPORTED")
def test_device_profiles(clmem_case: Case) -> None:
    """Querying Devices: it is the one queue property that every device has."""
    found = clmem_case.query("clGetDeviceInfo", clmem_case.context.device(), DeviceQuery.QUEUE_PROPERTIES, "cl_ulong")
    clmem_case.host.require(("&", found, QueueFlag.PROFILING_ENABLE), "!=", 0, "the device offers profiling")
    clmem_case.new_queue(QueueFlag.PROFILING_ENABLE)


@rule("PROF-AVAILABLE")
@vary(command=tuple(Command))
@storage_only
def test_every_command_has_four_timestamps(clmem_buffer: BufferFactory, clmem_case: Case, command: Command) -> None:
    """Profiling Operations on Memory Objects and Kernels: also a command that had nothing to move."""
    event = profiled(command, clmem_buffer(256))
    for stage in STAGES:
        size = clmem_case.query_size("clGetEventProfilingInfo", event.name, stage)
        clmem_case.host.require(size, "==", 8, "a timestamp has 64 bits")
        timestamp(event, stage)


@rule("PROF-ORDER")
@vary(command=tuple(Command))
@storage_only
def test_timestamps_do_not_go_back(clmem_buffer: BufferFactory, clmem_case: Case, command: Command) -> None:
    """Profiling Operations on Memory Objects and Kernels: equal values are fine."""
    event = profiled(command, clmem_buffer(256))
    for earlier, later in pairwise(STAGES):
        what = f"{earlier.name} is not after {later.name}"
        clmem_case.host.require(timestamp(event, earlier), "<=", timestamp(event, later), what)


@rule("PROF-COMPLETE")
@vary(command=tuple(Command))
def test_complete_is_not_before_end(clmem_case: Case, command: Command) -> None:
    """Profiling Operations on Memory Objects and Kernels."""
    event = profiled(command, clmem_case.buffer(256))
    end, complete = timestamp(event, ProfilingInfo.END), timestamp(event, ProfilingInfo.COMPLETE)
    clmem_case.host.require(end, "<=", complete, "END is not after COMPLETE")


@rule("PROF-RESOLUTION")
def test_timer_resolution_can_be_queried(clmem_case: Case) -> None:
    """Querying Devices."""
    question = "clGetDeviceInfo", clmem_case.context.device(), DeviceQuery.PROFILING_TIMER_RESOLUTION
    clmem_case.host.require(clmem_case.query_size(*question), "==", struct.calcsize("N"), "it is a size_t")
    with clmem_case.only_warn("a tick shorter than a nanosecond has no other value"):
        clmem_case.host.require(clmem_case.query(*question, "size_t"), ">", 0, "a tick has a length")


@rule("PROF-SEQUENCE")
@vary(command=tuple(Command))
def test_command_starts_after_the_one_before_has_ended(clmem_case: Case, command: Command) -> None:
    """Profiling Operations on Memory Objects and Kernels: on one in-order queue."""
    waiting, queue = draft(command, clmem_case.buffer(256)), clmem_case.new_queue(QueueFlag.PROFILING_ENABLE)
    first = hold_up(queue)
    second = waiting.enqueue(queue)
    queue.finish()
    end, start = timestamp(first, ProfilingInfo.END), timestamp(second, ProfilingInfo.START)
    clmem_case.host.require(end, "<=", start, "a command starts after the one before has ended")


@rule("PROF-RATE")
def test_device_time_keeps_pace_with_the_host(clmem_case: Case) -> None:
    """Profiling Operations on Memory Objects and Kernels: within a factor of 1.25, between host-clock bounds."""
    buffer, queue, host = clmem_case.buffer(), clmem_case.new_queue(QueueFlag.PROFILING_ENABLE), clmem_case.host
    moments = []
    for pause in (0.03, 0):
        before = host.clock()
        event = buffer.write(on=queue)
        event.wait()
        moments.append((before, timestamp(event, ProfilingInfo.END), host.clock()))
        host.pause(pause)
    (first_before, first, first_after), (second_before, second, second_after) = moments
    device, least, most = ("-", second, first), ("-", second_before, first_after), ("-", second_after, first_before)
    host.require(("*", device, 5), ">=", ("*", least, 4), "device time does not run slow")
    host.require(("*", device, 4), "<=", ("*", most, 5), "device time does not run fast")
