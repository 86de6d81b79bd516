"""The Markdown report, for a CI job summary."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_clmem.report.document import Report
from pytest_clmem.report.overview import Overview
from pytest_clmem.report.templating import markdown_environment

_LARGEST = 1_000_000  # bytes; GitHub drops a job summary that is over 1 MiB


def render_markdown(reports: Sequence[Report]) -> str:
    view = Overview(reports)
    template = markdown_environment().get_template("report.md.j2")
    return view.fitted(lambda: template.render(view=view), _LARGEST)
