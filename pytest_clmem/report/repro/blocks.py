"""What each host block is used for, so that the small ones can become plain C variables."""

from __future__ import annotations

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pytest_clmem.model.record import C_TYPES, CALLBACK_USER_DATA, Pointer, Step
from pytest_clmem.report.repro.recording import arguments

_OUTPUTS = ("value", "size_ret", "row_pitch", "slice_pitch")
_UNLOADED_TYPES = {4: "cl_uint", 8: "cl_ulong"}


class Blocks:
    def __init__(self, steps: Sequence[Step], guarded: bool) -> None:
        self.guarded = guarded
        self.sizes = {step.creates or "": step.args[0] for step in steps if step.op == "allocate"}
        self.callbacks = {name for step in steps if (name := arguments(step).get("callback"))}
        self.callbacks |= {step.args[0] for step in steps if step.op in ("capture", "await")}
        self.questions: dict[str, int] = {}  # the query that each block holds the answer to
        self._loads: defaultdict[Pointer, set[str]] = defaultdict(set)
        self._plain_uses: Counter[str] = Counter()  # those that a variable would serve as well
        self._outputs: set[str] = set()
        self.uses: Counter[str] = Counter()
        for step in steps:
            self._survey(step)
        self.scalars = {name: c_type for name in self._outputs if (c_type := self._scalar_type(name))}

    @property
    def judges_user_data(self) -> bool:
        return any((name, CALLBACK_USER_DATA) in self._loads for name in self.callbacks)

    def _survey(self, step: Step) -> None:
        if step.op in ("guard", "guards"):
            return
        for part in _parts(step.args):
            match part:
                case str():
                    self.uses[part] += 1
                case ("load", pointer, c_type):
                    self._loads[pointer].add(c_type)
                    self._plain_uses[pointer[0]] += not pointer[1]
        args = arguments(step)
        outputs = [step.args[0]] if step.op == "clock" else [args.get(name) for name in _OUTPUTS]
        for name, offset in (pointer for pointer in outputs if isinstance(pointer, tuple)):
            self._outputs.add(name)
            self._plain_uses[name] += not offset
        if step.op == "store":
            self._plain_uses[step.args[0][0]] += 1
        if args.get("value"):
            self.questions[args["value"][0]] = args["name"]

    def _scalar_type(self, name: str) -> str | None:
        types = self._loads.get((name, 0)) or {_UNLOADED_TYPES.get(self.sizes.get(name, 0), "")}
        c_type = min(types)
        fits = len(types) == 1 and c_type and struct.calcsize(C_TYPES[c_type]) == self.sizes.get(name)
        return c_type if fits and not self.guarded and self.uses[name] == self._plain_uses[name] else None


def _parts(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, tuple):
        for item in value:
            yield from _parts(item)
