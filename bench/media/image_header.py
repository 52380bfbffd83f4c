"""What an image file says about itself."""

from __future__ import annotations

import io
import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image, TiffImagePlugin

from ..errors import InputError

MAX_PIXELS = 80_000_000

_PNM_MAXIMUM = re.compile(rb"P([2356])(?:(?:\s|#[^\r\n]*[\r\n])+([0-9]+)){3}")
_AVIF_COLOUR = re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)


class Header(NamedTuple):
    width: int
    height: int
    """With `width`, the upright size."""
    orientation: int = 1
    """What is left to do to OpenCV's pixels, as an EXIF value."""
    white: int | None = 255
    """The value that stands for white in OpenCV's pixels, if the file states it."""
    primaries: int = 0
    transfer: int = 0
    only_8_bits: bool = False
    """The file has more bits, but in a layout that OpenCV garbles unless it cuts them to 8."""


def check_size(path: str | Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path}: {width}×{height} pixels is over the limit of {MAX_PIXELS:,}")


def parse_header(path: str | Path, data: bytes) -> Header:
    if data.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return _tiff(path, data)
    image = Image.open(io.BytesIO(data))
    check_size(path, *image.size)
    if image.format == "PNG" and data.rfind(b"IEND\xaeB`\x82") < 0:  # libpng would print this itself
        raise InputError(f"{path}: truncated")
    if image.format in ("PNG", "WEBP", "AVIF") and getattr(image, "is_animated", False):
        raise InputError(f"{path}: is an animation; save it as a video or as a folder of frames")
    orientation = _orientation(image, data)
    width, height = image.size[::-1] if orientation > 4 else image.size
    header = Header(width, height, orientation)
    if image.format == "PNG" and data[24] == 16:
        return header._replace(white=None)
    if found := _PNM_MAXIMUM.match(data):
        stated, as_text = int(found[2]), found[1] in b"23"
        # OpenCV scales 8-bit text itself. Writers state 65,535 for whatever has two bytes.
        return header._replace(white=None if stated == 65535 else max(stated, 255 * as_text))
    if image.format == "AVIF" and (found := _AVIF_COLOUR.search(data)):
        return header._replace(primaries=ord(found[1]), transfer=ord(found[2]))
    return header


def _orientation(image: Image.Image, data: bytes) -> int:
    # XMP is left out, as viewers do: it is often stale.
    tags = Image.Image()
    keys = ("exif", "Raw profile type exif")
    with suppress(SyntaxError, ValueError, struct.error):  # a damaged tag does no harm to the picture
        if image.format == "PNG" and (b"eXIf" in data or keys[1].encode() in data):
            image.load()  # the tag may follow the pixels
        tags.info = {key: image.info[key] for key in keys if key in image.info}
        if tags.info and (orientation := tags.getexif().get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return int(orientation)
    return 1


def _tiff(path: str | Path, data: bytes) -> Header:
    """From the tags alone, since Pillow opens few of the depths that OpenCV decodes."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(data[: 16 if data[2] == 43 else 8])
    file = io.BytesIO(data)
    file.seek(tags.next)
    tags.load(file)
    tag = ExifTags.Base
    size = int(tags[tag.ImageWidth]), int(tags[tag.ImageLength])
    check_size(path, *size)
    width, height = size[::-1] if tags.get(tag.Orientation) in range(5, 9) else size
    bits = tags.get(tag.BitsPerSample, (1,))[0]
    planes = tags.get(tag.PlanarConfiguration) == 2 and tags.get(tag.SamplesPerPixel, 1) > 1
    if bits > 8 and (planes or tags.get(tag.PhotometricInterpretation) not in (1, 2)):
        return Header(width, height, only_8_bits=True)
    # OpenCV turns a TIFF upright itself, and widens 10 to 14 bits to 16.
    return Header(width, height, white=255 if bits <= 8 else 65535 if bits < 16 else None)
