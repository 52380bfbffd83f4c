"""Error against discard: how the rejected share of genuine pairs falls as the poorest are dropped."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .statistics import LEAST_PEOPLE, LEVEL

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
_RESAMPLES, _FEWEST_RESAMPLES, _RESAMPLED_PAIRS = 1000, 200, 30_000_000


class DiscardCurve(NamedTuple):
    """Each error holds from its share of discarded pairs up to the next."""

    discarded: Floats
    errors: Floats

    def area(self, up_to: float) -> float:
        return float(self.errors @ np.diff(np.minimum(self.discarded, up_to), append=up_to))


@dataclass(frozen=True, eq=False)
class GenuinePairs:
    """The arrays have shape (pairs,). `weights` say how many times each pair counts."""

    scores: Floats
    """NaN for a pair with no score, which is always rejected."""
    scales: NDArray[np.intp]
    """Pairs of one number share a threshold."""
    people: NDArray[np.intp]
    """Numbered from 0."""

    def rejected(self, share: float, weights: Floats | None = None) -> Flags:
        """At the highest threshold that rejects no more than this share of each scale's pairs."""
        found = np.isnan(self.scores)
        for rows, scores in self._rising:
            counts = np.arange(1, len(rows) + 1) if weights is None else np.cumsum(weights[rows])
            first_kept = min(counts.searchsorted(share * counts[-1] + 1e-9, "right"), len(rows) - 1)
            found[rows[: scores.searchsorted(scores[first_kept])]] = True
        return found

    @cached_property
    def _rising(self) -> list[tuple[NDArray[np.intp], Floats]]:
        """Each scale's rows and scores."""
        scores = np.where(np.isnan(self.scores), -np.inf, self.scores)
        order = np.lexsort((scores, self.scales))
        parts = np.split(order, np.flatnonzero(np.diff(self.scales[order])) + 1)
        return [(rows, scores[rows]) for rows in parts]


class DiscardOrder:
    """The order in which one measure discards the pairs: from the lowest quality, and ties together."""

    def __init__(self, qualities: NDArray[Any]) -> None:
        self._steps = np.unique(qualities, return_inverse=True)[1]

    def curve(self, rejected: Flags, weights: Floats | None = None) -> DiscardCurve:
        pairs = np.bincount(self._steps, weights)
        errors = np.bincount(
            self._steps[rejected], None if weights is None else weights[rejected], len(pairs)
        )
        left, errors_left = (np.cumsum(counts[::-1])[::-1] for counts in (pairs, errors))
        return DiscardCurve(1 - left / left[0], errors_left / np.maximum(left, 1))


def ideal_curve(rejected: Flags) -> DiscardCurve:
    """Of a measure that knows which pairs are rejected, and discards them first, one by one."""
    gone = np.arange(np.count_nonzero(rejected) + 1)
    return DiscardCurve(gone / len(rejected), gone[::-1] / np.maximum(len(rejected) - gone, 1))


def random_curve(rejected: Flags) -> DiscardCurve:
    """What discarding by chance gives on average."""
    return DiscardCurve(np.zeros(1), np.array([rejected.mean()]))


def area_intervals(
    pairs: GenuinePairs, orders: Mapping[str, DiscardOrder], share: float, up_to: float
) -> dict[str, tuple[float, float]]:
    """Each measure's percentile interval, by a bootstrap of people; none if they are too few.

    Each resample sets its own threshold. Its area is scaled to the run's starting error, since a resample
    that repeats a pair at the threshold starts lower, and its area would be smaller for that alone.
    """
    people, start = int(pairs.people.max()) + 1, pairs.rejected(share).mean()
    if people < LEAST_PEOPLE:
        return {}
    rng, areas = np.random.default_rng(0), []
    for _ in range(int(np.clip(_RESAMPLED_PAIRS // len(pairs.scores), _FEWEST_RESAMPLES, _RESAMPLES))):
        weights = np.bincount(rng.integers(people, size=people), minlength=people)[pairs.people].astype(float)
        rejected = pairs.rejected(share, weights)
        if errors := weights[rejected].sum():
            scale = start * weights.sum() / errors
            areas.append([scale * order.curve(rejected, weights).area(up_to) for order in orders.values()])
    if not areas:
        return {}
    lows, highs = np.quantile(areas, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0).tolist()
    return dict(zip(orders, zip(lows, highs, strict=True), strict=True))
