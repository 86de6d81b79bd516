"""Puts the C program together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2

from pytest_clmem.model.constants import RESOURCE_CODES, Code
from pytest_clmem.model.contents import NOISE_PERIOD
from pytest_clmem.model.record import GUARD_SIZE, Step
from pytest_clmem.model.rules import all_rules
from pytest_clmem.model.signatures import SIGNATURES
from pytest_clmem.report.repro import constants, setting
from pytest_clmem.report.repro.blocks import Blocks
from pytest_clmem.report.repro.ending import end_properly
from pytest_clmem.report.repro.loops import Folder, variable
from pytest_clmem.report.repro.recording import Recording, arguments
from pytest_clmem.report.repro.statements import Translator
from pytest_clmem.report.repro.text import comment_lines, identifiers, needed, string, wrapped

_TIMEOUT = 20

_MOST_ROUNDS = 5000
_SECONDS = 5
_HOST_BYTES = 512 << 20  # what all the rounds together may allocate
_LONG = 400  # lines, from which a table of expected data is worth a try
_COPYING_PROGRAMS = {"bytes", "images"}  # their kernels make data from a seed, or move it unchanged
_C_TYPES = {"mem": "cl_mem", "event": "cl_event", "queue": "cl_command_queue", "ptr": "cl_uchar *"}
_POINTER_SETTERS = {"svm": "clSetKernelArgSVMPointer", "usm": "EXT(clSetKernelArgMemPointerINTEL)"}
_HEADERS = ("ctype.h", "signal.h", "stdarg.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "time.h")
_SYSTEM_HEADERS = ("sys/mman.h", "sys/wait.h", "unistd.h")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def render_program(recording: Recording, timeout: int | None = None) -> str:
    """The C source. `timeout` is how many seconds without progress count as a hang."""
    text = _Program(recording, tabled=False).render(timeout)
    if text.count("\n") < _LONG:
        return text
    tabled = _Program(recording, tabled=True).render(timeout)
    return tabled if 2 * len(tabled) < len(text) else text


class _Program:
    def __init__(self, recording: Recording, tabled: bool) -> None:
        self._recording = recording
        self._ending = ending = end_properly(recording)
        self._steps = steps = _without_idle_callbacks(recording, ending.steps)
        result = recording.result
        # Guard bytes would only distract from a fault of another kind.
        self._blocks = Blocks(steps + ending.clean_up, result.status == "pass" or "guard byte" in result.detail)
        self._calls = [arguments(step) for step in steps]
        programs = {args["program"] for args in self._calls if "program" in args}
        self._salted = programs <= _COPYING_PROGRAMS and any(step.op == "check" for step in steps)
        self._translator = Translator(self._blocks, recording.device, salted=self._salted, tabled=tabled)
        self._translator.learn_queues(steps)
        self._folder = Folder()

    def render(self, timeout: int | None) -> str:
        functions = [self._spelt(head, body) for head, body in list(self._functions())]
        used = identifiers("\n".join(functions))
        threads = any(step.op == "spawn" for step in self._steps)
        rounds, why_once = self._rounds()
        facts = {"per_thread": "_Thread_local " if threads else "", "salted": self._salted}
        definitions = _TEMPLATES.get_template("helpers.c.j2").render(**facts, **self._helper_facts(used))
        wanted = used | {"supervise", "choose_device", "NEED"} | ({"salt"} if self._salted else set())
        helpers = needed(definitions, wanted | ({"new_callback"} if self._blocks.callbacks else set()))
        code = helpers + "\n".join(functions)
        optional = {"CL/cl_ext.h": "INTEL" in code, "pthread.h": threads, "stdatomic.h": "atomic_" in code}
        return _TEMPLATES.get_template("program.c.j2").render(
            **facts,
            heading=list(_heading(self._recording)),
            headers=["CL/cl.h", *sorted([*_HEADERS, *_SYSTEM_HEADERS, *filter(optional.get, optional)])],
            timeout=timeout or _TIMEOUT,
            helpers=helpers,
            sources=list(setting.kernel_sources(self._translator.kernels)),
            declarations="\n".join(map(wrapped, self._declarations(used))),
            functions=functions,
            resets=[
                line for name, line in (("await", "judging = 1;"), ("guarded_memory", "blocks = NULL;")) if name in used
            ],
            rounds=rounds,
            why_once=why_once,
            seconds=_SECONDS,
            device_index=self._recording.device.device_index,
        )

    def _functions(self) -> Iterator[tuple[str, list[str]]]:
        by_thread: defaultdict[str, list[Step]] = defaultdict(list)
        once = _done_once(self._steps)
        for step in self._steps:
            if not any(step is lasting for lasting in once):
                by_thread[step.thread].append(step)
        threads = [name for step in self._steps if step.op == "spawn" for name in step.args[0]]
        translate, fold = self._translator.translate, self._folder.fold
        bodies = {name: fold(translate(by_thread[name])) for name in [*threads, ""]}
        if self._ending.clean_up:
            bodies[""] += ["", "/* A correct driver gets here. */", *fold(translate(self._ending.clean_up))]
        lines = setting.device_needs(self._recording, self._steps)
        for step in once:
            lines += setting.create_context(step) if step.op == "context" else translate([step])
        yield "static void set_up(void)", lines + setting.create_kernels(self._translator.kernels)
        if self._blocks.judges_user_data:
            yield from self._callbacks()
        for name in threads:
            yield f"static void *run_{name}(void *unused)", [*bodies[name], "return unused;"]
        yield "static void scenario(void)", bodies[""]

    def _callbacks(self) -> Iterator[tuple[str, list[str]]]:
        """One function for each callback, as their user data is under test and cannot tell them apart."""
        for args in self._calls:
            if name := args.get("callback"):
                subject = "cl_event handle, cl_int reached" if "event" in args else "cl_mem handle"
                body = ["(void)reached;"] * ("event" in args) + [f"note_call({variable(name)}, handle, user_data);"]
                yield f"static void CL_CALLBACK on_{name}({subject}, void *user_data)", body

    def _spelt(self, head: str, body: list[str]) -> str:
        lines = [wrapped(f"    {self._folder.spell(line)}".rstrip()) for line in body]
        return "\n".join([head, "{", *lines, "}"])

    def _variables(self) -> Iterator[tuple[str, str]]:
        blocks = self._blocks
        for step, args in zip(self._steps, self._calls, strict=True):
            name = step.creates or ""
            if step.op == "context":
                yield "cl_context", name
                yield from (("cl_device_id", device) for device in setting.context_devices(step))
            elif step.op == "spawn":
                yield from (("pthread_t", thread) for thread in step.args[0])
            elif step.op == "allocate":
                yield "struct callback *" if name in blocks.callbacks else blocks.scalars.get(name, "cl_uchar *"), name
            elif name:
                yield _C_TYPES[SIGNATURES[step.op].returns], name
            if "wait" in args and args.get("event"):
                yield "cl_event", args["event"]
        yield from (("cl_kernel", name) for name in self._translator.kernels)

    def _declarations(self, used: set[str]) -> Iterator[str]:
        by_type: defaultdict[str, dict[str, str]] = defaultdict(dict)
        lengths: defaultdict[str, int] = defaultdict(int)
        for c_type, name in self._variables():
            spelt, _, index = self._folder.spell(variable(name)).rstrip("]").partition("[")
            lengths[spelt] = max(lengths[spelt], int(index) + 1 if index else 0)
            if spelt in used:
                by_type[c_type.removesuffix(" *")][spelt] = "*" * c_type.endswith("*") + spelt
        for c_type, names in by_type.items():
            listed = [f"{text}[{lengths[name]}]" if lengths[name] else text for name, text in names.items()]
            yield f"static {c_type} {', '.join(listed)};"

    def _helper_facts(self, used: set[str]) -> dict[str, Any]:
        ops = {step.op for step in self._steps}
        failed = {step.status for step in self._steps if step.status not in step.allowed}
        lacks = sorted(RESOURCE_CODES, reverse=True)
        if ops & {"clEnqueueMapBuffer", "clEnqueueMapImage"} and Code.MAP_FAILURE not in failed:
            lacks.append(Code.MAP_FAILURE)
        if "clCreateImage" in ops and Code.IMAGE_FORMAT_NOT_SUPPORTED not in failed:
            lacks.append(Code.IMAGE_FORMAT_NOT_SUPPORTED)
        kinds = {given[0] for args in self._calls for given in args.get("arguments", ())}
        named = sorted({status for step in self._steps if (status := step.status) in failed and status is not None})
        names = "".join(f'code == {name} ? " ({name})"\n               : ' for name in map(constants.code, named))
        rows = [[*(str(run)[1:-1] for run in runs), "0"] for runs in self._translator.pieces]
        return {
            "wait_lists": max(
                (len(args["wait"]) or 1 for args in self._calls if args.get("wait") is not None), default=0
            ),
            "waits": "clWaitForEvents" in ops and "EVENTS" in used,
            "awaits": "await" in used,
            "lacks": "\n        || ".join(f"cause == {constants.code(lack)}" for lack in lacks),
            "code_names": f'{names}""',
            "pointer_setters": [
                (f"{kind.upper()}_POINTER", call) for kind, call in _POINTER_SETTERS.items() if kind in kinds
            ],
            "pieces": "\n".join(wrapped("    " + " ".join(f"{{{row}}}," for row in each)) for each in rows),
            "platform": string(self._recording.device.platform),
            "guard_size": GUARD_SIZE,
            "noise_period": NOISE_PERIOD,
        }

    def _rounds(self) -> tuple[int, str]:
        if not self._ending.repeatable:
            return 1, "it leaves the driver unfit for another"
        if self._blocks.judges_user_data:
            return 1, "a late callback would be taken for the next round's"
        allocated = sum(step.args[0] + step.args[1] + 4 * GUARD_SIZE for step in self._steps if step.op == "allocate")
        return max(min(_MOST_ROUNDS, _HOST_BYTES // (allocated + 1)), 1), "each takes much host memory"


def _done_once(steps: Sequence[Step]) -> list[Step]:
    """The contexts and the first queue. Cases share them, so here they last through all the rounds."""
    released = {step.args[0] for step in steps if step.op == "clReleaseCommandQueue"}
    queues = [step for step in steps if step.op == "clCreateCommandQueue" and step.allowed == (0,)]
    return [step for step in steps if step.op == "context"] + [
        step for step in queues[:1] if step.creates not in released
    ]


def _without_idle_callbacks(recording: Recording, steps: list[Step]) -> list[Step]:
    """Some destructor callbacks only tell the case when it may free host memory, which the C program never does."""
    if recording.died:
        return steps
    uses = Blocks(steps, guarded=False).uses
    return [
        step
        for step in steps
        if step.op != "clSetMemObjectDestructorCallback"
        or step.status
        or step.allowed != (0,)
        or uses[step.args[1]] > 1
    ]


def _heading(recording: Recording) -> Iterator[str]:
    device, result = recording.device, recording.result
    if rule := all_rules().get(result.rule):
        unclear = " The specification is unclear here, so this is only a warning." if rule.rule_class == "R" else ""
        yield from comment_lines(f"{rule.id}: {rule.requires}{unclear}")
        yield from comment_lines(f'Specification: "{rule.section}", {rule.url}')
        yield ""
    yield from comment_lines(f"Case: {result.id}")
    yield from comment_lines(f"Run on: {device.platform}, driver {device.driver_version}, {device.type} device")
    # What follows a crash's summary is the driver's own output, with this machine's paths in it.
    detail = "" if recording.died else result.detail.partition("\n")[0]
    yield from comment_lines(f"Result: {': '.join(filter(None, (result.status, result.summary, detail)))}", "  ")
