"""Fitting a method for verification, with a threshold from scores that it was not fitted on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import metrics
from ..errors import InputError
from ..method import NO_GROUP, TrainingSet
from .clips import subset
from .matching import score_pairs
from .model import Model, overrides

_TOO_FEW = (
    "Too few training people or clips to set a threshold: {}. Add more people with several clips, "
    "raise protocol.n_folds, or train on another data set with dataset@train=."
)


@dataclass(frozen=True)
class Validation:
    threshold: float
    figures: dict[str, float]
    notes: tuple[str, ...] = ()


def fit_and_validate(new_model: Callable[[], Model], train: TrainingSet) -> tuple[Model, Validation]:
    """Use the method's out-of-fold scores if it has them. If not, hold one group out of the fit."""
    model = new_model()
    grouped = train.groups != NO_GROUP
    if overrides(model.method, "validation_scores"):
        model.fit(train)
        with model.meter.stage("threshold"):
            answer = model.method.validation_scores()
        if answer is not None:
            scores = model.checked(
                "validation_scores", answer, grouped.shape, "one score a training pair", grouped
            )
            return model, _validation(np.where(grouped, scores, np.nan), train)
        del model
        model = new_model()

    held = _group_to_hold(train)
    model.fit(subset(train, _clips_outside(train, held)))
    scores = np.full(len(train.pairs), np.nan)
    scores[held] = _score(model, train, np.flatnonzero(held))
    note = "One group of training people was held out of each fit, to set the threshold."
    return model, _validation(scores, train, note)


def validate_unfitted(model: Model, train: TrainingSet, known: dict[tuple[str, str], float]) -> Validation:
    """A method that learns nothing has seen no pair, so all of them count. `known` is shared by folds."""
    keys = [(train.clips[a].key, train.clips[b].key) for a, b, _ in train.pairs]
    new = np.array([key not in known for key in keys], bool)
    # Groups share no clip, so going group by group bounds the memory at no cost.
    for group in np.unique(train.groups[new]):
        rows = np.flatnonzero(new & (train.groups == group))
        known.update(zip((keys[i] for i in rows), _score(model, train, rows).tolist(), strict=True))
    return _validation(np.array([known[key] for key in keys]), train)


def _score(model: Model, train: TrainingSet, rows: NDArray[np.intp]) -> NDArray[np.floating]:
    first, second = ([(train.clips[i],) for i in train.pairs[rows, side]] for side in (0, 1))
    return score_pairs(model, first, second, np.random.default_rng(train.seed)).scores


def _group_to_hold(train: TrainingSet) -> NDArray[np.bool_]:
    """The pairs of the group that has most of its rarer class."""
    members = [train.groups == group for group in np.unique(train.groups) if group != NO_GROUP]
    rarer = [np.bincount(train.pairs[rows, 2], minlength=2).min() for rows in members]
    if len(members) < 2 or not max(rarer):
        need = "it takes two groups of people, one of them with matched and mismatched pairs"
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


def _validation(scores: NDArray[np.floating], train: TrainingSet, *notes: str) -> Validation:
    scored = ~np.isnan(scores)
    scores, labels = scores[scored], train.pairs[scored, 2] == 1
    if labels.all() or not labels.any():
        raise InputError(_TOO_FEW.format("the validation pairs lack matched or mismatched ones"))
    # Pairs that sit out are mostly mismatched, so the classes are weighed as in the whole training set.
    threshold = metrics.choose_threshold(scores, labels, float(train.pairs[:, 2].mean()))
    figures = {
        "validation_accuracy": metrics.accuracy(scores, labels, threshold),
        "validation_auc": metrics.auc(scores, labels),
    }
    return Validation(threshold, figures, notes)
