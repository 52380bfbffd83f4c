"""A plugin file with a task of its own, the protocol that names it, and a method to run."""

import numpy as np

from bench import Curve, Entry, Fold, Method, Metric, Plan, Protocol, Task, Training, register
from bench.metrics import ranks
from bench.metrics.estimates import share_estimate
from bench.tasks.matching import score_matrix


def off_the_shortlist(outcome, length=3):
    return ranks(outcome.trials.scores, outcome.trials.labels) > length


@register("shortlist")
class Shortlist(Task):
    definitions = (Metric("unlisted", "Not shortlisted", lower_is_better=True),)
    run = staticmethod(score_matrix)

    def check(self, fold):
        return "has too few people for a shortlist" if len(fold.references) <= 3 else None

    def metrics(self, outcome):
        return {"unlisted": off_the_shortlist(outcome).mean()}

    def estimates(self, outcomes, main):
        people = [outcome.trials.probe_people for outcome in outcomes]
        return {"unlisted": share_estimate(people, [off_the_shortlist(outcome) for outcome in outcomes])}

    def curves(self, outcomes, main):
        lengths = np.arange(1.0, 6)
        folds = [(lengths, np.array([off_the_shortlist(o, n).mean() for n in lengths])) for o in outcomes]
        labels = "Shortlist lengths", "Length", "Not shortlisted (%)"
        return [Curve("lengths", *labels, "count", folds, "unlisted", y_is_error=True)]


@register("shortlists")
class Shortlists(Protocol):
    task = "shortlist"

    def plan(self, dataset, seed):
        people = {}
        for sample in dataset.samples():
            people.setdefault(sample.person, []).append(Entry.of(sample))
        gallery = [entries[0] for entries in people.values()]
        return Plan([Fold(Training.empty(), [e[i] for e in people.values()], gallery) for i in (1, 2)])


@register("thumbnail")
class Thumbnail(Method):
    def __init__(self, blind: bool = False):
        self.blind = blind

    def encode(self, clips):
        return next(clips[0].frames()).ravel() * (0.0 if self.blind else 1.0)

    def score(self, probes, references):
        return -np.abs(np.array(probes)[:, None] - np.array(references)).mean(axis=2)
