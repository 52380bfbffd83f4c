"""A fusion is about as good as its runs allow, whatever their scales, or is refused."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from bench import InputError, metrics
from bench.analysis.fusion import equally_weighted, fuse, fusers
from bench.analysis.saved import Finished
from bench.contracts.result import Conditions, FoldResult, Result
from bench.contracts.scores import FoldScores

SCALES = {
    "tiny": lambda s: 1e-200 * s,
    "huge": lambda s: 1e200 * s,
    "huge singles": lambda s: (1e30 * s).astype(np.float32),
    "offset": lambda s: 1e12 + s,
    "likelihood ratios": lambda s: np.exp(8 * s),
    "mildly skewed": lambda s: np.exp(0.8 * s),
    "low tail": lambda s: -np.exp(-8 * s),
    "probabilities": lambda s: expit(8 * (s - 1)),
    "stand-ins": lambda s: np.where(np.arange(s.size).reshape(s.shape) % 499, s, -1e9),
}


def changed(result, change):
    return replace(result, scores=[replace(fold, scores=change(fold.scores)) for fold in result.scores])


def search(seed, gallery, strangers=0, skill=2.0):
    who = np.append(np.arange(1200) % gallery, gallery + np.arange(strangers))
    labels, people = who[:, None] == np.arange(gallery), [f"p{person}" for person in who]
    scores = np.random.default_rng(seed).normal(size=labels.shape) + skill * labels
    fold = FoldScores(0, [f"s{i}" for i in range(len(who))], people, *[people[:gallery]] * 2, scores, labels)
    task, main = ("watchlist", "fnir_at_fpir_0.1") if strangers else ("identification", "rank_1")
    conditions, folds = Conditions(task=task), [FoldResult(0, {})]
    return Result(
        "finished", "m", "d", "p", main_metric=main, folds=folds, conditions=conditions, scores=[fold]
    )


def found(scores, labels):
    if labels.any(axis=1).all():
        return metrics.cmc(scores, labels)[0]
    return 1 - metrics.fnir_at_fpir(scores, labels, 0.1)


@pytest.fixture
def fused(tmp_path, no_plots):
    return lambda *runs: (
        fuse([Finished(tmp_path / str(i), r) for i, r in enumerate(runs)], None, "", tmp_path).result
    )


@pytest.mark.slow
@pytest.mark.parametrize("scale", SCALES)
def test_learned_fusion_is_as_good_on_any_scale(scale, pairs):
    def area(runs):
        folds = zip(fusers(runs), *(run.scores for run in runs), strict=True)
        return np.mean([metrics.auc(fuser(parts), parts[0].labels) for fuser, *parts in folds])

    first, second = pairs(0, people=60), pairs(1, people=60)
    assert area([first, changed(second, SCALES[scale])]) > area([first, second]) - 0.01


@pytest.mark.slow
@pytest.mark.parametrize(("gallery", "strangers"), [(2, 0), (3, 600), (12, 0), (30, 600)])
@pytest.mark.parametrize("scale", SCALES)
def test_equal_weights_gain_on_any_gallery_and_scale(scale, gallery, strangers):
    first, second = (search(seed, gallery, strangers).scores[0] for seed in (0, 1))
    scores = equally_weighted([first, replace(second, scores=SCALES[scale](second.scores))], strangers > 0)
    alone, best = found(first.scores, first.labels), found(first.scores + second.scores, first.labels)
    assert found(scores, first.labels) > alone + (best - alone) / 3


def test_equal_weights_read_no_label():
    folds = [search(seed, 3, 50).scores[0] for seed in (0, 1)]
    blind = [replace(fold, labels=None, probe_people=None) for fold in folds]
    assert np.array_equal(equally_weighted(blind, True), equally_weighted(folds, True))


def test_a_probe_that_one_run_missed_is_not_taken_for_a_stranger():
    first, second = (search(seed, 3, 600, skill=7).scores[0] for seed in (0, 1))
    second.scores[:600] = np.nan
    assert found(equally_weighted([first, second], True), first.labels) > 0.99


@pytest.mark.parametrize("strangers", [0, 600])
def test_with_equal_weights_a_constant_run_does_no_harm_and_a_useless_one_is_refused(strangers, fused):
    run = search(0, 3, strangers)
    fold = run.scores[0]
    assert found(fused(run, changed(run, lambda s: 0 * s + 0.1)).scores[0].scores, fold.labels) == found(
        fold.scores, fold.labels
    )
    with pytest.raises(InputError, match="1: its scores are little better than chance"):
        fused(run, search(1, 3, strangers, skill=0))


def test_a_constant_run_changes_no_learned_fusion(pairs):
    run = pairs()
    folds = [run.scores[0], (constant := changed(run, lambda s: 0 * s + 0.1)).scores[0]]
    assert fusers([run, constant])[0](folds) == pytest.approx(fusers([run])[0](folds[:1]), abs=1e-5)


def test_folds_on_different_scales_are_refused(pairs, fused):
    run = pairs(1)
    assert fused(pairs(0), run).metrics["auc"] > 0.9
    run.scores[2].scores[:] += 50
    with pytest.raises(InputError, match="on another scale"):
        fused(pairs(0), run)


@pytest.mark.slow
def test_a_method_that_memorises_noise_gains_nothing_from_having_seen_the_test_fold(pairs, fused):
    """Each of two folds is scored by its likeness to the other's trials, so their luck is the same."""
    rng, blank = np.random.default_rng(0), pairs(folds=2)
    signs, areas = 2.0 * blank.scores[0].labels - 2 * blank.scores[0].labels.mean(), []
    for _ in range(40):
        likeness = rng.normal(size=(len(signs), len(signs)))
        folds = [
            replace(f, scores=k @ signs) for f, k in zip(blank.scores, (likeness, likeness.T), strict=True)
        ]
        run = replace(blank, scores=folds, conditions=Conditions(supervision="pairs"))
        areas.append(metrics.auc(fusers([run])[0](folds[:1]), folds[0].labels))
    assert np.mean(areas) < 0.52
    with pytest.raises(InputError, match="better than chance"):
        fused(run, run)
