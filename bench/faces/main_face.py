"""Choosing the face that a sample is of, among all in view."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..contracts.clip import Frame
from ..contracts.detector import Detection
from ..contracts.tracker import Track
from .finder import Finder

Shapes = Sequence[tuple[int, ...]]
"""Of each frame."""


def main_track(tracks: Sequence[Track], shapes: Shapes) -> Track | None:
    """The weightiest track, unless more prominent ones that are never in view together outweigh it.

    Those may well be one person, whom cuts have split into several tracks.
    """
    if not tracks:
        return None
    weighed = sorted(((_weight(track, shapes), track) for track in tracks), key=lambda pair: -pair[0])
    (most, first), *others = weighed
    rivals, taken = [], set(first.faces)
    for weight, track in others:
        if taken.isdisjoint(track.faces) and weight / len(track.faces) > most / len(first.faces):
            rivals.append((weight, track))
            taken.update(track.faces)
    return rivals[0][1] if sum(weight for weight, _ in rivals) > most else first


def _weight(track: Track, shapes: Shapes) -> float:
    if track.weight is not None:
        return track.weight
    detected = {position: face for position, face in track.faces.items() if face.confidence is not None}
    best = max((face.confidence or 0 for face in detected.values()), default=0)
    return sum(face._replace(confidence=best).weight(shapes[at]) for at, face in detected.items())


def most_prominent(pictures: Iterable[Frame], finder: Finder) -> dict[int, Detection]:
    """The most prominent face of each picture, for pictures that are not one video."""
    faces, detector = {}, finder.checked_detector
    for position, picture in enumerate(pictures):
        (found,) = detector.detect([picture])
        if found:
            faces[position] = found[int(np.argmax([face.weight(picture.shape) for face in found]))]
    return faces
