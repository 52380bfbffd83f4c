"""A board's ranking, and the columns that a table of runs can have."""

import re
from collections.abc import Mapping, Sequence

from ..metrics import insightface, is_rate, lower_is_better
from ..metrics.statistics import LEAST_PEOPLE, LEVEL
from . import wording as w
from .board_tables import machine
from .boards import Board, Entry
from .paired import MAX_RUNS
from .runs import grouped
from .same_data import proven
from .tables import Record, Table

_BESIDE_THE_MAIN_METRIC = {
    "verification": ["auc", "eer", "tar_at_far_0.01"],
    "identification": ["rank_2", "rank_5", "rank_10"],
    "watchlist": ["fnir_at_fpir_0.1", "fnir_at_fpir_0.01", "rank_1"],
    "frame_identification": ["frames_kept_share", "frames_right", "frames_wrong"],
}
_SECONDS = {"encode_ms_per_frame": 1e-3, "match_ms_per_trial": 1e-3, "match_seconds_per_fold": 1}
_HEADINGS = {
    "interval": w.INTERVAL,
    "frames_right": "Right",
    "frames_wrong": "Wrong",
    "template_bytes": "Template",
    "encode_ms_per_frame": "Encode a frame",
    "match_ms_per_trial": "One comparison",
    "match_seconds_per_fold": "Match a fold",
}
PROSE = ["Run", "Method", "Tied with", "Supervision", "Marks", "Source"]


def heading(key: str) -> str:
    return _HEADINGS.get(key) or w.metric_title(key)


def speeds(entry: Entry) -> dict[str, float | None]:
    """`None` where the cache did the work. The runner measures the two rates on uncached work only."""
    run, score = entry.run, entry.run.timing("score")
    return {
        "encode_ms_per_frame": run.timing("encode_ms_per_frame"),
        "match_ms_per_trial": run.timing("match_ms_per_trial"),
        "match_seconds_per_fold": None if score is None else score / len(run.result.folds),
    }


def figure_cells(metrics: dict[str, float], main: str) -> dict[str, str]:
    """Each figure as a table shows it, by its key."""
    found = {}
    for key, value in metrics.items():
        if not is_rate(key) and key not in ("frames_kept_share", "failure_to_acquire"):
            found[key] = w.size(value) if key == "template_bytes" else w.amount(value)
        elif not key.endswith(("_se", "_sd")):
            found[key] = w.with_spread(metrics, key) if key == main else w.percent(value)
    return found


def cells(entry: Entry) -> dict[str, str]:
    """All that a table can show of a run, by the keys that `--columns` takes."""
    result, bounds = entry.result, entry.interval
    found = figure_cells(result.metrics, str(result.main_metric))
    found["interval"] = " to ".join(map(w.percent, bounds or ()))
    for key, value in speeds(entry).items():
        found[key] = "cached" * bool(result.cached) if value is None else w.duration(value * _SECONDS[key])
    return found | {"supervision": entry.run.supervision}


def rate_keys(board: Board) -> list[str]:
    """The rates that a table of the board shows unless others are chosen, the main one first."""
    keys = [board.metric]
    if board.metric != "accuracy":
        keys += [key for key in board.result.metrics if re.fullmatch(r"tar_at_far_0\.0+1", key)]
    keys += _BESIDE_THE_MAIN_METRIC[board.result.conditions.task]
    theirs = [insightface.PREFIX + key for key in (board.metric, "rank_1")]
    keys += [key for key in theirs if any(key in entry.result.metrics for entry in board.entries)]
    return list(dict.fromkeys(keys))


def leaderboard(board: Board, ties: Mapping[str, set[str]], more_notes: Sequence[str]) -> Table:
    """`ties` are those of the paired tests."""
    main, *keys = rate_keys(board)
    keys += ["failure_to_acquire"] * any(e.result.metrics.get("failure_to_acquire") for e in board.entries)
    frames = board.result.conditions.task == "frame_identification"
    matching = "match_seconds_per_fold" if frames else "match_ms_per_trial"
    keys = [main, "tied_with", "interval", *keys, "template_bytes", "encode_ms_per_frame", matching]
    ranks = {entry.label: entry.rank for entry in board.entries}
    rows, records = [], []
    for entry in board.entries:
        tied = [rank for other in ties.get(entry.label, ()) if (rank := ranks[other])]
        own = cells(entry) | {"tied_with": w.spans(tied), "marks": ", ".join(entry.result.conditions.marks)}
        row = {"#": str(entry.rank or "–"), "Run": entry.label}
        rows.append(row | {heading(key): own.get(key, "") for key in [*keys, "supervision", "marks"]})
        records.append(record(entry, {"rank": entry.rank}) | {"tied_with": " ".join(map(str, sorted(tied)))})
    notes = [units(board, rows), *_on_ties(board, ties), *caveats(board), *more_notes]
    cached = any("cached" in row.values() for row in rows)
    hints = ["Where the cache did the work there is no timing: run with cache=false to measure it."] * cached
    return Table(f"{board.name}-leaderboard", f"Ranking: {board.title}", rows, records, PROSE, notes, hints)


def record(entry: Entry, first: Record) -> Record:
    result, (low, high) = entry.result, entry.interval or (None, None)
    own: Record = first | {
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
    # It comes twice: first for the columns' order, then to win over a metric of the same name.
    return {**own, **result.metrics, **speeds(entry), **own}


def units(board: Board, rows: Sequence[Mapping[str, str]]) -> str:
    """How to read the figures in these rows."""
    main = " ".join(row.get(heading(board.metric), "") for row in rows)
    sentences = {
        f"Rates are in percent{'; a lower FNIR is better' * lower_is_better(board.metric)}.": True,
        "± is the standard error over folds.": "±" in main,
        "sd is the spread between overlapping draws, not a standard error.": "sd" in main,
        f"The interval is that of {w.metric_name(board.metric)}, and resamples people.": any(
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


def caveats(board: Board) -> list[str]:
    """What holds for the board's figures in any table."""
    conditions = board.result.conditions
    remarks = {
        "Some runs have no digest of their source pictures. They are taken for other crops or frames of the "
        "same pictures, since they read the same place.": not proven([entry.run for entry in board.entries]),
        "The list names no people. Its intervals resample the sets of pictures that genuine pairs link, so "
        "they are too narrow if one person is in many such sets.": "people" in conditions.data
        and conditions.task == "verification",
        "Same-scene: gallery and probe come from one scene, which is far easier than another video.": (
            conditions.same_scene
        ),
    }
    return [remark for remark, applies in remarks.items() if applies]
