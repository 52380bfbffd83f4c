"""The tracker contract: from a video's frames to a track for each face."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .clip import Frame
from .detector import Detection, Detector, FaceBox

_FIRST_FRAMES = 5


@dataclass(frozen=True)
class Track:
    """One person's face through a video."""

    faces: Mapping[int, Detection]
    """By the position of each frame that shows it, among those that the tracker got, counted from 0."""
    weight: float | None = None
    """Its claim to be the clip's face. By default, the summed prominence of its detections, times the cube
    of their best confidence."""
    appearance: Any = None
    """What `Tracker.is_same_face` needs to know it again. It must pickle."""


class Tracker(ABC):
    """Follows faces. The constructor's arguments become config keys, as `tracker.KEY`.

    Each video gets a fresh copy. So does each segment of a long one, and their tracks are then joined.
    """

    config_group = "tracker"

    @abstractmethod
    def track(self, frames: Iterable[Frame], detector: Detector, every: int) -> Sequence[Track]:
        """Every face's track. The frames are every `every`th of the video, and the others get filled in.

        They come one at a time, and may be too many to hold.
        """

    def follow(self, frames: Iterable[Frame], detector: Detector, every: int, start: FaceBox) -> Track | None:
        """The track of the face that a user marked in the first frame. By default, one that begins there."""
        distances = []
        for track in self.track(frames, detector, every):
            first = min(track.faces)
            box = track.faces[first].box
            if first <= _FIRST_FRAMES and box.distance(start) < 0.5 and 0.5 < box.side / start.side < 2:
                distances.append((box.distance(start), track))
        return min(distances, key=lambda pair: pair[0])[1] if distances else None

    def is_same_face(self, earlier: Any, later: Any, gap: int) -> bool:
        """Whether two segments' tracks of these appearances are one person, unseen for `gap` frames."""
        return False

    def files(self) -> Sequence[Path]:
        """The files that results depend on besides source code, such as weights. They go into cache keys."""
        return ()
