import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import metrics
from bench.contracts.scores import FoldScores
from bench.metrics.estimates import Searches, fnir_estimate, rank_1_estimate, verification_estimates
from bench.metrics.statistics import interval


def searches(who, scores):
    gallery = list(range(scores.shape[1]))
    return Searches.of(FoldScores(0, who, who.tolist(), gallery, gallery, scores, who[:, None] == gallery))


def test_repeating_a_draw_adds_no_certainty():
    who = np.arange(40) // 2
    draw = searches(who, np.random.default_rng(0).normal(size=(40, 20)) + 2 * np.eye(20)[who])
    assert interval(rank_1_estimate([draw] * 10)) == pytest.approx(interval(rank_1_estimate([draw])))


def test_one_person_in_the_gallery_who_draws_every_error_is_little_evidence():
    who = np.arange(200) // 10
    errors = []
    for rivals in ((who + 1) % 20, np.where(who == 0, 1, 0)):
        scores = np.eye(20)[who]
        scores[np.arange(200)[::5], rivals[::5]] = 2
        errors.append(rank_1_estimate([searches(who, scores)]).error)
    assert errors == pytest.approx([0, 0.2], abs=0.02)


def test_one_error_gives_much_the_same_interval_whoever_the_rival_is():
    who, bounds = np.arange(30), []
    for size, rival in ((30, 1), (2030, 1), (2030, 2000)):
        scores = np.eye(size)[who]
        scores[0, rival] = 2
        bounds.append(interval(rank_1_estimate([searches(who, scores)]))[0])
    assert bounds == pytest.approx([0.55] * 3, abs=0.02)


def test_folds_of_two_people_show_how_people_differ():
    same, folds = np.array([True, True, False, False]), []
    for fold in range(10):
        a, b = f"a{fold}", f"b{fold}"
        scores = np.where(same == (fold < 8), 1.0, -1.0)
        folds.append(FoldScores(fold, [], [a, b, a, a], [], [a, b, b, b], scores, same))
    for estimate in verification_estimates(folds, [0.0] * 10).values():
        assert estimate.error == pytest.approx(np.std([1] * 8 + [0] * 2, ddof=1) / 10**0.5, rel=0.1)


def test_a_mismatched_pair_belongs_to_both_its_people():
    rng = np.random.default_rng(0)
    same = np.arange(200) < 100
    first, second = [f"a{i}" for i in range(200)], [f"a{i}" if i < 100 else f"b{i % 10}" for i in range(200)]
    scores = np.where(same, 1.0, np.where(np.arange(200) % 10 < 3, 1.0, -1.0)) + rng.random(200) / 10
    one, other = (
        verification_estimates([FoldScores(0, a, a, b, b, scores, same)], [0.0])["accuracy"]
        for a, b in ((first, second), (second, first))
    )
    assert one.error == pytest.approx(other.error)
    # Three of ten second people make every error, so the evidence is ten people, not a hundred pairs.
    assert one.error == pytest.approx(0.5 * (0.3 * 0.7 * 10) ** 0.5 / 9, rel=0.01)


@pytest.mark.slow
@given(st.integers(0, 10**6))
def test_values_are_the_metrics_with_ties_and_missing_faces(seed):
    rng = np.random.default_rng(seed)
    who = np.arange(60) // 2
    labels = who[:, None] == np.arange(12)
    scores = (rng.normal(size=labels.shape) + 2 * labels).round(0)
    scores[rng.choice(60, 4)] = np.nan
    scores[:, rng.integers(12)] = np.nan
    folds = [searches(who, scores)]
    assert rank_1_estimate(folds).value == pytest.approx(metrics.cmc(scores, labels)[0])
    assert fnir_estimate(folds, 0.1).value == pytest.approx(metrics.fnir_at_fpir(scores, labels, 0.1))

    a, b = (side.ravel().tolist() for side in np.meshgrid(np.arange(12), who))
    scores, labels = scores.ravel(), labels.ravel()
    found = verification_estimates([FoldScores(0, a, a, b, b, scores, labels)], [1.0])
    assert found["accuracy"].value == pytest.approx(metrics.accuracy(scores, labels, 1.0))
    assert found["auc"].value == pytest.approx(metrics.auc(scores, labels))


@pytest.mark.slow
def test_one_draw_whose_threshold_rests_on_one_false_positive_is_covered():
    rng, found = np.random.default_rng(1), []
    who = np.r_[np.arange(80), np.arange(80).repeat(3), np.arange(80, 180)]
    for _ in range(700):
        vectors = rng.normal(size=(180, 16))[who]
        vectors += 0.65 * np.exp(0.1 * rng.normal(size=180))[who, None] * rng.normal(size=vectors.shape)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        estimate = fnir_estimate([searches(who[80:], vectors[80:] @ vectors[:80].T)], 0.01)
        found.append((estimate.value, *interval(estimate)))
    rate, low, high = np.transpose(found)
    assert np.mean((low <= rate.mean()) & (rate.mean() <= high)) >= 0.945
