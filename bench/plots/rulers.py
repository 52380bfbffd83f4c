"""An axis of a plot: its scale, its ends and its ticks."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from .canvas import one_line, shortened

Scale = Literal["linear", "log", "rate", "probit", "count", "errors", "successes"]
"""`rate` is a log scale of percentages, whose ticks carry their own unit. `errors` is a scale of percentages
that is stretched near 0, and `successes` one that is stretched near 100."""

_PROBIT_TICKS = [0.0001, 0.001, 0.01, 0.1, 1, 5, 10, 20, 40, 60, 80, 95, 99, 99.9]
ROUND_ERRORS = [step * 10.0**power for power in range(-3, 2) for step in (1, 2, 5)] + [100]
"""In percent."""
_MAX_NAMES, _MAX_STEPS = 20, 8
_MARGIN, _ROOM = 0.05, 0.055
_FAR_OUTSIDE = 100
"""In lengths of the axis."""
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Ruler:
    label: str
    scale: Scale = "linear"
    limits: tuple[float, float] | None = None
    ticks: Sequence[float] | None = ()
    """By default they follow from the scale. `None` gives none."""
    categories: Sequence[str] = ()
    """Names for the positions 0, 1, 2 and so on."""
    knee: float = 1
    """A stretched scale is about linear within this many points of perfect, and logarithmic further off."""

    def around(self, values: ArrayLike) -> "Ruler":
        """With limits that hold these values, unless it has some."""
        if self.categories:
            return replace(self, limits=(-0.5, len(self.categories) - 0.5))
        if self.limits and self.limits[0] != self.limits[1]:
            return self
        is_log = self.scale in ("log", "rate")
        numbers = self._straightened(values) if is_log else np.asarray(values, np.float64)
        numbers = numbers[np.isfinite(numbers)]
        low, high = (float(numbers.min()), float(numbers.max())) if numbers.size else (0, 0)
        margin = _MARGIN * (high - low)
        if margin <= 1e-13 * abs(high):
            margin = 0.5 if is_log else _MARGIN * (abs(high) or 1)
        low, high = low - margin, high + margin
        return replace(self, limits=(10**low, 10**high) if is_log else (low, high))

    def shares(self, values: ArrayLike) -> NDArray[np.float64]:
        """Where the values lie: 0 at the first limit, and 1 at the second."""
        assert self.limits
        start, end = self._straightened(self.limits)
        return np.clip((self._straightened(values) - start) / (end - start), -_FAR_OUTSIDE, _FAR_OUTSIDE)

    def labelled_ticks(self) -> dict[float, str]:
        """Those within the limits."""
        assert self.limits
        ticks = self._all_ticks(*sorted(self.limits))
        inside = np.abs(self.shares(list(ticks)) - 0.5) < 0.5 + 1e-6
        return {value: text for (value, text), shown in zip(ticks.items(), inside, strict=True) if shown}

    def _straightened(self, values: ArrayLike) -> NDArray[np.float64]:
        """On the scale along which equal steps are equally long."""
        numbers = np.asarray(values, np.float64)
        if self.scale == "probit":
            return np.interp(numbers / 100, *_normal_quantiles())
        if self.scale == "errors":
            return np.arcsinh(numbers / self.knee)
        if self.scale == "successes":
            return np.arcsinh((numbers - 100) / self.knee)
        if self.scale in ("log", "rate"):
            with np.errstate(divide="ignore"):
                return np.log10(np.maximum(numbers, 0))
        return numbers

    def _all_ticks(self, low: float, high: float) -> dict[float, str]:
        if self.ticks is None:
            return {}
        if self.categories:
            places = range(0, len(self.categories), 1 + len(self.categories) // _MAX_NAMES)
            return {place: shortened(one_line(self.categories[place]), 30) for place in places}
        if self.scale == "rate":
            return _rate_ticks(low)
        values = list(self.ticks)
        if not values and self.scale == "probit":
            values = self._where_there_is_room(_PROBIT_TICKS, [0.5, 2, 0.2])
        elif not values and self.scale in ("errors", "successes"):
            errors = [0, *ROUND_ERRORS, *range(90, 20, -10)]
            rates = errors if self.scale == "errors" else [100 - error for error in errors]
            values = self._where_there_is_room([], rates)
        elif not values and self.scale == "log" and high > 5 * low:
            powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            steps = (1, 2, 5) if high < 100 * low else (1,)
            values = [step * 10.0**p for p in powers[:: 1 + len(powers) // 12] for step in steps]
        elif not values:
            locator = MaxNLocator(_MAX_STEPS, steps=[1, 2, 5, 10], integer=self.scale == "count")
            values = list(locator.tick_values(low, high))
        return {value: _number(value, max(abs(low), abs(high))) for value in values}

    def _where_there_is_room(self, ticks: Sequence[float], more: Sequence[float]) -> list[float]:
        """`ticks` and, in turn, each of `more` that lies on the axis and far enough from the others."""
        kept = list(ticks)
        for value in more:
            place = self.shares(value)
            if abs(place - 0.5) < 0.5 + 1e-6 and np.all(np.abs(self.shares(kept) - place) > _ROOM):
                kept.append(value)
        return sorted(kept)


def _number(value: float, largest: float) -> str:
    text = f"{value:,.10f}".rstrip("0").rstrip(".") if 1e-6 < largest < 1e12 else f"{value:.10g}"
    return "0" if text == "-0" else text.replace("-", "−")


def _rate_ticks(low: float) -> dict[float, str]:
    """From `low` percent up. Rates too small to read in percent become powers of ten."""
    powers = range(math.ceil(math.log10(low) - 1e-9), 3)
    if low < 0.01:
        return {10.0**p: f"10{str(p - 2).translate(_RAISED)}" if p < 2 else "1" for p in powers}
    rates = [step * 10.0**p for p in range(-2, 3) for step in ((1, 2, 5) if low > 0.2 else (1,))]
    return {rate: f"{rate:g}%" for rate in rates if low <= rate <= 100}


@functools.cache
def _normal_quantiles() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Probabilities and their quantiles, far finer than a plot. SciPy's `ndtri` is slow to import."""
    quantiles = np.linspace(-6, 6, 2401)
    return np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in quantiles]), quantiles
