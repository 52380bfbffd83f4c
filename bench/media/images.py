"""Cutting faces out of pictures, and clips of image files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray

from ..cache.files import file_digest
from ..contracts.clip import Frame, FrameSource, Original
from ..contracts.dataset import Crop
from ..contracts.detector import FaceBox
from ..errors import InputError
from .image_file import image_size as image_size
from .image_file import read_image as read_image
from .image_file import shared_white

# Part of every clip's key. Raise it when the same files and settings start to give other pixels.
CUT_VERSION = 1
_PIECE = 256
"""Frames of a long clip that one core reads."""


class Region(Protocol):
    """Says where a frame's crop lies."""

    @property
    def margin(self) -> float:
        """The crop's width over the face's."""

    def locate(self, number: int, height: int, width: int) -> FaceBox | None:
        """The crop's centre and width in this frame, of this size; `None` for the whole frame."""

    def describe(self, number: int) -> str:
        """Everything besides the frame itself that `locate` depends on."""


@dataclass(frozen=True)
class Whole:
    """Frames that are crops already."""

    margin = 1.0

    def locate(self, number: int, height: int, width: int) -> None:
        return None

    def describe(self, number: int) -> str:
        return "whole"


@dataclass(frozen=True)
class Centre:
    """The middle of an aligned frame: so many pixels, or such a share of its width."""

    pixels: float = 0
    share: float = 0
    margin: float = field(default=1.0, repr=False)

    def locate(self, number: int, height: int, width: int) -> FaceBox:
        return FaceBox(width / 2, height / 2, self.pixels or self.share * width)

    def describe(self, number: int) -> str:
        return repr(self)


@dataclass(frozen=True, eq=False, slots=True)
class FaceBoxes:
    """One face's boxes through a clip. It may be empty."""

    numbers: NDArray[np.int64]
    """The rising numbers of the frames that show the face."""
    boxes: NDArray[np.float64]
    """A `FaceBox` in each row."""

    @classmethod
    def of(cls, boxes: Mapping[int, FaceBox]) -> FaceBoxes:
        numbers = sorted(boxes)
        rows = np.array([boxes[number] for number in numbers], np.float64).reshape(-1, 3)
        return cls(np.array(numbers, np.int64), rows)

    def box(self, number: int) -> FaceBox:
        return FaceBox(*self.boxes[self.numbers.searchsorted(number)].tolist())


@dataclass(frozen=True, slots=True)
class Around:
    """`margin` times each frame's face box."""

    track: FaceBoxes
    margin: float

    def locate(self, number: int, height: int, width: int) -> FaceBox:
        box = self.track.box(number)
        return FaceBox(box.x, box.y, box.side * self.margin)

    def describe(self, number: int) -> str:
        return repr((*self.track.box(number), float(self.margin)))


def cut(image: Frame, box: FaceBox | None, crop: Crop, path: str | Path) -> Frame:
    """Cut out `box` on whole pixels, repeating the picture's edge where it juts out, and scale it.

    With no box, all of the picture is taken, and kept in proportion.
    """
    rows, columns = image.shape[:2]
    if box is None and rows * crop.width != columns * crop.height:
        box = FaceBox(columns / 2, rows / 2, max(columns, rows * crop.width / crop.height))
    if box is not None:
        if not (0 <= box.x <= columns and 0 <= box.y <= rows and box.side <= 8 * max(rows, columns, 100)):
            raise InputError(f"{path}: the face box does not fit the picture's {columns}×{rows} pixels")
        width, height = max(2, round(box.side)), max(2, round(box.side * crop.height / crop.width))
        left, top = int(np.floor(box.x - width / 2 + 0.5)), int(np.floor(box.y - height / 2 + 0.5))
        image = image[max(top, 0) : top + height, max(left, 0) : left + width]
        if image.shape[:2] != (height, width):
            beyond = (-top, top + height - rows, -left, left + width - columns)
            above, below, before, after = (max(0, pixels) for pixels in beyond)
            image = np.pad(image, ((above, below), (before, after), (0, 0)), mode="edge")
    if image.shape[:2] == (crop.height, crop.width):
        return np.array(image, order="C")
    shrinks = image.shape[0] >= crop.height and image.shape[1] >= crop.width
    kind = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (crop.width, crop.height), interpolation=kind), np.uint8)


def original(image: Frame, region: Region, number: int) -> Original:
    if isinstance(region, Around):
        return Original.of(image, region.track.box(number))
    box = region.locate(number, *image.shape[:2])
    return Original(image, box, width=box.side / region.margin) if box else Original.of(image)


def crop_digest(crop: Crop, parts: Iterator[str]) -> str:
    digest = xxhash.xxh3_128(f"{CUT_VERSION} {crop.height} {crop.width}".encode())
    for part in parts:
        digest.update(f"|{part}".encode())
    return digest.hexdigest()


class ImageFiles(FrameSource):
    """A clip with one image file for each frame."""

    def __init__(self, folder: str | Path, names: Mapping[int, str], region: Region, crop: Crop) -> None:
        self._folder, self._names, self._region, self._crop = str(folder), names, region, crop

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return (self.cut(read_image(self._path(number), self._white), number) for number in numbers)

    def cut(self, picture: Frame, number: int) -> Frame:
        return cut(picture, self._region.locate(number, *picture.shape[:2]), self._crop, self._path(number))

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        return (original(read_image(self._path(n), self._white), self._region, n) for n in numbers)

    def restarts(self) -> Sequence[int]:
        return sorted(self._names)[_PIECE::_PIECE]

    def digest(self, numbers: Sequence[int]) -> str:
        parts = (file_digest(self._path(number)) + self._region.describe(number) for number in numbers)
        return crop_digest(self._crop, parts) + str(self._white or "")

    @cached_property
    def _white(self) -> int | None:
        return shared_white(map(self._path, self._names)) if len(self._names) > 1 else None

    def _path(self, number: int) -> str:
        return os.path.join(self._folder, self._names[number])
