"""YuNet (Wu, Peng and Yu, 2023): face boxes with five landmarks and a confidence."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bench import Detection, Detector, FaceBox, InputError, register
from bench.contracts.clip import Original
from bench.contracts.detector import Picture, shrunk, window
from bench.models import ModelFile

MODEL = ModelFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "MIT",
)
_FACE, _WINDOW = 150, 256
"""A face is sought at this size, in a window of this size: YuNet misses one that fills its picture."""
_threads = threading.local()


@register("yunet")
@dataclass(eq=False, kw_only=True)
class YuNet(Detector):
    """OpenCV Zoo's YuNet: faces in any pose. It is downloaded on first use.

    Args:
        confidence: The least confidence of a face.
    """

    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.5

    takes_grey = True
    thread_safe = True

    def detect(self, pictures: Sequence[Picture]) -> list[list[Detection]]:
        return [self._search(picture, (320, 640, 1920)) for picture in pictures]

    def detect_quickly(self, picture: Picture) -> list[Detection]:
        return self._search(picture, (320, 640))

    def detect_near(self, picture: Picture, box: FaceBox) -> list[Detection]:
        return [self._rated(picture, face) for face in self._close_look(picture, box)]

    def _search(self, picture: Picture, sides: Sequence[int]) -> list[Detection]:
        working_scale = max(1.0, max(picture.shape) / 1920)
        grey = shrunk(picture, working_scale)
        # A border, for a face that fills the picture; and a large face must shrink to be seen.
        for side in sides:
            scale = max(grey.shape) / side
            rows = self._squares(np.pad(shrunk(grey, scale), 48))
            found = [
                FaceBox((x - 48) * scale, (y - 48) * scale, size * scale) for x, y, size, _ in rows.tolist()
            ]
            if scale <= 1.5 or (rows[:, 3] > 0.8).any():
                break
        return [self._rated(grey, box).placed(working_scale) for box in found if box.is_inside(grey.shape)]

    def _rated(self, grey: Picture, box: FaceBox) -> Detection:
        return Detection.around(box, min(1, max(self._close_look(grey, box).values(), default=0.3) / 0.85))

    def _close_look(self, grey: Picture, box: FaceBox) -> dict[FaceBox, float]:
        pixels = 48
        unit, rows = box.side / pixels, self._squares(window(grey, box, 2, pixels)).tolist()
        found = {
            FaceBox(box.x + (x - pixels) * unit, box.y + (y - pixels) * unit, side * unit): confidence
            for x, y, side, confidence in rows
        }
        return {
            face: sure for face, sure in found.items() if face.is_inside(grey.shape) and face.coincides(box)
        }

    def _squares(self, picture: Picture) -> NDArray[np.float64]:
        rows = self._rows(picture)
        return np.column_stack([rows[:, :2] + rows[:, 2:4] / 2, rows[:, 2:4].mean(axis=1), rows[:, 14]])

    def landmarks(self, original: Original) -> NDArray[np.float64] | None:
        """The ten coordinates and the confidence of the face that the box points to, if there is one."""
        x, y, side = original.face
        scale, picture = _FACE / side, original.picture
        left, top = (round(centre - _WINDOW / scale / 2) for centre in (x, y))
        span = max(2, round(_WINDOW / scale))
        window = cv2.warpAffine(picture, np.array([[1.0, 0, -left], [0, 1, -top]]), (span, span))
        kind = cv2.INTER_AREA if span > _WINDOW else cv2.INTER_LINEAR
        rows = self._rows(np.asarray(cv2.resize(window, (_WINDOW, _WINDOW), interpolation=kind), np.uint8))
        apart = np.hypot(*(rows[:, :2] + rows[:, 2:4] / 2 - _WINDOW / 2).T)
        # Not a neighbour, and not a speck.
        apart[(apart > 0.5 * _FACE) | (rows[:, 3] < 0.25 * _FACE)] = np.inf
        if not np.isfinite(apart).any():
            return None
        row = rows[apart.argmin()]
        points = (row[4:14].reshape(5, 2) + 0.5) * span / _WINDOW - 0.5 + (left, top)
        return np.append(points, row[14])

    def _rows(self, picture: Picture) -> NDArray[np.float64]:
        detector = _detector()
        detector.setScoreThreshold(self.confidence)
        detector.setInputSize(picture.shape[1::-1])
        _, rows = detector.detect(
            cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR if picture.ndim == 2 else cv2.COLOR_RGB2BGR)
        )
        return np.zeros((0, 15)) if rows is None else rows.astype(np.float64)


def _detector() -> Any:
    """One for each thread, since it keeps state while it runs."""
    if not hasattr(_threads, "detector"):
        path = MODEL.path()
        try:
            _threads.detector = cv2.FaceDetectorYN.create(str(path), "", (_WINDOW, _WINDOW))
        except cv2.error as error:
            raise InputError(f"{path}: OpenCV cannot load it: {' '.join(str(error).split())}") from None
    return _threads.detector
