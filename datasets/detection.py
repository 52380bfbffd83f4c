"""Finding faces (Viola and Jones, 2001) and comparing how they look, in one grey picture."""

from __future__ import annotations

import math
import os
import threading
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bench import Frame

from .images import Box

Grey = NDArray[np.uint8]

WORKING_SIDE = 640
"""Pictures are shrunk to this long side first."""
SMALLEST_FACE = 24
_PATCH = 24
_threads = threading.local()


def working_copy(image: Frame) -> tuple[Grey, float]:
    """The picture to search, and the source pixels in each of its pixels."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    scale = max(1.0, max(grey.shape) / WORKING_SIDE)
    if scale > 1:
        rows, columns = (max(1, round(side / scale)) for side in grey.shape)
        grey = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA)
    return np.asarray(grey, np.uint8), scale


def _cascade() -> Any:
    # A classifier keeps state while it runs, so threads cannot share one.
    if not hasattr(_threads, "cascade"):
        folder = cv2.data.haarcascades  # type: ignore[attr-defined]
        _threads.cascade = cv2.CascadeClassifier(os.path.join(folder, "haarcascade_frontalface_alt2.xml"))
    return _threads.cascade


def _detect(grey: Grey, step: float, votes: int, smallest: int, largest: int) -> list[Box]:
    found = _cascade().detectMultiScale(grey, step, votes, 0, (smallest, smallest), (largest, largest))
    # Sorted, since OpenCV's threads report in any order.
    return sorted(Box(x + w / 2, y + h / 2, float(w)) for x, y, w, h in np.reshape(found, (-1, 4)).tolist())


def all_faces(grey: Grey) -> list[Box]:
    return _detect(grey, 1.1, 3, SMALLEST_FACE, max(grey.shape))


def _window(grey: Grey, box: Box, reach: float, pixels: int) -> Grey:
    """`reach` boxes around `box`, scaled so that the box has a side of `pixels`."""
    side = max(1, round(box.side * reach))
    window = cv2.getRectSubPix(grey, (side, side), (box.x - 0.5, box.y - 0.5))
    scaled = round(pixels * reach)
    return np.asarray(cv2.resize(window, (scaled, scaled), interpolation=cv2.INTER_AREA), np.uint8)


def faces_near(grey: Grey, box: Box) -> list[Box]:
    """Faces of about this place and size. So narrow a search is quick, and can afford to be lenient."""
    pixels = 32
    unit = box.side / pixels
    found = _detect(_window(grey, box, 2, pixels), 1.08, 2, 24, 42)
    boxes = (Box(box.x + (x - pixels) * unit, box.y + (y - pixels) * unit, s * unit) for x, y, s in found)
    return [face for face in boxes if _inside(grey, face)]


def look(grey: Grey, box: Box) -> Grey:
    """A thumbnail of the face, to find it again by."""
    return _window(grey, box, 1, _PATCH)


def best_match(grey: Grey, box: Box, thumbnail: Grey, reach: float) -> tuple[Box, float]:
    """Where within `reach` boxes around `box` the thumbnail fits best, and the correlation there."""
    fits = cv2.matchTemplate(_window(grey, box, reach, _PATCH), thumbnail, cv2.TM_CCOEFF_NORMED)
    _, likeness, _, (column, row) = cv2.minMaxLoc(fits)
    unit, middle = box.side / _PATCH, (len(fits) - 1) / 2
    moved = Box(box.x + (column - middle) * unit, box.y + (row - middle) * unit, box.side)
    return moved, likeness if _inside(grey, moved) else 0.0


def _inside(grey: Grey, box: Box) -> bool:
    return bool(0 < box.x < grey.shape[1] - 1 and 0 < box.y < grey.shape[0] - 1)


def distance(a: Box, b: Box) -> float:
    """How far apart two boxes' centres are, in sides of the larger."""
    return math.hypot(a.x - b.x, a.y - b.y) / max(a.side, b.side)


def prominence(grey: Grey, box: Box) -> float:
    """The face's size, which counts half in a corner of the picture."""
    rows, columns = grey.shape
    off_centre = math.hypot(box.x - columns / 2, box.y - rows / 2) / math.hypot(columns / 2, rows / 2)
    return box.side * (1 - off_centre / 2)
