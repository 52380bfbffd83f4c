"""Finding faces (Viola and Jones, 2001) and comparing how they look, in one grey picture."""

from __future__ import annotations

import math
import os
import threading
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bench import Frame, InputError
from bench.contracts.dataset import Detector
from bench.media.images import Box

Grey = NDArray[np.uint8]

WORKING_SIDE = 1920
"""Pictures are shrunk to this long side first."""
SMALLEST_FACE = 24
_QUICK_SIDE = 640  # enough for all but small faces, at a ninth of the cost
# Votes of a close look. Real faces get about 35, and other things seldom over 10.
_POSSIBLE, _LIKELY, _SURE = 2, 12, 18
_PATCH = 24
_CASCADE = "haarcascade_frontalface_alt2.xml"
_threads = threading.local()


def working_copy(image: Frame) -> tuple[Grey, float]:
    """The picture to search, and the source pixels in each of its pixels."""
    scale = max(1.0, max(image.shape[:2]) / WORKING_SIDE)
    return _shrunk(np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8), scale), scale


def _shrunk(grey: Grey, scale: float) -> Grey:
    rows, columns = (max(1, round(side / scale)) for side in grey.shape)
    return np.asarray(cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)


def _cascade() -> Any:
    # A classifier keeps state while it runs, so threads cannot share one.
    if not hasattr(_threads, "cascade"):
        path = os.path.join(os.path.dirname(cv2.__file__), "data", _CASCADE)
        if not hasattr(cv2, "CascadeClassifier") or not os.path.isfile(path):
            raise InputError(
                "The face detector is gone: all OpenCV packages install into one cv2, and another, such as "
                "opencv-python, has replaced opencv-contrib-python-headless. To get it back, run:\n"
                "  pip uninstall -y opencv-python opencv-python-headless opencv-contrib-python\n"
                "  pip install --force-reinstall --no-deps opencv-contrib-python-headless"
            )
        _threads.cascade = cv2.CascadeClassifier(path)
    return _threads.cascade


def _detect(grey: Grey, step: float, votes: int, smallest: int, largest: int) -> list[Box]:
    found = _cascade().detectMultiScale(grey, step, votes, 0, (smallest, smallest), (largest, largest))
    # Sorted, since OpenCV's threads report in any order.
    return sorted(Box(x + w / 2, y + h / 2, float(w)) for x, y, w, h in np.reshape(found, (-1, 4)).tolist())


def all_faces(grey: Grey, small: bool = True) -> list[Box]:
    """With `small`, a slow search adds the smallest faces, if one of them could be the most prominent."""
    faces: list[Box] = []

    def keep(found: list[Box], votes: int, scale: float = 1, border: int = 0) -> None:
        for x, y, side in found:
            box = Box((x - border) * scale, (y - border) * scale, side * scale)
            new = _inside(grey, box) and not any(coincide(box, face) for face in faces)
            if new and _votes(grey, box) >= votes:
                faces.append(box)

    quick = max(1.0, max(grey.shape) / _QUICK_SIDE)
    keep(_detect(_shrunk(grey, quick), 1.1, 3, SMALLEST_FACE, _QUICK_SIDE), _POSSIBLE, quick)
    # The cascade sees only whole boxes, and that of a face which fills the picture juts out.
    if min(grey.shape) >= SMALLEST_FACE // 2:
        tight = min(grey.shape) / 48
        keep(_detect(np.pad(_shrunk(grey, tight), 16, "edge"), 1.08, 2, 32, 80), _LIKELY, tight, 16)
    missed = SMALLEST_FACE * quick
    if small and quick > 1 and all(prominence(grey, f) * certainty(grey, f) < missed for f in faces):
        keep(_detect(grey, 1.1, 1, SMALLEST_FACE, round(1.3 * missed)), _LIKELY)
    return faces


def _votes(grey: Grey, box: Box) -> int:
    """How often the cascade fires around `box`. At one size, so that large and small faces compare."""
    _, votes = _cascade().detectMultiScale2(_window(grey, box, 1.5, 48), 1.08, 1, 0, (38, 38), (62, 62))
    return int(max(votes, default=0))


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


def sameness(grey: Grey, box: Box, thumbnail: Grey) -> float:
    """A correlation that is half that of fine detail, since light and shade are alike in many faces."""
    pair = _window(grey, box, 1.25, _PATCH).astype(np.float32), thumbnail.astype(np.float32)
    detail = [image - cv2.GaussianBlur(image, (0, 0), 1.5) for image in pair]
    fits = [cv2.matchTemplate(here, known, cv2.TM_CCOEFF_NORMED) for here, known in (pair, detail)]
    return float(np.mean(fits, axis=0).max())


def _inside(grey: Grey, box: Box) -> bool:
    return bool(0 < box.x < grey.shape[1] - 1 and 0 < box.y < grey.shape[0] - 1)


def distance(a: Box, b: Box) -> float:
    """How far apart two boxes' centres are, in sides of the larger."""
    return math.hypot(a.x - b.x, a.y - b.y) / max(a.side, b.side)


def coincide(a: Box, b: Box) -> bool:
    return distance(a, b) < 0.3 and 0.6 < a.side / b.side < 1.67


def prominence(grey: Grey, box: Box) -> float:
    """The face's size, which counts half midway to the picture's side."""
    rows, columns = grey.shape
    # Height counts for less, since people are framed with the head above the middle.
    off_centre = math.hypot(4 * (box.x / columns - 0.5), 2 * (box.y / rows - 0.5))
    return box.side / (1 + off_centre**2)


def certainty(grey: Grey, box: Box) -> float:
    """Up to 1, and so low for a doubtful face that a real one of a fraction of its size goes first."""
    return min(1, (1 + _votes(grey, box)) / _SURE) ** 3


@dataclass(frozen=True)
class Finder:
    """What a tracker asks of a detector. With none given, Viola and Jones's answers."""

    detector: Detector | None = None

    def all_faces(self, grey: Grey, small: bool = True) -> list[Box]:
        if self.detector is None:
            return all_faces(grey, small)
        # A border, for a face that fills the picture; and a large face must shrink to be seen.
        for side in (_QUICK_SIDE // 2, _QUICK_SIDE, *[WORKING_SIDE] * small):
            scale = max(grey.shape) / side
            rows = self.detector(np.pad(_shrunk(grey, scale), 48))
            found = [Box((x - 48) * scale, (y - 48) * scale, size * scale) for x, y, size, _ in rows.tolist()]
            if scale <= 1.5 or (rows[:, 3] > 0.8).any():
                break
        return [box for box in found if _inside(grey, box)]

    def faces_near(self, grey: Grey, box: Box) -> list[Box]:
        return (
            faces_near(grey, box)
            if self.detector is None
            else list(self._close_look(self.detector, grey, box))
        )

    def certainty(self, grey: Grey, box: Box) -> float:
        if self.detector is None:
            return certainty(grey, box)
        return min(1, max(self._close_look(self.detector, grey, box).values(), default=0.3) / 0.85) ** 3

    @staticmethod
    def _close_look(detector: Detector, grey: Grey, box: Box) -> dict[Box, float]:
        """Faces of about this place and size, with their confidences."""
        pixels = 48
        unit, rows = box.side / pixels, detector(_window(grey, box, 2, pixels)).tolist()
        found = {
            Box(box.x + (x - pixels) * unit, box.y + (y - pixels) * unit, s * unit): c for x, y, s, c in rows
        }
        return {face: sure for face, sure in found.items() if _inside(grey, face) and coincide(face, box)}
