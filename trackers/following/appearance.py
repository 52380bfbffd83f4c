"""Comparing how faces look, by small grey templates."""

from typing import NamedTuple

import cv2
import numpy as np

from bench import FaceBox, Frame
from bench.contracts.detector import Picture, in_grey, shrunk, window

_LONGEST_SIDE = 1920
_TEMPLATE_SIDE = 24
_CUT = 0.5
"""Whole pictures that correlate less than this belong to different shots."""
_NOISE = 2
"""In grey levels. Two pictures of a bare wall differ by no more, and yet hardly correlate."""


class WorkingCopy(NamedTuple):
    """A frame at the size at which it is searched."""

    position: int
    grey: Picture
    for_detector: Picture
    scale: float
    """The frame's pixels in each of the copy's."""

    @classmethod
    def of(cls, position: int, frame: Frame, detector_takes_grey: bool) -> "WorkingCopy":
        scale = max(1.0, max(frame.shape[:2]) / _LONGEST_SIDE)
        grey = shrunk(in_grey(frame), scale)
        return cls(position, grey, grey if detector_takes_grey else shrunk(frame, scale), scale)


def template_of(grey: Picture, box: FaceBox) -> Picture:
    """A thumbnail of the face, to find it again by."""
    return window(grey, box, 1, _TEMPLATE_SIDE)


def best_match(grey: Picture, box: FaceBox, template: Picture, reach: float) -> tuple[FaceBox, float]:
    """Where within `reach` boxes around `box` the template fits best, and the correlation there."""
    fits = cv2.matchTemplate(window(grey, box, reach, _TEMPLATE_SIDE), template, cv2.TM_CCOEFF_NORMED)
    _, correlation, _, (column, row) = cv2.minMaxLoc(fits)
    unit, middle = box.side / _TEMPLATE_SIDE, (len(fits) - 1) / 2
    moved = FaceBox(box.x + (column - middle) * unit, box.y + (row - middle) * unit, box.side)
    return moved, correlation if moved.is_inside(grey.shape) else 0.0


def similarity(grey: Picture, box: FaceBox, template: Picture) -> float:
    return likeness(window(grey, box, 1.25, _TEMPLATE_SIDE), template)


def likeness(around: Picture, template: Picture) -> float:
    """A correlation in which fine detail counts for half, since light and shade are alike in many faces."""
    pair = around.astype(np.float32), template.astype(np.float32)
    detail = [image - cv2.GaussianBlur(image, (0, 0), 1.5) for image in pair]
    fits = [cv2.matchTemplate(here, known, cv2.TM_CCOEFF_NORMED) for here, known in (pair, detail)]
    return float(np.mean(fits, axis=0).max())


def is_cut(before: Picture, after: Picture) -> bool:
    if before.shape != after.shape:
        return True
    a, b = _outline(before), _outline(after)
    has_changed = cv2.norm(a, b, cv2.NORM_L1) > _NOISE * a.size
    return has_changed and bool(cv2.matchTemplate(a, b, cv2.TM_CCOEFF_NORMED)[0, 0] < _CUT)


def _outline(picture: Picture) -> Picture:
    """Averaged from a sample of its pixels, so that a large picture costs no more than a small one."""
    sample = np.asarray(cv2.resize(picture, (96, 72), interpolation=cv2.INTER_NEAREST), np.uint8)
    return np.asarray(cv2.resize(in_grey(sample), (16, 12), interpolation=cv2.INTER_AREA), np.uint8)
