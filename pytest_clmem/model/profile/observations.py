"""What the probes send back, and the conclusions that they need themselves to know where to look next."""

from __future__ import annotations

from typing import TypedDict

from pytest_clmem.model.samples import grows

TROUBLE = "trouble"  # the only key of what a probe returns when the driver stopped it

Costs = list[float]  # seconds for a page, and for a large buffer


class _Seen(TypedDict):
    looks: int
    host_saw: int  # how many of a kernel's stores, with no map or read
    same_pointer: bool  # every map gave the host pointer, or for memory of the driver's, the same address


class Sight(_Seen, total=False):
    kernel_saw: int  # how many of the host's stores, with no map or write


class Storage(TypedDict):
    size: int
    sight: Sight
    stages: dict[str, Costs]


class _Unit(TypedDict):
    unit: int


class Sample(_Unit, total=False):
    sight: Sight  # missing if the buffer was refused
    cycle: Costs


class Sweep(TypedDict):
    size: int
    samples: list[Sample]  # by rising unit


class Stage:
    """The steps of a buffer's life, named as the profile words them."""

    CREATE = "creation"
    FIRST_KERNEL = "first kernel"
    FIRST_KERNEL_EVENT = "first kernel's event"
    SECOND_KERNEL = "second kernel"
    FIRST_MAP = "first map"
    FIRST_TOUCH = "first touch of a map"
    UNMAP_PAGE = "unmap of one page"
    MIGRATE_TO_HOST = "migration to the host"
    MIGRATE_TO_DEVICE = "migration to the device"
    MIGRATE_FIRST = "migration of a new buffer"
    KERNEL_AFTER_MIGRATION = "kernel after that migration"
    CYCLE = "kernel, map and unmap"

    @staticmethod
    def map(mode: str) -> str:
        return f"{mode} map"

    @staticmethod
    def unmap(mode: str) -> str:
        return f"{mode} unmap"

    @staticmethod
    def kernel_after(mode: str) -> str:
        return f"kernel after a {mode} map"


def is_shared(sight: Sight) -> bool:
    return sight["host_saw"] == sight.get("kernel_saw", sight["looks"]) == sight["looks"]


def is_zero_copy(sweep: Sweep, sample: Sample) -> bool:
    """Both sides see each other's stores, and the cost, where it was measured, does not say otherwise."""
    small, large = sample.get("cycle", (0.0, 0.0))
    return "sight" in sample and is_shared(sample["sight"]) and not grows(small, large, sweep["size"])


def threshold(sweep: Sweep) -> int | None:
    """The smallest unit from which on every one is zero-copy."""
    smallest = None
    for sample in reversed(sweep["samples"]):
        if not is_zero_copy(sweep, sample):
            break
        smallest = sample["unit"]
    return smallest
