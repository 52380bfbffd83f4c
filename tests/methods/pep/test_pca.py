import numpy as np
import pytest
from sklearn.decomposition import PCA

from bench.methods.pep import pca
from bench.methods.pep.subspace import wide_request


def vectors(count, length, seed=0):
    """A slowly falling spectrum over a floor of noise, as pooled PEP vectors have."""
    random = np.random.default_rng(seed)
    signal = random.normal(size=(count, 60)) * np.arange(1, 61) ** -0.5 @ random.normal(size=(60, length))
    return (3 + signal + 2 * random.normal(size=(count, length))).astype("f")


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(80, 300), (300, 80), (1100, 9000)])
def test_small_problems_equal_scikit_learn(shape):
    data = vectors(*shape)
    exact = PCA(20, svd_solver="arpack").fit(data.astype(float))
    projection, coordinates = pca.fit_pca(data.copy(), 20, 0, 0)
    np.testing.assert_allclose(abs(np.vecdot(projection.components, exact.components_)), 1, atol=1e-4)
    np.testing.assert_allclose(projection.shares, exact.explained_variance_ratio_, rtol=1e-4)
    np.testing.assert_allclose(projection(data), coordinates, atol=2e-3)


@pytest.mark.slow
def test_the_approximate_path_finds_the_leading_subspace(monkeypatch):
    monkeypatch.setattr(pca, "EXACT_ROWS", 10)
    monkeypatch.setattr(pca, "FOLDED", 1000)
    data = vectors(600, 5500)
    exact = PCA(20, svd_solver="arpack").fit(data)
    projection = pca.fit_pca(data, 100, 0, 0)[0]
    np.testing.assert_allclose(projection.components @ projection.components.T, np.eye(100), atol=1e-4)
    np.testing.assert_allclose(projection.shares[:20], exact.explained_variance_ratio_, rtol=0.01)


@pytest.mark.slow
def test_a_share_widens_the_projection_until_it_is_reached():
    assert pca.fit_pca(vectors(200, 400), 4, 0.9, 0)[0].shares.sum() >= 0.9


def test_directions_without_variance_are_left_out():
    assert len(pca.fit_pca(np.tile(vectors(4, 64), (5, 1)), 512, 0, 0)[0].components) == 3


@pytest.mark.slow
def test_unseen_scale_explains_most_of_the_smaller_spread_of_new_vectors():
    data = vectors(2300, 3000)
    data += np.random.default_rng(1).normal(0, 5, data.shape).astype("f")
    projection, fitted = pca.fit_pca(data[:300].copy(), 20, 0, 0)
    ratios = projection(data[300:]).std(axis=0) / fitted.std(axis=0)
    assert ratios[10:].mean() < 0.75
    assert abs(projection.unseen_scale(300) - ratios).mean() < abs(1 - ratios).mean() / 4


def test_common_sizes_share_one_fit():
    assert len({wide_request(size) for size in (10, 50, 100, 200, 400)}) == 1
    assert wide_request(1000)[0] >= 1250


@pytest.mark.parametrize("scale", [1e-8, 1, 1e4])
def test_the_rank_does_not_depend_on_the_scale(scale):
    data = vectors(10, 64) * np.float32(scale)
    assert len(pca.fit_pca(np.tile(data[0], (30, 1)), 512, 0, 0)[0].components) == 0
    assert len(pca.fit_pca(data, 512, 0, 0)[0].components) == 9
