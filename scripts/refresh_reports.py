#!/usr/bin/env python3
"""Refresh reports/: a report for each real driver that can run here, and the table of findings."""

from __future__ import annotations

import argparse
import dataclasses
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import driver
from beliefs_page import beliefs_page
from findings_table import findings_table

from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.files import write_atomically
from pytest_clmem.report.document import Report
from pytest_clmem.report.loading import load_report
from pytest_clmem.report.typed_json import decode
from pytest_clmem.report.writing import report_json

CHECKOUT = Path(__file__).resolve().parents[1]

# Made from case ids and the catalogue, so free of anything local; a fingerprint can look like a path.
_NOT_PROSE = {"passed", "not_run", "cases", "id", "rule", "label", "rerun", "repro", "shared", "status", "kind", "type"}
_ABSOLUTE_FOLDER = re.compile(r"(?:(?<![\w.:/~)\]])|(?<=\s-[IL])|(?<=file://))~?/(?:[^\s/'\"`:,;()]+/)+")


def anonymous(report: Report) -> Report:
    """The report with no host name in it, and each absolute path cut down to its last part."""
    hosts = {name for each in report.devices for name in (each.host, each.host.partition(".")[0]) if name}
    host = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, sorted(hosts, reverse=True)))})(?!\w)")

    def clean(text: str) -> str:
        text = _ABSOLUTE_FOLDER.sub(".../", text)
        return host.sub("HOST", text) if hosts else text

    document = _cleaned(json.loads(json.dumps(dataclasses.asdict(report))), clean)
    for each in document["devices"]:
        each["host"] = ""
    return decode(Report, document)


def _cleaned(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: item if key in _NOT_PROSE else _cleaned(item, clean) for key, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item, clean) for item in value]
    return clean(value) if isinstance(value, str) else value


def keep(name: str, source: Path, folder: Path) -> None:
    """Make `source` the named driver's report, unless its run was cut short or tested nothing."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name):
        raise BadInput(f"{name!r} cannot name a driver. Use lower-case letters, digits, '.' and '-', as in nvidia.")
    report = load_report(source)
    if not report.complete or not any(rule.passed for each in report.devices for rule in each.rules):
        raise BadInput(f"The run on {name} is incomplete or has no passing case, so its report was not kept.")
    write_atomically(folder / f"{name}.json", report_json(anonymous(report)))
    gate = f"red: {'; '.join(report.gate_problems)}" if report.gate_problems else "green"
    print(f"{name}: wrote {name}.json. The gate was {gate}.", flush=True)


def refresh(name: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = ["-q", "--clmem-device=all", "--clmem-baseline=bundled", f"--clmem-report={scratch}"]
        print(f"{name}: running the suite ...", flush=True)
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *options],
            cwd=CHECKOUT,
            env=driver.environment(name),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="backslashreplace",
        )
        try:
            keep(name, Path(scratch), folder)
        except BadInput as problem:
            raise BadInput(f"{problem} pytest ended with:\n{done.stdout[-2000:]}") from None


def refresh_all(names: list[str], folder: Path) -> int:
    """A driver that cannot be installed is an error only if it was asked for by name."""
    failures = 0
    for name in names or driver.DRIVERS:
        try:
            driver.install(name)
            refresh(name, folder)
        except driver.SetupError as problem:
            print(f"{name}: cannot run here, so its report stays. {problem}", file=sys.stderr)
            failures += bool(names)
        except BadInput as problem:
            print(f"{name}: {problem}", file=sys.stderr)
            failures += 1
    return int(bool(failures))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    work = parser.add_mutually_exclusive_group()
    work.add_argument("names", nargs="*", default=[], metavar="NAME", help=f"only these: {', '.join(driver.DRIVERS)}")
    work.add_argument(
        "--import", dest="imported", nargs=2, metavar=("NAME", "REPORT"), help="take a report made on another machine"
    )
    work.add_argument("--table", action="store_true", help="run nothing, and only rewrite README.md")
    parser.add_argument("--folder", type=Path, default=CHECKOUT / "reports", help="where to write (default: reports/)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in driver.DRIVERS]:
        parser.error(f"cannot run {unknown[0]!r}: choose from {', '.join(driver.DRIVERS)}, or use --import")
    return arguments


def main() -> int:
    arguments = _arguments()
    status = 0
    if arguments.imported:
        keep(arguments.imported[0], Path(arguments.imported[1]), arguments.folder)
    elif not arguments.table:
        status = refresh_all(arguments.names, arguments.folder)
    write_atomically(arguments.folder / "README.md", findings_table(arguments.folder))
    if arguments.folder == CHECKOUT / "reports":
        write_atomically(CHECKOUT / "docs" / "beliefs.md", beliefs_page(arguments.folder))
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BadInput as problem:
        sys.exit(f"refresh_reports.py: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)
