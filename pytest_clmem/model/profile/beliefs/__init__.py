"""What people commonly believe about OpenCL memory, and whether it is so on this device."""

from __future__ import annotations

from pytest_clmem.model.profile.beliefs import events, mapping, sharing, transfers
from pytest_clmem.model.profile.evidence import INCONCLUSIVE, Evidence, Finding, Unknown, sentence

BELIEFS = [*sharing.BELIEFS, *mapping.BELIEFS, *transfers.BELIEFS, *events.BELIEFS]

_VERDICTS = {True: "holds", False: "does not hold", None: INCONCLUSIVE}


def judged_beliefs(evidence: Evidence) -> list[dict[str, str]]:
    judged = []
    for key, claim, judge in BELIEFS:
        try:
            truth, grounds = judge(evidence)
        except Unknown as reason:
            truth, grounds = Finding(None, str(reason))
        judged.append({"key": key, "claim": claim, "verdict": _VERDICTS[truth], "evidence": sentence(grounds)})
    return judged
