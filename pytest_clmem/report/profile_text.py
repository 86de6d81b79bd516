"""A device's memory profile, for the terminal. The evidence is in the reports."""

from __future__ import annotations

from collections import Counter

from pytest_clmem.model.results import DeviceResults


def profile_lines(device: DeviceResults) -> list[str]:
    """Nothing if the device was not profiled."""
    profile = device.profile
    facts = profile.get("facts", [])
    width = max((len(fact["question"]) for fact in facts), default=0)
    lines = [f"  {fact['question']:<{width}}  {fact['answer']}" for fact in facts]
    if verdicts := Counter(belief["verdict"] for belief in profile.get("beliefs", [])):
        lines.append(
            f"  Common beliefs: {verdicts['holds']} hold here, {verdicts['does not hold']} do not, "
            f"{verdicts['inconclusive']} inconclusive."
        )
    if lines:
        lines.insert(0, "Memory profile (--clmem-report=DIR gives the evidence):")
    if advice := profile.get("advice"):
        lines += ["Advice:", *(f"  {line}" for line in advice)]
    return lines
