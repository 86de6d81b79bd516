"""One run of one case, as `--clmem-record` stores it."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.record import Step
from pytest_clmem.model.results import CaseResult
from pytest_clmem.model.signatures import SIGNATURES


class Recording(NamedTuple):
    device: DeviceInfo
    result: CaseResult
    steps: list[Step]

    @property
    def died(self) -> bool:
        return self.result.status in ("crash", "timeout") or self.result.kind in ("crash", "timeout")


def load_recording(path: Path) -> Recording:
    stored = json.loads(path.read_text(encoding="utf-8"))
    device = DeviceInfo(**{name: _frozen(value) for name, value in stored["device"].items()})
    return Recording(device, CaseResult(**stored["result"]), [Step(*_frozen(step)) for step in stored["steps"]])


def arguments(step: Step) -> dict[str, Any]:
    """A driver call's arguments by name; none for a step of the host."""
    if step.op == "launch":
        names: tuple[str, ...] = ("queue", "program", "kernel", "arguments", "global_size", "wait", "event")
    elif step.op in SIGNATURES:
        names = SIGNATURES[step.op].names
    else:
        return {}
    return dict(zip(names, step.args, strict=True))


def is_call(step: Step) -> bool:
    return step.op in SIGNATURES or step.op == "launch"


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
