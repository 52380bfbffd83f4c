"""Splitting long footage into segments, which can be searched side by side."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .timeline import BARE_STREAMS, KeyFrame
from .video import frames_from, opened

_SHORTEST, _SHORTEST_LAST = 400, 100
_MOST_SEGMENTS = 512
"""Each opens the file anew, which takes the longer the longer the video is."""


class Segment(NamedTuple):
    length: int
    """About how many frames it has."""
    start: KeyFrame | None = None
    """`None` for the beginning. Its number is as rough as `length`."""
    end: int | None = None
    """The tick of the next segment's first frame."""


@dataclass(frozen=True)
class VideoIndex:
    """What a video's packets tell without being decoded."""

    kind: str
    """FFmpeg's name for the container."""
    tick_seconds: float
    segments: Sequence[Segment]
    rate: float | None
    """Frames a second, by the median step of its time stamps."""


def split(count: int, keys: Sequence[KeyFrame]) -> list[Segment]:
    """It depends on the footage alone, so that results do not depend on the number of cores."""
    shortest, starts = max(_SHORTEST, count // _MOST_SEGMENTS), list[KeyFrame]()
    for key in keys:
        if (starts[-1].number if starts else 0) + shortest <= key.number <= count - _SHORTEST_LAST:
            starts.append(key)
    return [
        Segment((end.number if end else count) - (start.number if start else 0), start, end and end.tick)
        for start, end in pairwise([None, *starts, None])
    ]


def read_index(path: Path) -> VideoIndex:
    import av

    count, keys, latest, is_in_order = 0, list[KeyFrame](), None, True
    ticks = array("q")
    with opened(path) as (container, stream, _):
        kind, tick_seconds = container.format.name, float(stream.time_base or 0)
        with suppress(av.FFmpegError):  # Decoding will say what is wrong.
            for packet in container.demux(stream):
                if not packet.size or packet.is_discard:
                    continue
                if packet.pts is None:
                    is_in_order = False
                elif packet.is_keyframe:
                    is_in_order &= latest is None or packet.pts > latest
                    keys.append(KeyFrame(count, packet.pts))
                else:  # A frame may play just before the key frame that it follows, but not before two.
                    is_in_order &= len(keys) < 2 or packet.pts > keys[-2].tick
                latest = packet.pts if latest is None else max(latest, packet.pts or 0)
                count += 1
                if packet.pts is not None:
                    ticks.append(packet.pts)
        if kind in BARE_STREAMS or (kind == "avi" and stream.codec_context.has_b_frames):
            is_in_order = False
    segments = split(count, keys if is_in_order else ())
    if len(segments) > 1 and not _can_start_at(path, segments[1].start):
        segments = split(count, ())
    has_clock = len(ticks) == count > 1 and kind not in BARE_STREAMS
    step = float(np.median(np.diff(np.sort(ticks)))) * tick_seconds if has_clock else 0
    return VideoIndex(kind, tick_seconds, segments, 1 / step if step else None)


def _can_start_at(path: Path, key: KeyFrame | None) -> bool:
    """Not in an interlaced video, whose frames each need the one before."""
    with closing(frames_from(path, key)) as frames:
        first = next(frames, None)
    return first is not None and not first.stamp.is_interlaced
