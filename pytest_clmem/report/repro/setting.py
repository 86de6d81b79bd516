"""What is done once, before the rounds: checking that the device will do, and making contexts and kernels."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from pytest_clmem.model.constants import Code, MemFlag, QueueFlag
from pytest_clmem.model.record import Step
from pytest_clmem.model.rules import all_rules
from pytest_clmem.opencl.kernels import PROGRAMS
from pytest_clmem.report.repro.loops import variable
from pytest_clmem.report.repro.recording import Recording, arguments
from pytest_clmem.report.repro.text import needed, string

Kernels = Mapping[str, tuple[str, str, str]]

_ALWAYS_ALLOWED = 128 << 20  # bytes in one buffer, on any full-profile device
_SINCE = {"clCreateBufferWithProperties": (3, 0), "clEnqueueSVMMigrateMem": (2, 1), "clSVMAlloc": (2, 0)}
_SVM_NEEDS = {MemFlag.SVM_FINE_GRAIN_BUFFER: "FINE_GRAIN_BUFFER", MemFlag.SVM_ATOMICS: "ATOMICS"}


def device_needs(recording: Recording, steps: Sequence[Step]) -> list[str]:
    """The calls were chosen to suit one device. On another, they may be illegal."""
    rule = all_rules().get(recording.result.rule)
    versions = [_SINCE.get(step.op, (1, 2)) for step in steps]
    major, minor = max([*versions, rule.since if rule else (1, 2)])
    needs = [f"opencl_version() >= {major}{minor}0"] if (major, minor) > (1, 2) else []
    needs += [need for step in steps for need in _needs_of(step)]
    origins = [step.args[3][0] for step in steps if step.op == "clCreateSubBuffer" and 0 in step.allowed]
    if unit := math.gcd(*origins):
        needs.append(f"{unit} * 8 % DEVICE_INFO(cl_uint, CL_DEVICE_MEM_BASE_ADDR_ALIGN) == 0")
    blocks = {step.creates for step in steps if step.op == "allocate"}
    launched = [given for step in steps for given in arguments(step).get("arguments", ())]
    if any(kind == "svm" and subject[0] in blocks for kind, subject, *_ in launched):
        needs.append(_svm("FINE_GRAIN_SYSTEM"))
    if any(kind == "usm" and subject[0] in blocks for kind, subject, *_ in launched):
        needs.append("DEVICE_INFO(cl_bitfield, CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL)")
    return [f"NEED({need});" for need in dict.fromkeys(needs)]


def _needs_of(step: Step) -> Iterator[str]:
    args = arguments(step)
    if step.op == "clCreateSubBuffer" and step.allowed == (Code.MISALIGNED_SUB_BUFFER_OFFSET,):
        yield f"{args['region'][0]} * 8 % DEVICE_INFO(cl_uint, CL_DEVICE_MEM_BASE_ADDR_ALIGN) != 0"
    if "SVM" in step.op and 0 in step.allowed:
        yield _svm("COARSE_GRAIN_BUFFER")
    if 0 not in step.allowed or not step.creates:
        return
    if step.op == "clCreateImage":
        yield "DEVICE_INFO(cl_bool, CL_DEVICE_IMAGE_SUPPORT)"
    if step.op == "clCreateCommandQueue" and args["properties"] & QueueFlag.OUT_OF_ORDER_EXEC_MODE_ENABLE:
        yield "DEVICE_INFO(cl_bitfield, CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"
    if step.op == "clSVMAlloc":
        yield from (_svm(name) for flag, name in _SVM_NEEDS.items() if args["flags"] & flag)
    if args.get("size", 0) > _ALWAYS_ALLOWED:
        yield f"DEVICE_INFO(cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE) >= {args['size']}"


def _svm(capability: str) -> str:
    return f"DEVICE_INFO(cl_bitfield, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_{capability}"


def context_devices(step: Step) -> list[str]:
    return [f"{step.creates}_device{index}" for index in range(1 if step.args[0] == "one" else 2)]


def create_context(step: Step) -> list[str]:
    devices = context_devices(step)
    if step.args[0] == "halves":
        lines = [f"split_device(&{devices[0]}, &{devices[1]});"]
    else:
        lines = [f"{name} = {value};" for name, value in zip(devices, ("device", "another_device()"), strict=False)]
    listed = f"(cl_device_id[]){{{', '.join(devices)}}}"
    return [*lines, f"{variable(step.creates or '')} = create_context({len(devices)}, {listed});"]


def create_kernels(kernels: Kernels) -> list[str]:
    lines = []
    for index, place in enumerate(dict.fromkeys(entry[:2] for entry in kernels.values()), 1):
        lines.append(f"cl_program program{index} = build({variable(place[0])}, {place[1]}_source);")
        lines += [
            f'CREATE({name}, clCreateKernel(program{index}, "{entry[2]}", &status));'
            for name, entry in kernels.items()
            if entry[:2] == place
        ]
    return lines


def kernel_sources(kernels: Kernels) -> Iterator[tuple[str, str]]:
    """Each program's variable and C string, with only the kernels that are launched."""
    for program in dict.fromkeys(entry[1] for entry in kernels.values()):
        used = {entry[2] for entry in kernels.values() if entry[1] == program}
        lines = _trimmed(PROGRAMS[program], used).splitlines()
        yield f"{program}_source", "\n".join("    " + string(f"{line}\n") for line in lines if line)


def _trimmed(source: str, kernels: set[str]) -> str:
    # A line such as "COPY(uint)" defines the kernels whose names end in its first argument.
    stamps = re.compile(r"^([A-Z_]+)\((\w+).*\n", re.MULTILINE)
    kept = [found for found in stamps.finditer(source) if any(name.endswith(f"_{found[2]}") for name in kernels)]
    wanted = kernels.union(*(re.findall(r"\w+", found[0]) for found in kept))
    return "\n".join([needed(stamps.sub("", source), wanted), *(found[0] for found in kept)])
