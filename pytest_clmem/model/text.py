"""Keeping what a driver or a file says from being taken as anything but text."""

from __future__ import annotations

import re
import signal

# Terminal controls, direction overrides, and what UTF-8 or XML cannot hold. Tab and line feed are text.
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with control characters spelt out, as in `\\x1b`."""
    return _NOT_TEXT.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def ending(exit_code: int) -> str:
    """How a process ended, given its exit code, or minus its signal."""
    if exit_code >= 0:
        return f"exit({exit_code})"
    try:
        return signal.Signals(-exit_code).name
    except ValueError:
        return f"signal {-exit_code}"


def table(rows: list[list[str]], right: range = range(0)) -> list[str]:
    """The rows as lines of aligned columns; those in `right` are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if place in right else cell.ljust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
