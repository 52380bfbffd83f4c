"""Draw series as a small, reproducible SVG and PDF, or on a figure of the caller's."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from .canvas import FAINT, one_line, shortened

Scale = Literal["linear", "log", "rate", "probit", "count"]
"""`rate` is a log scale of percentages, whose ticks carry their own unit."""

# Okabe and Ito's colours, which readers with colour blindness can tell apart, and three of Tol's.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#999933", "#882255"]
_MARKERS = "osD^vP"
_DASHES: list[Any] = ["--", ":", "-.", (0, (6, 2, 1, 2, 1, 2))]
_PROBIT_TICKS = [0.0001, 0.01, 0.1, 1, 5, 10, 20, 40, 60, 80, 95, 99]
_MAX_NAMES = 20
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "vfbench",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.edgecolor": "#8a929b",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "ytick.major.pad": 5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "axes.formatter.useoffset": False,
}


@dataclass(frozen=True)
class Series:
    label: str
    x: ArrayLike
    y: ArrayLike
    style: int
    """Picks the colour and marker, so that a run looks the same in every chart."""
    draw: Literal["steps", "line", "points", "joined points"] = "line"
    published: bool = False
    faint: bool = False
    """Whether it is only a backdrop to the others, as a fold is to the mean."""
    bounds: tuple[ArrayLike, ArrayLike] | None = None
    level: float | None = None
    """A value of y to hold the series against, drawn as a dotted line."""


@dataclass(frozen=True)
class Ruler:
    label: str
    scale: Scale = "linear"
    limits: tuple[float, float] | None = None
    ticks: Sequence[float] = ()
    categories: Sequence[str] = ()
    """Names for the positions 0, 1, 2 and so on."""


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


@dataclass(frozen=True)
class Drawing:
    svg: str
    pdf: bytes
    """Both fit a paper's column, or a phone."""
    wide_svg: str = ""
    """Of a large chart only."""


def draw(chart: Chart) -> Drawing:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The SVG holds text, which the reader's own fonts draw.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure, box = _figure(chart, wide=False)
        svg, pdf = _svg(figure, box), io.BytesIO()
        # As outlines: publishers refuse Type 3 fonts, and embedding another kind doubles a report's time.
        for text in figure.findobj(Text):
            text.set_path_effects([Normal()])
        metadata = dict.fromkeys(["CreationDate", "Creator", "Producer"])
        figure.savefig(pdf, format="pdf", bbox_inches=box, metadata=metadata)
        return Drawing(svg, pdf.getvalue(), _svg(*_figure(chart, wide=True)) if chart.large else "")


def draw_on(axes: Axes, chart: Chart) -> list[Any]:
    """Draw the series and the rulers, and return each series' handle for a legend."""
    handles = [_draw(axes, series) for series in chart.series]
    _rule(axes, "x", chart.x)
    _rule(axes, "y", chart.y)
    return handles


def _figure(chart: Chart, wide: bool) -> tuple[Figure, Bbox]:
    """The figure, and the box in inches that holds all of it. The legend is at its side if it is wide."""
    names = [_wrapped(series.label, 36 if wide else 52) for series in chart.series]
    longest = max(len(line) for name in names for line in name.split("\n"))
    width, height, plot = (10.6, 4.7, 9.3 - 0.07 * longest) if wide else (4.6, 3.4, 3.85)
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0.55 / width, 0.45 / height, plot / width, 1 - 0.45 / height))
    handles = draw_on(axes, chart)
    context = _wrapped(chart.context, 110 if wide else 62)
    above: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "bottom"}
    axes.annotate(context, (0, 1), (0, 8), color="#57606a", size=8, **above)
    rise = 21 + 10 * context.count("\n")
    axes.annotate(_wrapped(chart.title, 90 if wide else 46), (0, 1), (0, rise), size=10.5, **above)
    place: dict[str, Any] = {"bbox_to_anchor": (1.02, 1), "labelspacing": 0.8}
    if not wide:
        under = axes.xaxis.get_tightbbox() or axes.bbox
        place = {"bbox_to_anchor": (0, under.y0 / figure.bbox.height - 0.02), "fontsize": 8.5}
        place |= {"bbox_transform": figure.transFigure, "ncols": 2 if longest < 26 else 1}
    axes.legend(handles, names, loc="upper left", frameon=False, handlelength=2.4, borderaxespad=0, **place)
    return figure, Bbox.union([figure.get_tightbbox(), figure.bbox_inches]).padded(0.04)


