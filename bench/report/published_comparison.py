"""Set published figures beside a board's runs, and name each difference in conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from . import wording as w
from .boards import Board, RankedRun
from .labels import shown
from .published import Published
from .tables import Record, Table

_NAMES = {
    "margin": "crop margin",
    "extent": "data",
    "variant": "images",
    "supervision": "training labels",
    "labels": "test labels",
}
_VALUES = {"deepfunneled": "deep-funneled", "true": "yes", "false": "no"}
_SHARE = "frames_kept_share"


def facts(entry: RankedRun) -> dict[str, Any]:
    """What a published figure's `size` and `conditions` are compared with."""
    conditions = entry.result.conditions
    return {
        **entry.run.settings,
        **conditions.data,
        **entry.evidence.size,
        "splits": conditions.splits,
        "folds": len(entry.result.folds),
        "supervision": entry.run.supervision,
        "outside_data": conditions.outside_data,
        "same_scene": conditions.same_scene,
    }


def undegraded(board: Board) -> Board:
    """The part of a board to set beside published figures: all of it only if all its probes are degraded."""
    entries = [entry for entry in board.entries if not entry.result.conditions.degraded]
    return replace(board, entries=entries or board.entries)


def comparable(board: Board, figures: Sequence[Published]) -> list[Published]:
    """The figures for the board's data set, protocol, view and size, best first."""
    fitting = [
        figure
        for figure in _same_cell(board, figures)
        if board.metric in figure.metrics and not any(_unequal(facts(e), figure.size) for e in board.entries)
    ]
    return sorted(fitting, key=lambda f: f.metrics[board.metric] * (1 if board.main.lower_is_better else -1))


def _same_cell(board: Board, figures: Sequence[Published]) -> list[Published]:
    result = board.result
    cell = (result.dataset, result.protocol)
    return [] if result.conditions.synthetic else [f for f in figures if (f.dataset, f.protocol) == cell]


def board_notes(board: Board, figures: Sequence[Published]) -> list[str]:
    """What a reader who knows the published figures must be told under our ranking."""
    if fitting := comparable(board, figures):
        # Figures that are silent on a condition do not hide a difference from those that state it.
        stated: dict[str, set[str]] = {}
        for figure in fitting:
            for key, value in figure.conditions.items():
                stated.setdefault(key, set()).add(shown(value))
        agreed = {key: values.pop() for key, values in stated.items() if len(values) == 1}
        found = _for_all(board, [_condition_differences(entry, agreed) for entry in board.entries])
        return [f"Against the published figures: {'; '.join(found)}."] if found else []
    if others := _same_cell(board, figures):
        nearest = min((_unequal(facts(board.entries[0]), figure.size) for figure in others), key=len)
        if nearest:
            return [f"No published figure is comparable with these trials ({'; '.join(nearest)})."]
    return []


def differences(entry: RankedRun, figure: Published) -> list[str]:
    """Everything known to differ between a run and the figure of its counterpart."""
    settings = {
        key.removeprefix("method."): v for key, v in entry.run.settings.items() if key.startswith("method.")
    }
    for key, asked in settings.items():
        # A method reports a size that the data capped as a figure of the same name.
        if type(asked) is int and key in entry.result.metrics:
            settings[key] = round(entry.result.metrics[key])
    found = _condition_differences(entry, figure.conditions) + _unequal(
        settings, figure.settings, spell=False
    )
    ours, theirs = entry.result.metrics.get(_SHARE), figure.metrics.get(_SHARE)
    if ours is not None and theirs is not None and round(ours, 3) != round(theirs, 3):
        found.append(f"frames kept: {ours:.1%} here, {theirs:.1%} there")
    return [*found, figure.remark] if figure.remark else found


def board_differences(board: Board, figure: Published) -> list[str]:
    """How the board's runs differ from a figure in data and protocol."""
    return _for_all(board, [_condition_differences(entry, figure.conditions) for entry in board.entries])


