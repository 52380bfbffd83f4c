"""Linking detections from frame to frame by the overlap of their boxes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Annotated

import numpy as np
import scipy
from pydantic import Field

from bench import Detection, Detector, Frame, Track, Tracker, register

from .following.appearance import is_cut, small_grey

_BATCH = 8


@register("overlap")
@dataclass(eq=False, kw_only=True)
class Overlap(Tracker):
    """Link detections whose boxes overlap, and fill in the frames between them. A track ends at a cut.

    Args:
        iou: The least intersection over union of a face's last box and its next.
        patience: How many times in a row the detector may miss a face before its track ends.
    """

    iou: Annotated[float, Field(gt=0, lt=1)] = 0.3
    patience: Annotated[int, Field(ge=0, le=1000)] = 5

    def track(self, frames: Iterable[Frame], detector: Detector, every: int) -> list[Track]:
        tracks: list[dict[int, Detection]] = []
        live: list[dict[int, Detection]] = []
        for position, follows_cut, faces in _detections(frames, detector, every):
            oldest = position - (self.patience + 1) * every
            live = [] if follows_cut else [track for track in live if next(reversed(track)) >= oldest]
            latest = [next(reversed(track.values())) for track in live]
            overlaps = np.array([[_iou(old, new) for new in faces] for old in latest])
            overlaps = np.where(overlaps >= self.iou, overlaps, 0).reshape(len(live), len(faces))
            rows, columns = scipy.optimize.linear_sum_assignment(overlaps, maximize=True)
            owners = {
                column: live[row] for row, column in zip(rows, columns, strict=True) if overlaps[row, column]
            }
            for column, face in enumerate(faces):
                if column in owners:
                    owners[column][position] = face
                else:
                    tracks.append({position: face})
                    live.append(tracks[-1])
        return [Track(_filled_in(track, every)) for track in tracks]


def _detections(
    frames: Iterable[Frame], detector: Detector, every: int
) -> Iterator[tuple[int, bool, list[Detection]]]:
    """For each frame that is searched: its position, whether a cut came since the last, and its faces."""
    searched = _searched(frames, every)
    while batch := list(islice(searched, _BATCH)):
        found = detector.detect([frame for _, _, frame in batch])
        for (position, follows_cut, _), faces in zip(batch, found, strict=True):
            yield position, follows_cut, list(faces)


def _searched(frames: Iterable[Frame], every: int) -> Iterator[tuple[int, bool, Frame]]:
    """Every `every`th frame and the last, so that tracks reach the video's end."""
    before, skipped, follows_cut = None, None, False
    for position, frame in enumerate(frames):
        now = small_grey(frame)
        follows_cut |= before is not None and is_cut(before, now)
        before, skipped = now, (position, follows_cut, frame)
        if position % every == 0:
            yield skipped
            skipped, follows_cut = None, False
    if skipped:
        yield skipped


def _iou(a: Detection, b: Detection) -> float:
    width = min(a.left + a.width, b.left + b.width) - max(a.left, b.left)
    height = min(a.top + a.height, b.top + b.height) - max(a.top, b.top)
    shared = max(width, 0) * max(height, 0)
    return shared / (a.width * a.height + b.width * b.height - shared)


def _filled_in(track: dict[int, Detection], every: int) -> dict[int, Detection]:
    """With boxes for the frames that were not searched. Where the detector missed, there is a gap."""
    faces = dict(track)
    for (start, first), (end, second) in pairwise(track.items()):
        if end - start <= every:
            boxes = np.linspace(first[:4], second[:4], end - start + 1)
            faces |= {
                position: Detection(*boxes[position - start].tolist()) for position in range(start + 1, end)
            }
    return dict(sorted(faces.items()))
