"""The table beside a curve: its rates at the usual operating points, for our runs and published curves."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..metrics.curve import Curve, Steps
from . import wording as w
from .boards import Board
from .differences import condition_tables
from .published import Published
from .tables import Record, Table

_ROUNDING = 1e-9


def operating_points(
    board: Board, curve: Curve, names: Sequence[str], published: Sequence[tuple[Published, Steps]]
) -> Table | None:
    """A row for each of the board's runs, under `names`, and then for each published curve."""
    entries = board.entries
    points = {key: x for key, x in curve.points.items() if any(key in e.result.metrics for e in entries)}
    if not points:
        return None
    # Our rates are the recorded ones, since a drawn curve may be thinned.
    lines = [(name, "", entry.result.metrics) for name, entry in zip(names, entries, strict=True)]
    read_off = False
    for figure, steps in published:
        # A source gives a few ranks, and nothing of those between them.
        read = {} if curve.scale == "count" else _read_off(steps, points)
        read_off |= bool(read.keys() - figure.metrics.keys())
        lines.append((f"{figure.name}, published", figure.source, read | figure.metrics))
    rows, records = [], list[Record]()
    for name, source, rates in lines:
        rows.append(
            {"Curve": name} | {board.task.metric(key).title: w.percent(rates.get(key)) for key in points}
        )
        records.append({"curve": name, "source": source} | {key: rates.get(key) for key in points})
    notes = ["Rates are in percent."]
    if read_off:
        notes.append(
            "A published rate is read off its source's curve, at no more than the stated false rate."
        )
    name = f"{board.name}-{curve.name_in_report or curve.name}-points"
    appendices = condition_tables(entries, [figure for figure, _ in published])
    title = f"Operating points, {curve.title}: {board.title}"
    return Table(name, title, rows, records, ["Curve"], notes, appendices=appendices)


def _read_off(steps: Steps, points: Mapping[str, float]) -> dict[str, float]:
    x, y = steps
    places = {key: np.searchsorted(x, at * (1 + _ROUNDING), side="right") for key, at in points.items()}
    return {key: float(y[place - 1]) for key, place in places.items() if place}