def _for_all(board: Board, by_entry: Sequence[Sequence[str]]) -> list[str]:
    """Each difference once, with the runs that have it or, if those are fewer, that do not."""
    having: dict[str, list[str]] = {}
    for entry, its in zip(board.entries, by_entry, strict=True):
        for difference in its:
            having.setdefault(difference, []).append(entry.label)
    found = []
    for difference, has in having.items():
        scope = f" (only {', '.join(has)})"
        if 2 * len(has) > len(board.entries):
            rest = sorted({entry.label for entry in board.entries}.difference(has))
            scope = f" (all but {', '.join(rest)})" if rest else ""
        found.append(difference + scope)
    return found


def _condition_differences(entry: RankedRun, theirs: Mapping[str, Any]) -> list[str]:
    conditions = entry.result.conditions
    found = _unequal(facts(entry), theirs)
    if conditions.partial:
        found.append("ours is a partial run")
    if conditions.degraded:
        found.append("our probes are degraded")
    if conditions.trained_on:
        found.append(f"ours was trained on {conditions.trained_on}")
    return found


def _unequal(ours: Mapping[str, Any], theirs: Mapping[str, Any], *, spell: bool = True) -> list[str]:
    """With `spell`, keys and values are put in words; settings stay as they are typed."""
    found = []
    for key, value in theirs.items():
        here, there = shown(ours[key]) if key in ours else "not recorded", shown(value)
        if here != there and ours.get(key) != value:
            if spell:
                key = _NAMES.get(key, key.rpartition(".")[2].replace("_", " "))
                here, there = _VALUES.get(here, here), _VALUES.get(there, there)
            found.append(f"{key}: {here} here, {there} there")
    return found


def _counterpart(entry: RankedRun, figures: Sequence[Published]) -> Published | None:
    """Of the figures for the run's method, the one that it comes closest to repeating."""

    def distance(figure: Published) -> tuple[float, int]:
        share = abs(entry.result.metrics.get(_SHARE, 1) - figure.metrics.get(_SHARE, 1))
        return share, len(differences(entry, figure))

    return min((f for f in figures if fnmatchcase(entry.result.method, f.method)), key=distance, default=None)


def published_table(board: Board, figures: Sequence[Published]) -> Table:
    """`figures` are comparable with the board."""
    counterparts = [_counterpart(entry, figures) for entry in board.entries]
    lines = []
    for figure in figures:
        ours = [entry for entry, its in zip(board.entries, counterparts, strict=True) if its is figure]
        if ours:
            lines += [_line(board, figure, entry) for entry in ours]
        else:
            lines.append(_line(board, figure, None))
    rows, records = zip(*lines, strict=True)
    notes = [
        "Rates are in percent, with the error that the source gives. “Here” is our run, “there” the source. "
        "A row without a run of ours lists how the whole board differs. "
        "What a source does not state is not compared."
    ]
    prose = ["Published method", "Source", "Our run", "Differences"]
    return Table(f"{board.name}-published", f"Published figures: {board.title}", rows, records, prose, notes)


def _line(board: Board, figure: Published, entry: RankedRun | None) -> tuple[dict[str, str], Record]:
    ours = entry.result.metrics if entry else {}
    found = (
        "; ".join(differences(entry, figure) if entry else board_differences(board, figure)) or "none known"
    )
    later = [metric for metric in figure.metrics if metric.startswith("rank_") and metric != board.metric]
    row = {
        "Published method": figure.name,
        "Source": figure.source,
        board.main.title: w.with_spread(figure.metrics, board.metric),
        **{
            board.task.metric(metric).title: w.percent(figure.metrics.get(metric))
            for metric in [*later, _SHARE]
        },
        "Our run": entry.label if entry else "",
        "Ours": w.with_spread(ours, board.metric),
        **{
            f"Our {board.task.metric(metric).title.lower()}": w.percent(ours.get(metric))
            for metric in [*later, _SHARE]
        },
        "Differences": found,
    }
    record: Record = {"published_method": figure.name, "source": figure.source, "our_run": row["Our run"]}
    for metric, value in figure.metrics.items():
        record |= {f"published_{metric}": value, f"our_{metric}": ours.get(metric)}
    return row, record | {"differences": found}
