"""Choosing the face that a sample is of, among all in view."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ..contracts.clip import Frame
from ..contracts.detector import Detection
from ..contracts.tracker import Track
from ..media.footage import Footage
from .finder import Finder

if TYPE_CHECKING:
    from .searching import FoundTrack

_RIVAL = 0.7
"""Of the weightiest face's weight."""
_UNRIVALLED = 0.2
"""A weight, as a share of the picture, that no face which a quick search leaves out can have."""


def main_track(tracks: Sequence[FoundTrack]) -> FoundTrack | None:
    """The weightiest track, unless more prominent ones that are never in view together outweigh it.

    Those may well be one person, whom cuts have split into several tracks.
    """
    if not tracks:
        return None
    first, *others = sorted(tracks, key=lambda track: -track.weight)
    rivals, taken = [], set(first.sightings.numbers.tolist())
    for track in others:
        is_more_prominent = track.weight / len(track.sightings) > first.weight / len(first.sightings)
        if is_more_prominent and taken.isdisjoint(numbers := track.sightings.numbers.tolist()):
            rivals.append(track)
            taken.update(numbers)
    return rivals[0] if sum(track.weight for track in rivals) > first.weight else first


def weight_of(track: Track, shapes: Sequence[tuple[int, ...]]) -> float:
    """`shapes` are those of the frames that the tracker got."""
    if track.weight is not None:
        return track.weight
    detected = {position: face for position, face in track.faces.items() if face.confidence is not None}
    best = max((face.confidence or 0 for face in detected.values()), default=0)
    return sum(face._replace(confidence=best).weight(shapes[at]) for at, face in detected.items())


def most_prominent(pictures: Iterable[Frame], finder: Finder) -> dict[int, Detection]:
    """The most prominent face of each picture, for pictures that are not one video."""
    faces, detector = {}, finder.checked_detector
    for position, picture in enumerate(pictures):
        face = _weightiest(detector.detect_quickly(picture), picture) if finder.looks_closely else None
        if face is None or face.weight(picture.shape) < _UNRIVALLED * max(picture.shape):
            face = _weightiest([*detector.detect([picture])[0], *filter(None, [face])], picture)
        if face:
            closer = detector.look_closely(picture, face.box) if finder.looks_closely else None
            faces[position] = closer if closer and closer.box.coincides(face.box) else face
    return faces


def has_rival_face(still: Footage, finder: Finder) -> bool:
    picture = next(still.frames())
    weights = sorted(face.weight(picture.shape) for face in finder.checked_detector.detect([picture])[0])
    return len(weights) > 1 and weights[-2] > _RIVAL * weights[-1]


def _weightiest(faces: Sequence[Detection], picture: Frame) -> Detection | None:
    return max(faces, key=lambda face: face.weight(picture.shape), default=None)
