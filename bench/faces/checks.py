"""Checking every answer of a detector and of a tracker."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..contracts.detector import Detection, Detector, FaceBox, Picture, in_grey
from ..contracts.tracker import Track
from ..errors import InputError

_one_call_at_a_time = threading.RLock()


class CheckedDetector(Detector):
    """Gives a detector the pictures that it asks for, one call at a time unless it is thread-safe."""

    thread_safe = True

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.has_landmarks, self.takes_grey = detector.has_landmarks, detector.takes_grey

    def detect(self, pictures: Sequence[Picture]) -> list[list[Detection]]:
        found = self._call(self._detector.detect, list(map(self._prepared, pictures)))
        if not hasattr(found, "__len__") or len(found) != len(pictures) or isinstance(found, Detection):
            raise self._fault(
                "detect", f"must return a list of faces for each of its {len(pictures)} pictures"
            )
        return [
            self._checked(faces, "detect", picture) for faces, picture in zip(found, pictures, strict=True)
        ]

    def detect_quickly(self, picture: Picture) -> list[Detection]:
        if type(self._detector).detect_quickly is Detector.detect_quickly:
            return self.detect([picture])[0]
        found = self._call(self._detector.detect_quickly, self._prepared(picture))
        return self._checked(found, "detect_quickly", picture)

    def detect_near(self, picture: Picture, box: FaceBox) -> Sequence[Detection]:
        if type(self._detector).detect_near is Detector.detect_near:
            return super().detect_near(picture, box)
        found = self._call(self._detector.detect_near, self._prepared(picture), box)
        return self._checked(found, "detect_near", picture)

    def look_closely(self, picture: Picture, box: FaceBox, is_upright: bool = False) -> Detection | None:
        if type(self._detector).look_closely is Detector.look_closely:
            return super().look_closely(picture, box)
        face = self._call(self._detector.look_closely, self._prepared(picture), box, is_upright)
        return next(iter(self._checked([] if face is None else [face], "look_closely", picture)), None)

    def may_be_face(self, picture: Picture, box: FaceBox) -> bool:
        if type(self._detector).may_be_face is Detector.may_be_face:
            return super().may_be_face(picture, box)
        return bool(self._call(self._detector.may_be_face, self._prepared(picture), box))

    def _prepared(self, picture: Picture) -> Picture:
        prepared = (in_grey(picture) if self.takes_grey else picture).view()
        prepared.flags.writeable = False  # The tracker and the crops need it unchanged.
        return prepared

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with nullcontext() if self._detector.thread_safe else _one_call_at_a_time:
            return function(*arguments)

    def _checked(self, faces: Any, call: str, picture: Picture) -> list[Detection]:
        if not isinstance(faces, Iterable) or isinstance(faces, Detection):
            raise self._fault(
                call, "must return a list of bench.Detection for a picture, empty if it has no face"
            )
        checked = [_checked_face(face, f"{type(self._detector).__name__}.{call}") for face in faces]
        for face in checked:
            if face.confidence is None:
                raise self._fault(call, "must give each face a confidence from 0 to 1")
            if (face.landmarks is not None) != self.has_landmarks:
                given = "no landmarks" if self.has_landmarks else "landmarks"
                raise self._fault(call, f"gave {given}, and its has_landmarks is {self.has_landmarks}")
        return [face for face in checked if face.box.is_inside(picture.shape)]

    def _fault(self, call: str, text: str) -> InputError:
        return InputError(f"{type(self._detector).__name__}.{call} {text}.")


def checked_track(track: Any, count: int, call: str) -> Track:
    if not isinstance(track, Track) or not track.faces:
        raise InputError(f"{call} must return bench.Track objects, each with at least one face.")
    if not all(isinstance(position, int | np.integer) and 0 <= position < count for position in track.faces):
        raise InputError(f"{call} must number a track's frames by their positions, from 0 to {count - 1}.")
    faces = {int(position): _checked_face(track.faces[position], call) for position in sorted(track.faces)}
    return Track(faces, track.weight, track.appearance)


def _checked_face(face: Any, call: str) -> Detection:
    """With plain numbers."""
    if not isinstance(face, Detection):
        raise InputError(f"{call} gave a {type(face).__name__} for a face. It must be a bench.Detection.")
    try:
        left, top, width, height = map(float, face[:4])
        confidence = None if face.confidence is None else float(face.confidence)
        landmarks = None if face.landmarks is None else np.array(face.landmarks, np.float64).reshape(5, 2)
    except (TypeError, ValueError):
        raise InputError(
            f"{call} must give numbers: a box, a confidence, and 5 × 2 landmarks or none."
        ) from None
    if not all(map(math.isfinite, (left, top, width, height))) or min(width, height) < 2:
        raise InputError(f"{call} gave a box of {width:.3g}×{height:.3g}. Give its size in pixels.")
    if confidence is not None and not 0 <= confidence <= 1:
        raise InputError(f"{call} gave a confidence of {confidence:.3g}. It must be from 0 to 1.")
    checked = Detection(left, top, width, height, confidence, landmarks)
    if landmarks is not None:
        box, (across, down) = checked.box, landmarks.T.tolist()
        if not (abs(sum(across) / 5 - box.x) <= box.side and abs(sum(down) / 5 - box.y) <= box.side):
            raise InputError(f"{call} gave landmarks outside their box. Give both in the picture's pixels.")
    return checked
