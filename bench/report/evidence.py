"""What the report keeps of a run's scores. One run's scores are in memory at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
import xxhash

from ..contracts.indexed import Indexed
from ..contracts.result import Result
from ..contracts.scores import release
from ..errors import InputError
from ..metrics.alarm_estimates import held_out
from ..metrics.alarms import RATES, Alarms, Counts, alarms_of
from ..metrics.curve import Curve
from ..metrics.statistics import Estimate
from ..tasks.lookup import task_of

_SPELT_NAMES = 2_000_000


class Point(NamedTuple):
    """A threshold on uncut footage."""

    rate: float | None
    """The false alarms an hour that it was chosen for; `None` for the user's."""
    threshold: float
    counts: Counts
    held_out: Counts | None = None


@dataclass(frozen=True)
class FootageEvidence:
    videos: int
    hours: float
    appearances: int
    points: list[Point]
    unresolved: list[float]
    """The rates that the footage is too short for."""

    @classmethod
    def of(cls, alarms: Alarms, rates: Sequence[float]) -> "FootageEvidence":
        given, points = alarms.watched.threshold, []
        if given is not None:
            points.append(Point(None, given, alarms.counts(given)))
        thresholds = {rate: alarms.threshold_at(rate) for rate in sorted(rates or RATES)}
        for rate, threshold in thresholds.items():
            if threshold is not None:
                points.append(Point(rate, threshold, alarms.counts(threshold), held_out(alarms, rate)))
        unresolved = [rate for rate, threshold in thresholds.items() if threshold is None]
        return cls(len(alarms.watched.recordings), alarms.hours, len(alarms.wanted), points, unresolved)


@dataclass(frozen=True)
class Evidence:
    estimates: dict[str, Estimate]
    """By metric, the main one first."""
    size: dict[str, int]
    """`pairs_per_fold`, or `gallery_people` and `probes_per_fold`."""
    scored: str
    """A digest of the scored trials. Key frames make it differ between runs on the same clips."""
    outcome: str
    """A digest of those with their scores, and of the folds' thresholds and metrics."""
    curves: dict[str, Curve]
    """By name, each with the mean of its folds alone."""
    per_person: dict[str, tuple[int, int]]
    """Right and wrong probes, over all folds."""
    caveats: Sequence[str] = ()
    footage: FootageEvidence | None = None


def evidence_of(result: Result, rates: Sequence[float] = ()) -> Evidence:
    """`rates` are the false alarms an hour to give thresholds for, if not the usual ones."""
    task = task_of(result)
    main, outcomes = task.ranking_metric(result), task.outcomes(result)
    estimates = task.estimates(outcomes, main)
    if main.name not in estimates:
        raise InputError(f"the task {task.name} gives no estimate of main_metric={main.name}")
    for metric, estimate in estimates.items():
        recorded = result.metrics.get(metric)
        if recorded is None or not abs(estimate.value - recorded) < 1e-9:
            raise InputError(f"its scores give {metric}={estimate.value:.6g}, but result.json has {recorded}")
    rows = round(fmean(len(fold.scores) for fold in result.scores))
    if task.compares_pairs:
        size = {"pairs_per_fold": rows}
    else:
        gallery = round(fmean(fold.gallery_size for fold in result.scores))
        size = {"gallery_people": gallery, "probes_per_fold": rows}
    curves = {curve.name: curve.averaged() for curve in task.curves(outcomes, main)}
    main_first = {main.name: estimates[main.name], **estimates}
    (scored, outcome), footage = digests(result), None
    if task.tracks_footage:  # Each run has tracks of its own, and is judged on the board's appearances.
        scored, footage = result.conditions.trials, FootageEvidence.of(alarms_of(result.scores[0]), rates)
    people, caveats = task.per_person(outcomes), task.caveats(outcomes)
    return Evidence(main_first, size, scored, outcome, curves, people, caveats, footage)


def digests(result: Result) -> tuple[str, str]:
    """`Evidence.scored` and `Evidence.outcome`."""
    digest = xxhash.xxh3_128()
    for fold in result.scores:
        for names in (fold.probe_ids, fold.probe_people, fold.reference_ids, fold.reference_people):
            if isinstance(names, Indexed) and len(names) > _SPELT_NAMES:
                digest.update(names.stored.data)
                names = names.items
            digest.update("\0".join(names).encode(errors="surrogatepass"))
    scored, task = digest.hexdigest(), task_of(result)
    for fold, figures in zip(result.scores, result.folds, strict=True):
        steady = task.without_speeds(figures.metrics).items()
        digest.update(ascii((figures.threshold, sorted(steady))).encode())
        digest.update(np.ascontiguousarray(fold.scores).data)
        release(fold.scores)
    return scored, digest.hexdigest()
