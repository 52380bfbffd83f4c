"""Fitting a method for verification, with a threshold from scores that it was not fitted on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import metrics
from ..contracts.method import NO_GROUP, TrainingSet, overrides
from ..errors import InputError
from ..tasks.matching import score_pairs
from .calls import Calls
from .clips import subset

_TOO_FEW = (
    "Too few training people or clips to set a threshold: {}. Add more people with several clips, "
    "raise protocol.n_folds, or train on another data set with dataset@train=."
)


@dataclass(frozen=True)
class Threshold:
    value: float
    figures: dict[str, float]
    notes: tuple[str, ...] = ()


def fit_with_threshold(fresh: Callable[[], Calls], train: TrainingSet) -> tuple[Calls, Threshold]:
    """Use the method's out-of-fold scores if it has them. If not, hold one group out of the fit."""
    calls = fresh()
    grouped = train.groups != NO_GROUP
    if overrides(calls.method, "validation_scores"):
        calls.fit(train)
        with calls.meter.stage("threshold"):
            answer = calls.method.validation_scores()
        if answer is not None:
            scores = calls.checked(
                "validation_scores", answer, grouped.shape, "one score a training pair", grouped
            )
            return calls, _threshold(np.where(grouped, scores, np.nan), train)
        del calls
        calls = fresh()

    held = _group_to_hold(train)
    calls.fit(subset(train, _clips_outside(train, held)))
    scores = np.full(len(train.pairs), np.nan)
    scores[held] = _score(calls, train, np.flatnonzero(held))
    note = "In each fold, some training people were held out of fitting and used to set the threshold."
    return calls, _threshold(scores, train, note)


class ThresholdsWithoutFit:
    """A method that learns nothing has seen no pair, so all of them count. The folds share their scores."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        """Of the clips, by their keys."""
        self._pairs, self._scores = np.empty(0, np.int64), np.empty(0)
        """A pair is the numbers of its two clips in one. They are in rising order."""

    def of(self, calls: Calls, train: TrainingSet) -> Threshold:
        numbers = np.array(
            [self._numbers.setdefault(c.key, len(self._numbers)) for c in train.clips], np.int64
        )
        pairs = numbers[train.pairs[:, 0]] << 32 | numbers[train.pairs[:, 1]]
        new = ~np.isin(pairs, self._pairs)
        known, scores = [self._pairs], [self._scores]
        # Groups share no clip, so going group by group bounds the memory at no cost.
        for group in np.unique(train.groups[new]):
            rows = np.flatnonzero(new & (train.groups == group))
            known.append(pairs[rows])
            scores.append(_score(calls, train, rows).astype(np.float64))
        self._pairs, places = np.unique(np.concatenate(known), return_index=True)
        self._scores = np.concatenate(scores)[places]
        return _threshold(self._scores[self._pairs.searchsorted(pairs)], train)


def _score(calls: Calls, train: TrainingSet, rows: NDArray[np.intp]) -> NDArray[np.floating]:
    first, second = ([(train.clips[i],) for i in train.pairs[rows, side]] for side in (0, 1))
    return score_pairs(calls, first, second, np.random.default_rng(train.seed)).scores


def _group_to_hold(train: TrainingSet) -> NDArray[np.bool_]:
    """The pairs of the group that has most of its rarer class."""
    members = [train.groups == group for group in np.unique(train.groups) if group != NO_GROUP]
    rarer = [np.bincount(train.pairs[rows, 2], minlength=2).min() for rows in members]
    if len(members) < 2 or not max(rarer):
        need = "it needs two groups of people, one of them with genuine and impostor pairs"
        raise InputError(_TOO_FEW.format(need))
    return members[int(np.argmax(rarer))]


def _clips_outside(train: TrainingSet, held: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The clips that are not of the held group's people, as far as the labels tell."""
    out = np.zeros(len(train.clips), bool)
    out[train.pairs[held, :2]] = True
    if train.identities is not None:
        out = np.isin(train.identities, train.identities[out])
    # A clip that appears only in pairs without a group may be of anyone.
    placed = np.zeros(len(train.clips), bool)
    placed[train.pairs[train.groups != NO_GROUP, :2]] = True
    return np.flatnonzero(~out if train.identities is not None else placed & ~out)


def _threshold(scores: NDArray[np.floating], train: TrainingSet, *notes: str) -> Threshold:
    scored = ~np.isnan(scores)
    scores, labels = scores[scored], train.pairs[scored, 2] == 1
    if labels.all() or not labels.any():
        raise InputError(_TOO_FEW.format("the validation pairs lack genuine or impostor ones"))
    # Pairs that sit out are mostly impostor, so the classes are weighed as in the whole training set.
    threshold = metrics.choose_threshold(scores, labels, float(train.pairs[:, 2].mean()))
    figures = {
        "validation_accuracy": metrics.accuracy(scores, labels, threshold),
        "validation_auc": metrics.auc(scores, labels),
    }
    return Threshold(threshold, figures, notes)
