import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power as power

from bench.methods.plus.cohort_metric import fit_metric, score, score_pairs


@pytest.mark.parametrize("people", [None, np.arange(60) // 3])
@pytest.mark.parametrize(("slope", "emphasis", "neighbours"), [(0, 0, 0), (0.5, 0.2, 5), (1, 0.5, 100)])
def test_scores_equal_their_definition(people, slope, emphasis, neighbours):
    random = np.random.default_rng(0)
    differences, faces, a, b = (
        (random.standard_normal((n, 6)) @ random.standard_normal((6, 6))).astype(np.float32)
        for n in (40, 60, 4, 4)
    )
    within, strengths = differences.T @ differences / 40, np.mean(faces**2, axis=0) ** slope
    white = power(within + 0.3 * np.mean(within.diagonal() * strengths) * np.diag(1 / strengths), -0.5)
    matrix = white @ power(white @ faces.T @ faces @ white, emphasis)

    def cosine(x, y):
        return x @ matrix @ (y @ matrix) / np.linalg.norm(x @ matrix) / np.linalg.norm(y @ matrix)

    def usual(x):
        cohort = faces if people is None else faces[::3]
        return np.mean(sorted(cosine(x, face) for face in cohort)[-neighbours:]) if neighbours else 0

    expected = np.array([[cosine(x, y) - (usual(x) + usual(y)) / 2 for y in b] for x in a])
    metric = fit_metric(differences, faces, people, 0.3, slope, emphasis, neighbours)
    np.testing.assert_allclose(score(metric(a), metric(b)), expected, atol=1e-3)
    np.testing.assert_allclose(score_pairs(metric(a), metric(b)), expected.diagonal(), atol=1e-3)
