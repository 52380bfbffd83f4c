"""The one pass through a sample's footage that finds its face, and keeps what later steps need to see."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..contracts.clip import Frame, Original
from ..contracts.detector import Detection, FaceBox, shrunk, window
from ..contracts.preprocessor import FaceSearch
from ..errors import InputError
from ..media.footage import Footage
from ..media.images import FaceBoxes
from .duplicates import Thumbnail, thumbnail_of
from .finder import Finder, nearest_face
from .found import Landmarks, is_blank, upright, with_landmarks
from .main_face import Shapes, main_track, most_prominent
from .recordings import Look, look_of

Change = Callable[[Frame], Frame] | None
_MOST_KEPT, _KEPT_SIDE = 16, 1280


@dataclass(frozen=True)
class Survey:
    numbers: Sequence[int]
    """Of all the frames."""
    with_face: Sequence[int]
    boxes: FaceBoxes | None
    """`None` where the frames are taken whole."""
    landmarks: Landmarks | None
    thumbnail: Thumbnail | None
    """Of an early frame with the face, for finding copies."""
    look: Look | None
    """For telling scenes. It does not depend on the detector, so that all runs draw the same trials."""


def survey(footage: Footage, finder: Finder, change: Change, needs_look: bool) -> Survey:
    """The face is sought in the frames as `change` leaves them."""
    reel = _Reel(footage, change)
    is_whole = footage.is_crop or finder.needs == "picture"
    faces = _given_face(footage) if is_whole or footage.landmarks else _found_faces(footage, reel, finder)
    reel.finish()
    numbers = footage.numbers(len(reel.shapes))
    has_landmarks = bool(footage.landmarks) or (finder.needs == "landmarks" and not is_whole)
    faces = with_landmarks(upright(faces), finder.detect_every) if has_landmarks else upright(faces)
    if is_whole and not footage.landmarks:
        positions: Sequence[int] = [i for i in range(len(numbers)) if i not in reel.blank]
    else:
        positions = [i for i in faces if i not in reel.blank]
    by_number = {numbers[i]: faces[i] for i in positions if i in faces}
    boxes = None if is_whole else _boxes(footage, by_number, [reel.shapes[i] for i in positions])
    thumbnail = None
    if (shown := next((i for i in positions if i in reel.kept), None)) is not None:
        thumbnail = thumbnail_of(reel.original(shown, boxes.box(numbers[shown]) if boxes else None))
    return Survey(
        numbers,
        [numbers[i] for i in positions],
        boxes,
        Landmarks.of(by_number) if has_landmarks else None,
        thumbnail,
        _look(footage, reel) if needs_look else None,
    )


class _Reel:
    """Footage that is decoded once. A few of its frames are kept, evenly spread and with the last."""

    def __init__(self, footage: Footage, change: Change) -> None:
        self.shapes: list[tuple[int, ...]] = []
        self.blank: set[int] = set()
        self.kept: dict[int, Frame] = {}
        self.frames = self._decode(footage, change)

    def finish(self) -> None:
        """Whatever was left unread may be damaged, and has to be counted."""
        for _ in self.frames:
            pass

    def original(self, position: int, box: FaceBox | None) -> Original:
        """A kept frame, with a box that is given in the frame's own pixels."""
        scale = self.scale(position)
        return Original.of(self.kept[position], box and FaceBox(*(value / scale for value in box)))

    def scale(self, position: int) -> float:
        return max(1, max(self.shapes[position]) / _KEPT_SIDE)

    def _decode(self, footage: Footage, change: Change) -> Iterator[Frame]:
        step, last = 1, None
        for position, frame in enumerate(footage.frames()):
            if footage.box and position == 0:
                _check_box(footage, frame)
            self.shapes.append(frame.shape)
            if footage.is_crop and is_blank(frame):
                self.blank.add(position)
            if position % step == 0:
                self.kept[position] = shrunk(frame, self.scale(position))
            if len(self.kept) > _MOST_KEPT:
                step *= 2
                self.kept = {at: picture for at, picture in self.kept.items() if at % step == 0}
            last = frame
            yield change(frame) if change else frame
        if last is not None and (position := len(self.shapes) - 1) not in self.kept:
            self.kept[position] = shrunk(last, self.scale(position))


def _given_face(footage: Footage) -> dict[int, Detection]:
    if footage.box and footage.landmarks:
        return {0: Detection.around(footage.box, None, np.array(footage.landmarks))}
    return {}


def _found_faces(footage: Footage, reel: _Reel, finder: Finder) -> dict[int, Detection]:
    """By each frame's position."""
    box = footage.box
    if footage.is_continuous:
        track = main_track(finder.tracks(reel.frames, box), reel.shapes)
        faces = dict(track.faces) if track else {}
        is_doubtful = all(face.confidence is None for face in faces.values())
        if box and is_doubtful and not _may_be_face(finder, reel.original(0, box)):
            return {}
        return faces
    if box is None:
        return most_prominent(reel.frames, finder)
    if len(footage.numbers(1)) > 1:
        raise InputError(
            f"{footage.path}: its images differ in size, so a face box cannot be followed through them; "
            "list each image with a box of its own"
        )
    picture = next(reel.frames)
    if finder.needs == "landmarks":
        face = nearest_face(finder.landmark_source, picture, box)
        return {0: face} if face else {}
    return {0: Detection.around(box)} if _may_be_face(finder, Original(picture, box)) else {}


def _may_be_face(finder: Finder, original: Original) -> bool:
    box = FaceBox(*original.face)
    if is_blank(window(original.picture, box, 1, 32)):
        return False
    return finder.checked_detector.may_be_face(original.picture, box)


def _boxes(footage: Footage, faces: dict[int, Detection], shapes: Shapes) -> FaceBoxes:
    """They keep a user's framing, which may be wider or higher than the detector's."""
    found = FaceBoxes.of({number: face.box for number, face in faces.items()})
    if footage.box and faces:
        boxes = found.boxes
        boxes += (footage.box - boxes[0]) * boxes[:, 2:] / boxes[0, 2]
        boxes[:, :2] = boxes[:, :2].clip(0, np.array(shapes)[:, 1::-1])
    return found


def _look(footage: Footage, reel: _Reel) -> Look:
    """Of the first, the middle and the last kept frame in which Viola and Jones see a face, or of any."""
    detector = Finder.of(FaceSearch()).checked_detector

    @cache
    def with_face(position: int) -> Original | None:
        if footage.is_crop or (footage.box and position == 0):
            return reel.original(position, None if footage.is_crop else footage.box)
        picture = reel.kept[position]
        faces = detector.detect_quickly(picture)
        return (
            Original(picture, max(faces, key=lambda face: face.weight(picture.shape)).box) if faces else None
        )

    positions = [position for position in reel.kept if position not in reel.blank] or list(reel.kept)
    middle = sorted(positions, key=lambda position: abs(2 * position - positions[-1]))
    orders = positions, middle, positions[::-1]
    chosen = sorted({next(filter(with_face, order), order[0]) for order in orders})
    frames = [with_face(position) or reel.original(position, None) for position in chosen]
    return look_of(frames, len(reel.shapes), footage.box and tuple(footage.box))


def _check_box(footage: Footage, frame: Frame) -> None:
    assert footage.box
    (x, y, side), (height, width) = footage.box, frame.shape[:2]
    if not (0 <= x <= width and 0 <= y <= height and 2 <= side <= 2 * max(width, height)):
        raise InputError(f"{footage.path}: the face box does not fit the picture's {width}×{height} pixels")
