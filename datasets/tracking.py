"""Following one face through a video.

Every face in view is followed, so that a bystander has a track of their own and cannot take over another's.
The track with the most detections, weighted by size and nearness to the centre, is the clip's face.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from bench import Frame

from .detection import Grey, all_faces, best_match, distance, faces_near, look, prominence, working_copy
from .images import Box, Track

_SEARCH_EVERY = 10  # frames between searches of the whole picture, while a face is being followed
_MEMORY = 75  # frames through which a new face is followed backwards, and a face is followed undetected
_MAX_LOST = 16
# Correlations of thumbnails: enough to go on from one frame to the next, and to know a lost face again.
_ALIKE = 0.6
_SAME = 0.8
_CUT = 0.5  # whole pictures that correlate less belong to different shots


@dataclass(eq=False)
class _Face:
    box: Box
    seen: Grey
    """How it looked when last detected. Matching against this, and not the last frame, cannot drift."""
    latest: Grey
    undetected: int = 0
    weight: float = 0.0
    boxes: dict[int, Box] = field(default_factory=dict)

    def step(self, grey: Grey) -> tuple[Box, float, bool] | None:
        """Its box in a neighbouring frame, how well that fits, and whether the detector agrees."""
        moved, likeness = best_match(grey, self.box, self.latest, reach=2)
        if likeness < _ALIKE:
            return None
        near = [face for face in faces_near(grey, moved) if distance(face, moved) < 0.25]
        if near:
            box = min(near, key=lambda face: distance(face, moved))
            return box, likeness - distance(box, moved), True
        moved, held = best_match(grey, moved, self.seen, reach=1.5)
        return (moved, likeness, False) if held >= _ALIKE and self.undetected < _MEMORY else None

    def place(self, number: int, grey: Grey, box: Box, detected: bool) -> None:
        self.box = self.boxes[number] = box
        self.latest = look(grey, box)
        self.undetected = 0 if detected else self.undetected + 1
        if detected:
            self.seen = self.latest
            self.weight += prominence(grey, box)


class _Tracker:
    def __init__(self) -> None:
        self.live: list[_Face] = []
        self.lost: list[_Face] = []
        self._shot: deque[tuple[int, Grey]] = deque(maxlen=_MEMORY)
        self._shot_start = 0

    def add(self, position: int, grey: Grey) -> None:
        if self._shot and _is_cut(self._shot[-1][1], grey):
            self.lost += self.live
            self.live = []
            self._shot.clear()
            self._shot_start = position
        followed = len(self.live)
        self._follow(position, grey)
        held = sum(face.undetected == 0 for face in self.live)
        if not held or len(self.live) < followed or position % _SEARCH_EVERY == 0:
            for box in all_faces(grey):
                self._claim(position, grey, box)
        self._shot.append((position, grey))
        self.lost = sorted(self.lost, key=lambda face: -face.weight)[:_MAX_LOST]

    def _follow(self, position: int, grey: Grey) -> None:
        steps = [(face, step) for face in self.live if (step := face.step(grey))]
        kept: list[_Face] = []
        # Of two tracks that meet on a face, keep the one that the detector backs, or fits better.
        for face, (box, _, detected) in sorted(steps, key=lambda item: (not item[1][2], -item[1][1])):
            if not any(_coincide(box, other.box) for other in kept):
                face.place(position, grey, box, detected)
                kept.append(face)
        self.lost += [face for face in self.live if face not in kept]
        self.live = kept

    def _claim(self, position: int, grey: Grey, box: Box) -> None:
        """Give a detection to the face that it belongs to, or start a track."""
        if owners := [face for face in self.live if _coincide(box, face.box)]:
            owner = min(owners, key=lambda face: distance(box, face.box))
            if owner.undetected:
                owner.place(position, grey, box, True)
            return
        earlier = self._backwards(grey, box)
        known = [(self._resemblance(face, position, grey, box), face) for face in self.lost]
        spare, face = max(known, key=lambda item: item[0], default=(-1.0, None))
        if face is None or spare < 0:
            face = _Face(box, look(grey, box), look(grey, box))
        else:
            self.lost.remove(face)
        face.boxes = earlier.boxes | face.boxes
        face.weight += earlier.weight
        face.place(position, grey, box, True)
        self.live.append(face)

    def _resemblance(self, face: _Face, position: int, grey: Grey, box: Box) -> float:
        """By how much a detection looks enough like a lost face; less is asked where that was just now."""
        last = max(face.boxes)
        recent = last >= max(self._shot_start, position - _MEMORY)
        in_place = recent and distance(box, face.box) < 0.75 and 0.7 < box.side / face.box.side < 1.4
        return best_match(grey, box, face.seen, reach=1.25)[1] - (_ALIKE if in_place else _SAME)

    def _backwards(self, grey: Grey, box: Box) -> _Face:
        """Follow a new detection back through the frames in which it was missed."""
        face = _Face(box, look(grey, box), look(grey, box))
        for position, earlier in reversed(self._shot):
            step = face.step(earlier)
            taken = (other.boxes[position] for other in self.live + self.lost if position in other.boxes)
            if step is None or any(_coincide(step[0], other) for other in taken):
                break
            face.place(position, earlier, step[0], step[2])
        return face


def _coincide(a: Box, b: Box) -> bool:
    return distance(a, b) < 0.3 and 0.6 < a.side / b.side < 1.67


def _is_cut(before: Grey, after: Grey) -> bool:
    if before.shape != after.shape:
        return True
    a, b = (cv2.resize(grey, (16, 12), interpolation=cv2.INTER_AREA) for grey in (before, after))
    return bool(cv2.matchTemplate(a, b, cv2.TM_CCOEFF_NORMED)[0, 0] < _CUT)


def follow_face(frames: Iterable[Frame]) -> Track:
    """The main face's boxes, by each frame's position. Only the last few frames are held in memory."""
    tracker, scales = _Tracker(), []
    for position, frame in enumerate(frames):
        grey, scale = working_copy(frame)
        scales.append(scale)
        tracker.add(position, grey)
    face = max(tracker.live + tracker.lost, key=lambda face: face.weight, default=None)
    if face is None:
        return Track.of({})
    return Track.of({i: Box(*(scales[i] * value for value in _steady(face.boxes, i))) for i in face.boxes})


def _steady(boxes: dict[int, Box], position: int) -> Box:
    """The mean over up to two frames on each side, since the detector's boxes jitter."""
    box = boxes[position]
    near = [box]
    for offset in (1, 2):
        pair = [boxes[i] for i in (position - offset, position + offset) if i in boxes]
        if len(pair) < 2 or not all(_coincide(box, other) for other in pair):
            break
        near += pair
    return Box(*np.mean(near, axis=0).tolist())


def main_faces(pictures: Iterable[Frame]) -> Track:
    """The most prominent face of each picture, for pictures that are not one video."""
    boxes = {}
    for position, picture in enumerate(pictures):
        grey, scale = working_copy(picture)
        if faces := all_faces(grey):
            face = faces[int(np.argmax([prominence(grey, face) for face in faces]))]
            boxes[position] = Box(*(scale * value for value in face))
    return Track.of(boxes)
