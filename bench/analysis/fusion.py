"""Joining runs on the same trials: a weighted sum of their standardised scores."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from .. import metrics
from ..contracts.indexed import Indexed, distinct
from ..contracts.method import Supervision
from ..contracts.result import Result
from ..contracts.scores import FoldScores, Shortlists, release
from ..errors import InputError
from ..metrics.verification import ranked_auc
from ..runner.provenance import provenance_now
from ..tasks.lookup import task_of
from .saved import Finished, ScoredFold, require_same_trials, save_run
from .scaling import Scaling

_MOST_TRIALS = 50_000
"""Of each class, from each fold."""
_LEAST_TRIALS = 10
_LEAST_GALLERY = 10
"""Fewer scores than this do not tell a probe's own scale."""
_LEAST_AUC = 0.6
"""Of a run that is to weigh as much as the others."""
_MOST_AUC_LOST = 0.25
"""By setting one fold's scores against the others'."""


@dataclass(frozen=True)
class Fuser:
    scalings: Sequence[Scaling]
    weights: NDArray[np.float64]
    bias: float
    threshold: float

    @classmethod
    def fit(cls, scores: NDArray[Any], same: NDArray[np.bool_], trained: Sequence[bool]) -> "Fuser":
        """Logistic regression on trials × runs, with the classes weighed alike. It gives log odds.

        The scores of a run that is `trained` on the folds come from models that saw the test fold. Its luck
        on them is its luck on the test fold too, so it gets a weight only if it does better than luck.
        """
        scalings = [Scaling.fit(column[same], column[~same]) for column in scores.T]
        columns = [scaling.exactly(column) for scaling, column in zip(scalings, scores.T, strict=True)]
        luck = 3 * np.sqrt((1 / same.sum() + 1 / (~same).sum()) / 12)
        for column, is_trained in zip(columns, trained, strict=True):
            if is_trained and abs(ranked_auc(*_ranked(column, same)) - 0.5) < luck:
                column[:] = 0
        model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(np.column_stack(columns), same)
        threshold = float(np.log((~same).sum() / same.sum()))
        return cls(scalings, model.coef_[0], float(model.intercept_[0]), threshold)

    def __call__(self, folds: Sequence[FoldScores]) -> NDArray[np.floating]:
        parts = (scaling(fold.scores) for fold, scaling in zip(folds, self.scalings, strict=True))
        return _summed(parts, self.weights)[0] + np.float32(self.bias)


def _ranked(scores: NDArray[Any], same: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[Any]]:
    return np.sort(scores[same]), np.sort(scores[~same])


def _summed(
    parts: Iterator[NDArray[Any]], weights: NDArray[Any]
) -> tuple[NDArray[np.floating], NDArray[Any]]:
    """The sum, and how many runs scored each trial. A run with no score for a trial says nothing about it."""
    total: Any = np.float32(0)
    scored_by: Any = np.uint8(0)
    for part, weight in zip(parts, weights.astype(np.float32), strict=True):
        scored_by = scored_by + ~np.isnan(part)
        total = total + weight * np.nan_to_num(part, copy=False)
    return np.where(scored_by, total, np.nan), scored_by


