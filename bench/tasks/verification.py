"""Verification: are these two the same person?"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..cache import digest
from ..contracts.indexed import Indexed, Triangle
from ..contracts.protocol import Fold, Protocol
from ..contracts.registration import register
from ..contracts.scores import FoldScores
from ..errors import InputError
from ..metrics import Metric, Ranked, accuracy, at_false_rates, insightface, nearest_measured, thinned
from ..metrics.curve import FOLD_POINTS, Curve, Steps
from ..metrics.estimates import FarCuts, Leeway, far_leeway, tar_estimate, verification_estimates
from ..metrics.statistics import Estimate
from .base import HasFace, Outcome, Task
from .matching import score_pairs

ACCURACY = Metric("accuracy", "Accuracy", needs_threshold=True)
AUC = Metric("auc", "AUC")
EER = Metric("eer", "EER", lower_is_better=True)
TARS = at_false_rates("TAR", "FAR")


@dataclass(frozen=True)
class Pairs:
    """A fold, with all that needs its sorted scores. Those are too large to keep for every fold."""

    trials: FoldScores
    threshold: float | None
    roc: Steps
    impostors: int
    cuts: FarCuts | None
    """At the main metric's FAR, if it has one."""


@dataclass(frozen=True)
class _Outline:
    """The little that curves and intervals take from a fold's sorted scores."""

    roc: Steps
    impostors: int
    cuts: Mapping[float, FarCuts]

    @classmethod
    def of(cls, ranked: Ranked, rates: Iterable[float | None]) -> "_Outline":
        far, tar, _ = ranked.corners()
        cuts = {rate: FarCuts.of(ranked, rate) for rate in rates if rate}
        return cls(thinned(far, tar, FOLD_POINTS), ranked.impostor.size, cuts)


_LARGE_FOLD = 10**6
_outlines: deque[tuple[str, _Outline]] = deque(maxlen=32)
"""Of a run's large folds, by a digest of their trials, so that its plots need no second sort."""


@register("verification")
class Verification(Task):
    definitions = (ACCURACY, AUC, EER, *TARS, *map(insightface.variant, TARS))
    compares_pairs = True
    false_accept_title, miss_title = "FAR", "FRR"
    run = staticmethod(score_pairs)

    def check(self, fold: Fold) -> str | None:
        if fold.same is None or not len(fold.probes) == len(fold.references) == len(fold.same):
            return "needs a probe, a reference and a label for each pair"
        if np.all(fold.same) or not np.any(fold.same):
            lacking = "impostor" if np.any(fold.same) else "genuine"
            return f"has only one class: it has no {lacking} pair, and needs both kinds"
        return None

    def lost_to_failures(self, fold: Fold, probe_found: HasFace, reference_found: HasFace) -> str | None:
        first = Indexed.of(fold.probes).compact().map(probe_found).array(bool)
        second = Indexed.of(fold.references).compact().map(reference_found).array(bool)
        if np.any(first & second & ~np.asarray(fold.same)):
            return None
        return "each of its impostor pairs has a clip"

    def lists_read(self, protocol: Protocol, fold: Fold) -> str:
        return "all_pairs" if isinstance(Indexed.of(fold.probes).rows, Triangle) else "pairs"

    def needs_threshold(self, false_rate: float | None) -> bool:
        return false_rate is None

    def metrics(self, outcome: Outcome) -> Mapping[str, float | None]:
        scores, labels = outcome.trials.scores, outcome.trials.labels
        found: dict[str, float | None] = {}
        if outcome.threshold is not None:
            found[ACCURACY.name] = accuracy(scores, labels, outcome.threshold)
        ranked = Ranked(scores, labels)
        found |= {AUC.name: ranked.auc(), EER.name: ranked.eer()}
        rates = {metric.name: metric.false_rate for metric in TARS if metric.false_rate}
        found |= {name: ranked.tar_at_far(far) for name, far in rates.items()}
        if scores.size > _LARGE_FOLD:
            _outlines.append((digest(scores, labels), _Outline.of(ranked, rates.values())))
        if outcome.as_insightface:
            found |= {
                insightface.PREFIX + name: insightface.nearest_tar(ranked, far)
                for name, far in rates.items()
                if found[name] is not None
            }
        return found

    def main_metric(self, means: Mapping[str, float], false_rate: float | None) -> str:
        if false_rate is None:
            return ACCURACY.name
        return nearest_measured(TARS, means, false_rate or 0.1) or AUC.name

    def table_metrics(self, main: Metric, means: Mapping[str, float]) -> list[str]:
        _, at_one_percent, *stricter = TARS
        shown = [AUC, EER, at_one_percent]
        if main != ACCURACY:
            shown = [*(tar for tar in (at_one_percent, *stricter) if tar.name in means), *shown]
        return [metric.name for metric in shown]

    def reduce(self, outcome: Outcome, main: Metric) -> Pairs:
        scores, labels, rate = outcome.trials.scores, outcome.trials.labels, main.false_rate
        outline = dict(_outlines).get(digest(scores, labels)) if _outlines else None
        if outline is None or (rate and rate not in outline.cuts):
            outline = _Outline.of(Ranked(scores, labels), [rate])
        cuts = outline.cuts[rate] if rate else None
        return Pairs(outcome.trials, outcome.threshold, outline.roc, outline.impostors, cuts)

    def estimates(self, outcomes: Sequence[Pairs], main: Metric) -> Mapping[str, Estimate]:
        folds = [pairs.trials for pairs in outcomes]
        if main in TARS:
            return {main.name: tar_estimate(folds, [pairs.cuts for pairs in outcomes if pairs.cuts])}
        thresholds = [pairs.threshold for pairs in outcomes if pairs.threshold is not None]
        if main.needs_threshold and len(thresholds) < len(folds):
            raise InputError("result.json: a fold has no threshold")
        return verification_estimates(folds, thresholds)

    def curves(self, outcomes: Sequence[Pairs], main: Metric) -> list[Curve]:
        roc = Curve(
            "roc",
            "ROC",
            "False accept rate",
            "True accept rate (%)",
            "rate",
            [pairs.roc for pairs in outcomes],
            metric=AUC.name,
            caption="Each of our curves is the mean over folds.",
            lowest_rate=1 / min(pairs.impostors for pairs in outcomes),
            points={metric.name: metric.false_rate for metric in reversed(TARS) if metric.false_rate},
        )
        det = Curve(
            "det",
            "DET",
            "False accept rate (%)",
            "False reject rate (%)",
            "probit",
            [_as_det(steps) for steps in roc.folds],
            metric=EER.name,
            caption="The ROC's curves, on normal-deviate axes.",
            y_is_error=True,
            lowest_rate=roc.lowest_rate,
        )
        return [roc, det]

    def published_curve(self, name: str, metrics: Mapping[str, float], roc: Steps | None) -> Steps | None:
        return None if roc is None else {"roc": roc, "det": _as_det(roc)}.get(name)

    def leeway(self, folds: Sequence[FoldScores], false_rate: float) -> Leeway:
        return far_leeway(folds, [FarCuts.of(Ranked(f.scores, f.labels), false_rate) for f in folds])


def _as_det(roc: Steps) -> Steps:
    far, tar = roc
    return far, 1 - tar
