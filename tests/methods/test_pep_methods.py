from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.svm import SVC

from bench import NO_GROUP, InputError, Skip, evaluate
from bench.cache import using_cache
from bench.datasets.synthetic import Synthetic
from bench.methods.eigen_pep import EigenPep
from bench.methods.eigen_pep_fusion import EigenPepFusion
from bench.methods.eigen_pep_plus import EigenPepPlus
from bench.methods.fisher_vector import FisherVector
from bench.methods.pep.parts import PartModel, Selector
from bench.methods.pep_jb import PepJointBayesian
from bench.methods.pep_svm import PepSvm
from bench.protocols.verification import Verification

pytestmark = pytest.mark.slow

OWN = {EigenPepFusion: {"lbp_parts": 16, "lbp_window": 8}}


@pytest.fixture(params=[EigenPep, PepJointBayesian, PepSvm, EigenPepFusion, EigenPepPlus, FisherVector])
def method(request, small):
    if request.param is EigenPepPlus:
        return EigenPepPlus(parts=24, channel_parts=8, windows=[8, 12], em_steps=3, em_descriptors=3000)
    return request.param(**small, **OWN.get(request.param, {}))


def fitted(method, training):
    method.fit(training)
    return method


def test_one_seed_gives_one_result_at_any_n_jobs_and_it_beats_chance(method):
    dataset, protocol = (
        Synthetic(people=24, clips=4, frames=2, size=32),
        Verification(n_folds=4, folds=[0, 1]),
    )
    one, three = (evaluate(method, dataset, protocol, n_jobs=n_jobs) for n_jobs in (1, 3))
    for a, b in zip(one.scores, three.scores, strict=True):
        np.testing.assert_array_equal(a.scores, b.scores)
    assert [fold.threshold for fold in one.folds] == [fold.threshold for fold in three.folds]
    assert one.metrics["auc"] > 0.6


