"""Following one face through a video.

Every face in view is followed, so that a bystander has a track of their own and cannot take over another's.
The track with the most detections, weighted by size and nearness to the centre, is the clip's face, unless
the user has marked one.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

import cv2
import numpy as np

from bench import Frame
from bench.contracts.dataset import Detector
from bench.media.images import Box, Track

from .detection import (
    Finder,
    Grey,
    best_match,
    coincide,
    distance,
    look,
    prominence,
    sameness,
    working_copy,
)
from .face import ALIKE, MEMORY, SAME, STILL_SAME, Face

_SEARCH_EVERY = 10  # frames between searches of the whole picture, while a face is being followed
_MEMORY_PIXELS = 50_000_000
_MAX_LOST = 16
_NEW = 5  # frames in which a new face may turn out to be a lost one
_CUT = 0.5  # whole pictures that correlate less belong to different shots


class _Tracker:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self.live: list[Face] = []
        self.lost: list[Face] = []
        self._shot: deque[tuple[int, Grey]] = deque(maxlen=MEMORY)
        self._shot_start = 0

    def add(self, position: int, grey: Grey) -> None:
        if self._shot and _is_cut(self._shot[-1][1], grey):
            self.lost += self.live
            self.live = []
            self._shot.clear()
            self._shot_start = position
        followed = len(self.live)
        self._follow(position, grey)
        self._recall_marked(position, grey)
        held = sum(face.undetected == 0 for face in self.live)
        due = position % _SEARCH_EVERY == 0
        if due or not held or len(self.live) < followed:
            for box in self._finder.all_faces(grey, small=due):
                self._claim(position, grey, box)
        self.live = [self._reunite(position, grey, face) for face in self.live]
        self._shot.append((position, grey))
        if len(self._shot) * grey.size > _MEMORY_PIXELS:
            self._shot.popleft()
        self.lost = sorted(self.lost, key=lambda face: (not face.marked, -face.weight))[:_MAX_LOST]

    def mark(self, grey: Grey, box: Box) -> Face:
        """Start from the user's box in the first frame, or from the detector's box of the same face."""
        faces = [
            f for f in self._finder.all_faces(grey) if distance(f, box) < 0.3 and 0.5 < f.side / box.side < 2
        ]
        box = min(faces, key=lambda face: distance(face, box), default=box)
        first = look(grey, box)
        face = Face(self._finder, box, first, first, boxes={0: box}, album=[first], marked=True)
        self.live.append(face)
        self._shot.append((0, grey))
        return face

    def _recall_marked(self, position: int, grey: Grey) -> None:
        """Look for a lost marked face where it was last and first, since the detector may never offer it."""
        face = next((face for face in self.lost if face.marked), None)
        if face is None:
            return
        first = face.album[0]
        for place, known in ((face.box, face.seen), (face.box, first), (face.boxes[0], first)):
            box, likeness = best_match(grey, place, known, reach=3)
            clear = all(distance(box, other.box) > 0.75 for other in self.live)
            if clear and likeness >= ALIKE and sameness(grey, box, known) >= SAME:
                self.lost.remove(face)
                self.live.append(face)
                face.seen = known
                face.place(position, grey, box, False)
                return

    def _follow(self, position: int, grey: Grey) -> None:
        steps = [(face, step) for face in self.live if (step := face.step(grey))]
        kept: list[Face] = []
        # Of two tracks that meet on a face, keep the one that the detector backs, or fits better.
        for face, (box, _, detected) in sorted(steps, key=lambda item: (not item[1][2], -item[1][1])):
            if not any(coincide(box, other.box) for other in kept):
                face.place(position, grey, box, detected)
                kept.append(face)
        self.lost += [face for face in self.live if face not in kept]
        self.live = kept

    def _claim(self, position: int, grey: Grey, box: Box) -> None:
        """Give a detection to the face that it belongs to, or start a track."""
        if owners := [face for face in self.live if coincide(box, face.box)]:
            owner = min(owners, key=lambda face: distance(box, face.box))
            if owner.undetected:
                owner.place(position, grey, box, True)
            return
        face = self._backwards(grey, box)
        face.found = position
        face.place(position, grey, box, True)
        self.live.append(face)

    def _reunite(self, position: int, grey: Grey, new: Face) -> Face:
        """The lost face that a new one turns out to be, or else the new one."""
        # For a few frames, since a face comes back half hidden or blurred.
        if new.undetected or position - new.found >= _NEW:
            return new
        gone = (face for face in self.lost if max(face.boxes) < new.found)
        known = [(self._resemblance(face, position, grey, new.box), face) for face in gone]
        spare, face = max(known, key=lambda item: item[0], default=(-1.0, new))
        if spare < 0:
            return new
        self.lost.remove(face)
        face.boxes = new.boxes | face.boxes
        face.shown += new.shown
        face.certain = max(face.certain, new.certain)
        face.box, face.seen, face.latest, face.undetected = new.box, new.seen, new.latest, 0
        return face

    def _resemblance(self, face: Face, position: int, grey: Grey, box: Box) -> float:
        """By how much a detection looks enough like a lost face; less is asked where that was just now."""
        last = max(face.boxes)
        recent = last >= max(self._shot_start, position - MEMORY)
        in_place = recent and distance(box, face.box) < 0.75 and 0.7 < box.side / face.box.side < 1.4
        # It was turning away when lost, so its detail is out of date.
        if in_place and face.undetected and not face.marked:
            return best_match(grey, box, face.seen, reach=1.25)[1] - ALIKE
        fit = max(sameness(grey, box, known) for known in (face.seen, *face.album))
        return fit - (STILL_SAME if in_place else SAME)

    def _backwards(self, grey: Grey, box: Box) -> Face:
        """Follow a new detection back through the frames in which it was missed."""
        face = Face(self._finder, box, look(grey, box), look(grey, box))
        for position, earlier in reversed(self._shot):
            step = face.step(earlier)
            taken = (other.boxes[position] for other in self.live + self.lost if position in other.boxes)
            if step is None or any(coincide(step[0], other) for other in taken):
                break
            face.place(position, earlier, step[0], step[2])
        return face


def _is_cut(before: Grey, after: Grey) -> bool:
    if before.shape != after.shape:
        return True
    a, b = (cv2.resize(grey, (16, 12), interpolation=cv2.INTER_AREA) for grey in (before, after))
    return bool(cv2.matchTemplate(a, b, cv2.TM_CCOEFF_NORMED)[0, 0] < _CUT)


def follow_face(frames: Iterable[Frame], start: Box | None = None, detector: Detector | None = None) -> Track:
    """The boxes of the main face, or of the one at `start` in the first frame, by each frame's position.

    Only the last few frames are held in memory.
    """
    tracker, face, sizes = _Tracker(Finder(detector)), None, []
    for position, frame in enumerate(frames):
        grey, scale = working_copy(frame)
        sizes.append((scale, frame.shape[1], frame.shape[0]))
        if start and not position:
            face = tracker.mark(grey, Box(*(value / scale for value in start)))
        else:
            tracker.add(position, grey)
    face = face or _main(tracker.live + tracker.lost)
    if face is None:
        return Track.of({})
    track = Track.of({i: Box(*(sizes[i][0] * value for value in _steady(face.boxes, i))) for i in face.boxes})
    if start:  # keep the user's framing, which may be wider or higher than the detector's
        boxes = track.boxes
        boxes += (start - boxes[0]) * boxes[:, 2:] / boxes[0, 2]
        boxes[:, :2] = boxes[:, :2].clip(0, np.array(sizes)[track.numbers, 1:])
    return track


def _main(faces: list[Face]) -> Face | None:
    """The weightiest face, unless more prominent ones that are never in view together outweigh it.

    They may well be one person, whom cuts have split into several tracks.
    """
    if not faces:
        return None
    first, *others = sorted(faces, key=lambda face: -face.weight)
    rivals, taken = [], set(first.boxes)
    for face in others:
        if taken.isdisjoint(face.boxes) and face.weight / len(face.boxes) > first.weight / len(first.boxes):
            rivals.append(face)
            taken.update(face.boxes)
    return rivals[0] if sum(face.weight for face in rivals) > first.weight else first


def _steady(boxes: dict[int, Box], position: int) -> Box:
    """The mean over up to two frames on each side, since the detector's boxes jitter."""
    box = boxes[position]
    near = [box]
    for offset in (1, 2):
        pair = [boxes[i] for i in (position - offset, position + offset) if i in boxes]
        if len(pair) < 2 or not all(coincide(box, other) for other in pair):
            break
        near += pair
    return Box(*np.mean(near, axis=0).tolist())


def main_faces(pictures: Iterable[Frame], detector: Detector | None = None) -> Track:
    """The most prominent face of each picture, for pictures that are not one video."""
    boxes, finder = {}, Finder(detector)
    for position, picture in enumerate(pictures):
        grey, scale = working_copy(picture)
        if faces := finder.all_faces(grey):
            face = faces[int(np.argmax([prominence(grey, f) * finder.certainty(grey, f) for f in faces]))]
            boxes[position] = Box(*(scale * value for value in face))
    return Track.of(boxes)
