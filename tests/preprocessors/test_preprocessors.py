from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import transform

import bench
from bench.contracts.clip import ARCFACE, originals
from bench.datasets.folder import Folder
from bench.datasets.synthetic import Synthetic
from bench.datasets.ytc import YTC
from bench.preprocessors.align import Align, similarity
from bench.preprocessors.box import Box
from bench.preprocessors.none import Untouched
from bench.protocols.identification import Identification
from bench.runner.preparing import Source


def fitted(source, target):
    kind = transform.SimilarityTransform
    return (
        kind.from_estimate(source, target)
        if hasattr(kind, "from_estimate")
        else transform.estimate_transform("similarity", source, target)
    )


@given(st.integers(0, 999))
def test_the_similarity_is_scikit_images(seed):
    points = np.random.default_rng(seed).normal(100, 40, (5, 2))
    np.testing.assert_allclose(similarity(points, ARCFACE), fitted(points, ARCFACE).params[:2], atol=1e-8)


def crops(preprocessor, dataset, size=None, at=0):
    method = SimpleNamespace(input_size=lambda: size, check_crop_size=lambda height, width: None)
    return Source.of(dataset, preprocessor, method).clip(dataset.listed_samples()[at])


@pytest.mark.parametrize(("size", "shift"), [((112, 112), 0), ((112, 96), 8)])
def test_the_crop_is_scikit_images_warp_of_the_data_sets_landmarks(size, shift):
    clip = crops(Align(), Synthetic(people=2), size)
    for crop, original in zip(clip.frames(), originals(clip), strict=True):
        warp = fitted(original.landmarks, ARCFACE - (shift, 0))
        expected = transform.warp(
            original.picture, warp.inverse, output_shape=size, order=1, preserve_range=True
        )
        assert np.abs(crop - expected).mean() < 0.5


class Shapes(bench.EmbeddingMethod):
    preprocess = "align"

    def input_size(self):
        return 40, 32

    def embed(self, frames):
        assert frames.shape[1:] == (40, 32, 3)
        return frames.reshape(len(frames), -1) - 127.5


def run(dataset=None, **keys):
    return bench.evaluate(Shapes(), dataset or Synthetic(people=4, frames=1), Identification(draws=1), **keys)


@pytest.mark.slow
def test_the_default_is_what_the_method_declares_and_another_choice_is_marked():
    default, same, other = run(), run(preprocess=Align()), run(preprocess=Box())
    assert np.array_equal(default.scores[0].scores, same.scores[0].scores)
    assert not np.array_equal(default.scores[0].scores, other.scores[0].scores)
    assert [result.conditions.preprocess for result in (default, same, other)] == ["align", "align", "box"]
    assert ["preprocess=box" in result.conditions.marks for result in (same, other)] == [False, True]


@pytest.mark.parametrize(
    ("keys", "setting"),
    [
        ({"dataset": Synthetic(people=4, margin=2)}, "dataset.margin"),
        ({"preprocess": Align(confidence=0.9)}, "preprocess.confidence"),
        ({"preprocess": Box(detector="yunet")}, "preprocess.detector"),
    ],
)
def test_a_setting_without_effect_is_refused(keys, setting):
    with pytest.raises(bench.InputError, match=setting):
        run(**keys)


def test_none_leaves_pictures_untouched_and_wants_one_size(tmp_path, layouts):
    pictures = [layouts.picture(0), layouts.picture(1, side=80)]
    for name, picture in zip("AB", pictures, strict=True):
        layouts.save_image(tmp_path / name / "1.png", picture)
    assert np.array_equal(next(crops(Untouched(), Folder(tmp_path)).frames()), pictures[0])
    with pytest.raises(bench.InputError, match=r"B/1.*80×80.*96×96"):
        next(crops(Untouched(), Folder(tmp_path), at=1).frames())


@pytest.mark.slow
@pytest.mark.parametrize("preprocessor", [Align(), Box(detector="yunet")])
def test_yunet_follows_a_face_through_real_video_once(real_data, tmp_path, monkeypatch, preprocessor):
    dataset = YTC(real_data / "ytc-sample", frame_policy="spread:5")
    with bench.cache.using_cache(tmp_path):
        clip = crops(preprocessor, dataset)
        monkeypatch.setattr(cv2, "cvtColor", None)
        assert crops(preprocessor, YTC(real_data / "ytc-sample", frame_policy="spread:5")).key == clip.key
    assert len(clip) == 5
