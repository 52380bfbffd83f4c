"""Open-set identification: is this anyone in the gallery and, if so, who?"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..contracts.protocol import Entry, Fold, Protocol
from ..contracts.registration import register
from ..contracts.scores import FoldScores
from ..metrics import Metric, at_false_rates, nearest_measured, roc, tar_at_far, thinned, top_scores
from ..metrics.curve import FOLD_POINTS, Curve
from ..metrics.estimates import Leeway, Searches, fnir_estimate, fpir_leeway
from ..metrics.statistics import Estimate
from .base import Outcome
from .identification import RANKS, Identification

FNIRS = at_false_rates("FNIR", "FPIR", lower_is_better=True)
_USUAL_FPIR = 0.1


@register("watchlist")
class Watchlist(Identification):
    definitions = (*FNIRS, *Identification.definitions)
    measures_shortlists = True
    false_accept_title, miss_title = "FPIR", "FNIR"

    def check_people(self, fold: Fold, non_mated: Sequence[Entry]) -> str | None:
        return None if non_mated else "has no non-mated probe, so no false positive can be measured"

    def lists_read(self, protocol: Protocol, fold: Fold) -> str:
        return "watchlist"

    def metrics(self, outcome: Outcome) -> Mapping[str, float | None]:
        scores, mated = self.thresholded(outcome.trials)
        hits = {m.name: tar_at_far(scores, mated, m.false_rate) for m in FNIRS if m.false_rate}
        misses = {name: 1 - rate for name, rate in hits.items() if rate is not None}
        return {**misses, **super().metrics(outcome)}

    def main_metric(self, means: Mapping[str, float], false_rate: float | None) -> str:
        return nearest_measured(FNIRS, means, false_rate or _USUAL_FPIR) or RANKS[1].name

    def notes(self, main_metric: str) -> list[str]:
        if self.metric(main_metric) in FNIRS:
            return []
        return [
            "No FNIR is reported. It needs at least ten non-mated probes (of people who are not enrolled) "
            "in every draw."
        ]

    def table_metrics(self, main: Metric, means: Mapping[str, float]) -> list[str]:
        return [metric.name for metric in (*FNIRS[:2], RANKS[1])]

    def estimates(self, outcomes: Sequence[Searches], main: Metric) -> Mapping[str, Estimate]:
        found = dict(super().estimates(outcomes, main))
        if main in FNIRS and main.false_rate:
            found[main.name] = fnir_estimate(outcomes, main.false_rate)
        return found

    def curves(self, outcomes: Sequence[Searches], main: Metric) -> list[Curve]:
        closed_set = super().curves(outcomes, main)
        if any(np.isnan(fold.top_scores[~fold.mated]).all() for fold in outcomes):
            return closed_set
        rocs = [roc(fold.top_scores, fold.mated) for fold in outcomes]
        fnir = Curve(
            "fnir",
            "Misses against false positives",
            "False positives (FPIR)",
            "Misses (FNIR, %)",
            "rate",
            [thinned(fpir, 1 - found, FOLD_POINTS) for fpir, found, _ in rocs],
            metric=main.name,
            y_is_error=True,
            lowest_rate=1 / min(int(np.count_nonzero(~fold.mated)) for fold in outcomes),
            name_in_report="watchlist",
            points={metric.name: metric.false_rate for metric in reversed(FNIRS) if metric.false_rate},
        )
        return [fnir, *closed_set] if main in FNIRS else [*closed_set, fnir]

    def thresholded(self, trials: FoldScores) -> tuple[NDArray[np.floating], NDArray[np.bool_]]:
        return top_scores(trials.scores, trials.labels)

    def leeway(self, folds: Sequence[FoldScores], false_rate: float) -> Leeway:
        # A group has few probes near the threshold, so its slope is taken over a long stretch.
        return fpir_leeway([Searches.of(fold) for fold in folds], false_rate, reach=4)
