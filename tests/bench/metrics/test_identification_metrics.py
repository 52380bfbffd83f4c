import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import top_k_accuracy_score

from bench import metrics
from bench.contracts.scores import FoldScores
from bench.metrics.estimates import Searches
from bench.tasks.base import Outcome
from bench.tasks.lookup import task_named


@given(st.integers(0, 2**32))
def test_cmc_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(8, size=40)
    labels = truth[:, None] == np.arange(8)
    scores = rng.normal(size=labels.shape) + labels
    expected = [top_k_accuracy_score(truth, scores, k=k, labels=range(8)) for k in (1, 2, 5)]
    np.testing.assert_allclose(metrics.cmc(scores, labels)[[0, 1, 4]], expected)


def test_ties_count_against_the_method():
    assert metrics.cmc(np.zeros((3, 3)), np.eye(3, dtype=bool)).tolist() == [0, 0, 1]


def test_a_faceless_mate_is_never_found_and_a_faceless_rival_never_wins():
    scores = [[np.nan, 0.1], [np.nan, 0.2], [np.nan, np.nan]]
    labels = [[True, False], [False, True], [False, True]]
    assert metrics.ranks(scores, labels).tolist() == [np.inf, 1, np.inf]
    np.testing.assert_allclose(metrics.cmc(scores, labels), [1 / 3, 1 / 3])


@given(st.integers(0, 2**32))
def test_the_fnir_curve_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(30)[:, None] % 8 == np.arange(4)
    scores = (rng.normal(size=labels.shape) + 2 * labels).round(1)
    scores[[0, 7]] = np.nan
    mated = labels.any(axis=1)
    strangers = [row.max() for row in scores[~mated] if not np.isnan(row).all()]

    def rates(threshold):
        found = [
            s[m][0] >= threshold and s[m][0] > s[~m].max()
            for s, m in zip(scores[mated], labels[mated], strict=True)
        ]
        return np.mean(np.array(strangers) >= threshold), 1 - np.mean(found)

    fpir, fnir, thresholds = metrics.fnir_curve(scores, labels)
    np.testing.assert_allclose(np.column_stack([fpir, fnir]), [rates(t) for t in thresholds])
    every = [rates(t) for t in (np.inf, *np.unique(scores[~np.isnan(scores)]))]
    assert metrics.fnir_at_fpir(scores, labels, 0.1) == pytest.approx(min(m for f, m in every if f <= 0.1))
    assert metrics.fnir_at_fpir(scores, labels, 0.01) is None


def test_frame_counts_and_the_ranks_that_a_small_gallery_has():
    labels = np.array([[True, False], [True, False], [False, True]])
    scores = np.array([[1, 0], [0, 1], [0, 1.0]])
    fold = FoldScores(0, ["a#0", "a#1", "b#0"], ["a", "a", "b"], ["a", "b"], ["a", "b"], scores, labels)
    assert task_named("frame_identification").per_person([Searches.of(fold)]) == {"a": (1, 1), "b": (1, 0)}
    expected = {"rank_1": 2 / 3, "rank_2": 1, "frames_right": 2, "frames_wrong": 1, "failure_to_acquire": 0}
    assert task_named("frame_identification").measure(Outcome(fold)) == expected


def test_disjoint_folds_give_a_standard_error_and_draws_a_spread():
    folds = [{"rank_1": 0.4, "rank_10": 1.0}, {"rank_1": 0.6}]
    assert metrics.average_folds(folds, ["rank_1"], overlapping=False) == pytest.approx(
        {"rank_1": 0.5, "rank_1_se": 0.1}
    )
    assert metrics.average_folds(folds, ["rank_1"], overlapping=True) == pytest.approx(
        {"rank_1": 0.5, "rank_1_sd": 0.02**0.5}
    )
    assert metrics.average_folds(folds[1:], ["rank_1"], overlapping=False) == {"rank_1": 0.6}
