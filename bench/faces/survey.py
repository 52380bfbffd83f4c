"""The faces of a whole piece of footage, from the searches of its segments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..cache import memo_each
from ..media.footage import Footage
from ..media.segments import Segment
from ..media.timeline import Timeline
from ..parallel import map_clips
from ..progress import expect_frames
from .degrading import Change
from .finder import Finder
from .frame_policy import FramePolicy
from .joining import joined_tracks
from .recordings import Look, look_through
from .searching import FoundTrack, Search, Searched, is_taken_whole, searched
from .sightings import Sightings

_STILLS_AT_ONCE = 32
_LONGEST_IN_A_CROWD = 4
"""Frames between two searches. Over more, the tracks of people who walk fall apart."""


@dataclass(frozen=True)
class Survey:
    numbers: Sequence[int]
    """Of all the frames."""
    searched: NDArray[np.int64]
    """The positions of those that the detector looked at."""
    tracks: Sequence[FoundTrack]
    shape: tuple[int, ...]
    timeline: Timeline
    look: Look | None
    """For telling scenes. It does not depend on the detector, so that all runs draw the same trials."""

    def numbers_at(self, positions: NDArray[np.int64]) -> NDArray[np.int64]:
        if isinstance(self.numbers, range):
            return positions + self.numbers.start
        return np.array([self.numbers[position] for position in positions.tolist()], np.int64)


def searches(
    footage: Footage,
    finder: Finder,
    policy: FramePolicy,
    change: Change | None = None,
    needs_look: bool = False,
    is_compared: bool = True,
) -> list[Search]:
    """One for each segment that can be searched apart."""
    segments, is_whole = footage.segments(), is_taken_whole(footage, finder)
    length = sum(segment.length for segment in segments)
    every = finder.detect_every or _usual_interval(footage, finder, policy, length)
    if footage.box or (len(segments) > 1 and not footage.is_continuous):
        segments = [Segment(length)]
    if is_whole or (every > 1 and not footage.is_continuous):
        every = 1
    looked_at = {0, len(segments) // 2, len(segments) - 1} if needs_look else set()
    # Faces also decide which of a video's frames stand for it, and so which are its copies.
    with_faces = is_compared or length > 1
    return [
        Search(footage, segment, finder, every, change, i in looked_at, i in looked_at and with_faces)
        for i, segment in enumerate(segments)
    ]


def _usual_interval(footage: Footage, finder: Finder, policy: FramePolicy, length: int) -> int:
    if footage.box:
        return 1
    if finder.per_second is None:
        return policy.search_interval(length)
    rate = footage.usual_rate() or math.inf
    return int(np.clip(rate / finder.per_second + 0.01, 1, _LONGEST_IN_A_CROWD))


def search_all(searches: Sequence[Search]) -> list[Searched]:
    """On every core or worker. The cache keeps each segment, so a killed run goes on where it was."""
    stills = all(search.segment.length == 1 for search in searches)
    size = _STILLS_AT_ONCE if stills else 1
    batches = [searches[start : start + size] for start in range(0, len(searches), size)]
    return list(chain(*map_clips(_from_cache, batches)))


def _from_cache(searches: Sequence[Search]) -> list[Searched]:
    expect_frames(-sum(search.segment.length for search in searches))
    return memo_each(searched_anew, searches)


def searched_anew(searches: Sequence[Search]) -> list[Searched]:
    expect_frames(sum(search.segment.length for search in searches))
    return list(map(searched, searches))


def survey(footage: Footage, finder: Finder, segments: Sequence[Searched]) -> Survey:
    starts = np.cumsum([0, *(len(segment.stamps) for segment in segments)])
    positions = [segment.positions + start for segment, start in zip(segments, starts, strict=False)]
    tracks = joined_tracks(segments, finder.tracker)
    if is_taken_whole(footage, finder) and len(tracks) > 1:  # Blank frames have parted them.
        tracks = [replace(tracks[0], sightings=Sightings.joined([track.sightings for track in tracks]))]
    looks = [segment.look for segment in segments if segment.look]
    return Survey(
        footage.numbers(int(starts[-1])),
        np.unique(np.concatenate(positions)),
        tracks,
        segments[0].shape,
        footage.timeline([segment.stamps for segment in segments]),
        look_through(looks) if looks else None,
    )
