"""Finished runs on disk, and runs that are made from scores alone."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..contracts.result import Result
from ..contracts.scores import FoldScores
from ..errors import InputError
from ..metrics import insightface
from ..plots.run import with_plots
from ..result_files import RESULT_FILE, ScoreKeeper, load_result, save_result
from ..result_files.finding import listed_name
from ..result_files.listed_trials import has_unknown_trials
from ..result_files.records import RunRecord, folder_name, write_command
from ..runner.measuring import measure, with_metrics
from ..tasks.base import Outcome
from ..tasks.lookup import UnknownTask, task_of


class Finished(NamedTuple):
    folder: Path
    result: Result

    @property
    def label(self) -> str:
        with suppress(InputError):
            if not self.result.name and RunRecord.load(self.folder):
                return listed_name(self.folder)
        return self.result.name or self.result.method


class ScoredFold(NamedTuple):
    scores: FoldScores
    threshold: float | None = None
    figures: Mapping[str, float] = {}


def finished(folder: Path) -> Finished:
    if not (folder / RESULT_FILE).is_file():
        raise InputError(f"{folder}: not a run's folder. Runs lie under RESULTS_DIR/runs")
    result = load_result(folder)
    if result.status != "finished":
        raise InputError(f"{folder}: the run was {result.status}, so it has no scores")
    try:
        task_of(result)
    except UnknownTask as error:
        raise UnknownTask(f"{folder}: {error}") from None
    return Finished(folder, result)


def refuse_footage(runs: Iterable[Finished], reason: str) -> None:
    for run in runs:
        if task_of(run.result).tracks_footage:
            raise InputError(f"{run.folder}: it is a run on uncut footage, {reason}")


def difference_in_trials(first: Result, second: Result) -> str | None:
    ours, theirs = first.conditions, second.conditions
    if ours.trials != theirs.trials or [f.fold for f in first.folds] != [f.fold for f in second.folds]:
        return "other trials"
    if ours.distractors_lost != theirs.distractors_lost:
        return "other distractors"
    return "other pictures" if ours.source and theirs.source and ours.source != theirs.source else None


def require_same_trials(runs: Sequence[Finished]) -> None:
    first, *others = runs
    for other in others:
        fault = difference_in_trials(first.result, other.result)
        if task_of(first.result).method_chooses_rows and not fault:
            rows = ([list(fold.probe_ids) for fold in run.result.scores] for run in (first, other))
            fault = "other frames" if next(rows) != next(rows) else None
        for run in (first, other):
            if fault and has_unknown_trials(run.result.conditions):
                raise InputError(
                    f"{run.folder}: nothing shows that its scores are of the other run's trials. Import "
                    "them with their data set, as in dataset=lfw, or from a file that names the pairs"
                )
        if fault:
            raise InputError(f"{other.folder}: it was run on {fault} than {first.folder.name}")


def save_run(
    blank: Result, folds: Iterable[ScoredFold], trials: int, false_rate: float | None, results_dir: Path
) -> Finished:
    """Measure the folds, and write a run's folder. See `with_metrics` for `false_rate`."""
    folder = results_dir / "runs" / folder_name(blank.method, blank.dataset, blank.protocol)
    task, measured = task_of(blank), []
    as_insightface = insightface.applies(blank.conditions.data, blank.conditions.splits)
    with ScoreKeeper(folder, trials) as keeper:
        for scores, threshold, figures in folds:
            try:
                measured.append(measure(task, Outcome(scores, threshold, as_insightface), keeper, figures))
            except ValueError as error:
                folder.rmdir()
                raise InputError(f"Fold {scores.fold} cannot be measured: {error}") from None
        result = with_metrics(blank, measured, false_rate)
        keeper.save(result)
    RunRecord(f"{result.name or result.method} / {result.dataset} / {result.protocol}").save(folder)
    write_command(folder, result.provenance.command)
    plotted = with_plots(result, folder)
    if plotted.notes != result.notes:
        with suppress(InputError):
            save_result(replace(plotted, scores=[]), folder)
    return Finished(folder, plotted)
