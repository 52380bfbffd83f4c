from dataclasses import replace

import numpy as np
import pytest

from bench import NO_GROUP, Clip, FrameSource, InputError, TrainingSet
from bench.cache import using_cache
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
def test_the_trim_leaves_room_for_the_widest_window(training, channels, trim):
    method = EigenPepPlus(**SMALL, align=False, trim=0.2, windows=[8], channels=channels)
    assert method._fit_framing(list(training.clips), 0) == Framing(None, trim)


def test_clips_beyond_those_that_are_held_whole_are_encoded_alike(training, monkeypatch):
    monkeypatch.setattr(encoder, "WHITENING_CLIPS", 16)
    monkeypatch.setattr(encoder, "CHUNK", 8)
    method = EigenPepPlus(**SMALL, windows=[8], channels=["edges"], max_pca_clips=30)
    method.fit(replace(training, groups=np.full(len(training.pairs), NO_GROUP)))
    vectors = np.array([method._encoder([clip]) for clip in training.clips])
    np.testing.assert_allclose(method._subspace.coordinates, method._subspace.projection(vectors), atol=1e-3)


def test_the_parts_of_no_channel_are_refused():
    with pytest.raises(InputError, match=r"method\.channel_parts has no effect"):
        EigenPepPlus(channels=[], channel_parts=8)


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
