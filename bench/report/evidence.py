"""What the report keeps of a run's scores. One run's scores are in memory at a time."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np
import xxhash
from numpy.typing import NDArray

from .. import metrics
from ..contracts.indexed import Indexed
from ..contracts.result import Result
from ..contracts.scores import release
from ..errors import InputError
from ..metrics.estimates import Searches, fnir_estimate, rank_1_estimate, tar_estimate, verification_estimates
from ..metrics.statistics import Estimate

Curve = tuple[NDArray[np.float64], NDArray[np.float64]]
_FNIR, _TAR = "fnir_at_fpir_", "tar_at_far_"
_SPELT_NAMES = 2_000_000


@dataclass(frozen=True)
class Evidence:
    estimates: dict[str, Estimate]
    """By metric, the main one first."""
    size: dict[str, int]
    """`pairs_per_fold`, or `gallery_people` and `probes_per_fold`."""
    scored: str = ""
    """A digest of the scored trials. Key frames make it differ between runs on the same clips."""
    outcome: str = ""
    """A digest of those with their scores, and of the folds' thresholds and metrics."""
    roc: Curve | None = None
    """False and true alarm rates; for a watchlist, FPIR and 1 − FNIR."""
    lowest_rate: float = 1
    """The lowest false alarm rate that every fold resolves."""
    cmc: Curve | None = None
    per_person: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Right and wrong probes, over all folds."""


def evidence_of(result: Result) -> Evidence:
    evidence = _of_pairs(result) if result.conditions.task == "verification" else _of_searches(result)
    if result.main_metric not in evidence.estimates:
        raise InputError(f"result.json: main_metric={result.main_metric} is not a rate of its task")
    for metric, estimate in evidence.estimates.items():
        recorded = result.metrics.get(metric)
        if recorded is None or not abs(estimate.value - recorded) < 1e-9:
            raise InputError(f"its scores give {metric}={estimate.value:.6g}, but result.json has {recorded}")
    main, (scored, outcome) = str(result.main_metric), _digests(result)
    estimates = {main: evidence.estimates[main]} | evidence.estimates
    return replace(evidence, estimates=estimates, scored=scored, outcome=outcome)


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


def _of_pairs(result: Result) -> Evidence:
    size = {"pairs_per_fold": round(fmean(fold.scores.size for fold in result.scores))}
    main, rocs, impostors = str(result.main_metric), [], []

    def ranked() -> Iterator[metrics.Ranked]:
        for fold in result.scores:
            rocs.append((own := metrics.Ranked(fold.scores, fold.labels)).corners())
            impostors.append(own.impostor.size)
            yield own

    if main.startswith(_TAR):
        estimates = {main: tar_estimate(result.scores, ranked(), float(main.removeprefix(_TAR)))}
    else:
        thresholds = [fold.threshold for fold in result.folds if fold.threshold is not None]
        if main == "accuracy" and len(thresholds) < len(result.folds):
            raise InputError("result.json: a fold has no threshold")
        estimates = verification_estimates(result.scores, thresholds)
        deque(ranked(), maxlen=0)
    return Evidence(estimates, size, roc=_mean_roc(rocs), lowest_rate=1 / min(impostors))


def _of_searches(result: Result) -> Evidence:
    folds = [Searches.of(fold) for fold in result.scores]
    galleries = [len(fold.reference_ids) for fold in result.scores]
    probes = round(fmean(len(fold.ranks) for fold in folds))
    size = {"gallery_people": round(fmean(galleries)), "probes_per_fold": probes}
    ranks = np.arange(1.0, min(galleries) + 1)
    found = [np.searchsorted(np.sort(f.ranks[f.mated]), ranks, side="right") / f.mated.sum() for f in folds]
    evidence = Evidence(
        {"rank_1": rank_1_estimate(folds)}, size, cmc=metrics.thinned(ranks, np.mean(found, axis=0))
    )
    if result.main_metric and result.main_metric.startswith(_FNIR):
        fnir = fnir_estimate(folds, float(result.main_metric.removeprefix(_FNIR)))
        roc = _mean_roc([metrics.roc(fold.top_scores, fold.mated) for fold in folds])
        estimates = evidence.estimates | {result.main_metric: fnir}
        strangers = min(np.count_nonzero(~fold.mated) for fold in folds)
        return replace(evidence, estimates=estimates, roc=roc, lowest_rate=1 / int(strangers))
    if result.conditions.task == "frame_identification":
        counts = Counter(pair for f in folds for pair in zip(f.people, (f.ranks == 1).tolist(), strict=True))
        people = sorted({person for person, _ in counts})
        return replace(evidence, per_person={p: (counts[p, True], counts[p, False]) for p in people})
    return evidence


def _mean_roc(rocs: Sequence[metrics.Roc]) -> Curve:
    curves = [metrics.thinned(roc.far, roc.tar, 4000) for roc in rocs]
    return metrics.thinned(*metrics.mean_step_curve(curves))
