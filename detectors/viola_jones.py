"""Viola and Jones's cascade (2001), as OpenCV's `frontalface_alt2`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bench import Detection, Detector, FaceBox, register
from bench.cascades import FRONTAL, PROFILE, cascade, scan
from bench.contracts.detector import Picture, shrunk, window

_LONGEST_SIDE = 1920
"""Pictures are shrunk to this first."""
_QUICK_SIDE = 640
"""Enough for all but small faces, at a ninth of the cost."""
_SMALLEST_FACE = 24
# Votes of a close look. Real faces get about 35, and other things seldom over 10.
_POSSIBLE, _LIKELY, _SURE = 2, 12, 18


@register("viola_jones")
class ViolaJones(Detector):
    """OpenCV's Viola-Jones cascade: frontal faces, without landmarks. It needs no download."""

    takes_grey = True
    thread_safe = True

    def detect(self, pictures: Sequence[Picture]) -> list[list[Detection]]:
        return [_search(grey, small=True) for grey in pictures]

    def detect_quickly(self, picture: Picture) -> list[Detection]:
        return _search(picture, small=False)

    def detect_near(self, picture: Picture, box: FaceBox) -> list[Detection]:
        """So narrow a search is quick, and can afford to be lenient."""
        pixels = 32
        unit = box.side / pixels
        boxes = (
            FaceBox(box.x + (x - pixels) * unit, box.y + (y - pixels) * unit, side * unit)
            for x, y, side in scan(window(picture, box, 2, pixels), 1.08, 2, 24, 42)
        )
        return [_detection(box, _votes(picture, box)) for box in boxes if box.is_inside(picture.shape)]

    def may_be_face(self, picture: Picture, box: FaceBox) -> bool:
        """The cascades miss many turned faces, so a box is rejected only beside a face that is sure."""
        near = window(picture, box, 2, 40)
        for name, view in ((FRONTAL, near), (PROFILE, near), (PROFILE, near[:, ::-1].copy())):
            if any(math.dist(hit[:2], (40, 40)) < 16 for hit in scan(view, 1.08, 0, 22, 64, name)):
                return True
        sure = [face.box for face in _search(picture, small=False) if face.confidence == 1]
        return not sure or any(face.distance(box) < 0.3 for face in sure)


def _search(picture: Picture, small: bool) -> list[Detection]:
    """With `small`, a slow search adds the smallest faces, if one of them could be the most prominent."""
    working_scale = max(1.0, max(picture.shape) / _LONGEST_SIDE)
    grey, faces = shrunk(picture, working_scale), list[Detection]()

    def keep(found: list[FaceBox], least_votes: int, scale: float = 1, border: int = 0) -> None:
        for x, y, side in found:
            box = FaceBox((x - border) * scale, (y - border) * scale, side * scale)
            is_new = box.is_inside(grey.shape) and not any(box.coincides(face.box) for face in faces)
            if is_new and (votes := _votes(grey, box)) >= least_votes:
                faces.append(_detection(box, votes))

    quick = max(1.0, max(grey.shape) / _QUICK_SIDE)
    keep(scan(shrunk(grey, quick), 1.1, 3, _SMALLEST_FACE, _QUICK_SIDE), _POSSIBLE, quick)
    # The cascade sees only whole boxes, and that of a face which fills the picture juts out.
    if min(grey.shape) >= _SMALLEST_FACE // 2:
        tight = min(grey.shape) / 48
        keep(scan(np.pad(shrunk(grey, tight), 16, "edge"), 1.08, 2, 32, 80), _LIKELY, tight, 16)
    largest_missed = _SMALLEST_FACE * quick
    if small and quick > 1 and all(face.weight(grey.shape) < largest_missed for face in faces):
        keep(scan(grey, 1.1, 1, _SMALLEST_FACE, round(1.3 * largest_missed)), _LIKELY)
    return [face.placed(working_scale) for face in faces]


def _detection(box: FaceBox, votes: int) -> Detection:
    return Detection.around(box, min(1, (1 + votes) / _SURE))


def _votes(grey: Picture, box: FaceBox) -> int:
    """How often the cascade fires around `box`. At one size, so that large and small faces compare."""
    _, votes = cascade(FRONTAL).detectMultiScale2(window(grey, box, 1.5, 48), 1.08, 1, 0, (38, 38), (62, 62))
    return int(max(votes, default=0))
