"""A board's own tables: the ranking, the paired tests, each person's rate and each run's settings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from ..metrics import lower_is_better
from . import wording as w
from .boards import Board, Comparison, Entry, slug
from .labels import assignments, marks, varying
from .statistics import LEVEL, interval
from .tables import Record, Table

_BESIDE_THE_MAIN_METRIC = {
    "verification": ["auc", "eer", "tar_at_far_0.01"],
    "identification": ["rank_2", "rank_5", "rank_10"],
    "watchlist": ["fnir_at_fpir_0.01", "rank_1"],
    "frame_identification": ["frames_kept_share"],
}
_MAX_COMPARISONS_SHOWN = 28
_MAX_NOTE = 300


def extent(board: Board) -> str:
    """One sentence on the trials."""
    entry = board.entries[0]
    conditions, size = entry.result.conditions, entry.evidence.size
    folds = w.counted(len(entry.result.folds), "draw" if conditions.overlapping_folds else "fold")
    people = w.counted(entry.evidence.estimates[board.metric].people, "person", "people")
    if conditions.task == "verification":
        trials = w.counted(size["pairs_per_fold"], "pair")
    else:
        frames = entry.result.metrics.get("frames_total")
        probes = w.counted(frames, "probe frame") if frames else w.counted(size["probes_per_fold"], "probe")
        trials = f"{probes} against a gallery of {size['gallery_people']:,}"
    data = [f"{key}={value}" for key in conditions.data if (value := board.shared_condition(key))]
    sentence = f"{folds} of {trials}; {people} tested."
    return entry.run.public(f"{sentence} Data: {', '.join(data)}.") if data else sentence


def speeds(entry: Entry) -> dict[str, float | None]:
    """`None` where the cache did the work. The runner measures the two rates on uncached work only."""
    run, score = entry.run, entry.run.timing("score")
    return {
        "encode_ms_per_frame": run.timing("encode_ms_per_frame"),
        "match_ms_per_trial": run.timing("match_ms_per_trial"),
        "match_seconds_per_fold": None if score is None else score / len(run.result.folds),
    }


def leaderboard(board: Board, more_notes: Sequence[str]) -> Table:
    rows, records = zip(*(_standing(board, entry) for entry in board.entries), strict=True)
    direction = "; a lower FNIR is better" if lower_is_better(board.metric) else ""
    notes = [
        f"Rates are in percent{direction}. The interval is that of the first rate, and resamples people."
    ]
    if f"{board.metric}_se" in board.result.metrics:
        notes[0] += " ± is the standard error over folds."
    if f"{board.metric}_sd" in board.result.metrics:
        notes[0] += " sd is the spread between overlapping draws, not a standard error."
    if board.result.conditions.same_scene:
        notes.append(
            "Same-scene: gallery and probe come from one scene, which is far easier than another video."
        )
    if any(entry.rank is None for entry in board.entries):
        notes.append("A rate over key frames covers only the frames kept, so it has no rank.")
    if any("cached" in row.values() for row in rows):
        notes.append("Where the cache did the work there is no timing: run with cache=false to measure it.")
    if len({machine(entry) for entry in board.entries}) > 1:
        notes.append("The runs were timed on different machines.")
    title = f"Leaderboard: {board.title}"
    return Table(
        f"{board.name}-leaderboard",
        title,
        rows,
        records,
        ["Run", "Supervision", "Marks"],
        [*notes, *more_notes],
    )


def _standing(board: Board, entry: Entry) -> tuple[dict[str, str], Record]:
    result, speed = entry.result, speeds(entry)
    metrics, conditions = result.metrics, result.conditions
    low, high = interval(entry.evidence.estimates[board.metric])
    row = {
        "#": str(entry.rank or "–"),
        "Run": entry.label,
        w.metric_title(board.metric): w.with_spread(metrics, board.metric),
        w.INTERVAL: f"{w.percent(low)} to {w.percent(high)}",
    }
    for metric in _BESIDE_THE_MAIN_METRIC[conditions.task]:
        row.setdefault(w.metric_title(metric), w.percent(metrics.get(metric)))
    failures = any(other.result.metrics.get("failure_to_acquire") for other in board.entries)
    row[w.metric_title("failure_to_acquire")] = (
        w.percent(metrics.get("failure_to_acquire")) if failures else ""
    )
    for heading, metric in (("Right", "frames_right"), ("Wrong", "frames_wrong")):
        row[heading] = f"{metrics[metric]:,.0f}" if metric in metrics else ""
    row["Template"] = w.size(metrics.get("template_bytes"))
    timed = [("Encode a frame", "encode_ms_per_frame", 1e-3), ("One comparison", "match_ms_per_trial", 1e-3)]
    if conditions.task == "frame_identification":
        timed[1] = ("Match a fold", "match_seconds_per_fold", 1)
    for heading, key, unit in timed:
        value = speed[key]
        row[heading] = w.duration(value * unit) if value is not None else "cached" if result.cached else ""
    row |= {"Supervision": conditions.supervision, "Marks": ", ".join(marks(conditions))}
    record: Record = {
        "rank": entry.rank,
        "run": entry.label,
        "method": result.method,
        "preset": entry.run.preset,
        "dataset": result.dataset,
        "protocol": result.protocol,
        "splits": conditions.splits,
        "folds": len(result.folds),
        "supervision": conditions.supervision,
        "marks": row["Marks"],
        "main_metric": board.metric,
        "interval_low": low,
        "interval_high": high,
    }
    return row, {**record, **metrics, **speed}


def paired_tests(board: Board, comparisons: Sequence[Comparison]) -> list[Table]:
    tables = []
    for metric in dict.fromkeys(comparison.metric for comparison in comparisons):
        family = [comparison for comparison in comparisons if comparison.metric == metric]
        rows, records = zip(*map(_test, family), strict=True)
        notes = [
            "The difference is A less B, in points. Its interval resamples people and is not corrected; "
            f"the verdict is at {1 - LEVEL:.0%}, with Holm's correction for "
            f"{w.counted(len(family), 'comparison')}."
        ]
        title = f"Paired tests of {w.metric_title(metric)}: {board.title}"
        table = Table(
            f"{board.name}-paired-{slug(metric)}", title, rows, records, ["A", "B", "Verdict"], notes
        )
        if len(family) > _MAX_COMPARISONS_SHOWN:
            leading = [row for row in rows if row["A"] == rows[0]["A"]]
            table = replace(
                table, rows=leading, notes=[*notes, "Only the leader's are shown; the CSV file has all."]
            )
        tables.append(replace(table, folded=metric != board.metric))
    return tables


def _test(comparison: Comparison) -> tuple[dict[str, str], Record]:
    gap = comparison.difference
    first_is_better = (gap.value < 0) == lower_is_better(comparison.metric)
    verdict = f"{'A' if first_is_better else 'B'} is better"
    if comparison.adjusted_p > round(1 - LEVEL, 9):
        verdict = "no difference shown"
    row = {
        "A": comparison.first.label,
        "B": comparison.second.label,
        "Difference": w.points(gap.value),
        w.INTERVAL: f"{w.points(gap.low)} to {w.points(gap.high)}",
        "p": w.probability(gap.p),
        "Corrected p": w.probability(comparison.adjusted_p),
        "Verdict": verdict,
    }
    record: Record = {"a": row["A"], "b": row["B"], "metric": comparison.metric, "difference": gap.value}
    record |= {
        "interval_low": gap.low,
        "interval_high": gap.high,
        "p": gap.p,
        "holm_p": comparison.adjusted_p,
    }
    return row, record | {"verdict": verdict}


def per_person(board: Board) -> Table:
    rows: dict[str, dict[str, str]] = {}
    records: list[Record] = []
    for entry in board.entries:
        for person, (right, wrong) in entry.evidence.per_person.items():
            rows.setdefault(person, {"Person": person})[entry.label] = w.percent(right / (right + wrong))
            records.append({"run": entry.label, "person": person, "right": right, "wrong": wrong})
    title = f"Each person's frames identified, in percent: {board.title}"
    return Table(f"{board.name}-people", title, list(rows.values()), records, ["Person"], folded=True)


def machine(entry: Entry) -> str:
    hardware = entry.result.provenance.hardware
    cores = w.counted(hardware["cores"], "core") if "cores" in hardware else ""
    return ", ".join(filter(None, [str(hardware.get("processor", "")), cores]))


def settings(board: Board) -> Table:
    runs = [entry.run for entry in board.entries]
    differing = varying(runs)
    shared = [key for key in runs[0].settings if key not in differing and not key.startswith("method.")]
    rows = []
    for entry in board.entries:
        run, provenance = entry.run, entry.result.provenance
        rows.append(
            {
                "Run": entry.label,
                "Preset": run.preset or "",
                "Settings": assignments(run, [key for key in run.settings if key not in shared]),
                "Notes": " ".join(shorten(run.public(note), _MAX_NOTE) for note in entry.result.notes),
                "Date": provenance.started[:10],
                "Commit": (provenance.commit or "")[:8]
                + ("-dirty" * str(provenance.commit).endswith("dirty")),
            }
        )
    records: list[Record] = [
        {
            **{key.lower(): value for key, value in row.items()},
            "settings": assignments(entry.run, entry.run.settings),
            "machine": machine(entry),
            "folder": entry.run.folder.name,
        }
        for row, entry in zip(rows, board.entries, strict=True)
    ]
    notes = [f"In all runs: {assignments(runs[0], shared)}."] if shared else []
    if machines := sorted({machine(entry) for entry in board.entries} - {""}):
        notes.append(f"Timed on: {'; '.join(machines)}.")
    return Table(
        f"{board.name}-settings", f"Settings: {board.title}", rows, records, list(rows[0]), notes, True
    )
