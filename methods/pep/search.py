"""Exact part selection (equation 2): the nearest descriptor to each part's mean.

A part's weight and variance are the same for all descriptors, so the most probable one is the nearest.
Sixteen neighbouring parts are searched for at once, by four tests of rising cost: the box around a tile of 16
patches, each patch's coarse sketch, its fine sketch, and the descriptor itself. The first three only discard
what is provably farther than the best so far.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..common import simd
from ..common.arrays import Floats, Indices
from ..common.simd import (
    add_pairs,
    aligned,
    at_most,
    empty,
    fill16,
    inline,
    kernel,
    load16,
    lowest_bit,
    multiply_add,
    repeat16,
    store,
)
from .boxes import BOX, LANES, SIDES, append_bits, boxes_of, gap_to, tiles_between
from .sketch import HALF_SQUARE, Sketcher, shortened, squared_distance

COARSE, FINE = 8, 16
"""The pairs of entries in each kind of sketch."""
ROUNDING = 2 * (2 * FINE) ** 0.5 * 2**15
"""How far rounding can move the product of two sketches, in which each entry is off by less than 1."""

# Only speed depends on these.
FIRST_RING = 0.05
"""The squared distance, in tile widths, within which the first guess is sought."""
REACHES = (0.45, 1.0)
"""The next rings reach to these shares of the best squared distance so far. The last must be 1."""
CROWD, LOOKS = 5000, 0.65
"""Of more parts than this, a group can afford to be alike in looks too. They count so much beside place."""

f32, u64 = np.float32, np.uint64  # Unsigned indices spare Numba its test for negative ones.


@dataclass(frozen=True)
class PartSearch:
    """The parts' means, in groups of 16 neighbours."""

    places: Indices
    """Where each part stands among them."""
    means: Floats
    sketcher: Sketcher
    columns: Floats
    """groups × rows × 16. The rows are `BOX`, the half square, the coarse sketch and the fine one."""
    unit: float

    @classmethod
    def build(cls, means: Floats, locations: Floats) -> "PartSearch":
        sketcher = Sketcher.around(means)
        looks = np.float32(LOOKS * (len(means) > CROWD)) * sketcher(means, locations)[:, 2:SIDES]
        order = neighbourly_order(np.hstack([locations, looks]), np.var)
        padded = np.pad(order, (0, -len(order) % LANES), mode="edge")
        sketches = sketcher(means[padded], locations[padded])
        coarse, fine, unit = shortened(sketches)
        rows = np.hstack(
            [block.view(np.int32) for block in (sketches.take([*BOX, HALF_SQUARE], axis=1), coarse, fine)]
        )
        columns = np.ascontiguousarray(rows.reshape(-1, LANES, rows.shape[1]).swapaxes(1, 2)).view(f32)
        return cls(
            np.argsort(order),
            aligned(means[padded].shape, means[padded]),
            sketcher,
            aligned(columns.shape, columns),
            unit,
        )

    def nearest(self, appearance: Floats, location: Floats, tiles: Indices) -> tuple[Indices, Floats]:
        """For each part, the nearest descriptor (the first, on a tie) and its squared distance."""
        chosen, best = self.nearest_by_group(appearance, location, tiles)
        return chosen[self.places], best[self.places]

    def nearest_by_group(
        self, appearance: Floats, location: Floats, tiles: Indices
    ) -> tuple[Indices, Floats]:
        """The same in the order of `means`, where neighbours mostly select neighbouring descriptors."""
        sketches = self.sketcher(appearance, location)
        coarse, fine, unit = shortened(sketches)
        boxed = sketches.take(BOX, axis=1)
        patches = appearance, boxed, sketches[:, HALF_SQUARE].copy(), coarse, fine
        return _nearest(*patches, tiles, self.means, self.columns, unit * self.unit)


