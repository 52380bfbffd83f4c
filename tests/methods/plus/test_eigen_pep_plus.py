from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bench import NO_GROUP, Clip, FrameSource, InputError, TrainingSet
from bench.cache import using_cache
from bench.datasets.synthetic import Synthetic
from bench.methods.eigen_pep_plus import EigenPepPlus
from bench.methods.plus import encoder
from bench.methods.plus.pooling import Framing, Pooler

pytestmark = pytest.mark.slow

SMALL = {"parts": 8, "channel_parts": 8, "em_steps": 2, "em_descriptors": 2000, "part_size": 8}


@pytest.fixture(scope="module")
def method(training):
    method = EigenPepPlus(**SMALL, windows=[8], channels=["red_green"])
    method.fit(training)
    return method


def test_colour_says_nothing_of_grey_footage(method, people):
    colour = people[10][0]
    grey = Clip.from_frames([np.repeat(frame[..., 1:2], 3, axis=2) for frame in colour.frames()])
    found = [[half.any() for half in np.split(method._encoder([clip]), 2)] for clip in (colour, grey)]
    assert found == [[True, True], [True, False]]


def test_the_side_preference_runs_from_the_mean_of_the_views_to_the_better_one(method, people):
    model, clip = method._encoder.pooler.models[0], people[10][0]
    even, keen = (Pooler(Framing(None, 0), [model], preference) for preference in (0, 1e7))
    np.testing.assert_allclose(even([clip]), model.pool_mean([clip]), atol=1e-6)
    still = clip.select([0])
    np.testing.assert_allclose(keen([still]), model.pool_best([still]), atol=1e-6)


@pytest.mark.parametrize(("channels", "trim"), [(["edges"], 4), (["red_green"], 0)])
def test_the_default_trim_leaves_room_for_the_widest_window(training, channels, trim):
    method = EigenPepPlus(**SMALL, align=False, windows=[8], channels=channels)
    assert method._fit_framing(list(training.clips), 0) == Framing(None, trim)


def test_a_chosen_trim_that_leaves_no_room_is_refused():
    EigenPepPlus(trim=0.25).check_crop_size(64, 64)
    with pytest.raises(InputError, match=r"method.trim=0.3 leaves too little .* patches of 32 px"):
        EigenPepPlus(trim=0.3).check_crop_size(64, 64)


def test_clips_beyond_those_that_are_held_whole_are_encoded_alike(training, monkeypatch):
    monkeypatch.setattr(encoder, "WHITENING_CLIPS", 16)
    monkeypatch.setattr(encoder, "CHUNK", 8)
    method = EigenPepPlus(**SMALL, windows=[8], channels=["edges"], max_pca_clips=30)
    method.fit(replace(training, groups=np.full(len(training.pairs), NO_GROUP)))
    vectors = np.array([method._encoder([clip]) for clip in training.clips])
    np.testing.assert_allclose(method._subspace.coordinates, method._subspace.projection(vectors), atol=1e-3)


def test_labels_that_say_nothing_give_validation_scores_at_chance():
    dataset = Synthetic(people=240, clips=1, frames=1, size=32)
    clips, halves = [dataset.clip(sample) for sample in dataset.samples()], np.arange(240).reshape(2, 120)
    pairs = [
        (a, b, i % 2) for half in halves for i, (a, b) in enumerate(zip(half, np.roll(half, 1), strict=True))
    ]
    method = EigenPepPlus(**SMALL | {"part_size": 64}, windows=[8], channels=["edges"])
    method.fit(TrainingSet(clips, np.array(pairs), np.arange(240) // 120, None, 0))
    assert roc_auc_score(np.array(pairs)[:, 2], method.validation_scores()) == pytest.approx(0.5, abs=0.09)


@pytest.mark.parametrize(
    "settings", [{"channel_parts": 8, "channels": []}, {"side_preference": 3, "mirror": False}]
)
def test_a_setting_without_effect_is_refused(settings):
    with pytest.raises(InputError, match=f"method.{next(iter(settings))} has no effect"):
        EigenPepPlus(**settings)


@pytest.mark.parametrize(("side", "setting"), [(28, "channels has red_green"), (20, "windows has 24")])
def test_small_crops_name_the_setting_that_needs_larger_ones(side, setting):
    with pytest.raises(InputError, match=f"method.{setting}"):
        EigenPepPlus().check_crop_size(64, side)


def test_a_frame_is_read_once_for_all_the_models():
    reads = []

    class Noise(FrameSource):
        def read(self, numbers):
            reads.extend(numbers)
            return (np.random.default_rng(n).integers(0, 256, (40, 40, 3), np.uint8) for n in numbers)

        def digest(self, numbers):
            return str(numbers)

    method = EigenPepPlus(parts=4, channel_parts=4, em_steps=1, em_descriptors=200)
    clips = [Clip(Noise(), [number]) for number in range(4)]
    method.fit(TrainingSet(clips, np.array([[0, 1, 1], [2, 3, 1]]), np.array([0, 1]), None, 0))
    assert reads.count(3) == 4  # For the aligner's parts, their homes, the other mixtures, and the PCA.
    method.encode([Clip(Noise(), [4])])
    assert reads.count(4) == 1


def test_a_long_clip_is_pooled_once_for_all_the_templates_that_hold_it(method, people, tmp_path, monkeypatch):
    first, second = (Clip.from_frames([f for clip in clips for f in clip.frames()]) for clips in people[10:])
    expected = method.encode([first, second])
    with using_cache(tmp_path):
        method.encode_many([[first], [second]])
        monkeypatch.setattr(Framing, "__call__", None)
        np.testing.assert_array_equal(method.encode([first, second]), expected)
