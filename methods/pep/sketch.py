"""Short stand-ins for descriptors, whose distances to the parts never exceed the true ones.

The parts' means lie close to a subspace of few dimensions. A sketch holds a descriptor's location, the length
of what lies outside that subspace, and its coordinates within it. Dropping the direction of the outside part
can only bring two points closer, so a far sketch proves a far descriptor at a fraction of the cost.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bench import simd, wholes
from bench.simd import aligned, empty, fill16, inline, kernel, load16, multiply_add, repeat16, store

from ..common.arrays import Floats, Indices

RANK = 32
SIZE = RANK + 4
"""A sketch is x, y, the outside length, `RANK` coordinates, and then half its own squared length."""
HALF_SQUARE = SIZE - 1
SLACK = 2e-5
"""The share of a squared length by which a bound is loosened, to cover float32 rounding."""
LANES = 16
COARSE, FINE = 8, 16
"""The pairs of entries in each kind of shortened sketch."""
ROUNDING = 1.1 * (2 * FINE) ** 0.5 * 2**15
"""How far the product of two shortened sketches can be off, when each entry is off by up to a half."""


class Shortened(NamedTuple):
    """The first 16 and the first 32 entries of each sketch, as pairs of integers.

    What is cut off joins the outside length, so these give lower bounds too. No vector is longer than 2¹⁵.
    """

    coarse: Floats
    fine: Floats
    half_squares: Floats
    unit: float
    """The value of an entry of 1."""


@dataclass(frozen=True)
class Sketcher:
    centre: Floats
    middle: Floats
    """The centre of the locations. Shorter sketches lose less in rounding."""
    basis: Floats
    """descriptor size × `RANK`, with orthonormal columns."""

    @classmethod
    def around(cls, means: Floats, locations: Floats) -> "Sketcher":
        """The sketcher that gives the tightest bounds for points like these."""
        centre = means.mean(axis=0)
        centred = (means - centre).astype(np.float64)
        directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
        basis = aligned((len(centre), RANK), directions[:, :RANK])
        return cls(aligned(centre.shape, centre), locations.mean(axis=0), basis)

    def __call__(self, appearance: Floats, location: Floats) -> Floats:
        """n × size and n × 2 → n × `SIZE`. The size must be a multiple of 16."""
        return _sketch(appearance, location - self.middle, self.centre, self.basis, self.centre @ self.basis)


@inline
def squared_distance(a: Floats, i: int, b: Floats, j: int) -> np.float32:
    """Between row i of a and row j of b."""
    size = a.shape[1]
    sums = fill16(0)
    for d in range(0, size, 16):
        difference = load16(a, i * size + d) - load16(b, j * size + d)
        sums = multiply_add(difference, difference, sums)
    return simd.total(sums)


@inline
def joint_distance(a: Floats, a_places: Floats, i: int, b: Floats, b_places: Floats, j: int) -> np.float32:
    """The same with their locations."""
    dx = a_places[np.uint64(i), 0] - b_places[np.uint64(j), 0]
    dy = a_places[np.uint64(i), 1] - b_places[np.uint64(j), 1]
    return squared_distance(a, i, b, j) + (dx * dx + dy * dy)


@kernel
def _sketch(appearance: Floats, location: Floats, centre: Floats, basis: Floats, shift: Floats) -> Floats:
    count, size = appearance.shape
    out = np.empty((count + 5, SIZE), np.float32)
    origin = centre.reshape(1, size)
    last = (count - 1) * size
    # Six rows at a time: as many sums as 16 vector registers can hold.
    for first in range(0, count, 6):
        r0 = first * size
        r1, r2, r3 = min(r0 + size, last), min(r0 + 2 * size, last), min(r0 + 3 * size, last)
        r4, r5 = min(r0 + 4 * size, last), min(r0 + 5 * size, last)
        for column in range(0, RANK, 16):
            s0 = s1 = s2 = s3 = s4 = s5 = fill16(0) - load16(shift, column)
            for d in range(size):
                directions = load16(basis, d * RANK + column)
                s0 = multiply_add(directions, repeat16(appearance, r0 + d), s0)
                s1 = multiply_add(directions, repeat16(appearance, r1 + d), s1)
                s2 = multiply_add(directions, repeat16(appearance, r2 + d), s2)
                s3 = multiply_add(directions, repeat16(appearance, r3 + d), s3)
                s4 = multiply_add(directions, repeat16(appearance, r4 + d), s4)
                s5 = multiply_add(directions, repeat16(appearance, r5 + d), s5)
            target = first * SIZE + 3 + column
            store(out, target, s0)
            store(out, target + SIZE, s1)
            store(out, target + 2 * SIZE, s2)
            store(out, target + 3 * SIZE, s3)
            store(out, target + 4 * SIZE, s4)
            store(out, target + 5 * SIZE, s5)
        for row in range(first, min(first + 6, count)):
            inside = fill16(0)
            for column in range(0, RANK, 16):
                coordinates = load16(out, row * SIZE + 3 + column)
                inside = multiply_add(coordinates, coordinates, inside)
            whole = squared_distance(appearance, row, origin, 0)
            x, y = location[row, 0], location[row, 1]
            out[row, 0], out[row, 1] = x, y
            # Rounding up the outside length, and down the squared length, keeps the bound a lower one.
            out[row, 2] = np.sqrt(max(whole - simd.total(inside), np.float32(0)) + np.float32(SLACK) * whole)
            out[row, HALF_SQUARE] = (whole + x * x + y * y) * np.float32(0.5 - SLACK) - np.float32(1e-6)
    return out[:count]


def shortened(sketches: Floats, least_unit: float = 1e-6) -> Shortened:
    half_squares = sketches[:, HALF_SQUARE].copy()
    unit = max(float(2 * half_squares.max(initial=0) + 1e-5) ** 0.5 * 1.001 / 2**15, least_unit)
    coarse, fine = _shorten(sketches, unit)
    return Shortened(coarse, fine, half_squares, unit)


@kernel
def grouped(table: Floats, rows: Indices) -> Floats:
    """`table[rows]` as groups × entries × 16, bit for bit. The last row fills up the last group."""
    groups, size = -(-len(rows) // LANES), table.shape[1]
    out = empty(groups * size * LANES).reshape(groups, size, LANES)
    source, target = table.view(np.int32), out.view(np.int32)
    for at in range(groups * LANES):
        row = np.uint64(rows[min(at, len(rows) - 1)])
        for d in range(size):
            target[at // LANES, d, at % LANES] = source[row, d]
    return out


@inline
def append_bits(mask: int, base: int, listed: Indices, count: int) -> int:
    """List base + i for each set bit i. Writing two at a time spares most of the mispredicted branches."""
    end = count + simd.bit_count(mask)
    while count < end:
        for slot in range(2):
            listed[np.uint64(count + slot)] = base + simd.lowest_bit(mask)
            mask &= mask - 1
        count += 2
    return end


@kernel
def _shorten(sketches: Floats, unit: float) -> tuple[Floats, Floats]:
    coarse, fine = empty((len(sketches) + 1) * 8).reshape(-1, 8), empty(len(sketches) * 16).reshape(-1, 16)
    scale, others = fill16(1 / unit), np.ones(16, np.float32)
    others[2] = 0
    kept = load16(others, 0) * scale
    for row in range(len(sketches)):
        sketch, rest = sketches[row], load16(sketches, row * SIZE + 16)
        first = load16(sketches, row * SIZE) * kept
        outside = (
            sketch[2] * sketch[2]
            + sketch[32] * sketch[32]
            + sketch[33] * sketch[33]
            + sketch[34] * sketch[34]
        )
        both = multiply_add(fill16(np.sqrt(outside)), scale - kept, first)
        store(fine, row * 16, wholes.pair_up(both, rest * scale))
        both = multiply_add(fill16(np.sqrt(outside + simd.total(rest * rest))), scale - kept, first)
        store(coarse, row * 8, wholes.pair_up(both, both))  # The next row overwrites the second half.
    return coarse[:-1], fine
