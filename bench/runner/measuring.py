"""From scores to a result's metrics, whether a method gave the scores or they were imported or fused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from ..contracts.result import FoldResult, Result
from ..contracts.scores import FoldScores
from ..errors import InputError
from ..result_files import ScoreKeeper
from ..tasks.base import Outcome, Task
from ..tasks.lookup import task_of

_POOR_THRESHOLD, _POOR_THRESHOLD_PAIRS = 0.05, 20
"""How much accuracy a threshold must cost for a note: as a share of the pairs, and as their number."""


@dataclass(frozen=True)
class Measured:
    result: FoldResult
    scores: FoldScores
    notes: Sequence[str] = ()


def measure(
    task: Task,
    outcome: Outcome,
    keeper: ScoreKeeper,
    figures: Mapping[str, float],
    notes: Sequence[str] = (),
) -> Measured:
    """`figures` and `notes` came with the fold's scores, from the method or from the scoring."""
    metrics, notes = task.measure(outcome), [*notes, *task.remarks(outcome)]
    for name, value in figures.items():
        if name in metrics or task.metric(name).is_rate or task.is_spread(name):
            notes.append(
                f"The figure {name} is left out, because the task has a metric of that name. Give it "
                "another name."
            )
        else:
            metrics[name] = value
    scores = keeper.keep(outcome.trials)
    return Measured(FoldResult(scores.fold, metrics, outcome.threshold, scores.scores.size), scores, notes)


def with_metrics(blank: Result, folds: Sequence[Measured], false_rate: float | None) -> Result:
    """The finished result. It ranks by `blank.main_metric` if that is set, and else as its task chooses."""
    task = task_of(blank)
    means = task.average([f.result.metrics for f in folds], overlapping=blank.conditions.overlapping_folds)
    main = blank.main_metric or task.main_metric(means, false_rate)
    is_sound = task.metric(main).is_rate and 0 <= means.get(main, -1) <= 1 if main else task.tracks_footage
    if not is_sound:
        raise InputError(
            f"the task {task.name} ranks by {main}, so that must be a rate in its `definitions`, and its "
            "`metrics` must give it for every fold, from 0 to 1"
        )
    notes = [note for fold in folds for note in fold.notes]
    result = replace(
        blank,
        status="finished",
        metrics=means,
        main_metric=main,
        folds=[fold.result for fold in folds],
        notes=[*blank.notes, *notes, *(task.notes(main) if main else ())],
        scores=[fold.scores for fold in folds],
    )
    return replace(result, notes=[*result.notes, *_notes_on_threshold(result)])


def _notes_on_threshold(result: Result) -> list[str]:
    if not {"accuracy", "eer"} <= result.metrics.keys():
        return []
    accuracy = result.metrics["accuracy"]
    possible = fmean(map(_accuracy_at_eer, result.folds, result.scores))
    pairs = sum(fold.scores.size for fold in result.scores)
    if possible - accuracy < max(_POOR_THRESHOLD, _POOR_THRESHOLD_PAIRS / pairs):
        return []
    return [
        f"The threshold was chosen on other pairs, and fits the test pairs badly: accuracy is "
        f"{accuracy:.1%}, and would be {possible:.1%} at each fold's threshold of the EER. AUC and EER need "
        "no threshold."
    ]


def _accuracy_at_eer(fold: FoldResult, trials: FoldScores) -> float:
    """The EER leaves out the impostor pairs that have no score, and accuracy counts them as wrong."""
    left_out = np.isnan(trials.scores) & ~np.asarray(trials.labels, bool)
    return (1 - fold.metrics.get("eer", 1)) * (1 - float(left_out.mean()))
