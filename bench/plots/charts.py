"""A chart of the report, as a small, reproducible SVG and PDF."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from .canvas import one_line
from .painting import pdf, svg
from .plot import Plot, legend
from .plot import Series as Series
from .rulers import Ruler as Ruler
from .sheet import LINE_HEIGHT, Box, Sheet

_LEFT = 42
"""The points to the left of the plot."""


@dataclass(frozen=True)
class Chart:
    name: str
    """Its file's stem."""
    title: str
    context: str
    """The data and marks, which are drawn too, so that a figure taken out of the report keeps them."""
    x: Ruler
    y: Ruler
    series: Sequence[Series]
    caption: str = ""
    large: bool = False
    """Whether a page should give it its whole width."""
    keyed: bool = False
    """Whether a table stands beside it on a wide page, and serves as its legend."""


@dataclass(frozen=True)
class Drawing:
    svg: str
    pdf: bytes
    """Both fit a paper's column, or a phone."""
    wide_svg: str = ""
    """Of a large chart only."""


def draw(chart: Chart) -> Drawing:
    sheet = _sheet(chart, wide=False)
    return Drawing(svg(sheet), pdf(sheet), svg(_sheet(chart, wide=True)) if chart.large else "")


def _sheet(chart: Chart, wide: bool) -> Sheet:
    """The legend is at its side if it is wide."""
    entries = [(_wrapped(series.label, 36 if wide else 52), series.pen) for series in chart.series]
    longest = max(len(line) for name, _ in entries for line in name.split("\n"))
    width, box = (769, Box(0, 0, 670 - 5 * longest, 306)) if wide else (337, Box(0, 0, 277, 212))
    if wide and chart.keyed:
        width, box = 490, Box(0, 0, 430, 290)
    sheet = Sheet(Box(-_LEFT, 0, width - _LEFT, box.top))
    plot = Plot.of(sheet, box, chart.x, chart.y, chart.series, 9)
    context = _wrapped(chart.context, round(box.right / 4.5) if wide else 62)
    title = _wrapped(chart.title, round(box.right / 6) if wide else 46)
    baseline = box.top + 10 + 8 * LINE_HEIGHT * context.count("\n")
    sheet.write(0, baseline, context, 8, "#57606a")
    sheet.write(0, baseline + 14 + 10.5 * LINE_HEIGHT * title.count("\n"), title, 10.5)
    if not wide:
        legend(sheet, 6 - _LEFT, plot.bottom - 8, entries, 8.5, columns=2 if longest < 26 else 1)
    elif not chart.keyed:
        legend(sheet, box.right + 14, box.top, entries, 9)
    return sheet


def _wrapped(text: str, letters: int) -> str:
    text = one_line(text)
    parts = re.split(r" (?=\[)", text, maxsplit=1) if len(text) > letters else [text]
    return "\n".join(textwrap.fill(part, letters, max_lines=3, placeholder="…") for part in parts)
