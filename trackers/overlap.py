"""Linking detections from frame to frame by the overlap of their boxes, while they look alike."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated

import numpy as np
import scipy
from numpy.typing import NDArray
from pydantic import Field

from bench import Detection, Detector, Frame, Track, Tracker, register
from bench.contracts.detector import overlaps

from .following.appearance import is_cut
from .following.look import Look, least_resemblance

_BATCH = 8
_OVERLAP_WEIGHT = 0.3
"""Beside resemblance, where several faces could continue a track."""


@dataclass
class _Trail:
    faces: dict[int, Detection] = field(default_factory=dict)
    looks: deque[Look] = field(default_factory=lambda: deque(maxlen=2))
    """The last two, since one may be blurred or half hidden."""

    @property
    def end(self) -> int:
        return next(reversed(self.faces))


@register("overlap")
@dataclass(eq=False, kw_only=True)
class Overlap(Tracker):
    """Link detections that overlap and look alike. A track ends at a cut, and where the face changes.

    Args:
        iou: The least intersection over union of a face's last box and its next. With less, it must look
            more alike, and be within a walker's reach.
        patience: How many times in a row the detector may miss a face before its track ends.
        sure: The least confidence of a face that is detected only once.
    """

    iou: Annotated[float, Field(gt=0, lt=1)] = 0.3
    patience: Annotated[int, Field(ge=0, le=1000)] = 5
    sure: Annotated[float, Field(ge=0, le=1)] = 0.8

    def track(self, frames: Iterable[Frame], detector: Detector, every: int) -> list[Track]:
        tracks: list[dict[int, Detection]] = []
        live: list[_Trail] = []
        before, position = None, 0
        for position, (frame, faces) in enumerate(_detections(frames, detector)):
            oldest = position - self.patience - 1
            follows_cut, before = before is not None and is_cut(before, frame), frame
            live = [] if follows_cut else [trail for trail in live if trail.end >= oldest]
            looks = [Look.of(frame, face.box) for face in faces]
            fits = self._fits(live, faces, looks, [(position - trail.end) * every for trail in live])
            rows, columns = scipy.optimize.linear_sum_assignment(fits, maximize=True)
            owners = {c: live[row] for row, c in zip(rows, columns, strict=True) if fits[row, c]}
            for column, (face, look) in enumerate(zip(faces, looks, strict=True)):
                if (trail := owners.get(column)) is None:
                    live.append(trail := _Trail())
                    tracks.append(trail.faces)
                trail.faces[position] = face
                trail.looks.append(look)
        # In a video of one frame, nothing could have been seen twice.
        return [Track(track) for track in tracks if position == 0 or self._is_confirmed(track)]

    def _fits(
        self, trails: Sequence[_Trail], faces: Sequence[Detection], looks: Sequence[Look], gaps: Sequence[int]
    ) -> NDArray[np.float64]:
        """How well each face continues each trail, whose end is so many frames ago. 0 if it cannot."""
        fits = np.zeros((len(trails), len(faces)))
        if not fits.size:
            return fits
        latest, boxes = [trail.faces[trail.end] for trail in trails], [face.box for face in faces]
        shared = overlaps([[face[:4]] for face in latest], [face[:4] for face in faces]).tolist()
        for row, trail in enumerate(trails):
            last = latest[row].box
            for column, overlap in enumerate(shared[row]):
                least = least_resemblance(last, boxes[column], gaps[row], is_in_place=overlap >= self.iou)
                if least and (resemblance := max(map(looks[column].resemblance, trail.looks))) >= least:
                    # Less a half, so that two poor links do not outweigh a good one.
                    fits[row, column] = resemblance - 0.5 + _OVERLAP_WEIGHT * overlap
        return fits

    def _is_confirmed(self, track: dict[int, Detection]) -> bool:
        return len(track) > 1 or any((face.confidence or 0) >= self.sure for face in track.values())


def _detections(frames: Iterable[Frame], detector: Detector) -> Iterator[tuple[Frame, Sequence[Detection]]]:
    waiting = iter(frames)
    while batch := list(islice(waiting, _BATCH)):
        yield from zip(batch, detector.detect(batch), strict=True)
