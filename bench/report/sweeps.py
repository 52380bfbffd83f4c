"""A chart for each setting in which runs differ while all else is equal."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import groupby

from . import wording as w
from .board_charts import MAX_SERIES
from .boards import Board, Entry, slug
from .charts import Chart, Ruler, Series
from .labels import labels, marks, shown, varying
from .statistics import interval

# These choose another experiment, not another point of one.
_NOT_SWEPT = {"protocol.folds", "protocol.splits", "dataset.view", "dataset.manifest", "train.root"}
_LOG_FROM_RATIO = 8
_MAX_TICKS = 7


def sweep_charts(boards: Sequence[Board]) -> dict[str, list[Chart]]:
    """By the name of the board to show them under. A sweep that changes the trials spans boards."""
    found: dict[str, list[Chart]] = {}
    for _, group in groupby(sorted(boards, key=_cell), _cell):
        cell = list(group)
        board_of = {id(entry): board for board in cell for entry in board.entries}
        entries = [entry for board in cell for entry in board.entries]
        for key in varying([entry.run for entry in entries]):
            if key in _NOT_SWEPT:
                continue
            by_board: dict[str, list[list[Entry]]] = {}
            for line in _lines(entries, key):
                by_board.setdefault(min(board_of[id(entry)].name for entry in line), []).append(line)
            for board in cell:
                if lines := by_board.get(board.name):
                    found.setdefault(board.name, []).append(_chart(board, key, lines[:MAX_SERIES]))
    return found


def _cell(board: Board) -> tuple[str, str]:
    return board.kind, board.metric


def _lines(entries: Sequence[Entry], key: str) -> Iterator[list[Entry]]:
    """The sets of runs that differ in `key` alone."""
    groups: dict[str, dict[str, Entry]] = {}
    for entry in entries:
        settings, result = entry.run.settings, entry.result
        if key in settings:
            rest = {name: value for name, value in settings.items() if name != key}
            data = "" if key.startswith("dataset.") else result.provenance.data_fingerprint
            trials = result.conditions.trials if key.startswith("method.") else ""
            group = json.dumps([result.method, rest, data, trials], sort_keys=True)
            groups.setdefault(group, {}).setdefault(shown(settings[key]), entry)
    return (list(group.values()) for group in groups.values() if len(group) > 1)


def _chart(board: Board, key: str, lines: Sequence[Sequence[Entry]]) -> Chart:
    values = [entry.run.settings[key] for line in lines for entry in line]
    # A size may be a count or a share (100 or 0.9), and those do not lie on one scale.
    mixed = {type(value) for value in values} == {int, float} and min(values) < 1 and max(values) >= 10
    numeric = all(type(value) in (int, float) for value in values) and key != "seed" and not mixed
    categories = (
        [] if numeric else sorted({shown(value) for value in values}, key=lambda text: (len(text), text))
    )

    def place(entry: Entry) -> float:
        value = entry.run.settings[key]
        return value if numeric else categories.index(shown(value))

    series = []
    names = labels([line[0].run.without(key) for line in lines])
    for style, (line, name) in enumerate(zip(lines, names, strict=True)):
        line = sorted(line, key=place)
        low, high = zip(*(interval(entry.evidence.estimates[board.metric]) for entry in line), strict=True)
        own = [mark for mark in marks(line[0].result.conditions) if mark not in board.kind]
        if any(entry.rank is None for entry in line):
            own.append(
                f"{', '.join(format(e.result.metrics['frames_kept_share'], '.0%') for e in line)} of frames"
            )
        series.append(
            Series(
                f"{name} [{', '.join(own)}]" if own else name,
                [place(entry) for entry in line],
                [100 * entry.result.metrics[board.metric] for entry in line],
                style,
                "joined points" if numeric else "points",
                bounds=([100 * rate for rate in low], [100 * rate for rate in high]),
            )
        )
    x_axis = Ruler(key, categories=categories)
    if numeric and 0 < _LOG_FROM_RATIO * min(values) <= max(values):
        x_axis = Ruler(key, "log", ticks=sorted(set(values)) if len(set(values)) <= _MAX_TICKS else ())
    elif numeric and all(isinstance(value, int) for value in values):
        x_axis = Ruler(key, "count")
    caption = f"All other settings are equal within a series. Bars are {w.INTERVAL}s."
    if len({entry.result.conditions.trials for line in lines for entry in line}) > 1:
        caption += " The trials differ from point to point."
    metric = w.metric_title(board.metric)
    name = f"{board.name}-sweep-{slug(key)}"
    return Chart(name, f"{metric} against {key}", board.kind, x_axis, Ruler(f"{metric} (%)"), series, caption)
