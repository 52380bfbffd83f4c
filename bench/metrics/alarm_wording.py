"""Thresholds and errors of uncut footage in words, the same on the terminal and on every page."""

import math

from ..errors import counted
from .alarm_estimates import STRETCHES, held_out
from .alarms import HOUR, Alarms, Counts


def per_hour(rate: float) -> str:
    return f"{rate:g} false alarm{'' if rate == 1 else 's'} an hour"


def length(hours: float) -> str:
    if hours * HOUR < 120:
        return f"{hours * HOUR:.3g} seconds"
    return f"{hours * 60:.3g} minutes" if hours < 2 else f"{hours:,.1f} hours"


def clock(seconds: float) -> str:
    """Such as `1:02:03.4`, and without hours if there are none."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{hours}:{tenths / 10:04.1f}"


def hourly(count: int, hours: float) -> str:
    return f"{count / hours:,.0f}" if count >= 100 * hours else f"{count / hours:.3g}"


def errors(alarms: Alarms, counts: Counts) -> str:
    """With their denominators."""
    text = f"{counted(counts.false_alarms, 'false alarm')} in {length(alarms.hours)}"
    apart = f"; {counts.unannotated:,} on no annotated face" if counts.unannotated else ""
    text += f" ({hourly(counts.false_alarms, alarms.hours)} an hour{apart})"
    if len(alarms.wanted):
        return f"{counts.misses:,} of {counted(len(alarms.wanted), 'appearance')} missed, and {text}"
    return text


def at_threshold(alarms: Alarms, threshold: float) -> str:
    """Of one that the user gave, or of none."""
    where = f"At the threshold {threshold}" if math.isfinite(threshold) else "With no threshold"
    if alarms.is_annotated:
        return f"{where}: {errors(alarms, alarms.counts(threshold))}."
    raised = int((alarms.scores >= threshold).sum())
    return f"{where}: {counted(raised, 'alarm')} from {counted(len(alarms.scores), 'track')}."


def at_rate(alarms: Alarms, rate: float) -> str:
    """Of a rate that the footage resolves."""
    threshold = alarms.threshold_at(rate)
    assert threshold is not None
    found = errors(alarms, alarms.counts(threshold))
    if not math.isfinite(threshold):
        return f"This footage stays within {per_hour(rate)} with no threshold: {found}."
    text = (
        f"The threshold for {per_hour(rate)} is {threshold}. It was chosen on this footage, where it gives "
        f"{found}."
    )
    if elsewhere := held_out(alarms, rate):
        how = (
            f"As a fairer test, the footage was cut into {STRETCHES} parts, and each got its threshold from "
            "the others. That gives"
        )
        return f"{text} {how} {errors(alarms, elsewhere)}."
    return f"{text} The footage is too short to test a threshold on a part that it was not chosen on."


def at_operating_point(alarms: Alarms) -> str:
    if alarms.watched.threshold is None and alarms.lowest_rate:
        return at_rate(alarms, alarms.lowest_rate)
    return at_threshold(alarms, alarms.threshold)
