"""Exact part selection (equation 2): the nearest descriptor to each part's mean.

A part's weight and variance are the same for all descriptors, so the most probable one is the nearest. Three
tests of rising cost find it: the box around a tile of 16 sketches, each sketch, and the descriptor itself.
The first two only discard what is provably farther than the best so far.
"""

from dataclasses import dataclass
from typing import Any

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

GUESS_REACH = 0.75
"""How far from a part, in tile widths, its first guess is sought. Only speed depends on it."""

f32, u64 = np.float32, np.uint64  # Unsigned indices spare Numba its test for negative ones.


@dataclass(frozen=True)
class PartSearch:
    """The parts' means, arranged for search."""

    means: Floats
    sketcher: Sketcher
    sketches: Floats
    columns: Floats
    """groups × `BOX` × 16: the leading entries of each 16 parts' sketches, padded with far-away parts."""

    @classmethod
    def build(cls, means: Floats, locations: Floats) -> "PartSearch":
        means = np.ascontiguousarray(means)
        sketcher = Sketcher.around(means)
        sketches = sketcher(means, np.ascontiguousarray(locations))
        padded = np.pad(sketches[:, :BOX], ((0, -len(means) % LANES), (0, 0)), constant_values=1e9)
        return cls(
            means, sketcher, sketches, np.ascontiguousarray(padded.reshape(-1, LANES, BOX).swapaxes(1, 2))
        )

    def nearest(self, appearance: Floats, location: Floats, tiles: Indices) -> tuple[Indices, Floats]:
        """For each part, the nearest descriptor (the first, on a tie) and its squared distance."""
        sketches = self.sketcher(appearance, location)
        return _nearest(appearance, sketches, tiles, self.means, self.sketches, self.columns)


