"""Set published figures beside a board's runs, and name each difference in conditions."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from . import wording as w
from .boards import Board, RankedRun
from .differences import (
    SHARE,
    condition_tables,
    facts,
    from_conditions,
    from_counterpart,
    small_table,
    unequal,
)
from .labels import shown
from .published import Published
from .runs import grouped
from .tables import Record, Table


def undegraded(board: Board) -> Board:
    """The part of a board to set beside published figures: all of it only if all its probes are degraded."""
    entries = [entry for entry in board.entries if not entry.result.conditions.degraded]
    return replace(board, entries=entries or board.entries)


def comparable(board: Board, figures: Sequence[Published]) -> list[Published]:
    """The figures for the board's data set, protocol, view and size, best first."""
    fitting = [
        figure
        for figure in _same_cell(board, figures)
        if board.metric in figure.metrics and not any(unequal(facts(e), figure.size) for e in board.entries)
    ]
    return sorted(fitting, key=lambda f: f.metrics[board.metric] * (1 if board.main.lower_is_better else -1))


def _same_cell(board: Board, figures: Sequence[Published]) -> list[Published]:
    result = board.result
    cell = (result.dataset, result.protocol)
    return [] if result.conditions.synthetic else [f for f in figures if (f.dataset, f.protocol) == cell]


def under_the_ranking(board: Board, figures: Sequence[Published]) -> list[Table]:
    """What a reader who knows the published figures must be told under our ranking."""
    if fitting := comparable(board, figures):
        # Figures that are silent on a condition do not hide a difference from those that state it.
        stated: dict[str, set[str]] = {}
        for figure in fitting:
            for key, value in figure.conditions.items():
                stated.setdefault(key, set()).add(shown(value))
        agreed = {key: values.pop() for key, values in stated.items() if len(values) == 1}
        title, found = "Our runs against the published figures", from_conditions(board.entries, agreed)
    else:
        misfits = (unequal(facts(board.entries[0]), figure.size) for figure in _same_cell(board, figures))
        title, found = (
            "No published figure is comparable with these trials",
            min(misfits, key=len, default=[]),
        )
    return [small_table(title, found)] if found else []


def _counterpart(entry: RankedRun, figures: Sequence[Published]) -> Published | None:
    """Of the figures for the run's method, the one that it comes closest to repeating."""

    def distance(figure: Published) -> tuple[float, int]:
        share = abs(entry.result.metrics.get(SHARE, 1) - figure.metrics.get(SHARE, 1))
        return share, len(from_counterpart(entry, figure))

    return min((f for f in figures if fnmatchcase(entry.result.method, f.method)), key=distance, default=None)


def published_table(board: Board, figures: Sequence[Published]) -> Table:
    """`figures` are comparable with the board."""
    counterparts = [_counterpart(entry, figures) for entry in board.entries]
    lines, appendices = [], []
    for figure in figures:
        ours = [entry for entry, its in zip(board.entries, counterparts, strict=True) if its is figure]
        lines += [_line(board, figure, entry) for entry in ours] or [_line(board, figure, None)]
        appendices += _against_counterpart(ours, figure)
    others = [figure for figure in figures if not any(its is figure for its in counterparts)]
    appendices += condition_tables(board.entries, others)
    rows, records = zip(*lines, strict=True)
    notes = [
        "Rates are in percent, with the error that the source gives. What a source does not state is not "
        "compared. A row without a run of ours counts how the whole board differs."
    ]
    name, title = f"{board.name}-published", f"Published figures: {board.title}"
    prose = ["Published method", "Source", "Our run"]
    return Table(name, title, rows, records, prose, notes, appendices=appendices)


def _against_counterpart(entries: Sequence[RankedRun], figure: Published) -> list[Table]:
    alike = grouped(entries, lambda entry: tuple(from_counterpart(entry, figure)))
    return [
        small_table(f"{w.listed([entry.label for entry in those])} against {figure.name}", found)
        for found, those in alike.items()
        if found
    ]


def _line(board: Board, figure: Published, entry: RankedRun | None) -> tuple[dict[str, str], Record]:
    ours = entry.result.metrics if entry else {}
    found = from_counterpart(entry, figure) if entry else from_conditions(board.entries, figure.conditions)
    later = [metric for metric in figure.metrics if metric.startswith("rank_") and metric != board.metric]
    row = {
        "Published method": figure.name,
        board.main.title: w.with_spread(figure.metrics, board.metric),
        **{
            board.task.metric(metric).title: w.percent(figure.metrics.get(metric))
            for metric in [*later, SHARE]
        },
        "Our run": entry.label if entry else "",
        "Ours": w.with_spread(ours, board.metric),
        **{
            f"Our {board.task.metric(metric).title.lower()}": w.percent(ours.get(metric))
            for metric in [*later, SHARE]
        },
        "Differences": str(len(found) or "none known"),
        "Source": figure.source,
    }
    record: Record = {"published_method": figure.name, "source": figure.source, "our_run": row["Our run"]}
    for metric, value in figure.metrics.items():
        record |= {f"published_{metric}": value, f"our_{metric}": ours.get(metric)}
    return row, record | {"differences": "; ".join(map(str, found)) or "none known"}
