"""YuNet (Wu, Peng and Yu, 2023): face boxes with five landmarks and a confidence."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import Field

from bench import Detection, Detector, FaceBox, InputError, register
from bench.contracts.detector import Picture, shrunk
from bench.models import ModelFile

MODEL = ModelFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "MIT",
)
_SMALL_SIDE, _QUICK_SIDE, _LONGEST_SIDE = 320, 640, 1920
"""YuNet sees faces of about 10 to 300 px, so a picture is searched at more than one size."""
_BORDER = 48
"""For a face that fills its picture."""
_CLOSE_LOOKS = ((150, 256), (75, 128))
"""The face's side and the window's. The second is for a face that is too soft to be seen at the first."""
_SURE = 0.8
_UPRIGHT, _BETTER_TURNED = 0.91, 0.02
"""YuNet gives a face that lies on its side or its head upright landmarks, with a confidence under the first
number. Such a face counts as turned if turning the picture raises the confidence by the second, and makes it
sure: a hard profile is doubtful whichever way up it is."""
_threads = threading.local()


@register("yunet")
@dataclass(eq=False, kw_only=True)
class YuNet(Detector):
    """OpenCV Zoo's YuNet: faces in any pose, with five landmarks. It is downloaded on first use.

    Args:
        confidence: The least confidence of a face.
    """

    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.5

    has_landmarks = True
    thread_safe = True

    def files(self) -> Sequence[Path]:
        return [MODEL.path()]

    def detect(self, pictures: Sequence[Picture]) -> list[list[Detection]]:
        return [self._search(picture, quickly=False) for picture in pictures]

    def detect_quickly(self, picture: Picture) -> list[Detection]:
        return self._search(picture, quickly=True)

    def detect_near(self, picture: Picture, box: FaceBox) -> list[Detection]:
        for face_side, window_side in _CLOSE_LOOKS:
            span = max(2, round(window_side * box.side / face_side))
            left, top = (round(centre - window_side * box.side / face_side / 2) for centre in box[:2])
            part = cv2.warpAffine(picture, np.array([[1.0, 0, -left], [0, 1, -top]]), (span, span))
            kind = cv2.INTER_AREA if span > window_side else cv2.INTER_LINEAR
            window = np.asarray(cv2.resize(part, (window_side, window_side), interpolation=kind), np.uint8)
            if face := self._central_face_any_way_up(window, face_side):
                return [face.placed(span / window_side, left, top)]
        return []

    def _search(self, picture: Picture, quickly: bool) -> list[Detection]:
        side = max(picture.shape)
        found = self._at_size(picture, _SMALL_SIDE)
        if side > 1.5 * _SMALL_SIDE and not (
            quickly and any((face.confidence or 0) > _SURE for face in found)
        ):
            found += self._at_size(picture, min(side, _QUICK_SIDE if quickly else _LONGEST_SIDE))
        faces: list[Detection] = []
        for face in sorted(found, key=lambda face: -(face.confidence or 0)):
            if face.box.is_inside(picture.shape) and not any(face.box.coincides(kept.box) for kept in faces):
                # A close look gives finer landmarks. If it misses the face, the first sighting stands.
                closer = [
                    near for near in self.detect_near(picture, face.box) if near.box.coincides(face.box)
                ]
                faces.append(closer[0] if closer else face)
        return faces

    def _at_size(self, picture: Picture, side: int) -> list[Detection]:
        scale = max(picture.shape) / side
        bordered = np.pad(shrunk(picture, scale), [(_BORDER, _BORDER), (_BORDER, _BORDER), (0, 0)])
        return [face.placed(scale, -_BORDER * scale, -_BORDER * scale) for face in self._faces(bordered)]

    def _central_face_any_way_up(self, window: Picture, side: int) -> Detection | None:
        best = self._central_face(window, side)
        if best is None or (best.confidence or 0) >= _UPRIGHT:
            return best
        least = max(_SURE, (best.confidence or 0) + _BETTER_TURNED)
        for turns in (1, 2, 3):
            face = self._central_face(np.rot90(window, turns), side)
            if face is not None and (face.confidence or 0) > least:
                best, least = _turned_back(face, turns, len(window)), face.confidence or 0
        return best

    def _central_face(self, window: Picture, side: int) -> Detection | None:
        """Not a neighbour, and not a speck."""
        middle = len(window) / 2, len(window) / 2
        faces = [face for face in self._faces(window) if face.height >= side / 4]
        nearest = min(faces, key=lambda face: math.dist(face.box[:2], middle), default=None)
        return nearest if nearest and math.dist(nearest.box[:2], middle) <= side / 2 else None

    def _faces(self, picture: Any) -> list[Detection]:
        detector = _detector()
        detector.setScoreThreshold(self.confidence)
        detector.setInputSize(picture.shape[1::-1])
        _, rows = detector.detect(cv2.cvtColor(np.ascontiguousarray(picture), cv2.COLOR_RGB2BGR))
        rows = np.zeros((0, 15)) if rows is None else rows.astype(np.float64)
        rows = rows[np.isfinite(rows).all(axis=1) & (rows[:, 2:4].min(axis=1) >= 4)]
        return [
            Detection(left, top, width, height, confidence, np.reshape(landmarks, (5, 2)))
            for left, top, width, height, *landmarks, confidence in rows.tolist()
        ]


def _turned_back(face: Detection, turns: int, side: int) -> Detection:
    """From a square window after so many quarter turns anticlockwise, to the window as it was."""
    for _ in range(turns):
        assert face.landmarks is not None
        points = np.column_stack([side - 1 - face.landmarks[:, 1], face.landmarks[:, 0]])
        left = side - face.top - face.height
        face = Detection(left, face.left, face.height, face.width, face.confidence, points)
    return face


def _detector() -> Any:
    """One for each thread, since it keeps state while it runs."""
    if not hasattr(_threads, "detector"):
        path = MODEL.path()
        try:
            _threads.detector = cv2.FaceDetectorYN.create(str(path), "", (_SMALL_SIDE, _SMALL_SIDE))
        except cv2.error as error:
            raise InputError(f"{path}: OpenCV cannot load it: {' '.join(str(error).split())}") from None
    return _threads.detector