def _svg(figure: Figure, box: Bbox) -> str:
    out, metadata = io.StringIO(), dict.fromkeys(["Date", "Creator", "Format", "Type"])
    figure.savefig(out, format="svg", bbox_inches=box, metadata=metadata)
    # A hundredth of a point is finer than any printer, and halves the file.
    return re.sub(r' d="[^"<>]*" (?=clip-path)', _rounded, out.getvalue())


def _rounded(path: re.Match[str]) -> str:
    return re.sub(r"(\.\d\d)\d+", r"\1", path[0]).replace(" \n", " ")


def _wrapped(text: str, letters: int) -> str:
    text = one_line(text)
    parts = re.split(r" (?=\[)", text, maxsplit=1) if len(text) > letters else [text]
    return "\n".join(textwrap.fill(part, letters, max_lines=3, placeholder="…") for part in parts)


def _draw(axes: Axes, series: Series) -> Any:
    turn, colour = divmod(series.style, len(_COLOURS))
    look: dict[str, Any] = {"color": _COLOURS[colour], "linewidth": 1.6, "markersize": 5}
    look["linestyle"] = _DASHES[(turn - 1) % len(_DASHES)] if turn else "-"
    if series.published:
        look |= {"color": "#7a828b", "linewidth": 0.9, "linestyle": _DASHES[series.style % len(_DASHES)]}
    # The first series lies on top, and published ones under all.
    look["zorder"] = 2 if series.published else 2 + 1 / (1 + series.style)
    if series.faint:
        look |= {"color": FAINT, "linewidth": 0.7, "zorder": 2}
    if "points" in series.draw:
        look["marker"] = _MARKERS[series.style % len(_MARKERS)]
    if series.draw == "points":
        look["linestyle"] = "none"
    if series.bounds is not None:
        axes.vlines(series.x, *series.bounds, color=look["color"], linewidth=1, alpha=0.6)
    drawstyle = "steps-post" if series.draw == "steps" else "default"
    if series.level is not None:
        axes.axhline(series.level, color=look["color"], linewidth=1.1, linestyle=":")
    return axes.plot(series.x, series.y, drawstyle=drawstyle, **look)[0]


def _rule(axes: Axes, which: str, ruler: Ruler) -> None:
    axis: Axis = getattr(axes, f"{which}axis")
    set_scale = getattr(axes, f"set_{which}scale")
    if ruler.scale in ("log", "rate"):
        set_scale("log")
    elif ruler.scale == "probit":
        set_scale("function", functions=(_probit, lambda z: 100 * ndtr(z)))
        axis.set_major_locator(FixedLocator(_PROBIT_TICKS))
    elif ruler.scale == "count":
        axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axis.set_label_text(one_line(ruler.label))
    if ruler.limits:
        axes.set(**{f"{which}lim": ruler.limits})
    low, high = axis.get_view_interval()
    if ruler.scale == "log":
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    if ruler.ticks:
        axis.set_major_locator(FixedLocator(ruler.ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10f}".rstrip("0").rstrip(".")))
    if ruler.scale == "rate":
        ticks = _rate_ticks(low)
        axis.set_ticks(list(ticks), list(ticks.values()))
    if ruler.categories:
        places = range(0, len(ruler.categories), 1 + len(ruler.categories) // _MAX_NAMES)
        names = [shortened(one_line(ruler.categories[place]), 30) for place in places]
        axis.set_ticks(places, names)
        if len(names) * max(map(len, names)) > 50:
            axis.set_ticklabels(names, rotation=30, ha="right")
        axes.set(**{f"{which}lim": (-0.5, len(ruler.categories) - 0.5)})


def _rate_ticks(low: float) -> dict[float, str]:
    """From `low` percent up. Rates too small to read in percent become powers of ten."""
    powers = range(math.ceil(math.log10(low) - 1e-9), 3)
    if low < 0.01:
        return {10.0**p: f"10{str(p - 2).translate(_RAISED)}" if p < 2 else "1" for p in powers}
    rates = [step * 10.0**p for p in range(-2, 3) for step in ((1, 2, 5) if low > 0.2 else (1,))]
    return {rate: f"{rate:g}%" for rate in rates if low <= rate <= 100}


def _probit(percent: ArrayLike) -> Any:
    return ndtri(np.clip(np.asarray(percent) / 100, 1e-9, 1 - 1e-9))
