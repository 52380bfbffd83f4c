"""`probe.resolution` counts pixels across the face, and not across the crop."""

import numpy as np
import pytest

from bench import Degradation
from bench.contracts.clip import ARCFACE, originals
from bench.datasets import pack
from bench.datasets.cfp import CFP
from bench.datasets.ijb_lists import Faces
from bench.datasets.lfw import LFW
from bench.datasets.synthetic import Synthetic
from bench.datasets.ytf import YTF
from bench.runner.degrading import degraded
from bench.runner.preparing import Source


def first(dataset):
    return next(originals(dataset.clip(dataset.samples()[0])))


@pytest.mark.parametrize("margin", [0.7, 1.32, 2.2])
def test_the_margin_does_not_change_a_faces_width(margin, tmp_path, layouts):
    layouts.lfw(tmp_path / "lfw", folds=2)
    layouts.ytf_clips(tmp_path / "ytf", ["Aa_Doe/0"])
    assert first(LFW(str(tmp_path / "lfw"), margin=margin)).face_width == pytest.approx(150 / 1.32)
    assert first(YTF(str(tmp_path / "ytf"), "aligned", margin)).face_width == pytest.approx(100 / 0.7)
    assert first(YTF(str(tmp_path / "ytf"), "frames", margin)).face_width == 48
    assert first(Synthetic(margin=margin, size=round(100 * margin))).face_width == pytest.approx(100)


def test_a_ready_crop_is_as_wide_as_its_face(tmp_path, layouts):
    original = first(CFP(str(layouts.cfp(tmp_path))))
    assert (original.picture.shape[:2], original.face_width) == ((60, 55), 55)


def test_a_packs_face_is_as_wide_as_ijbs_with_the_same_landmarks():
    faces = Faces(np.array(["a"]), np.zeros(1), landmarks=ARCFACE[None])
    assert round(faces.boxes_of(np.array([0]))[0, 2]) == pack._FACE_WIDTH


def test_two_margins_degrade_the_same_pixels_alike(tmp_path, layouts, pixels):
    layouts.lfw(tmp_path, folds=2)

    def crop(margin, size):
        dataset = LFW(str(tmp_path), margin=margin, size=size)
        return pixels(degraded(Source.plain(dataset), Degradation(resolution=12), 0).faces.as_dataset)

    np.testing.assert_array_equal(crop(1.32, 150), crop(2.2, 250)[:, 50:200, 50:200])
