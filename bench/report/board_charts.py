"""The charts of one board."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..metrics.curve import Curve, Steps
from ..plots.charts import Chart, Ruler, Series
from ..plots.curves import curve_chart, step_series
from . import wording as w
from .boards import Board, RankedRun
from .differences import from_conditions
from .operating_points import operating_points
from .published import Published
from .ranking import speeds
from .tables import Table

MAX_SERIES = 18
_MAX_CURVES = 9


def board_charts(board: Board, figures: Sequence[Published]) -> tuple[list[Chart], dict[str, Table]]:
    """The charts, with the task's main one first, and the tables that stand beside some, by their names.

    `figures` are comparable with the board.
    """
    entries, charts, tables = board.mildest, list[Chart](), dict[str, Table]()
    with_curves, with_costs = (replace(board, entries=entries[:most]) for most in (_MAX_CURVES, MAX_SERIES))
    found: list[tuple[Board, Chart, Table | None]] = [
        (with_curves, one, None) for one in _people(with_curves)
    ]
    found += [(with_curves, chart, table) for chart, table in _curves(with_curves, figures)]
    found += [(with_costs, chart, None) for chart in _costs(with_costs)]
    for drawn, chart, table in found:
        name, caption = f"{board.name}-{chart.name}", chart.caption.strip()
        if len(entries) < len(board.entries):
            caption += " Each method is drawn with its least degraded probes."
        if len(drawn.entries) < len(entries):
            caption += f" Only the first {len(drawn.entries)} runs are drawn."
        charts.append(replace(chart, name=name, caption=caption, large=not charts, keyed=table is not None))
        if table:
            tables[name] = table
    return charts, tables


def legend(name: str, entries: Sequence[RankedRun], title: str) -> str:
    """A series' name, with its share of the frames and the marks that the chart's title lacks."""
    marks = [mark for mark in entries[0].result.conditions.marks if mark not in title]
    marks = [mark for mark in marks if mark != "degraded probes" or "probe." not in name + title]
    if any(entry.rank is None for entry in entries):
        shares = (entry.result.metrics.get("frames_kept_share", 1) for entry in entries)
        marks.append(f"{', '.join(f'{share:.0%}' for share in shares)} of frames")
    return f"{name} [{', '.join(marks)}]" if marks else name


def points(label: str, x: Sequence[float], entries: Sequence[RankedRun], style: int) -> Series:
    """The runs' main rates, with their intervals where they have some."""
    rates = [100 * entry.result.metrics[str(entry.result.main_metric)] for entry in entries]
    low, high = 100 * np.array([entry.interval or (np.nan, np.nan) for entry in entries]).T
    return Series(label, x, rates, style, "points", bounds=(low, high))


def bars(entries: Sequence[RankedRun]) -> str:
    return f"Bars are {w.INTERVAL}s. " if any(entry.interval for entry in entries) else ""


def _drawn(board: Board) -> Iterator[tuple[int, RankedRun, str]]:
    """Each run's style and legend."""
    for style, entry in enumerate(board.entries):
        yield style, entry, legend(entry.label, [entry], board.title)


def _curves(board: Board, figures: Sequence[Published]) -> Iterator[tuple[Chart, Table | None]]:
    """A chart for each of the task's curves, with the published ones that belong on it, and its table."""
    for name in dict.fromkeys(name for entry in board.entries for name in entry.evidence.curves):
        series, curves, entries = [], [], []
        for style, entry, label in _drawn(board):
            if curve := entry.evidence.curves.get(name):
                series.append(step_series(curve, curve.mean(), label, style))
                curves.append(curve)
                entries.append(entry)
        curve = min(curves, key=lambda curve: curve.lowest_rate)
        published = _published_curves(board, curve, figures)
        table = operating_points(replace(board, entries=entries), curve, [s.label for s in series], published)
        for style, (figure, steps) in enumerate(published):
            one = replace(step_series(curve, steps, f"{figure.name}, published", style), published=True)
            # A source gives a few ranks, and not the steps between them.
            series.append(replace(one, draw="joined points") if curve.scale == "count" else one)
        chart = curve_chart(curve, series, board.title)
        caption = chart.caption
        if published:
            caption += " The grey curves are published."
        found = (one for figure, _ in published for one in from_conditions(entries, figure.conditions))
        if differing := list(dict.fromkeys(one.what for one in found)):
            caption += f" They differ from ours in {w.listed(differing)}."
        yield replace(chart, name=curve.name_in_report or name, caption=caption), table


def _published_curves(
    board: Board, curve: Curve, figures: Sequence[Published]
) -> list[tuple[Published, Steps]]:
    found = []
    for figure in figures:
        roc = None if figure.curve is None else (figure.curve[:, 0], figure.curve[:, 1])
        if steps := board.task.published_curve(curve.name, figure.metrics, roc):
            found.append((figure, steps))
    return found


def _people(board: Board) -> Iterator[Chart]:
    """For a task that reports each person's frames."""
    if not any(entry.evidence.per_person for entry in board.entries):
        return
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


def _costs(board: Board) -> Iterator[Chart]:
    metric = board.main.title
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
        values = np.array([one.x for one in series])
        if len(np.unique(values)) > 1:
            x_axis = Ruler(f"{cost.capitalize()} ({unit})", "log", (values.min() / 2, values.max() * 2))
            caption = bars(board.entries)
            if key != "template_bytes":
                caption += "Runs from the cache are left out."
            yield Chart(
                name, f"{metric} against {cost}", board.title, x_axis, Ruler(f"{metric} (%)"), series, caption
            )
