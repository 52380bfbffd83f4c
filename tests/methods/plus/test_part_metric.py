import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power as power

from bench.methods.plus.part_metric import learn_from_pairs, part_transform, part_weight
from bench.methods.plus.whitening import fit_whitening

PAIRS = np.arange(120).reshape(60, 2)
GROUPS = [np.arange(120) // 40 == group for group in range(2)]
"""The last forty rows are in none."""


@pytest.fixture
def pooled():
    """Two parts. The first is the same person's in each pair, and the second is noise."""
    random = np.random.default_rng(0)
    pooled = random.standard_normal((120, 2, 128), np.float32)
    pooled[:, 0] += 2 * random.standard_normal((60, 128), np.float32).repeat(2, axis=0)
    return pooled.reshape(120, -1)


def learned(pooled, pairs, groups, normalise=True):
    whitening = fit_whitening(pooled, 6, 0.5, normalise)
    matrix = whitening(pooled)
    return learn_from_pairs(whitening, matrix, pairs, groups, True, 0.8), matrix


def test_a_transform_equals_its_definition():
    random = np.random.default_rng(0)
    differences, faces = (random.standard_normal((n, 5)) @ random.standard_normal((5, 5)) for n in (30, 50))
    within, total = differences.T @ differences, faces.T @ faces / 50
    white = power(within + (0.5 * within.diagonal().mean() + 2 * np.trace(total)) * np.eye(5), -0.5)
    expected = faces @ white @ power(white @ total @ white, 0.5)
    expected *= np.linalg.norm(faces) / np.linalg.norm(expected)
    found = faces @ part_transform(differences, total)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


def test_a_weight_follows_the_mean_cosine():
    assert part_weight(np.full(9999, 0.25), 0.5) == pytest.approx(0.5, abs=1e-3)
    assert part_weight(np.full(99, -0.25), 1) == pytest.approx(0.01)
    assert part_weight(np.full(99, 0.25), 0) == part_weight(np.empty(0), 0.8) == 1


def test_a_part_that_says_nothing_of_the_person_counts_little(pooled):
    whitening, _ = learned(pooled, PAIRS, GROUPS)
    telling, noise = np.linalg.norm(whitening(pooled[:1]).reshape(2, -1), axis=1)
    assert noise < telling / 4


@pytest.mark.parametrize("normalise", [True, False])
def test_a_row_is_encoded_as_by_a_model_that_never_saw_its_group_s_pairs(pooled, normalise):
    whole, matrix = learned(pooled, PAIRS, GROUPS, normalise)
    np.testing.assert_allclose(matrix[80:], whole(pooled[80:]), atol=1e-4)
    for rows in GROUPS:
        blind, _ = learned(pooled, PAIRS[~rows[::2]], [], normalise)
        np.testing.assert_allclose(matrix[rows], blind(pooled[rows]), atol=1e-4)
        assert not np.allclose(matrix[rows], whole(pooled[rows]), atol=1e-2)
