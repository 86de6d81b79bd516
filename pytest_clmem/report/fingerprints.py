"""Says which cases passed in four characters each, so that two reports can be compared case by case."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable

_WIDTH = 4  # 24 bits, and a fingerprint is only ever looked up among the cases of one rule


def without_device(case_id: str, label: str) -> str:
    """The key of a case, which is the same on any device."""
    test, bracket, row = case_id.partition("[")
    return test + bracket + row.replace(label, "*", 1)


def fingerprint(key: str) -> str:
    digest = hashlib.sha256(key.encode(errors="backslashreplace")).digest()
    return base64.b64encode(digest).decode()[:_WIDTH]


def pack(keys: Iterable[str]) -> str:
    return "".join(sorted(map(fingerprint, keys)))


def unpack(packed: str) -> set[str]:
    return {packed[start : start + _WIDTH] for start in range(0, len(packed), _WIDTH)}
