"""Intervals and paired tests that resample people, since trials that share a person are not independent."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

LEVEL = 0.95
BOOTSTRAP_DRAWS = 500


@dataclass(frozen=True)
class Stratum:
    """Trials whose mean value enters a rate with a fixed weight, such as the matched pairs of one fold.

    All arrays have shape (trials,). `first` and `second` number the people, and are equal for a trial of one.
    """

    weight: float
    values: NDArray[np.floating]
    first: NDArray[np.intp]
    second: NDArray[np.intp]


@dataclass(frozen=True)
class Estimate:
    """A rate and how it moves under resampling.

    Runs on the same trials are resampled alike, so their difference moves by the difference of their shifts.
    """

    value: float
    people: int
    shifts: NDArray[np.float64]
    """One per resample, scaled so that their squares add up to the variance."""
    shared: NDArray[np.float64]
    """One per couple of people with a trial between them: what `shifts` counts under both of them."""

    def __sub__(self, other: Estimate) -> Estimate:
        shifts, shared = self.shifts - other.shifts, self.shared - other.shared
        return Estimate(self.value - other.value, self.people, shifts, shared)

    @property
    def variance(self) -> float:
        twice_at_most = float(self.shifts @ self.shifts)
        return max(twice_at_most - float(self.shared @ self.shared), twice_at_most / 2)

    @property
    def freedom(self) -> float:
        """Satterthwaite's degrees of freedom: few when a few people carry the variance."""
        squares = self.shifts**2
        unevenness = len(squares) * squares.var()
        even = self.people - 1
        return even if unevenness == 0 else min(even, 2 * squares.sum() ** 2 / unevenness)


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    p: float


def jackknife(value: float, strata: Sequence[Stratum], people: int) -> Estimate:
    """Leave out each person in turn, with all their trials in every fold.

    A mismatched pair leaves with either of its people, so its own noise would count twice. Leaving out each
    couple measures that excess: this is the two-way cluster jackknife, applied to pairs.
    """
    couples = [np.minimum(s.first, s.second) * people + np.maximum(s.first, s.second) for s in strata]
    known = np.unique(np.concatenate([c[s.first != s.second] for c, s in zip(couples, strata, strict=True)]))
    shifts, shared, seen = np.zeros(people), np.zeros(len(known)), np.zeros(people, bool)
    for stratum, couple in zip(strata, couples, strict=True):
        two = stratum.first != stratum.second
        members = np.concatenate([stratum.first, stratum.second[two]])
        residuals = stratum.weight * (stratum.values - stratum.values.mean())
        trials = len(residuals)
        shifts += _leave_out(members, np.concatenate([residuals, residuals[two]]), trials, people)
        shared += _leave_out(np.searchsorted(known, couple[two]), residuals[two], trials, len(known))
        seen[members] = True
    return Estimate(value, int(seen.sum()), shifts[seen], shared)


def _leave_out(
    units: NDArray[np.intp], residuals: NDArray[np.floating], trials: int, size: int
) -> NDArray[np.float64]:
    """The shift of a mean when each unit leaves, times the jackknife's factor for units of unequal size."""
    remaining = np.maximum(trials - np.bincount(units, minlength=size), 1)
    return -np.bincount(units, residuals, minlength=size) / np.sqrt(remaining * trials)


def bootstrap(rate: Callable[[NDArray[np.float64]], float], people: int) -> Estimate:
    """Reweight people at random, for a rate at a quantile, where the jackknife is not consistent.

    `rate` takes one weight per person. The weights are Rubin's Bayesian bootstrap: none is zero, so no fold
    ever loses all its probes. The seed is fixed, which pairs the runs and keeps the report reproducible.
    """
    rng = np.random.default_rng(0)
    rates = np.array([rate(rng.exponential(size=people)) for _ in range(BOOTSTRAP_DRAWS)])
    shifts = (rates - rates.mean()) / np.sqrt(BOOTSTRAP_DRAWS - 1)
    return Estimate(rate(np.ones(people)), people, shifts, np.zeros(0))


def interval(estimate: Estimate) -> tuple[float, float]:
    """Wilson's interval, at the number of independent trials that would give the same variance."""
    if estimate.people < 2:
        return 0.0, 1.0
    rate, variance = min(max(estimate.value, 0.0), 1.0), estimate.variance
    binomial = rate * (1 - rate)
    trials = binomial / variance if variance > _ROUNDING and binomial > 0 else estimate.people
    pull = _quantile(estimate.people - 1) ** 2 / trials
    centre = (rate + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * binomial + pull**2 / 4) / (1 + pull)
    return max(float(centre - reach), 0.0), min(float(centre + reach), 1.0)


def compare(first: Estimate, second: Estimate) -> Difference:
    """The first rate less the second, with its interval and the two-sided p-value of no difference."""
    gap = first - second
    if gap.people < 2:
        return Difference(gap.value, -1.0, 1.0, 1.0)
    # No test can say more than that every person points the same way.
    unanimous = 0.5 ** (gap.people - 1)
    if gap.variance > _ROUNDING:
        error = np.sqrt(gap.variance)
        reach = _quantile(gap.freedom) * error
        p = max(2 * stdtr(gap.freedom, -abs(gap.value) / error), unanimous)
    else:
        # The share of people who could behave otherwise without any of them being in the sample.
        reach = (1 - (1 - LEVEL) ** (1 / gap.people)) * (1 + abs(gap.value))
        p = unanimous if gap.value**2 > _ROUNDING else 1.0
    return Difference(
        gap.value, float(max(gap.value - reach, -1)), float(min(gap.value + reach, 1)), float(p)
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, which bound the chance of any false finding in the family."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(p), 1.0) for p in adjusted]


_ROUNDING = 1e-24


def _quantile(freedom: float) -> float:
    return float(stdtrit(freedom, (1 + LEVEL) / 2))
