import re
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bench import Crop, FaceBox, InputError
from bench.media.images import ImageFiles, Whole, cut, image_size, read_image

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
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


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_every_orientation_is_turned_upright(layouts, tmp_path, suffix):
    upright, path, exif = layouts.picture(0)[:80, 8:], tmp_path / f"a{suffix}", Image.Exif()
    flipped = [upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1]]
    for exif[0x0112], stored in enumerate(flipped + [image.swapaxes(0, 1) for image in flipped], 1):
        Image.fromarray(stored).save(path, exif=exif, **({} if suffix == ".tif" else {"quality": 98}))
        assert image_size(path) == (88, 80)
        assert np.abs(read_image(path) - upright.astype(int)).mean() < 4


def test_a_png_may_state_its_orientation_after_its_pixels(tmp_path):
    path, exif = tmp_path / "a.png", Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(IMAGE)).save(path)
    data, chunk = path.read_bytes(), b"eXIf" + exif.tobytes()[6:]
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(data[:-12] + chunk + data[-12:])
    assert image_size(path) == (60, 40)
    assert np.array_equal(read_image(path), IMAGE)


def test_a_damaged_tag_does_not_cost_the_picture(tmp_path):
    Image.fromarray(IMAGE).save(tmp_path / "a.jpg", exif=b"Exif\0\0nonsense")
    assert read_image(tmp_path / "a.jpg").shape == IMAGE.shape


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ppm"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_fewer_bits_in_a_16_bit_file_keep_their_contrast(layouts, tmp_path, name, bits):
    deep = np.rint(IMAGE / 255 * (2**bits - 1)).astype(np.uint16)
    assert np.array_equal(read_image(layouts.save_image(tmp_path / name, deep)), IMAGE)


@pytest.mark.parametrize("top", [100, 1023, 4095, 50_000])
def test_a_stated_maximum_keeps_a_dark_picture_dark(tmp_path, top):
    dark = IMAGE[..., 0] // 8
    values = np.rint(dark / 255 * top).astype(">u2" if top > 255 else "u1")
    (tmp_path / "a.pgm").write_bytes(b"P5\n# 1 2\n60 40\n%d\n" % top + values.tobytes())
    assert np.abs(read_image(tmp_path / "a.pgm")[..., 1] - dark.astype(int)).max() <= 1


def test_a_dark_picture_widened_to_16_bits_stays_dark(layouts, tmp_path):
    path = layouts.save_image(tmp_path / "a.png", (IMAGE // 8).astype(np.uint16) * 257)
    assert np.array_equal(read_image(path), IMAGE // 8)


def test_a_packed_10_bit_tiff_is_read(tmp_path):
    tags = {256: 4, 257: 1, 258: 10, 262: 1, 273: 8, 277: 1, 279: 5}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    pixels = int("".join(f"{value:010b}" for value in (0, 40, 80, 200)), 2).to_bytes(5)
    (tmp_path / "a.tif").write_bytes(b"II*\0\x0e\0\0\0" + pixels + b"\0\x07\0" + entries + bytes(4))
    assert read_image(tmp_path / "a.tif")[0, :, 0].tolist() == [0, 10, 20, 50]


def test_a_deep_or_hdr_avif_is_read(tmp_path):
    grey = np.full((16, 16, 3), 0.4 * 1023, np.uint16)
    data = cv2.imencode(".avif", grey, [cv2.IMWRITE_AVIF_DEPTH, 10])[1].tobytes()
    at = data.index(b"colrnclx") + 8
    # A PQ signal of 0.4 is 32 nits, 16% of white.
    for colour, expected in ((data[at : at + 4], 102), (b"\0\x09\0\x10", 119)):
        (tmp_path / "a.avif").write_bytes(data[:at] + colour + data[at + 4 :])
        assert read_image(tmp_path / "a.avif").mean() == pytest.approx(expected, abs=1.5)


@pytest.mark.parametrize("white", [1, 255, 4095])
def test_floats_are_read(layouts, tmp_path, white):
    path = layouts.save_image(tmp_path / "a.tif", (IMAGE[..., 0] / 255 * white).astype(np.float32))
    assert np.array_equal(read_image(path)[..., 2], IMAGE[..., 0])


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, 5), (0, 1e6), (0, np.nan)])
def test_floats_on_no_known_scale_are_refused(layouts, tmp_path, low, high):
    path = layouts.save_image(tmp_path / "a.tif", np.float32([[low, high]] * 2))
    with pytest.raises(InputError, match=r"a\.tif: its values .* fits no bit depth"):
        read_image(path)


def test_the_frames_of_a_clip_are_scaled_alike(layouts, tmp_path):
    def dark_frame(other):
        for name, image in (("0.png", IMAGE // 8), ("1.png", other)):
            layouts.save_image(tmp_path / name, np.rint(image / 255 * 4095).astype(np.uint16))
        source = ImageFiles(tmp_path, {0: "0.png", 1: "1.png"}, Whole(), Crop(1, 40, 60))
        return next(source.read([0])), source.digest([0])

    frame, key = dark_frame(IMAGE)
    assert np.array_equal(frame, IMAGE // 8)
    assert dark_frame(IMAGE // 8)[1] != key, "the other frames decide the scale"


@pytest.mark.slow
def test_the_libraries_print_nothing_of_a_truncated_image(layouts, tmp_path):
    for suffix in (".png", ".bmp", ".tif", ".ppm", ".avif"):
        path = layouts.save_image(tmp_path / f"a{suffix}", np.tile(IMAGE, (4, 4, 1)))
        path.write_bytes(path.read_bytes()[:-100])
    script = """
import contextlib, os, bench.media.images
for name in os.listdir():
    with contextlib.suppress(bench.InputError):
        print(bench.media.images.read_image(name))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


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
    crop = cut(IMAGE, FaceBox(x, y, 2 * half), Crop(1, 2 * half, 2 * half), "a.jpg")
    assert np.array_equal(crop, IMAGE[rows][:, columns])


@pytest.mark.parametrize("box", [FaceBox(-5, 10, 20), FaceBox(10, 90, 20), FaceBox(10, 10, 1e9)])
def test_a_box_of_another_picture_is_refused(box):
    with pytest.raises(InputError, match=r"a\.jpg: the face box does not fit"):
        cut(IMAGE, box, Crop(1, 8, 8), "a.jpg")
