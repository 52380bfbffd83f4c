"""A run's plots that are made from its scores alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..contracts.result import Result
from ..contracts.scores import Shortlists, release
from ..metrics.curve import Curve
from ..tasks.lookup import task_of
from .canvas import RIGHT, WRONG, canvas, shortened
from .curves import curve_chart, step_series
from .plot import DASHED, Plot, legend
from .rulers import Ruler
from .sheet import Box, Pen, Sheet

_MOST_PEOPLE = 80
_MOST_PROBES = 5000
_WIDTH, _HEIGHT, _TEXT_SIZE = 460.8, 313.2, 10


def curve_plot(result: Result, curve: Curve) -> Sheet:
    """Each fold's curve, faint, under their mean."""
    metric, series = task_of(result).metric(curve.metric), []
    label = f"{metric.title}: {result.metrics[metric.name]:.1%}{_kept(result)}"
    if curve.bars:
        label += ". Bars are 95% intervals"
    if len(curve.folds) > 1:
        series = [replace(step_series(curve, fold, "", 0), faint=True) for fold in curve.folds]
        label = (
            f"Mean of {len(series)} {'draws' if result.conditions.overlapping_folds else 'folds'}. {label}"
        )
    series.append(step_series(curve, curve.mean(), label, 0))
    chart = curve_chart(curve, series, "")
    plot = Plot.of(*_frame(result, curve.title), chart.x, chart.y, chart.series, _TEXT_SIZE)
    return _with_legend(plot, [(label, series[-1].pen)])


def score_distributions(result: Result) -> Sheet:
    """Scores by class. Each fold's model has its own scale, so only the first fold is shown."""
    fold, threshold = result.scores[0], result.folds[0].threshold
    step = 1 if fold.scores.ndim == 1 else -(-len(fold.scores) // _MOST_PROBES)
    scores, labels = fold.scores[::step], fold.labels[::step]
    edges = np.histogram_bin_edges(_span(scores), int(np.clip(np.count_nonzero(labels) ** 0.5 * 2, 10, 60)))
    entries, shares = [], []
    others = "each probe's best rivals" if isinstance(fold, Shortlists) else "different people"
    for name, members, colour in (("same person", labels, RIGHT), (others, ~labels, WRONG)):
        values = scores[members]
        counts, _ = np.histogram(values[:: 1 + len(values) // 10**6], edges)
        shares.append(counts / max(1, counts.sum()))
        label = f"{name} ({np.count_nonzero(~np.isnan(values)):,})"
        entries.append((label, Pen(colour, 0, fills=True, opacity=0.5)))
    release(fold.scores)
    top = 1.05 * float(np.max(shares)) or 1
    x = Ruler("Score").around([*edges, np.nan if threshold is None else threshold])
    y = Ruler("Share of the class", limits=(0, top))
    plot = Plot(*_frame(result, f"Scores of fold {fold.fold}"), x, y, _TEXT_SIZE)
    for (_, pen), heights in zip(entries, shares, strict=True):
        plot.draw(np.repeat(edges, 2), [0, *np.repeat(heights, 2), 0], pen)
    if threshold is not None:
        entries.append(("threshold, from training", pen := Pen("black", 1.5, DASHED)))
        plot.draw([threshold] * 2, [0, top], pen)
    return _with_legend(plot, entries)


def per_person(result: Result, counts: Mapping[str, tuple[int, int]]) -> Sheet:
    """Right and wrong frames for each person, summed over the draws."""
    people = sorted(counts, key=lambda p: (counts[p][0] / sum(counts[p]), p))[:_MOST_PEOPLE]
    title = (
        "Frames by person"
        if len(people) == len(counts)
        else f"The {len(people)} hardest of {len(counts)} people"
    )
    sheet, box = _frame(result, title + _kept(result), 83 + 11.5 * max(len(people), 8), left=125)
    x = Ruler("Probe frames", "count", (0, 1.05 * max(sum(counts[person]) for person in people)))
    plot = Plot(sheet, box, x, Ruler("", limits=(len(people) - 0.4, -0.6), ticks=None), _TEXT_SIZE)
    entries = [("right", Pen(RIGHT, 0, fills=True)), ("wrong", Pen(WRONG, 0, fills=True))]
    for row, person in enumerate(people):
        ends = np.cumsum([0, *counts[person]])
        for (_, pen), start, end in zip(entries, ends, ends[1:], strict=False):
            plot.draw(*Box(start, row - 0.4, end, row + 0.4).corners(), pen)
        sheet.write(box.left - 5, float(plot.up(row)) - 3, shortened(person, 24), 8, align="right")
    return _with_legend(plot, entries)


def _span(scores: np.ndarray) -> tuple[float, float]:
    """A range that holds the scores, and is wide enough to be cut into bins."""
    low, high = np.nan_to_num([float(extreme.reduce(scores, axis=None)) for extreme in (np.fmin, np.fmax)])
    pad = 1e-9 * max(abs(low), abs(high))
    return low - pad, high + pad


def _kept(result: Result) -> str:
    share = result.metrics.get("frames_kept_share", 1)
    return "" if share == 1 else f" ({share:.0%} of frames kept)"


def _frame(result: Result, title: str, height: float = _HEIGHT, left: float = 55) -> tuple[Sheet, Box]:
    """A sheet, and the place of its plot."""
    return canvas(result, title, _WIDTH, height), Box(left, 58, _WIDTH - 20, height)


def _with_legend(plot: Plot, entries: Sequence[tuple[str, Pen]]) -> Sheet:
    legend(plot.sheet, 18, plot.bottom - 8, entries, 8, columns=len(entries))
    return plot.sheet
