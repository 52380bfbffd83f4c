"""Following faces by their appearance, so that a face is kept where the detector misses it.

Every face in view gets a track, so that a bystander cannot take over another's.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from bench import Detection, Detector, FaceBox, Frame, Track, Tracker, register
from bench.contracts.detector import Picture

from .following.appearance import WorkingCopy, best_match, is_cut, likeness, similarity
from .following.face import ALIKE, SAME, STILL_SAME, Face
from .following.look import Look, least_resemblance

_SEARCH_EVERY, _FEWEST_BETWEEN_SEARCHES = 10, 3
"""Between searches of the whole picture, while a face is being followed: in the video's frames, and in those
that the tracker gets."""
_MEMORY_BYTES = 50_000_000
"""For the frames through which a new face is followed backwards. At least one search's worth is kept."""
_MOST_LOST = 16
"""How many lost faces may be known again."""
_NEW_FRAMES = 5
"""For so long, a new face may turn out to be a lost one."""


@register("appearance")
@dataclass(eq=False, kw_only=True)
class Appearance(Tracker):
    """Follow each face by how it looks, through missed detections. A track ends at a cut.

    Args:
        patience: For how many frames a face is followed without a detection, forwards and backwards.
    """

    patience: Annotated[int, Field(ge=1, le=1000)] = 75

    def track(self, frames: Iterable[Frame], detector: Detector, every: int) -> list[Track]:
        following = _Following(detector, every, self.patience)
        for position, frame in enumerate(frames):
            following.add(WorkingCopy.of(position, frame, detector.takes_grey), frame)
        return [following.track_of(face) for face in (*following.live, *following.lost, *following.ended)]

    def follow(self, frames: Iterable[Frame], detector: Detector, every: int, start: FaceBox) -> Track | None:
        following, marked = _Following(detector, every, self.patience), None
        for position, frame in enumerate(frames):
            copy = WorkingCopy.of(position, frame, detector.takes_grey)
            if marked is None:
                marked = following.mark(copy, FaceBox(*(value / copy.scale for value in start)))
            else:
                following.add(copy, frame)
        return None if marked is None else following.track_of(marked)

    def is_same_face(self, earlier: Sequence[Picture], later: Sequence[Picture], gap: int) -> bool:
        return any(likeness(np.pad(new, 3, "edge"), known) >= SAME for new in later for known in earlier)


