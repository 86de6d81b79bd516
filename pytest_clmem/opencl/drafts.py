"""A legal call that has not been made yet, so that a case can break exactly one of its arguments."""

from __future__ import annotations

from collections.abc import Container
from enum import Enum
from functools import partial
from typing import Any

from pytest_clmem.model.constants import Code, CommandType, CreateType, MapFlag, MemType
from pytest_clmem.model.errors import Doubt
from pytest_clmem.model.flags import host_reads, takes_host_pointer, uses_host_pointer
from pytest_clmem.model.shapes import PAGE
from pytest_clmem.model.signatures import SIGNATURES
from pytest_clmem.opencl.buffers import Buffer
from pytest_clmem.opencl.calls import UNWRITTEN, WrongCode
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.queues import Context, Event, Queue

_ARGUMENT_ERRORS = (Code.INVALID_VALUE, Code.INVALID_BUFFER_SIZE, UNWRITTEN)
_UNREMARKABLE = {"wait_count": 0, "wait": None, "event": None, "errcode": True, "blocking": False}


class Command(Enum):
    """Every command on a buffer but a kernel."""

    READ = "clEnqueueReadBuffer", CommandType.READ_BUFFER, (1, 0)
    WRITE = "clEnqueueWriteBuffer", CommandType.WRITE_BUFFER, (1, 0)
    COPY = "clEnqueueCopyBuffer", CommandType.COPY_BUFFER, (1, 0)
    READ_RECT = "clEnqueueReadBufferRect", CommandType.READ_BUFFER_RECT, (1, 1)
    WRITE_RECT = "clEnqueueWriteBufferRect", CommandType.WRITE_BUFFER_RECT, (1, 1)
    COPY_RECT = "clEnqueueCopyBufferRect", CommandType.COPY_BUFFER_RECT, (1, 1)
    FILL = "clEnqueueFillBuffer", CommandType.FILL_BUFFER, (1, 2)
    MAP = "clEnqueueMapBuffer", CommandType.MAP_BUFFER, (1, 0)
    UNMAP = "clEnqueueUnmapMemObject", CommandType.UNMAP_MEM_OBJECT, (1, 0)
    MIGRATE = "clEnqueueMigrateMemObjects", CommandType.MIGRATE_MEM_OBJECTS, (1, 2)

    def __init__(self, function: str, event_type: CommandType, since: tuple[int, int]) -> None:
        self.function = function
        self.event_type = event_type
        self.since = since


class Draft:
    """A call with its arguments by name, as `model/signatures.py` has them."""

    def __init__(self, case: Case, op: str, /, **args: Any) -> None:
        self.case = case
        self.op = op
        self.result: str | None = None  # once made: the name of the handle or pointer that it returned
        given = {**_UNREMARKABLE, **args}
        self.args = {name: given[name] for name in SIGNATURES[op].names}

    def but(self, **changes: Any) -> Draft:
        if unknown := changes.keys() - self.args.keys():
            raise TypeError(f"{self.op} has no argument {', '.join(sorted(unknown))}")
        return Draft(self.case, self.op, **{**self.args, **changes})

    def make(self, *allowed: int) -> int:
        """Make the call. It must give one of `allowed`; by default, success."""
        if SIGNATURES[self.op].returns not in ("status", "void"):
            self.result = self.case.calls.new_name("result")
        calls = self.case.calls
        status = calls.call(self.op, *self.args.values(), creates=self.result, allowed=allowed or (0,))
        if self.result and not status and SIGNATURES[self.op].returns == "mem":
            self.case.ledger.releases[self.result] = partial(self._release, self.result)
        return status

    def _release(self, mem: str) -> None:
        if self.args.get("ptr") and uses_host_pointer(self.args["flags"]):
            self.case.keep_until_deleted(mem, self.case.host.blocks)
        self.case.calls.call("clReleaseMemObject", mem)

    def create(self) -> str:
        """Make a legal call that returns an object, and give that object's name."""
        self.make()
        return str(self.result)

    def must_fail(
        self, *codes: int, harmless: bool = False, doubtful: Container[int] = (), context: Context | None = None
    ) -> None:
        """The driver has to refuse this with one of `codes`; one of `doubtful` earns a warning.

        A command waits for a user event (of `context`) that is never set, so one that is wrongly accepted cannot run
        out of bounds; the process is then given up. `harmless` spares that for a command that could safely run.
        """
        attempt = self if harmless or "wait" not in self.args else self._held(context)
        try:
            attempt.make(*codes)
        except WrongCode as wrong:
            self.case.spent |= attempt is not self and not wrong.status
            if wrong.status in doubtful:
                raise Doubt(wrong.kind, f"{wrong.summary} (the specification can be read to allow that)") from None
            raise
        self.result = attempt.result
        if self.op == Command.UNMAP.function:
            self.case.abandon_objects()  # nothing says that the map is still live

    def must_be_refused(self) -> None:
        """For rules about what a refusal returns. Which code it has is another rule's matter."""
        self.must_fail(*_ARGUMENT_ERRORS)

    def _held(self, context: Context | None) -> Draft:
        case = self.case
        gate = case.user_event(context)
        case.ledger.unset_events.remove(str(gate.name))
        held = self.but(wait_count=1, wait=(gate.name,))
        # The shared queue must not be left blocked.
        return held.but(queue=case.new_queue().name) if held.args["queue"] == case.queue.name else held

    def enqueue(self, on: Queue) -> Event:
        """Make a legal command on a queue, for its event. The contents that it leaves are not modelled."""
        signature = SIGNATURES[self.op]
        args = list(self.args.values())[1 : signature.names.index("wait_count")]
        if signature.returns != "ptr":
            self.case.ledger.forget_mapping(self.args.get("ptr"))
            return on.enqueue(self.op, *args)
        self.result = self.case.calls.new_name("map")
        event = on.enqueue(self.op, *args, creates=self.result)
        self.case.ledger.mappings.append(_RawMapping(self.case, self.args["mem"], self.result))
        return event


