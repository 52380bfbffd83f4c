import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import metrics as sk

from bench import metrics
from bench.contracts.scores import FoldScores
from bench.tasks.base import Outcome
from bench.tasks.lookup import task_named


@st.composite
def trials(draw):
    """Scores with many ties or none, and labels of both kinds."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    labels = np.append([True, False], rng.random(draw(st.integers(0, 300))) < 0.4)
    return (rng.normal(size=len(labels)) + labels).round(draw(st.sampled_from([0, 1, 12]))), labels


@given(trials())
def test_agrees_with_scikit_learn(case):
    scores, labels = case
    far, tar, thresholds = sk.roc_curve(labels, scores, drop_intermediate=False)
    np.testing.assert_allclose(metrics.roc(scores, labels), (far, tar, thresholds))
    assert metrics.auc(scores, labels) == pytest.approx(sk.roc_auc_score(labels, scores))
    assert metrics.accuracy(scores, labels, scores[0]) == sk.accuracy_score(labels, scores >= scores[0])
    closest = np.isclose(np.abs(far + tar - 1), np.abs(far + tar - 1).min())
    assert np.isclose((far + 1 - tar)[closest] / 2, metrics.eer(scores, labels)).any()
    expected = tar[far <= 0.1].max() if (~labels).sum() >= 10 else None
    assert metrics.tar_at_far(scores, labels, 0.1) == expected


def test_nan_is_wrong_and_a_rejection_but_no_false_accept():
    scores, labels = [0.9, np.nan, 0.1, 0.95, np.nan], [True, True, False, False, False]
    assert metrics.correct(scores, labels, 0.5).tolist() == [True, False, True, False, False]
    far, tar, _ = metrics.roc(scores, labels)
    assert (far.tolist(), tar.tolist()) == ([0, 0.5, 0.5, 1], [0, 0, 0.5, 0.5])
    assert metrics.auc(scores, labels) == 0.25


def test_a_constant_scorer_gets_chance():
    scores, labels = np.ones(40), np.arange(40) < 20
    assert (metrics.auc(scores, labels), metrics.eer(scores, labels)) == (0.5, 0.5)
    assert metrics.tar_at_far(scores, labels, 0.1) == 0
    assert metrics.accuracy(scores, labels, metrics.choose_threshold(scores, labels)) == 0.5


@pytest.mark.parametrize(("impostors", "expected"), [(99, None), (100, 1.0)])
def test_a_rate_needs_enough_trials(impostors, expected):
    labels = np.arange(impostors + 1) == 0
    assert metrics.tar_at_far(labels * 1.0, labels, 0.01) == expected


def test_a_threshold_is_not_rounded_to_the_scores_precision():
    assert metrics.accuracy(np.float32([1]), [False], 1 + 1e-12) == 1


def test_mean_step_curve():
    first, second = np.array([[0, 0, 1], [0, 0.5, 1]]), np.array([[0, 0.5, 1], [0, 1, 1]])
    np.testing.assert_array_equal(metrics.mean_step_curve([first, second]), [[0, 0.5, 1], [0.25, 0.75, 1]])


def test_separate_classes_are_cut_midway():
    assert metrics.choose_threshold([-900, 1, 3, 4, np.nan], [False, False, True, True, False]) == 2


def test_neighbouring_floats_are_still_told_apart():
    scores, labels = [1.0, np.nextafter(1.0, 2)], [False, True]
    assert metrics.accuracy(scores, labels, metrics.choose_threshold(scores, labels)) == 1


@pytest.mark.slow
@given(trials())
def test_the_decisions_do_not_depend_on_the_scores_scale(case):
    scores, labels = case
    plain, warped = (s >= metrics.choose_threshold(s, labels) for s in (scores, np.exp(3 * scores)))
    np.testing.assert_array_equal(plain, warped)


@pytest.mark.slow
@pytest.mark.parametrize("impostor", [300, 60])
def test_the_threshold_generalises_better_than_the_best_cut(impostor):
    rng, labels = np.random.default_rng(0), np.arange(300 + impostor) < 300
    excess = []
    for _ in range(60):
        scores = rng.normal(size=len(labels)) + 2.4 * labels
        far, tar, cuts = metrics.roc(scores, labels)
        chosen = np.array([metrics.choose_threshold(scores, labels), cuts[np.argmax(tar - far)]])
        excess.append((norm.sf(chosen) + norm.cdf(chosen - 2.4)) / 2 - norm.sf(1.2))
    smoothed, raw = np.mean(excess, axis=0)
    assert smoothed < 0.6 * raw


@pytest.mark.slow
@pytest.mark.parametrize("decimals", [2, 6])
def test_millions_of_trials_give_scikit_learns_rates(decimals):
    rng = np.random.default_rng(0)
    labels = rng.random(1_200_000) < 0.002
    scores = (rng.normal(size=len(labels)) + 4 * labels).round(decimals).astype(np.float32)
    far, tar, _ = sk.roc_curve(labels, scores, drop_intermediate=False)
    found = task_named("verification").measure(Outcome(FoldScores(0, [], [], [], [], scores, labels)))
    rates = {f"tar_at_far_{10.0**-n:.{n}f}": tar[far <= float(f"1e-{n}")].max() for n in range(1, 7)}
    assert {name: value for name, value in found.items() if name.startswith("tar")} == rates
    assert found["auc"] == pytest.approx(sk.auc(far, tar), abs=1e-12)
    assert found["eer"] == pytest.approx(((far + 1 - tar) / 2)[np.abs(far + tar - 1).argmin()], abs=1e-12)


def test_over_a_million_scores_are_sorted_as_numpy_sorts_them():
    rng = np.random.default_rng(0)
    scores, labels = rng.standard_normal(1_100_000, np.float32), rng.random(1_100_000) < 0.01
    scores[:600] = np.tile([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-42], 100)
    ranked = metrics.Ranked(scores, labels)
    assert np.array_equal(ranked.impostor, np.sort(scores[~labels & ~np.isnan(scores)]))
    assert ranked.genuine_trials == labels.sum()
