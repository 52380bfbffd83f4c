"""Bringing a run's scores, of whatever scale and shape, to one on which runs can be added."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

Floats = NDArray[np.float64]
_HEAVY = 3
"""A deviation this many times what the quartiles imply is that of a few outliers."""
_UNEVEN = 10
"""Where one class spreads this many times as far as the other, a sum cannot see the narrow one."""
_KNOTS = 2000


@dataclass(frozen=True)
class Scaling:
    """A rising map of scores. It is linear unless their tails are heavy, and then goes by their ranks."""

    centre: float
    scale: float
    curve: tuple[Floats, Floats] | None = None
    """Some scores, and their normal quantiles."""

    @classmethod
    def fit(cls, *classes: Floats) -> "Scaling":
        """Zero lies midway between the classes' means, and the deviation within them becomes 1."""
        curve = None
        if _has_heavy_tails(classes):
            curve = _normal_quantiles(classes)
            classes = tuple(_along(curve, scores) for scores in classes)
        means, deviations = np.transpose([_moments(scores) for scores in classes])
        unit = _unit(deviations)
        scale = unit * np.sqrt(np.mean((deviations / unit) ** 2))
        return cls(float((means / len(means)).sum()), float(scale or np.ptp(means) or 1), curve)

    @property
    def is_ordinary(self) -> bool:
        """Whether single precision is enough for such scores as they are."""
        return self.curve is None and 1e-12 < self.scale < 1e12 and abs(self.centre) < 1e3 * self.scale

    def exactly(self, scores: NDArray[Any]) -> Floats:
        scores = scores.astype(np.float64)
        return ((scores if self.curve is None else _along(self.curve, scores)) - self.centre) / self.scale

    def __call__(self, scores: NDArray[Any]) -> NDArray[np.floating]:
        if self.is_ordinary:
            return np.asarray((scores - np.float32(self.centre)) / np.float32(self.scale))
        return self.exactly(scores).clip(-1e30, 1e30).astype(np.float32)


def _unit(values: Floats) -> float:
    """A power of two, by which values can be squared with no overflow, underflow or further rounding."""
    return float(np.ldexp(0.5, np.frexp(np.abs(values).max())[1]))


def _moments(scores: Floats) -> tuple[float, float]:
    if scores.min() == scores.max():
        return scores[0], 0.0
    unit = _unit(scores)
    return unit * (scores / unit).mean(), unit * (scores / unit).std()


def _has_heavy_tails(classes: Sequence[Floats]) -> bool:
    deviations = np.array([_moments(scores)[1] for scores in classes])
    implied = np.array([np.ptp(np.quantile(scores, [0.25, 0.75])) for scores in classes]) / 1.349
    return bool((deviations / _HEAVY > implied).any() or deviations.max() / _UNEVEN > deviations.min())


def _normal_quantiles(classes: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Summed over the classes, so that the tails of each stay apart."""
    ordered = [np.sort(scores) for scores in classes]
    spaced = np.linspace(-5, 5, _KNOTS)
    knots = np.unique([np.quantile(scores, ndtr(spaced), method="nearest") for scores in ordered])
    shares = [
        (s.searchsorted(knots) + s.searchsorted(knots, "right") + 1) / (2 * len(s) + 2) for s in ordered
    ]
    return knots, ndtri(shares).sum(axis=0)


def _along(curve: tuple[Floats, Floats], scores: Floats) -> Floats:
    """Beyond its ends the curve levels off, so that scores keep their order and no outlier rules a sum."""
    knots, levels = curve
    ends, middle = (
        scores.clip(knots[0], knots[-1]),
        knots[len(knots) // 2] / 2 + knots[len(knots) // 2 - 1] / 2,
    )
    return np.asarray(np.interp(scores, knots, levels) + np.arctan2(scores - ends, np.abs(ends - middle)))
