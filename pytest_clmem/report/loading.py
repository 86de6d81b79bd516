"""Reads a `report.json`, or says why it cannot be read."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from pytest_clmem.model.errors import BadInput
from pytest_clmem.report.document import FORMAT, FORMAT_VERSION, Report
from pytest_clmem.report.typed_json import WrongShape, decode

MAX_MEBIBYTES = 32
MAX_DEPTH = 32


def load_report(path: Path | str) -> Report:
    """Read a report, given its file or the folder that `--clmem-report` wrote."""
    path = Path(path)
    try:
        if path.is_dir():
            path /= "report.json"
        with path.open("rb") as file:
            data = file.read(MAX_MEBIBYTES * 2**20 + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_MEBIBYTES * 2**20:
        raise BadInput(f"{path} is larger than {MAX_MEBIBYTES} MiB, the limit for a report.")
    document = _parse(path, data)
    _check_format(path, document)
    try:
        return decode(Report, document)
    except WrongShape as error:
        raise BadInput(f"{path} is not a valid report: {error}.") from error


def _parse(path: Path, data: bytes) -> Any:
    too_deep = BadInput(f"{path} nests deeper than {MAX_DEPTH} levels, the limit for a report.")
    if not data.strip():
        raise BadInput(f"{path} is empty.")
    try:
        document = json.loads(data)
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        raise BadInput(f"{path} {_why_not_json(error)}.") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not JSON: byte {error.start} is not valid text.") from error
    except ValueError as error:
        raise BadInput(f"{path} is not a valid report: it holds a number that is out of range.") from error
    if _nests_too_deep(document):
        raise too_deep
    return document


def _why_not_json(error: json.JSONDecodeError) -> str:
    text = error.doc.strip()
    if text.startswith("<"):
        return "is not JSON. If it is a report.html, give the report.json beside it"
    if text.startswith("{") and (error.pos >= len(text) or not text.endswith("}")):
        return f"is truncated: its JSON breaks off at line {error.lineno}"
    return f"is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})"


def _nests_too_deep(document: Any) -> bool:
    level = [document] if isinstance(document, list | dict) else []
    for _ in range(MAX_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in members for item in items if item and type(item) in (list, dict)]
    return bool(level)


def _check_format(path: Path, document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise BadInput(f"{path} is not a pytest-clmem report. `pytest --clmem-report=DIR` writes one.")
    version = document.get("format_version")
    if isinstance(version, int | float) and version > FORMAT_VERSION:
        raise BadInput(
            f"{path} has report format {version}, and this release reads up to format {FORMAT_VERSION}. "
            "Upgrade pytest-clmem to read it."
        )
