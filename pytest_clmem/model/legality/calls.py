"""A step with its arguments by name, and the memory that its pointer arguments must reach."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from pytest_clmem.model.flags import takes_host_pointer, uses_host_pointer
from pytest_clmem.model.legality.geometry import Box, ImageLayout, image_layout, rectangle
from pytest_clmem.model.legality.handles import Handles, names_in
from pytest_clmem.model.record import Pointer, Step
from pytest_clmem.model.signatures import SIGNATURES

_LAUNCH_NAMES = ("queue", "program", "kernel", "arguments", "global_size", "wait", "event")
_LAUNCH_KINDS = ("queue", "", "", "", "", "events", "event_out")
_SIZE_T = Box(0, 8)

BUFFER_READS = frozenset({"clEnqueueReadBuffer", "clEnqueueReadBufferRect", "clEnqueueReadImage"})
BUFFER_WRITES = frozenset({"clEnqueueWriteBuffer", "clEnqueueWriteBufferRect", "clEnqueueWriteImage"})
POINTER_COPIES = frozenset({"clEnqueueSVMMemcpy", "clEnqueueMemcpyINTEL"})
POINTER_FILLS = frozenset({"clEnqueueSVMMemFill", "clEnqueueMemFillINTEL"})


class Moment(Enum):
    """When the driver touches the memory behind a pointer argument."""

    CALL = auto()
    COMMAND = auto()
    LIFETIME = auto()


class PointerArgument(NamedTuple):
    pointer: Pointer
    box: Box
    writes: bool
    moment: Moment


class Call:
    def __init__(self, step: Step) -> None:
        self.step = step
        self.op = step.op
        signature = SIGNATURES.get(step.op)
        names, self._kinds = (signature.names, signature.kinds) if signature else (_LAUNCH_NAMES, _LAUNCH_KINDS)
        self._arguments = dict(zip(names, step.args, strict=True))

    def __getitem__(self, name: str) -> Any:
        return self._arguments[name]

    def get(self, name: str) -> Any:
        return self._arguments.get(name)

    @property
    def takes_effect(self) -> bool:
        """A call that is meant to be refused does nothing, whatever the driver made of it."""
        return 0 in self.step.allowed and not self.step.status

    @property
    def new_event(self) -> str | None:
        name: str | None = self["event"] if "event_out" in self._kinds else None
        return name

    def names_used(self) -> Iterator[str]:
        for kind, value in zip(self._kinds, self.step.args, strict=True):
            yield from names_in(kind, value)
        for kind, subject, *_ in self.get("arguments") or ():
            yield from names_in(kind, subject)

    def new_layout(self) -> ImageLayout | None:
        complete = self.get("format") and self.get("description")
        return image_layout(self["format"], self["description"]) if complete else None

    def pointer_arguments(self, handles: Handles) -> list[PointerArgument]:
        return [
            PointerArgument(self[name], box, writes, moment)
            for name, box, writes, moment in self._pointer_parameters(handles)
            if self[name] and box
        ]

    def object_box(self, handles: Handles) -> Box | None:
        """The bytes of the memory object that a read, a write or a map covers."""
        if "offset" in self._arguments:
            return Box(self["offset"], self["size"])
        if "host_origin" in self._arguments:
            return rectangle(self["origin"], self["region"], self["row_pitch"], self["slice_pitch"])
        layout = handles.objects[self["mem"]].layout
        return layout.box(self["origin"], self["region"]) if layout else None

    def _pointer_parameters(self, handles: Handles) -> Iterator[tuple[str, Box | None, bool, Moment]]:
        if self.op in BUFFER_READS or self.op in BUFFER_WRITES:
            yield "ptr", self._host_box(handles), self.op in BUFFER_READS, Moment.COMMAND
        elif self.op in POINTER_COPIES:
            yield "source", Box(0, self["size"]), False, Moment.COMMAND
            yield "target", Box(0, self["size"]), True, Moment.COMMAND
        elif self.op in POINTER_FILLS:
            yield "ptr", Box(0, self["size"]), True, Moment.COMMAND
        elif self.op.startswith(("clCreateBuffer", "clCreateImage")) and takes_host_pointer(self["flags"]):
            layout = self.new_layout()
            box = layout.whole if layout else Box(0, self.get("size") or 0)
            yield "ptr", box, False, Moment.LIFETIME if uses_host_pointer(self["flags"]) else Moment.CALL
        elif self.op == "clEnqueueMapImage":
            yield "row_pitch", _SIZE_T, True, Moment.CALL
            yield "slice_pitch", _SIZE_T, True, Moment.CALL
        elif "size_ret" in self._arguments:
            yield "value", Box(0, self["size"]), True, Moment.CALL
            yield "size_ret", _SIZE_T, True, Moment.CALL
        if "pattern" in self._arguments:
            yield "pattern", Box(0, self["pattern_size"]), False, Moment.CALL

    def _host_box(self, handles: Handles) -> Box | None:
        if "size" in self._arguments:
            return Box(0, self["size"])
        if self["region"] is None:
            return None
        if "host_origin" in self._arguments:
            pitches = self["host_row_pitch"], self["host_slice_pitch"]
            return self["host_origin"] and rectangle(self["host_origin"], self["region"], *pitches)
        image = handles.objects.get(self["mem"])
        layout = image.layout if image else None
        return layout.host_box(self["region"], self["row_pitch"], self["slice_pitch"]) if layout else None
