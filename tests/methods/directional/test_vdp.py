import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Clip, InputError
from bench.methods.directional import volumes
from bench.methods.vdp import Vdp
from bench.methods.vdp_keyframes import VdpKeyFrames, key_frames

MASKS = np.array(
    [
        [[-3, -3, 5], [-3, 0, 5], [-3, -3, 5]],
        [[-3, 5, 5], [-3, 0, 5], [-3, -3, -3]],
        [[5, 5, 5], [-3, 0, -3], [-3, -3, -3]],
        [[5, 5, -3], [5, 0, -3], [-3, -3, -3]],
        [[5, -3, -3], [5, 0, -3], [5, -3, -3]],
        [[-3, -3, -3], [5, 0, -3], [5, 5, -3]],
        [[-3, -3, -3], [-3, 0, -3], [5, 5, 5]],
        [[-3, -3, -3], [-3, 0, 5], [-3, 5, 5]],
    ]
)


def literal_pattern(before, current, after, prominent=3):
    pattern = np.zeros(current.shape, int)
    for shift, grey in ((0, after), (8, current), (16, before)):
        padded = np.pad(grey.astype(int), 1, mode="edge")
        for y, x in np.ndindex(grey.shape):
            responses = (MASKS * padded[y : y + 3, x : x + 3]).sum(axis=(1, 2))
            threshold = sorted(responses)[-prominent]
            pattern[y, x] += sum(2 ** (shift + i) for i in range(8) if responses[i] - threshold >= 0)
    return pattern


def literal_histograms(greys, numbers, grid):
    by_number = dict(zip(numbers, greys, strict=True))
    for number, grey in by_number.items():
        pattern = literal_pattern(by_number.get(number - 1, grey), grey, by_number.get(number + 1, grey))
        counts = np.zeros((grid, grid, 3, 256))
        for y, x, byte in np.ndindex(*grey.shape, 3):
            counts[
                y * grid // len(grey), x * grid // grey.shape[1], byte, pattern[y, x] >> 8 * byte & 255
            ] += 1
        yield counts.ravel() / counts.sum()


def literal_chi_square(a, b):
    filled = a + b > 0
    return ((a - b)[filled] ** 2 / (a + b)[filled]).sum()


def greys(seed, count, levels=256, shape=(7, 9)):
    values = np.random.default_rng(seed).integers(levels, size=(count, *shape))
    return list((values * (255 // max(levels - 1, 1))).astype(np.uint8))


def clip(frames, numbers=None):
    return Clip.from_frames([np.dstack([grey] * 3) for grey in frames], numbers)


LEVELS = st.sampled_from([1, 2, 3, 256])
NUMBERS = st.sampled_from([[0], [0, 1], [0, 2], [3, 4, 5], [0, 1, 5, 6, 7, 9]])


@given(st.integers(0, 99), LEVELS, st.integers(1, 7))
def test_the_code_equals_equations_1_to_4(seed, levels, prominent):
    frames = greys(seed, 3, levels, (5, 3 + seed % 40))
    template = Vdp(grid=1, prominent=prominent).encode([clip(frames)])
    np.testing.assert_array_equal(template.pattern(1), literal_pattern(*frames, prominent))


@pytest.mark.slow
@given(st.integers(0, 99), LEVELS, st.integers(1, 4), NUMBERS, NUMBERS)
def test_scores_equal_equation_5(seed, levels, grid, first, second):
    method = Vdp(grid=grid)
    sides = [(greys(seed, len(first), levels), first), (greys(seed + 1, len(second), 3), second)]
    rows, columns = (list(literal_histograms(*side, grid)) for side in sides)
    expected = np.array([[-literal_chi_square(a, b) for b in columns] for a in rows])
    by_frame = method.score(*(method.encode_frames(clip(*side)).templates for side in sides))
    np.testing.assert_allclose(by_frame, expected, atol=1e-5)
    by_clip = method.score_pairs(*([method.encode([clip(*side)])] for side in sides))
    np.testing.assert_allclose(by_clip, expected.max(), atol=1e-5)


def test_blocks_and_joined_clips_do_not_change_a_score(monkeypatch):
    method = Vdp(grid=2)
    clips = [clip(greys(seed, 1 + seed % 5)) for seed in range(12)]
    singles = [method.encode([one]) for one in clips]
    expected = np.array([[method.score([a], [b]).item() for b in singles] for a in singles])
    monkeypatch.setattr(volumes, "BLOCK", 4)
    np.testing.assert_array_equal(method.score(singles, singles), expected)
    np.testing.assert_array_equal(
        method.score([method.encode(clips[:4])], singles)[0], expected[:4].max(axis=0)
    )


@given(st.integers(0, 99), st.floats(-1, 1))
def test_key_frames_are_those_above_the_threshold(seed, a):
    frames = greys(seed, 20, shape=(16, 16))
    edges = np.array([cv2.Canny(grey, 100, 200) for grey in frames]) / 255
    changes = abs(np.diff(edges, axis=0)).sum(axis=(1, 2))
    expected = [i + 1 for i, change in enumerate(changes) if change > changes.mean() + a * changes.std()]
    assert key_frames(frames, a).tolist() == expected


@pytest.mark.parametrize(("count", "levels"), [(1, 256), (2, 256), (5, 1)])
def test_a_clip_always_keeps_a_frame(count, levels):
    assert len(VdpKeyFrames(grid=1, a=5).encode_frames(clip(greys(0, count, levels))).templates) == 1


@pytest.mark.parametrize(("neighbours", "volume"), [("source", (4, 5, 6)), ("key", (2, 5, 5))])
def test_a_key_frame_s_neighbours(neighbours, volume):
    a, b, c = greys(0, 3, shape=(16, 16))
    frames = [a, a, b, b, b, c, c, c]
    method = VdpKeyFrames(a=0, neighbours=neighbours)
    kept = method.encode_frames(clip(frames))
    assert kept.positions == [2, 5]
    np.testing.assert_array_equal(kept.templates[1].pattern(0), literal_pattern(*(frames[i] for i in volume)))
    np.testing.assert_array_equal(
        kept.templates[0].pattern(0) & 255, literal_pattern(b, b, c if neighbours == "key" else b) & 255
    )
    assert method.diagnostics([method.encode([clip(frames)])]).figures == {"key_frame_share": 0.25}
    assert method.diagnostics(kept.templates).figures == {}


def test_a_grid_finer_than_the_crop_is_refused():
    with pytest.raises(InputError, match=r"method\.grid=8"):
        Vdp().encode([clip(greys(0, 1))])


@pytest.mark.slow
def test_more_frames_than_fit_in_memory_are_refused_before_encoding():
    large = clip(greys(0, 10, shape=(1000, 1000)))
    with pytest.raises(InputError, match=r"GB of memory.*dataset\.frame_policy"):
        Vdp().encode_many([[large]] * 10**6)
