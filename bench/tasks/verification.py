"""Verification: are these two the same person?"""

from collections.abc import Mapping

import numpy as np

from ..contracts.indexed import Indexed, Triangle
from ..contracts.protocol import Fold, Protocol
from ..contracts.registration import register
from ..metrics import Metric, Ranked, accuracy, at_false_rates, insightface, nearest_measured
from .base import HasFace, Outcome, Task
from .matching import score_pairs

ACCURACY = Metric("accuracy", "Accuracy", needs_threshold=True)
AUC = Metric("auc", "AUC")
EER = Metric("eer", "EER", lower_is_better=True)
TARS = at_false_rates("TAR", "FAR")


@register("verification")
class Verification(Task):
    definitions = (ACCURACY, AUC, EER, *TARS, *map(insightface.variant, TARS))
    compares_pairs = True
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
