"""Exact part selection (equation 2): the nearest descriptor to each part's mean.

A part's weight and variance are the same for all descriptors, so the most probable one is the nearest. Parts
come in groups of 16 neighbours and patches in tiles of 16, and five tests of rising cost are made: a group's
box against a tile's, a part against the tile's box, against its patches' coarse sketches, against their fine
ones, and against one descriptor. The first four only discard what is provably farther than the best so far.

Sketches are compared by closeness: their product, less the patch's half square, as a whole number.
A bound on the squared distance is 2 (the part's half square − closeness).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bench import simd, wholes
from bench.simd import aligned, empty, fill16, inline, kernel, load16, lowest_bit, repeat16, store

from ..common.arrays import Floats, Indices
from .boxes import PAIRS, SHRINK, boxes_around, corners, gaps_to_box, measure_gaps, word_between
from .grid import neighbourly_order
from .sketch import (
    COARSE,
    FINE,
    LANES,
    ROUNDING,
    Shortened,
    Sketcher,
    append_bits,
    grouped,
    joint_distance,
    shortened,
)

# Only speed depends on these.
FIRST_RING = 0.02
"""The first guess is sought in the nearest tile, and in those up to this squared distance farther."""
REACHES = (0.3, 1.0)
"""The next rings reach to these shares of the best squared distance so far. The last must be 1."""
CROWD, LOOKS = 5000, 0.65
"""Of more parts than this, a group can afford to be alike in looks too. They count so much beside place."""

f32, u64 = np.float32, np.uint64  # Unsigned indices spare Numba its test for negative ones.


class _Parts(NamedTuple):
    means: Floats
    locations: Floats
    sketches: Shortened
    corners: Floats
    """groups × `PAIRS` × 16."""
    boxes: Floats
    """One around each group."""


class _Patches(NamedTuple):
    """One frame. A slot is a place in a tile."""

    appearance: Floats
    location: Floats
    numbers: Indices
    """The patch in each slot."""
    coarse: Floats
    fine: Floats
    """tiles × pairs × 16."""
    starts: Floats
    """What each slot's closeness starts from. Its last bits are the slot's number."""
    mask: Floats
    """Those bits."""
    scale: float
    """The value of a closeness of 1."""
    boxes: Floats
    grouped_boxes: Floats


@dataclass(frozen=True)
class PartSearch:
    """The parts' means, in groups of 16 neighbours."""

    places: Indices
    """Where each part stands among them."""
    sketcher: Sketcher
    parts: _Parts

    @classmethod
    def build(cls, means: Floats, locations: Floats) -> "PartSearch":
        sketcher = Sketcher.around(means, locations)
        looks = np.float32(LOOKS * (len(means) > CROWD)) * sketcher(means, locations)[:, 3:8]
        order = neighbourly_order(np.hstack([locations, looks]), np.var)
        padded = np.pad(order, (0, -len(order) % LANES), mode="edge")
        means, locations = aligned((len(padded), means.shape[1]), means[padded]), locations[padded]
        sketches, groups = shortened(sketcher(means, locations)), np.arange(len(means))
        boxes = boxes_around(sketches, groups.reshape(-1, LANES), sketches.unit)
        parts = _Parts(means, locations, sketches, grouped(corners(sketches), groups), boxes)
        return cls(np.argsort(order), sketcher, parts)

    def nearest(self, appearance: Floats, location: Floats, tiles: Indices) -> tuple[Indices, Floats]:
        """For each part, the nearest descriptor (the first, on a tie) and its squared distance."""
        chosen, best = self.nearest_by_group(appearance, location, tiles)
        return chosen[self.places], best[self.places]

    def nearest_by_group(
        self, appearance: Floats, location: Floats, tiles: Indices
    ) -> tuple[Indices, Floats]:
        """The same in the order of `parts`, where neighbours mostly select neighbouring descriptors."""
        unit, numbers = self.parts.sketches.unit, tiles.ravel()
        sketches = shortened(self.sketcher(appearance, location), unit)
        mask, scale = 2 ** len(numbers).bit_length() - 1, sketches.unit * unit
        # A start may only be raised: to cover rounding and its last bits, and to keep a sum within 32 bits.
        starts = np.maximum(ROUNDING + mask - sketches.half_squares[numbers] / scale, -(2**30))
        boxes = boxes_around(sketches, tiles, unit)
        patches = _Patches(
            appearance,
            location,
            numbers,
            grouped(sketches.coarse, numbers),
            grouped(sketches.fine, numbers),
            (starts.astype(np.int32) & ~mask | np.arange(len(numbers), dtype=np.int32)).view(f32),
            np.array([mask], np.int32).view(f32),
            scale,
            boxes,
            grouped(boxes, np.arange(len(boxes))),
        )
        return _nearest(patches, self.parts)


@inline
def _whole(values: Any) -> Any:
    return wholes.rounded(simd.minimum(simd.maximum(values, fill16(-(2.0**31))), fill16(2.0**31 - 128)))


