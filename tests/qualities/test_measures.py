import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bench import Faces, Features, Quality, check_method
from bench.aggregators.weighted import Weighted
from bench.check import findings
from bench.contracts.clip import ARCFACE
from bench.faces.quality import measured
from bench.qualities.measures import Confidence, Pose, Sharpness, Size


def test_pose_is_the_cosine_of_the_angle_whatever_the_roll_size_and_place():
    rng = np.random.default_rng(0)
    head = np.column_stack([ARCFACE, [0, 0, 21, 0, 0]])
    turns = Rotation.from_euler("ZYX", rng.uniform([-180, -85, -60], [180, 85, 60], (50, 3)), degrees=True)
    seen = [rng.uniform(0.2, 5) * turn.apply(head)[:, :2] + rng.uniform(0, 900, 2) for turn in turns]
    np.testing.assert_allclose(Pose().measure(Faces(landmarks=np.array(seen))), turns.as_matrix()[:, 2, 2])


def test_a_face_without_landmarks_gets_the_lowest_pose():
    faces = Faces(landmarks=np.stack([ARCFACE, np.full((5, 2), np.nan)]))
    assert measured(Pose(), faces) == pytest.approx([1, 0])


def test_sharpness_falls_with_blur_and_ignores_the_edge_of_the_picture():
    crop = np.random.default_rng(0).integers(256, size=(48, 48, 3), dtype=np.uint8)
    crops = np.stack([crop, *(cv2.GaussianBlur(crop, (0, 0), blur) for blur in (0.6, 1, 3))])
    sharpness = Sharpness().measure(Faces(crops=crops))
    assert (np.diff(sharpness) < 0).all()
    crops[:, :6] = 0
    assert Sharpness().measure(Faces(crops=crops)) == sharpness


@pytest.mark.parametrize("qualities", [[1.0, 2.0, 0.0], [0.0, 0.0, 0.0]])
def test_the_weighted_mean_is_the_literal_one(qualities):
    vectors = np.random.default_rng(0).normal(size=(3, 2, 5))
    features = Features(vectors, np.ones(3), np.zeros(3, int), qualities=np.array(qualities))
    weights = [quality**3 if any(qualities) else 1 for quality in qualities]
    total = sum(
        w * view / np.linalg.norm(view) for w, views in zip(weights, vectors, strict=True) for view in views
    )
    np.testing.assert_allclose(Weighted(power=3).pool(features), total / (2 * sum(weights)))


@pytest.mark.parametrize("measure", [Confidence, Size, Sharpness, Pose])
def test_the_built_in_measures_keep_the_contract(measure):
    check_method(measure())


class Given(Quality):
    def __init__(self, work, needs=("crops",)):
        self.work, self.needs = work, needs

    def measure(self, faces):
        return self.work(faces)


def brightness(faces):
    return faces.crops.mean(axis=(1, 2, 3))


BROKEN = {
    "constant": (Given(lambda faces: np.ones(len(faces))), "same quality"),
    "one number": (Given(lambda faces: faces.crops.mean()), "one number for each of the 16 faces"),
    "text": (Given(lambda faces: ["good"] * len(faces)), "no array of numbers"),
    "negative": (Given(lambda faces: brightness(faces) - 100), "must be 0 or more"),
    "backwards": (Given(lambda faces: 255 - brightness(faces)), "get the higher quality"),
    "random": (
        Given(lambda f: brightness(f) + np.random.default_rng().random(len(f)) * 9),
        "other qualities",
    ),
    "by the batch": (Given(lambda f: brightness(f) / (1 + brightness(f).max())), "others in its batch"),
    "undeclared": (Given(lambda faces: faces.widths), '"widths" in its `needs`'),
    "a word for a tuple": (Given(brightness, "crops"), "expected a tuple"),
    "black": (Given(lambda f: np.where(brightness(f) > 0, brightness(f), np.nan)), "NaN or infinity"),
}


@pytest.mark.parametrize(("measure", "advice"), BROKEN.values(), ids=BROKEN)
def test_the_check_names_each_fault(measure, advice):
    assert advice in next(finding.problem for finding in findings(measure) if finding.problem)