@pytest.mark.parametrize("identities", [None, np.arange(36) // 4])
def test_a_group_s_labels_do_not_move_its_validation_scores(training, small, identities):
    training = replace(training, identities=identities, groups=np.r_[NO_GROUP, training.groups[1:]])
    held = training.groups == 1
    pairs = training.pairs.copy()
    pairs[held, 2] = 1 - pairs[held, 2]
    shuffled = identities if identities is None else np.r_[identities[:12], [3, 4, 5] * 4, identities[24:]]
    before, after = (
        fitted(EigenPep(**small, pca_size=8), train).validation_scores()
        for train in (training, replace(training, pairs=pairs, identities=shuffled))
    )
    assert np.isnan(before).tolist() == (training.groups == NO_GROUP).tolist()
    np.testing.assert_array_equal(before[held], after[held])
    assert not np.allclose(before[training.groups == 2], after[training.groups == 2])


def test_no_matched_pair_skips_the_cell(method, training):
    impostor = training.pairs[:, 2] == 0
    with pytest.raises(Skip):
        method.fit(replace(training, pairs=training.pairs[impostor], groups=training.groups[impostor]))


def test_work_that_cannot_fit_in_memory_is_refused_before_it_starts(method, training):
    huge = replace(training, clips=[None] * 10**6, pairs=np.tile(training.pairs, (10**4, 1)))
    method.max_pca_clips = 10**6
    with pytest.raises(InputError, match=r"GB of memory.*lower method\."):
        method.fit(huge)


def test_the_threshold_carries_over_to_the_test_people_when_training_is_small():
    # Here the PCA keeps a third as many components as there are clips, so fitted clips are far from typical.
    method = EigenPep(parts=64, em_steps=3, em_descriptors=8000)
    metrics = evaluate(method, Synthetic(frames=1), Verification(folds=[0, 1, 2])).metrics
    assert metrics["accuracy"] > 1 - metrics["eer"] - 0.07


def test_the_default_template_is_400_bytes():
    dataset = Synthetic(people=40, clips=4, frames=1, size=32)
    result = evaluate(EigenPep(parts=16, em_steps=2, em_descriptors=2000), dataset, Verification(folds=[0]))
    assert result.metrics["template_bytes"] == 400


def test_few_clips_cap_the_pca_size_and_the_result_says_so(training, small):
    diagnostics = fitted(EigenPep(**small), training).diagnostics([])
    assert diagnostics.figures["pca_size"] == 35
    assert "size is 35 instead of 100, because the training clips differ in no more" in diagnostics.notes[0]


def test_the_note_on_a_capped_pca_names_a_setting_that_caps_it(training, small):
    (note,) = fitted(EigenPep(**small, max_pca_clips=10), training).diagnostics([]).notes
    assert "size is 9 instead of 100, because method.max_pca_clips is 10" in note


def test_a_share_of_variance_keeps_just_enough_components(training, small):
    shares = fitted(EigenPep(**small, pca_size=0.6, max_pca_clips=30), training).model.projection.shares
    assert shares[:-1].sum() < 0.6 <= shares.sum()


def test_sweeping_the_pca_size_or_the_classifier_selects_parts_once(
    training, small, people, tmp_path, monkeypatch
):
    sets, variants = [[clip] for clip in people[10]], [{"pca_size": 5}, {"pca_size": 9, "shrinkage": 2}]
    expected = [fitted(EigenPep(**small, **settings), training).encode_many(sets) for settings in variants]
    with using_cache(tmp_path, 10**9):
        fitted(EigenPep(**small, pca_size=20), training).encode_many(sets)
        monkeypatch.setattr(PartModel, "select", None)
        for settings, templates in zip(variants, expected, strict=True):
            found = fitted(EigenPep(**small, **settings), training).encode_many(sets)
            np.testing.assert_array_equal([t.vector for t in found], [t.vector for t in templates])


def test_pep_svm_equals_scikit_learn_s_rbf_machine(training, small, people):
    method = fitted(PepSvm(**small), training)
    vectors = np.array([method.encode([clip]) for clip in training.clips])
    features = abs(vectors[training.pairs[:, 0]] - vectors[training.pairs[:, 1]])
    chosen = method.diagnostics([]).figures
    assert round(chosen["svm_gamma"] * pdist(features, "sqeuclidean").mean(), 1) in (0.3, 1.0, 4.1)
    machine = SVC(C=chosen["svm_c"], gamma=chosen["svm_gamma"]).fit(features, training.pairs[:, 2])
    probes, references = ([method.encode([clip]) for clip in clips] for clips in (people[9], people[10][:3]))
    expected = [machine.decision_function([abs(a - b) for b in references]) for a in probes]
    np.testing.assert_allclose(method.score(probes, references), expected, atol=5e-3)


def test_the_selection_plot_shows_each_frame_and_their_mean(training, small, people):
    figure = fitted(EigenPep(**small), training).plots(people[10][0])["selected_parts"]
    *mosaics, mean = [axis.images[0].get_array() for axis in figure.axes[4:]]
    np.testing.assert_allclose(mean, np.mean(mosaics, axis=0), rtol=1e-5)
    assert len(mosaics) == 3
    assert not np.allclose(mosaics[0], mosaics[2])


@pytest.mark.parametrize(
    "settings",
    [
        {"window": 10},
        {"parts": 0},
        {"pca_size": 1.5},
        {"pca_size": True},
        {"descriptor": "surf"},
        {"mirror": "no"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=f"method.{next(iter(settings))}="):
        EigenPep(**settings)


def test_folds_that_share_a_pass_over_the_videos_score_as_they_do_alone(tmp_path, monkeypatch):
    data, described = Synthetic(people=12, clips=3, frames=8, size=32), []
    method, protocol = EigenPep(parts=20, window=8, em_steps=2, em_descriptors=2000), Verification(n_folds=3)
    describe = Selector.describe
    monkeypatch.setattr(Selector, "describe", lambda *a: described.append(len(a[0].models)) or describe(*a))
    alone = evaluate(method, data, protocol, n_jobs=1)
    for cap, passes in ((10**9, {3: 288}), (1_400_000, {2: 288, 1: 288})):
        described.clear()
        with using_cache(tmp_path / str(cap), cap):
            shared = evaluate(method, data, protocol, n_jobs=2)
        assert Counter(described) == passes
        for ours, theirs in zip(shared.scores, alone.scores, strict=True):
            np.testing.assert_array_equal(ours.scores, theirs.scores)