class _RawMapping:
    def __init__(self, case: Case, mem: str, name: str) -> None:
        self._case = case
        self._mem = mem
        self.name = name

    def unmap(self) -> Event:
        self._case.ledger.mappings.remove(self)
        return self._case.default_queue.enqueue("clEnqueueUnmapMemObject", self._mem, (self.name, 0))


def draft(command: Command, buffer: Buffer) -> Draft:
    """A legal command on the first 64 bytes of a buffer; a copy goes to a second buffer of the same size."""
    case, size = buffer.case, buffer.size
    mode = MapFlag.READ if host_reads(buffer.flags) else MapFlag.WRITE
    args: dict[str, Any] = {"queue": case.queue.name, "mem": buffer.name, "offset": 0, "size": 64}
    if command.name.endswith("RECT"):
        args |= dict.fromkeys(("origin", "host_origin", "source_origin", "target_origin"), (0, 0, 0))
        args |= {name: 0 for name in SIGNATURES[command.function].names if name.endswith("pitch")}
        args["region"] = (8, 4, 2)
    if command.name.startswith("COPY"):
        args |= {
            "source": buffer.name,
            "target": case.buffer(size).name,
            "source_offset": 0,
            "target_offset": 0,
        }
    elif command is Command.FILL:
        args |= {"pattern": case.host.allocate(256).at(), "pattern_size": 4}
    elif command is Command.MAP:
        args["flags"] = mode
    elif command is Command.UNMAP:
        args["ptr"] = buffer.map(mode).at()
    elif command is Command.MIGRATE:
        args |= {"count": 1, "mems": (buffer.name,), "flags": 0}
    else:
        # Roomy enough for a request that is too long, in case the driver starts on it.
        args["ptr"] = case.host.allocate(4 * size).at()
    return Draft(case, command.function, **args)


def buffer_draft(case: Case, flags: int = 0, size: int = 256, *, properties: bool = False) -> Draft:
    """A call that creates a buffer, with a host pointer if the flags ask for one."""
    op = "clCreateBufferWithProperties" if properties else "clCreateBuffer"
    pointer = None
    if takes_host_pointer(flags):
        block = case.host.allocate(size, PAGE)
        pointer = block.at()
    return Draft(case, op, context=case.context.name, properties=None, flags=flags, size=size, ptr=pointer)


def sub_buffer_draft(parent: Buffer) -> Draft:
    return Draft(parent.case, "clCreateSubBuffer", mem=parent.name, flags=0, type=CreateType.REGION, region=(0, 64))


def image_draft(case: Case) -> Draft:
    """A call that creates a small image in a format that every device with images has."""
    rgba_bytes, description = (0x10B5, 0x10D2), (int(MemType.IMAGE2D), 32, 32, 0, 0, 0, 0, None)
    return Draft(
        case, "clCreateImage", context=case.context.name, flags=0, format=rgba_bytes, description=description, ptr=None
    )
