"""Simulations on the trials that the real protocols draw. They print the table in docs/statistics.md."""

import os

import numpy as np
import pytest
from scipy.optimize import brentq

from bench import Dataset, Sample
from bench.contracts.indexed import Indexed
from bench.contracts.scores import FoldScores
from bench.metrics import Ranked
from bench.metrics.estimates import (
    FarCuts,
    Searches,
    fnir_estimate,
    rank_1_estimate,
    tar_estimate,
    verification_estimates,
)
from bench.metrics.statistics import compare, interval
from bench.protocols.all_pairs import AllPairs
from bench.protocols.identification import Identification
from bench.protocols.identification_unseen import IdentificationUnseen
from bench.protocols.verification import Verification
from bench.protocols.watchlist import Watchlist

pytestmark = pytest.mark.slow

FULL = "VFBENCH_SIMULATIONS" in os.environ
REPEATS = int(os.environ.get("VFBENCH_SIMULATIONS", 150))
RATES = (0.55, 0.75, 0.95, 0.99) if FULL else (0.75, 0.95)
EFFECTS = (0.3, 1.0) if FULL else (1.0,)
UNEVEN = (2, 3, 4, 6, 12)
# The metric, the protocol, the number of people, and their numbers of clips.
QUICK = {
    "Accuracy: 10 people, 5 folds": ("accuracy", Verification(n_folds=5), 10, 6),
    "AUC: 20 people, 10 folds": ("auc", Verification(), 20, 6),
    "Rank 1: 10 people, 10 draws": ("rank_1", Identification(), 10, 6),
    "TAR at 1%: all pairs of 10 people": ("tar", AllPairs(), 10, 6),
    "FNIR: 30 people, 2 draws": ("fnir", Watchlist(draws=2), 30, 6),
}
MORE = {
    "Accuracy: 12 people, 2 folds, uneven": ("accuracy", Verification(n_folds=2), 12, UNEVEN),
    "Accuracy: 20 people, 10 folds": ("accuracy", Verification(), 20, 6),
    "Accuracy: 60 people, 10 folds, uneven": ("accuracy", Verification(), 60, UNEVEN),
    "Accuracy: 400 people, 2 folds": ("accuracy", Verification(n_folds=2), 400, 6),
    "AUC: 10 people, 5 folds": ("auc", Verification(n_folds=5), 10, 6),
    "AUC: 30 people, 2 folds": ("auc", Verification(n_folds=2), 30, 6),
    "AUC: 400 people, 2 folds": ("auc", Verification(n_folds=2), 400, 6),
    "TAR at 1%: all pairs of 20 people, uneven": ("tar", AllPairs(), 20, UNEVEN),
    "TAR at 1%: all pairs of 100 people": ("tar", AllPairs(), 100, 3),
    "Rank 1: 12 people, 5 draws, uneven": ("rank_1", Identification(draws=5), 12, UNEVEN),
    "Rank 1: 20 people, 5 draws of 10": ("rank_1", IdentificationUnseen(draws=5), 20, 6),
    "Rank 1: 30 people, 50 probes each": ("rank_1", Identification(draws=1), 30, 53),
    "Rank 1: 400 people, 1 probe each": ("rank_1", Identification(draws=1), 400, 2),
    "FNIR: 10 people, 10 draws": ("fnir", Watchlist(), 10, 6),
    "FNIR: 20 people, 5 draws, uneven": ("fnir", Watchlist(draws=5), 20, UNEVEN),
    "FNIR: 60 people, 5 draws": ("fnir", Watchlist(draws=5), 60, 6),
    "FNIR: 400 people, 1 draw": ("fnir", Watchlist(draws=1), 400, 4),
}
DESIGNS = QUICK | MORE if FULL else QUICK


class People(Dataset):
    crop = clip = None

    def __init__(self, clips):
        self.clips = clips

    def samples(self):
        return [Sample(f"{p}/{c}", str(p), f"{p}/{c}") for p, n in enumerate(self.clips) for c in range(n)]


