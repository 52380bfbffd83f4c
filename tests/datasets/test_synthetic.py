import tracemalloc

import numpy as np
import pytest

from bench.datasets.synthetic import Synthetic


def test_people_have_several_scenes_of_several_clips():
    samples = Synthetic().samples()
    assert [len({getattr(s, key) for s in samples}) for key in ("id", "scene", "person")] == [360, 180, 60]
    assert Synthetic.synthetic


def test_the_seed_alone_decides_a_person(pixels):
    assert np.array_equal(pixels(Synthetic(people=2), 7), pixels(Synthetic(people=9, frames=8), 7)[:6])
    assert not np.array_equal(pixels(Synthetic()), pixels(Synthetic(seed=1)))
    assert Synthetic().samples()[0].person != Synthetic(seed=1).samples()[0].person


@pytest.mark.slow
def test_a_large_set_has_the_same_pixels_and_holds_no_clip_in_memory(pixels):
    dataset = Synthetic(frames=300)
    clip = dataset.clip(dataset.samples()[0])
    assert np.array_equal(list(clip.select(range(6)).frames()), pixels(Synthetic()))
    assert clip.select([1]).key != clip.select([2]).key
    tracemalloc.start()
    total = sum(frame.nbytes for frame in dataset.clip(dataset.samples()[0]).frames())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < total / 4


@pytest.mark.slow
def test_identity_is_there_and_variation_hides_it(pixels):
    def strangers_beaten(**settings):
        """By a person's other scene, on raw pixels: 0.5 by chance, give or take 0.024."""
        dataset = Synthetic(people=150, clips=2, frames=1, size=24, margin=1, **settings)
        faces = np.array([pixels(dataset, i).ravel() for i in range(300)], float)
        scores = np.corrcoef(faces - faces.mean(axis=0))[::2, 1::2]
        return np.mean(scores < np.diag(scores)[:, None])

    assert 0.55 < strangers_beaten() < 0.8 < strangers_beaten(variation=0.2)
