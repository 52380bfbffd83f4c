"""Boxes that move through footage, and where they overlap others."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ..contracts.detector import overlaps
from .verification import Floats

Rows = NDArray[np.int64]
LEAST_IOU = 0.3
_BLOCK = 200_000
"""Pairs of boxes that are compared at once."""
_ASSIGNED_AT_ONCE = 2000


class Overlaps(NamedTuple):
    """A row for each trail and box that overlap."""

    trails: Rows
    boxes: Rows
    ious: Floats


@dataclass(frozen=True, eq=False)
class Trails:
    """The boxes of tracks or of appearances, one trail after another. Each trail has some."""

    starts: Rows
    """The row of each one's first box, and then the number of rows."""
    frames: Rows
    rectangles: Floats

    @cached_property
    def owners(self) -> Rows:
        """The trail of each row."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def first(self) -> Rows:
        return self.frames[self.starts[:-1]]

    @cached_property
    def last(self) -> Rows:
        return self.frames[self.starts[1:] - 1]

    def row_before(self, trails: Rows, frames: Rows) -> Rows:
        """Each trail's last box at or before a frame, or else the row before the trail's first."""
        return self._keys.searchsorted(trails << 32 | frames, "right") - 1

    def at(self, trails: Rows, frames: Rows) -> Floats:
        """Their boxes in frames between their first and last, interpolated."""
        before = self.row_before(trails, frames)
        after = np.minimum(before + 1, self.starts[trails + 1] - 1)
        share = (frames - self.frames[before]) / np.maximum(self.frames[after] - self.frames[before], 1)
        return self.rectangles[before] + share[:, None] * (self.rectangles[after] - self.rectangles[before])

    def overlaps(self, frames: Rows, rectangles: Floats) -> Overlaps:
        """With other boxes, each of one frame."""
        order = np.argsort(frames, kind="stable")
        ends = frames[order].searchsorted(self.first), frames[order].searchsorted(self.last, "right")
        found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for trails, places in _within(*ends):
            boxes = order[places]
            # A trail's box is interpolated once for all the boxes of a frame.
            is_new = np.diff(trails << 32 | frames[boxes], prepend=-1) != 0
            ours = self.at(trails[is_new], frames[boxes[is_new]])[np.cumsum(is_new) - 1]
            ious = overlaps(ours, rectangles[boxes])
            kept = ious >= LEAST_IOU
            found.append((trails[kept], boxes[kept], ious[kept]))
        return Overlaps(*map(np.concatenate, zip(*found, strict=True)))

    @cached_property
    def _keys(self) -> Rows:
        return self.owners << 32 | self.frames


def _within(starts: Rows, stops: Rows) -> Iterator[tuple[Rows, Rows]]:
    """In blocks: every place in each range, with the range's number."""
    ends = np.cumsum(stops - starts)
    for begin in range(0, int(ends[-1]) if len(ends) else 0, _BLOCK):
        counted = np.arange(begin, min(begin + _BLOCK, ends[-1]))
        ranges = ends.searchsorted(counted, "right")
        yield ranges, counted - ends[ranges] + stops[ranges]


def couples(first: Rows, second: Rows) -> tuple[Rows, Rows, Rows, Rows]:
    """The distinct pairs of two columns that are not negative, each row's pair, and each pair's count."""
    keys, inverse, counts = np.unique(first << 32 | second, return_inverse=True, return_counts=True)
    return keys >> 32, keys & (2**32 - 1), inverse, counts


def most_often(first: Rows, second: Rows, ious: Floats) -> tuple[Rows, Rows]:
    """Each of `first` with its commonest `second`. Of equals, that with the most overlap, then the lowest."""
    first, second, inverse, counts = couples(first, second)
    order = np.lexsort((-np.bincount(inverse, ious, len(counts)), -counts, first))
    best = order[np.diff(first[order], prepend=-1) != 0]
    return first[best], second[best]


def most_paired(first: Rows, second: Rows) -> int:
    """How many rows agree with the best pairing of each of `first` with at most one of `second`."""
    first, second, _, counts = couples(first, second)
    if not len(counts):
        return 0
    graphs, nodes = scipy.sparse.csgraph, int(first.max() + second.max()) + 2
    links = scipy.sparse.coo_array((counts, (first, second + first.max() + 1)), (nodes, nodes))
    groups = graphs.connected_components(links, directed=False)[1][first]
    # The solver's time grows with the square of its rows, so it gets a few unconnected groups at a time.
    order = np.argsort(groups, kind="stable")
    cuts = np.unique(groups[order].searchsorted(groups[order][::_ASSIGNED_AT_ONCE]))
    total = 0
    for start, stop in pairwise([*cuts, len(order)]):
        part = order[start:stop]
        rows, columns = (np.unique(side[part], return_inverse=True)[1] for side in (first, second))
        # Each row has a column of its own for staying single. A weight of zero would be no link.
        single = np.arange(rows.max() + 1)
        places = np.append(rows, single), np.append(columns, single + columns.max() + 1)
        weights = np.append(counts[part], 0 * single) + 1
        matrix = scipy.sparse.csr_array((weights, tuple(side.astype(np.int32) for side in places)))
        total += matrix[graphs.min_weight_full_bipartite_matching(matrix, maximize=True)].sum() - len(single)
    return int(total)
