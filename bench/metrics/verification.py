"""Metrics of same/different decisions. `scores` and `labels` have one shape; True labels a genuine pair."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Roc(NamedTuple):
    """Every operating point, from rejecting all (threshold +inf) to accepting all."""

    far: Floats
    tar: Floats
    thresholds: Floats


def correct(scores: ArrayLike, labels: ArrayLike, threshold: float) -> NDArray[np.bool_]:
    """Whether each trial is decided rightly by `score >= threshold`. NaN is always wrong."""
    values = np.asarray(scores, np.float64)
    return np.where(np.asarray(labels, bool), values >= threshold, values < threshold)


def accuracy(scores: ArrayLike, labels: ArrayLike, threshold: float) -> float:
    """The share of trials that are decided rightly."""
    return float(correct(scores, labels, threshold).mean())


class Ranked:
    """Each class's scores, sorted once. A NaN genuine trial is a rejection, and a NaN impostor left out."""

    def __init__(self, scores: ArrayLike, labels: ArrayLike) -> None:
        values, same = np.asarray(scores), np.asarray(labels, bool)
        values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
        scored = ~np.isnan(values)
        self.genuine, self.impostor = _sorted(values[same & scored]), _sorted(values[~same & scored])
        self.genuine_trials = int(np.count_nonzero(same))
        if not self.genuine_trials or not self.impostor.size:
            raise ValueError("an ROC needs a genuine trial and a scored impostor trial")

    def at(self, *scores: NDArray[np.floating]) -> Roc:
        """The operating points with these scores as thresholds."""
        levels = np.unique(np.concatenate([np.array([np.inf], self.impostor.dtype), *scores]))[::-1]
        far = (self.impostor.size - self.impostor.searchsorted(levels)) / self.impostor.size
        tar = (self.genuine.size - self.genuine.searchsorted(levels)) / self.genuine_trials
        return Roc(far, tar, levels.astype(np.float64))

    def corners(self) -> Roc:
        """The whole curve, without the points that lie along its level stretches."""
        above = self.impostor.searchsorted(self.genuine, "right")
        return self.at(self.genuine, self.impostor[above[above < self.impostor.size]], self.impostor[:1])

    def auc(self) -> float:
        return ranked_auc(self.genuine, self.impostor, self.genuine_trials)

    def eer(self) -> float:
        impostor, count = self.impostor, self.impostor.size

        def past(i: int) -> bool:
            far, tar, _ = self.at(impostor[i : i + 1])
            return bool(far[-1] <= 1 - tar[-1])

        crossing = bisect_left(range(count), True, key=past)
        far, tar, _ = self.at(self.genuine, impostor[max(crossing - 1, 0) : crossing + 1])
        frr, trials = 1 - tar, self.genuine_trials
        gaps = far - frr
        if self._few:
            # Two points can be equally close. bob.measure then takes the one that its running sums favour,
            # and summing the same way gives its figure.
            falling = np.cumsum(np.append(1, np.full(count, -1 / count)))
            rising = np.cumsum(np.append(0, np.full(trials, 1 / trials)))
            gaps = falling[np.rint((1 - far) * count).astype(int)] - rising[np.rint(frr * trials).astype(int)]
        closest = np.argmin(np.abs(gaps))
        return float((far[closest] + frr[closest]) / 2)

    def highest_rejected(self, far: float) -> np.floating:
        """The highest impostor score that a false-accept rate of at most `far` cannot accept."""
        count = self.impostor.size
        allowed = bisect_right(range(1, count + 1), far, key=lambda accepted: accepted / count)
        return self.impostor[-1 - allowed] if allowed < count else self.impostor.dtype.type(-np.inf)

    def tar_at_far(self, far: float) -> float | None:
        if 1 / self.impostor.size > far:
            return None
        rejected = self.genuine.searchsorted(self.highest_rejected(far), "right")
        return float((self.genuine.size - rejected) / self.genuine_trials)

    @property
    def _few(self) -> bool:
        return self.impostor.size <= 10**6


def ranked_auc(genuine: NDArray[np.floating], impostor: NDArray[np.floating], trials: int = 0) -> float:
    """The AUC of sorted scores with no NaN. `trials` counts the genuine ones, if some have no score."""
    beaten = impostor.searchsorted(genuine).sum() + impostor.searchsorted(genuine, "right").sum()
    return float(beaten / (2 * len(impostor) * (trials or len(genuine))))


def _sorted(scores: NDArray[np.floating]) -> NDArray[np.floating]:
    """Sort in place. Where OpenCV has a radix sort, that takes as little as a quarter of NumPy's time."""
    if scores.dtype == np.float32 and 10**6 < len(scores) < 10**8:
        import cv2

        if cv2.ipp.useIPP():
            return cv2.sort(scores[None], cv2.SORT_EVERY_ROW | cv2.SORT_ASCENDING, scores[None])[0]
    scores.sort()
    return scores


def roc(scores: ArrayLike, labels: ArrayLike) -> Roc:
    """The exact ROC. NaN is a rejection for the true-accept rate, and left out of the false-accept rate."""
    ranked = Ranked(scores, labels)
    return ranked.at(ranked.genuine, ranked.impostor)


def det(scores: ArrayLike, labels: ArrayLike) -> tuple[Floats, Floats]:
    """The false-accept and false-reject rates at every operating point."""
    far, tar, _ = roc(scores, labels)
    return far, 1 - tar


def auc(scores: ArrayLike, labels: ArrayLike) -> float:
    """The chance that a genuine trial outscores an impostor one; a tie counts half."""
    return Ranked(scores, labels).auc()


def eer(scores: ArrayLike, labels: ArrayLike) -> float:
    """The mean of the two error rates at the operating point where they are closest."""
    return Ranked(scores, labels).eer()


def tar_at_far(scores: ArrayLike, labels: ArrayLike, far: float) -> float | None:
    """The best true-accept rate at no more than `far`; `None` if one false accept would exceed `far`."""
    if np.all(np.asarray(labels, bool) | np.isnan(scores)):
        return None
    return Ranked(scores, labels).tar_at_far(far)


def thinned(x: Floats, y: Floats, points: int = 400) -> tuple[Floats, Floats]:
    """A step curve's corners or, if a figure cannot show them all, some on a linear and a log grid."""
    corners = np.append(True, np.diff(y) != 0)
    corners[-1] = True
    x, y = x[corners], y[corners]
    if len(x) <= points:
        return x, y
    grid = np.append(np.geomspace(x[x > x[0]][0], x[-1], points // 2), np.linspace(x[0], x[-1], points // 2))
    kept = np.unique(np.searchsorted(x, grid, side="right") - 1)
    return x[kept], y[kept]


def mean_step_curve(curves: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Average folds' (x, y) curves at every x where one steps. Each x rises from 0; draw it `steps-post`."""
    grid = np.unique(np.concatenate([x for x, _ in curves]))
    return grid, np.mean([y[np.searchsorted(x, grid, side="right") - 1] for x, y in curves], axis=0)
