"""The kernels that cases use, and building them. They are few because every build costs a cold run time."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_char_p, c_int32, c_size_t, c_uint32, c_void_p

from pytest_clmem.model.constants import Code, c_name
from pytest_clmem.model.contents import NOISE_PERIOD
from pytest_clmem.model.errors import KernelsUnavailable
from pytest_clmem.opencl.images.kernels import IMAGE_KERNELS
from pytest_clmem.opencl.loader import c_function

_BUILD_LOG = 0x1183

# A job is (target offset, source offset or noise index, count, count per work-item, seed, delay, 0, 0).
_BYTES = f"""\
uint dawdle(uint rounds) {{
    volatile uint counter = 0;
    for (uint i = 0; i < rounds; i++) counter = counter + 1;
    return counter > rounds;
}}

#define FOR_MY_SHARE(i, job) \\
    uint first = get_global_id(0) * job.s3 + dawdle(get_global_id(0) ? 0 : job.s5); \\
    uint end = first + min(job.s3, job.s2 - first); \\
    for (size_t i = first; i < end; i++)

kernel void store_noise(global uchar *target, uint8 job) {{
    FOR_MY_SHARE(i, job) {{
        uint mixed = (job.s1 + (uint)i) % {NOISE_PERIOD}u * 2654435761u;
        target[job.s0 + i] = (uchar)(((mixed ^ mixed >> 15) * 2246822519u >> 24) + job.s4);
    }}
}}

#define COPY(type) \\
    kernel void copy_##type(global type *target, global const type *source, uint8 job) {{ \\
        FOR_MY_SHARE(i, job) target[job.s0 + i] = source[job.s1 + i]; \\
    }}

COPY(uchar)
COPY(uint)
COPY(uint4)
COPY(uint16)
"""

# For timings and the profile. Each kernel is explained where `timing/` launches it.
_TIMING = """\
kernel void stamp(global uchar *data, uint2 job) {
    uint size = job.s0, stride = job.s1 & ~255u, first = get_global_id(0) * 256;
    for (uint n = first; n < first + 256 && n * stride < size; n++) data[n * stride] = (uchar)(job.s1 + n);
}

kernel void echo(global uchar *data, uint2 job) {
    data[job.s0] = data[0] + 1;
    data[job.s0 - 1] = (uchar)(size_t)data;
}

kernel void increment(global uint *data, uint2 job) {
    data[get_global_id(0)] += 0x01010101u;
}
"""

PROGRAMS: dict[str, str] = {"bytes": _BYTES, "timing": _TIMING, "images": IMAGE_KERNELS}

COPY_KERNELS = {1: "copy_uchar", 4: "copy_uint", 16: "copy_uint4", 64: "copy_uint16"}  # by element size


def build_program(context: int, device: int, source: str) -> int:
    status = c_int32()
    create = c_function("clCreateProgramWithSource", c_void_p, c_void_p, c_uint32, c_void_p, c_void_p, c_void_p)
    program: int = create(context, 1, byref(c_char_p(source.encode())), None, byref(status))
    _demand("clCreateProgramWithSource", status.value)
    build = c_function("clBuildProgram", c_int32, c_void_p, c_uint32, c_void_p, c_char_p, c_void_p, c_void_p)
    if failure := build(program, 0, None, b"", None, None):
        _demand("clBuildProgram", failure, _build_log(program, device))
    return program


def create_kernel(program: int, name: str) -> int:
    status = c_int32()
    create = c_function("clCreateKernel", c_void_p, c_void_p, c_char_p, c_void_p)
    kernel: int = create(program, name.encode(), byref(status))
    _demand("clCreateKernel", status.value)
    return kernel


def _build_log(program: int, device: int) -> str:
    query = c_function("clGetProgramBuildInfo", c_int32, c_void_p, c_void_p, c_uint32, c_size_t, c_void_p, c_void_p)
    size = c_size_t()
    query(program, device, _BUILD_LOG, 0, None, byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    query(program, device, _BUILD_LOG, size, log, None)
    return log.value.decode(errors="replace").strip()


def _demand(call: str, status: int, log: str = "") -> None:
    if status:
        raise KernelsUnavailable(f"The device cannot build kernels: {call} gave {c_name(Code, status)}.\n{log}".strip())
