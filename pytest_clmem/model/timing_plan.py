"""Which transfers are timed, and at which sizes."""

from __future__ import annotations

from typing import NamedTuple

from pytest_clmem.model.flags import MAP_MODES, STORAGE, flags_label, map_label

KIB, MIB = 1 << 10, 1 << 20
SMALL, MEDIUM, LARGE, HUGE = 4 * KIB, 256 * KIB, 16 * MIB, 256 * MIB
ALL_SIZES = tuple(SMALL << 2 * step for step in range(9))
WIDEST_ALIGNMENT = MIB  # that the profile looks for, of pointers and of sizes

STORAGE_FLAGS = {flags_label(flags): flags for flags in STORAGE}
MODES = {map_label(mode): mode for mode in MAP_MODES}
HOST_MEMORY = ("ordinary", "misaligned", "pinned")
NON_BLOCKING = "+non-blocking"
ROUND_TRIP = "round-trip"

# Each way to get data to a kernel and back, by storage and variant, as the advice words it.
STRATEGIES = {
    ("default", "ordinary"): "write and read",
    ("default", "pinned"): "write and read from pinned memory",
    ("COPY_HOST_PTR", "create"): "a new COPY_HOST_PTR buffer each time",
    **{(storage, "map"): f"mapping a buffer made with {storage}" for storage in STORAGE_FLAGS},
    ("default", "map"): "mapping a buffer made with no storage flag",
    ("svm-coarse", "map"): "mapping coarse-grain SVM",
    ("svm-fine", "direct"): "fine-grain SVM",
    ("svm-system", "direct"): "system SVM",
    ("usm-host", "direct"): "host USM",
    ("usm-shared", "direct"): "shared USM",
    ("usm-device", "memcpy"): "copying to and from device USM",
}


class Line(NamedTuple):
    """One thing to time, at any size."""

    operation: str
    storage: str
    variant: str

    @property
    def direction(self) -> str:
        if self.operation == "migrate":
            return self.variant
        return _DIRECTIONS[self.operation]

    @property
    def may_be_free(self) -> bool:
        """Whether a driver can do this without moving the bytes."""
        return self.operation in ("map", "unmap", "migrate")


class Timing(NamedTuple):
    line: Line
    size: int

    @property
    def id(self) -> str:
        return "-".join((*self.line, size_label(self.size).replace(" ", "")))

    def labels(self) -> dict[str, str]:
        """For the case id. The test's name gives the operation."""
        operation, storage, variant = self.line
        variants = {_VARIANT_AXES[operation]: variant} if operation in _VARIANT_AXES else {}
        return {"storage": storage, **variants, "size": size_label(self.size).replace(" ", "")}

    def rounds(self, full: bool = False) -> int:
        rounds = 15 if self.size <= MIB else 7 if self.size <= LARGE else 5
        return 2 * rounds + 1 if full else rounds


_VARIANT_AXES = {
    **dict.fromkeys(("write", "read"), "host"),
    **dict.fromkeys(("map", "unmap"), "mode"),
    "migrate": "direction",
    ROUND_TRIP: "by",
}
_DIRECTIONS = {
    **dict.fromkeys(("write", "unmap"), "to-device"),
    **dict.fromkeys(("read", "map"), "to-host"),
    **dict.fromkeys(("copy", "fill"), "on-device"),
    ROUND_TRIP: ROUND_TRIP,
}


def plan(full: bool) -> list[Timing]:
    lines = [line for storage in STORAGE_FLAGS for line in _buffer_lines(storage)]
    lines += [Line(ROUND_TRIP, *strategy) for strategy in STRATEGIES]
    timings = [Timing(line, size) for line in lines for size in (ALL_SIZES if full else _default_sizes(line))]
    # Whether a line moves bytes is learnt at LARGE, so starting there saves measuring that twice.
    return sorted(timings, key=lambda timing: (timing.size != LARGE, timing.size))


def size_label(size: int) -> str:
    if size % KIB:
        return f"{size} byte{'s' * (size != 1)}"
    return f"{size // KIB} KiB" if size % MIB else f"{size // MIB} MiB"


def _buffer_lines(storage: str) -> list[Line]:
    transfers = [memory + suffix for memory in HOST_MEMORY for suffix in ("", NON_BLOCKING)]
    variants = {
        "write": transfers,
        "read": transfers,
        "map": list(MODES),
        "unmap": list(MODES),
        "copy": ["whole"],
        "fill": ["whole"],
        "migrate": ["to-device", "to-host"],
    }
    return [Line(operation, storage, variant) for operation, each in variants.items() for variant in each]


def _default_sizes(line: Line) -> tuple[int, ...]:
    is_transfer = line.operation in ("read", "write")
    if line.operation == ROUND_TRIP:
        return SMALL, MEDIUM, LARGE
    if line.storage != "default":
        return () if is_transfer and line.variant != "ordinary" else (SMALL, LARGE)
    if is_transfer and line.variant in ("ordinary", "pinned"):
        return SMALL, MEDIUM, LARGE, HUGE
    if line.operation in ("map", "unmap") and line.variant != "READ+WRITE":
        return SMALL, MEDIUM, LARGE, HUGE
    return SMALL, MEDIUM, LARGE
