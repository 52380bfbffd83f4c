"""A run's plots that are made from its scores alone."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..contracts.result import Result
from ..contracts.scores import release
from ..metrics.curve import Curve
from ..tasks.lookup import task_of
from .canvas import HEADING_INCHES, RIGHT, WRONG, canvas, shortened
from .charts import draw_on
from .curves import curve_chart, step_series

_MOST_PEOPLE = 80
_MOST_PROBES = 5000


def curve_plot(result: Result, curve: Curve) -> Figure:
    """Each fold's curve, faint, under their mean."""
    metric, series = task_of(result).metric(curve.metric), []
    label = f"{metric.title}: {result.metrics[metric.name]:.1%}{_kept(result)}"
    if len(curve.folds) > 1:
        series = [replace(step_series(curve, fold, "", 0), faint=True) for fold in curve.folds]
        label = (
            f"Mean of {len(series)} {'draws' if result.conditions.overlapping_folds else 'folds'}. {label}"
        )
    series.append(step_series(curve, curve.mean(), label, 0))
    figure, axes = _axes(result, curve.title, "", "")
    handles = draw_on(axes, curve_chart(curve, series, ""))
    axes.legend(handles[-1:], [label], loc="best")
    return figure


def score_distributions(result: Result) -> Figure:
    """Scores by class. Each fold's model has its own scale, so only the first fold is shown."""
    fold, threshold = result.scores[0], result.folds[0].threshold
    figure, axes = _axes(result, f"Scores of fold {fold.fold}", "Score", "Share of the class")
    step = 1 if fold.scores.ndim == 1 else -(-len(fold.scores) // _MOST_PROBES)
    scores, labels = fold.scores[::step], fold.labels[::step]
    bins, span = int(np.clip(np.count_nonzero(labels) ** 0.5 * 2, 10, 60)), _span(scores)
    for name, members, colour in (("same person", labels, RIGHT), ("different people", ~labels, WRONG)):
        values = scores[members]
        counts, edges = np.histogram(values[:: 1 + len(values) // 10**6], np.histogram_bin_edges(span, bins))
        label = f"{name} ({np.count_nonzero(~np.isnan(values)):,})"
        axes.stairs(counts / max(1, counts.sum()), edges, fill=True, alpha=0.5, color=colour, label=label)
    if threshold is not None:
        axes.axvline(threshold, color="black", linestyle="--", label="threshold, from training")
    axes.legend(loc="best")
    release(fold.scores)
    return figure


def per_person(result: Result, counts: Mapping[str, tuple[int, int]]) -> Figure:
    """Right and wrong frames for each person, summed over the draws."""
    people = sorted(counts, key=lambda p: (counts[p][0] / sum(counts[p]), p))[:_MOST_PEOPLE]
    title = (
        "Frames by person"
        if len(people) == len(counts)
        else f"The {len(people)} hardest of {len(counts)} people"
    )
    height = 2 + 0.16 * max(len(people), 8)
    figure, axes = _axes(result, title + _kept(result), "Probe frames", "", height=height, left=0.26)
    right, wrong = np.array([counts[person] for person in people]).T
    axes.barh(range(len(people)), right, color=RIGHT, label="right")
    axes.barh(range(len(people)), wrong, left=right, color=WRONG, label="wrong")
    axes.set_yticks(range(len(people)), [shortened(p, 24) for p in people], size=8, parse_math=False)
    axes.set(ylim=(len(people) - 0.4, -0.6), xlim=(0, 1.35 * (right + wrong).max()))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(False, axis="y")
    axes.legend(loc="upper right")
    return figure


def _span(scores: np.ndarray) -> tuple[float, float]:
    """A range that holds the scores, and is wide enough to be cut into bins."""
    low, high = np.nan_to_num([float(extreme.reduce(scores, axis=None)) for extreme in (np.fmin, np.fmax)])
    pad = 1e-9 * max(abs(low), abs(high))
    return low - pad, high + pad


def _kept(result: Result) -> str:
    share = result.metrics.get("frames_kept_share", 1)
    return "" if share == 1 else f" ({share:.0%} of frames kept)"


def _axes(
    result: Result, title: str, x: str, y: str, height: float = 5.2, left: float = 0.13
) -> tuple[Figure, Axes]:
    figure = canvas(result, title, 6.4, height)
    axes = figure.add_axes((left, 0.6 / height, 0.96 - left, 1 - (0.6 + HEADING_INCHES) / height))
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.grid(color="#e8e8e8")
    return figure, axes
