"""A chart for each setting in which runs differ while all else is equal."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from ..plots.charts import Chart, Ruler
from .board_charts import MAX_SERIES, bars, legend, points
from .boards import Board, RankedRun, slug
from .labels import labels, shown, varying
from .runs import CUT, Run, drawable, grouped

# These choose another experiment, not another point of one.
_NOT_SWEPT = {
    "protocol.folds",
    "protocol.splits",
    "dataset.view",
    "dataset.manifest",
    "train.root",
    "distractors.root",
}
_DISTRACTORS = "protocol.distractors"
_LOG_FROM_RATIO = 8
_MAX_TICKS = 7


class Line(NamedTuple):
    entries: list[RankedRun]
    undegraded: RankedRun | None
    """In a sweep over a `probe.*` setting, the run without it."""

    def named(self, key: str) -> Run:
        """The run to call the line by. A name that only some of its points have is not the line's."""
        run = self.entries[0].run.without(key)
        if all(entry.run.name == run.name for entry in self.entries):
            return run
        return replace(run, result=replace(run.result, name=None), repeats=())


def sweep_charts(boards: Sequence[Board]) -> dict[str, list[Chart]]:
    """By the name of the board to show them under. A sweep that changes the trials spans boards."""
    found: dict[str, list[Chart]] = {}
    for cell in grouped(boards, lambda board: (board.kind, board.metric)).values():
        entries = [(number, entry) for number, board in enumerate(cell) for entry in board.entries]
        places = {id(entry): place for place, (_, entry) in enumerate(entries)}
        entries = [pair for pair in entries if pair[1].result.conditions.scores_from == "method"]
        # Of two results at one point the newer is drawn, since the better would flatter the method.
        entries.sort(key=lambda pair: pair[1].result.provenance.started)
        swept = set(varying([entry.run for _, entry in entries])) - _NOT_SWEPT
        named = {key: _stems([entry.run.settings.get(key) for _, entry in entries]) for key in swept}
        lines: dict[tuple[str, str], dict[str, tuple[int, RankedRun]]] = {}
        undegraded: dict[tuple[str, str], RankedRun] = {}
        for number, entry in entries:
            for key in swept:
                if key in entry.run.settings:
                    line = lines.setdefault((key, _all_else(entry, number, key, named[key])), {})
                    line[shown(entry.run.settings[key])] = number, entry
                elif key.startswith("probe."):
                    undegraded[key, _all_else(entry, number, key, named[key])] = entry
        charts: dict[tuple[int, str], list[Line]] = {}
        for (key, rest), line in lines.items():
            if len(line) > 1:
                first, its_runs = min(number for number, _ in line.values()), [e for _, e in line.values()]
                charts.setdefault((first, key), []).append(Line(its_runs, undegraded.get((key, rest))))
        for (first, key), its in sorted(charts.items()):
            its.sort(key=lambda line: min(places[id(e)] for e in (*line.entries, line.undegraded) if e))
            found.setdefault(cell[first].name, []).append(_chart(cell[first], key, its[:MAX_SERIES]))
    return found


def _all_else(entry: RankedRun, board: int, key: str, named: set[str]) -> str:
    """What the runs on one line of a sweep over `key` share. Files that its values name may differ."""
    provenance, (node, _, name) = entry.result.provenance, key.partition(".")
    rest = entry.run.without(key).settings
    versions = {
        kind: [plugin.source, *sorted(v for path, v in plugin.files.items() if _stems(path) - named)]
        for kind, plugin in provenance.plugins.items()
    }
    clips = "" if node == "dataset" else provenance.data_fingerprint
    stays = node in ("method", "probe") or (node == "dataset" and name in CUT)
    return json.dumps([entry.result.method, rest, versions, clips, board if stays else None], sort_keys=True)


def _stems(value: object) -> set[str]:
    # Windows' paths take either kind of slash, and results travel between machines.
    return set().union(*map(_stems, value)) if isinstance(value, list) else {PureWindowsPath(str(value)).stem}


def _value(entry: RankedRun, key: str) -> Any:
    """Where the run lies in a sweep. One over the number of distractors is drawn by the gallery's size."""
    if key == _DISTRACTORS:
        return entry.evidence.size.get("gallery_people", entry.run.settings[key])
    return entry.run.settings[key]


def _chart(board: Board, key: str, lines: Sequence[Line]) -> Chart:
    entries = [entry for line in lines for entry in line.entries]
    values, probe = [_value(entry, key) for entry in entries], key.startswith("probe.")
    # A size may be a count or a share (100 or 0.9), and those do not lie on one scale.
    mixed = not probe and set(map(type, values)) == {int, float} and min(values) < 1 and max(values) >= 10
    numeric = all(drawable(v) and not isinstance(v, bool) for v in values) and key != "seed" and not mixed
    categories = sorted({shown(value) for value in values}, key=lambda text: (len(text), text))
    places = {text: place for place, text in enumerate(categories)}

    def place(entry: RankedRun) -> float:
        value = _value(entry, key)
        return value if numeric else places[shown(value)]

    series = []
    names = labels([line.named(key) for line in lines])
    # A method keeps the colour that it has in the board's other charts, if each line is one method.
    colours = {entry.run.family: style for style, entry in enumerate(board.mildest)}
    styles = [colours.get(line.entries[0].run.family, 0) for line in lines]
    if not probe or len(set(styles)) < len(lines):
        styles = list(range(len(lines)))
    for style, (line, undegraded), name in zip(styles, lines, names, strict=True):
        line = sorted(line, key=place)
        drawn = points(legend(name, line, f"{key} {board.kind}"), list(map(place, line)), line, style)
        level = 100 * undegraded.result.metrics[board.metric] if undegraded else None
        series.append(replace(drawn, draw="joined points" if numeric else "points", level=level))
    x_axis = Ruler(key, categories=() if numeric else categories)
    if numeric and 0 < _LOG_FROM_RATIO * min(values) <= max(values):
        x_axis = Ruler(key, "log", ticks=sorted(set(values)) if len(set(values)) <= _MAX_TICKS else ())
    elif numeric and probe and len(set(values)) <= _MAX_TICKS:
        x_axis = Ruler(key, ticks=sorted(set(values)))
    elif numeric and all(isinstance(value, int) for value in values):
        x_axis = Ruler(key, "count")
    caption = f"{bars(entries)}All other settings, and the plugins' versions, are equal within a series."
    across = key
    if key == _DISTRACTORS:
        across, x_axis = "gallery size", replace(x_axis, label="People in the gallery", ticks=())
        caption += " A larger gallery has the distractors of a smaller one."
    elif len({entry.result.conditions.trials for entry in entries}) > 1:
        caption += " The trials differ from point to point."
    if any(line.undegraded for line in lines):
        caption += f" A dotted line is the same method without {key}."
    context = board.title if set(map(id, entries)) <= set(map(id, board.entries)) else board.kind
    metric, name = board.main.title, f"{board.name}-sweep-{slug(key)}"
    title, large = f"{metric} against {across}", probe or len(categories) > 2
    return Chart(name, title, context, x_axis, Ruler(f"{metric} (%)"), series, caption, large)
