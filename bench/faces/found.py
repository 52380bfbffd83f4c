"""What is known of a sample's face, frame by frame."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray

from ..contracts.clip import Details, Frame, Original
from ..contracts.detector import Detection
from ..contracts.sources import Wrapper
from .sightings import Sightings

_SMALLEST_PICTURE = 16
_BLANK_RANGE = 3
"""In levels of 255, between the parts of a picture that shows nothing."""


@dataclass(frozen=True, eq=False)
class Sighted(Wrapper):
    """A source with what the search of its footage has shown."""

    sightings: Sightings | None
    """`None` where no face was sought."""
    times: NDArray[np.float64] | None
    """In seconds, by the numbers of the footage's frames."""
    frame_rate: float | None

    def recorded(self, name: str, numbers: Sequence[int]) -> NDArray[np.float64] | None:
        if name == "times" and self.times is not None:
            return self.times[list(numbers)]
        if name == "times":
            return np.divide(numbers, self.frame_rate) if self.frame_rate else None
        if self.sightings is None:
            return None
        track = self.sightings.at(numbers)
        return track.squares[:, 2] if name == "widths" else getattr(track, name)


@dataclass(frozen=True, eq=False)
class WithLandmarks(Wrapper):
    """A source whose originals have these landmarks."""

    sightings: Sightings

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        for original, points in zip(self.inner.originals(numbers), self._of(numbers)[0], strict=True):
            yield original._replace(landmarks=points)

    def details(self, numbers: Sequence[int]) -> Details:
        return self._of(numbers)[1], self.inner.details(numbers)[1]

    def recorded(self, name: str, numbers: Sequence[int]) -> NDArray[np.float64] | None:
        if name in ("landmarks", "confidences"):
            return getattr(self.sightings.at(numbers), name)
        return self.inner.recorded(name, numbers)

    def digest(self, numbers: Sequence[int]) -> str:
        parts = [self.inner.digest(numbers).encode(), *(array.tobytes() for array in self._of(numbers))]
        return xxhash.xxh3_128_hexdigest(b"".join(parts))

    def _of(self, numbers: Sequence[int]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        rows = self.sightings.numbers.searchsorted(numbers)
        confidences = self.sightings.confidences[rows]
        return self.sightings.landmarks[rows], np.where(np.isnan(confidences), 1.0, confidences)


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
