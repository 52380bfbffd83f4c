import numpy as np
from scipy.spatial.distance import cosine

from bench.methods.plus.part_weights import weigh_parts

PAIRS = np.arange(120).reshape(60, 2)


def drawn():
    """Two parts. The first is alike within each pair, and the second is opposite."""
    random = np.random.default_rng(0)
    parts = random.standard_normal((120, 2, 6), np.float32)
    parts[1::2] += parts[::2] * np.array([[2], [-2]], np.float32)
    return parts


def test_a_weight_is_a_power_of_the_mean_cosine_and_stays_above_zero():
    cosines = [1 - cosine(*pair) for pair in drawn()[PAIRS, 0]]
    expected = np.array([np.mean([1, *cosines]), 1 / 61]) ** 0.8
    np.testing.assert_allclose(weigh_parts(drawn(), PAIRS, [], 0.8), expected, rtol=1e-5)


def test_parts_count_alike_without_pairs_or_without_a_power():
    for pairs, power in ((PAIRS[:0], 0.8), (PAIRS, 0)):
        assert weigh_parts(drawn(), pairs, [], power).tolist() == [1, 1]


def test_a_clip_is_weighed_without_the_pairs_of_its_group():
    parts, groups = drawn(), [np.arange(120) // 40 == group for group in range(2)]
    weights = weigh_parts(parts, PAIRS, groups, 0.8)
    np.testing.assert_array_equal(parts[80:], drawn()[80:] * weights[:, None])
    for rows in groups:
        blind = weigh_parts(drawn(), PAIRS[~rows[::2]], [], 0.8)
        np.testing.assert_array_equal(parts[rows], drawn()[rows] * blind[:, None])
        assert (blind != weights).all()
