"""Intervals and paired tests that resample people, since trials that share a person are not independent."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

LEVEL = 0.95
LEAST_PEOPLE = 10
Floats = NDArray[np.float64]
Numbers = NDArray[np.int32]
_ROUNDING = 1e-12
_LEAST_P = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A rate, and what each person does to it. Both are linear, so estimates on the same people add up."""

    value: float
    people: int
    size: float
    """Kish's effective number of people, which is smaller where a few have most of the trials."""
    shifts: Floats
    """Shape (people,): how far the rate moves when each person leaves."""
    shared: scipy.sparse.csr_array
    """Shape (people, people), above the diagonal: what `shifts` counts under both of two people."""
    luck: tuple[tuple[float, int], ...] = ()
    """Variances that no person explains, as between training seeds, each with its degrees of freedom."""

    def __add__(self, other: Estimate) -> Estimate:
        shifts, shared = self.shifts + other.shifts, self.shared + other.shared
        size, luck = min(self.size, other.size), self.luck + other.luck
        return Estimate(self.value + other.value, self.people, size, shifts, shared, luck)

    def __sub__(self, other: Estimate) -> Estimate:
        return self + other * -1

    def __mul__(self, factor: float) -> Estimate:
        luck = tuple((factor**2 * variance, degrees) for variance, degrees in self.luck)
        shifts, shared = factor * self.shifts, factor * self.shared
        return replace(self, value=factor * self.value, shifts=shifts, shared=shared, luck=luck)

    @cached_property
    def error(self) -> float:
        """The two-way cluster jackknife's standard error, with any `luck`; zero if there is no spread."""
        twice_at_most, shared = self.shifts @ self.shifts, self.shared.data
        excess = shared @ shared - shared.sum() ** 2 / max(math.comb(len(self.shifts), 2), 1)
        error = math.sqrt(max(twice_at_most - excess, twice_at_most / 2) + sum(v for v, _ in self.luck))
        return error if error > _ROUNDING else 0.0

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Satterthwaite's degrees of freedom: few when a few people carry the variance."""
        squares, of_people = self.shifts**2, self.error**2 - sum(variance for variance, _ in self.luck)
        of_luck = sum(2 * variance**2 / degrees for variance, degrees in self.luck)
        # An error of two people is twice in `squares`. Yet nothing is less even than one person with it all.
        unevenness = min(len(squares) * squares.var(), of_people**2) + of_luck if self.error else 0
        return max(1, min(self.size - 1, 2 * self.error**4 / unevenness if unevenness else math.inf))


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    p: float


def jackknife(weights: Floats, values: NDArray, first: Numbers, second: Numbers, people: int) -> Estimate:
    """A weighted sum over trials, from which each person leaves in turn with all their trials.

    The arrays have shape (trials,). `first` and `second` number the people, and are equal for a trial of one.
    """
    value, two = float(weights @ values), first != second
    residuals = weights * (values - value / weights.sum())

    def by_person(amounts: Floats) -> NDArray:
        return np.bincount(first, amounts, people) + np.bincount(second, amounts * two, people)

    shares = by_person(weights) / weights.sum()
    gain, size = 1 / np.maximum(1 - shares, 1e-6), shares.sum() ** 2 / (shares @ shares)
    shared = _by_couple(residuals * np.sqrt(gain[first] * gain[second]), first, second, people)
    return Estimate(value, people, size, gain * by_person(residuals), shared)


