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
from pytest_clmem.report.document import Report
from pytest_clmem.report.overview import Overview, Sighting
from pytest_clmem.report.plots import plots_of
from pytest_clmem.report.templating import html_environment

_BYTES_FOR_TEN_DEVICES = 2_900_000


def render_html(reports: Sequence[Report], with_plots: bool = True) -> str:
    view = Overview(reports)
    environment = html_environment()
    script = _asset("report.js")
    context = {
        "view": view,
        "statuses": STATUSES[::-1],
        "plots": plots_of([column.results.timings for column in view.columns]) if with_plots else None,
        "style": _asset("report.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    template = environment.get_template("report.html.j2")
    bare = template.render(context, evidence={})
    room = _BYTES_FOR_TEN_DEVICES * max(1, len(view.columns) / 10) - len(bare.encode())
    return template.render(context, evidence=_evidence(view, environment, room))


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
