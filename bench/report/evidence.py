"""What the report keeps of a run's scores. One run's scores are in memory at a time."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
import xxhash

from ..contracts.indexed import Indexed
from ..contracts.result import Result
from ..contracts.scores import release
from ..errors import InputError
from ..metrics.curve import Curve
from ..metrics.statistics import Estimate
from ..tasks.lookup import task_of

_SPELT_NAMES = 2_000_000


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


def evidence_of(result: Result) -> Evidence:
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
        gallery = round(fmean(len(fold.reference_ids) for fold in result.scores))
        size = {"gallery_people": gallery, "probes_per_fold": rows}
    curves = {curve.name: curve.averaged() for curve in task.curves(outcomes, main)}
    main_first = {main.name: estimates[main.name], **estimates}
    return Evidence(main_first, size, *_digests(result), curves, task.per_person(outcomes))


def _digests(result: Result) -> tuple[str, str]:
    digest = xxhash.xxh3_128()
    for fold in result.scores:
        for names in (fold.probe_ids, fold.probe_people, fold.reference_ids, fold.reference_people):
            if isinstance(names, Indexed) and len(names) > _SPELT_NAMES:
                digest.update(names.stored.data)
                names = names.items
            digest.update("\0".join(names).encode(errors="surrogatepass"))
    scored = digest.hexdigest()
    for fold, figures in zip(result.scores, result.folds, strict=True):
        digest.update(ascii((figures.threshold, sorted(figures.metrics.items()))).encode())
        digest.update(np.ascontiguousarray(fold.scores).data)
        release(fold.scores)
    return scored, digest.hexdigest()
