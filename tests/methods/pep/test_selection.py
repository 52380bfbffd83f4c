import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from bench import Clip, InputError
from bench.cache import digest
from bench.datasets.lfw import LFW
from bench.methods.eigen_pep import EigenPep
from bench.methods.pep.grid import patch_grid
from bench.methods.pep.parts import fit_parts
from bench.methods.pep.search import PartSearch


def brute_force(model, frame):
    """The descriptors, and the squared distance from each part to each of them."""
    descriptor = model.recipe.descriptor
    described = descriptor.describe(frame)
    joined = np.hstack([described, descriptor.grid(frame).centres * model.recipe.location_weight])
    return described, cdist(np.hstack([model.appearance, model.location]), joined, "sqeuclidean")


def assert_nearest(chosen, distances):
    np.testing.assert_allclose(
        distances[np.arange(len(chosen)), chosen], distances.min(axis=1), rtol=1e-5, atol=1e-7
    )


@pytest.fixture(scope="module")
def model(training, small):
    return fit_parts(EigenPep(**small).recipe(), training.clips, 0)


@pytest.mark.slow
@given(
    st.integers(0, 999), st.integers(1, 70), st.sampled_from([0, 0.1, 2, 30]), st.sampled_from([2, 20, 128])
)
def test_search_finds_the_nearest_descriptor(seed, parts, weight, rank):
    random = np.random.default_rng(seed)
    grid = patch_grid(8 + seed % 23, 30, 8, 2, 2)
    basis = random.normal(size=(rank, 128)) / (128 * rank) ** 0.5
    appearance, means = (
        (random.normal(size=(n, rank)) @ basis).astype("f") for n in (len(grid.centres), parts)
    )
    location, places = grid.centres * np.float32(weight), (random.random((parts, 2)) * weight).astype("f")
    chosen, best = PartSearch.build(means, places).nearest(appearance, location, grid.tiles)
    distances = cdist(np.hstack([means, places]), np.hstack([appearance, location]), "sqeuclidean")
    assert_nearest(chosen, distances)
    np.testing.assert_allclose(best, distances.min(axis=1), rtol=1e-4)


@pytest.mark.slow
@given(st.integers(0, 999), st.sampled_from([0, 1e-4, 0.02, 1, 50]), st.sampled_from([0, 1e-3, 1, 100]))
def test_search_is_exact_however_unlike_the_parts_and_the_patches_spread(seed, spread, weight):
    random, grid = np.random.default_rng(seed), patch_grid(40, 30, 8, 2, 3)
    basis = random.normal(size=(1 + seed % 40, 128)) / 30
    appearance = (random.normal(size=(len(grid.centres), len(basis))) @ basis).astype("f")
    means = (appearance[seed % 99] + spread * random.normal(size=(20, len(basis))) @ basis).astype("f")
    location, places = (
        grid.centres * np.float32(weight),
        (spread * weight * random.random((20, 2))).astype("f"),
    )
    chosen, _ = PartSearch.build(means, places).nearest(appearance, location, grid.tiles)
    assert_nearest(
        chosen, cdist(np.hstack([means, places]), np.hstack([appearance, location]), "sqeuclidean")
    )


@pytest.mark.slow
def test_a_crowd_of_parts_is_searched_exactly_too():
    random, grid = np.random.default_rng(0), patch_grid(60, 40, 8, 2, 2)
    basis = random.normal(size=(6, 128)) / 40
    appearance, means = ((random.normal(size=(n, 6)) @ basis).astype("f") for n in (len(grid.centres), 5100))
    places = (2 * random.random((len(means), 2))).astype("f")
    chosen, _ = PartSearch.build(means, places).nearest(appearance, 2 * grid.centres, grid.tiles)
    assert_nearest(
        chosen, cdist(np.hstack([means, places]), np.hstack([appearance, 2 * grid.centres]), "sqeuclidean")
    )


def test_exact_ties_go_to_the_first_descriptor():
    grid = patch_grid(30, 30, 8, 2, 2)
    kinds = np.random.default_rng(0).random((5, 128), np.float32)
    appearance = kinds[np.arange(len(grid.centres)) % 5]
    chosen, _ = PartSearch.build(kinds, np.zeros((5, 2), "f")).nearest(
        appearance, 0 * grid.centres, grid.tiles
    )
    assert chosen.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.slow
@pytest.mark.parametrize("level", [0, 137, 255])
def test_a_flat_frame_selects_zeros_by_location(model, level):
    frame = np.full((32, 32, 3), level, np.uint8)
    selection = model.select(frame)
    assert not selection.appearance.any()
    assert_nearest(selection.patches[0], brute_force(model, frame)[1])


@pytest.mark.parametrize("count", [1, 2, 3])
def test_pooling_equals_the_equations_on_really_mirrored_frames(model, people, count):
    frames = list(people[10][0].frames())[:count]
    views = [brute_force(model, view) for frame in frames for view in (frame, frame[:, ::-1])]
    mean = np.mean([described[distances.argmin(axis=1)] for described, distances in views], axis=0)
    best = np.vstack([d for d, _ in views])[np.hstack([d for _, d in views]).argmin(axis=1)]
    clips = [Clip.from_frames(frames)]
    np.testing.assert_allclose(model.pool_mean(clips), mean.ravel(), atol=1e-3)
    np.testing.assert_allclose(model.pool_best(clips), best.ravel(), atol=1e-3)


def test_using_a_model_does_not_change_its_cache_key(model, people):
    fresh = pickle.loads(pickle.dumps(model))
    before = digest(fresh)
    fresh.pool_mean(people[0])
    assert digest(fresh) == before


def test_more_parts_than_the_data_can_hold_are_refused(people):
    with pytest.raises(InputError, match=r"method\.parts=1024"):
        fit_parts(EigenPep().recipe(), people[0][:1], 0)


@pytest.mark.slow
def test_search_is_exact_on_real_faces_at_full_size(real_data):
    dataset = LFW(real_data / "lfw")
    clips = [dataset.clip(sample) for sample in dataset.samples()[:4300:100]]
    model = fit_parts(EigenPep(em_steps=4, em_descriptors=30_000).recipe(), clips[3:], 0)
    for clip in clips[:3]:
        (frame,) = clip.frames()
        assert_nearest(model.select(frame).patches[0], brute_force(model, frame)[1])
