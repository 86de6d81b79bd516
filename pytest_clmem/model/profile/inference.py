"""Putting a device's profile together."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from pytest_clmem.model.profile import questions
from pytest_clmem.model.profile.advice import advice
from pytest_clmem.model.profile.beliefs import judged_beliefs
from pytest_clmem.model.profile.evidence import Evidence, Unknown
from pytest_clmem.model.profile.facts import facts
from pytest_clmem.model.results import DeviceResults


def infer_profile(device: DeviceResults) -> dict[str, Any]:
    """What follows from the timings and from the probes' observations, which are in `device.profile`."""
    evidence = Evidence(device)
    profile: dict[str, Any] = {}
    with suppress(Unknown):
        profile["zero_copy_alignment"] = questions.alignment(evidence)
    if device.profile:
        profile.update(facts=facts(evidence), beliefs=judged_beliefs(evidence))
    if lines := advice(evidence):
        profile["advice"] = lines
    return profile
