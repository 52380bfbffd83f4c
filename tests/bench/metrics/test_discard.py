import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.metrics import discard
from bench.metrics.discard import DiscardOrder, GenuinePairs, area_intervals, ideal_curve, random_curve


def literal_area(scores, scales, qualities, share, up_to):
    rejected = []
    for score, scale in zip(scores, scales, strict=True):
        peers = [
            -np.inf if np.isnan(s) else s for s, other in zip(scores, scales, strict=True) if other == scale
        ]
        threshold = max(t for t in peers if sum(s < t for s in peers) <= share * len(peers) + 1e-9)
        rejected.append(not score >= threshold)
    steps = []
    for lowest in sorted(set(qualities)):
        kept = [wrong for wrong, quality in zip(rejected, qualities, strict=True) if quality >= lowest]
        steps.append((1 - len(kept) / len(scores), sum(kept) / len(kept)))
    steps.append((1, None))
    return sum(error * (min(end, up_to) - min(start, up_to)) for (start, error), (end, _) in pairwise(steps))


@given(st.integers(0, 10**6), st.sampled_from([0.05, 0.3]), st.sampled_from([0.2, 0.9]))
def test_the_area_is_that_of_a_literal_loop_with_ties_failures_folds_and_repeats(seed, share, up_to):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 50)
    scores = np.where(rng.random(count) < 0.05, np.nan, rng.integers(30, size=count))
    scales, qualities = rng.integers(2, size=count), rng.integers(12, size=count)
    pairs, order = GenuinePairs(scores, scales, np.arange(count)), DiscardOrder(qualities)
    area = order.curve(pairs.rejected(share)).area(up_to)
    assert area == pytest.approx(literal_area(scores, scales, qualities, share, up_to))
    assert ideal_curve(pairs.rejected(share)).area(up_to) <= area + 1e-12

    repeats = rng.integers(3, size=count) + (np.arange(count) == 0)
    weights, repeated = repeats.astype(float), (np.repeat(x, repeats) for x in (scores, scales, qualities))
    area = order.curve(pairs.rejected(share, weights), weights).area(up_to)
    assert area == pytest.approx(literal_area(*repeated, share, up_to))


def test_the_ideal_and_the_random_curve_are_the_best_order_and_the_mean_of_all():
    rejected, rng = np.arange(40) < 4, np.random.default_rng(0)
    assert ideal_curve(rejected).area(0.2) == pytest.approx(
        DiscardOrder(np.arange(40)).curve(rejected).area(0.2)
    )
    areas = [DiscardOrder(rng.permutation(40)).curve(rejected).area(0.2) for _ in range(1000)]
    assert random_curve(rejected).area(0.2) == pytest.approx(np.mean(areas), rel=0.01)


def drawn(rng, people, each=5):
    """A person's pairs are alike in quality and in score."""
    owners = np.repeat(np.arange(people), each)
    quality, luck = 0.8 * rng.normal(size=(2, people))[:, owners] + 0.6 * rng.normal(size=(2, len(owners)))
    return GenuinePairs(0.6 * quality + 0.8 * luck, np.zeros_like(owners), owners), DiscardOrder(quality)


@pytest.mark.slow
def test_the_interval_holds_the_true_area_about_as_often_as_it_says(monkeypatch):
    monkeypatch.setattr(discard, "_RESAMPLES", 100)
    monkeypatch.setattr(discard, "_FEWEST_RESAMPLES", 100)
    rng = np.random.default_rng(0)
    pairs, order = drawn(rng, 50_000)
    truth, found = order.curve(pairs.rejected(0.05)).area(0.2), []
    for _ in range(100):
        pairs, order = drawn(rng, 100)
        found.append(area_intervals(pairs, {"q": order}, 0.05, 0.2)["q"])
    lows, highs = np.transpose(found)
    assert np.mean((lows <= truth) & (truth <= highs)) >= 0.88
    assert np.mean(highs < 0.05 * 0.2) > 0.7, "it must also be narrow enough to tell the measure from chance"
    assert area_intervals(drawn(rng, 9)[0], {}, 0.05, 0.2) == {}


def test_the_areas_of_the_published_example(real_data):
    """da/sec's quality-assessment-evaluation, whose own code gives these."""
    data = json.loads((real_data / "quality-sample" / "example_data.json").read_text())
    scores = data["similarity_scores"]["scores_by_pair_ids"]
    pairs = GenuinePairs(np.array(list(scores.values())), np.zeros(len(scores), int), np.arange(len(scores)))
    areas = [
        DiscardOrder(np.array([min(map(of.get, pair.split("-"))) for pair in scores]))
        .curve(pairs.rejected(0.05))
        .area(0.2)
        for of in data["quality_scores_by_sample_id_per_algorithm"].values()
    ]
    assert areas == pytest.approx([0.00695968, 0.00931871, 0.00784326, 0.00911386, 0.00706776], abs=5e-9)
