"""Writes `report.json` and `report.html`."""

from __future__ import annotations

import dataclasses
import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.files import write_atomically
from pytest_clmem.model.results import RunResults
from pytest_clmem.report.building import build_report
from pytest_clmem.report.document import Report

_ONE_TO_A_LINE = {"rules", "timings", "facts", "beliefs"}


def check_writable(folder: Path) -> None:
    """Make the folder, or say why the reports could not go there, before a run is spent on them."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        taken = [name for name in ("report.json", "report.html") if (folder / name).is_dir()]
    except FileExistsError as error:
        raise BadInput(f"Cannot write reports to {folder}: it is not a folder.") from error
    except OSError as error:
        raise BadInput(f"Cannot write reports to {folder}: {error.strerror}.") from error
    if taken:
        raise BadInput(f"Cannot write reports to {folder}: {taken[0]} is a folder.")


def write_reports(results: RunResults, folder: Path) -> None:
    report = build_report(results)
    write_atomically(folder / "report.json", report_json(report))
    with suppress(OSError):  # an earlier run's page must not stand beside this run's JSON
        (folder / "report.html").unlink()

    from pytest_clmem.report.page import render_html  # only now, so that nothing it needs can cost us the JSON

    # After Ctrl-C the user is waiting, so the timings go without their plots.
    write_atomically(folder / "report.html", render_html([report], with_plots=results.complete))


def report_json(report: Report) -> str:
    """Indented, but with a line for each rule and timing, so that two reports make a readable diff."""
    return _layout(dataclasses.asdict(report), "", "") + "\n"


def _layout(value: Any, name: str, indent: str) -> str:
    inner = indent + " "
    if value and isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {_layout(item, key, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if value and isinstance(value, list):
        flat = name in _ONE_TO_A_LINE
        lines = [inner + (json.dumps(item) if flat else _layout(item, "", inner)) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value)
