"""A board's ranking, and the columns that a table of runs can have."""

from collections.abc import Mapping, Sequence

from ..metrics import insightface
from ..metrics.statistics import LEAST_PEOPLE, LEVEL
from ..tasks.base import NO_FACE, Task
from ..tasks.lookup import task_of
from . import seeds
from . import wording as w
from .board_tables import machine
from .boards import Board, RankedRun
from .paired import MAX_RUNS
from .runs import SHARES, grouped
from .tables import Record, Table

_SECONDS = {"encode_ms_per_frame": 1e-3, "match_ms_per_trial": 1e-3, "match_seconds_per_fold": 1}
_HEADINGS = {
    "interval": w.INTERVAL,
    seeds.COUNT: "Seeds",
    seeds.SPREAD: "sd over seeds",
    "template_bytes": "Template",
    "encode_ms_per_frame": "Encode a frame",
    "match_ms_per_trial": "One comparison",
    "match_seconds_per_fold": "Match a fold",
}
PROSE = ["Run", "Method", "Tied with", "Supervision", "Marks", "Source"]


def heading(task: Task, key: str) -> str:
    return _HEADINGS.get(key) or task.metric(key).title


def speeds(entry: RankedRun) -> dict[str, float | None]:
    """`None` where the cache did the work. The runner measures the two rates on uncached work only."""
    run, score = entry.run, entry.run.timing("score")
    return {
        "encode_ms_per_frame": run.timing("encode_ms_per_frame"),
        "match_ms_per_trial": run.timing("match_ms_per_trial"),
        "match_seconds_per_fold": None if score is None else score / len(run.result.folds),
    }


def figure_cells(task: Task, metrics: dict[str, float], main: str) -> dict[str, str]:
    """Each figure as a table shows it, by its key."""
    found = {}
    for key, value in metrics.items():
        if task.metric(key).is_rate or key in (*SHARES, seeds.SPREAD):
            found[key] = w.with_spread(metrics, key) if key == main else w.percent(value)
        elif not task.is_spread(key):
            found[key] = w.size(value) if key == "template_bytes" else w.amount(value)
    return found


def cells(entry: RankedRun) -> dict[str, str]:
    """All that a table can show of a run, by the keys that `--columns` takes."""
    result, bounds = entry.result, entry.interval
    found = figure_cells(task_of(result), result.metrics, str(result.main_metric))
    found["interval"] = " to ".join(map(w.percent, bounds or ()))
    untimed = "cached" if result.cached else ""
    for key, value in speeds(entry).items():
        found[key] = untimed if value is None else w.duration(value * _SECONDS[key])
    for metric in task_of(result).definitions:
        if metric.is_speed:
            value = entry.run.timing(metric.name)
            found[metric.name] = untimed if value is None else w.amount(value)
    return found | {"supervision": entry.run.supervision}


def rate_keys(board: Board) -> list[str]:
    """The rates that a table of the board shows unless others are chosen, the main one first."""
    keys = [board.metric]
    if any(seeds.COUNT in entry.result.metrics for entry in board.entries):
        keys += [seeds.SPREAD, seeds.COUNT]
    keys += board.task.table_metrics(board.main, board.result.metrics)
    theirs = [insightface.PREFIX + key for key in (board.metric, "rank_1")]
    keys += [key for key in theirs if any(key in entry.result.metrics for entry in board.entries)]
    return list(dict.fromkeys(keys))


def leaderboard(board: Board, ties: Mapping[str, set[str]], more_notes: Sequence[str]) -> Table:
    """`ties` are those of the paired tests."""
    main, *keys = rate_keys(board)
    keys += [key for key in NO_FACE if any(entry.result.metrics.get(key) for entry in board.entries)]
    # A method that keeps fewer rows saves comparisons, which the time of one would not show.
    matching = "match_seconds_per_fold" if board.task.method_chooses_rows else "match_ms_per_trial"
    costs = [] if board.task.tracks_footage else ["template_bytes", "encode_ms_per_frame", matching]
    keys = [main, "tied_with", "interval", *keys, *costs]
    ranks = {entry.label: entry.rank for entry in board.entries}
    rows, records = [], []
    for entry in board.entries:
        tied = [rank for other in ties.get(entry.label, ()) if (rank := ranks[other])]
        shown = cells(entry) | {"tied_with": w.spans(tied), "marks": ", ".join(entry.result.conditions.marks)}
        row = {"#": str(entry.rank or "–"), "Run": entry.label}
        rows.append(
            row | {heading(board.task, key): shown.get(key, "") for key in [*keys, "supervision", "marks"]}
        )
        records.append(record(entry, {"rank": entry.rank}) | {"tied_with": " ".join(map(str, sorted(tied)))})
    notes = [units(board, rows), *_on_ties(board, ties), *caveats(board), *more_notes]
    hints = []
    if any("cached" in row.values() for row in rows):
        hints.append("Where the cache did the work there is no timing: run with cache=false to measure it.")
    return Table(f"{board.name}-leaderboard", f"Ranking: {board.title}", rows, records, PROSE, notes, hints)


