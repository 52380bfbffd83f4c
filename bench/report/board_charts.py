"""The charts of one board."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from . import wording as w
from .beside import board_differences
from .board_tables import speeds
from .boards import Board, Entry
from .charts import Chart, Ruler, Series
from .evidence import Curve
from .labels import marks
from .published import Published
from .statistics import interval

MAX_SERIES = 18
_WHOLE_RANGE = (0, 100.5)


def board_charts(board: Board, figures: Sequence[Published]) -> list[Chart]:
    """`figures` are comparable with the board."""
    charts = {
        "verification": _verification,
        "identification": _cmc,
        "watchlist": _watchlist,
        "frame_identification": _frames,
    }[board.result.conditions.task](board, figures)
    more = f" Only the first {MAX_SERIES} runs are drawn." if len(board.entries) > MAX_SERIES else ""
    return [
        replace(chart, name=f"{board.name}-{chart.name}", caption=chart.caption + more)
        for chart in [*charts, *_costs(board)]
        if chart.series
    ]


def _drawn(board: Board) -> Iterator[tuple[int, Entry, str]]:
    """Each run's style and legend. The title has the marks that the whole board shares."""
    for style, entry in enumerate(board.entries[:MAX_SERIES]):
        own = [mark for mark in marks(entry.result.conditions) if mark not in board.title]
        if entry.rank is None:
            own.append(f"{entry.result.metrics['frames_kept_share']:.0%} of frames")
        yield style, entry, f"{entry.label} [{', '.join(own)}]" if own else entry.label


def _unlike(board: Board, figures: Sequence[Published]) -> str:
    if not figures:
        return ""
    found = "; ".join(dict.fromkeys(d for figure in figures for d in board_differences(board, figure)))
    return f" The grey curves are published. Differences in data and protocol: {found or 'none known'}."


def _first_rate(curves: Sequence[Curve]) -> float:
    """Where a scale without zero starts, in percent: no lower than the trials can resolve."""
    return min(100 * min(float(x[x > 0].min()) for x, _ in curves), 5)


def _verification(board: Board, figures: Sequence[Published]) -> Iterator[Chart]:
    figures = [figure for figure in figures if figure.curve is not None]
    ours = [(Series(label, [], [], style, "steps"), e.evidence.roc) for style, e, label in _drawn(board)]
    theirs = [
        (
            Series(f"{f.name}, published", [], [], style, "steps", published=True),
            (f.curve[:, 0], f.curve[:, 1]),
        )
        for style, f in enumerate(figures)
        if f.curve is not None
    ]
    curves = [(series, curve) for series, curve in ours + theirs if curve is not None]
    caption = "Each of our curves is the mean over folds." + _unlike(board, figures)
    far = "False accept rate (%)"
    roc = [replace(series, x=100 * x, y=100 * y) for series, (x, y) in curves]
    # Like the papers' figures, the corner that tells good methods apart, if every method is in it.
    zoom = all(np.interp(0.1, *curve) > 0.6 for _, curve in curves)
    x_axis = Ruler(far, limits=(-0.3, 50) if zoom else (-0.5, 100))
    y_axis = Ruler("True accept rate (%)", limits=(50, 100.3) if zoom else _WHOLE_RANGE)
    yield Chart("roc", "ROC", board.title, x_axis, y_axis, roc, caption)

    det = [replace(series, x=100 * x, y=100 * (1 - y)) for series, (x, y) in curves]
    # One false accept among the mismatched half of a fold, in percent.
    start = float(np.clip(200 / board.entries[0].evidence.size["pairs_per_fold"], 0.01, 5))
    limits = (start, 80 if zoom else 97)
    axes = Ruler(far, "probit", limits), Ruler("False reject rate (%)", "probit", limits)
    yield Chart("det", "DET", board.title, *axes, det, caption)


