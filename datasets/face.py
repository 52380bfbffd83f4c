"""One face on its way through a video, and its step from a frame to the next."""

from __future__ import annotations

from dataclasses import dataclass, field

from bench.media.images import Box

from .detection import Finder, Grey, best_match, distance, look, prominence, sameness

MEMORY = 75  # frames through which a new face is followed backwards, and a face is followed undetected
# Correlations of thumbnails: enough to go on with, and so high that nothing can have happened.
ALIKE = 0.6
_STEADY = 0.9
# Their `sameness`: enough for a face that was just there, and to know a lost face anywhere.
STILL_SAME = 0.68
SAME = 0.75


@dataclass(eq=False)
class Face:
    finder: Finder
    box: Box
    seen: Grey
    """How it looked when last detected. Matching against this, and not the last frame, cannot drift."""
    latest: Grey
    found: int = 0
    """The frame in which the detector first offered it."""
    undetected: int = 0
    shown: float = 0.0
    """Its prominence, summed over its detections."""
    certain: float = 0.0
    """By its best detection, since a real face also has doubtful moments."""
    boxes: dict[int, Box] = field(default_factory=dict)
    album: list[Grey] = field(default_factory=list)
    """Its first look and some recent ones, to know it again by. The very last is often half hidden."""
    marked: bool = False
    """By the user. Such a face is followed without the detector's say."""

    @property
    def weight(self) -> float:
        return self.shown * self.certain

    def step(self, grey: Grey) -> tuple[Box, float, bool] | None:
        """Its box in a neighbouring frame, how well that fits, and whether the detector agrees."""
        moved, likeness = best_match(grey, self.box, self.latest, reach=2)
        # A cut between like scenes puts another face in the same place.
        if likeness < ALIKE or (likeness < _STEADY and sameness(grey, moved, self.latest) < STILL_SAME):
            return None
        near = [face for face in self.finder.faces_near(grey, moved) if distance(face, moved) < 0.25]
        if near:
            box = min(near, key=lambda face: distance(face, moved))
            return box, likeness - distance(box, moved), True
        if not self.marked:
            moved, held = best_match(grey, moved, self.seen, reach=1.5)
            return (moved, likeness, False) if held >= ALIKE and self.undetected < MEMORY else None
        sizes = (moved._replace(side=moved.side * zoom) for zoom in (1, 0.96, 1.04))
        fits = (best_match(grey, box, self.seen, reach=1.5) for box in sizes)
        moved, held = max(fits, key=lambda fit: fit[1])
        # It is turning, and no detection will come to renew its look.
        if ALIKE <= held < 0.8 and likeness >= _STEADY:
            self.seen = look(grey, moved)
        return (moved, likeness, False) if held >= ALIKE else None

    def place(self, number: int, grey: Grey, box: Box, detected: bool) -> None:
        self.box = self.boxes[number] = box
        self.latest = look(grey, box)
        self.undetected = 0 if detected else self.undetected + 1
        if detected:
            self.seen = self.latest
            if not self.album or number % 10 == 0:
                self.album = [*self.album[:1], *self.album[1:][-6:], self.seen]
            self.shown += prominence(grey, box)
            if self.certain < 1:
                self.certain = max(self.certain, self.finder.certainty(grey, box))
