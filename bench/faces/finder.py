"""The detector and the tracker of a run."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..contracts.clip import Frame
from ..contracts.detector import Detection, Detector, FaceBox, Picture
from ..contracts.named_files import named_files
from ..contracts.preprocessor import FaceSearch, Needs
from ..contracts.registration import name_of, settings_of
from ..contracts.settings import settings_in
from ..contracts.tracker import Track, Tracker
from ..errors import InputError
from ..registry.discovery import with_defaults
from .checks import CheckedDetector, checked_track


@dataclass(frozen=True)
class Finder:
    needs: Needs
    detector: Detector
    tracker: Tracker
    detect_every: int | None = None
    """`None` leaves it to the frame policy."""
    landmark_detector: Detector | None = None
    """Where landmarks are needed, and the detector gives none."""
    per_second: float | None = None

    @classmethod
    def of(
        cls, search: FaceSearch, detector: Detector | None = None, tracker: Tracker | None = None
    ) -> Finder:
        """The plugins that a preprocessor names, unless instances are given."""
        detector = detector or with_defaults("detector", search.detector)
        if search.confidence is not None:
            detector = _with_confidence(detector, search.confidence)
        tracker = tracker or with_defaults("tracker", search.tracker or search.USUAL_TRACKER)
        lacks_landmarks = search.needs == "landmarks" and not detector.has_landmarks
        other = with_defaults("detector", "yunet") if lacks_landmarks else None
        return cls(search.needs, detector, tracker, search.every, other, search.per_second)

    @property
    def checked_detector(self) -> Detector:
        if self.landmark_detector is None:
            return CheckedDetector(self.detector)
        return AddingLandmarks(CheckedDetector(self.detector), CheckedDetector(self.landmark_detector))

    @property
    def landmark_source(self) -> Detector:
        """What finds the landmarks in a box that is given."""
        return CheckedDetector(self.landmark_detector or self.detector)

    @property
    def looks_closely(self) -> bool:
        """Whether the detector gives better landmarks on a second look than in its searches."""
        return self.detector.has_landmarks and type(self.detector).look_closely is not Detector.look_closely

    def runs_on(self) -> str:
        return self.detector.runs_on() or (self.landmark_detector or self.detector).runs_on()

    def tracks(self, frames: Iterable[Frame], every: int = 1, start: FaceBox | None = None) -> list[Track]:
        """Every face's track or, with `start`, that of the face which is there in the first frame.

        The frames are every `every`th of their video.
        """
        tracker, detector, count = copy.deepcopy(self.tracker), self.checked_detector, 0

        def counted() -> Iterable[Frame]:
            nonlocal count
            for frame in frames:
                count += 1
                yield frame

        if start is None:
            tracks: Any = tracker.track(counted(), detector, every)
        else:
            marked = tracker.follow(counted(), detector, every, start)
            tracks = [] if marked is None else [marked]
        call = f"{type(tracker).__name__}.{'follow' if start else 'track'}"
        tracks = list(tracks) if isinstance(tracks, Iterable) else [tracks]
        return [checked_track(track, count, call) for track in tracks]

    def __cache_key__(self) -> object:
        plugins = [plugin for plugin in (self.detector, self.tracker, self.landmark_detector) if plugin]
        files = [list(named_files(plugin).values()) for plugin in plugins]
        return self.needs, plugins, files, self.runs_on()


class AddingLandmarks(Detector):
    """One detector's faces, with the landmarks that another finds in them, if any."""

    has_landmarks = thread_safe = True

    def __init__(self, faces: Detector, landmarks: Detector) -> None:
        self._faces, self._landmarks = faces, landmarks

    def detect(self, pictures: Sequence[Picture]) -> list[list[Detection]]:
        return list(map(self._added, pictures, self._faces.detect(pictures)))

    def detect_quickly(self, picture: Picture) -> list[Detection]:
        return self._added(picture, self._faces.detect_quickly(picture))

    def detect_near(self, picture: Picture, box: FaceBox) -> list[Detection]:
        return self._added(picture, self._faces.detect_near(picture, box))

    def may_be_face(self, picture: Picture, box: FaceBox) -> bool:
        return self._faces.may_be_face(picture, box)

    def _added(self, picture: Picture, faces: Sequence[Detection]) -> list[Detection]:
        found = (self._landmarks.look_closely(picture, face.box) for face in faces)
        return [
            face._replace(landmarks=other.landmarks if other else None)
            for face, other in zip(faces, found, strict=True)
        ]


def _with_confidence(detector: Detector, confidence: float) -> Detector:
    declared, settings = settings_in(type(detector)).get("confidence"), settings_of(detector)
    if declared is None:
        raise InputError(f"preprocess.confidence={confidence}: {name_of(detector)} has no setting confidence")
    if settings["confidence"] not in (declared.default, confidence):
        raise InputError("preprocess.confidence and detector.confidence are one setting. Give one of them")
    return type(detector)(**settings | {"confidence": confidence})
