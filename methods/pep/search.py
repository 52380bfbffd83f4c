"""Exact part selection (equation 2): the nearest descriptor to each part's mean.

A part's weight and variance are the same for all descriptors, so the most probable one is the nearest. Three
tests of rising cost find it: the box around a tile of 16 sketches, each sketch, and the descriptor itself.
The first two only discard what is provably farther than the best so far.
"""

from dataclasses import dataclass

import numpy as np

from ..common import simd
from ..common.arrays import Floats, Indices
from ..common.simd import at_most, fill16, inline, kernel, load16, lowest_bit, multiply_add, repeat16, store
from .sketch import HALF_SQUARE, SIZE, Sketcher, squared_distance

LANES = 16
BOX = 11
"""How many leading entries of the sketches the box test uses."""
BATCH = 6
"""Parts per pass over a tile: as many sums as 16 vector registers can hold."""

f32 = np.float32


@dataclass(frozen=True)
class PartSearch:
    """The parts' means, arranged for search."""

    means: Floats
    sketcher: Sketcher
    sketches: Floats
    columns: Floats
    """`BOX` × parts, padded with far-away parts to a multiple of 16."""

    @classmethod
    def build(cls, means: Floats, locations: Floats) -> "PartSearch":
        means = np.ascontiguousarray(means)
        sketcher = Sketcher.around(means)
        sketches = sketcher(means, np.ascontiguousarray(locations))
        padded = np.pad(sketches[:, :BOX], ((0, -len(means) % LANES), (0, 0)), constant_values=1e9)
        return cls(means, sketcher, sketches, np.ascontiguousarray(padded.T))

    def nearest(self, appearance: Floats, location: Floats, tiles: Indices) -> tuple[Indices, Floats]:
        """For each part, the nearest descriptor (the first, on a tie) and its squared distance."""
        sketches = self.sketcher(appearance, location)
        return _nearest(appearance, sketches, tiles, self.means, self.sketches, self.columns)


@kernel
def _pack(sketches: Floats, tiles: Indices) -> tuple[Floats, Floats, Floats]:
    """The sketches as tiles × `SIZE` × 16, and the low and high corners of each tile's box."""
    packed = np.empty((len(tiles), SIZE, LANES), f32)
    low, high = np.empty((len(tiles), LANES), f32), np.empty((len(tiles), LANES), f32)
    for tile in range(len(tiles)):
        least = most = load16(sketches, tiles[tile, 0] * SIZE)
        for lane in range(LANES):
            row = np.uint64(tiles[tile, lane])
            for d in range(SIZE):
                packed[tile, d, lane] = sketches[row, d]
            leading = load16(sketches, row * SIZE)
            least, most = simd.minimum(least, leading), simd.maximum(most, leading)
        store(low, tile * LANES, least - fill16(1e-5))
        store(high, tile * LANES, most + fill16(1e-5))
    return packed, low, high


@inline
def _box_gap(
    columns: Floats, part: int, low: Floats, high: Floats, tile: int, first: int, last: int
) -> object:
    """The squared distance from 16 parts to a tile's box, in entries first to last."""
    gap = fill16(0)
    for d in range(first, last):
        value = load16(columns, d * columns.shape[1] + part)
        inside = simd.minimum(
            simd.maximum(value, repeat16(low, tile * LANES + d)), repeat16(high, tile * LANES + d)
        )
        gap = multiply_add(value - inside, value - inside, gap)
    return gap


@kernel
def _nearest(
    appearance: Floats, sketches: Floats, tiles: Indices, means: Floats, parts: Floats, columns: Floats
) -> tuple[Indices, Floats]:
    packed, low, high = _pack(sketches, tiles)
    padded = columns.shape[1]
    best = np.full(padded, f32(1e15))
    chosen = np.zeros(padded, np.int64)
    listed = np.zeros(padded + BATCH, np.int64)
    bounds = np.empty(BATCH * LANES, f32)
    near = fill16((high[0, 0] - low[0, 0]) ** 2 / 2)

    # Each part first meets the tiles on top of it. A good early find makes the tests of all others sharp.
    for far in (False, True):
        for tile in range(len(tiles)):
            count = 0
            for part in range(0, padded, LANES):
                gap = _box_gap(columns, part, low, high, tile, 0, 2)
                mask = at_most(gap, near)
                if far:
                    mask = at_most(gap, load16(best, part)) & ~mask
                    if mask:
                        gap = gap + _box_gap(columns, part, low, high, tile, 3, BOX)
                        mask &= at_most(gap, load16(best, part))
                while mask:
                    listed[count] = part + lowest_bit(mask)
                    count += 1
                    mask &= mask - 1

            start = tile * SIZE * LANES
            for first in range(0, count, BATCH):
                p0, p1, p2 = listed[first] * SIZE, listed[first + 1] * SIZE, listed[first + 2] * SIZE
                p3, p4, p5 = listed[first + 3] * SIZE, listed[first + 4] * SIZE, listed[first + 5] * SIZE
                s0 = s1 = s2 = s3 = s4 = s5 = fill16(0) - load16(packed, start + HALF_SQUARE * LANES)
                for d in range(HALF_SQUARE):
                    values = load16(packed, start + d * LANES)
                    s0 = multiply_add(values, repeat16(parts, p0 + d), s0)
                    s1 = multiply_add(values, repeat16(parts, p1 + d), s1)
                    s2 = multiply_add(values, repeat16(parts, p2 + d), s2)
                    s3 = multiply_add(values, repeat16(parts, p3 + d), s3)
                    s4 = multiply_add(values, repeat16(parts, p4 + d), s4)
                    s5 = multiply_add(values, repeat16(parts, p5 + d), s5)
                store(bounds, 0, s0)
                store(bounds, 16, s1)
                store(bounds, 32, s2)
                store(bounds, 48, s3)
                store(bounds, 64, s4)
                store(bounds, 80, s5)

                for slot in range(min(BATCH, count - first)):
                    k = np.uint64(listed[first + slot])
                    half = repeat16(parts, k * SIZE + HALF_SQUARE) - load16(bounds, slot * LANES)
                    bound = half + half
                    left = at_most(bound, repeat16(best, k))
                    while left:
                        # The most promising lane goes first, since it often rules out the others.
                        lane = lowest_bit(at_most(bound, fill16(simd.least(bound))) & left or left)
                        i = tiles[tile, lane]
                        dx, dy = sketches[i, 0] - parts[k, 0], sketches[i, 1] - parts[k, 1]
                        distance = squared_distance(appearance, i, means, k) + (dx * dx + dy * dy)
                        if distance < best[k] or (distance == best[k] and i < chosen[k]):
                            best[k], chosen[k] = distance, i
                        left &= at_most(bound, repeat16(best, k)) & ~(1 << lane)
    return chosen[: len(means)], best[: len(means)]
