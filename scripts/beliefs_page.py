"""The text of docs/beliefs.md: each belief, and what the committed reports say of it."""

from pathlib import Path

from pytest_clmem.model.profile.beliefs import events, mapping, sharing, transfers
from pytest_clmem.report.loading import load_report

DRIVERS = {"pocl-7.1": "PoCL 7.1", "nvidia": "NVIDIA"}
_WORDS = {"holds": "**Holds.**", "does not hold": "**Does not hold.**", "inconclusive": "Inconclusive."}
_INTRODUCTION = """\
# Beliefs about OpenCL memory

<!-- Written by scripts/refresh_reports.py from the reports in reports/. Do not edit. -->

Articles and forums make these claims. [The profile](timings.md#the-profile) tests each on your device. Below are its
results on a CPU, which shares the host's memory, and on a GPU with its own; [the findings](../reports/README.md) name
the hardware. That a belief holds on one driver does not make it safe to rely on.
"""
_TOPICS = {
    "Sharing and alignment": (
        sharing,
        "A driver may keep a copy of any buffer, even one over your own memory, and still map it at your address. "
        "Only a map makes that memory current, and it must stay valid until the buffer's destructor callback.",
    ),
    "Mapping": (
        mapping,
        "A map is a contract about who may touch the bytes, not about where they are. "
        "Its mode tells a driver which copies it can leave out.",
    ),
    "Transfers and migration": (
        transfers,
        "Reads, writes and COPY_HOST_PTR always copy. Migration only chooses when a hidden copy is made, "
        "and promises nothing about the host pointer. Which way is fastest depends on the device and the size.",
    ),
    "Queues and events": (
        events,
        "An in-order queue promises order, not speed. An event times its own command, "
        "which need not include the transfers that the command brings about.",
    ),
}


def beliefs_page(folder: Path) -> str:
    profiles = [load_report(folder / f"{name}.json").devices[0].profile for name in DRIVERS]
    judged = [{belief["key"]: belief for belief in profile["beliefs"]} for profile in profiles]
    lines = [_INTRODUCTION.rstrip()]
    for title, (topic, explanation) in _TOPICS.items():
        lines += [f"\n## {title}\n\n{explanation}\n", f"| Belief | {' | '.join(DRIVERS.values())} |", "|---|---|---|"]
        for key, claim, _ in topic.BELIEFS:
            cells = (f"{_WORDS[each[key]['verdict']]} {each[key]['evidence']}" for each in judged)
            lines.append(f"| {claim} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"
