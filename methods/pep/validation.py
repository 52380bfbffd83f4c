"""Out-of-fold scores for the training pairs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bench import NO_GROUP, Skip, TrainingSet, map_threads

from ..common.arrays import Doubles, Indices

Mask = NDArray[np.bool_]


def clips_of(train: TrainingSet, pairs: Mask) -> Mask:
    """The clips of these pairs and, where identities are known, all other clips of their people."""
    people = np.arange(len(train.clips)) if train.identities is None else train.identities
    return np.isin(people, people[train.pairs[pairs, :2]])


def out_of_fold(
    groups: Indices, fit_and_score: Callable[[Mask, Mask], NDArray[np.floating]]
) -> Doubles | None:
    """Score each group's pairs by `fit_and_score(other groups, this group)`; `None` if there are too few."""
    held_out = [groups == group for group in np.unique(groups[groups != NO_GROUP])]
    if len(held_out) < 2:
        return None
    try:
        parts = map_threads(lambda held: fit_and_score(~held & (groups != NO_GROUP), held), held_out)
    except Skip:
        return None
    scores = np.full(len(groups), np.nan)
    for held, part in zip(held_out, parts, strict=True):
        scores[held] = part
    return scores
