"""What a test's markers ask for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pytest

from pytest_clmem.model.devices import CAPABILITIES, DeviceInfo
from pytest_clmem.model.errors import BadInput, nearest
from pytest_clmem.model.flags import parse_flags
from pytest_clmem.model.rules import Rule, get_rule

_KEYWORDS = ("flags", "without", "where", "min_version", "requires")


@dataclass
class Demands:
    filters: list[Callable[[int], object]] = field(default_factory=list)
    version: tuple[int, int] = (1, 0)
    capabilities: list[str] = field(default_factory=list)
    axes: dict[str, Any] = field(default_factory=dict)
    depth: int = 1
    rule: Rule | None = None
    timeout: float | None = None
    throwaway: bool = False
    warn_below: tuple[int, int] | None = None

    def lacked_by(self, device: DeviceInfo) -> str:
        """The first thing that the test needs and the device does not have, or ""."""
        if device.version < self.version:
            return "OpenCL {}.{}".format(*self.version)
        return next((CAPABILITIES.get(name, name) for name in self.capabilities if not device.has(name)), "")

    def only_warns_on(self, device: DeviceInfo) -> bool:
        return bool(self.rule and self.rule.rule_class == "R") or device.version < (self.warn_below or (0, 0))


def read_demands(test: str, marks: Iterable[pytest.Mark]) -> Demands:
    """All of the marks apply. Of two rules, the one nearest to the test does."""
    demands = Demands()
    try:
        for mark in marks:
            if mark.name == "clmem":
                _narrow(demands, mark)
            elif mark.name == "clmem_vary":
                demands.axes |= {name: axis for name, axis in mark.kwargs.items() if name != "depth"}
                demands.depth = max(demands.depth, mark.kwargs.get("depth", 1))
            elif mark.name == "clmem_rule" and not demands.rule:
                demands.rule = get_rule(str(*mark.args[:1]))
                demands.version = max(demands.version, demands.rule.since)
                demands.timeout, demands.warn_below = mark.kwargs.get("timeout"), mark.kwargs.get("warn_below")
                demands.throwaway = mark.kwargs.get("throwaway", False)
    except BadInput as error:
        raise BadInput(f"{test}: {error}") from None
    return demands


def _narrow(demands: Demands, mark: pytest.Mark) -> None:
    given = mark.kwargs
    unknown = next((name for name in given if name not in _KEYWORDS), "")
    if mark.args or unknown:
        raise BadInput(f"The clmem marker takes only the keywords {', '.join(_KEYWORDS)}.{nearest(unknown, _KEYWORDS)}")
    if "flags" in given:
        wanted = _flag_sets(given["flags"])
        demands.filters.append(lambda flags: any(int(flags) & each == each for each in wanted))
    if "without" in given:
        unwanted = _flag_sets(given["without"])
        demands.filters.append(lambda flags: not any(int(flags) & each for each in unwanted))
    if "where" in given:
        if not callable(given["where"]):
            raise BadInput("where takes a function of the buffer flags.")
        demands.filters.append(given["where"])
    if "min_version" in given:
        demands.version = max(demands.version, _version(given["min_version"]))
    demands.capabilities += map(_capability, _listed(given.get("requires", ())))


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _flag_sets(value: Any) -> list[int]:
    return [
        int(each if isinstance(each, int) else parse_flags(re.split(r"[+|]", str(each)))) for each in _listed(value)
    ]


def _version(value: Any) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)\.(\d+)", ".".join(map(str, _listed(value))))
    if not found:
        raise BadInput(f'min_version takes a version such as "1.2", not {value!r}.')
    return int(found[1]), int(found[2])


def _capability(name: Any) -> str:
    if name in CAPABILITIES or str(name).startswith("cl_"):
        return str(name)
    hint = nearest(str(name), CAPABILITIES) or f" Name an extension, or one of {', '.join(CAPABILITIES)}."
    raise BadInput(f"There is no capability {name!r}.{hint}")
