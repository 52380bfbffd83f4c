"""The visits in uncut footage, and the frames of each that the method gets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .frame_policy import FramePolicy
from .searching import FoundTrack
from .sightings import Sightings

_LONGEST_ABSENCE = 1.5
"""In seconds. It is under the gap that parts two appearances, since not every frame is searched."""


def visits(
    tracks: Sequence[FoundTrack], searched: NDArray[np.int64], times: NDArray[np.float64]
) -> Iterator[FoundTrack]:
    """The tracks, cut where the face was away or the recording paused. A tracker knows no clock."""
    usual = np.median(np.diff(times))
    for track in tracks:
        positions = track.sightings.numbers
        skipped = searched[searched.searchsorted(positions[:-1]) + 1] - positions[:-1]
        absences = np.diff(times[positions]) - usual * skipped
        for start, stop in pairwise([0, *(np.flatnonzero(absences > _LONGEST_ABSENCE) + 1), len(positions)]):
            yield replace(track, sightings=track.sightings.only(slice(start, stop)))


def kept_of_visit(seen: Sightings, searched: NDArray[np.int64], policy: FramePolicy) -> tuple[Sightings, int]:
    """The policy's frames after some opening ones, and the number of those.

    A spread starts the later the longer the visit is. The opening frames, at doubling steps, show how soon
    the person could have been named.
    """
    if policy.kind == "best":  # It chooses later, among the frames in which the face was sought.
        return seen, 0
    if policy.kind != "spread":
        placed = seen.filled_in(searched)
        return placed.only(list(policy.choose(placed.numbers.tolist()))), 0
    # A short track has no need of frames so close together that the detector skipped them.
    chosen = policy.choose(seen.numbers.tolist())
    opening = [2**power - 1 for power in range(chosen[0].bit_length())]
    return seen.only([*opening, *chosen]), len(opening)
