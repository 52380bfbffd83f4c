import re
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bench import Crop, InputError
from bench.datasets.images import Box, cut, read_image

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif", ".webp", ".ppm", ".avif"])
@pytest.mark.parametrize("share", [0, 0.005, 0.5, 0.97])
def test_truncated_images_are_named(layouts, tmp_path, suffix, share):
    path = layouts.save_image(tmp_path / f"a{suffix}", IMAGE)
    assert read_image(path).shape == IMAGE.shape
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=re.escape(str(path)) + ": (truncated|the file is empty)"):
        read_image(path)


def test_grey_alpha_and_16_bit_become_rgb(tmp_path):
    grey = IMAGE[..., 0]
    cases = [
        (grey, np.dstack([grey] * 3)),
        (grey.astype(np.uint16) * 257, np.dstack([grey] * 3)),
        (np.dstack([IMAGE, np.full_like(grey, 255)]), IMAGE),
    ]
    for saved, expected in cases:
        for name in ("a.png", "a.tif"):
            Image.fromarray(saved).save(tmp_path / name)
            assert np.array_equal(read_image(tmp_path / name), expected)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_phone_photo_is_turned_upright(layouts, tmp_path, name):
    upright, exif = layouts.picture(0)[:80], Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / name, exif=exif, quality=98)
    assert np.abs(read_image(tmp_path / name) - upright.astype(int)).mean() < 4


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_200, 12_000, 500_000])
def test_absurd_sizes_are_refused_from_the_header(layouts, tmp_path, side):
    data = bytearray(layouts.save_image(tmp_path / "a.png", IMAGE).read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(InputError, match=r"a\.png: .*over the limit"):
        read_image(tmp_path / "a.png")


@given(st.integers(0, 60), st.integers(0, 40), st.integers(1, 50))
def test_a_box_past_the_edge_repeats_the_edge(x, y, half):
    rows, columns = np.arange(y - half, y + half).clip(0, 39), np.arange(x - half, x + half).clip(0, 59)
    crop = cut(IMAGE, Box(x, y, 2 * half), Crop(1, 2 * half, 2 * half), "a.jpg")
    assert np.array_equal(crop, IMAGE[rows][:, columns])


@pytest.mark.parametrize("box", [Box(-5, 10, 20), Box(10, 90, 20), Box(10, 10, 1e9)])
def test_a_box_of_another_picture_is_refused(box):
    with pytest.raises(InputError, match=r"a\.jpg: the face box does not fit"):
        cut(IMAGE, box, Crop(1, 8, 8), "a.jpg")
