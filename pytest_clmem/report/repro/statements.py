"""Each step of a record as C statements, with holes for `loops.py`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from pytest_clmem.model import record
from pytest_clmem.model.constants import MemType, c_name
from pytest_clmem.model.contents import Run, Runs
from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.record import Operand, Pointer, Step
from pytest_clmem.model.signatures import SIGNATURES
from pytest_clmem.report.repro import constants
from pytest_clmem.report.repro.blocks import Blocks
from pytest_clmem.report.repro.loops import number, plus, variable
from pytest_clmem.report.repro.recording import arguments, is_call
from pytest_clmem.report.repro.text import string

_CALLBACK_FIELDS = {
    record.CALLBACK_COUNT: "count",
    record.CALLBACK_PLACE: "place",
    record.CALLBACK_HANDLE: "handle",
    record.CALLBACK_USER_DATA: "user_data",
}
_IMAGE_FIELDS = ("width", "height", "depth", "array_size", "row_pitch", "slice_pitch")
_SEED_PLACE = 4  # in the job of the kernel store_noise
_SIZE_MAX = (1 << 64) - 1


class Translator:
    def __init__(self, blocks: Blocks, device: DeviceInfo, *, salted: bool, tabled: bool) -> None:
        """`tabled` moves expected data into `pieces`, which makes all checks look alike."""
        self.pieces: list[Runs] = []
        self.kernels: dict[str, tuple[str, str, str]] = {}  # each variable's context, program and kernel
        self._blocks = blocks
        self._device = device
        self._salted = salted
        self._tabled = tabled
        self._rows = 0
        self._contexts: dict[str, str] = {}  # of each queue

    def learn_queues(self, steps: Sequence[Step]) -> None:
        self._contexts |= {step.creates or "": step.args[0] for step in steps if step.op == "clCreateCommandQueue"}

    def translate(self, steps: Sequence[Step]) -> list[str]:
        lines: list[str] = []
        for op, run in groupby(steps, lambda step: step.op):
            alike = list(run)
            if op == "guards" and len(alike) > 1 and self._blocks.guarded:
                lines.append("CHECK_GUARDS(NULL);")
                continue
            for step in alike:
                lines += self._call(step) if is_call(step) else getattr(self, f"_{op}")(step, *step.args)
        return lines

    def _call(self, step: Step) -> list[str]:
        call = self._launch(*step.args) if step.op == "launch" else self._expression(step)
        codes = ", ".join(map(constants.code, step.allowed))
        if not step.creates:
            if step.op != "launch" and SIGNATURES[step.op].returns == "void":
                return [f"{call};"]
            return [f"CHECK({call});" if step.allowed == (0,) else f"EXPECT({call}, {codes});"]
        made = variable(step.creates)
        if arguments(step).get("errcode") and step.allowed == (0,):
            return [f"CREATE({made}, {call});"]
        lines = [f"{made} = {call};"]
        if arguments(step).get("errcode"):
            lines.append(f"EXPECT(status, {codes});")
        elif 0 not in step.allowed:
            lines.append(f'REQUIRE((uintptr_t){made}, ==, 0, "{step.op} refuses");')
        elif step.allowed == (0,):
            lines.append(f'REQUIRE((uintptr_t){made}, !=, 0, "{step.op} succeeds");')
        if 0 in step.allowed and len(step.allowed) > 1 and step.status == 0:
            lines.append(f"NEED({made});")
        return lines

    def _expression(self, step: Step) -> str:
        signature, args = SIGNATURES[step.op], arguments(step)
        texts = {name: self._argument(kind, args[name]) for name, kind in zip(args, signature.kinds, strict=True)}
        for name, kind in zip(args, signature.kinds, strict=True):
            if name in ("size_ret", "row_pitch", "slice_pitch") and kind == "ptr" and args[name]:
                texts[name] = f"(size_t *)({texts[name]})"
        if args.get("callback") and not self._blocks.judges_user_data:
            texts["callback"] = "on_event" if step.op == "clSetEventCallback" else "on_deletion"
            texts["user_data"] = variable(args["callback"])
        elif step.op == "clSetUserEventStatus" and args["status"] == 0:
            texts["status"] = "CL_COMPLETE"
        elif step.op == "clGetMemAllocInfoINTEL":
            texts["name"] = constants.symbol(args["name"])
        elif step.creates and 0 < args.get("size", 0) - self._device.max_alloc <= 1 << 16:
            texts["size"] = (
                f"DEVICE_INFO(cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE) + {args['size'] - self._device.max_alloc}"
            )
        return f"{f'EXT({step.op})' if step.op.endswith('INTEL') else step.op}({', '.join(texts.values())})"

    def _argument(self, kind: str, value: Any) -> str:
        if value is None:
            return "NULL"
        if kind in constants.KINDS:
            return c_name(constants.KINDS[kind], value)
        if isinstance(value, tuple):
            return self._pointer(value) if kind == "ptr" else self._compound(kind, value)
        if isinstance(value, str):
            return {"event_out": f"&{variable(value)}", "callback": f"on_{value}"}.get(kind, variable(value))
        return {"errcode": "&status", "bool": "CL_TRUE" if value else "CL_FALSE"}.get(kind) or _number(value)

    def _compound(self, kind: str, items: tuple[Any, ...]) -> str:
        if kind == "image_desc":
            fields = [f".image_type = {c_name(MemType, items[0])}"]
            fields += [f".image_{name} = {_number(n)}" for name, n in zip(_IMAGE_FIELDS, items[1:], strict=False) if n]
            fields += [f".buffer = {variable(items[-1])}"] if items[-1] else []
            return f"&(cl_image_desc){{{', '.join(fields)}}}"
        if kind in ("words", "uints"):
            listed = ", ".join(map(constants.symbol, items))
            return f"(cl_properties[]){{{listed}}}" if kind == "words" else f"&(cl_image_format){{{listed}}}"
        listed = ", ".join(self._argument("ptr" if kind == "ptrs" else "", item) for item in items)
        if kind == "sizes":
            return f"SIZES({listed or 0})"
        if kind == "events":
            return f"EVENTS({listed or 'NULL'})"
        return f"({'cl_mem' if kind == 'mems' else 'const void *'}[]){{{listed or 'NULL'}}}"

    def _launch(
        self,
        queue: str,
        program: str,
        kernel: str,
        given: tuple[tuple[Any, ...], ...],
        global_size: tuple[int, ...],
        wait: tuple[str, ...] | None,
        event: str | None,
    ) -> str:
        context = self._contexts[queue]
        name = f"{kernel}_kernel" if context == "context1" else f"{kernel}_kernel_in_{context}"
        self.kernels[name] = context, program, kernel
        passed = []
        for kind, subject, *_ in given:
            texts = (
                [*map(number, subject)]
                if kind == "uints"
                else [self._argument("" if kind == "mem" else "ptr", subject)]
            )
            if kind == "uints" and kernel == "store_noise" and self._salted:
                texts[_SEED_PLACE] += " + salt"
            passed.append(f"{kind.upper()}({', '.join(texts)})")
        geometry = f"{len(global_size)}, {self._compound('sizes', global_size)}"
        order = f"{len(wait or ())}, {self._argument('events', wait or None)}, {self._argument('event_out', event)}"
        return f"launch({variable(queue)}, {name}, ARGS({', '.join(passed)}), {geometry}, {order})"

    def _pointer(self, pointer: Pointer, beyond: int = 0) -> str:
        name, offset = pointer[0], pointer[1] + beyond
        if name in self._blocks.scalars:
            return f"&{variable(name)}"
        if name in self._blocks.callbacks:
            return f"{variable(name)}->captured{plus(offset - record.CALLBACK_CAPTURE)}"
        return variable(name) + plus(offset)

    def _operand(self, operand: Operand, query: int | None = None) -> str:
        match operand:
            case int():
                return constants.answer(query, operand) or _number(operand)
            case str():
                return f"(uintptr_t){variable(operand)}"
            case ("address", pointer):
                return f"(uintptr_t)({self._pointer(pointer)})"
            case ("load", (name, offset), c_type):
                if name in self._blocks.callbacks and offset in _CALLBACK_FIELDS:
                    cast = "(uintptr_t)" if offset >= record.CALLBACK_HANDLE else ""
                    return f"{cast}{variable(name)}->{_CALLBACK_FIELDS[offset]}"
                is_scalar = name in self._blocks.scalars
                return variable(name) if is_scalar else f"LOAD({c_type}, {self._pointer((name, offset))})"
        left, right = (self._operand(side, query) for side in operand[1:])
        return f"({left} {operand[0]} {f'({right})' if ' | ' in right else right})"

    def _query_behind(self, operand: Operand) -> int | None:
        match operand:
            case ("load", (name, _), _):
                return self._blocks.questions.get(name)
            case ("|" | "&", left, _):
                return self._query_behind(left)
        return None

    def _allocate(self, step: Step, size: int, alignment: int, offset: int, _: int) -> list[str]:
        name = step.creates or ""
        if name in self._blocks.callbacks:
            return [f"{variable(name)} = new_callback({size - record.CALLBACK_CAPTURE});"]
        if name in self._blocks.scalars or not self._blocks.uses[name]:
            return []
        function = "guarded_memory" if self._blocks.guarded else "host_memory"
        return [f"{variable(name)} = {function}({number(size)}, {number(alignment)}, {number(offset)});"]

    def _store(self, _: Step, pointer: Pointer, runs: Runs) -> list[str]:
        if c_type := self._blocks.scalars.get(pointer[0]):
            return [f"{variable(pointer[0])} = 0x{'5a' * self._blocks.sizes[pointer[0]]}; /* no {c_type} answer */"]
        return [f"store({self._pointer(pointer, run[0])}, {number(run[1])}, {_data(run)});" for run in runs]

    def _check(self, _: Step, pointer: Pointer, runs: Runs, what: str) -> list[str]:
        if self._tabled:
            first, self._rows = self._rows, self._rows + len(runs) + 1
            self.pieces.append(runs)
            return [f"COMPARE_PIECES({self._pointer(pointer)}, {number(first)}, {string(what)});"]
        return [
            f"COMPARE({self._pointer(pointer, run[0])}, {number(run[1])}, {_data(run)}, {string(what)});"
            for run in runs
        ]

    def _gather(
        self, step: Step, packed: Pointer, spaced: Pointer, extent: tuple[int, ...], *pitches: Any
    ) -> list[str]:
        texts = self._pointer(packed), self._pointer(spaced), *map(number, extent), *map(self._operand, pitches)
        return [f"move_rows({step.op.upper()}, {', '.join(texts)});"]

    _scatter = _gather

    def _guard(self, step: Step, block: str, _: int) -> list[str]:
        if not self._blocks.guarded or not self._blocks.uses[block] or block in self._blocks.callbacks:
            return []
        return [f"{'renew_guards' if step.op == 'guard' else 'CHECK_GUARDS'}({variable(block)});"]

    _guards = _guard

    def _require(self, _: Step, left: Operand, relation: str, right: Operand, what: str) -> list[str]:
        query = self._query_behind(left)
        return [f"REQUIRE({self._operand(left, query)}, {relation}, {self._operand(right, query)}, {string(what)});"]

    def _capture(self, _: Step, block: str, source: Pointer, size: int) -> list[str]:
        return [f"{variable(block)}->source = {self._pointer(source)};", f"{variable(block)}->size = {number(size)};"]

    def _await(self, step: Step, block: str, seconds: float) -> list[str]:
        # If it did not come for the case either, then what follows does not depend on it.
        return [f"{'has_run' if step.status else 'await'}({variable(block)}, {seconds:g});"]

    def _pause(self, _: Step, seconds: float) -> list[str]:
        return [f"usleep({round(seconds * 1e6)});"] if seconds else []

    def _clock(self, _: Step, pointer: Pointer) -> list[str]:
        if pointer[0] in self._blocks.scalars:
            return [f"{variable(pointer[0])} = nanoseconds();"]
        return [f"memcpy({self._pointer(pointer)}, &(cl_ulong){{nanoseconds()}}, sizeof(cl_ulong));"]

    def _spawn(self, _: Step, threads: tuple[str, ...]) -> list[str]:
        return [f"NEED(pthread_create(&{variable(name)}, NULL, run_{name}, NULL) == 0);" for name in threads]

    def _join(self, _: Step, threads: tuple[str, ...]) -> list[str]:
        return [f"pthread_join({variable(name)}, NULL);" for name in threads]


def _number(value: int) -> str:
    if value < 1 << 62:
        return number(value)
    short = _SIZE_MAX - value
    return f"{hex(value)}u" if short > 1 << 32 else f"SIZE_MAX - {short}" if short else "SIZE_MAX"


def _data(run: Run) -> str:
    return f"{'REPEATED' if run[4] else 'DATA'}({', '.join(map(number, run[2 : 6 if run[4] else 4]))})"
