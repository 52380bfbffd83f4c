"""Going through a sample's footage once, for the one face that the sample is of."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..contracts.clip import Frame
from ..contracts.detector import Detection, FaceBox
from ..contracts.tracker import Track
from ..errors import InputError
from ..media.footage import Footage
from ..media.images import FaceBoxes
from .finder import Finder

Shapes = Sequence[tuple[int, ...]]
"""Of each frame."""


@dataclass(frozen=True)
class Survey:
    """What one pass through some footage showed."""

    numbers: Sequence[int]
    """Of all its frames."""
    face: FaceBoxes
    """It may be empty."""


def survey(footage: Footage, finder: Finder | None, change: Callable[[Frame], Frame] | None) -> Survey:
    """With no `finder`, no face is sought. It is sought in the frames as `change` leaves them."""
    shapes: list[tuple[int, ...]] = []

    def frames() -> Iterator[Frame]:
        for frame in footage.frames():
            if footage.box and not shapes:
                _check_box(footage, frame)
            shapes.append(frame.shape)
            yield change(frame) if change else frame

    decoded = frames()
    faces = {} if finder is None else _main_face(footage, decoded, finder, shapes)
    for _ in decoded:  # Whatever was left unread may be damaged, and has to be counted.
        pass
    numbers = footage.numbers(len(shapes))
    boxes = FaceBoxes.of({numbers[position]: face.box for position, face in faces.items()})
    if footage.box and faces:
        _reframe(boxes.boxes, footage.box, [shapes[position] for position in sorted(faces)])
    return Survey(numbers, boxes)


def _main_face(
    footage: Footage, frames: Iterator[Frame], finder: Finder, shapes: Shapes
) -> dict[int, Detection]:
    """By each frame's position."""
    if footage.is_continuous:
        track = main_track(finder.tracks(frames, footage.box), shapes)
        return dict(track.faces) if track else {}
    if footage.box is None:
        return most_prominent(frames, finder)
    if len(footage.numbers(1)) > 1:
        raise InputError(
            f"{footage.path}: its images differ in size, so a face box cannot be followed through them; "
            "list each image with a box of its own"
        )
    return {0: Detection.around(footage.box)}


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


def _reframe(boxes: np.ndarray, start: FaceBox, shapes: Shapes) -> None:
    """Keep the user's framing, which may be wider or higher than the detector's."""
    boxes += (start - boxes[0]) * boxes[:, 2:] / boxes[0, 2]
    boxes[:, :2] = boxes[:, :2].clip(0, np.array(shapes)[:, 1::-1])


def _check_box(footage: Footage, frame: Frame) -> None:
    assert footage.box
    (x, y, side), (height, width) = footage.box, frame.shape[:2]
    if not (0 <= x <= width and 0 <= y <= height and 2 <= side <= 2 * max(width, height)):
        raise InputError(f"{footage.path}: the face box does not fit the picture's {width}×{height} pixels")
