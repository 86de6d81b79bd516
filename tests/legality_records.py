"""Writes call records by hand for the legality tests. No driver is involved."""

from itertools import count

import pytest

from pytest_clmem.model.constants import CreateType, EventInfo, MapFlag, MemFlag, MemType, QueueFlag
from pytest_clmem.model.legality import check_record
from pytest_clmem.model.record import Step
from pytest_clmem.model.signatures import SIGNATURES

SIZE = 1024
RGBA8 = (0x10B5, 0x10DA)
DEFAULTS = {"context": "context1", "errcode": True, "blocking": False, "wait": None, "offset": 0, "size": SIZE}


class Record:
    def __init__(self):
        self.steps = []
        self.blamed = []
        self.thread = ""
        self._numbers = count(1)
        self.main = self.queue()

    def breaches(self):
        return [(breach.point, breach.step) for breach in check_record(self.steps)]

    def blame(self):
        """Mark the last step as the one that the broken twin is reported at."""
        self.blamed.append(len(self.steps) - 1)

    def name(self, stem):
        return f"{stem}{next(self._numbers)}"

    def note(self, op, *args, creates=None):
        self.steps.append(Step(op, args, creates, thread=self.thread))
        return creates

    def call(self, op, *, allowed=(0,), returned=None, **given):
        """Record a call, with 0 or NULL for what is not given. Return what it makes, or else its event."""
        signature = SIGNATURES[op]
        self.event = self.name("event")
        values = {**DEFAULTS, "queue": getattr(self, "main", None), "event": self.event, **given}
        values["wait_count"] = len(values["wait"] or ())
        numbers = {name: 0 for name, kind in zip(*signature[1:], strict=True) if kind == "size" or kind[0].isupper()}
        args = tuple(values.get(name, numbers.get(name)) for name in signature.names)
        made = None if signature.returns in ("status", "void") else self.name(signature.returns)
        self.steps.append(Step(op, args, made, allowed, self.thread, allowed[0] if returned is None else returned))
        return (made, 0) if signature.returns == "ptr" else made or self.event

    def queue(self, in_order=True):
        return self.call("clCreateCommandQueue", properties=0 if in_order else QueueFlag.OUT_OF_ORDER_EXEC_MODE_ENABLE)

    def block(self, size=SIZE):
        return self.note("allocate", size, 64, 0, 1, creates=self.name("host")), 0

    def buffer(self, flags=0, ptr=None, **given):
        return self.call("clCreateBuffer", flags=flags, ptr=ptr, **given)

    def lent_buffer(self):
        host = self.block()
        return self.buffer(MemFlag.USE_HOST_PTR, host), host

    def sub(self, parent, origin, size, flags=0):
        return self.call("clCreateSubBuffer", mem=parent, flags=flags, type=CreateType.REGION, region=(origin, size))

    def image(self, kind=MemType.IMAGE2D, shape=(8, 8, 0, 0), pitches=(0, 0), over=None, **given):
        return self.call("clCreateImage", format=RGBA8, description=(kind, *shape, *pitches, over), **given)

    def svm(self, flags=0):
        return self.call("clSVMAlloc", flags=flags)

    def store(self, pointer, offset=0, size=64):
        self.note("store", pointer, ((offset, size, 1, 0, 0, 0),))

    def check(self, pointer, offset=0, size=64):
        self.note("check", pointer, ((offset, size, 1, 0, 0, 0),), "the bytes")

    def read(self, mem, ptr, **given):
        return self.call("clEnqueueReadBuffer", mem=mem, ptr=ptr, **given)

    def write(self, mem, ptr, **given):
        return self.call("clEnqueueWriteBuffer", mem=mem, ptr=ptr, **given)

    def copy(self, source, target, **given):
        return self.call("clEnqueueCopyBuffer", source=source, target=target, **{"size": 64, **given})

    def kernel(self, *uses, queue=None, wait=None):
        """Each use is (an object's name or an SVM pointer, "r" or "w" or "rw")."""
        arguments = tuple(("mem" if isinstance(subject, str) else "svm", subject, access) for subject, access in uses)
        event = self.name("event")
        self.note("launch", queue or self.main, "bytes", "job", (*arguments, ("uints", (1, 2))), (1,), wait, event)
        return event

    def map(self, mem, flags=MapFlag.WRITE, blocking=True, **given):
        return self.call("clEnqueueMapBuffer", mem=mem, flags=flags, blocking=blocking, **given)

    def unmap(self, mem, ptr, **given):
        return self.call("clEnqueueUnmapMemObject", mem=mem, ptr=ptr, **given)

    def migrate(self, *mems, **given):
        return self.call("clEnqueueMigrateMemObjects", count=len(mems), mems=mems, **given)

    def release(self, mem):
        self.call("clReleaseMemObject", mem=mem)

    def flush(self, queue=None):
        self.call("clFlush", queue=queue or self.main)

    def finish(self, queue=None):
        self.call("clFinish", queue=queue or self.main)

    def wait(self, *events):
        self.call("clWaitForEvents", wait=events)

    def gate(self):
        return self.call("clCreateUserEvent")

    def open(self, gate):
        self.call("clSetUserEventStatus", event=gate, status=0)

    def poll(self, event):
        self.call("clGetEventInfo", event=event, name=EventInfo.COMMAND_EXECUTION_STATUS, size=4, value=self.block(4))

    def on_deletion(self, mem):
        callback, _ = self.block(40)
        self.call("clSetMemObjectDestructorCallback", mem=mem, callback=callback)
        return callback


def twins(point):
    """Make `scenario(r, legal)` two tests: `point` at just the blamed steps, and a legal twin with no breach."""

    def make_test(scenario):
        @pytest.mark.parametrize("legal", [False, True], ids=["broken", "legal"])
        def test(legal):
            record = Record()
            scenario(record, legal)
            assert record.blamed
            assert record.breaches() == ([] if legal else [(point, step) for step in record.blamed])

        return test

    return make_test
