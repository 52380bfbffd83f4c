"""A task's curves as charts, for one run or for a leaderboard."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..metrics.curve import Curve, Steps
from .charts import Chart, Ruler, Series
from .rulers import ROUND_ERRORS, Scale

_MOST_RANKS_ON_A_LINEAR_AXIS = 20
_STRETCH_FROM, _MOST_STRETCH = 6, 150
"""Ratios of the largest error in a chart to the smallest that matters."""
_MARGIN = 0.01


def step_series(curve: Curve, steps: Steps, label: str, style: int) -> Series:
    """In the units of the curve's chart."""
    x, y = steps
    across = 1 if curve.scale in ("count", "per_hour") else 100
    bars = [(across * at, 100 * low, 100 * high) for at, low, high in curve.bars]
    return Series(label, across * x, 100 * y, style, "steps", bars=bars)


def curve_chart(curve: Curve, series: Sequence[Series], context: str) -> Chart:
    """`series` come from `step_series`. The axes hold each of them whole, from the lowest x on."""
    if curve.scale == "count":
        longest = max(float(np.max(one.x)) for one in series)
        x_axis = Ruler(curve.x_label, "log" if longest > _MOST_RANKS_ON_A_LINEAR_AXIS else "count")
        middle = min(float(np.min(one.x)) for one in series)
    elif curve.scale == "per_hour":
        start = curve.lowest_rate
        end = max(
            10 * start,
            *(float(np.max([np.max(one.x), *(1.3 * bar[0] for bar in one.bars)])) for one in series),
        )
        # Each holds its last value, since no threshold gives it more false alarms.
        held = [replace(s, x=np.append(s.x, end), y=np.append(s.y, np.asarray(s.y)[-1])) for s in series]
        series, middle = [_cut_off(one, start) for one in held], math.sqrt(start * end)
        x_axis = Ruler(curve.x_label, "log", (start / 1.2, end))
    else:
        # A log scale has no zero, so it starts at the lowest false rate that the trials resolve.
        start = min(10, 100 * curve.lowest_rate)
        if curve.scale == "probit":
            return _probit_chart(curve, series, context, float(np.clip(start, 0.01, 5)))
        series, middle = [_cut_off(one, start) for one in series], math.sqrt(start * 100)
        x_axis = Ruler(curve.x_label, "rate", (start, 100))
    y_axis = _rate_ruler(curve, *_span_of_errors(curve, series, middle))
    return Chart(curve.name, curve.title, context, x_axis, y_axis, series, curve.caption)


def _probit_chart(curve: Curve, series: Sequence[Series], context: str, start: float) -> Chart:
    least, most = _span_of_errors(curve, [_cut_off(one, start) for one in series], math.sqrt(start * 100))
    top = next((limit for limit in (5, 10, 20, 40, 60, 80, 97) if most < limit), 99.95)
    bottom = max((limit for limit in ROUND_ERRORS if limit <= least / 2), default=start)
    x_axis = Ruler(curve.x_label, "probit", (start, 80 if top <= 80 else 97))
    y_axis = Ruler(curve.y_label, "probit", (min(start, bottom, top / 10), top))
    return Chart(curve.name, curve.title, context, x_axis, y_axis, series, curve.caption)


def _cut_off(series: Series, start: float) -> Series:
    """The part of a step curve from `start` on."""
    x, y = np.asarray(series.x), np.asarray(series.y)
    first = max(np.count_nonzero(x <= start * 1.000001) - 1, 0)
    return replace(series, x=np.maximum(x[first:], start), y=y[first:])


def _span_of_errors(curve: Curve, series: Sequence[Series], middle: float) -> tuple[float, float]:
    """In percent: the smallest error above 0 up to x = `middle`, or else 0; and the largest anywhere.

    Further right all curves end near perfect, which says nothing of how far apart they lie.
    """
    small, most = list[float](), 0.0
    for one in series:
        rates = np.append(one.y, [bar[1:] for bar in one.bars])
        errors = np.round(rates if curve.y_is_error else 100 - rates, 9)
        most = max(most, float(errors.max()))
        if not one.faint:
            early = errors[np.flatnonzero(np.asarray(one.x) <= middle)]
            small += early[early > 0].tolist()
    return min(small, default=0), most


def _rate_ruler(curve: Curve, least: float, most: float) -> Ruler:
    """From perfect to just past the worst curve. If good curves would then lie together, it is stretched."""
    ends = sorted({*ROUND_ERRORS, *range(30, 100, 10)})
    reach = next((end for end in ends if end > most), 100) if most else 1
    # A little past perfect, so that the edge does not hide a line there.
    scale: Scale = "linear"
    label, knee, margin = curve.y_label, 1.0, _MARGIN * reach
    if least and most > _STRETCH_FROM * least:
        scale, knee = "errors" if curve.y_is_error else "successes", max(least, most / _MOST_STRETCH)
        label += f", stretched near {0 if curve.y_is_error else 100}"
        margin = knee * _MARGIN * math.asinh(reach / knee)
    far = reach * (1 + _MARGIN) if most >= reach else reach
    limits = (-margin, far) if curve.y_is_error else (100 - far, 100 + margin)
    return Ruler(label, scale, limits, knee=knee)
