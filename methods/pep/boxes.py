"""Boxes around 16 sketches. What is far from a box is far from every sketch in it.

They are drawn in the first entries of the coarse sketches, as pairs of integers small enough to be squared.
"""

from typing import Any

import numpy as np

from bench import simd, wholes
from bench.simd import fill16, inline, kernel, load16, repeat16, store

from ..common.arrays import Floats, Indices
from .sketch import LANES, Shortened

PAIRS = 6
"""A corner has this many pairs of entries. A box is its low corner and then its high one."""
SHRINK = 8
"""The unit of a corner's entries, in that of the parts' sketches."""
_LIMIT, _MARGIN = 2**15 // SHRINK, 4


def boxes_around(sketches: Shortened, members: Indices, parts_unit: float) -> Floats:
    """A box for each row of `members`. It is a little wide, to cover rounding."""
    scale = sketches.unit / (SHRINK * parts_unit)
    return np.asarray(_boxes(sketches.coarse.view(np.int16), members, scale).view(np.float32))


def corners(parts: Shortened) -> Floats:
    """The parts as points among the boxes."""
    return (parts.coarse.view(np.int16)[:, : 2 * PAIRS] // SHRINK).view(np.float32)


@kernel
def _boxes(entries: Any, members: Indices, scale: float) -> Any:
    boxes = np.empty((len(members), 4 * PAIRS), np.int16)
    for box in range(len(members)):
        for d in range(2 * PAIRS):
            low = high = entries[members[box, 0], d]
            for slot in range(1, LANES):
                value = entries[np.uint64(members[box, slot]), d]
                low, high = min(low, value), max(high, value)
            # No part lies beyond the limit, so a box that is cut back to it only comes nearer.
            boxes[box, d] = min(max((low - 1) * scale - _MARGIN, -_LIMIT), _LIMIT)
            boxes[box, 2 * PAIRS + d] = min(max((high + 1) * scale + _MARGIN, -_LIMIT), _LIMIT)
    return boxes


@inline
def _gaps(others: Floats, lows: int, highs: int, boxes: Floats, box: int) -> Any:
    """The squared distances to one box from 16 others, whose corners start at `lows` and at `highs`."""
    total = fill16(0)
    for d in range(PAIRS):
        low, high = repeat16(boxes, 2 * box * PAIRS + d), repeat16(boxes, (2 * box + 1) * PAIRS + d)
        gap = wholes.pair_gaps(load16(others, lows + d * LANES), load16(others, highs + d * LANES), low, high)
        total = wholes.add_pairs(gap, gap, total)
    return total


@inline
def gaps_to_box(points: Floats, at: int, boxes: Floats, box: int) -> Any:
    """The same from the 16 points that start at `points[at]`. They are whole numbers."""
    return _gaps(points, at, at, boxes, box)


@inline
def measure_gaps(grouped: Floats, count: int, boxes: Floats, box: int, scale: float, gaps: Floats) -> Any:
    """Write the squared distance of each of `count` grouped boxes to one box, and return the least."""
    least = fill16(np.inf)
    for group in range(len(grouped)):
        lows = 2 * group * PAIRS * LANES
        found = wholes.as_floats(_gaps(grouped, lows, lows + PAIRS * LANES, boxes, box)) * fill16(scale)
        store(gaps, group * LANES, found)
        least = simd.minimum(least, found)
    for spare in range(count, len(gaps)):
        gaps[np.uint64(spare)] = np.nan
    return -simd.most(fill16(0) - least)


@inline
def word_between(gaps: Floats, first: int, inner: Any, outer: Any) -> int:
    """A bit for each of 64 gaps, which is set if it is over `inner` and up to `outer`."""
    word = 0
    for at in range(0, 64, LANES):
        found = load16(gaps, first + at)
        word |= (simd.at_most(found, fill16(outer)) & ~simd.at_most(found, fill16(inner))) << at
    return word
