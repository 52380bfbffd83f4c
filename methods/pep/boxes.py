"""Boxes around tiles of 16 patches. What is far from a box is far from every patch in it.

`parts` is a group of 16 parts, with a row for each entry of `BOX`.
"""

from typing import Any

import numpy as np

from ..common import simd
from ..common.arrays import Floats, Indices
from ..common.simd import at_most, fill16, inline, load16, lowest_bit, multiply_add, repeat16, store

LANES = 16
BOX = (0, 1, 3, 4, 5, 6, 7, 8)
"""The entries of the sketches that a tile's box is drawn in: x, y and the leading coordinates."""
SIDES = len(BOX)

f32, u64 = np.float32, np.uint64


@inline
def append_bits(mask: int, base: int, listed: Indices, count: int) -> int:
    """List base + i for each set bit i. Writing two at a time spares most of the mispredicted branches."""
    end = count + simd.bit_count(mask)
    while count < end:
        for slot in range(2):
            listed[u64(count + slot)] = base + (lowest_bit(mask) & (LANES - 1))
            mask &= mask - 1
        count += 2
    return end


@inline
def boxes_of(boxed: Floats, tiles: Indices) -> tuple[Floats, Floats]:
    """Each tile's low and high corners; and their x and y again, 16 tiles to a vector."""
    found, spans = (
        np.empty(len(tiles) * 2 * SIDES, f32),
        np.full((len(tiles) // LANES + 1) * 4 * LANES, f32(1e9)),
    )
    for tile in range(len(tiles)):
        low = high = simd.load8(boxed, tiles[tile, 0] * SIDES)
        for slot in range(1, LANES):
            sides = simd.load8(boxed, tiles[tile, slot] * SIDES)
            low, high = simd.minimum(low, sides), simd.maximum(high, sides)
        store(found, 2 * tile * SIDES, low - simd.fill8(1e-5))
        store(found, (2 * tile + 1) * SIDES, high + simd.fill8(1e-5))
        for side in range(4):
            spans[(tile // LANES * 4 + side) * LANES + tile % LANES] = found[
                (2 * tile + side // 2) * SIDES + side % 2
            ]
    return found, spans


@inline
def gap_to(parts: Floats, boxes: Floats, tile: int) -> Any:
    """The squared distance from 16 parts to a tile's box."""
    total = fill16(0)
    for d in range(SIDES):
        values, at = load16(parts, d * LANES), 2 * tile * SIDES + d
        gap = values - simd.minimum(simd.maximum(values, repeat16(boxes, at)), repeat16(boxes, at + SIDES))
        total = multiply_add(gap, gap, total)
    return total


@inline
def tiles_between(
    parts: Floats, spans: Floats, count: int, inner: Any, outer: Any, listed: Indices, found: int
) -> int:
    """Append the tiles whose squared distance from the parts' rectangle is over `inner`, up to `outer`."""
    x, y, zero = load16(parts, 0), load16(parts, LANES), fill16(0)
    right, bottom, left, top = (
        fill16(simd.most(x)),
        fill16(simd.most(y)),
        fill16(-simd.most(zero - x)),
        fill16(-simd.most(zero - y)),
    )
    for first in range(0, count, LANES):
        at = 4 * first
        dx = simd.maximum(simd.maximum(load16(spans, at) - right, left - load16(spans, at + 2 * LANES)), zero)
        dy = simd.maximum(
            simd.maximum(load16(spans, at + LANES) - bottom, top - load16(spans, at + 3 * LANES)), zero
        )
        gap = dx * dx + dy * dy
        mask = at_most(gap, fill16(min(outer, f32(1e12)))) & ~at_most(gap, fill16(inner))
        found = append_bits(mask, first, listed, found)
    return found
