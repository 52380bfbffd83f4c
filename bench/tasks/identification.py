"""Closed-set identification: which person in the gallery is this?"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ..contracts.protocol import Entry, Fold, Protocol
from ..contracts.registration import register
from ..metrics import Metric, cmc_of_ranks, insightface, ranks_in, thinned
from ..metrics.curve import FOLD_POINTS, Curve, Steps
from ..metrics.estimates import Searches, rank_1_estimate
from ..metrics.statistics import Estimate
from .base import MAX_FOLD_TRIALS, HasFace, Outcome, Task
from .matching import score_matrix

RANKS = {rank: Metric(f"rank_{rank}", f"Rank {rank}") for rank in (1, 2, 5, 10)}


@register("identification")
class Identification(Task):
    definitions: Sequence[Metric] = (*RANKS.values(), *insightface.SEARCH_METRICS)
    searches_people = True
    measures_shortlists = True
    joins_galleries = True
    run = staticmethod(score_matrix)

    def check(self, fold: Fold) -> str | None:
        if fold.same is not None:
            return f"has pair labels, which the task {self.name} does not take"
        if fold.size > MAX_FOLD_TRIALS and not self.takes_shortlists:
            return (
                f"has {len(fold.probes):,} probes × {len(fold.references):,} people, over the limit of "
                f"{MAX_FOLD_TRIALS:,} trials a fold. Lower protocol.people"
            )
        for names, what in (
            ((entry.person for entry in fold.references), "the gallery person"),
            ((entry.id for entry in fold.references), "the gallery id"),
            ((entry.id for entry in fold.probes), "the probe"),
        ):
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                return f"has {what} {twice[0]} twice"
        if len(non_mated := fold.non_mated()) == len(fold.probes):
            return "has no probe of a person in the gallery"
        return self.check_people(fold, non_mated)

    def check_people(self, fold: Fold, non_mated: Sequence[Entry]) -> str | None:
        """The part of `check` in which an open set differs from a closed one."""
        if non_mated:
            advice = "protocol=watchlist allows that"
            return f"has the probe {non_mated[0].id}, but its person is not in the gallery ({advice})"
        return "has too few people: a gallery needs two" if len(fold.references) < 2 else None

    def lost_to_failures(self, fold: Fold, probe_found: HasFace, reference_found: HasFace) -> str | None:
        if not any(map(reference_found, fold.references)):
            return "its whole gallery consists of clips"
        if (non_mated := fold.non_mated()) and not any(map(probe_found, non_mated)):
            return "all its non-mated probes are clips"
        return None

    def lists_read(self, protocol: Protocol, fold: Fold) -> str:
        return "identification_unseen" if protocol.unseen_people else "identification"

    def metrics(self, outcome: Outcome) -> Mapping[str, float | None]:
        trials = outcome.trials
        curve = cmc_of_ranks(
            ranks_in(trials)[trials.labels.any(axis=1)], min(trials.gallery_size, max(RANKS))
        )
        return {metric.name: curve[rank - 1] for rank, metric in RANKS.items() if rank <= len(curve)}

    def table_metrics(self, main: Metric, means: Mapping[str, float]) -> list[str]:
        return [metric.name for metric in RANKS.values()]

    def reduce(self, outcome: Outcome, main: Metric) -> Searches:
        return Searches.of(outcome.trials)

    def estimates(self, outcomes: Sequence[Searches], main: Metric) -> Mapping[str, Estimate]:
        return {RANKS[1].name: rank_1_estimate(outcomes)}

    def curves(self, outcomes: Sequence[Searches], main: Metric) -> list[Curve]:
        last = min(int(fold.heads.sum()) for fold in outcomes)
        ranks = np.arange(1.0, last + 1)
        folds = [thinned(ranks, cmc_of_ranks(f.ranks[f.mated], last), FOLD_POINTS) for f in outcomes]
        caption = "The mean over folds. Tied scores count against a method."
        points = {metric.name: rank for rank, metric in RANKS.items()}
        labels = "CMC", "Rank", "Probes identified (%)"
        return [Curve("cmc", *labels, "count", folds, RANKS[1].name, caption, points=points)]

    def published_curve(self, name: str, metrics: Mapping[str, float], roc: Steps | None) -> Steps | None:
        rates = {rank: metrics[metric.name] for rank, metric in RANKS.items() if metric.name in metrics}
        if name != "cmc" or not rates:
            return None
        return np.array(list(rates), float), np.array(list(rates.values()))
