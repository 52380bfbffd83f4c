from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bench import metrics
from bench.analysis.fusion import _ranked, fusers
from bench.metrics.verification import ranked_auc


def numbers(fuser):
    return [fuser.scalings, *fuser.weights, fuser.bias, fuser.threshold]


def changed(result, **fields):
    return replace(result, scores=[replace(result.scores[0], **fields), *result.scores[1:]])


def test_a_folds_own_labels_and_scores_change_nothing_that_it_is_fused_by(pairs):
    runs = [pairs(0), pairs(1)]
    before = fusers(runs)
    after = fusers([changed(r, labels=~r.scores[0].labels, scores=9 * r.scores[0].scores) for r in runs])
    assert numbers(after[0]) == numbers(before[0])
    assert numbers(after[1]) != numbers(before[1])


def test_overlapping_draws_lend_no_trial_of_the_folds_people(pairs):
    def draws(run, sign):
        twin = replace(run.scores[0], fold=3, scores=sign * run.scores[0].scores)
        return replace(
            run, scores=[*run.scores, twin], conditions=replace(run.conditions, overlapping_folds=True)
        )

    same, flipped = (fusers([draws(pairs(seed), sign) for seed in (0, 1)]) for sign in (1, -1))
    assert numbers(same[0]) == numbers(flipped[0])
    assert numbers(same[1]) != numbers(flipped[1])


@pytest.mark.slow
def test_fusion_gains_from_independent_runs_and_ignores_noise_and_scale(pairs):
    runs = [pairs(0, people=60), pairs(1, people=60), pairs(2, skill=0, people=60)]
    fuser, folds = fusers(runs)[0], [run.scores[0] for run in runs]
    areas = [metrics.auc(scores, folds[0].labels) for scores in (fuser(folds), *(f.scores for f in folds))]
    assert areas[0] > max(areas[1:]) + 0.02
    assert abs(fuser.weights[2]) < 0.2 * fuser.weights[:2].min()
    runs[1] = replace(runs[1], scores=[replace(f, scores=1000 * f.scores - 5) for f in runs[1].scores])
    assert fusers(runs)[0]([run.scores[0] for run in runs]) == pytest.approx(fuser(folds), abs=1e-4)


def test_a_trial_lacks_a_score_only_if_every_run_lacks_it(pairs):
    runs = [pairs(0), pairs(1)]
    runs[0].scores[0].scores[:2] = runs[1].scores[0].scores[1:3] = np.nan
    assert np.flatnonzero(np.isnan(fusers(runs)[0]([run.scores[0] for run in runs]))).tolist() == [1]


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_the_quick_auc_is_the_area_under_the_curve(levels):
    rng = np.random.default_rng(levels)
    same = rng.random(200) < 0.3
    scores = rng.integers(levels, size=200) * (1.0 + same) // 2
    assert ranked_auc(*_ranked(scores, same)) == pytest.approx(roc_auc_score(same, scores), abs=1e-12)
