"""Four measures that need no model of their own."""

import cv2
import numpy as np
from numpy.typing import NDArray

from bench import Faces, Quality, register
from bench.contracts.clip import ARCFACE

Doubles = NDArray[np.float64]
_NOSE, _EYES_AND_MOUTH = 2, [0, 1, 3, 4]
_NOSE_HEIGHT = 21
"""Roughly how far the nose's tip stands out, in the template's pixels. No order of faces depends on it."""


@register("confidence")
class Confidence(Quality):
    """How sure the detector is of the face."""

    needs, thread_safe = ("confidences",), True

    def measure(self, faces: Faces) -> Doubles:
        return faces.confidences


@register("size")
class Size(Quality):
    """The face's width in the pixels of its picture."""

    needs, thread_safe = ("widths",), True

    def measure(self, faces: Faces) -> Doubles:
        return faces.widths


@register("sharpness")
class Sharpness(Quality):
    """The standard deviation of the Laplacian in the middle of the crop. Noise counts as detail."""

    thread_safe = True

    def measure(self, faces: Faces) -> list[float]:
        # The outer sixths show the background, and the hard edge of a crop that juts out of its picture.
        height, width = faces.crops.shape[1:3]
        middles = faces.crops[:, height // 6 : height - height // 6, width // 6 : width - width // 6]
        greys = (cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY) for middle in middles)
        return [float(cv2.Laplacian(grey, cv2.CV_64F).std()) for grey in greys]


@register("pose")
class Pose(Quality):
    """The cosine of the angle by which the face is turned from the camera, by its five landmarks."""

    needs, thread_safe = ("landmarks",), True

    def measure(self, faces: Faces) -> Doubles:
        """The eyes and the mouth lie in a plane, which a distant camera shows by an affine map.

        With that map undone, the nose lies off its frontal place by its height times the angle's tangent.
        """
        template = np.column_stack([ARCFACE, np.ones(5)])
        maps = np.linalg.pinv(template[_EYES_AND_MOUTH]) @ faces.landmarks[:, _EYES_AND_MOUTH]
        x, y = (faces.landmarks[:, _NOSE] - template[_NOSE] @ maps).T
        (a, b), (c, d) = maps[:, :2].transpose(1, 2, 0)
        # Both are times the map's determinant, since the map of a profile has no inverse.
        offset, height = np.hypot(x * d - y * c, y * a - x * b), _NOSE_HEIGHT * np.abs(a * d - b * c)
        return np.asarray(height / np.maximum(np.hypot(offset, height), 1e-12))
