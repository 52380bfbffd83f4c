import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power as power

from bench import Clip, FrameSource, InputError, TrainingSet
from bench.methods.eigen_pep_plus import EigenPepPlus
from bench.methods.pep.cohort_metric import fit_metric, score, score_pairs
from bench.methods.pep.whitening import pool_whitened

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("people", [None, np.arange(60) // 3])
@pytest.mark.parametrize(("emphasis", "neighbours"), [(0, 0), (0.2, 5), (0.5, 100)])
def test_scores_equal_their_definition(people, emphasis, neighbours):
    random = np.random.default_rng(0)
    differences, faces, a, b = (
        (random.standard_normal((n, 6)) @ random.standard_normal((6, 6))).astype(np.float32)
        for n in (40, 60, 4, 4)
    )
    within = differences.T @ differences / 40
    white = power(within + 0.3 * np.eye(6) * within.diagonal().mean(), -0.5)
    matrix = white @ power(white @ faces.T @ faces @ white, emphasis)

    def cosine(x, y):
        return x @ matrix @ (y @ matrix) / np.linalg.norm(x @ matrix) / np.linalg.norm(y @ matrix)

    def usual(x):
        cohort = faces if people is None else faces[::3]
        return np.mean(sorted(cosine(x, face) for face in cohort)[-neighbours:]) if neighbours else 0

    expected = np.array([[cosine(x, y) - (usual(x) + usual(y)) / 2 for y in b] for x in a])
    metric = fit_metric(differences, faces, people, 0.3, emphasis, neighbours)
    np.testing.assert_allclose(score(metric(a), metric(b)), expected, atol=1e-3)
    np.testing.assert_allclose(score_pairs(metric(a), metric(b)), expected.diagonal(), atol=1e-3)


def test_colour_says_nothing_of_grey_footage(training, people):
    method = EigenPepPlus(parts=8, channel_parts=8, channels=["red_green"], em_steps=2, em_descriptors=2000)
    method.fit(training)
    colour = people[10][0]
    grey = Clip.from_frames([np.repeat(frame[..., 1:2], 3, axis=2) for frame in colour.frames()])
    assert [
        [half.any() for half in np.split(pool_whitened(method._whitened, [c]), 2)] for c in (colour, grey)
    ] == [
        [True, True],
        [True, False],
    ]


def test_the_parts_of_no_channel_are_refused():
    with pytest.raises(InputError, match=r"method\.channel_parts has no effect"):
        EigenPepPlus(channels=[], channel_parts=8)


def test_eigen_pep_plus_decodes_a_still_once_for_all_five_models():
    reads = []

    class Noise(FrameSource):
        def read(self, numbers):
            reads.extend(numbers)
            return (np.random.default_rng(n).integers(0, 256, (40, 40, 3), np.uint8) for n in numbers)

        def digest(self, numbers):
            return str(numbers)

    *clips, probe = (Clip(Noise(), [number]) for number in range(5))
    method = EigenPepPlus(parts=4, channel_parts=4, em_steps=1, em_descriptors=200)
    method.fit(TrainingSet(clips, np.array([[0, 1, 1], [2, 3, 1]]), np.array([0, 1]), None, 0))
    assert reads.count(3) == 5 + 1  # Each mixture draws from it, and then all models select together.
    method.encode([probe])
    assert reads.count(4) == 1
