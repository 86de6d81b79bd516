"""`clmem report`: merge runs into one HTML or Markdown report."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.files import write_atomically
from pytest_clmem.report.document import schema
from pytest_clmem.report.loading import load_report
from pytest_clmem.report.markdown import render_markdown
from pytest_clmem.report.page import render_html


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", nargs="*", type=Path, metavar="REPORT", help="a report.json, or its folder")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="where to write (default: standard output)")
    parser.add_argument(
        "--format",
        choices=("html", "markdown"),
        help="the default is html for a FILE that does not end in .md, and otherwise markdown",
    )
    parser.add_argument("--schema", action="store_true", help="print the JSON Schema of report.json instead")


def run(args: argparse.Namespace) -> int:
    if args.schema:
        if args.reports or args.output or args.format:
            raise BadInput("--schema takes no other argument. It prints to standard output.")
        print(json.dumps(schema(), indent=2))
        return 0
    if not args.reports:
        raise BadInput("Name at least one report.json. `pytest --clmem-report=DIR` writes one.")
    output: Path | None = args.output
    if output and output.suffix.lower() == ".json":
        raise BadInput(f"Will not write {output}: the merged report is HTML or Markdown, never JSON.")
    if output and output.is_dir():
        raise BadInput(f"Cannot write {output}: it is a folder. Name a file, such as {output / 'merged.html'}.")
    reports = [load_report(path) for path in args.reports]
    if output and output.exists() and any(map(output.samefile, args.reports)):
        raise BadInput(f"Will not write {output}: it is one of the reports to merge.")
    by_name = "html" if output and output.suffix.lower() not in (".md", ".markdown") else "markdown"
    text = render_html(reports) if (args.format or by_name) == "html" else render_markdown(reports)
    if output:
        write_atomically(output, text)
    else:
        sys.stdout.buffer.write(text.encode())  # UTF-8 whatever the locale, as the page itself says
    return 0