class _Following:
    """The faces of one video so far. Only its last few frames are held."""

    def __init__(self, detector: Detector, every: int, patience: int) -> None:
        self._detector, self._every, self._patience = detector, every, max(1, patience // every)
        self._search_every = max(_FEWEST_BETWEEN_SEARCHES, _SEARCH_EVERY // every)
        self.live: list[Face] = []
        self.lost: list[Face] = []
        self.ended: list[Face] = []
        self._shot: deque[WorkingCopy] = deque(maxlen=max(self._patience, self._search_every))
        self._shot_start = 0
        self._scales: list[float] = []
        self._has_lost_one = False

    def add(self, frame: WorkingCopy, original: Frame) -> None:
        if self._shot and is_cut(self._shot[-1].grey, frame.grey):
            self.lost += self.live
            self.live = []
            self._shot.clear()
            self._shot_start = frame.position
        followed = len(self.live)
        self._follow(frame)
        self._recall_marked(frame)
        self._has_lost_one |= len(self.live) < followed
        for detection in self._search(frame):
            self._claim(frame, detection)
        if self._every > 1:
            self._take_looks(frame, original)
        self.live = [self._reunite(frame, face) for face in self.live]
        self._remember(frame)
        self.lost.sort(key=lambda face: (not face.is_marked, -face.weight))
        for face in self.lost[_MOST_LOST:]:
            face.looks = []
            self.ended.append(face)
        del self.lost[_MOST_LOST:]

    def mark(self, frame: WorkingCopy, box: FaceBox) -> Face:
        """Start from the user's box in the first frame, or from the detector's box of the same face."""
        (found,) = self._detector.detect([frame.for_detector])
        fitting = [
            face for face in found if face.box.distance(box) < 0.3 and 0.5 < face.box.side / box.side < 2
        ]
        if not fitting and self._detector.has_landmarks:
            fitting = list(self._detector.detect_near(frame.for_detector, box))
        detection = min(fitting, key=lambda face: face.box.distance(box), default=None)
        face = Face.at(frame.grey, detection.box if detection else box)
        face.boxes, face.appearance_templates, face.is_marked = {0: face.box}, [face.detected_template], True
        if detection:
            face.detections[0] = detection
        self.live.append(face)
        self._remember(frame)
        return face

    def track_of(self, face: Face) -> Track:
        """In the frames' own pixels."""
        faces = {}
        for position in sorted(face.boxes):
            detection = face.detections.get(position)
            evidence = (detection.confidence, detection.landmarks) if detection else ()
            box = _steadied(face.boxes, position) if self._every == 1 else face.boxes[position]
            faces[position] = Detection.around(box, *evidence).placed(self._scales[position])
        return Track(faces, face.weight, face.appearance_templates)

    def _remember(self, frame: WorkingCopy) -> None:
        self._scales.append(frame.scale)
        self._shot.append(frame)
        if len(self._shot) > _SEARCH_EVERY and len(self._shot) * frame.for_detector.size > _MEMORY_BYTES:
            self._shot.popleft()

    def _search(self, frame: WorkingCopy) -> Iterable[Detection]:
        """The whole picture: in full at intervals, and quickly whenever a face is missing."""
        is_one_missing = self._has_lost_one or all(face.frames_undetected for face in self.live)
        self._has_lost_one = False
        if frame.position % self._search_every == 0:
            return self._detector.detect([frame.for_detector])[0]
        return self._detector.detect_quickly(frame.for_detector) if is_one_missing else ()

    def _recall_marked(self, frame: WorkingCopy) -> None:
        """Look for a lost marked face where it was last and first, since the detector may never offer it."""
        face = next((face for face in self.lost if face.is_marked), None)
        if face is None:
            return
        first = face.appearance_templates[0]
        for place, template in (
            (face.box, face.detected_template),
            (face.box, first),
            (face.boxes[0], first),
        ):
            box, fit = best_match(frame.grey, place, template, reach=3)
            is_clear = all(box.distance(other.box) > 0.75 for other in self.live)
            if is_clear and fit >= ALIKE and similarity(frame.grey, box, template) >= SAME:
                self.lost.remove(face)
                self.live.append(face)
                face.detected_template = template
                face.place(frame, box, None)
                return

    def _follow(self, frame: WorkingCopy) -> None:
        detector = self._detector
        steps = [(face, step) for face in self.live if (step := face.step(frame, detector, self._patience))]
        kept: list[Face] = []
        # Of two tracks that meet on a face, keep the one that the detector backs, or that fits better.
        for face, step in sorted(steps, key=lambda pair: (pair[1].detection is None, -pair[1].fit)):
            if not any(step.box.coincides(other.box) for other in kept):
                face.place(frame, step.box, step.detection)
                kept.append(face)
        self.lost += [face for face in self.live if face not in kept]
        self.live = kept

    def _claim(self, frame: WorkingCopy, detection: Detection) -> None:
        """Give a detection to the face that it belongs to, or start a track."""
        box = detection.box
        if owners := [face for face in self.live if box.coincides(face.box)]:
            owner = min(owners, key=lambda face: box.distance(face.box))
            if owner.frames_undetected:
                owner.place(frame, box, detection)
            return
        face = self._followed_backwards(frame, box)
        face.first_detected = frame.position
        face.place(frame, box, detection)
        self.live.append(face)

    def _take_looks(self, frame: WorkingCopy, original: Frame) -> None:
        """Over several frames a head may turn too far for its template, but its colours stay."""
        for face in self.live:
            if not face.frames_undetected:
                box = FaceBox(*(value * frame.scale for value in face.box))
                face.looks = [*face.looks[-1:], Look.of(original, box)]

    def _reunite(self, frame: WorkingCopy, new: Face) -> Face:
        """The lost face that a new one turns out to be, or else the new one."""
        # For a few frames, since a face comes back half hidden or blurred.
        if new.frames_undetected or frame.position - new.first_detected >= _NEW_FRAMES:
            return new
        gone = (face for face in self.lost if max(face.boxes) < new.first_detected)
        margins = [(self._resemblance(face, frame, new), face) for face in gone]
        margin, face = max(margins, key=lambda pair: pair[0], default=(-1.0, new))
        if margin < 0:
            return new
        self.lost.remove(face)
        face.continue_as(new)
        return face

    def _resemblance(self, face: Face, frame: WorkingCopy, new: Face) -> float:
        """By how much a new face looks enough like a lost face; less is asked where that was just now."""
        box, gap = new.box, frame.position - max(face.boxes)
        is_recent = gap <= self._patience and max(face.boxes) >= self._shot_start
        in_place = is_recent and box.distance(face.box) < 0.75 and 0.7 < box.side / face.box.side < 1.4
        if is_recent and face.looks and new.looks and gap <= _NEW_FRAMES:
            least = least_resemblance(face.box, box, gap * self._every, in_place)
            if least and (margin := max(map(new.looks[-1].resemblance, face.looks)) - least) >= 0:
                return margin
        # It was turning away when it was lost, so its detail is out of date.
        if in_place and face.frames_undetected and not face.is_marked:
            return best_match(frame.grey, box, face.detected_template, reach=1.25)[1] - ALIKE
        templates = (face.detected_template, *face.appearance_templates)
        best = max(similarity(frame.grey, box, template) for template in templates)
        return best - (STILL_SAME if in_place else SAME)

    def _followed_backwards(self, frame: WorkingCopy, box: FaceBox) -> Face:
        """Follow a new detection back through the frames in which it was missed."""
        face = Face.at(frame.grey, box)
        for earlier in reversed(self._shot):
            step = face.step(earlier, self._detector, self._patience)
            taken = (other.boxes.get(earlier.position) for other in (*self.live, *self.lost))
            if step is None or any(step.box.coincides(other) for other in taken if other):
                break
            face.place(earlier, step.box, step.detection)
        return face


def _steadied(boxes: dict[int, FaceBox], position: int) -> FaceBox:
    """The mean over up to two frames on each side, since the detector's boxes jitter."""
    box = boxes[position]
    near = [box]
    for offset in (1, 2):
        pair = [boxes[i] for i in (position - offset, position + offset) if i in boxes]
        if len(pair) < 2 or not all(map(box.coincides, pair)):
            break
        near += pair
    return FaceBox(*np.mean(near, axis=0).tolist())
