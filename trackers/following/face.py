"""One face on its way through a video, and its step from a frame to the next."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from bench import Detection, Detector, FaceBox
from bench.contracts.detector import Picture

from .appearance import WorkingCopy, best_match, similarity, template_of
from .look import Look

# Correlations with a template: enough to go on with, and so high that nothing can have happened.
ALIKE, _STEADY = 0.6, 0.9
# Similarities: enough for a face that was just there, and enough to know a lost face anywhere.
STILL_SAME, SAME = 0.68, 0.75


class Step(NamedTuple):
    box: FaceBox
    fit: float
    detection: Detection | None
    """The detector's, if it agrees."""


@dataclass(eq=False)
class Face:
    box: FaceBox
    detected_template: Picture
    """How it looked when last detected. Matching against this, and not the last frame, cannot drift."""
    latest_template: Picture
    first_detected: int = 0
    """The frame in which the detector first offered it."""
    frames_undetected: int = 0
    total_prominence: float = 0.0
    max_confidence: float = 0.0
    boxes: dict[int, FaceBox] = field(default_factory=dict)
    detections: dict[int, Detection] = field(default_factory=dict)
    appearance_templates: list[Picture] = field(default_factory=list)
    """Its first look and some recent ones, to know it again by. The very last is often half hidden."""
    looks: list[Look] = field(default_factory=list)
    """At its last two detections, where frames are left out."""
    is_marked: bool = False
    """By the user. Such a face is followed without the detector's say."""

    @classmethod
    def at(cls, grey: Picture, box: FaceBox) -> Face:
        template = template_of(grey, box)
        return cls(box, template, template)

    @property
    def weight(self) -> float:
        """By its best detection, since a real face also has doubtful moments."""
        return self.total_prominence * self.max_confidence**3

    def step(self, frame: WorkingCopy, detector: Detector, patience: int) -> Step | None:
        """Where it is in a neighbouring frame. It is given up after `patience` frames without a detection."""
        grey = frame.grey
        moved, fit = best_match(grey, self.box, self.latest_template, reach=2)
        # A cut between like scenes puts another face in the same place.
        if fit < ALIKE or (fit < _STEADY and similarity(grey, moved, self.latest_template) < STILL_SAME):
            return None
        near = detector.detect_near(frame.for_detector, moved)
        near = [face for face in near if face.box.coincides(moved)]
        nearest = min(near, key=lambda face: face.box.distance(moved), default=None)
        if nearest is not None and nearest.box.distance(moved) < 0.25:
            return Step(nearest.box, fit - nearest.box.distance(moved), nearest)
        if not self.is_marked:
            moved, held = best_match(grey, moved, self.detected_template, reach=1.5)
            return Step(moved, fit, None) if held >= ALIKE and self.frames_undetected < patience else None
        sizes = (moved._replace(side=moved.side * zoom) for zoom in (1, 0.96, 1.04))
        matches = (best_match(grey, box, self.detected_template, reach=1.5) for box in sizes)
        moved, held = max(matches, key=lambda match: match[1])
        # It is turning, and no detection will come to renew its template.
        if ALIKE <= held < 0.8 and fit >= _STEADY:
            self.detected_template = template_of(grey, moved)
        return Step(moved, fit, None) if held >= ALIKE else None

    def place(self, frame: WorkingCopy, box: FaceBox, detection: Detection | None) -> None:
        self.box = self.boxes[frame.position] = box
        self.latest_template = template_of(frame.grey, box)
        if detection is None:
            self.frames_undetected += 1
            return
        self.frames_undetected = 0
        self.detections[frame.position] = detection
        self.detected_template, templates = self.latest_template, self.appearance_templates
        if not templates or frame.position % 10 == 0:
            self.appearance_templates = [*templates[:1], *templates[1:][-6:], self.detected_template]
        self.total_prominence += box.prominence(frame.grey.shape)
        self.max_confidence = max(self.max_confidence, detection.confidence or 0)

    def continue_as(self, new: Face) -> None:
        """Take over a newer track, which has turned out to be of this face."""
        self.detections |= {
            position: face for position, face in new.detections.items() if position not in self.boxes
        }
        self.boxes = new.boxes | self.boxes
        self.total_prominence += new.total_prominence
        self.max_confidence = max(self.max_confidence, new.max_confidence)
        self.box, self.frames_undetected = new.box, 0
        self.looks = [*self.looks, *new.looks][-2:]
        self.detected_template, self.latest_template = new.detected_template, new.latest_template