def mean_of_repeats(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of two or more runs on the same trials. Other runs would give another, so its error grows.

    What luck does to single people is in both parts of that error, which so errs on the large side.
    """
    count, variance = len(estimates), float(np.var([estimate.value for estimate in estimates], ddof=1))
    return replace(sum(estimates[1:], estimates[0]) * (1 / count), luck=((variance / count, count - 1),))


def gallery_influence(caused: NDArray, probes: Numbers, rivals: Numbers, shares: NDArray) -> Estimate:
    """How a rate moves when each person leaves the gallery, of which they hold `shares`.

    A probe's rival is its best wrong match, without whom the rate would be lower by the amount `caused`.
    Add the result to the jackknife over the probes.
    """
    shifts = (np.bincount(rivals, caused, len(shares)) - shares * caused.sum()) / np.maximum(1 - shares, 1e-6)
    return Estimate(0, len(shares), math.inf, shifts, _by_couple(caused, probes, rivals, len(shares)))


def false_accept_influence(amounts: Floats, first: Numbers, second: Numbers, shares: Floats) -> Estimate:
    """How a rate moves when each person leaves, if only a few of very many pairs are accepted.

    Only the accepted pairs are given, each with the amount that it adds. People have `shares` of all pairs.
    """
    people, gain = len(shares), 1 / np.maximum(1 - shares, 1e-6)
    by_person = np.bincount(first, amounts, people) + np.bincount(second, amounts, people)
    shared = _by_couple(amounts * np.sqrt(gain[first] * gain[second]), first, second, people)
    return Estimate(0, people, math.inf, gain * (by_person - shares * amounts.sum()), shared)


def _by_couple(amounts: Floats, first: Numbers, second: Numbers, people: int) -> scipy.sparse.csr_array:
    kept = (first != second) & (amounts != 0)
    places = np.minimum(first, second)[kept], np.maximum(first, second)[kept]
    return scipy.sparse.csr_array((amounts[kept], places), (people, people))


def interval(estimate: Estimate) -> tuple[float, float] | None:
    """The rate's interval; `None` if there are too few people for one."""
    if estimate.people < LEAST_PEOPLE:
        return None
    down, up = _reaches(estimate, 1 - LEVEL)
    return max(estimate.value - down, 0.0), min(estimate.value + up, 1.0)


def _reaches(estimate: Estimate, risk: float, freedom: float | None = None) -> tuple[float, float]:
    """Down and up to Wilson's bounds, at the number of independent trials that has the same variance."""
    rate = min(max(estimate.value, 0.0), 1.0)
    binomial, lean = rate * (1 - rate), 0.5 - rate
    spread = estimate.error and binomial > _ROUNDING
    trials = binomial / estimate.error**2 if spread else estimate.size
    pull = scipy.special.stdtrit(freedom or estimate.degrees_of_freedom, 1 - risk / 2) ** 2 / trials
    centre, reach = lean * pull / (1 + pull), math.sqrt(pull * binomial + pull**2 / 4) / (1 + pull)
    # Rare errors come from rare people, and a sample that lacks them has a low variance too. So the bound
    # on the side of more errors moves out, by up to half a person.
    unseen = lean / estimate.size if spread else 0
    return float(reach - centre + max(-unseen, 0)), float(reach + centre + max(unseen, 0))


def compare(first: Estimate, second: Estimate, family: int = 1) -> Difference | None:
    """The first rate less the second, and the two-sided p-value; `None` if there are too few people.

    The interval is one of `family` that all hold together, by Bonferroni's inequality.
    """
    if first.people < LEAST_PEOPLE:
        return None
    gap, risk = first - second, (1 - LEVEL) / family
    # No test can say more than that every person points the same way.
    unanimous = 0.5 ** (gap.people - 1)
    if gap.error:
        down = up = scipy.special.stdtrit(gap.degrees_of_freedom, 1 - risk / 2) * gap.error
        p = max(2 * scipy.special.stdtr(gap.degrees_of_freedom, -abs(gap.value) / gap.error), unanimous)
    else:
        # The share of people who could behave otherwise without any of them being in the sample.
        down = up = (1 - risk ** (1 / gap.people)) * (1 + abs(gap.value))
        p = unanimous if abs(gap.value) > _ROUNDING else 1.0
    # A difference is skewed away from zero. That end comes from the rates' own intervals if those reach
    # further (MOVER), while the other end stays Student's, and so agrees with the test.
    below, above = _joint_reaches(first, second, risk, gap.error)
    if gap.value < _ROUNDING:
        down = max(down, below)
    if gap.value > -_ROUNDING:
        up = max(up, above)
    return Difference(gap.value, float(max(gap.value - down, -1)), float(min(gap.value + up, 1)), float(p))


def compare_groups(first: Estimate, second: Estimate) -> Difference | None:
    """As `compare`, for rates on different trials. A person may have trials in either, or in both.

    A small group with few errors shows too little spread, so Student's test would find it better than a large
    group of the same rate. This test combines the two rates' Wilson intervals instead (Newcombe 1998).
    """
    if min(first.people, second.people) < LEAST_PEOPLE:
        return None
    gap = first - second

    def reaches(risk: float) -> tuple[float, float]:
        return _joint_reaches(first, second, risk, gap.error, gap.degrees_of_freedom)

    def overshoot(log_risk: float) -> float:
        """How far past zero the interval goes."""
        down, up = reaches(math.exp(log_risk))
        return (down if gap.value > 0 else up) - abs(gap.value)

    # The p-value is the risk at which the interval just meets zero.
    # It is never lower than the chance that every person points the same way.
    least = max(0.5 ** (max(first.people, second.people) - 1), _LEAST_P)
    if overshoot(0) >= 0:
        p = 1.0
    elif overshoot(math.log(least)) <= 0:
        p = least
    else:
        p = math.exp(scipy.optimize.brentq(overshoot, math.log(least), 0, xtol=1e-6))
    down, up = reaches(1 - LEVEL)
    return Difference(gap.value, float(max(gap.value - down, -1)), float(min(gap.value + up, 1)), p)


def _joint_reaches(
    first: Estimate, second: Estimate, risk: float, error: float, freedom: float | None = None
) -> tuple[float, float]:
    """Down and up from the rates' difference, whose standard `error` gives their correlation (MOVER)."""
    product = first.error * second.error
    alike = (first.error**2 + second.error**2 - error**2) / (2 * product) if product else 0
    pairs = zip(_reaches(first, risk, freedom), reversed(_reaches(second, risk, freedom)), strict=True)
    below, above = (math.sqrt(max(a**2 + b**2 - 2 * min(alike, 1) * a * b, 0)) for a, b in pairs)
    return below, above


def holm(p_values: Sequence[float], family: int) -> list[float]:
    """Holm's adjusted p-values, which bound the chance of any false finding among `family` tests.

    The tests that are not given count as p = 1, so the bound holds however the given ones were chosen.
    """
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * (family - np.arange(len(order))))
    return [min(float(p), 1.0) for p in adjusted]
