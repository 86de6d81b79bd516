"""The ways in which a case or a command ends early."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import Literal

FaultKind = Literal["data", "pointer", "ordering", "value", "refused", "error-code"]


class BadInput(Exception):
    """Something that the user gave us is wrong. Shown as its message alone."""


class Violation(AssertionError):
    """The driver did what the specification forbids.

    `summary` is the same for every case that one fault fails, so it holds no offset or size; `detail` does.
    """

    def __init__(self, kind: FaultKind, summary: str, detail: str = "") -> None:
        super().__init__(f"{summary}: {detail}" if detail else summary)
        self.kind: FaultKind = kind
        self.summary = summary
        self.detail = detail


class Doubt(Violation):
    """The driver did what the specification may or may not allow: a warning, whatever the rule's class."""


class Unsupported(Exception):
    """The device lacks the optional feature that the message names."""


class Inconclusive(Exception):
    """The case could not reach a verdict, as when resources run out."""


class HeldBack(Inconclusive):
    """The case was about to make a call that has already crashed others like it."""


class DeviceUnusable(Inconclusive):
    """Something that many cases need is out of order. The first line of the message says what."""


class KernelsUnavailable(DeviceUnusable):
    """The device cannot build our kernels. The message holds the build log."""


class Casualty(Exception):
    """A process that the case started itself was killed by the driver, or hung."""

    def __init__(self, status: Literal["crash", "timeout"], summary: str, detail: str = "") -> None:
        super().__init__(summary)
        self.status: Literal["crash", "timeout"] = status
        self.summary = summary
        self.detail = detail


class IllegalUse(Exception):
    """The test itself does something undefined, so its result would say nothing about the driver."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean ...?" for a misspelt name, or "" when nothing is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=3, cutoff=0.5)
    return f" Did you mean {' or '.join(by_folded[name] for name in close)}?" if close else ""
