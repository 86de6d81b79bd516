"""The parameters by which failing cases are compared with each other and with those that pass."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from pytest_clmem.model.flags import CORE_FLAGS, HOST_BITS, KERNEL_BITS, STORAGE_BITS

Facets = Mapping[str, str]

_FLAG_GROUPS = {"storage": STORAGE_BITS, "kernel-access": KERNEL_BITS, "host-access": HOST_BITS}


def facets(params: Mapping[str, str]) -> dict[str, str]:
    """A case's parameters, with its buffer flags, valid or not, split into their three independent groups."""
    if "flags" in params:
        flags = "flags"
    elif CORE_FLAGS.keys() >= set(params.get("given", "").split("+")):  # where the suite puts invalid combinations
        flags = "given"
    else:
        return dict(params)
    return _flag_groups(params[flags]) | {axis: value for axis, value in params.items() if axis != flags}


def shared_values(chosen: Sequence[Facets], others: Iterable[Facets]) -> dict[str, list[str]]:
    """The fewest axes that set the chosen cases apart from as many others as any axes can, with their values."""
    if not chosen:
        return {}
    values = {
        axis: dict.fromkeys(case[axis] for case in chosen) for axis in chosen[0] if all(axis in case for case in chosen)
    }
    shared: dict[str, list[str]] = {}
    rest = list(others)
    while rest and values:
        alike = {axis: [case for case in rest if case.get(axis) in values[axis]] for axis in values}
        axis = min(alike, key=lambda axis: (len(alike[axis]), len(values[axis])))
        if len(alike[axis]) == len(rest):
            break
        shared[axis], rest = list(values.pop(axis)), alike[axis]
    return {axis: shared[axis] for axis in chosen[0] if axis in shared}


@cache
def _flag_groups(label: str) -> dict[str, str]:
    names = [name for name in label.split("+") if name in CORE_FLAGS]
    return {
        group: "+".join(name for name in names if CORE_FLAGS[name] & bits) or "default"
        for group, bits in _FLAG_GROUPS.items()
    }
