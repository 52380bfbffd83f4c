import math

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from bench import metrics
from bench.contracts.scores import FoldScores
from bench.metrics import insightface
from bench.tasks.base import Outcome
from bench.tasks.lookup import task_named


def fold_of(scores, labels):
    return FoldScores(0, [], [], [], [], scores, labels)


@pytest.mark.slow
@pytest.mark.parametrize("digits", [0, 1, 3, 9])
@pytest.mark.parametrize("gap", [0, 2, 20])
def test_the_nearest_point_is_that_of_scikit_learns_curve(digits, gap):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        same = np.arange(rng.integers(50, 5000)) < rng.integers(1, 40)
        scores = (rng.standard_normal(len(same)) + gap * same).round(digits)
        fars, tars, _ = roc_curve(same, scores)
        for rate in (0.9, 0.5, 0.1, 0.01, 0.001, 1e-6):
            distances = np.abs(fars - rate)
            expected = tars[distances == distances.min()].max()
            assert insightface.nearest_tar(metrics.Ranked(scores, same), rate) == expected


def test_the_nearest_point_may_lie_above_the_rate():
    fold = fold_of(np.r_[np.arange(19.0), 16.5, 30], np.arange(21) >= 19)
    found = task_named("verification").measure(Outcome(fold, as_insightface=True))
    assert (found["tar_at_far_0.1"], found["insightface_tar_at_far_0.1"]) == (0.5, 1)
    assert "insightface_tar_at_far_0.01" not in found


def test_searches_agree_with_plain_loops(monkeypatch):
    monkeypatch.setattr(insightface, "_BLOCK_TRIALS", 500)
    labels = np.arange(205)[:, None] % 30 == np.arange(30)
    scores = np.random.default_rng(0).standard_normal(labels.shape) + 2 * labels
    ranks = [list(np.argsort(-row)).index(i % 30) + 1 for i, row in enumerate(scores)]
    impostors = sorted(scores[~labels], reverse=True)
    expected = {f"insightface_rank_{k}": np.mean([rank <= k for rank in ranks]) for k in (1, 5, 10)}
    for rate in (0.1, 0.01):
        threshold = impostors[math.ceil(205 * rate) - 1]
        expected[f"insightface_pr_at_far_{rate}"] = np.mean(scores[labels] > threshold)
    assert insightface.search_metrics(fold_of(scores, labels)) == expected
    assert all(task_named("identification").metric(name).is_rate for name in expected)


def test_their_titles_name_them():
    assert (
        task_named("verification").metric("insightface_tar_at_far_0.0001").title
        == "TAR at FAR 0.01% (InsightFace)"
    )
    assert task_named("identification").metric("insightface_rank_1").title == "Rank 1 (InsightFace)"
