"""Draws the charts with matplotlib, as SVG that the page's style sheet colours.

Axes are what takes matplotlib time and bytes. So all lines of one quantity are drawn in one figure, which is then taken
apart: the page holds the axes once, and lays each chart's lines over them. Every device thereby gets the same scale.
"""

from __future__ import annotations

import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

import matplotlib
from markupsafe import Markup
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from pytest_clmem.model.units import figure_text, seconds_text, size_text
from pytest_clmem.report.charts import Line, Point

_WIDTH, _HEIGHT = 480, 280  # in points, which are the SVG's units
_CAP = 1.07  # an error bar's cap reaches this factor to either side of its size
_PEN_UP = (math.nan, math.nan)
_INK, _RULING = "#010101", "#020202"  # stand-ins for the page's colours, which follow the reader's theme


@dataclass
class Plot:
    """One quantity against size."""

    name: str
    axes: Markup
    paths: dict[Line, str]
    view_box: str = f"0 0 {_WIDTH} {_HEIGHT}"


def plots_of(lines: Sequence[Line]) -> list[Plot]:
    with matplotlib.rc_context():
        matplotlib.rcdefaults()  # the user's own settings could ask for TeX, or another page size
        matplotlib.rcParams.update({"svg.fonttype": "none", "font.size": 11, "path.simplify": False})
        return [
            _plot("bandwidth", "Bandwidth (GB/s)", figure_text, {line: line.bandwidth for line in lines}),
            _plot("latency", "Latency (host clock)", seconds_text, {line: line.latency for line in lines}),
        ]


def _plot(name: str, label: str, tick_text: Callable[[float], str], points: Mapping[Line, list[Point]]) -> Plot:
    strokes = {line: stroke for line, found in points.items() if (stroke := _stroke(found))}
    if not strokes:
        return Plot(name, Markup(), {})
    figure = Figure(figsize=(_WIDTH / 72, _HEIGHT / 72))
    axes = figure.add_axes((0.14, 0.16, 0.83, 0.82))
    vertices = (vertex for stroke in strokes.values() for vertex in stroke if vertex is not _PEN_UP)
    sizes, values = zip(*vertices, strict=True)
    axes.loglog()
    axes.set_xlim(min(sizes) / 1.3, max(sizes) * 1.3)
    axes.set_ylim(10 ** math.floor(math.log10(min(values) * 0.99)), 10 ** math.ceil(math.log10(max(values) * 1.01)))
    for axis, base, text, title in ((axes.xaxis, 16, size_text, "Size"), (axes.yaxis, 10, tick_text, label)):
        axis.set_major_locator(LogLocator(base, numticks=10))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(lambda value, _, text=text: text(value)))
        axis.set_label_text(title, color=_INK)
    axes.tick_params(length=0, pad=5, labelcolor=_INK)
    axes.grid(color=_RULING)
    axes.spines[:].set_color(_RULING)
    axes.add_collection(LineCollection(list(strokes.values()), gid="lines"), autolim=False)
    drawn_axes, paths = _taken_apart(figure)
    return Plot(name, drawn_axes, dict(zip(strokes, paths, strict=True)))


def _stroke(points: list[Point]) -> list[tuple[float, float]]:
    """Through the medians, and then an error bar at each. A logarithmic scale has no place for zero."""
    points = sorted(point for point in points if min(point) > 1e-12 and max(point) < 1e15)
    stroke: list[tuple[float, float]] = [(point.size, point.median) for point in points]
    for size, _, low, high in points:
        left, right = size / _CAP, size * _CAP
        stroke += [_PEN_UP, (left, low), (right, low), (size, low), (size, high), (left, high), (right, high)]
    return stroke


def _taken_apart(figure: Figure) -> tuple[Markup, list[str]]:
    """The axes as SVG elements, and each line as path data."""
    svg = io.StringIO()
    figure.savefig(svg, format="svg", transparent=True)
    drawing = ElementTree.fromstring(svg.getvalue().replace('xmlns="', 'data-namespace="'))
    paths = drawing.findall(".//g[@id='lines']//path")
    axes = [each for each in drawing.iter() if each.tag in ("path", "text") and _is_inked(each)]
    for element in axes:
        element.attrib.pop("clip-path", None)
        element.set("style", re.sub(r"font-family:[^;]*;?", "", element.get("style", "")))
    markup = "".join(ElementTree.tostring(element, encoding="unicode").strip() for element in axes)
    markup = markup.replace(_INK, "var(--muted)").replace(_RULING, "var(--line)")
    return Markup(markup), [_shortened(path.get("d", "")) for path in paths]


def _is_inked(element: ElementTree.Element) -> bool:
    return any(colour in element.get("style", "") for colour in (_INK, _RULING))


def _shortened(path: str) -> str:
    """To whole points, which halves the size of a page with many devices."""
    return re.sub(r" ?([ML]) ", r"\1", " ".join(re.sub(r"\.\d+", "", path).split()))
