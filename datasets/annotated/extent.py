"""How long and how large a piece of footage is."""

from __future__ import annotations

import math
from contextlib import closing
from typing import NamedTuple

from bench import InputError
from bench.contracts.surveillance import Recording
from bench.media.footage import Footage, Video
from bench.media.timeline import BARE_STREAMS
from bench.media.video import opened

_COUNTED = ("mov", "matroska")
"""Containers in which a packet holds one frame at most."""
_SLACK = 1.05


class Extent(NamedTuple):
    frames: int
    seconds: float
    width: int
    height: int
    slack: float = 1.0
    """It has at most so many times as many frames. If it is not decoded yet, `seconds` is an upper bound."""

    @classmethod
    def of(cls, recording: Recording) -> Extent:
        return cls(len(recording.times) - 1, float(recording.times[-1]), recording.width, recording.height)


def stated_extent(footage: Footage, frame_rate: float | None) -> Extent | None:
    """From its container and its first frame; `None` if it plainly needs a frame rate, and has none."""
    count = sum(segment.length for segment in footage.segments())
    with closing(footage.lazy_frames()) as frames:
        first = next(frames, None)
        if first is None:
            raise InputError(f"{footage}: holds no frame that can be decoded")
        height, width = first.picture().shape[:2]
    if not isinstance(footage, Video):
        return Extent(count, count / frame_rate, width, height) if frame_rate else None
    with opened(footage.path) as (container, _, _):
        kind, microseconds = container.format.name, container.duration
    if kind in BARE_STREAMS:
        return Extent(count, _SLACK * count / frame_rate, width, height, _SLACK) if frame_rate else None
    if kind.split(",")[0] not in _COUNTED:
        return Extent(count, math.inf, width, height, _SLACK)
    seconds = microseconds / 1e6 if microseconds else math.inf
    return Extent(count, max(seconds, count / frame_rate if frame_rate else 0), width, height)
