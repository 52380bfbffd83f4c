"""What is known of a sample's face, frame by frame."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray

from ..contracts.clip import Details, Frame, Original
from ..contracts.detector import Detection
from ..contracts.sources import Wrapper

_SMALLEST_PICTURE = 16
_BLANK_RANGE = 3
"""In levels of 255, between the parts of a picture that shows nothing."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The five points of a face in some frames, with the detector's confidence."""

    numbers: NDArray[np.int64]
    points: NDArray[np.float64]
    confidences: NDArray[np.float64]

    @classmethod
    def of(cls, faces: Mapping[int, Detection]) -> Landmarks:
        """From each frame's face, by the frames' rising numbers."""
        points = np.array([face.landmarks for face in faces.values()], np.float64).reshape(-1, 5, 2)
        confidences = [1.0 if face.confidence is None else face.confidence for face in faces.values()]
        return cls(np.array(list(faces), np.int64), points, np.array(confidences))


@dataclass(frozen=True, eq=False)
class WithLandmarks(Wrapper):
    """A source whose originals have these landmarks."""

    landmarks: Landmarks

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        for original, points in zip(self.inner.originals(numbers), self._of(numbers)[0], strict=True):
            yield original._replace(landmarks=points)

    def details(self, numbers: Sequence[int]) -> Details:
        return self._of(numbers)[1], self.inner.details(numbers)[1]

    def digest(self, numbers: Sequence[int]) -> str:
        parts = [self.inner.digest(numbers).encode(), *(array.tobytes() for array in self._of(numbers))]
        return xxhash.xxh3_128_hexdigest(b"".join(parts))

    def _of(self, numbers: Sequence[int]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        rows = self.landmarks.numbers.searchsorted(numbers)
        return self.landmarks.points[rows], self.landmarks.confidences[rows]


def is_blank(picture: Frame) -> bool:
    """Whether it is of one colour but for noise, as aligners save a frame in which they found no face."""
    if min(picture.shape[:2]) < _SMALLEST_PICTURE:
        return False
    parts = cv2.resize(picture, (8, 8), interpolation=cv2.INTER_AREA)
    return bool(np.ptp(parts, axis=(0, 1)).max() <= _BLANK_RANGE)


def upright(faces: Mapping[int, Detection]) -> dict[int, Detection]:
    """Without the faces that are upside down. If most are, the others are taken for errors."""
    turned = {position for position, face in faces.items() if face.is_upside_down}
    if 2 * len(turned) > sum(face.landmarks is not None for face in faces.values()):
        return {}
    return {position: face for position, face in faces.items() if position not in turned}


def with_landmarks(faces: Mapping[int, Detection], every: int) -> dict[int, Detection]:
    """The faces that have landmarks, and those that the detector skipped over close to one.

    The latter get the landmarks of the detections around them, moved along with their boxes.
    """
    known = [position for position, face in faces.items() if face.landmarks is not None]
    if not known:
        return {}
    offsets = np.array([(faces[i].landmarks - np.array(faces[i].box[:2])) / faces[i].box.side for i in known])
    confidences = [faces[position].confidence or 0 for position in known]
    kept = {}
    for position, face in faces.items():
        after = min(bisect_left(known, position), len(known) - 1)
        around = [i for i in {max(after - 1, 0), after} if abs(known[i] - position) < every]
        if face.landmarks is not None:
            kept[position] = face
        elif around:
            weights = [1 / abs(known[i] - position) for i in around]
            points = np.average(offsets[around], 0, weights) * face.box.side + face.box[:2]
            confidence = float(np.average([confidences[i] for i in around], weights=weights))
            kept[position] = face._replace(confidence=confidence, landmarks=points)
    return kept
