"""Simulations with a known truth. With `pytest -s` they print the table in docs/report.md."""

import os
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri

from bench import metrics
from bench.report.estimates import Searches, fnir_estimate, rank_1_estimate, verification_estimates
from bench.report.statistics import compare, holm, interval
from bench.scores import FoldScores

REPEATS = int(os.environ.get("VFBENCH_SIMULATIONS", 300))
PERSON_SD, SKILL = 0.7, 1.2
TRUE_RATE = ndtr(SKILL / np.hypot(1, PERSON_SD))
TRUE_AUC = ndtr(2 * SKILL / np.hypot(1, PERSON_SD) / 2**0.5)
TRUE_FNIR = ndtr(ndtri(0.9) - 2 * SKILL / np.hypot(1, PERSON_SD))


def alike(rng, size, methods):
    """Unit normals, of whose variance the methods share half."""
    return (rng.normal(size=size) + rng.normal(size=(methods, size))) / 2**0.5


def verification(rng, people, pairs, metric="accuracy", methods=2):
    """Some people are hard, in matched and mismatched pairs alike, and differently so for each method."""
    same = np.arange(pairs) < pairs // 2
    first = rng.integers(people, size=pairs)
    second = np.where(same, first, (first + rng.integers(1, people, size=pairs)) % people)
    ease = PERSON_SD * alike(rng, people, methods)
    margins = (
        SKILL + (ease[:, first] + ease[:, second]) / np.where(same, 2, 2**0.5) + alike(rng, pairs, methods)
    )
    a, b = first.tolist(), second.tolist()
    folds = [FoldScores(0, a, a, b, b, np.where(same, margin, -margin), same) for margin in margins]
    return [verification_estimates([fold], [0.0])[metric] for fold in folds]


def identification(rng, people, each, draws):
    """Each draw takes `each` of a person's clips, so the draws meet the same clips again."""
    clips = each + 2
    margins = SKILL + PERSON_SD * alike(rng, people, 2).repeat(clips, axis=1) + alike(rng, people * clips, 2)
    orders = rng.random((draws, people, clips)).argsort()[..., :each] + clips * np.arange(people)[:, None]
    who, mated = np.arange(people).repeat(each).tolist(), np.ones(people * each, bool)
    return [
        rank_1_estimate([Searches(who, mated, 1.0 + (m[o.ravel()] < 0), m[o.ravel()]) for o in orders])
        for m in margins
    ]


def watchlist(rng, people, each):
    who = np.arange(people).repeat(each)
    mated = who < people // 2
    tops = 2 * SKILL * mated + PERSON_SD * alike(rng, people, 2)[:, who] + alike(rng, len(who), 2)
    return [fnir_estimate([Searches(who.tolist(), mated, np.ones(len(who)), top)], 0.1) for top in tops]


@pytest.mark.parametrize(
    ("simulate", "truth"),
    [
        pytest.param(partial(verification, people=400, pairs=600), TRUE_RATE, id="accuracy, 400 people"),
        pytest.param(partial(verification, people=60, pairs=600), TRUE_RATE, id="accuracy, 60 people"),
        pytest.param(partial(verification, people=15, pairs=100), TRUE_RATE, id="accuracy, 15 people"),
        pytest.param(partial(verification, people=60, pairs=600, metric="auc"), TRUE_AUC, id="AUC"),
        pytest.param(partial(identification, people=30, each=2, draws=10), TRUE_RATE, id="overlapping draws"),
        pytest.param(partial(identification, people=47, each=50, draws=1), TRUE_RATE, id="frames"),
        pytest.param(partial(watchlist, people=100, each=3), TRUE_FNIR, id="watchlist, 100 people"),
        pytest.param(partial(watchlist, people=44, each=1), TRUE_FNIR, id="watchlist, 44 people"),
    ],
)
def test_intervals_cover_and_equal_methods_rarely_differ(simulate, truth, request, monkeypatch):
    if "VFBENCH_SIMULATIONS" not in os.environ:
        monkeypatch.setattr("bench.report.statistics.BOOTSTRAP_DRAWS", 100)
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(REPEATS):
        first, second = simulate(rng)
        (low, high), gap = interval(first), compare(first, second)
        outcomes.append((low <= truth <= high, gap.low <= 0 <= gap.high, gap.p <= 0.05))
    covered, gap_covered, different = np.mean(outcomes, axis=0)
    print(f"\n{request.node.callspec.id}: {covered:.1%} {gap_covered:.1%} {different:.1%}")
    assert 0.91 <= covered <= 0.985
    assert 0.91 <= gap_covered <= 0.99
    assert 0.01 <= different <= 0.09


def test_holm_holds_the_error_of_a_whole_family():
    rng, raw, corrected = np.random.default_rng(0), [], []
    for _ in range(REPEATS):
        runs = verification(rng, people=60, pairs=600, methods=5)
        p = [compare(a, b).p for i, a in enumerate(runs) for b in runs[:i]]
        raw.append(min(p) <= 0.05)
        corrected.append(min(holm(p)) <= 0.05)
    print(f"\nany of ten comparisons: {np.mean(raw):.1%} uncorrected, {np.mean(corrected):.1%} corrected")
    assert np.mean(corrected) <= 0.08 < 0.2 <= np.mean(raw)


def test_repeating_a_draw_adds_no_certainty():
    ranks = 1.0 + (np.random.default_rng(0).random(40) < 0.3)
    draw = Searches([f"p{i // 2}" for i in range(40)], np.ones(40, bool), ranks, ranks)
    assert interval(rank_1_estimate([draw] * 10)) == pytest.approx(interval(rank_1_estimate([draw])))


def test_a_mismatched_pair_belongs_to_both_its_people():
    rng = np.random.default_rng(0)
    same = np.arange(200) < 100
    first, second = [f"a{i}" for i in range(200)], [f"a{i}" if i < 100 else f"b{i % 10}" for i in range(200)]
    scores = np.where(same, 1.0, np.where(np.arange(200) % 10 < 3, 1.0, -1.0)) + rng.random(200) / 10
    one, other = (
        verification_estimates([FoldScores(0, a, a, b, b, scores, same)], [0.0])["accuracy"]
        for a, b in ((first, second), (second, first))
    )
    assert one.variance == pytest.approx(other.variance)
    # Three of ten second people make every error, so the evidence is ten people, not a hundred pairs.
    assert one.variance == pytest.approx(0.25 * 0.3 * 0.7 / 9)


@given(st.integers(0, 10**6))
def test_values_are_the_metrics_with_ties_and_missing_faces(seed):
    rng = np.random.default_rng(seed)
    who = np.arange(60) // 2
    labels = who[:, None] == np.arange(12)
    scores = (rng.normal(size=labels.shape) + 2 * labels).round(0)
    scores[rng.choice(60, 4)] = np.nan
    scores[:, rng.integers(12)] = np.nan
    searches = [Searches.of(FoldScores(0, who, who.tolist(), who[:12], who[:12], scores, labels))]
    assert rank_1_estimate(searches).value == pytest.approx(metrics.cmc(scores, labels)[0])
    assert fnir_estimate(searches, 0.1).value == pytest.approx(metrics.fnir_at_fpir(scores, labels, 0.1))

    a, b = (side.ravel().tolist() for side in np.meshgrid(np.arange(12), who))
    scores, labels = scores.ravel(), labels.ravel()
    found = verification_estimates([FoldScores(0, a, a, b, b, scores, labels)], [1.0])
    assert found["accuracy"].value == pytest.approx(metrics.accuracy(scores, labels, 1.0))
    assert found["auc"].value == pytest.approx(metrics.auc(scores, labels))
