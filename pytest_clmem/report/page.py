"""The HTML report: one file that needs nothing else."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib.resources import files
from itertools import zip_longest

import jinja2
from markupsafe import Markup

from pytest_clmem.model.results import STATUSES
from pytest_clmem.report.charts import charts_of, storages_of
from pytest_clmem.report.document import Report
from pytest_clmem.report.overview import Overview, Sighting
from pytest_clmem.report.templating import html_environment

_BYTES_FOR_TEN_DEVICES = 2_900_000
_LEAST_EVIDENCE, _MOST_EVIDENCE = 200_000, 2_000_000  # bytes


def render_html(reports: Sequence[Report], with_plots: bool = True) -> str:
    view = Overview(reports)
    environment = html_environment()
    script = _asset("report.js")
    charts = {column: charts_of(column.results.timings) for column in view.columns}
    lines = [line for found in charts.values() for chart in found for line in chart.lines]
    plots = []
    if lines and with_plots:
        from pytest_clmem.report.plots import plots_of  # matplotlib takes longer to load than all the rest

        plots = plots_of(lines)
    context = {
        "view": view,
        "statuses": STATUSES[::-1],
        "plots": plots,
        "charts": charts,
        "storages_of": storages_of,
        "style": _asset("report.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    context["profiles"] = Markup(environment.get_template("profiles.html.j2").render(context))
    template = environment.get_template("report.html.j2")
    room = _BYTES_FOR_TEN_DEVICES * max(1, len(view.columns) / 10)
    bare = view.fitted(lambda: template.render(context, evidence={}), room - _LEAST_EVIDENCE)
    evidence = _evidence(view, environment, min(room - len(bare.encode()), _MOST_EVIDENCE))
    return template.render(context, evidence=evidence)


def _asset(name: str) -> Markup:
    text = files("pytest_clmem.report").joinpath(f"templates/{name}").read_text(encoding="utf-8")
    return Markup(re.sub(r"\n\s+", "\n", text))


def _evidence(view: Overview, environment: jinja2.Environment, room: float) -> dict[Sighting, Markup]:
    """As much as fits: first one device for each finding, the worst findings first, then the next device."""
    template = environment.get_template("evidence.html.j2")
    evidence: dict[Sighting, Markup] = {}
    for turn in zip_longest(*(finding.sightings for finding in view.findings)):
        for sighting in filter(None, turn):
            block = template.render(fault=sighting.fault)
            room -= len(block.encode())
            if room < 0:
                return evidence
            evidence[sighting] = Markup(block)
    return evidence