class _Trials(NamedTuple):
    scores: NDArray[Any]
    same: NDArray[np.bool_]
    people: NDArray[Any]

    @classmethod
    def of(cls, folds: Sequence[FoldScores]) -> "_Trials":
        """Some of one fold's trials, with each run's score."""
        first, rng = folds[0], np.random.default_rng(0)
        labels = first.labels.ravel()
        if labels.size < 10**7:
            impostors = np.flatnonzero(~labels)
        else:  # Nearly all are impostor trials, and listing them would take too much memory.
            impostors = np.unique(rng.integers(labels.size, size=_MOST_TRIALS))
        places = [rows[:: 1 + len(rows) // _MOST_TRIALS] for rows in (np.flatnonzero(labels), impostors)]
        at = np.unique(np.concatenate(places))
        scores = np.column_stack([fold.scores.ravel()[at] for fold in folds]).astype(np.float64)
        at, scores = at[kept := ~np.isnan(scores).any(axis=1)], scores[kept]
        rows = (at, at) if first.scores.ndim == 1 else np.unravel_index(at, first.scores.shape)
        sides = zip((first.probe_people, first.reference_people), rows, strict=True)
        people = np.array([list(Indexed.of(side)[row]) for side, row in sides], object)
        for fold in folds:
            release(fold.scores)
        return cls(scores, labels[at], people)


def fusers(results: Sequence[Result]) -> list[Fuser | None]:
    """Each fold's, from the other folds alone; `None` where those have too little.

    Overlapping draws repeat each other's trials, so there the trials of the fold's people are left out too.
    """
    trials = [_Trials.of(folds) for folds in zip(*(result.scores for result in results), strict=True)]
    trained = [r.conditions.supervision != "none" and not r.conditions.trained_on for r in results]
    found: list[Fuser | None] = []
    for number, fold in enumerate(results[0].scores):
        others: list[tuple[_Trials, Any]] = [(other, ...) for i, other in enumerate(trials) if i != number]
        if results[0].conditions.overlapping_folds:
            tested = {*distinct(fold.probe_people), *distinct(fold.reference_people)}
            barred = np.vectorize(tested.__contains__, [bool])
            others = [(other, ~barred(other.people).any(axis=0)) for other, _ in others]
        same = np.concatenate([np.empty(0, bool), *(other.same[kept] for other, kept in others)])
        if _are_enough(same):
            found.append(
                Fuser.fit(np.concatenate([other.scores[kept] for other, kept in others]), same, trained)
            )
        else:
            found.append(None)
    return found


def _are_enough(same: NDArray[np.bool_]) -> bool:
    return bool(min(same.sum(), (~same).sum()) >= _LEAST_TRIALS)


def _require_one_scale(run: Finished) -> None:
    """What is learned on some folds' scores must hold for the others'."""
    trials = [_Trials.of([fold]) for fold in run.result.scores]
    for fold, ours in zip(run.result.scores, trials, strict=True):
        scores = np.concatenate([other.scores[:, 0] for other in trials if other is not ours])
        same = np.concatenate([other.same for other in trials if other is not ours])
        if _are_enough(ours.same) and _are_enough(same):
            genuine, impostor = zip(_ranked(ours.scores[:, 0], ours.same), _ranked(scores, same), strict=True)
            within, across = (
                min(map(ranked_auc, genuine, impostor)),
                min(map(ranked_auc, genuine, impostor[::-1])),
            )
            if within > _LEAST_AUC and across < within - _MOST_AUC_LOST:
                raise InputError(
                    f"{run.folder}: the scores of fold {fold.fold} are on another scale than those of the "
                    "other folds, so weights that are learned there would not fit. Make the method's "
                    "scores use one scale in all folds"
                )


def _standardised(fold: FoldScores, open_set: bool) -> NDArray[Any]:
    """A search's scores on a standard scale. That takes no label.

    In an open set all probes share the scale, since low scores are all that tells a stranger.
    """
    scores = fold.scores.ravel()
    if scores.size > _MOST_TRIALS:
        scores = scores[np.random.default_rng(0).integers(scores.size, size=_MOST_TRIALS)]
    scores = scores[~np.isnan(scores)].astype(np.float64)
    scaling = Scaling.fit(scores) if scores.size else Scaling(0, 1)
    if open_set:
        return scaling(fold.scores)
    rows = np.ma.masked_invalid(fold.scores if scaling.is_ordinary else scaling(fold.scores))
    centred = rows - rows.mean(axis=1, keepdims=True)
    spread = rows.std(axis=1, keepdims=True) if rows.shape[1] >= _LEAST_GALLERY else centred.std()
    return np.asarray((centred / np.ma.where(spread > 0, spread, 1)).filled(np.nan))


def equally_weighted(folds: Sequence[FoldScores], open_set: bool) -> NDArray[np.floating]:
    """The runs that scored a trial stand in for those that did not."""
    total, scored_by = _summed((_standardised(fold, open_set) for fold in folds), np.ones(len(folds)))
    return np.asarray(total * (np.float32(len(folds)) / np.maximum(scored_by, 1)))


def _require_equal_weight(run: Finished, open_set: bool) -> None:
    """A run near chance would only add noise. A constant one adds nothing."""
    areas = []
    for fold in run.result.scores:
        scores, same, _ = _Trials.of([replace(fold, scores=_standardised(fold, open_set))])
        if (
            same.any()
            and not same.all()
            and np.fmin.reduce(fold.scores, None) < np.fmax.reduce(fold.scores, None)
        ):
            areas.append(metrics.auc(scores[:, 0], same))
        release(fold.scores)
    if areas and np.mean(areas) < _LEAST_AUC:
        raise InputError(
            f"{run.folder}: its scores are little better than chance (AUC {np.mean(areas):.0%}), and it "
            "would get the same weight as the other runs, because too few people are left outside each "
            "draw to learn weights on. Leave this run out"
        )


def fuse(runs: Sequence[Finished], name: str | None, command: str, results_dir: Path) -> Finished:
    require_same_trials(runs)
    for run in runs:
        if isinstance(run.result.scores[0], Shortlists):
            raise InputError(
                f"{run.folder}: a run with a large gallery keeps only each probe's best candidates, "
                "and fusion needs every run's score for every trial"
            )
    results = [run.result for run in runs]
    first, learnt = results[0], fusers(results)
    task = task_of(first)
    if not all(learnt) and task.compares_pairs:
        raise InputError(
            f"{runs[0].folder}: fusion is learned without the test fold, and the other folds have fewer than "
            f"{_LEAST_TRIALS} genuine or impostor pairs of other people. Run more folds"
        )
    open_set = task.false_accept_title is not None
    if all(learnt):
        for run in runs:
            _require_one_scale(run)
        if not all(fuser and fuser.weights.any() for fuser in learnt):
            raise InputError(
                f"{runs[0].folder}: none of the runs is clearly better than chance, so none has a weight"
            )
        note = "Each fold's normalisation and weights were learned on the other folds."
    else:
        for run in runs:
            _require_equal_weight(run, open_set)
        note = (
            "The runs' scores were standardised and given equal weights, because too few people are left "
            "outside each draw to learn weights on."
        )

    def folds() -> Iterator[ScoredFold]:
        for fuser, parts in zip(learnt, zip(*(r.scores for r in results), strict=True), strict=True):
            if fuser and all(learnt):
                weights = {f"weight_{i}": weight for i, weight in enumerate(fuser.weights.tolist(), 1)}
                threshold = fuser.threshold if task.ranking_metric(first).needs_threshold else None
                yield ScoredFold(replace(parts[0], scores=fuser(parts)), threshold, weights)
            else:
                yield ScoredFold(replace(parts[0], scores=equally_weighted(parts, open_set)))

    labels, every = [run.label for run in runs], [result.conditions for result in results]
    config = {key: first.provenance.config.get(key) for key in ("dataset", "protocol", "seed")}
    config["method"] = {"name": "fusion", "runs": [run.folder.name for run in runs]}
    probes = [result.provenance.config.get("probe") for result in results]
    if any(each != probes[0] for each in probes):
        raise InputError(f"{runs[0].folder}: the runs' probes were not degraded alike")
    config["probe"] = probes[0] or {}
    provenance = provenance_now(config, first.provenance.seed, command)
    levels = ("unknown", *get_args(Supervision))
    conditions = replace(
        first.conditions,
        scores_from="fused",
        source=next((each.source for each in every if each.source), ""),
        outside_data=any(each.outside_data for each in every),
        trained_on=next((each.trained_on for each in every if each.trained_on), None),
        supervision=max(
            ["pairs" if all(learnt) else "unknown", *(each.supervision for each in every)], key=levels.index
        ),
        preprocess=first.conditions.declared_preprocess,
        data={k: v for k, v in first.conditions.data.items() if all(each.data.get(k) == v for each in every)},
    )
    blank = Result(
        "finished",
        "fusion",
        first.dataset,
        first.protocol,
        main_metric=first.main_metric,
        notes=[f"A fusion of {', '.join(labels)}.", note],
        conditions=conditions,
        provenance=replace(
            provenance,
            data_fingerprint=first.provenance.data_fingerprint,
            directory=first.provenance.directory or os.getcwd(),
        ),
        name=name or " + ".join(labels),
    )
    return save_run(blank, folds(), sum(fold.scores.size for fold in first.scores), None, results_dir)
