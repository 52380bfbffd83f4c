from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import norm
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC

from bench import Clip
from bench.methods.fisher.mixture import DiagonalMixture, em_step
from bench.methods.fisher_vector import FisherVector

SMALL = {"parts": 10, "window": 8, "descriptor_size": 12, "em_steps": 3, "em_descriptors": 3000}


def drawn(seed, count, components, size):
    random = np.random.default_rng(seed)
    means = random.standard_normal((components, size))
    mixture = DiagonalMixture(random.dirichlet([9] * components), means, random.uniform(0.3, 2, means.shape))
    return mixture, random.standard_normal((count, size)).astype(np.float32)


def literal_gradients(mixture, descriptors):
    weights, means, deviations = mixture.weights, mixture.means, np.sqrt(mixture.variances)
    first, second = np.zeros((2, *means.shape))
    for x in descriptors:
        posteriors = softmax(np.log(weights) + norm.logpdf(x, means, deviations).sum(axis=1))[:, None]
        first += posteriors * (x - means) / deviations / np.sqrt(weights)[:, None]
        second += posteriors * (((x - means) / deviations) ** 2 - 1) / np.sqrt(2 * weights)[:, None]
    return np.concatenate([first, second]).ravel() / len(descriptors)


@pytest.fixture(scope="module")
def method(training):
    method = FisherVector(**SMALL)
    method.fit(training)
    return method


@pytest.mark.slow
@given(st.integers(0, 99), st.sampled_from([1, 7, 200]), st.sampled_from([1, 16, 21]), st.integers(1, 17))
def test_the_gradients_equal_their_definition(seed, count, components, size):
    mixture, descriptors = drawn(seed, count, components, size)
    found = mixture.gradients(mixture.statistics(descriptors))
    np.testing.assert_allclose(found, literal_gradients(mixture, descriptors), atol=5e-4, rtol=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_em_step_equals_scikit_learn_s():
    start, descriptors = drawn(0, 9000, 5, 6)
    given = {"weights_init": start.weights, "means_init": start.means, "precisions_init": 1 / start.variances}
    peer = GaussianMixture(5, covariance_type="diag", max_iter=1, reg_covar=0, **given)
    peer.fit(descriptors.astype(float))
    ours = em_step(start, descriptors, np.zeros(6))
    np.testing.assert_allclose(ours.weights, peer.weights_, atol=1e-5)
    np.testing.assert_allclose(ours.means, peer.means_, atol=1e-4)
    np.testing.assert_allclose(ours.variances, peer.covariances_, atol=1e-4)


@pytest.mark.slow
def test_a_template_pools_the_descriptors_of_all_frames_and_their_mirror_images(method, people):
    plain = replace(method._encoder, recipe=replace(method._encoder.recipe, mirror=False))
    clips = people[10][:2]
    views = [view for clip in clips for frame in clip.frames() for view in (frame, frame[:, ::-1])]
    descriptors = np.vstack([block for view in views for block in plain.descriptors(view)])
    expected, found = literal_gradients(plain.mixture, descriptors), method.encode(clips)
    np.testing.assert_allclose(found * abs(found), expected / abs(expected).sum(), atol=2e-5)
    assert not np.allclose(found, plain(clips), atol=1e-3)
    assert np.isfinite(method.encode([Clip.from_frames([np.zeros((32, 32, 3), np.uint8)])])).all()


def test_scores_are_those_of_a_linear_svm_on_squared_differences(method, training, people):
    vectors, same = np.array([method.encode([clip]) for clip in training.clips]), training.pairs[:, 2]
    features = (vectors[training.pairs[:, 0]] - vectors[training.pairs[:, 1]]) ** 2
    scale = features.var(axis=0).sum() ** -0.5

    def machine(rows):
        return SVC(C=method.cost, kernel="linear").fit(scale * features[rows], same[rows]).decision_function

    probes, references = ([method.encode([clip]) for clip in clips] for clips in (people[9], people[10]))
    expected = np.array([machine(slice(None))([scale * (a - b) ** 2 for b in references]) for a in probes])
    np.testing.assert_allclose(method.score(probes, references), expected, atol=5e-3)
    np.testing.assert_allclose(method.score_pairs(probes, references), expected.diagonal(), atol=5e-3)
    held = training.groups == 1
    np.testing.assert_allclose(
        method.validation_scores()[held], machine(~held)(scale * features[held]), atol=5e-3
    )
