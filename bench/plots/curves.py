"""A task's curves as charts, for one run or for a leaderboard."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..metrics.curve import Curve, Steps
from .charts import Chart, Ruler, Series

_MOST_RANKS_ON_A_LINEAR_AXIS = 20
_FLOOR_FOR_PUBLISHED = 85
"""In percent. Our curves set the scale, so a published one far below them shows only its upper part."""


def step_series(curve: Curve, steps: Steps, label: str, style: int) -> Series:
    """In the units of the curve's chart."""
    x, y = steps
    across = 1 if curve.scale in ("count", "per_hour") else 100
    bars = [(across * at, 100 * low, 100 * high) for at, low, high in curve.bars]
    return Series(label, across * x, 100 * y, style, "steps", bars=bars)


def curve_chart(curve: Curve, series: Sequence[Series], context: str) -> Chart:
    """`series` come from `step_series`."""
    if curve.scale == "count":
        longest = max(float(np.max(one.x)) for one in series)
        x_axis = Ruler(curve.x_label, "log" if longest > _MOST_RANKS_ON_A_LINEAR_AXIS else "count")
        y_axis = _rate_ruler(curve, min(float(np.min(one.y)) for one in series))
        return Chart(curve.name, curve.title, context, x_axis, y_axis, series, curve.caption)
    if curve.scale == "per_hour":
        start = curve.lowest_rate
        end = max(
            10 * start,
            *(float(np.max([np.max(one.x), *(1.3 * bar[0] for bar in one.bars)])) for one in series),
        )
        # Each holds its last value, since no threshold gives it more false alarms.
        held = [replace(s, x=np.append(s.x, end), y=np.append(s.y, np.asarray(s.y)[-1])) for s in series]
        x_axis, y_axis = (
            Ruler(curve.x_label, "log", (start / 1.2, end)),
            Ruler(curve.y_label, limits=(-1, 101)),
        )
        visible = [_cut_off(one, start) for one in held]
        return Chart(curve.name, curve.title, context, x_axis, y_axis, visible, curve.caption)
    # A log scale has no zero, so it starts at the lowest false rate that the trials resolve.
    start = min(10, 100 * curve.lowest_rate)
    visible = [_cut_off(one, start) for one in series]
    lowest = min(_lowest_success(curve, one) for one in visible)
    if curve.scale == "probit":
        limits = (float(np.clip(start, 0.01, 5)), 80 if lowest > 20 else 97)
        x_axis, y_axis = Ruler(curve.x_label, "probit", limits), Ruler(curve.y_label, "probit", limits)
        return Chart(curve.name, curve.title, context, x_axis, y_axis, series, curve.caption)
    x_axis, y_axis = Ruler(curve.x_label, "rate", (start, 100)), _rate_ruler(curve, lowest)
    return Chart(curve.name, curve.title, context, x_axis, y_axis, visible, curve.caption)


def _cut_off(series: Series, start: float) -> Series:
    """The part of a step curve from `start` on."""
    x, y = np.asarray(series.x), np.asarray(series.y)
    first = max(np.count_nonzero(x <= start * 1.000001) - 1, 0)
    return replace(series, x=np.maximum(x[first:], start), y=y[first:])


def _lowest_success(curve: Curve, series: Series) -> float:
    lowest = float(100 - np.max(series.y) if curve.y_is_error else np.min(series.y))
    return max(lowest, _FLOOR_FOR_PUBLISHED) if series.published else lowest


def _rate_ruler(curve: Curve, lowest: float) -> Ruler:
    """Errors get the whole range. Successes start just under `lowest`, so that good methods lie apart."""
    if curve.y_is_error:
        return Ruler(curve.y_label, limits=(0, 100.5))
    floor = max((limit for limit in (*range(0, 100, 10), 95, 98, 99) if limit < lowest), default=0)
    return Ruler(curve.y_label, limits=(floor, 100 + (100 - floor) / 100))
