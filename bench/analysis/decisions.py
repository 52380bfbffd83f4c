"""From scores to decisions: each fold's threshold, and the trials that it decides wrongly."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import metrics
from ..contracts.result import Result
from ..contracts.scores import FoldScores, release
from ..errors import InputError
from ..metrics.identification import top_scores
from ..tasks.lookup import task_of

FALSE_ACCEPT, FALSE_REJECT, MISIDENTIFIED, NO_SCORE = KINDS = (
    "false accept",
    "false reject",
    "misidentified",
    "no score",
)
_MOST_ERRORS = 2_000_000
_FAR_FOR_FEW_PAIRS = 0.1


@dataclass(frozen=True)
class OperatingPoint:
    thresholds: list[float]
    """One a fold. A search that rejects nobody has minus infinity."""
    meaning: str
    trained: bool = False
    """Whether they are the run's own, by which its accuracy was measured."""
    rate: float | None = None
    """The false rate that they were set by, on the run's own trials."""


class Mistake(NamedTuple):
    kind: str
    fold: int
    probe: str
    probe_person: str
    reference: str
    """In a search, the best match."""
    reference_person: str
    score: float
    threshold: float
    mate: str = ""
    mate_score: float = np.nan
    rank: float = np.nan


def operating_point(
    result: Result, far: float | None = None, threshold: float | None = None
) -> OperatingPoint:
    """By default, the one behind the run's main metric."""
    task = task_of(result)
    main = task.ranking_metric(result)
    if task.false_accept_title is None and (far, threshold) != (None, None):
        raise InputError(
            f"--far and --threshold do not apply to protocol={result.protocol}, which always picks the best "
            "match and so has no threshold"
        )
    if threshold is not None:
        return OperatingPoint([threshold] * len(result.folds), f"The threshold is {threshold:g}.")
    if far is None and main.needs_threshold:
        trained = [float(fold.threshold or 0) for fold in result.folds]
        return OperatingPoint(
            trained, "Each fold's threshold was chosen on its training pairs.", trained=True
        )
    far = far or main.false_rate
    if far is None and task.compares_pairs:
        far = _FAR_FOR_FEW_PAIRS
    if far is None:
        return OperatingPoint(
            [-np.inf] * len(result.folds),
            "A probe counts as correct if the right person has the highest score.",
        )
    found = []
    for fold in result.scores:
        ranked = metrics.Ranked(*task.thresholded(fold))
        if 1 / ranked.impostor.size > far:
            raise InputError(
                f"--far {far:g}: fold {fold.fold} has {ranked.impostor.size:,} impostor trials, which is "
                "too few to measure that rate. Give a higher one"
            )
        found.append(float(np.nextafter(np.float64(ranked.highest_rejected(far)), np.inf)))
        release(fold.scores)
    rate = metrics.false_rate_title(task.false_accept_title or "FAR", far)
    return OperatingPoint(
        found, f"Each fold's threshold is set to give {rate} over all its trials.", rate=far
    )


def mistakes(result: Result, point: OperatingPoint) -> list[Mistake]:
    found: list[Mistake] = []
    pairs = task_of(result).compares_pairs
    for fold, threshold in zip(result.scores, point.thresholds, strict=True):
        for mistake in _of_pairs(fold, threshold, point.trained) if pairs else _of_searches(fold, threshold):
            found.append(mistake)
            if len(found) > _MOST_ERRORS:
                raise InputError(f"There are over {_MOST_ERRORS:,} errors to list. Give a lower --far")
        release(fold.scores)
    return found


def _of_pairs(fold: FoldScores, threshold: float, unscored_are_wrong: bool) -> Iterator[Mistake]:
    """An impostor pair with no score is wrong in an accuracy, and left out of a false-accept rate."""
    wrong = (fold.scores >= np.float64(threshold)) != fold.labels
    if unscored_are_wrong:
        wrong |= np.isnan(fold.scores)
    for i in np.flatnonzero(wrong)[: _MOST_ERRORS + 1].tolist():
        score = float(fold.scores[i])
        kind = NO_SCORE if np.isnan(score) else FALSE_REJECT if fold.labels[i] else FALSE_ACCEPT
        names = fold.probe_ids[i], fold.probe_people[i], fold.reference_ids[i], fold.reference_people[i]
        yield Mistake(kind, fold.fold, *names, score, threshold)


def _of_searches(fold: FoldScores, threshold: float) -> Iterator[Mistake]:
    (tops, mated), ranks = top_scores(fold.scores, fold.labels), metrics.ranks_in(fold)
    for i in np.flatnonzero((tops >= threshold) != mated).tolist():
        scores, mate = np.nan_to_num(fold.scores[i], nan=-np.inf), int(fold.labels[i].argmax())
        best = int(np.lexsort((fold.labels[i], -scores))[0])  # As in the ranks, the mate loses a tie.
        names = fold.probe_ids[i], fold.probe_people[i], *fold.reference_at(i, best)
        found = Mistake(FALSE_ACCEPT, fold.fold, *names, float(fold.scores[i, best]), threshold)
        if mated[i]:
            kind = FALSE_REJECT if ranks[i] == 1 else NO_SCORE if np.isinf(ranks[i]) else MISIDENTIFIED
            mate_score = float(fold.scores[i, mate])
            found = found._replace(
                kind=kind, mate=fold.reference_at(i, mate)[0], mate_score=mate_score, rank=float(ranks[i])
            )
        yield found
