"""Decoding image files."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..cache import memo
from ..contracts.clip import Frame
from ..errors import InputError, reading
from .image_header import MAX_PIXELS, Header, parse_header
from .tones import HDR_TRANSFERS, to_8_bits, tone_map, white_of

MAX_IMAGE_BYTES = 2**30
_DEEP_SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".ppm")

# The libraries would print their own view of a bad file, without its name, before ours. Set once, since
# threads decode side by side.
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
if "OPENCV_LOG_LEVEL" not in os.environ:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_FATAL)


def image_size(path: str | Path) -> tuple[int, int]:
    """The upright width and height, without decoding."""
    return _open(path)[1][:2]


def read_image(path: str | Path, white: int | None = None, data: bytes | None = None) -> Frame:
    """Decode a whole image as upright 8-bit RGB. `white` is for a file that does not state its own.

    With `data`, the path is only a name for messages.
    """
    data, header = _open(path, data)
    pixels = _pixels(path, data, header)
    if header.transfer in HDR_TRANSFERS:
        pixels = tone_map(pixels, header.transfer, header.primaries)
    elif header.white != 255:
        pixels = to_8_bits(pixels, header.white or white or white_of(pixels, path))
    turn = header.orientation
    return upright(pixels, transpose=turn > 4, mirror=turn in (2, 3, 6, 7), flip=turn in (3, 4, 7, 8))


def upright(pixels: Frame, *, transpose: bool, mirror: bool, flip: bool) -> Frame:
    """Swap rows and columns, then left and right, then top and bottom."""
    pixels = pixels.swapaxes(0, 1) if transpose else pixels
    return np.ascontiguousarray(pixels[:: -1 if flip else 1, :: -1 if mirror else 1])


def shared_white(paths: Iterable[str | Path]) -> int | None:
    """One white for frames that state none, so that a dark frame is not taken for one of fewer bits."""
    frames, headers = [], set()
    for path in paths:
        if not str(path).lower().endswith(_DEEP_SUFFIXES):
            return None
        headers.add(header := _open(path)[1])
        if header.white or len(headers) > 1:  # pictures that differ so are not one recording
            return None
        frames.append(Path(path))
    return memo(_highest_white, *frames)


def _highest_white(*paths: Path) -> int:
    return max(white_of(_pixels(path, *_open(path)), path) for path in paths)


def _open(path: str | Path, data: bytes | None = None) -> tuple[bytes, Header]:
    if data is None:
        with reading(path), open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_IMAGE_BYTES:
                raise InputError(f"{path}: an image file may have {MAX_IMAGE_BYTES >> 20} MB at most")
            data = file.read()
    if not data:
        raise InputError(f"{path}: the file is empty")
    with _decoding(path):
        return data, parse_header(path, data)


def _pixels(path: str | Path, data: bytes, header: Header) -> NDArray[Any]:
    """Three channels, with the file's own values."""
    plain = header.white == 255
    # Only with ANYCOLOR does OpenCV decode every depth.
    flags = cv2.IMREAD_COLOR_RGB if plain else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    with _decoding(path):
        # Not imread, which fills the rest of a truncated JPEG with grey.
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
    if header.only_8_bits and (pixels is None or pixels.max() < 64):
        raise InputError(
            f"{path}: vfbench cannot work out the bit depth of this kind of TIFF; save it as PNG"
        )
    if pixels is None:
        raise InputError(f"{path}: truncated, damaged, or stored in a way that cannot be decoded")
    return pixels if plain else np.atleast_3d(pixels)[..., [2, 1, 0] if pixels.ndim == 3 else [0, 0, 0]]


@contextmanager
def _decoding(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"{path}: the image is over the limit of {MAX_PIXELS:,} pixels") from None
    except (InputError, MemoryError):
        raise
    except Exception:  # a damaged header can make a parser raise anything
        raise InputError(f"{path}: truncated, damaged or not an image") from None
