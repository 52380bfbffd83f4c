"""YuNet's own file and real faces are needed, so these run only with VFBENCH_DATA."""

import cv2
import numpy as np
import pytest

from bench import FaceBox
from bench.detectors.yunet import YuNet
from bench.detectors.yunet_network import MODEL, faces_in
from bench.parallel import using_threads
from bench.runtime import Runtime

BOX = FaceBox(125, 125, 150)


@pytest.fixture(scope="module")
def portrait(real_data):
    return cv2.imread(str(min(real_data.glob("lfw/*/Aaron_Eckhart/*.jpg"))), cv2.IMREAD_COLOR_RGB)


def landmarks(picture, box):
    return YuNet().look_closely(picture, box).landmarks


@pytest.mark.parametrize("scale", [0.3, 1, 6])
def test_landmarks_are_found_at_any_size_and_in_a_tight_crop(portrait, scale):
    tight = cv2.resize(portrait[70:190, 65:185], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    (face,) = YuNet().detect([tight])[0]
    face = YuNet().look_closely(tight, face.box)
    assert np.abs(face.placed(1 / scale, 65, 70).landmarks - landmarks(portrait, BOX)).max() < 6


def test_the_face_is_the_one_that_the_box_points_to(portrait):
    twice = np.hstack([portrait[:, 50:200]] * 2)
    for left in (0, 150):
        assert left < landmarks(twice, BOX._replace(x=75 + left))[2, 0] < left + 150
    assert YuNet().detect_near(np.zeros_like(twice), BOX) == []


def test_a_face_on_its_head_gets_its_true_landmarks(portrait):
    face = YuNet().look_closely(portrait[::-1, ::-1].copy(), BOX)
    assert face.is_upside_down
    assert np.abs(249 - face.landmarks - landmarks(portrait, BOX)).max() < 8


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_small_face_is_found_in_a_picture_that_is_turned(portrait, turns):
    picture = np.full((240, 320, 3), 110, np.uint8)
    picture[40:190, 60:210] = cv2.resize(portrait, (150, 150), interpolation=cv2.INTER_AREA)
    marked = np.zeros((240, 320))
    marked[115, 135] = 1
    turned = np.ascontiguousarray(np.rot90(picture, turns))
    face = YuNet().look_closely(turned, YuNet().detect_quickly(turned)[0].box)
    assert face.box[1::-1] == pytest.approx(np.argwhere(np.rot90(marked, turns))[0], abs=8)
    assert face.tilt == pytest.approx(180 if turns == 2 else 90, abs=20)


@pytest.mark.parametrize("person", ["043", "082"])
def test_a_doubtful_profile_is_not_taken_to_be_upside_down(real_data, person):
    path = real_data / f"cfp-sample/Data/Images/{person}/profile/04.jpg"
    picture = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    height, width = picture.shape[:2]
    face = YuNet().look_closely(picture, FaceBox(width / 2, height / 2, max(height, width)))
    assert not face.is_upside_down


@pytest.mark.slow
def test_a_large_dim_face_and_a_small_one_are_both_found(portrait):
    picture = np.full((1080, 1920, 3), 40, np.uint8)
    picture[:, :1080] = cv2.GaussianBlur(cv2.resize(portrait[50:200, 50:200], (1080, 1080)), (0, 0), 8) * 0.35
    picture[500:600, 1500:1600] = cv2.resize(portrait, (100, 100), interpolation=cv2.INTER_AREA)
    centres = sorted(face.box.x for face in YuNet().detect([picture])[0])
    assert centres == pytest.approx([540, 1550], abs=60)


@pytest.mark.parametrize(("runtime", "threads"), [("openvino", 1), ("openvino", 2), ("opencv", 1)])
def test_every_runtime_gives_the_faces_of_opencvs_own_detector(portrait, runtime, threads):
    picture = np.hstack([portrait, cv2.resize(portrait, (100, 250))])[:230]
    theirs = cv2.FaceDetectorYN.create(str(MODEL.path()), "", picture.shape[1::-1], 0.5)
    expected = theirs.detect(picture[..., ::-1].copy())[1]
    with using_threads(threads):
        _, found = faces_in([picture // 2, picture], 0.5, Runtime(runtime, "any"), is_window=False)
    assert len(found) > 1
    assert np.allclose([[*f[:4], *f.landmarks.ravel(), f.confidence] for f in found], expected, atol=0.01)
