"""The Jinja environments, which see to it that whatever a driver or a file says stays text."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from typing import Any

import jinja2
from markupsafe import Markup

from pytest_clmem.model.text import one_line, printable
from pytest_clmem.model.units import figure_text, seconds_text, size_text
from pytest_clmem.model.verdict import RISK_TITLES, counted, shared_text
from pytest_clmem.report import flag_grid
from pytest_clmem.report.document import Timing

_STANDINGS = {
    "known": "Known to the baseline",
    "flaky": "Known to the baseline, as flaky",
    "new": "Not in the baseline",
    "changed": "The baseline expects another status",
}
# An underscore inside a word is plain text, and flag names are full of them.
_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*\[\]|~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )", re.I
)


def markdown_text(text: str) -> str:
    """One line that Markdown shows as it is, in a table cell too."""
    return html.escape(_MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text)), quote=False)


def html_environment() -> jinja2.Environment:
    return _environment(autoescape=True, clean=printable)


def markdown_environment() -> jinja2.Environment:
    environment = _environment(autoescape=False, clean=markdown_text)
    environment.filters["code_block"] = _code_block
    return environment


def _code_block(text: str) -> Markup:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markup(f"{fence}text\n{printable(text)}\n{fence}")


def _timing_text(timing: Timing) -> str:
    seconds, rate = timing["seconds"], timing.get("gb_per_s")
    spread = f" ±{(seconds['q3'] - seconds['q1']) / 2 / seconds['median']:.0%}" if seconds["median"] else ""
    return seconds_text(seconds["median"]) + spread + (f"\n{figure_text(rate)} GB/s" if rate else "")


def _environment(autoescape: bool, clean: Callable[[str], str]) -> jinja2.Environment:
    def finalize(value: Any) -> str:
        return value if isinstance(value, Markup) else clean(str(value))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_clmem.report"),
        autoescape=autoescape,
        finalize=finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        counted=counted, shared=shared_text, size=size_text, seconds=seconds_text, timing=_timing_text
    )
    environment.globals.update(RISK_TITLES=RISK_TITLES, STANDINGS=_STANDINGS, grid=flag_grid)
    return environment
