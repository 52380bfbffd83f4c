from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import InputError
from bench.methods.pep import lbp, sift
from bench.methods.pep.channels import CHANNELS
from bench.methods.pep.descriptor import Descriptor
from bench.methods.pep.grid import patch_grid


def corners(image, window, step):
    return [
        (y, x)
        for y in range(0, len(image) - window + 1, step)
        for x in range(0, image.shape[1] - window + 1, step)
    ]


def literal_sift(image, window, step, rooted, curved):
    padded = np.pad(image.astype(float), 1, mode="edge")
    dx, dy = (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2, (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
    if curved:
        xx, yy = np.diff(padded, 2, axis=1)[1:-1], np.diff(padded, 2, axis=0)[:, 1:-1]
        dx, dy = xx - yy, 2 * np.gradient(np.gradient(padded, axis=0), axis=1)[1:-1, 1:-1]
    ys, xs = np.indices(image.shape)
    cell, rows = window // 4, []
    for top, left in corners(image, window, step):
        values = []
        for i, j, orientation in np.ndindex(4, 4, 8):
            down = np.maximum(1 - abs(ys + 0.5 - top - (i + 0.5) * cell) / cell, 0)
            across = np.maximum(1 - abs(xs + 0.5 - left - (j + 0.5) * cell) / cell, 0)
            turn = np.angle((dx + 1j * dy) * np.exp(-1j * orientation * np.pi / 4))
            values.append(
                (down * across * np.maximum(1 - abs(turn) / (np.pi / 4), 0) * np.hypot(dx, dy)).sum()
            )
        if np.linalg.norm(values) <= sift.FLAT * cell**2:
            rows.append(np.zeros(128))
            continue
        clipped = np.minimum(values / np.linalg.norm(values), 0.2)
        unit = clipped / np.linalg.norm(clipped)
        rows.append(np.sqrt(unit / unit.sum()) if rooted else unit)
    return np.array(rows)


def literal_lbp(image, window, step):
    def changes(bits):
        return sum(bits[i] != bits[i - 1] for i in range(8))

    uniform = [code for code in range(256) if changes(f"{code:08b}") <= 2]
    padded, cell, rows = np.pad(image, 2, mode="edge"), window // 2, []
    for top, left in corners(image, window, step):
        counts = np.zeros((2, 2, 60))
        for i, j in np.ndindex(window, window):
            y, x = top + i + 2, left + j + 2
            code = sum(
                int(padded[y + 2 * down, x + 2 * right] >= padded[y, x]) << bit
                for bit, (down, right) in enumerate(lbp.NEIGHBOURS)
            )
            counts[i // cell, j // cell, uniform.index(code) if code in uniform else 58] += 1
        rows.append(np.sqrt(counts.ravel() / counts.sum()))
    return np.array(rows)


def picture(seed, shape, levels):
    return np.random.default_rng(seed).integers(levels, size=shape).astype(np.float32)


@pytest.mark.slow
@given(
    st.integers(0, 99),
    st.sampled_from([4, 8, 12, 16]),
    st.integers(1, 4),
    st.sampled_from([1, 2, 256]),
    st.booleans(),
    st.booleans(),
)
def test_sift_equals_its_definition(seed, window, step, levels, rooted, curved):
    image = picture(seed, (window + step, window + step * (1 + seed % 2)), levels)
    expected = literal_sift(image, window, step, rooted, curved)
    out = np.full(expected.shape, np.nan, np.float32)
    sift.dense_sift(image, window, step, rooted, out, curved)
    # The root magnifies rounding near zero, so compare before it.
    np.testing.assert_allclose(out ** (1 + rooted), expected ** (1 + rooted), atol=2e-6)


@given(st.integers(0, 99), st.sampled_from([4, 6, 8, 16]), st.integers(1, 4), st.sampled_from([1, 2, 256]))
def test_lbp_equals_its_definition(seed, window, step, levels):
    image = picture(seed, (window + 2 * step, window + 3 * step), levels)
    expected = literal_lbp(image, window, step)
    out = np.full(expected.shape, np.nan, np.float32)
    lbp.dense_lbp(image, window, step, out)
    np.testing.assert_allclose(out, expected, atol=1e-6)


@pytest.mark.parametrize(
    "descriptor",
    [
        Descriptor("sift", 8, 1, 3, 0.6),
        Descriptor("rootsift", 8, 1, 3, 0.6),
        Descriptor("curvature", 8, 1, 3, 1.4, "log_grey"),
        lbp.Lbp("lbp", 8, 1, 3, 0.6, "grey"),
        *(Descriptor("sift", 8, 1, 3, 0, channel) for channel in CHANNELS),
    ],
)
@pytest.mark.parametrize(("shape", "step"), [((40, 32), 2), ((37, 41), 3)])
def test_a_mirrored_frame_has_the_same_descriptors_permuted(descriptor, shape, step):
    frame = picture(0, (*shape, 3), 256).astype(np.uint8)
    descriptor = replace(descriptor, step=step)
    own, mirrored = descriptor.describe(frame), descriptor.describe(frame[:, ::-1])
    grid = descriptor.grid(frame)
    order = np.concatenate(
        [v.start + np.arange(v.rows * v.columns).reshape(v.rows, -1)[:, ::-1].ravel() for v in grid.levels]
    )
    np.testing.assert_allclose(own[order][:, descriptor.mirror_order()], mirrored, atol=1e-3)
    np.testing.assert_allclose(grid.centres[order, 0], 1 - grid.centres[:, 0], atol=1e-6)


def test_the_tiles_cover_every_patch_of_three_scales():
    grid = patch_grid(150, 150, 16, 2, 3)
    assert [level.width for level in grid.levels] == [150, 136, 122]
    assert set(grid.tiles.ravel()) == set(range(len(grid.centres)))


@pytest.mark.parametrize(("side", "message"), [(12, "method.window=16"), (5000, "dataset.size")])
def test_frames_that_cannot_work_are_refused(side, message):
    with pytest.raises(InputError, match=message):
        patch_grid(side, side, 16, 2, 3)