def neighbourly_order(locations: Floats, spread: Any = np.ptp) -> Indices:
    """An order of the parts in which each 16 lie close together, so that the search can skip them at once."""
    if len(locations) <= LANES:
        return np.arange(len(locations))
    order = np.argsort(locations[:, spread(locations, axis=0).argmax()], kind="stable")
    halves = np.split(order, [-(-len(order) // (2 * LANES)) * LANES])
    return np.concatenate([half[neighbourly_order(locations[half], spread)] for half in halves])


_X, _Y, _HALF, _COARSE_ROW, _FINE_ROW = 0, 1, SIDES, SIDES + 1, SIDES + 1 + COARSE


@inline
def _closeness(
    pairs: Floats,
    size: int,
    halves: Floats,
    listed: Indices,
    start: int,
    end: int,
    parts: Floats,
    row: int,
    unit: Any,
    out: Floats,
) -> Any:
    """Each listed patch's closeness to 16 parts, and the highest. A bound is 2 (half square − closeness).

    Coarse sketches come in the list's order already.
    """
    top = fill16(-np.inf)
    for n in range(start, end, 4):
        i0, i1, i2, i3 = n, n + 1, n + 2, n + 3
        if size == FINE:
            i0, i1, i2, i3 = listed[u64(i0)], listed[u64(i1)], listed[u64(i2)], listed[u64(i3)]
        s0 = s1 = s2 = s3 = fill16(0)
        for d in range(size):
            column = load16(parts, (row + d) * LANES)
            s0 = add_pairs(column, repeat16(pairs, i0 * size + d), s0)
            s1 = add_pairs(column, repeat16(pairs, i1 * size + d), s1)
            s2 = add_pairs(column, repeat16(pairs, i2 * size + d), s2)
            s3 = add_pairs(column, repeat16(pairs, i3 * size + d), s3)
        s0 = multiply_add(simd.as_floats(s0), unit, repeat16(halves, i0))
        s1 = multiply_add(simd.as_floats(s1), unit, repeat16(halves, i1))
        s2 = multiply_add(simd.as_floats(s2), unit, repeat16(halves, i2))
        s3 = multiply_add(simd.as_floats(s3), unit, repeat16(halves, i3))
        store(out, n * LANES, s0)
        store(out, (n + 1) * LANES, s1)
        store(out, (n + 2) * LANES, s2)
        store(out, (n + 3) * LANES, s3)
        top = simd.maximum(top, simd.maximum(simd.maximum(s0, s1), simd.maximum(s2, s3)))
    return top


@inline
def _try(
    appearance: Floats,
    location: Floats,
    i: int,
    means: Floats,
    parts: Floats,
    k: int,
    chosen: Indices,
    best: Floats,
) -> None:
    lane = u64(k & (LANES - 1))
    dx, dy = location[u64(i), 0] - parts[_X, lane], location[u64(i), 1] - parts[_Y, lane]
    distance, at = squared_distance(appearance, i, means, k) + (dx * dx + dy * dy), u64(k)
    chosen[at] += (i - chosen[at]) * ((distance < best[at]) | ((distance == best[at]) & (i < chosen[at])))
    best[at] = min(distance, best[at])


@kernel
def _nearest(
    appearance: Floats,
    boxed: Floats,
    halves: Floats,
    coarse: Floats,
    fine: Floats,
    tiles: Indices,
    means: Floats,
    columns: Floats,
    scale: float,
) -> tuple[Indices, Floats]:
    chosen, best = np.zeros(len(means), np.int64), np.full(len(means), f32(np.inf))
    (boxes, spans), patches, unit = boxes_of(boxed, tiles), tiles.ravel(), fill16(scale)
    reach = f32(FIRST_RING) * (boxes[SIDES] - boxes[0]) ** 2
    halves = f32(ROUNDING * scale) - halves
    tiled, tiled_halves = coarse[patches], halves[patches]
    gaps, tops = empty(len(patches)), empty(len(patches))
    closeness, spare = empty((len(patches) + 4) * LANES), empty(LANES)
    waiting, taken = np.empty(len(tiles) + 2, np.int64), np.empty(len(tiles) + 1, np.int64)
    listed, masks = np.zeros(len(patches) + 4, np.int64), np.empty(len(patches) + 1, np.int64)
    candidates = np.empty(len(patches) * LANES + 2, np.int64)
    for group in range(len(columns)):
        parts, first = columns[group], group * LANES

        # Ring by ring, each part tries the patch whose coarse sketch is closest. That sets the next ring.
        left, done, outer, top, home = 0, 0, f32(-1), fill16(-np.inf), fill16(0)
        for ring in range(len(REACHES) + 1):
            limits = load16(best, first) * fill16(REACHES[ring - 1]) if ring else fill16(np.inf)
            inner, outer = outer, max(outer, simd.most(limits)) if ring else reach
            start, left = left, tiles_between(parts, spans, len(tiles), inner, outer, waiting, left)
            for n in range(start, left):
                store(gaps, waiting[u64(n)] * LANES, gap_to(parts, boxes, waiting[u64(n)]))
            start, kept, before = done, 0, top
            for n in range(left):
                tile = waiting[u64(n)]
                near = at_most(load16(gaps, tile * LANES), limits) != 0
                taken[u64(done)] = waiting[u64(kept)] = tile
                done, kept = done + near, kept + (not near)
            left = kept
            for n in range(start, done):
                at = taken[u64(n)] * LANES
                found = _closeness(
                    tiled, COARSE, tiled_halves, patches, at, at + LANES, parts, _COARSE_ROW, unit, closeness
                )
                store(tops, at, found)
                home, top = (
                    simd.where_above(found, top, fill16(taken[u64(n)]), home),
                    simd.maximum(top, found),
                )
            store(spare, 0, home)
            changed = ~at_most(top, before) & 0xFFFF
            while changed:
                lane = lowest_bit(changed)
                changed &= changed - 1
                at, guess = np.int64(spare[lane]) * LANES, 0
                for slot in range(LANES):
                    guess += (slot - guess) * (
                        closeness[u64((at + slot) * LANES + lane)] == tops[u64(at + lane)]
                    )
                _try(appearance, boxed, patches[u64(at + guess)], means, parts, first + lane, chosen, best)

        # Whatever could still be nearer to some part meets the fine test, and then the exact one.
        needed, kept, count = load16(parts, _HALF * LANES) - fill16(0.5) * load16(best, first), 0, 0
        for n in range(done):
            taken[u64(kept)] = taken[u64(n)]
            kept += at_most(needed, load16(tops, taken[u64(n)] * LANES)) != 0
        for n in range(kept):
            for slot in range(LANES):
                at = taken[u64(n)] * LANES + slot
                listed[u64(count)] = patches[u64(at)]
                count += at_most(needed, load16(closeness, at * LANES)) != 0
        _closeness(fine, FINE, halves, listed, 0, count, parts, _FINE_ROW, unit, closeness)
        kept = 0
        for n in range(count):
            mask = at_most(needed, load16(closeness, n * LANES))
            masks[u64(kept)] = listed[u64(n)] << LANES | mask
            kept += mask != 0
        count = 0
        for n in range(kept):
            count = append_bits(masks[n] & 0xFFFF, (masks[n] >> LANES) * LANES, candidates, count)
        for n in range(count):
            _try(
                appearance,
                boxed,
                candidates[n] >> 4,
                means,
                parts,
                first + (candidates[n] & (LANES - 1)),
                chosen,
                best,
            )
    return chosen, best