def record(entry: RankedRun, first: Record) -> Record:
    result, (low, high) = entry.result, entry.interval or (None, None)
    fields: Record = first | {
        "run": entry.label,
        "method": result.method,
        "preset": entry.run.preset,
        "dataset": result.dataset,
        "protocol": result.protocol,
        "splits": result.conditions.splits,
        "folds": len(result.folds),
        "supervision": entry.run.supervision,
        "marks": ", ".join(result.conditions.marks),
        "main_metric": result.main_metric,
        "interval_low": low,
        "interval_high": high,
    }
    timed = {m.name: entry.run.timing(m.name) for m in task_of(result).definitions if m.is_speed}
    # The fields come twice: first to set the columns' order, then to win over a metric of the same name.
    return {**fields, **result.metrics, **timed, **speeds(entry), **fields}


def units(board: Board, rows: Sequence[Mapping[str, str]]) -> str:
    """How to read the figures in these rows."""
    main = " ".join(row.get(heading(board.task, board.metric), "") for row in rows)
    percent = "Rates are in percent."
    if board.main.lower_is_better:
        name = board.task.miss_title if board.main.false_rate else w.in_a_sentence(board.main)
        percent = f"Rates are in percent; a lower {name} is better."
    sentences = {
        percent: True,
        "± is the standard error over folds.": "±" in main,
        "sd is the spread between overlapping draws, not a standard error.": "sd" in main,
        f"The interval is that of {w.in_a_sentence(board.main)}, and resamples people.": any(
            row.get(w.INTERVAL) for row in rows
        ),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _on_ties(board: Board, ties: Mapping[str, set[str]]) -> list[str]:
    blocks = grouped(board.entries, lambda entry: entry.block).values()
    fewest = min(estimate.people for entry in board.entries for estimate in entry.evidence.estimates.values())
    test = f"paired test (at {1 - LEVEL:.0%}, with Holm's correction)"
    remarks = {
        f"Tied with: the ranks that a {test} does not tell from this run.": any(ties.values()),
        f"No ties: every {test} shows a difference.": ties and not any(ties.values()),
        "Only ties with the leader were tested.": ties and max(map(len, blocks)) > MAX_RUNS,
        "Runs whose score files list the trials differently were not tested against each other.": any(
            len({entry.evidence.scored for entry in block if entry.rank}) > 1 for block in blocks
        ),
        "Runs are ranked among those whose probes were degraded alike.": len(blocks) > 1,
        "A rate over key frames covers only the frames kept, so it has no rank.": not all(
            entry.rank for entry in board.entries
        ),
        f"A rate of fewer than {LEAST_PEOPLE} people has no interval and no test: so few do not show how "
        "much people differ.": fewest < LEAST_PEOPLE,
        "The runs were timed on different machines.": len(
            {machine(entry) for entry in board.entries if any(speeds(entry).values())}
        )
        > 1,
    }
    return [remark for remark, applies in remarks.items() if applies]


def names_no_people(board: Board) -> bool:
    """Whether its pairs come without names, so that intervals and tests must guess who is who."""
    return "people" in board.result.conditions.data and board.task.compares_pairs


def caveats(board: Board) -> list[str]:
    """What holds for the board's figures in any table."""
    conditions = board.result.conditions
    remarks = {
        "The list names no people. Its intervals resample the sets of pictures that genuine pairs link, so "
        "they are too narrow if one person is in many such sets.": names_no_people(board),
        "Same-scene: gallery and probe come from one scene, which is far easier than another video.": (
            conditions.same_scene
        ),
    }
    found = [remark for remark, applies in remarks.items() if applies]
    for caveat in dict.fromkeys(caveat for entry in board.entries for caveat in entry.evidence.caveats):
        runs = [entry.label for entry in board.entries if caveat in entry.evidence.caveats]
        found.append(caveat if len(runs) == len(board.entries) else f"{', '.join(runs)}: {caveat}")
    return found
