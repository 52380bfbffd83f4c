"""A drawn video whose boxes are known, and a detector that never errs on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..contracts.clip import Frame
from ..contracts.detector import Detection, Detector, FaceBox, Picture, shrunk
from .pictures import drawn_pictures

FRAMES = 33
_HEIGHT, _WIDTH, _SIDE, _BORDER = 240, 400, 64, 3
_GREEN_STEP = 4
"""Each face has a magenta border, whose green is so many times the frame's position."""


@dataclass(frozen=True)
class Walk:
    """One person's way through the scene."""

    positions: range
    left: int
    top: int
    speed: int
    """Pixels to the right in each frame."""

    def box(self, position: int) -> FaceBox:
        return FaceBox(self.left + self.speed * position + _SIDE / 2, self.top + _SIDE / 2, _SIDE)


WALKS = (
    Walk(range(FRAMES), 30, 90, 2),
    Walk(range(17), 300, 16, -2),
    Walk(range(17, FRAMES), 230, 160, 2),
)
"""One person stays. Another leaves just as a third appears elsewhere. No two meet."""


class Scene:
    @cached_property
    def _faces(self) -> list[Picture]:
        return drawn_pictures(_SIDE, 1)

    def frames(self, walks: Sequence[Walk] = WALKS, count: int = FRAMES) -> Iterator[Frame]:
        coarse = np.random.default_rng(0).integers(60, 180, (_HEIGHT // 20, _WIDTH // 20, 3), np.uint8)
        backdrop = cv2.blur(shrunk(coarse, 1 / 20), (9, 9))
        for position in range(count):
            frame = np.array(backdrop, np.uint8)
            for walk in walks:
                if position in walk.positions:
                    left, inside = (
                        walk.left + walk.speed * position,
                        np.s_[_BORDER:-_BORDER, _BORDER:-_BORDER],
                    )
                    square = frame[walk.top : walk.top + _SIDE, left : left + _SIDE]
                    square[:] = 255, _GREEN_STEP * position, 255
                    square[inside] = self._faces[WALKS.index(walk)][inside]
            yield frame


class BorderDetector(Detector):
    """Finds the faces by their borders, so a tracker may give it any part of a frame, at any size."""

    def detect(self, pictures: Sequence[Picture]) -> list[list[Detection]]:
        return [self._faces_in(picture) for picture in pictures]

    def _faces_in(self, picture: Picture) -> list[Detection]:
        if picture.ndim != 3:
            raise ValueError("the detector got a grey picture, though its takes_grey is False")
        red, green, blue = picture.transpose(2, 0, 1)
        border = (red == 255) & (blue == 255) & (green < _GREEN_STEP * FRAMES)
        if not border.any():
            return []
        position = round(float(np.median(green[border])) / _GREEN_STEP)
        boxes = cv2.connectedComponentsWithStats(border.astype(np.uint8))[2][1:, :4].tolist()
        faces = [Detection(left, top, width, height, 1.0) for left, top, width, height in boxes]
        faces = [face for face in faces if min(face.width, face.height) > 2 * _BORDER]
        # A real detector's order means nothing.
        return faces[::-1] if position % 3 else faces
