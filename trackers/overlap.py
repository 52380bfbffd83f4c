"""Linking detections from frame to frame by the overlap of their boxes, while they look alike."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, NamedTuple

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


class _End(NamedTuple):
    face: Detection
    thumbnails: list[Frame]


class _Ends(NamedTuple):
    """Those of a track's ends that may go on in the segment before or after. A cut rules that out."""

    first: _End | None
    last: _End | None
    every: int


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
        firsts: dict[int, _End] = {}
        before, position, has_been_cut = None, 0, False
        for position, (frame, faces) in enumerate(_detections(frames, detector)):
            oldest = position - self.patience - 1
            follows_cut, before = before is not None and is_cut(before, frame), frame
            has_been_cut |= follows_cut
            live = [] if follows_cut else [trail for trail in live if trail.end >= oldest]
            looks = [Look.of(frame, face.box) for face in faces]
            fits = self._fits(live, faces, looks, [(position - trail.end) * every for trail in live])
            rows, columns = scipy.optimize.linear_sum_assignment(fits, maximize=True)
            owners = {c: live[row] for row, c in zip(rows, columns, strict=True) if fits[row, c]}
            for column, (face, look) in enumerate(zip(faces, looks, strict=True)):
                if (trail := owners.get(column)) is None:
                    live.append(trail := _Trail())
                    tracks.append(trail.faces)
                    if position <= self.patience and not has_been_cut:
                        firsts[id(trail.faces)] = _End(face, [look.thumbnail])
                trail.faces[position] = face
                trail.looks.append(look)
        lasts = {id(t.faces): _End(t.faces[t.end], [look.thumbnail for look in t.looks]) for t in live}
        found = []
        for track in tracks:
            # In a video of one frame, nothing could have been seen twice.
            if position == 0 or self._is_confirmed(track):
                ends = _Ends(firsts.get(id(track)), lasts.get(id(track)), every)
                found.append(Track(track, appearance=ends if ends.first or ends.last else None))
        return found

    def is_same_face(self, earlier: _Ends, later: _Ends, gap: int) -> bool:
        if not (earlier.last and later.first) or gap > (self.patience + 1) * later.every:
            return False
        trail = _Trail({0: earlier.last.face}, deque(map(Look.of_thumbnail, earlier.last.thumbnails)))
        look = Look.of_thumbnail(later.first.thumbnails[0])
        return bool(self._fits([trail], [later.first.face], [look], [gap])[0, 0])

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
