"""Surveillance: who of the gallery appears in uncut footage, and when?"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..contracts.protocol import Fold, Protocol
from ..contracts.registration import register
from ..contracts.scores import FoldScores
from ..contracts.surveillance import Watched
from ..metrics import Metric, thinned
from ..metrics.alarm_estimates import appearance_estimate, miss_estimate
from ..metrics.alarm_wording import per_hour
from ..metrics.alarms import HOUR, RATES, Alarms, FootageScores, alarms_of
from ..metrics.curve import FOLD_POINTS, Curve
from ..metrics.statistics import Estimate, interval
from .base import Outcome, Task
from .identification import RANKS
from .surveillance_notes import caveats, notes
from .track_matching import score_tracks

FNIRS = {
    rate: Metric(f"fnir_at_false_alarms_per_hour_{rate}", f"FNIR at {per_hour(rate)}", True, false_rate=rate)
    for rate in RATES
}
_TRACKING = (
    Metric("detection_recall", "Detection recall"),
    Metric("idf1", "IDF1"),
    Metric("tracks_per_appearance", "Tracks an appearance", lower_is_better=True, is_rate=False),
    Metric("seconds_to_identify", "Seconds to identify", lower_is_better=True, is_rate=False),
    Metric("real_time_factor", "Real-time factor", is_rate=False, is_speed=True),
)


@register("surveillance")
class Surveillance(Task):
    definitions = (*FNIRS.values(), RANKS[1], *_TRACKING)
    searches_people = True
    tracks_footage = True
    false_accept_title, miss_title = "False alarms an hour", "FNIR"
    run = staticmethod(score_tracks)

    def lists_read(self, protocol: Protocol, fold: Fold) -> str:
        return "surveillance"

    def outcome_of_footage(self, trials: FoldScores, watched: Watched) -> Outcome:
        labelled = FootageScores.of(trials, watched)
        threshold = labelled.alarms.threshold
        return Outcome(labelled, threshold if math.isfinite(threshold) else None)

    def metrics(self, outcome: Outcome) -> Mapping[str, float | None]:
        alarms = alarms_of(outcome.trials)
        found = _of_appearances(alarms) if len(alarms.wanted) else {}
        if boxes := alarms.boxes:
            found["detection_recall"] = boxes.covered / boxes.annotated if boxes.annotated else None
            found["idf1"] = boxes.idf1()
        if alarms.track_counts.any():
            found["tracks_per_appearance"] = alarms.track_counts.sum() / np.count_nonzero(alarms.track_counts)
        if alarms.watched.processor_seconds:
            found["real_time_factor"] = alarms.hours * HOUR / alarms.watched.processor_seconds
        if alarms.watched.threshold is not None:
            found |= _at_threshold(alarms, alarms.watched.threshold)
        found["appearances"] = len(alarms.wanted) if alarms.is_annotated else None
        return found | {"tracks": len(alarms.scores), "hours": alarms.hours}

    def main_metric(self, means: Mapping[str, float], false_rate: float | None) -> str | None:
        return next((metric.name for metric in (*FNIRS.values(), RANKS[1]) if metric.name in means), None)

    def remarks(self, outcome: Outcome) -> list[str]:
        return notes(alarms_of(outcome.trials))

    def reduce(self, outcome: Outcome, main: Metric) -> Alarms:
        return alarms_of(outcome.trials)

    def caveats(self, outcomes: Sequence[Alarms]) -> list[str]:
        return caveats(outcomes[0])

    def estimates(self, outcomes: Sequence[Alarms], main: Metric) -> Mapping[str, Estimate]:
        (alarms,) = outcomes
        found = {FNIRS[rate].name: miss_estimate(alarms, rate) for rate in _resolved(alarms)}
        return found | {RANKS[1].name: appearance_estimate(alarms, ~alarms.missed(-math.inf))}

    def curves(self, outcomes: Sequence[Alarms], main: Metric) -> list[Curve]:
        (alarms,) = outcomes
        estimates = {rate: miss_estimate(alarms, rate) for rate in _resolved(alarms)}
        bars = [(rate, *bounds) for rate, estimate in estimates.items() if (bounds := interval(estimate))]
        caption = "It starts at one false alarm in all the footage. Tied scores count against a method."
        if bars:
            caption += " Bars are 95% intervals, which allow for how few false alarms set the threshold."
        curve = Curve(
            "fnir",
            "Misses against false alarms",
            "False alarms an hour",
            "Missed appearances (FNIR, %)",
            "per_hour",
            [thinned(*alarms.curve(), FOLD_POINTS)],
            main.name,
            caption,
            y_is_error=True,
            lowest_rate=1 / alarms.hours,
            name_in_report="surveillance",
            bars=bars,
            points={metric.name: rate for rate, metric in FNIRS.items()},
        )
        return [curve]


def _resolved(alarms: Alarms) -> dict[int, float]:
    """The threshold of each rate that the footage resolves."""
    return {rate: threshold for rate in RATES if (threshold := alarms.threshold_at(rate)) is not None}


def _of_appearances(alarms: Alarms) -> dict[str, float | None]:
    found = {FNIRS[rate].name: alarms.missed(at).mean() for rate, at in _resolved(alarms).items()}
    delays = alarms.delays(alarms.threshold)
    delays = delays[~np.isnan(delays)]
    return found | {
        RANKS[1].name: (~alarms.missed(-math.inf)).mean(),
        "seconds_to_identify": float(np.median(delays)) if len(delays) else None,
    }


def _at_threshold(alarms: Alarms, threshold: float) -> dict[str, float | None]:
    if not alarms.is_annotated:
        return {"alarms": int(np.count_nonzero(alarms.scores >= threshold))}
    counts = alarms.counts(threshold)
    return {
        "misses": counts.misses if len(alarms.wanted) else None,
        "false_alarms": counts.false_alarms,
        "false_alarms_on_unannotated_faces": counts.unannotated,
        "false_alarms_per_hour": counts.false_alarms / alarms.hours,
    }
