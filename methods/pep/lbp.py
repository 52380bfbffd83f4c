"""Dense local binary patterns on one image: a histogram of uniform patterns in each of 2×2 cells."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bench import simd
from bench.simd import fill16, kernel, load16, store

from ..common.arrays import Floats, Indices
from .descriptor import Descriptor

LbpWindow = Annotated[int, Field(ge=4, le=256, multiple_of=2)]
CELLS = 2
BINS = 60
"""58 uniform patterns, one bin for all the others, and an empty one that makes the size a multiple of 16."""
SIZE = CELLS * CELLS * BINS
RADIUS = 2
NEIGHBOURS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
"""The (down, right) direction of each bit."""
TIE = 0.01
"""Grey levels this close count as equal, so that rounding in the pyramid decides no bit."""

_UNIFORM = [code for code in range(256) if (code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2]
_BIN_OF = np.array([_UNIFORM.index(code) if code in _UNIFORM else 58 for code in range(256)], np.uint8)


@dataclass(frozen=True)
class Lbp(Descriptor):
    @property
    def size(self) -> int:
        return SIZE

    def mirror_order(self) -> Indices:
        return mirror_order()

    def describe_level(self, image: Floats, out: Floats) -> None:
        dense_lbp(image, self.window, self.step, out)


def mirror_order() -> Indices:
    """The permutation that turns a patch's descriptor into that of its mirror image."""
    mirrored = [sum((code >> bit & 1) << (4 - bit) % 8 for bit in range(8)) for code in _UNIFORM]
    index = np.arange(SIZE).reshape(CELLS, CELLS, BINS)
    return index[:, ::-1, [*_BIN_OF[mirrored], 58, 59]].ravel()


def dense_lbp(image: Floats, window: int, step: int, out: Floats) -> None:
    """Write each window's descriptor, row by row, to `out`: the roots of its histograms, of unit length."""
    cell = window // CELLS
    pitch = math.gcd(cell, step)
    bins = _pattern_bins(np.pad(image, RADIUS, mode="edge"), _BIN_OF)
    _gather(_cell_roots(bins, cell, pitch), cell // pitch, step // pitch, out)


@kernel
def _pattern_bins(padded: Floats, bin_of: NDArray[np.uint8]) -> NDArray[np.uint8]:
    height, width = padded.shape[0] - 2 * RADIUS, padded.shape[1] - 2 * RADIUS
    bins = np.zeros((height, width), np.uint8)
    for y in range(height):
        centre, codes = padded[y + RADIUS, RADIUS:], bins[y]
        for bit, (down, right) in enumerate(NEIGHBOURS):
            neighbour = padded[y + RADIUS * (1 + down), RADIUS * (1 + right) :]
            for x in range(width):
                codes[x] |= (neighbour[x] >= centre[x] - np.float32(TIE)) << bit
        for x in range(width):
            codes[x] = bin_of[codes[x]]
    return bins


@kernel
def _cell_roots(bins: NDArray[np.uint8], cell: int, pitch: int) -> Floats:
    """The rooted, scaled histogram of the cell at every `pitch` pixels: rows × columns × 64."""
    height, width = bins.shape
    rows, columns = (height - cell) // pitch + 1, (width - cell) // pitch + 1
    cells = np.empty((rows, columns, 64), np.float32)
    # Counts in strips one pitch wide and one cell high, slid down the image.
    strips = np.zeros((width // pitch, 64), np.float32)
    scale = fill16(1 / (CELLS * cell) ** 2)
    for row in range(1 - cell // pitch, rows):
        for y in range(row * pitch + cell - pitch, row * pitch + cell):
            for strip in range(len(strips)):
                for x in range(strip * pitch, strip * pitch + pitch):
                    strips[strip, bins[y, x]] += 1
                    if y >= cell:
                        strips[strip, bins[y - cell, x]] -= 1
        for column in range(columns if row >= 0 else 0):
            for b in range(0, 64, 16):
                counts = fill16(0)
                for strip in range(column, column + cell // pitch):
                    counts = counts + load16(strips, strip * 64 + b)
                store(cells, (row * columns + column) * 64 + b, simd.root(counts * scale))
    return cells


@kernel
def _gather(cells: Floats, spacing: int, step: int, out: Floats) -> None:
    height, width, _ = cells.shape
    target = 0
    for y in range(0, height - spacing, step):
        for x in range(0, width - spacing, step):
            for cell in range(CELLS * CELLS):
                source = ((y + cell // CELLS * spacing) * width + x + cell % CELLS * spacing) * 64
                for b in (0, 16, 32, BINS - 16):
                    store(out, target + b, load16(cells, source + b))
                target += BINS
