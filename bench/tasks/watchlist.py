"""Open-set identification: is this anyone in the gallery and, if so, who?"""

from collections.abc import Mapping, Sequence

from ..contracts.protocol import Entry, Fold, Protocol
from ..contracts.registration import register
from ..metrics import at_false_rates, nearest_measured, tar_at_far, top_scores
from .base import Outcome
from .identification import RANKS, Identification

FNIRS = at_false_rates("FNIR", "FPIR", lower_is_better=True)
_USUAL_FPIR = 0.1


@register("watchlist")
class Watchlist(Identification):
    definitions = (*FNIRS, *Identification.definitions)

    def check_people(self, fold: Fold, non_mated: Sequence[Entry]) -> str | None:
        return None if non_mated else "has no non-mated probe, so no false positive can be measured"

    def lists_read(self, protocol: Protocol, fold: Fold) -> str:
        return "watchlist"

    def metrics(self, outcome: Outcome) -> Mapping[str, float | None]:
        scores, mated = top_scores(outcome.trials.scores, outcome.trials.labels)
        hits = {m.name: tar_at_far(scores, mated, m.false_rate) for m in FNIRS if m.false_rate}
        misses = {name: 1 - rate for name, rate in hits.items() if rate is not None}
        return {**misses, **super().metrics(outcome)}

    def main_metric(self, means: Mapping[str, float], false_rate: float | None) -> str:
        return nearest_measured(FNIRS, means, false_rate or _USUAL_FPIR) or RANKS[1].name

    def notes(self, main_metric: str) -> list[str]:
        if self.metric(main_metric) in FNIRS:
            return []
        return ["No FNIR is reported: it takes ten non-mated probes in every draw."]
