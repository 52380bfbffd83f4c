"""Each task's rates as estimates over people, from the folds' scores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from .. import metrics
from ..scores import FoldScores, release
from .statistics import Estimate, Stratum, bootstrap, jackknife


@dataclass(frozen=True)
class Searches:
    """A fold's matrix, reduced to what its rates and curves need. The arrays have shape (probes,)."""

    people: Sequence[str]
    mated: NDArray[np.bool_]
    ranks: NDArray[np.float64]
    alarms: NDArray[np.float64]
    """The top score; NaN where it belongs to another person than a mated probe's own."""

    @classmethod
    def of(cls, fold: FoldScores) -> Searches:
        mated, ranks = np.asarray(fold.labels.any(axis=1)), metrics.ranks(fold.scores, fold.labels)
        top = np.fmax.reduce(fold.scores, axis=1).astype(np.float64)
        release(fold.scores)
        return cls(fold.probe_people, mated, ranks, np.where(mated & (ranks > 1), np.nan, top))


def verification_estimates(folds: Sequence[FoldScores], thresholds: Sequence[float]) -> dict[str, Estimate]:
    """Accuracy and AUC. Matched and mismatched pairs are strata, since a protocol fixes their numbers."""
    people, numbers = _numbered([side for f in folds for side in (f.probe_people, f.reference_people)])
    accuracy, auc = [], []
    for fold, threshold, first, second in zip(folds, thresholds, numbers[::2], numbers[1::2], strict=True):
        right = metrics.correct(fold.scores, fold.labels, threshold).astype(np.float64)
        for rows in (fold.labels, ~fold.labels):
            accuracy.append(Stratum(rows.mean() / len(folds), right[rows], first[rows], second[rows]))
        # The AUC is the mean of either side's placements among the other's (DeLong et al. 1988).
        matched, mismatched = fold.labels, ~fold.labels & ~np.isnan(fold.scores)
        scores = np.where(np.isnan(fold.scores), -np.inf, fold.scores)
        for rows, others, sign in ((matched, mismatched, 1), (mismatched, matched, -1)):
            placements = _share_below(sign * scores[rows], sign * scores[others])
            auc.append(Stratum(1 / len(folds), placements, first[rows], second[rows]))
    return {
        "accuracy": jackknife(_total(accuracy), accuracy, people),
        "auc": jackknife(_total(auc) / 2, auc, people),
    }


def rank_1_estimate(folds: Sequence[Searches]) -> Estimate:
    people, numbers = _numbered([fold.people for fold in folds])
    strata = [
        Stratum(1 / len(folds), (f.ranks[f.mated] == 1).astype(np.float64), who[f.mated], who[f.mated])
        for f, who in zip(folds, numbers, strict=True)
    ]
    return jackknife(_total(strata), strata, people)


def fnir_estimate(folds: Sequence[Searches], fpir: float) -> Estimate:
    """FNIR at an FPIR. The strangers set the threshold, so each resample sets it anew."""
    people, numbers = _numbered([fold.people for fold in folds])
    rates = [_weighted_fnir(fold, who, fpir) for fold, who in zip(folds, numbers, strict=True)]
    return bootstrap(lambda weights: sum(rate(weights) for rate in rates) / len(rates), people)


def _weighted_fnir(
    fold: Searches, who: NDArray[np.intp], fpir: float
) -> Callable[[NDArray[np.float64]], float]:
    order = np.argsort(-fold.alarms, kind="stable")  # NaN sorts last
    alarms, mated, who = fold.alarms[order], fold.mated[order], who[order]
    strangers = ~mated & ~np.isnan(alarms)
    stranger_people, mated_people = who[strangers], who[mated]
    # How many mated probes are found by a threshold just above each stranger.
    found = np.searchsorted(-alarms[mated], -alarms[strangers])

    def rate(weights: NDArray[np.float64]) -> float:
        alarmed = weights[stranger_people].cumsum()
        first_silenced = np.searchsorted(alarmed / alarmed[-1], fpir, side="right")
        probes = weights[mated_people]
        return float(1 - probes[: found[first_silenced]].sum() / probes.sum())

    return rate


def _numbered(lists: Sequence[Sequence[str]]) -> tuple[int, list[NDArray[np.intp]]]:
    """A person has one number in all folds, so that overlapping draws do not pass for new people."""
    number = {person: index for index, person in enumerate(sorted(set(chain.from_iterable(lists))))}
    return len(number), [np.array([number[person] for person in people], np.intp) for people in lists]


def _share_below(values: NDArray[np.floating], others: NDArray[np.floating]) -> NDArray[np.float64]:
    others = np.sort(others)
    return (np.searchsorted(others, values) + np.searchsorted(others, values, side="right")) / (
        2 * len(others)
    )


def _total(strata: Sequence[Stratum]) -> float:
    return float(sum(stratum.weight * stratum.values.mean() for stratum in strata))
