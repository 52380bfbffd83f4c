import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from bench import Skip
from bench.methods.pep.joint_bayesian import fit_identities, fit_pairs, person_covariances


def simulate(seed, counts, size=4):
    random = np.random.default_rng(seed)
    between, within = random.normal(0, 0.5, (2, size, size)) + 2 * np.eye(size)
    identities = np.repeat(np.arange(len(counts)), counts)
    vectors = (random.normal(size=(len(counts), size)) @ between)[identities]
    return (
        vectors + random.normal(size=vectors.shape) @ within,
        identities,
        between.T @ between,
        within.T @ within,
    )


def assert_is_log_ratio(classifier, same, different, x, y):
    joined = np.array([[np.concatenate([a, b]) for b in y] for a in x])
    ratio = multivariate_normal(cov=same).logpdf(joined) - multivariate_normal(cov=different).logpdf(joined)
    constant = np.linalg.slogdet(different)[1] - np.linalg.slogdet(same)[1]
    np.testing.assert_allclose(classifier.score(x, y), 2 * ratio - constant, rtol=5e-3, atol=5e-3)


@given(st.integers(0, 20))
def test_pairs_give_the_likelihood_ratio_of_equations_6_to_8(seed):
    vectors, *_ = simulate(seed, [2] * 200)
    pairs = np.array([(i, i + 1, 1 - i % 2) for i in range(399)])

    def covariance(label):
        ends = pairs[pairs[:, 2] == label, :2]
        joined = vectors[np.vstack([ends, ends[:, ::-1]])].reshape(-1, 8)
        return joined.T @ joined / len(joined)

    classifier, x, y = fit_pairs(vectors, pairs, 0), vectors[:5], vectors[5:10]
    assert_is_log_ratio(classifier, covariance(1), block_diag(*[covariance(0)[:4, :4]] * 2), x, y)
    np.testing.assert_allclose(classifier.score_pairs(x, y), np.diag(classifier.score(y, x)), rtol=1e-5)


def test_em_recovers_the_covariances_of_simulated_people():
    # With so few clips each, the scatter of people's means overstates the covariance between them by half.
    vectors, identities, between, within = simulate(0, [1, 2, 3] * 4000)
    for found, truth in zip(person_covariances(vectors, identities), (between, within), strict=True):
        assert np.linalg.norm(found - truth) < 0.05 * np.linalg.norm(truth)


def test_identities_give_the_likelihood_ratio_of_their_model():
    vectors, identities, *_ = simulate(1, [3] * 100)
    between, within = person_covariances(vectors, identities)
    whole = between + within
    same = np.block([[whole, between], [between, whole]])
    assert_is_log_ratio(
        fit_identities(vectors, identities, 0), same, block_diag(whole, whole), vectors[:4], vectors[4:7]
    )


def test_fewer_pairs_than_dimensions_still_give_finite_scores():
    vectors, identities, *_ = simulate(2, [2, 2, 1], size=12)
    for classifier in (
        fit_identities(vectors, identities, 0.3),
        fit_pairs(vectors, np.array([[0, 1, 1], [0, 2, 0]]), 0.3),
    ):
        scores = classifier.score(vectors, vectors)
        assert np.isfinite(scores).all()
        assert scores[0, 1] > scores[0, 2]


def test_one_clip_a_person_is_skipped():
    with pytest.raises(Skip, match="two or more"):
        fit_identities(np.eye(3), np.arange(3), 0.3)
