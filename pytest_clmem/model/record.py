"""The call record: all that a case did, in order, as plain data with no addresses in it.

Failure messages, C reproducers and the legality check are all made from it. Objects go by names such as
"buffer1". A Pointer is (name, byte offset), where the name is that of a host block, or of a pointer that a call
returned. A step's `op` is a key of `signatures.SIGNATURES`, with the arguments in C order, or one of these:

    context   (devices,)                    `creates` a context: "one" for the device under test, "two" for it
                                            and a second device, "halves" for two of its sub-devices. Device i
                                            of context "context1" is named "context1_device<i>".
    launch    (queue, program, kernel, arguments, global_size, wait, event)
                                            Sets the arguments, then enqueues with a work-group size of 1.
                                            `program` is a key of `kernels.PROGRAMS`; `global_size` is a tuple.
                                            An argument is ("uints", values) for one uint vector, or
                                            (kind, subject, access): kind "mem", "svm" or "usm", the object's
                                            name or a Pointer, and what the kernel does with it, "r", "w", "rw".
    allocate  (size, alignment, offset, byte)
                                            `creates` a zeroed host block that starts `offset` bytes past an
                                            aligned address, with GUARD_SIZE guard bytes on each side.
    store     (pointer, runs)               The host writes these `contents.Run`s, each at its own start.
    check     (pointer, runs, what)         The host reads those same places and compares.
    gather, scatter  (packed, spaced, (bytes, rows, slices), row_pitch, slice_pitch)
                                            The host copies rows from the Pointer `spaced`, where the two Operands
                                            say how far apart they lie, to the Pointer `packed`, or the other way.
    guard     (block, byte)                 The host gives the block's guard bytes a new value.
    guards    (block, byte)                 The host checks them.
    require   (left, relation, right, what) The host compares two Operands by a C operator.
    capture   (block, source, size)         From now on, the block's callback first copies `size` bytes from the
                                            Pointer `source` to the block, at CALLBACK_CAPTURE.
    await     (block, seconds)              The host waits, at most so long, for the block's callback to run.
                                            Unlike other host steps it has a status: 1 if the time ran out, else 0.
    pause     (seconds,)                    The host sleeps.
    clock     (pointer,)                    The host stores its monotonic time there, as a 64-bit nanosecond count.
    spawn, join  (threads,)                 These host threads start, or have ended. Their steps name them.

An Operand is a number, an object's name, ("address", pointer), ("load", pointer, c_type) with a key of
`C_TYPES`, or (operator, left, right) with a C operator such as "+" or "&".

A callback writes 64-bit words to its block, at the CALLBACK_ offsets below: it adds one to the count, and stores
its place among all the callbacks of the case (from 1), the handle and the user data that it was given.
"""

from __future__ import annotations

from typing import Any, NamedTuple

Pointer = tuple[str, int]
Operand = int | str | tuple[Any, ...]

GUARD_SIZE = 256

CALLBACK_COUNT, CALLBACK_PLACE, CALLBACK_HANDLE, CALLBACK_USER_DATA, CALLBACK_CAPTURE = range(0, 40, 8)

# C type to its `struct` format.
C_TYPES = {"cl_int": "i", "cl_uint": "I", "cl_ulong": "Q", "size_t": "N", "uintptr_t": "P"}


class Step(NamedTuple):
    op: str
    args: tuple[Any, ...]
    creates: str | None = None  # the name of what the step returns
    allowed: tuple[int, ...] = (0,)  # the codes that are right; without 0, the call is meant to be refused
    thread: str = ""
    status: int | None = None  # what the call gave; None for host steps, and for a call that never returned