@inline
def _coarse_test(
    patches: _Patches, tile: int, parts: _Parts, first: int, lanes: int, found: Any, count: int
) -> int:
    """Append the tile's closeness to each part whose bit is set in `lanes`, and keep each part's highest."""
    meetings, closeness, tops = found
    start, mask = load16(patches.starts, tile * LANES), repeat16(patches.mask, 0)
    columns = simd.load_eight(patches.coarse, tile * COARSE * LANES)
    while lanes:
        lane, total = lowest_bit(lanes), start
        lanes &= lanes - 1
        for d in range(COARSE):
            pair = repeat16(parts.sketches.coarse, (first + lane) * COARSE + d)
            total = wholes.add_pairs(columns[d], pair, total)
        store(closeness, count * LANES, total)
        top = wholes.maximum(load16(tops, lane * LANES), wholes.tagged(total, start, mask))
        store(tops, lane * LANES, top)
        meetings[u64(count)] = tile * LANES + lane
        count += 1
    return count


@inline
def _fine_closeness(patches: _Patches, tile: int, parts: _Parts, k: int) -> Any:
    total = load16(patches.starts, tile * LANES)
    for d in range(FINE):
        column = load16(patches.fine, (tile * FINE + d) * LANES)
        total = wholes.add_pairs(column, repeat16(parts.sketches.fine, k * FINE + d), total)
    return total


@inline
def _try(patches: _Patches, slot: int, parts: _Parts, k: int, chosen: Indices, best: Floats) -> None:
    i, at = patches.numbers[u64(slot)], u64(k)
    distance = joint_distance(patches.appearance, patches.location, i, parts.means, parts.locations, k)
    chosen[at] += (i - chosen[at]) * ((distance < best[at]) | ((distance == best[at]) & (i < chosen[at])))
    best[at] = min(distance, best[at])


@kernel
def _nearest(patches: _Patches, parts: _Parts) -> tuple[Indices, Floats]:
    """Lists are filled without a branch: each item is written, and the count moves on only if it is kept.

    A meeting is a tile and a lane of the group, as tile × 16 + lane. `a << 16 | b` packs it with 16 flags.
    """
    chosen, best = np.zeros(len(parts.means), np.int64), np.full(len(parts.means), f32(np.inf))
    slots, tiles, mask = len(patches.numbers), len(patches.boxes), patches.mask.view(np.int32)[0]
    box_scale = (SHRINK * parts.sketches.unit) ** 2
    gaps, closeness, tops, needed = empty(tiles + 64), empty(slots * LANES), empty(LANES**2), empty(LANES)
    meetings, flagged = np.empty(slots, np.int64), np.empty(slots + 1, np.int64)
    candidates, guesses = np.empty(slots * LANES + 2, np.int64), np.empty(LANES, np.int64)
    for group in range(len(parts.boxes)):
        first, count, outer = group * LANES, 0, f32(-1)
        least = measure_gaps(patches.grouped_boxes, tiles, parts.boxes, group, box_scale, gaps)
        for lane in range(LANES):
            store(tops, lane * LANES, _whole(fill16(-np.inf)))
            guesses[lane] = -1

        # Ring by ring, each part tries the patch whose coarse sketch is closest. That sets the next ring.
        for ring in range(len(REACHES) + 1):
            reach = (
                simd.most(load16(best, first)) * f32(REACHES[ring - 1]) if ring else least + f32(FIRST_RING)
            )
            inner, outer, kept = outer, max(outer, reach), 0
            limits = _whole(load16(best, first) / fill16(box_scale))
            for base in range(0, tiles, 64):
                within = word_between(gaps, base, inner, outer)
                while within:
                    tile = base + lowest_bit(within)
                    within &= within - 1
                    near = wholes.at_most(
                        gaps_to_box(parts.corners, first * PAIRS, patches.boxes, tile), limits
                    )
                    flagged[u64(kept)] = tile << 16 | near
                    kept += near != 0
            for n in range(kept):
                tile, lanes = flagged[n] >> 16, flagged[n] & 0xFFFF
                count = _coarse_test(patches, tile, parts, first, lanes, (meetings, closeness, tops), count)
            kept = 0
            for lane in range(LANES):
                slot = f32(wholes.most(load16(tops, lane * LANES))).view(np.int32) & mask
                candidates[u64(kept)] = lane
                kept += slot != guesses[lane]
                guesses[lane] = slot
            for n in range(kept):
                _try(patches, guesses[u64(candidates[n])], parts, first + candidates[n], chosen, best)

        # Whatever could still be nearer to its part meets the fine test, and then the exact one.
        halves = load16(parts.sketches.half_squares, first) - fill16(0.5) * load16(best, first)
        store(needed, 0, _whole(halves / fill16(patches.scale)))
        kept = 0
        for n in range(count):
            meetings[u64(kept)] = meeting = meetings[n]
            kept += wholes.at_most(repeat16(needed, meeting & 15), load16(closeness, n * LANES)) != 0
        count = 0
        for n in range(kept):
            tile, lane = meetings[n] >> 4, meetings[n] & 15
            passed = wholes.at_most(
                repeat16(needed, lane), _fine_closeness(patches, tile, parts, first + lane)
            )
            flagged[u64(count)] = meetings[n] << 16 | passed
            count += passed != 0
        kept = 0
        for n in range(count):
            kept = append_bits(flagged[n] & 0xFFFF, (flagged[n] >> 16) * LANES, candidates, kept)
        for n in range(kept):
            meeting, place = candidates[n] >> 4, candidates[n] & 15
            _try(patches, (meeting >> 4) * LANES + place, parts, first + (meeting & 15), chosen, best)
    return chosen, best
