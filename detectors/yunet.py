"""YuNet (Wu, Peng and Yu, 2023): face boxes with five landmarks and a confidence."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from bench import Detection, Detector, FaceBox, register
from bench.contracts.detector import Picture, resized, shrunk
from bench.runtime import Precision, Runtime, runtimes

from .yunet_network import MODEL, faces_in

_SMALLEST_SEEN = 18
"""The side of a face that the network finds well, in its own pixels. It finds some of half that."""
_SHORTEST_SIDE, _QUICK_SIDE, _LONGEST_SIDE = 256, 480, 1920
"""Bounds on a picture's long side, as it is searched."""
_WINDOW = 128
_BORDER = 16
"""Around a whole picture in a window, for a face that fills it."""
_LOOKS = ((150, 2 * _WINDOW), (75, _WINDOW))
"""The face's side and the window's. The second is for a face that is too soft to be seen at the first."""
_TRACK_LOOKS = ((80, _WINDOW), _LOOKS[0])
"""A track's box fits its face closely, and then the small window gives landmarks that are as good."""
_GLANCES = ((36, _WINDOW // 2), _TRACK_LOOKS[0])
_SURE = 0.8
_UPRIGHT, _BETTER_TURNED = 0.91, 0.02
"""YuNet gives a face that lies on its side or its head upright landmarks, with a confidence under the first
number. Such a face counts as turned if turning the picture raises the confidence by the second, and makes it
sure: a hard profile is doubtful whichever way up it is."""


@register("yunet")
@dataclass(eq=False, kw_only=True)
class YuNet(Detector):
    """OpenCV Zoo's YuNet: faces in any pose, with five landmarks. It is downloaded on first use.

    Args:
        confidence: The least confidence of a face.
        smallest_face: Pictures are shrunk as far as faces of this side in pixels allow. Smaller faces are
            found less often.
        runtime: `openvino` or `opencv`. `auto` is the first that is installed.
        precision: `float32`, or `bfloat16`, which is faster on processors that have it.
    """

    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.5
    smallest_face: Annotated[int, Field(ge=_SMALLEST_SEEN, le=10_000)] = 30
    runtime: Literal["auto", "openvino", "opencv"] = "auto"
    precision: Precision = "float32"

    has_landmarks = True
    thread_safe = True

    def files(self) -> Sequence[Path]:
        return [MODEL.path()]

    def runs_on(self) -> str:
        return str(self._runtime)

    def detect(self, pictures: Sequence[Picture]) -> list[list[Detection]]:
        scales = [self._scale(picture, _LONGEST_SIDE) for picture in pictures]
        batch = faces_in(list(map(shrunk, pictures, scales)), self.confidence, self._runtime, is_window=False)
        found = []
        for picture, scale, seen in zip(pictures, scales, batch, strict=True):
            faces = [face.placed(scale) for face in seen]
            if max(picture.shape) / scale > 1.25 * _SHORTEST_SIDE or not any(map(_is_sure, faces)):
                faces += self._large_faces(picture)
            found.append(_distinct(faces, picture))
        return found

    def detect_quickly(self, picture: Picture) -> list[Detection]:
        """Where it is sure of no face, it tries the picture turned."""
        faces, scale = self._large_faces(picture), self._scale(picture, _QUICK_SIDE)
        for turns in (0, 1, 3, 2):
            if any(map(_is_sure, faces)):
                break
            turned = np.rot90(shrunk(picture, scale), turns)
            found = (face for face in self._faces(turned, is_window=False) if not turns or _is_sure(face))
            faces += [_turned_back(face, turns, turned.shape).placed(scale) for face in found]
        return _distinct(faces, picture)

    def detect_near(self, picture: Picture, box: FaceBox) -> list[Detection]:
        face = self._first_found(picture, box, _GLANCES, self._central_face)
        return [face] if face else []

    def look_closely(self, picture: Picture, box: FaceBox, is_upright: bool = False) -> Detection | None:
        if is_upright:
            return self._first_found(picture, box, _TRACK_LOOKS, self._central_face)
        return self._first_found(picture, box, _LOOKS, self._central_face_any_way_up)

    def _first_found(
        self,
        picture: Picture,
        box: FaceBox,
        looks: Sequence[tuple[int, int]],
        find: Callable[[Picture, int], Detection | None],
    ) -> Detection | None:
        for face_side, window_side in looks:
            window, place = _window_around(picture, box, face_side, window_side)
            if face := find(window, face_side):
                return face.placed(*place)
        return None

    @cached_property
    def _runtime(self) -> Runtime:
        """ONNX Runtime refuses the way in which the file's biases are quantised."""
        return runtimes("detector", self.runtime, self.precision, able=("openvino", "opencv"))[0]

    def _scale(self, picture: Picture, longest_side: int) -> float:
        """The picture's pixels in each of those that are searched."""
        side = max(picture.shape)
        return side / min(max(side * _SMALLEST_SEEN / self.smallest_face, _SHORTEST_SIDE), longest_side)

    def _large_faces(self, picture: Picture) -> list[Detection]:
        """Those of a quarter of the picture and more, which the search for small ones may miss."""
        scale = max(picture.shape) / (_WINDOW - 2 * _BORDER)
        small, window = shrunk(picture, scale), np.zeros((_WINDOW, _WINDOW, 3), np.uint8)
        window[_BORDER : _BORDER + small.shape[0], _BORDER : _BORDER + small.shape[1]] = small
        faces = (face for face in self._faces(window) if face.box.side > (_WINDOW - 2 * _BORDER) / 4)
        return [face.placed(scale, -_BORDER * scale, -_BORDER * scale) for face in faces]

    def _central_face_any_way_up(self, window: Picture, side: int) -> Detection | None:
        best = self._central_face(window, side)
        if best is None or (best.confidence or 0) >= _UPRIGHT:
            return best
        least = max(_SURE, (best.confidence or 0) + _BETTER_TURNED)
        for turns in self._promising_turns(window):
            face = self._central_face(np.rot90(window, turns), side)
            if face is not None and (face.confidence or 0) > least:
                best, least = _turned_back(face, turns, window.shape), face.confidence or 0
        return best

    def _promising_turns(self, window: Picture) -> list[int]:
        """Those that do better than none, in one look at all four side by side."""
        half = len(window) // 2
        views = [np.rot90(shrunk(window, 2), turns) for turns in range(4)]
        confidences = [0.0] * 4
        for face in self._faces(np.vstack([np.hstack(views[:2]), np.hstack(views[2:])])):
            turns = 2 * (face.box.y > half) + (face.box.x > half)
            confidences[turns] = max(confidences[turns], face.confidence or 0)
        return [turns for turns in (1, 2, 3) if confidences[turns] > confidences[0]]

    def _central_face(self, window: Picture, side: int) -> Detection | None:
        """Not a neighbour, and not a speck."""
        middle = len(window) / 2, len(window) / 2
        faces = [face for face in self._faces(window) if face.height >= side / 4]
        nearest = min(faces, key=lambda face: math.dist(face.box[:2], middle), default=None)
        return nearest if nearest and math.dist(nearest.box[:2], middle) <= side / 2 else None

    def _faces(self, picture: Picture, is_window: bool = True) -> list[Detection]:
        return next(faces_in([picture], self.confidence, self._runtime, is_window))


def _is_sure(face: Detection) -> bool:
    return (face.confidence or 0) > _SURE


def _distinct(found: Sequence[Detection], picture: Picture) -> list[Detection]:
    """Of the sightings of one face at two sizes, the surer."""
    faces: list[Detection] = []
    for face in sorted(found, key=lambda face: -(face.confidence or 0)):
        if face.box.is_inside(picture.shape) and not any(face.box.coincides(kept.box) for kept in faces):
            faces.append(face)
    return faces


def _window_around(
    picture: Picture, box: FaceBox, face_side: int, window_side: int
) -> tuple[Picture, tuple[float, int, int]]:
    """A square in which the box has this side, and the scale, left and top that place it in the picture."""
    span = max(2, round(window_side * box.side / face_side))
    left, top = (round(centre - window_side * box.side / face_side / 2) for centre in box[:2])
    shift = np.array([[1.0, 0, -left], [0, 1, -top]])
    part = np.asarray(cv2.warpAffine(picture, shift, (span, span), flags=cv2.INTER_NEAREST), np.uint8)
    if span > window_side > _WINDOW:  # The closest look is worth exact averages.
        part = np.asarray(
            cv2.resize(part, (window_side, window_side), interpolation=cv2.INTER_AREA), np.uint8
        )
    return resized(part, window_side, window_side), (span / window_side, left, top)


def _turned_back(face: Detection, turns: int, shape: Sequence[int]) -> Detection:
    """From a picture that has this shape after so many quarter turns anticlockwise, to it as it was."""
    for turn in range(turns):
        assert face.landmarks is not None
        side = shape[turn % 2]
        points = np.column_stack([side - 1 - face.landmarks[:, 1], face.landmarks[:, 0]])
        left = side - face.top - face.height
        face = Detection(left, face.left, face.height, face.width, face.confidence, points)
    return face
