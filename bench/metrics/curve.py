"""A step curve of each fold, with what a chart must know to draw it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from .verification import Floats, mean_step_curve, thinned

Steps = tuple[Floats, Floats]
"""Rising x, and the y that holds from each x to the next. Rates are fractions."""
FOLD_POINTS = 4000
"""Thin a fold's curve to this many points."""


@dataclass(frozen=True)
class Curve:
    name: str
    """Its file's stem."""
    title: str
    x_label: str
    y_label: str
    scale: Literal["rate", "probit", "count", "per_hour"]
    """`rate`: x is a false rate, on a log axis. `probit`: x and y are error rates. `count`: x is a number.
    `per_hour`: x is a number an hour, on a log axis."""
    folds: Sequence[Steps]
    metric: str
    """The metric that a run's plot quotes in its legend."""
    caption: str = "The mean over folds."
    y_is_error: bool = False
    lowest_rate: float = 0.1
    """If x is a false rate, the lowest that every fold resolves."""
    name_in_report: str | None = None
    """If a report's chart of it has another stem."""
    bars: Sequence[tuple[float, float, float]] = ()
    """An x, and the ends of y's interval there."""
    points: Mapping[str, float] = field(default_factory=dict)
    """The usual operating points: the name of each metric that lies on the curve, and its x."""

    def mean(self) -> Steps:
        return thinned(*mean_step_curve(self.folds))

    def averaged(self) -> Curve:
        """With the mean in place of the folds, which takes less memory."""
        return replace(self, folds=[self.mean()])
