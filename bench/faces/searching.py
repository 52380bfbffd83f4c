"""The one pass through a segment of footage that finds its faces, and keeps what later steps need to see."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from statistics import median_low
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cascades import largest_face
from ..contracts.clip import Original
from ..contracts.detector import UPSIDE_DOWN, Detection, FaceBox, in_grey, window
from ..contracts.tracker import Track
from ..errors import InputError
from ..media.footage import Footage
from ..media.segments import Segment
from .degrading import Change
from .duplicates import Thumbnail, thumbnail_of
from .finder import Finder
from .found import is_blank, upright
from .main_face import most_prominent, weight_of
from .recordings import Look, look_of
from .reel import Reel
from .sightings import Sightings

_UPRIGHT = 45


@dataclass(frozen=True)
class Search:
    """All that the faces found in a segment depend on."""

    footage: Footage
    segment: Segment
    finder: Finder
    every: int
    change: Change | None
    """Faces are sought in the frames as this leaves them."""
    needs_look: bool
    look_needs_faces: bool


@dataclass(frozen=True)
class FoundTrack:
    sightings: Sightings
    """In the frames that were searched, by their positions."""
    weight: float
    appearance: Any = None
    thumbnail: Thumbnail | None = None
    """Of an early frame, for finding copies."""
    tilt: float | None = None
    """In degrees, if it is known."""

    @property
    def is_upright(self) -> bool:
        return self.tilt is not None and self.tilt < _UPRIGHT

    @property
    def is_upside_down(self) -> bool:
        return self.tilt is not None and self.tilt > UPSIDE_DOWN


@dataclass(frozen=True)
class Searched:
    stamps: NDArray[np.int64]
    """A `Stamp` for each of the segment's frames."""
    shape: tuple[int, ...]
    """Of its first frame."""
    positions: NDArray[np.int64]
    """Of the frames that were searched. The last few may be the next segment's first."""
    tracks: list[FoundTrack]
    look: Look | None


def is_taken_whole(footage: Footage, finder: Finder) -> bool:
    return footage.is_crop or finder.needs == "picture"


def searched(search: Search) -> Searched:
    footage = search.footage
    reel = Reel(footage, search.segment, search.every, search.change)
    tracks = _tracks(footage, reel, search.finder, search.every)
    reel.finish()
    return Searched(
        np.array(reel.stamps, np.int64),
        reel.shapes[0],
        np.array(reel.positions, np.int64),
        [found for track in tracks if (found := _found_track(track, reel, search))],
        _look(footage, reel, search.look_needs_faces) if search.needs_look else None,
    )


def _tracks(footage: Footage, reel: Reel, finder: Finder, every: int) -> list[Track]:
    """They count the frames that the reel gives."""
    box = footage.box
    if box and footage.landmarks:
        return [Track({0: Detection.around(box, None, np.array(footage.landmarks))})]
    if is_taken_whole(footage, finder):
        wholes = (Detection(0, 0, frame.shape[1], frame.shape[0]) for frame in reel.frames)
        return [Track(dict(enumerate(wholes)))]
    if footage.is_continuous:
        tracks = finder.tracks(reel.frames, every, box)
        is_doubtful = all(face.confidence is None for track in tracks for face in track.faces.values())
        return [] if box and is_doubtful and not _may_be_face(finder, reel.original(0, box)) else tracks
    if box is None:
        return [Track(most_prominent(reel.frames, finder))]
    if len(footage.numbers(1)) > 1:
        raise InputError(
            f"{footage.path}: its images differ in size, so a face box cannot be followed through them; "
            "list each image with a box of its own"
        )
    picture = next(reel.frames)
    if finder.needs == "landmarks":
        face = finder.landmark_source.look_closely(picture, box)
    else:
        face = Detection.around(box) if _may_be_face(finder, Original(picture, box)) else None
    return [Track({0: face})] if face else []


def _found_track(track: Track, reel: Reel, search: Search) -> FoundTrack | None:
    footage, finder = search.footage, search.finder
    faces = {
        reel.positions[i]: face for i, face in track.faces.items() if reel.positions[i] not in reel.blank
    }
    if not faces:
        return None
    is_whole, kept = is_taken_whole(footage, finder), upright(faces)
    shown = {position: face for position, face in kept.items() if position in reel.kept}
    thumbnail = None
    if shown:
        position, face = next(iter(shown.items()))
        thumbnail = thumbnail_of(reel.original(position, None if is_whole else face.box))
    tilt = None if kept else 180.0
    if kept and footage.is_continuous and not is_whole and finder.looks_closely:
        tilt = _tilt(shown, reel, finder)
    weight = weight_of(track, reel.shapes)
    return FoundTrack(Sightings.of(kept or faces), weight, track.appearance, thumbnail, tilt)


def _tilt(faces: Mapping[int, Detection], reel: Reel, finder: Finder) -> float | None:
    """By a close look at its first few kept frames, since the detector's searches are too coarse to tell."""
    detector, tilts = finder.checked_detector, []
    for position, face in list(faces.items())[:3]:
        original = reel.original(position, face.box)
        if closer := detector.look_closely(original.picture, FaceBox(*original.face)):
            tilts.append(closer.tilt)
            if tilts[0] < _UPRIGHT:
                break
    return median_low(tilts) if tilts else None


def _may_be_face(finder: Finder, original: Original) -> bool:
    box = FaceBox(*original.face)
    if is_blank(window(original.picture, box, 1, 32)):
        return False
    return finder.checked_detector.may_be_face(original.picture, box)


def _look(footage: Footage, reel: Reel, needs_faces: bool) -> Look:
    """Of the first, the middle and the last kept frame in which Viola and Jones see a face, or of any."""

    @cache
    def with_face(position: int) -> Original | None:
        if footage.is_crop or (footage.box and position == 0):
            return reel.original(position, None if footage.is_crop else footage.box)
        box = largest_face(in_grey(reel.kept[position])) if needs_faces else None
        return Original(reel.kept[position], box) if box else None

    positions = [position for position in reel.kept if position not in reel.blank] or list(reel.kept)
    middle = sorted(positions, key=lambda position: abs(2 * position - positions[-1]))
    orders = positions, middle, positions[::-1]
    chosen = sorted({next(filter(with_face, order), order[0]) for order in orders})
    frames = [with_face(position) or reel.original(position, None) for position in chosen]
    return look_of(frames, len(reel.stamps), footage.box and tuple(footage.box))
