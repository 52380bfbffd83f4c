"""The charts of one board."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..plots.charts import Chart, Ruler, Series
from . import wording as w
from .boards import Board, Entry
from .published import Published
from .published_comparison import board_differences
from .ranking import speeds

MAX_SERIES = 18
_MAX_CURVES = 9
_WHOLE_RANGE = (0, 100.5)


def board_charts(board: Board, figures: Sequence[Published]) -> list[Chart]:
    """The task's main chart first. `figures` are comparable with the board."""
    plot = {
        "verification": _verification,
        "identification": _cmc,
        "watchlist": _watchlist,
        "frame_identification": _frames,
    }[board.result.conditions.task]
    entries = board.mildest
    once = " Each method is drawn with its least degraded probes." * (len(entries) < len(board.entries))
    charts: list[Chart] = []
    for most, make in ((_MAX_CURVES, partial(plot, figures=figures)), (MAX_SERIES, _costs)):
        scope = once + f" Only the first {most} runs are drawn." * (len(entries) > most)
        for chart in make(replace(board, entries=entries[:most])):
            if chart.series:
                name, caption = f"{board.name}-{chart.name}", chart.caption.strip() + scope
                charts.append(replace(chart, name=name, caption=caption, large=not charts))
    return charts


def legend(name: str, entries: Sequence[Entry], title: str) -> str:
    """A series' name, with its share of the frames and the marks that the chart's title lacks."""
    own = [mark for mark in entries[0].result.conditions.marks if mark not in title]
    own = [mark for mark in own if mark != "degraded probes" or "probe." not in name + title]
    if any(entry.rank is None for entry in entries):
        shares = (entry.result.metrics.get("frames_kept_share", 1) for entry in entries)
        own.append(f"{', '.join(f'{share:.0%}' for share in shares)} of frames")
    return f"{name} [{', '.join(own)}]" if own else name


def points(label: str, x: Sequence[float], entries: Sequence[Entry], style: int) -> Series:
    """The runs' main rates, with their intervals where they have some."""
    rates = [100 * entry.result.metrics[str(entry.result.main_metric)] for entry in entries]
    low, high = 100 * np.array([entry.interval or (np.nan, np.nan) for entry in entries]).T
    return Series(label, x, rates, style, "points", bounds=(low, high))


def bars(entries: Sequence[Entry]) -> str:
    return f"Bars are {w.INTERVAL}s. " * any(entry.interval for entry in entries)


def _drawn(board: Board) -> Iterator[tuple[int, Entry, str]]:
    """Each run's style and legend."""
    for style, entry in enumerate(board.entries):
        yield style, entry, legend(entry.label, [entry], board.title)


def _lowest_percent(board: Board) -> float:
    """A log scale has no zero, so it starts at the lowest false alarm rate that the trials resolve."""
    return min(10, 100 * min(entry.evidence.lowest_rate for entry in board.entries))


def _from(start: float, series: Series, x: NDArray, y: NDArray) -> Series:
    """The series with a step curve, cut off left of `start`."""
    first = max(np.count_nonzero(x <= start * 1.000001) - 1, 0)
    return replace(series, x=np.maximum(x[first:], start), y=y[first:])


def _up_to_all(lowest: float) -> tuple[float, float]:
    """Limits from under `lowest` to 100%, so that good methods are not drawn on top of each other."""
    floor = max((limit for limit in (*range(0, 100, 10), 95, 98, 99) if limit < lowest), default=0)
    return floor, 100 + (100 - floor) / 100


def _unlike(board: Board, figures: Sequence[Published]) -> str:
    if not figures:
        return ""
    found = "; ".join(dict.fromkeys(d for figure in figures for d in board_differences(board, figure)))
    return f" The grey curves are published. Differences in data and protocol: {found or 'none known'}."


def _verification(board: Board, figures: Sequence[Published]) -> Iterator[Chart]:
    figures = [figure for figure in figures if figure.curve is not None]
    curves = [
        (Series(label, [], [], style, "steps"), entry.evidence.roc)
        for style, entry, label in _drawn(board)
        if entry.evidence.roc
    ] + [
        (Series(f"{f.name}, published", [], [], style, "steps", published=True), tuple(f.curve.T))
        for style, f in enumerate(figures)
        if f.curve is not None
    ]
    caption = "Each of our curves is the mean over folds." + _unlike(board, figures)
    start = _lowest_percent(board)
    roc = [_from(start, series, 100 * x, 100 * y) for series, (x, y) in curves]
    # Our curves set the scale. Published ones that lie far below them show their upper part.
    lowest = min(max(float(np.min(series.y)), 85 * series.published) for series in roc)
    x_axis = Ruler("False accept rate", "rate", (start, 100))
    y_axis = Ruler("True accept rate (%)", limits=_up_to_all(lowest))
    yield Chart("roc", "ROC", board.title, x_axis, y_axis, roc, caption)

    det = [replace(series, x=100 * x, y=100 * (1 - y)) for series, (x, y) in curves]
    limits = (float(np.clip(start, 0.01, 5)), 80 if lowest > 20 else 97)
    axes = Ruler("False accept rate (%)", "probit", limits), Ruler("False reject rate (%)", "probit", limits)
    yield Chart("det", "DET", board.title, *axes, det, "The ROC's curves, on normal-deviate axes.")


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
    lowest = min((float(np.min(one.y)) for one in series if np.size(one.y)), default=0)
    y_axis = Ruler("Probes identified (%)", limits=_up_to_all(lowest))
    caption = "The mean over folds. Tied scores count against a method." + _unlike(board, figures)
    yield Chart("cmc", "CMC", board.title, x_axis, y_axis, series, caption)


def _watchlist(board: Board, figures: Sequence[Published]) -> Iterator[Chart]:
    curves = [
        (style, label, entry.evidence.roc) for style, entry, label in _drawn(board) if entry.evidence.roc
    ]
    if curves:
        start = _lowest_percent(board)
        series = [
            _from(start, Series(label, [], [], style, "steps"), 100 * x, 100 * (1 - y))
            for style, label, (x, y) in curves
        ]
        axes = (
            Ruler("False positives (FPIR)", "rate", (start, 100)),
            Ruler("Misses (FNIR, %)", limits=_WHOLE_RANGE),
        )
        yield Chart(
            "watchlist", "Misses against false positives", board.title, *axes, series, "The mean over folds."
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
        series = [
            points(label, [factor * value], [entry], style)
            for style, entry, label in _drawn(board)
            if (value := {**entry.result.metrics, **speeds(entry)}.get(key))
        ]
        if len(series) > 1:
            values = np.array([one.x for one in series])
            x_axis = Ruler(f"{cost.capitalize()} ({unit})", "log", (values.min() / 2, values.max() * 2))
            caption = bars(board.entries) + "Runs from the cache are left out." * (name != "size")
            yield Chart(
                name, f"{metric} against {cost}", board.title, x_axis, Ruler(f"{metric} (%)"), series, caption
            )
