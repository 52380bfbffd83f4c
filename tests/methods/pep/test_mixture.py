import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from bench.methods.pep.mixture import VARIANCE_FLOOR, Descriptors, em_step, initial_mixture


def clusters(seed, count, spread):
    random = np.random.default_rng(seed)
    points = (
        random.random((6, 50))[random.integers(6, size=count)] + random.normal(0, spread, (count, 50))
    ).astype("f")
    return points[:, :48].copy(), points[:, 48:].copy()


def literal_step(mixture, points):
    means, size = np.hstack([mixture.appearance, mixture.location]), points.shape[1]
    logs = np.log(mixture.weights) - size / 2 * np.log(2 * np.pi * mixture.variances)
    logs = logs - cdist(points, means, "sqeuclidean") / (2 * mixture.variances)
    shares = np.exp(logs - logsumexp(logs, axis=1, keepdims=True))
    mass = shares.sum(axis=0)
    means = shares.T @ points / mass[:, None]
    variances = (shares * cdist(points, means, "sqeuclidean")).sum(axis=0) / mass / size
    return mass / len(points), means, variances, logsumexp(logs, axis=1).mean()


@pytest.mark.slow
@given(st.integers(0, 99), st.integers(1, 70), st.sampled_from([0.05, 0.5]), st.sampled_from([501, 9000]))
def test_a_step_equals_the_textbook_one(seed, components, spread, count):
    data = clusters(seed, count, spread)
    descriptors = Descriptors(*data)
    mixture, _ = em_step(initial_mixture(*data, components, seed), descriptors)
    weights, means, variances, likelihood = literal_step(mixture, np.hstack(data).astype(float))
    stepped, found = em_step(mixture, descriptors)
    np.testing.assert_allclose(found, likelihood, rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(stepped.weights, weights, atol=1e-5)
    alive = weights * count > 1e-3  # A component that no descriptor belongs to stays where it is.
    moved = np.hstack([stepped.appearance, stepped.location])
    np.testing.assert_allclose(moved[alive], means[alive], atol=1e-3)
    np.testing.assert_allclose(
        stepped.variances[alive], variances[alive] + VARIANCE_FLOOR, rtol=1e-3, atol=1e-7
    )


def test_identical_descriptors_give_a_finite_mixture():
    data = np.zeros((100, 128), "f"), np.zeros((100, 2), "f")
    descriptors = Descriptors(*data)
    mixture, likelihood = em_step(em_step(initial_mixture(*data, 5, 0), descriptors)[0], descriptors)
    assert np.isfinite([likelihood, *mixture.variances, *mixture.weights]).all()
    assert not mixture.appearance.any()
