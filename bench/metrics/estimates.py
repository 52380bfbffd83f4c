"""Rates as estimates over people, from the folds' scores.

The folds' outcomes are pooled, since a fold may hold only two people. Their scores are not: scales differ.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..contracts.indexed import Indexed
from ..contracts.scores import FoldScores, Shortlists, release
from .identification import ranks_in, top_scores
from .statistics import Estimate, Floats, Numbers, false_accept_influence, gallery_influence, jackknife
from .verification import Ranked, correct

Flags = NDArray[np.bool_]
Sides = list[tuple[Numbers, Indexed[str]]]
"""A fold's probes and references, each with the numbers of its people."""
_BLOCK_TRIALS = 2_000_000
_DISTRACTOR_GROUPS = 4096
"""More distractors than this are resampled in so many groups."""


@dataclass(frozen=True)
class Searches:
    """A fold's matrix, reduced to what its rates and curves need. The arrays have shape (probes,)."""

    people: Sequence[str]
    gallery: Sequence[str]
    mated: Flags
    ranks: Floats
    top_scores: Floats
    """The top score; NaN where it belongs to another person than a mated probe's own."""
    rivals: Sequence[str]
    """The other person with the highest score."""
    heads: NDArray[np.intp]
    """How many people each name in `gallery` stands for: one, unless it is a group of distractors."""

    @classmethod
    def of(cls, fold: FoldScores) -> Searches:
        mate_ranks = ranks_in(fold)
        tops, mated = top_scores(fold.scores, fold.labels, mate_ranks)
        heads = np.ones(len(fold.reference_people), np.intp)
        if isinstance(fold, Shortlists):
            sizes = np.bincount(np.arange(fold.distractors) % _DISTRACTOR_GROUPS)
            gallery = [*fold.reference_people, *(f"\0distractors {group}" for group in range(len(sizes)))]
            places, enrolled = fold.places[:, 1].clip(0), len(heads)
            places = np.where(places < enrolled, places, enrolled + (places - enrolled) % _DISTRACTOR_GROUPS)
            rivals = [gallery[place] for place in places.tolist()]
            return cls(fold.probe_people, gallery, mated, mate_ranks, tops, rivals, np.append(heads, sizes))
        blocks = (np.array_split(a, 1 + a.size // _BLOCK_TRIALS) for a in (fold.scores, fold.labels))
        best = (
            np.where(mate | np.isnan(s), -np.inf, s).argmax(axis=1) for s, mate in zip(*blocks, strict=True)
        )
        rivals = [fold.reference_people[column] for block in best for column in block.tolist()]
        release(fold.scores)
        return cls(fold.probe_people, fold.reference_people, mated, mate_ranks, tops, rivals, heads)


def share_estimate(people: Sequence[Sequence[str]], counted: Sequence[ArrayLike]) -> Estimate:
    """The mean over folds of the share of a fold's trials that are `counted`. Each trial is of one person."""
    count, (who,) = _numbered(people)
    flags = [np.asarray(fold, bool) for fold in counted]
    return jackknife(_weights([np.ones_like(fold) for fold in flags]), np.concatenate(flags), who, who, count)


def verification_estimates(folds: Sequence[FoldScores], thresholds: Sequence[float]) -> dict[str, Estimate]:
    people, (first, second) = _numbered([f.probe_people for f in folds], [f.reference_people for f in folds])
    same = np.concatenate([fold.labels for fold in folds])

    def estimate(weights: Floats, values: NDArray) -> Estimate:
        # A protocol fixes the numbers of genuine and impostor pairs, so each kind has its own mean.
        one, other = (jackknife(weights[k], values[k], first[k], second[k], people) for k in (same, ~same))
        return one + other

    found = {}
    if thresholds:
        right = [correct(f.scores, f.labels, t) for f, t in zip(folds, thresholds, strict=True)]
        found["accuracy"] = estimate(_weights([np.ones_like(f.labels) for f in folds]), np.concatenate(right))
    sides = _weights([f.labels for f in folds]) + _weights([~f.labels & ~np.isnan(f.scores) for f in folds])
    return found | {"auc": estimate(sides, np.concatenate([_placements(f) for f in folds]))}


@dataclass(frozen=True)
class Leeway:
    """The uncertainty of thresholds that were set on the tested trials: with other people they would move."""

    people: Sequence[str]
    """Everyone in the trials, in the order of the estimates' shifts."""
    cuts: NDArray
    """Shape (folds, 3): the highest rejected score at a stricter threshold, at the fold's, and at a laxer."""
    noise: Estimate
    """What that does to a rate of misses which rises by 1 from the laxer threshold to the stricter."""


@dataclass(frozen=True)
class FarCuts:
    """Where a fold's impostor scores are cut for a quarter of a FAR, for the FAR, and for four times it."""

    scores: list[np.floating]
    """The highest score that each cut rejects."""
    rates: Floats
    """The share of the impostor scores that reach each."""
    impostors: int

    @classmethod
    def of(cls, ranked: Ranked, far: float) -> FarCuts:
        scores = [ranked.highest_rejected(min(factor * far, 0.99)) for factor in (0.25, 1, 4)]
        impostors = ranked.impostor.size
        return cls(scores, 1 - ranked.impostor.searchsorted(scores) / impostors, impostors)


def far_leeway(folds: Sequence[FoldScores], cuts: Sequence[FarCuts]) -> Leeway:
    """Each false accept raises the threshold, and costs genuine pairs by the curve's slope.

    Of the impostor pairs, only those that reach the threshold are looked at one by one.
    """
    return _far_leeway(folds, cuts, *_numbered_sides(folds))


def _far_leeway(
    folds: Sequence[FoldScores], cuts: Sequence[FarCuts], people: list[str], numbered: list[Sides]
) -> Leeway:
    accepted, shares = [], np.zeros(len(people))
    for fold, sides, cut in zip(folds, numbered, cuts, strict=True):
        mates, near = np.flatnonzero(fold.labels), np.flatnonzero(fold.scores >= cut.scores[1])
        near = near[~fold.labels[near]]
        both = [number[side.rows[near]] for number, side in sides]
        accepted.append((np.full(len(near), 1 / cut.impostors / len(folds)), *both))
        for number, side in sides:
            mated = np.bincount(number[side.rows[mates]], minlength=len(people))
            trials = np.bincount(number, side.counts(), len(people)) - mated
            shares += trials / (len(fold.labels) - len(mates)) / len(folds)
        release(fold.scores)
    amounts, one, other = map(np.concatenate, zip(*accepted, strict=True))
    slope = _slope(*np.sum([cut.rates for cut in cuts], axis=0) / len(folds))
    noise = false_accept_influence(slope * amounts, one, other, shares)
    return Leeway(people, np.array([cut.scores for cut in cuts]), noise)


def fpir_leeway(folds: Sequence[Searches], fpir: float, reach: float) -> Leeway:
    """Each false positive raises the threshold, and costs misses by the curve's slope.

    The slope is taken between the FPIR divided by `reach` and the FPIR multiplied by it.
    """
    scored_non_mated = [~f.mated & ~np.isnan(f.top_scores) for f in folds]
    non_mated, scores = _weights(scored_non_mated), np.concatenate([fold.top_scores for fold in folds])
    tops = [np.sort(fold.top_scores[rows])[::-1] for fold, rows in zip(folds, scored_non_mated, strict=True)]
    rates = fpir / reach, fpir, reach * fpir
    cuts = np.array([[t[np.count_nonzero(np.arange(1, len(t)) / len(t) <= r)] for r in rates] for t in tops])
    reached = scores >= _for_each_probe(folds, cuts)
    costs = _slope(*(reached @ non_mated)) * reached[1]
    people = sorted(set().union(*(side for fold in folds for side in (fold.people, fold.gallery))))
    return Leeway(people, cuts, replace(_search_rate(folds, non_mated, costs, costs), value=0))


def _slope(low: float, at: float, high: float) -> float:
    """At the false rate `at`, of a curve that rises by 1 from `low` to `high`, straight on a log axis."""
    return float(1 / at / np.log(high / low)) if high > low else 0.0


def _for_each_probe(folds: Sequence[Searches], cuts: NDArray) -> NDArray:
    return np.repeat(cuts, [len(fold.top_scores) for fold in folds], axis=0).T


def _numbered_sides(folds: Sequence[FoldScores]) -> tuple[list[str], list[Sides]]:
    names = [(Indexed.of(fold.probe_people), Indexed.of(fold.reference_people)) for fold in folds]
    number = _numbers_of(side.items for sides in names for side in sides)
    numbered = [
        [(np.fromiter(map(number.__getitem__, side.items), np.int32), side) for side in sides]
        for sides in names
    ]
    return list(number), numbered


def tar_estimate(folds: Sequence[FoldScores], cuts: Sequence[FarCuts]) -> Estimate:
    """TAR at a FAR, with the leeway of its thresholds."""
    people, numbered = _numbered_sides(folds)
    leeway, genuine = _far_leeway(folds, cuts, people, numbered), []
    for fold, sides, levels in zip(folds, numbered, leeway.cuts, strict=True):
        mates = np.flatnonzero(fold.labels)
        both = [number[side.rows[mates]] for number, side in sides]
        accepted = fold.scores[mates, None] > levels
        genuine.append((np.full(len(mates), 1 / len(mates) / len(folds)), accepted, *both))
        release(fold.scores)
    weights, accepted, first, second = map(np.concatenate, zip(*genuine, strict=True))
    fewest, _, most = weights @ accepted
    total = jackknife(weights, accepted[:, 1], first, second, len(leeway.people))
    return replace(total - leeway.noise * (most - fewest), people=len(np.unique(first)))


def _placements(fold: FoldScores) -> Floats:
    """Each pair's share of the other kind that it beats (DeLong et al. 1988).

    Either kind's mean is the fold's AUC. Half of that is taken off, so that the two count it once.
    """
    scores, placed = np.fmax(fold.scores, -np.inf), np.zeros(len(fold.scores))
    genuine, impostor = fold.labels, ~fold.labels & ~np.isnan(fold.scores)
    for rows, others, sign in ((genuine, impostor, 1), (impostor, genuine, -1)):
        ours, theirs = sign * scores[rows], np.sort(sign * scores[others])
        placed[rows] = (theirs.searchsorted(ours) + theirs.searchsorted(ours, "right")) / (2 * len(theirs))
    return placed - placed[genuine].mean() / 2


def rank_1_estimate(folds: Sequence[Searches]) -> Estimate:
    found = np.concatenate([fold.ranks for fold in folds])
    return _search_rate(folds, _weights([f.mated for f in folds]), found == 1, np.where(found == 2, -1.0, 0))


def fnir_estimate(folds: Sequence[Searches], fpir: float) -> Estimate:
    """FNIR at an FPIR, with the leeway of its thresholds."""
    # One draw's few scores near the threshold give an unsteady slope, so it is taken over a longer stretch.
    # Several draws average theirs, and there the longer stretch makes paired tests too ready.
    reach = 4 if len(folds) == 1 else 2
    leeway, mated = fpir_leeway(folds, fpir, reach), _weights([f.mated for f in folds])
    scores = np.concatenate([fold.top_scores for fold in folds])
    strict, cut, lax = _for_each_probe(folds, leeway.cuts)
    total = _search_rate(folds, mated, ~(scores > cut), 0)
    total += leeway.noise * (mated @ ((scores > lax) & (scores <= strict)))
    return replace(total, people=len(set().union(*(fold.people for fold in folds))))


def _search_rate(
    folds: Sequence[Searches], weights: Floats, values: NDArray, caused: NDArray | int
) -> Estimate:
    """The weighted sum of the probes' values, of which their rivals `caused` some."""
    sides = [f.people for f in folds], [f.rivals for f in folds], [f.gallery for f in folds]
    people, (who, rivals, enrolled) = _numbered(*sides)
    shares = np.bincount(enrolled, _weights([f.heads for f in folds]), people)
    total = jackknife(weights, values, who, who, people) + gallery_influence(
        weights * caused, who, rivals, shares
    )
    return replace(total, people=len(np.unique(who[weights > 0])))


def _weights(counted: Sequence[NDArray]) -> Floats:
    """What each trial weighs in the mean over folds of the mean over a fold's counted trials."""
    return np.concatenate([flags / (flags.sum() * len(counted)) for flags in counted])


def _numbers_of(lists: Iterable[Sequence[str]]) -> dict[str, int]:
    """A person has one number in all folds, so that overlapping draws do not pass for new people."""
    # Names often come in order, which a set would lose, and which makes them quick to sort.
    return {person: index for index, person in enumerate(sorted(dict.fromkeys(chain(*lists))))}


def _numbered(*sides: Sequence[Sequence[str]]) -> tuple[int, list[Numbers]]:
    number = _numbers_of(chain(*sides))
    return len(number), [np.fromiter(map(number.__getitem__, chain(*side)), np.int32) for side in sides]
