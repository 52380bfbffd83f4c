"""The detector contract: from pictures to the faces in them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..pickling import without_cached

Picture = NDArray[np.uint8]
"""height × width × 3 in RGB or, for a detector that asks for grey, height × width."""
UPSIDE_DOWN = 120
"""Degrees of tilt."""
_NEAR_PIXELS = 96


class FaceBox(NamedTuple):
    """A square around a face: its centre and side, in pixels from the picture's top left corner."""

    x: float
    y: float
    side: float

    def distance(self, other: FaceBox) -> float:
        """How far apart the centres are, in sides of the larger box."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)

    def coincides(self, other: FaceBox) -> bool:
        """Whether the two are boxes of one face."""
        return self.distance(other) < 0.3 and 0.6 < self.side / other.side < 1.67

    def is_inside(self, shape: Sequence[int]) -> bool:
        """Whether its centre lies in a picture of this shape."""
        return 0 < self.x < shape[1] - 1 and 0 < self.y < shape[0] - 1

    def prominence(self, shape: Sequence[int]) -> float:
        """Its size, which counts half midway to the side of a picture of this shape."""
        # Height counts for less, since people are framed with the head above the middle.
        off_centre = math.hypot(4 * (self.x / shape[1] - 0.5), 2 * (self.y / shape[0] - 0.5))
        return self.side / (1 + off_centre**2)


class Detection(NamedTuple):
    """One face in one picture, in pixels from the top left corner."""

    left: float
    top: float
    width: float
    height: float
    confidence: float | None = None
    """From 0 to 1. `None` only for a face that a tracker has placed without the detector."""
    landmarks: NDArray[np.float64] | None = None
    """5 × 2: the eyes, the nose and the mouth's corners, with each pair from the upright face's left."""

    @classmethod
    def around(cls, box: FaceBox, confidence: float | None = None, landmarks: Any = None) -> Detection:
        return cls(box.x - box.side / 2, box.y - box.side / 2, box.side, box.side, confidence, landmarks)

    @property
    def box(self) -> FaceBox:
        return FaceBox(self.left + self.width / 2, self.top + self.height / 2, (self.width + self.height) / 2)

    @property
    def is_upside_down(self) -> bool:
        """Whether its landmarks have the mouth above the eyes, give or take 60 degrees."""
        return self.tilt > UPSIDE_DOWN

    @property
    def tilt(self) -> float:
        """By how many degrees its landmarks lean to either side; 0 without any."""
        if self.landmarks is None:
            return 0
        left_eye, right_eye, _, left_corner, right_corner = self.landmarks
        across, down = left_corner + right_corner - left_eye - right_eye
        return abs(math.degrees(math.atan2(across, down)))

    def weight(self, shape: Sequence[int]) -> float:
        """Its prominence, lowered so far by doubt that a sure face of a fraction of its size goes first."""
        return self.box.prominence(shape) * (self.confidence or 0) ** 3

    def placed(self, scale: float, left: float = 0, top: float = 0) -> Detection:
        """The same face in a larger picture, of which this one is a part that starts at `left` and `top`.

        `scale` is the larger picture's pixels in each of this one's.
        """
        # Boxes are measured from the pixels' edges, and landmarks from their centres.
        points = None if self.landmarks is None else (self.landmarks + 0.5) * scale - 0.5 + (left, top)
        corner = self.left * scale + left, self.top * scale + top
        return Detection(*corner, self.width * scale, self.height * scale, self.confidence, points)


class Detector(ABC):
    """Finds faces. The constructor's arguments become config keys, as `detector.KEY`.

    Load a model in a `functools.cached_property`: its value is neither copied nor hashed.
    """

    config_group = "detector"

    has_landmarks: bool = False
    """Whether its detections have landmarks. If not, `preprocess=align` takes YuNet's in its boxes."""
    takes_grey: bool = False
    """Whether it wants grey pictures instead of RGB."""
    thread_safe: bool = False
    """Whether several threads may call it at once."""

    @abstractmethod
    def detect(self, pictures: Sequence[Picture]) -> Sequence[Sequence[Detection]]:
        """Every face in each picture of a batch. The pictures may differ in size."""

    def detect_quickly(self, picture: Picture) -> Sequence[Detection]:
        """As `detect`, between a tracker's full searches. It may leave out faces that are costly to find."""
        return self.detect([picture])[0]

    def detect_near(self, picture: Picture, box: FaceBox) -> Sequence[Detection]:
        """The faces of about this place and size. By default, `detect` gets a small window around it."""
        scale = box.side / _NEAR_PIXELS
        (found,) = self.detect([window(picture, box, 2, _NEAR_PIXELS)])
        faces = (face.placed(scale, box.x - box.side, box.y - box.side) for face in found)
        return [face for face in faces if face.box.distance(box) < 0.5 and face.box.side > box.side / 3]

    def look_closely(self, picture: Picture, box: FaceBox, is_upright: bool = False) -> Detection | None:
        """The face that a box points to, with the best landmarks to be had. By default, by `detect_near`.

        If a detector has its own, each frame that is kept gets its landmarks from it. Its searches may then
        be coarse. `is_upright` says that other frames have shown the face not to lie on its side or its head.
        """
        return min(self.detect_near(picture, box), key=lambda face: face.box.distance(box), default=None)

    def may_be_face(self, picture: Picture, box: FaceBox) -> bool:
        """Whether a box that a user gave may hold a face. By default, whether `detect_near` finds one."""
        return len(self.detect_near(picture, box)) > 0

    def files(self) -> Sequence[Path]:
        """The files that results depend on besides source code, such as weights. They go into cache keys."""
        return ()

    def runs_on(self) -> str:
        """What runs its network, with the version and precision. It is recorded, and joins cache keys."""
        return ""

    __getstate__ = without_cached


def window(picture: Picture, box: FaceBox, reach: float, pixels: int) -> Picture:
    """A square of `reach` boxes around `box`, scaled so that the box has a side of `pixels`."""
    side, scaled = max(1, round(box.side * reach)), round(pixels * reach)
    square = cv2.getRectSubPix(picture, (side, side), (box.x - 0.5, box.y - 0.5))
    return shrunk(np.asarray(square, np.uint8), side / scaled)


def shrunk(picture: Picture, scale: float) -> Picture:
    """The picture with `scale` of its pixels in each new one."""
    rows, columns = (max(1, round(side / scale)) for side in picture.shape[:2])
    return resized(picture, rows, columns)


def resized(picture: Picture, rows: int, columns: int) -> Picture:
    # Halving averages like INTER_AREA does, at a tenth of its cost for other ratios.
    while picture.shape[:2] != (rows, columns):
        size = max(picture.shape[1] // 2, columns), max(picture.shape[0] // 2, rows)
        picture = np.asarray(cv2.resize(picture, size), np.uint8)
    return picture


def overlaps(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """The intersection over union of boxes, whose last axis has left, top, width and height."""
    a, b = np.asarray(first, np.float64), np.asarray(second, np.float64)
    far = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = (far - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(axis=-1)
    return np.asarray(shared / (a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared))


def in_grey(picture: Picture) -> Picture:
    return picture if picture.ndim == 2 else np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8)
