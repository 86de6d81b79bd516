"""What all cases on one device share, because it is slow to make: contexts, a queue and kernels."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import pyopencl as cl

from pytest_clmem.model.constants import RESOURCE_CODES, Code, c_name
from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.errors import DeviceUnusable, KernelsUnavailable, Unsupported
from pytest_clmem.opencl.kernels import PROGRAMS, build_program, create_kernel
from pytest_clmem.opencl.loader import Function, recorded_function

BUILDING_KERNELS = "building kernels"


class Bench:
    """One context, with a queue on its first device."""

    def __init__(self, rig: Rig, devices: list[cl.Device]) -> None:
        self._rig = rig
        self.devices = devices
        self.context = cl.Context(devices)
        self.queue = cl.CommandQueue(self.context, devices[0])
        self.handles = self.context.int_ptr, self.queue.int_ptr, [device.int_ptr for device in devices]
        self.alignments = [max(device.mem_base_addr_align // 8, 1) for device in devices]
        self.alignment = max(self.alignments)  # an origin that suits them all
        self.kernel_lock = threading.Lock()  # threads may not set one kernel's arguments together
        self._programs: dict[str, int | KernelsUnavailable] = {}
        self._kernels: dict[tuple[str, ...], int] = {}

    def kernel(self, program: str, name: str, arguments: Iterable[tuple[Any, ...]]) -> int:
        """One for each mix of argument kinds, so that one case's pointers cannot trouble another's buffers."""
        key = program, name, *(argument[0] for argument in arguments)
        if key not in self._kernels:
            self._kernels[key] = create_kernel(self._program(program), name)
        return self._kernels[key]

    def _program(self, name: str) -> int:
        if name not in self._programs:
            try:
                with self._rig.building(BUILDING_KERNELS):
                    self._programs[name] = build_program(self.handles[0], self.handles[2][0], PROGRAMS[name])
            except KernelsUnavailable as error:
                self._programs[name] = error
        program = self._programs[name]
        if isinstance(program, KernelsUnavailable):
            raise KernelsUnavailable(*program.args)
        return program


class Overseer:
    """Whoever holds the clock. This one, for a case that runs unsupervised, has none."""

    def allow(self, seconds: float) -> None:
        pass

    def say(self, text: str) -> None:
        pass

    def failing(self, account: object) -> None:
        """What to report if the process dies while clearing up after a failure."""

    @contextmanager
    def building(self, task: str) -> Iterator[None]:
        yield


class Rig:
    def __init__(self, info: DeviceInfo, device: cl.Device, twin: int = 0) -> None:
        self.info = info
        self.twin = twin  # which of the platforms that look alike
        self.device = device
        self.overseer = Overseer()
        self.notes: dict[str, Any] = {}  # what one case measured or looked up, and later ones reuse
        self._benches: dict[str, Bench] = {}
        self._functions: dict[str, Function] = {}

    @property
    def context(self) -> cl.Context:
        return self.bench("one").context

    @property
    def queue(self) -> cl.CommandQueue:
        return self.bench("one").queue

    def function(self, name: str) -> Function:
        if name not in self._functions:
            self._functions[name] = recorded_function(name, self.device.platform.int_ptr)
        return self._functions[name]

    def bench(self, name: str) -> Bench:
        """The context called "one", "other" (the same device again), "two" or "halves"."""
        if name not in self._benches:
            try:
                with self.building("making a context" + " with two devices" * (name in ("two", "halves"))):
                    self._benches[name] = Bench(self, self._devices(name))
            except cl.Error as error:
                problem = f"{error.routine} gave {c_name(Code, error.code)}"
                if name in ("two", "halves") and error.code not in RESOURCE_CODES:
                    raise Unsupported(f"a context with two devices ({problem})") from error
                raise DeviceUnusable(f"There is no context to test in: {problem}.") from error
        return self._benches[name]

    def pairing(self) -> str:
        """Which context has two devices here: "two" with a neighbour, or else "halves" of this one."""
        if not self.info.has("two-devices"):
            raise Unsupported("a second device or sub-devices")
        if "pairing" not in self.notes:
            self.notes["pairing"] = "two" if self._neighbours() else "halves"
        return str(self.notes["pairing"])

    def building(self, task: str = "") -> AbstractContextManager[None]:
        """Slow set-up that a case's deadline should not have to cover. A crash in a named task is no rule's."""
        return self.overseer.building(task)

    def allow(self, seconds: float) -> None:
        """Give the running case this long from now."""
        self.overseer.allow(seconds)

    def say(self, text: str) -> None:
        """Show a line of progress."""
        self.overseer.say(text)

    def _neighbours(self) -> list[cl.Device]:
        return [other for other in self.device.platform.get_devices() if other != self.device and other.available]

    def _devices(self, name: str) -> list[cl.Device]:
        if name == "two":
            return [self.device, self._neighbours()[0]]
        if name == "halves":
            halves: list[Any] = [cl.device_partition_property.EQUALLY, self.device.max_compute_units // 2]
            return list(self.device.create_sub_devices(halves))[:2]
        return [self.device]