def _cmc(board: Board, figures: Sequence[Published]) -> Iterator[Chart]:
    series = [
        Series(label, entry.evidence.cmc[0], 100 * entry.evidence.cmc[1], style, "steps")
        for style, entry, label in _drawn(board)
        if entry.evidence.cmc
    ]
    for style, figure in enumerate(figures):
        rates = {
            int(key[5:]): 100 * v for key, v in figure.metrics.items() if key.removeprefix("rank_").isdigit()
        }
        label = f"{figure.name}, published"
        series.append(
            Series(label, list(rates), list(rates.values()), style, "joined points", published=True)
        )
    x_axis = Ruler("Rank", "log" if board.entries[0].evidence.size["gallery_people"] > 20 else "count")
    y_axis = Ruler("Probes identified (%)", limits=_WHOLE_RANGE)
    caption = "The mean over folds. Tied scores count against a method." + _unlike(board, figures)
    yield Chart("cmc", "CMC", board.title, x_axis, y_axis, series, caption)


def _watchlist(board: Board, figures: Sequence[Published]) -> Iterator[Chart]:
    curves = [
        (style, label, entry.evidence.roc) for style, entry, label in _drawn(board) if entry.evidence.roc
    ]
    if curves:
        start = _first_rate([curve for _, _, curve in curves])
        series = [
            Series(label, np.maximum(100 * x, start / 2), 100 * (1 - y), style, "steps")
            for style, label, (x, y) in curves
        ]
        axes = Ruler("FPIR (%)", "log", (start, 100)), Ruler("FNIR (%)", limits=_WHOLE_RANGE)
        yield Chart(
            "watchlist", "Misses against false alarms", board.title, *axes, series, "The mean over folds."
        )
    yield from _cmc(board, figures)


def _frames(board: Board, figures: Sequence[Published]) -> Iterator[Chart]:
    people, times = [], []
    for style, entry, label in _drawn(board):
        rates = sorted(100 * right / (right + wrong) for right, wrong in entry.evidence.per_person.values())
        people.append(Series(label, range(1, len(rates) + 1), rates, style))
        if (seconds := speeds(entry)["match_seconds_per_fold"]) is not None:
            times.append(Series(label, [entry.evidence.size["probes_per_fold"]], [seconds], style, "points"))
    axes = Ruler("People, by rising rate", "count"), Ruler("Frames identified (%)", limits=(-2, 102))
    yield Chart("people", "Each person's rate", board.title, *axes, people, "Each run is sorted on its own.")
    if len(times) > 1:
        right, top = (1.08 * float(np.max([getattr(series, axis) for series in times])) for axis in "xy")
        axes = Ruler("Probe frames", "count", (0, right)), Ruler("Matching time (s)", limits=(0, top or 1))
        title = "Matching time against number of frames"
        yield Chart(
            "frames", title, board.title, *axes, times, "For one fold. Runs from the cache are left out."
        )
    yield from _cmc(board, [])


def _costs(board: Board) -> Iterator[Chart]:
    metric = w.metric_title(board.metric)
    for key, name, cost, unit, factor in [
        ("encode_ms_per_frame", "encoding", "encoding time", "ms of processor time a frame", 1),
        ("match_ms_per_trial", "matching", "matching time", "µs a comparison", 1000),
        ("template_bytes", "size", "template size", "bytes", 1),
    ]:
        series = []
        for style, entry, label in _drawn(board):
            if value := {**entry.result.metrics, **speeds(entry)}.get(key):
                low, high = interval(entry.evidence.estimates[board.metric])
                rate = 100 * entry.result.metrics[board.metric]
                series.append(
                    Series(
                        label, [factor * value], [rate], style, "points", bounds=([100 * low], [100 * high])
                    )
                )
        if len(series) > 1:
            values = np.array([one.x for one in series])
            x_axis = Ruler(f"{cost.capitalize()} ({unit})", "log", (values.min() / 2, values.max() * 2))
            caption = f"Bars are {w.INTERVAL}s." + (" Runs from the cache are left out." * (name != "size"))
            yield Chart(
                name, f"{metric} against {cost}", board.title, x_axis, Ruler(f"{metric} (%)"), series, caption
            )
