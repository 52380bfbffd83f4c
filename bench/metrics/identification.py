"""Metrics of searches. `scores` and `labels` are probes × references; True labels a probe's mate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..contracts.scores import FoldScores, Shortlists
from .verification import Floats, roc, tar_at_far

_BLOCK_TRIALS = 2_000_000


class FnirCurve(NamedTuple):
    """Every operating point of a watchlist, from rejecting every probe (threshold +inf) downwards."""

    fpir: Floats
    fnir: Floats
    thresholds: Floats


def ranks(scores: ArrayLike, labels: ArrayLike) -> Floats:
    """Each probe's rank, from 1. Ties count against it; a probe with no scored mate has rank +inf."""
    values, mates = np.asarray(scores), np.asarray(labels, bool)
    result = np.empty(len(values))
    rows = max(1, _BLOCK_TRIALS // values.shape[1])
    for start in range(0, len(values), rows):
        block, mate = values[start : start + rows], mates[start : start + rows]
        best = np.fmax.reduce(np.where(mate, block, np.nan), axis=1)
        ahead = np.count_nonzero((block >= best[:, None]) & ~mate, axis=1)
        result[start : start + rows] = np.where(np.isnan(best), np.inf, ahead + 1)
    return result


def ranks_in(fold: FoldScores) -> Floats:
    """`ranks` of a fold's probes. A mate may rank far below the end of a shortlist."""
    return fold.ranks if isinstance(fold, Shortlists) else ranks(fold.scores, fold.labels)


def cmc(scores: ArrayLike, labels: ArrayLike) -> Floats:
    """The share of the probes with a mate whose rank is at most 1, 2, … up to the gallery's size."""
    mates = np.asarray(labels, bool)
    return cmc_of_ranks(ranks(scores, mates)[mates.any(axis=1)], mates.shape[1])


def cmc_of_ranks(mated_ranks: Floats, last_rank: int) -> Floats:
    if not mated_ranks.size:
        raise ValueError("a CMC needs a probe whose person is in the gallery")
    return np.searchsorted(np.sort(mated_ranks), np.arange(1, last_rank + 1), side="right") / mated_ranks.size


def fnir_curve(scores: ArrayLike, labels: ArrayLike) -> FnirCurve:
    """The exact open-set curve. A mated probe is found if its mate is at rank 1 and reaches the threshold."""
    fpir, found, thresholds = roc(*top_scores(scores, labels))
    return FnirCurve(fpir, 1 - found, thresholds)


def fnir_at_fpir(scores: ArrayLike, labels: ArrayLike, fpir: float) -> float | None:
    """The lowest miss rate at no more than `fpir`; `None` if one false positive would exceed `fpir`."""
    found = tar_at_far(*top_scores(scores, labels), fpir)
    return None if found is None else 1 - found


def top_scores(
    scores: ArrayLike, labels: ArrayLike, known_ranks: Floats | None = None
) -> tuple[Floats, NDArray[np.bool_]]:
    """Each probe's top score, NaN where that is not its mate's, and whether it has a mate."""
    mated = np.asarray(np.asarray(labels, bool).any(axis=1))
    top = np.fmax.reduce(np.asarray(scores), axis=1).astype(np.float64)
    found = ranks(scores, labels) if known_ranks is None else known_ranks
    return np.where(mated & (found > 1), np.nan, top), mated
