"""Linking detections from frame to frame by the overlap of their boxes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

import numpy as np
import scipy
from pydantic import Field

from bench import Detection, Detector, Frame, Track, Tracker, register
from bench.contracts.detector import overlaps

from .following.appearance import is_cut, small_grey

_BATCH = 8


@register("overlap")
@dataclass(eq=False, kw_only=True)
class Overlap(Tracker):
    """Link detections whose boxes overlap. A track ends at a cut.

    Args:
        iou: The least intersection over union of a face's last box and its next.
        patience: How many times in a row the detector may miss a face before its track ends.
    """

    iou: Annotated[float, Field(gt=0, lt=1)] = 0.3
    patience: Annotated[int, Field(ge=0, le=1000)] = 5

    def track(self, frames: Iterable[Frame], detector: Detector, every: int) -> list[Track]:
        tracks: list[dict[int, Detection]] = []
        live: list[dict[int, Detection]] = []
        before = None
        for position, (frame, faces) in enumerate(_detections(frames, detector)):
            now, oldest = small_grey(frame), position - self.patience - 1
            follows_cut, before = before is not None and is_cut(before, now), now
            live = [] if follows_cut else [track for track in live if next(reversed(track)) >= oldest]
            latest = np.reshape([next(reversed(track.values()))[:4] for track in live], (-1, 1, 4))
            shared = overlaps(latest, np.reshape([face[:4] for face in faces], (-1, 4)))
            shared[shared < self.iou] = 0
            rows, columns = scipy.optimize.linear_sum_assignment(shared, maximize=True)
            owners = {c: live[row] for row, c in zip(rows, columns, strict=True) if shared[row, c]}
            for column, face in enumerate(faces):
                if column in owners:
                    owners[column][position] = face
                else:
                    tracks.append({position: face})
                    live.append(tracks[-1])
        return [Track(track) for track in tracks]


def _detections(frames: Iterable[Frame], detector: Detector) -> Iterator[tuple[Frame, Sequence[Detection]]]:
    waiting = iter(frames)
    while batch := list(islice(waiting, _BATCH)):
        yield from zip(batch, detector.detect(batch), strict=True)
