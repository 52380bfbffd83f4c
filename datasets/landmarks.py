"""The box of a face for which a list gives only five landmarks."""

import numpy as np
from numpy.typing import NDArray

_FACE_SIDE = 4.3
"""A face box's side over its five landmarks' distance from their centre."""


def boxes_around(landmarks: NDArray[np.float64]) -> NDArray[np.float64]:
    """For n × 5 × 2 landmarks, n rows of a box's centre and side."""
    distances = np.sqrt(landmarks.var(axis=1).sum(axis=1))
    return np.column_stack([landmarks.mean(axis=1), _FACE_SIDE * distances])
