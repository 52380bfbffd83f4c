import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.datasets.synthetic import Synthetic
from bench.methods.pep.descriptor import Descriptor
from bench.methods.pep.parts import PartRecipe
from bench.methods.plus.alignment import PASSES, Aligner, fit_aligner, motions


def moved(places, right, down, growth, roll, yaw, pitch):
    z = (places[:, 0] + 1j * places[:, 1]) * (1 + growth + 1j * roll) + right + 1j * down
    z += (yaw + 1j * pitch) * (np.exp(-(places[:, 0] ** 2) / (2 * 0.22**2)) - 0.7)
    return np.column_stack([z.real, z.imag]).astype(np.float32)


@given(st.integers(0, 99))
def test_the_motions_equal_their_definition(seed):
    random = np.random.default_rng(seed)
    places, pose = random.uniform(-0.5, 0.5, (9, 2)), random.uniform(-0.2, 0.2, 6)
    np.testing.assert_allclose(
        places + (motions(places) @ pose).reshape(-1, 2), moved(places, *pose), atol=1e-6
    )


@given(st.integers(0, 99))
def test_a_pose_is_found_though_a_fifth_of_the_parts_stray_together(seed):
    random = np.random.default_rng(seed)
    homes, pose = random.uniform(-0.4, 0.4, (200, 2)), np.r_[random.uniform(-0.1, 0.1, 4), 0, 0]
    places = moved(homes, *pose)
    places[:40] += 0.3
    np.testing.assert_allclose(Aligner(None, homes, np.full(200, 0.01)).pose(places), pose, atol=0.005)


@pytest.mark.parametrize(("motion", "shift"), [(0, (3, 0)), (1, (0, 2))])
def test_a_shift_is_undone_by_its_share_of_that_side(motion, shift, monkeypatch):
    frame = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)
    monkeypatch.setattr("bench.methods.plus.alignment._places", lambda *arguments: None)
    monkeypatch.setattr(Aligner, "pose", lambda *arguments: np.eye(6)[motion] / 10 / PASSES)
    right, down = shift
    aligned = Aligner(None, None, None)(frame)
    np.testing.assert_array_equal(aligned[: 20 - down, : 30 - right], frame[down:, right:])


@pytest.mark.slow
def test_a_face_that_is_moved_and_turned_comes_back():
    dataset = Synthetic(people=40, clips=2, frames=1)
    clips = [dataset.clip(sample) for sample in dataset.samples()]
    aligner = fit_aligner(
        PartRecipe(Descriptor("rootsift", 16, 2, 2, 0), 48, 1.0, True, 5, 8000), clips[:60], 0
    )
    matrix = cv2.getRotationMatrix2D((26, 36), 10, 0.92)
    before = after = 0
    for clip in clips[60:]:
        (frame,) = clip.frames()
        other = cv2.warpAffine(frame, matrix, (64, 64), borderMode=cv2.BORDER_REPLICATE)
        before += cv2.absdiff(frame, other)[12:-12, 12:-12].mean()
        after += cv2.absdiff(aligner(frame), aligner(other))[12:-12, 12:-12].mean()
    assert after < before / 2
