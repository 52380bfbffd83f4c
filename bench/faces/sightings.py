"""One face in some frames, as arrays, since a camera's day has millions of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contracts.detector import Detection, FaceBox

_NO_LANDMARKS = np.full((5, 2), np.nan)


@dataclass(frozen=True, eq=False)
class Sightings:
    numbers: NDArray[np.int64]
    """Of the frames, rising."""
    rectangles: NDArray[np.float64]
    """Left, top, width and height."""
    confidences: NDArray[np.float64]
    """NaN where the tracker placed the face without the detector."""
    landmarks: NDArray[np.float64]
    """n × 5 × 2; NaN where there are none."""

    @classmethod
    def of(cls, faces: Mapping[int, Detection]) -> Sightings:
        """From each frame's face, by the frames' rising numbers."""
        points = [_NO_LANDMARKS if face.landmarks is None else face.landmarks for face in faces.values()]
        return cls(
            np.array(list(faces), np.int64),
            np.array([face[:4] for face in faces.values()], np.float64).reshape(-1, 4),
            np.array([face.confidence for face in faces.values()], np.float64),
            np.array(points, np.float64).reshape(-1, 5, 2),
        )

    @classmethod
    def joined(cls, parts: Sequence[Sightings]) -> Sightings:
        """Where two have a frame, the earlier in the list counts."""
        whole = cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        return whole.only(np.unique(whole.numbers, return_index=True)[1])

    @property
    def squares(self) -> NDArray[np.float64]:
        """A `FaceBox` in each row."""
        corners, sizes = self.rectangles[:, :2], self.rectangles[:, 2:]
        return np.column_stack([corners + sizes / 2, sizes.mean(axis=1)])

    def box(self, number: int) -> FaceBox:
        return Detection(*self.rectangles[self.numbers.searchsorted(number)].tolist()).box

    def only(self, rows: Any) -> Sightings:
        return Sightings(*(array[rows] for array in vars(self).values()))

    def at(self, numbers: Sequence[int]) -> Sightings:
        return self.only(self.numbers.searchsorted(numbers))

    def renumbered(self, numbers: NDArray[np.int64]) -> Sightings:
        return replace(self, numbers=numbers)

    def with_landmarks(self) -> Sightings:
        return self.only(~np.isnan(self.landmarks[:, 0, 0]))

    def filled_in(self, searched: NDArray[np.int64]) -> Sightings:
        """With the frames that the detector skipped between two sightings. Where it missed, a gap stays.

        `searched` has the rising numbers of the frames that it looked at.
        """
        steps = np.diff(self.numbers, append=self.numbers[-1:] + 1)
        places = searched.searchsorted(self.numbers)
        counts = np.where(np.diff(places, append=-1) == 1, steps, 1)
        before = np.repeat(np.arange(len(counts)), counts)
        offsets = np.arange(len(before)) - np.repeat(np.cumsum(counts) - counts, counts)
        after, shares = before + (offsets > 0), offsets / steps[before]

        def between(values: NDArray[np.float64]) -> NDArray[np.float64]:
            return values[before] + (shares * (values[after] - values[before]).T).T

        arrays = self.rectangles, self.confidences, self.landmarks
        return Sightings(self.numbers[before] + offsets, *map(between, arrays))

    def __len__(self) -> int:
        return len(self.numbers)