def neighbourly_order(locations: Floats) -> Indices:
    """An order of the parts in which each 16 lie close together, so that the search can skip them at once."""
    if len(locations) <= LANES:
        return np.arange(len(locations))
    order = np.argsort(locations[:, np.ptp(locations, axis=0).argmax()], kind="stable")
    halves = np.split(order, [-(-len(order) // (2 * LANES)) * LANES])
    return np.concatenate([half[neighbourly_order(locations[half])] for half in halves])


@kernel
def _pack(sketches: Floats, tiles: Indices) -> tuple[Floats, Floats]:
    """The sketches as tiles × `SIZE` × 16, and the low and high corners of each tile's box."""
    packed = np.empty((len(tiles), SIZE, LANES), f32)
    boxes = np.empty((len(tiles), 2 * LANES), f32)
    for tile in range(len(tiles)):
        least = most = load16(sketches, tiles[tile, 0] * SIZE)
        for lane in range(LANES):
            row = np.uint64(tiles[tile, lane])
            for d in range(SIZE):
                packed[tile, d, lane] = sketches[row, d]
            leading = load16(sketches, row * SIZE)
            least, most = simd.minimum(least, leading), simd.maximum(most, leading)
        store(boxes, 2 * tile * LANES, least - fill16(1e-5))
        store(boxes, (2 * tile + 1) * LANES, most + fill16(1e-5))
    return packed, boxes


@inline
def _box_gap(columns: Floats, group: int, box: Floats, first: int, last: int) -> Any:
    """The squared distance from a group of 16 parts to a tile's box, in entries first to last."""
    gap = fill16(0)
    for d in range(first, last):
        value = load16(columns, (group * BOX + d) * LANES)
        outside = value - simd.minimum(simd.maximum(value, repeat16(box, d)), repeat16(box, LANES + d))
        gap = multiply_add(outside, outside, gap)
    return gap


@inline
def _append_bits(mask: int, base: int, listed: Indices, count: int) -> int:
    """List base + i for each set bit i. Writing four at a time spares most of the mispredicted branches."""
    end = count + simd.bit_count(mask)
    while count < end:
        for slot in range(4):
            listed[u64(count + slot)] = base + (lowest_bit(mask) & (LANES - 1))
            mask &= mask - 1
        count += 4
    return end


@inline
def _parts_near(
    columns: Floats, box: Floats, entries: int, limits: Floats, groups: Indices, listed: Indices
) -> int:
    """List and count the parts whose squared distance from the box's first entries is within their limit."""
    active = 0
    for group in range(len(columns)):
        groups[u64(active)] = group
        active += at_most(_box_gap(columns, group, box, 0, 2), load16(limits, group * LANES)) != 0
    kept = 0
    for n in range(active):
        group = groups[n]
        gap = _box_gap(columns, group, box, 0, 2) + _box_gap(columns, group, box, 3, entries)
        mask = at_most(gap, load16(limits, group * LANES))
        groups[u64(kept)] = group << LANES | mask
        kept += mask != 0
    count = 0
    for n in range(kept):
        count = _append_bits(groups[n] & 0xFFFF, (groups[n] >> LANES) * LANES, listed, count)
    return count


@inline
def _closeness(packed: Floats, tile: int, parts: Floats, listed: Indices, count: int, out: Floats) -> None:
    """Each listed part's closeness to the tile's 16 sketches: its bound is 2 (half square − closeness)."""
    start = tile * SIZE * LANES
    for spare in range(BATCH):
        listed[u64(count + spare)] = 0
    for n in range(0, count, BATCH):
        p0, p1, p2 = listed[u64(n)] * SIZE, listed[u64(n + 1)] * SIZE, listed[u64(n + 2)] * SIZE
        p3, p4, p5 = listed[u64(n + 3)] * SIZE, listed[u64(n + 4)] * SIZE, listed[u64(n + 5)] * SIZE
        s0 = s1 = s2 = s3 = s4 = s5 = fill16(0) - load16(packed, start + HALF_SQUARE * LANES)
        for d in range(HALF_SQUARE):
            values = load16(packed, start + d * LANES)
            s0 = multiply_add(values, repeat16(parts, p0 + d), s0)
            s1 = multiply_add(values, repeat16(parts, p1 + d), s1)
            s2 = multiply_add(values, repeat16(parts, p2 + d), s2)
            s3 = multiply_add(values, repeat16(parts, p3 + d), s3)
            s4 = multiply_add(values, repeat16(parts, p4 + d), s4)
            s5 = multiply_add(values, repeat16(parts, p5 + d), s5)
        store(out, n * LANES, s0)
        store(out, (n + 1) * LANES, s1)
        store(out, (n + 2) * LANES, s2)
        store(out, (n + 3) * LANES, s3)
        store(out, (n + 4) * LANES, s4)
        store(out, (n + 5) * LANES, s5)


@inline
def _distance(appearance: Floats, sketches: Floats, i: Any, means: Floats, parts: Floats, k: Any) -> Any:
    dx, dy = sketches[i, 0] - parts[k, 0], sketches[i, 1] - parts[k, 1]
    return squared_distance(appearance, i, means, k) + (dx * dx + dy * dy)


@kernel
def _first_guesses(packed: Floats, boxes: Floats, tiles: Indices, parts: Floats, columns: Floats) -> Indices:
    """A near descriptor for each part, judged by sketches alone. The nearer, the sharper all later tests."""
    padded = len(columns) * LANES
    groups, listed = np.empty(len(columns), np.int64), np.empty(padded + BATCH, np.int64)
    closeness = np.empty((padded + BATCH) * LANES, f32)
    top, guesses = np.full(padded, f32(-np.inf)), np.zeros(len(parts), np.int64)
    limits = np.full(padded, f32((GUESS_REACH * (boxes[0, LANES] - boxes[0, 0])) ** 2))
    for tile in range(len(tiles)):
        count = _parts_near(columns, boxes[tile], 2, limits, groups, listed)
        _closeness(packed, tile, parts, listed, count, closeness)
        for n in range(count):
            k, values = u64(listed[n]), load16(closeness, n * LANES)
            most = simd.most(values)
            guess = tiles[tile, u64(lowest_bit(at_most(fill16(most), values)) & (LANES - 1))]
            guesses[k] += (guess - guesses[k]) * (most > top[k])
            top[k] = max(most, top[k])
    return guesses


@kernel
def _nearest(
    appearance: Floats, sketches: Floats, tiles: Indices, means: Floats, parts: Floats, columns: Floats
) -> tuple[Indices, Floats]:
    packed, boxes = _pack(sketches, tiles)
    chosen = _first_guesses(packed, boxes, tiles, parts, columns)
    padded = len(columns) * LANES
    best = np.zeros(padded, f32)
    for part in range(len(means)):
        best[part] = _distance(appearance, sketches, chosen[part], means, parts, part)

    groups, listed = np.empty(len(columns), np.int64), np.empty(padded + BATCH, np.int64)
    closeness, candidates = np.empty((padded + BATCH) * LANES, f32), np.empty(padded * LANES + 4, np.int64)
    for tile in range(len(tiles)):
        count = _parts_near(columns, boxes[tile], BOX, best, groups, listed)
        _closeness(packed, tile, parts, listed, count, closeness)
        kept = 0
        for n in range(count):
            k = u64(listed[n])
            mask = at_most(fill16(parts[k, HALF_SQUARE] - f32(0.5) * best[k]), load16(closeness, n * LANES))
            listed[u64(kept)] = listed[n] << LANES | mask
            kept += mask != 0
        count = 0
        for n in range(kept):
            count = _append_bits(listed[n] & 0xFFFF, (listed[n] >> LANES) * LANES, candidates, count)
        for n in range(count):
            k, i = u64(candidates[n] >> 4), tiles[tile, u64(candidates[n] & (LANES - 1))]
            distance = _distance(appearance, sketches, u64(i), means, parts, k)
            chosen[k] += (i - chosen[k]) * ((distance < best[k]) | ((distance == best[k]) & (i < chosen[k])))
            best[k] = min(distance, best[k])
    return chosen, best[: len(means)]
