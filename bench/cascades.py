"""OpenCV's Haar cascades, for the Viola-Jones detector and for telling scenes."""

import os
import threading
from typing import Any

import cv2
import numpy as np

from .contracts.detector import FaceBox, Picture, shrunk
from .errors import InputError

FRONTAL, PROFILE = "frontalface_alt2", "profileface"
_SIDES = (48, 96, 192, 384, 768)
_LEAST_HITS = 4
_threads = threading.local()


def largest_face(grey: Picture) -> FaceBox | None:
    """From a tiny copy of the picture upwards, since most clips' faces are large, and so cost little."""
    for side in _SIDES:
        scale = max(1, max(grey.shape) / side)
        hits = scan(shrunk(grey, scale), 1.1, 0, 20, _SIDES[0])
        groups = [[other for other in hits if hit.coincides(other)] for hit in hits]
        # OpenCV's own grouping would round the mean to the tiny copy's pixels.
        if faces := [np.mean(group, axis=0) * scale for group in groups if len(group) >= _LEAST_HITS]:
            return FaceBox(*max(faces, key=lambda face: face[2]).tolist())
        if scale == 1:
            break
    return None


def scan(
    grey: Picture, step: float, votes: int, smallest: int, largest: int, name: str = FRONTAL
) -> list[FaceBox]:
    found = cascade(name).detectMultiScale(grey, step, votes, 0, (smallest, smallest), (largest, largest))
    # Sorted, since OpenCV's threads report in any order.
    return sorted(
        FaceBox(x + w / 2, y + h / 2, float(w)) for x, y, w, h in np.reshape(found, (-1, 4)).tolist()
    )


def cascade(name: str) -> Any:
    # A classifier keeps state while it runs, so threads cannot share one.
    if not hasattr(_threads, name):
        path = os.path.join(os.path.dirname(cv2.__file__), "data", f"haarcascade_{name}.xml")
        if not hasattr(cv2, "CascadeClassifier") or not os.path.isfile(path):
            raise InputError(
                "The face detector is gone: all OpenCV packages install into one cv2, and another, such as "
                "opencv-python, has replaced opencv-contrib-python-headless. To get it back, run:\n"
                "  pip uninstall -y opencv-python opencv-python-headless opencv-contrib-python\n"
                "  pip install --force-reinstall --no-deps opencv-contrib-python-headless"
            )
        setattr(_threads, name, cv2.CascadeClassifier(path))
    return getattr(_threads, name)