class World:
    """A score is the sum of the method's skill, what its people add, and noise of unit variance.

    People differ in how well they match themselves and others, and some couples look alike. A quarter of the
    noise stays with the clips. Methods share half of every variance, and each fold has a scale of its own.
    """

    def __init__(self, metric, protocol, people, clips):
        data = People(np.resize(clips, people))
        number = {sample.id: index for index, sample in enumerate(data.samples())}
        self.metric, self.people, self.clips, self.folds = metric, people, len(number), []
        for fold in protocol.plan(data, 0).folds:
            names = [Indexed.of(entry.person for entry in side) for side in (fold.probes, fold.references)]
            a, b = (np.array(list(side), int) for side in names)
            i, j = (
                np.array([number[e.samples[0].id] for e in side]) for side in (fold.probes, fold.references)
            )
            if fold.same is None:
                a, i, b, j = a[:, None], i[:, None], b[None], j[None]
            self.folds.append((names, a == b, a, b, i, j))

    def draw(self, rng, effect):
        """For each of two methods, each fold's scores at no skill."""

        def normal(*shape):
            return (rng.normal(size=shape) + rng.normal(size=(2, *shape))) / 2**0.5

        own, clip, couple = normal(self.people), normal(self.clips), normal(self.people, self.people)
        other = 0.75**0.5 * normal(self.people) - 0.5 * own
        scores = []
        for _, same, a, b, i, j in self.folds:
            mistaken = (
                0.6 * (other[:, a] + other[:, b]) + 0.53 * couple[:, np.minimum(a, b), np.maximum(a, b)]
            )
            noise = (2 * same - 1) * (clip[:, i] + clip[:, j]) / 8**0.5 + 0.75**0.5 * normal(*same.shape)
            scores.append(effect * np.where(same, own[:, a], mistaken) + noise)
        return list(zip(*scores, strict=True))

    def estimate(self, drawn, skill):
        folds = [
            FoldScores(f, x, x, y, y, f + (1 + f) * (scores + skill * (same - 0.5)), same)
            for f, (((x, y), same, *_), scores) in enumerate(zip(self.folds, drawn, strict=True))
        ]
        if self.metric in ("accuracy", "auc"):
            return verification_estimates(folds, range(len(folds)))[self.metric]
        if self.metric == "tar":
            return tar_estimate(folds, [FarCuts.of(Ranked(fold.scores, fold.labels), 0.01) for fold in folds])
        searches = [Searches.of(fold) for fold in folds]
        return rank_1_estimate(searches) if self.metric == "rank_1" else fnir_estimate(searches, 0.1)

    def skill_for(self, rate, sample):
        def excess(skill):
            mean = np.mean([self.estimate(drawn, skill).value for drawn in sample])
            return (1 - mean if self.metric == "fnir" else mean) - rate

        return brentq(excess, -1, 12, xtol=0.05)


def simulate(world, effect):
    """Coverage and relative width, by rate: of the rate, of no difference, and of that to the next rate."""
    rng = np.random.default_rng(0)
    sample = [drawn for _ in range(REPEATS // 25) for drawn in world.draw(rng, effect)]
    skills = [world.skill_for(rate, sample) for rate in RATES]
    rates, equal, unequal = [], [], []
    for _ in range(REPEATS):
        first, second = ([world.estimate(drawn, s) for s in skills] for drawn in world.draw(rng, effect))
        rates += [[(e.value, *interval(e)) for e in method] for method in (first, second)]
        equal.append([(d.value, d.low, d.high, d.p) for d in map(compare, first, second)])
        unequal.append([(d.value, d.low, d.high) for d in map(compare, first[1:], second)])
    truth = np.mean(rates, axis=0)[:, 0]
    found = {"different": (np.array(equal)[..., 3] <= 0.05).mean(axis=0)}
    for name, rows, true in (
        ("rate", rates, truth),
        ("equal", equal, 0),
        ("unequal", unequal, np.diff(truth)),
    ):
        value, low, high = np.array(rows).T[:3].swapaxes(1, 2)
        found[name] = ((low <= true) & (true <= high)).mean(axis=0)
        # The oracle knows the standard deviation of the estimates.
        found[f"{name} width"] = np.median(high - low, axis=0) / (2 * 1.96 * value.std(axis=0))
    return found


@pytest.mark.parametrize("design", sorted(DESIGNS))
def test_intervals_cover_and_equal_methods_rarely_differ(design):
    runs = [simulate(World(*DESIGNS[design]), effect) for effect in EFFECTS]
    found = {key: np.array([run[key] for run in runs]) for key in runs[0]}
    rate, gap = found["rate"].min(), min(found["equal"].min(), found["unequal"].min())
    different = found["different"].max()
    widths = [", ".join(f"{w:.1f}" for w in found[f"{key} width"].mean(axis=0)) for key in ("rate", "equal")]
    print(f"\n| {design} | {rate:.1%} | {gap:.1%} | {different:.1%} | {' | '.join(widths)} |")
    chance = 0 if FULL else 0.03
    assert min(rate, gap) >= 0.93 - chance
    assert different <= 0.065 + chance
    assert max(found[f"{key} width"][:, RATES.index(0.75)].max() for key in ("rate", "equal")) < 1.5
