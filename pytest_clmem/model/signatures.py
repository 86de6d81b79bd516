"""The C signature of every function that the call layer makes.

Each parameter has a kind, which fixes its form in a record (see `record.py`). None always stands for NULL. The
clSetKernelArg functions are only called as part of a `launch` step.

    context, device, queue, mem, event, kernel    the object's name
    size, uint, int, bool, bits, a constants.py class name    a number
    ptr         a Pointer
    sizes       a tuple of size_t: an origin, a region, a cl_buffer_region
    words       a tuple of 64-bit values: a property list
    uints       a tuple of cl_uint: a cl_image_format
    image_desc  (type, width, height, depth, array size, row pitch, slice pitch, buffer's name or None)
    mems, events, ptrs    a tuple of names or Pointers
    event_out   the name that the new event gets
    errcode     True to pass errcode_ret
    callback    the name of a host block whose `count` the callback raises (see `record.py`)
"""

from __future__ import annotations

from typing import NamedTuple


class Signature(NamedTuple):
    returns: str  # "status", "void", or the kind of the new object: "mem", "event", "queue" or "ptr"
    names: tuple[str, ...]
    kinds: tuple[str, ...]


def _signature(returns: str, parameters: str) -> Signature:
    pairs = [parameter.partition(":") for parameter in parameters.split()]
    return Signature(returns, tuple(name for name, _, _ in pairs), tuple(kind or name for name, _, kind in pairs))


def _command(parameters: str) -> Signature:
    return _signature("status", f"queue {parameters} {_WAITING}")


def _query(subject: str, names: str) -> Signature:
    return _signature("status", f"{subject} name:{names} size value:ptr size_ret:ptr")


_WAITING = "wait_count:uint wait:events event:event_out"
_TRANSFER = "mem blocking:bool offset:size size ptr"
_RECT_TRANSFER = (
    "mem blocking:bool origin:sizes host_origin:sizes region:sizes "
    "row_pitch:size slice_pitch:size host_row_pitch:size host_slice_pitch:size ptr"
)
_IMAGE_TRANSFER = "mem blocking:bool origin:sizes region:sizes row_pitch:size slice_pitch:size ptr"
_POINTER_COPY = "blocking:bool target:ptr source:ptr size"
_POINTER_FILL = "ptr pattern:ptr pattern_size:size size"
_USM_ALLOCATION = "properties:words size alignment:uint errcode"

SIGNATURES: dict[str, Signature] = {
    "clGetDeviceInfo": _query("device", "DeviceQuery"),
    "clCreateCommandQueue": _signature("queue", "context device properties:QueueFlag errcode"),
    "clReleaseCommandQueue": _signature("status", "queue"),
    "clSetKernelArg": _signature("status", "kernel index:uint size ptr"),
    "clSetKernelArgSVMPointer": _signature("status", "kernel index:uint ptr"),
    "clSetKernelArgMemPointerINTEL": _signature("status", "kernel index:uint ptr"),
    "clFlush": _signature("status", "queue"),
    "clFinish": _signature("status", "queue"),
    "clCreateBuffer": _signature("mem", "context flags:MemFlag size ptr errcode"),
    "clCreateBufferWithProperties": _signature("mem", "context properties:words flags:MemFlag size ptr errcode"),
    "clCreateSubBuffer": _signature("mem", "mem flags:MemFlag type:CreateType region:sizes errcode"),
    "clRetainMemObject": _signature("status", "mem"),
    "clReleaseMemObject": _signature("status", "mem"),
    "clGetMemObjectInfo": _query("mem", "MemInfo"),
    "clSetMemObjectDestructorCallback": _signature("status", "mem callback user_data:ptr"),
    "clEnqueueReadBuffer": _command(_TRANSFER),
    "clEnqueueWriteBuffer": _command(_TRANSFER),
    "clEnqueueReadBufferRect": _command(_RECT_TRANSFER),
    "clEnqueueWriteBufferRect": _command(_RECT_TRANSFER),
    "clEnqueueCopyBuffer": _command("source:mem target:mem source_offset:size target_offset:size size"),
    "clEnqueueCopyBufferRect": _command(
        "source:mem target:mem source_origin:sizes target_origin:sizes region:sizes "
        "source_row_pitch:size source_slice_pitch:size target_row_pitch:size target_slice_pitch:size"
    ),
    "clEnqueueFillBuffer": _command("mem pattern:ptr pattern_size:size offset:size size"),
    "clEnqueueMapBuffer": _signature(
        "ptr", f"queue mem blocking:bool flags:MapFlag offset:size size {_WAITING} errcode"
    ),
    "clEnqueueUnmapMemObject": _command("mem ptr"),
    "clEnqueueMigrateMemObjects": _command("count:uint mems flags:MigrateFlag"),
    "clEnqueueMarkerWithWaitList": _command(""),
    "clEnqueueBarrierWithWaitList": _command(""),
    "clWaitForEvents": _signature("status", "wait_count:uint wait:events"),
    "clCreateUserEvent": _signature("event", "context errcode"),
    "clSetUserEventStatus": _signature("status", "event status:int"),
    "clSetEventCallback": _signature("status", "event status:Progress callback user_data:ptr"),
    "clReleaseEvent": _signature("status", "event"),
    "clGetEventInfo": _query("event", "EventInfo"),
    "clGetEventProfilingInfo": _query("event", "ProfilingInfo"),
    "clCreateImage": _signature("mem", "context flags:MemFlag format:uints description:image_desc ptr errcode"),
    "clEnqueueReadImage": _command(_IMAGE_TRANSFER),
    "clEnqueueWriteImage": _command(_IMAGE_TRANSFER),
    "clEnqueueCopyImageToBuffer": _command("source:mem target:mem origin:sizes region:sizes target_offset:size"),
    "clEnqueueCopyBufferToImage": _command("source:mem target:mem source_offset:size origin:sizes region:sizes"),
    "clEnqueueMapImage": _signature(
        "ptr",
        "queue mem blocking:bool flags:MapFlag origin:sizes region:sizes row_pitch:ptr slice_pitch:ptr "
        f"{_WAITING} errcode",
    ),
    "clSVMAlloc": _signature("ptr", "context flags:MemFlag size alignment:uint"),
    "clSVMFree": _signature("void", "context ptr"),
    "clEnqueueSVMMap": _command("blocking:bool flags:MapFlag ptr size"),
    "clEnqueueSVMUnmap": _command("ptr"),
    "clEnqueueSVMMemcpy": _command(_POINTER_COPY),
    "clEnqueueSVMMemFill": _command(_POINTER_FILL),
    "clEnqueueSVMMigrateMem": _command("count:uint ptrs sizes flags:MigrateFlag"),
    "clHostMemAllocINTEL": _signature("ptr", f"context {_USM_ALLOCATION}"),
    "clDeviceMemAllocINTEL": _signature("ptr", f"context device {_USM_ALLOCATION}"),
    "clSharedMemAllocINTEL": _signature("ptr", f"context device {_USM_ALLOCATION}"),
    "clMemFreeINTEL": _signature("status", "context ptr"),
    "clMemBlockingFreeINTEL": _signature("status", "context ptr"),
    "clGetMemAllocInfoINTEL": _query("context ptr", "uint"),
    "clEnqueueMemcpyINTEL": _command(_POINTER_COPY),
    "clEnqueueMemFillINTEL": _command(_POINTER_FILL),
    "clEnqueueMigrateMemINTEL": _command("ptr size flags:MigrateFlag"),
}
