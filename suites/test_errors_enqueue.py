"""Error codes that all commands share: queues, objects, contexts and wait lists."""

import pytest

from pytest_clmem.cases import Buffer, Case, Code, Command, Draft, buffer_draft, draft, image_draft, rule, vary

BLOCKING_COMMANDS = (Command.READ, Command.WRITE, Command.READ_RECT, Command.WRITE_RECT, Command.MAP)
ANY_OTHER_CODE = range(-100, 0)


def with_object(command: Command, buffer: Buffer, place: str, other: str | None) -> Draft:
    """The command with `other` for its object; for its first or last, if it takes two."""
    legal = draft(command, buffer)
    if command is Command.MIGRATE:
        return legal.but(count=2, mems=(other, buffer.name) if place == "first" else (buffer.name, other))
    if "source" in legal.args:
        return legal.but(**{"source" if place == "first" else "target": other})
    return legal.but(mem=other)


@rule("ERR-ENQ-QUEUE")
@vary(command=tuple(Command))
def test_command_on_no_queue(clmem_case: Case, command: Command) -> None:
    """The error list of each call."""
    draft(command, clmem_case.buffer(256)).but(queue=None).must_fail(Code.INVALID_COMMAND_QUEUE, harmless=True)


@rule("ERR-ENQ-MEM")
@vary(command=tuple(Command), place=("first", "last"))
def test_command_on_no_object(clmem_case: Case, command: Command, place: str) -> None:
    """The error list of each call. A pointer cannot have been mapped from NULL, so unmap has two codes."""
    also = (Code.INVALID_VALUE,) if command is Command.UNMAP else ()
    with_object(command, clmem_case.buffer(256), place, None).must_fail(Code.INVALID_MEM_OBJECT, *also)


@rule("ERR-ENQ-MEM")
@vary(command=tuple(Command)[:-2])
@pytest.mark.clmem(requires="images", min_version="1.2")
def test_buffer_command_on_an_image(clmem_case: Case, command: Command) -> None:
    """The error list of each call."""
    image = image_draft(clmem_case).create()
    with_object(command, clmem_case.buffer(256), "last", image).must_fail(Code.INVALID_MEM_OBJECT)


@rule("ERR-ENQ-CONTEXT")
@vary(command=tuple(Command))
def test_command_on_a_queue_of_another_context(clmem_case: Case, command: Command) -> None:
    """The error list of each call."""
    legal, other = draft(command, clmem_case.buffer(256)), clmem_case.other_context()
    legal.but(queue=clmem_case.new_queue(context=other).name).must_fail(Code.INVALID_CONTEXT, context=other)


@rule("ERR-ENQ-CONTEXT")
@vary(command=(Command.COPY, Command.COPY_RECT, Command.MIGRATE), place=("first", "last"))
def test_one_of_two_objects_is_from_another_context(clmem_case: Case, command: Command, place: str) -> None:
    """The error list of each call."""
    foreign = buffer_draft(clmem_case).but(context=clmem_case.other_context().name).create()
    with_object(command, clmem_case.buffer(256), place, foreign).must_fail(Code.INVALID_CONTEXT)


@rule("ERR-ENQ-EVENT-CONTEXT")
@vary(command=tuple(Command))
@pytest.mark.clmem(min_version="1.1")
def test_command_waits_for_an_event_of_another_context(clmem_case: Case, command: Command) -> None:
    """The error list of each call."""
    legal = draft(command, clmem_case.buffer(256))
    foreign = clmem_case.user_event(clmem_case.other_context())
    foreign.set()
    legal.but(wait_count=1, wait=(foreign.name,)).must_fail(Code.INVALID_CONTEXT, harmless=True)


@rule("ERR-ENQ-WAIT-LIST")
@vary(command=tuple(Command), mistake=("no-list", "no-count", "null-entry"))
def test_command_with_a_malformed_wait_list(clmem_case: Case, command: Command, mistake: str) -> None:
    """The error list of each call."""
    buffer = clmem_case.buffer(256)
    done = buffer.write(on=clmem_case.queue)
    done.wait()
    count, events = {"no-list": (1, None), "no-count": (0, (done.name,)), "null-entry": (2, (done.name, None))}[mistake]
    draft(command, buffer).but(wait_count=count, wait=events).must_fail(Code.INVALID_EVENT_WAIT_LIST, harmless=True)


@rule("ERR-ENQ-FAILED-EVENT", timeout=0.25, throwaway=True)
@vary(command=BLOCKING_COMMANDS)
def test_blocking_command_behind_a_failed_event(clmem_case: Case, command: Command) -> None:
    """Reading, Writing and Copying Buffer Objects: only success is a failure."""
    legal, failed = draft(command, clmem_case.buffer(256)), clmem_case.user_event()
    failed.set(-1)
    blocked = legal.but(blocking=True, wait_count=1, wait=(failed.name,))
    blocked.must_fail(Code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, harmless=True, doubtful=ANY_OTHER_CODE)


@rule("ERR-WAIT-FAILED", timeout=0.25, throwaway=True)
def test_wait_for_a_failed_event(clmem_case: Case) -> None:
    """Creating, Waiting for, and Releasing Event Objects: only success is a failure."""
    failed = clmem_case.user_event()
    failed.set(-1)
    waiting = Draft(clmem_case, "clWaitForEvents", wait_count=1, wait=(failed.name,))
    waiting.must_fail(Code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, harmless=True, doubtful=ANY_OTHER_CODE)
