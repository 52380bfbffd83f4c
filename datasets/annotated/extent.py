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
    """The true length is at most so many times as great."""

    @classmethod
    def of(cls, recording: Recording) -> Extent:
        return cls(len(recording.times) - 1, float(recording.times[-1]), recording.width, recording.height)

    @classmethod
    def stated(cls, footage: Footage, frame_rate: float | None) -> Extent:
        """From its container and its first frame."""
        count = sum(segment.length for segment in footage.segments())
        with closing(footage.lazy_frames()) as frames:
            first = next(frames, None)
            if first is None:
                raise InputError(f"{footage}: holds no frame that can be decoded")
            height, width = first.picture().shape[:2]
        by_rate = count / frame_rate if frame_rate else 0.0
        if not isinstance(footage, Video):
            return cls(count, by_rate, width, height)
        with opened(footage.path) as (container, _, _):
            is_counted = container.format.name.split(",")[0] in _COUNTED
            seconds = container.duration / 1e6 if is_counted and container.duration else math.inf
        return cls(count, max(seconds, by_rate), width, height, 1.0 if is_counted else _SLACK)


def has_clock(footage: Footage) -> bool:
    """False if it is plain without decoding that its frames have no time stamps."""
    if not isinstance(footage, Video):
        return False
    with opened(footage.path) as (container, _, _):
        return container.format.name not in BARE_STREAMS
