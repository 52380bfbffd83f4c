"""Dense SIFT on one image: 4×4 cells, 8 orientations, bilinear binning, a flat window.

It bins the gradient or, if `curved`, the way in which the image bends: the vector (Ixx − Iyy, 2 Ixy).
"""

import math

import numpy as np

from bench import simd
from bench.simd import fill8, fill16, inline, kernel, load8, load16, multiply_add, repeat8, store

from ..common.arrays import Floats, Indices

CELLS = 4
ORIENTATIONS = 8
SIZE = CELLS * CELLS * ORIENTATIONS
CLIP = 0.2
FLAT = 0.01
"""A patch is flat, and its descriptor zero, below this length per pixel of a cell (in grey levels).
Scaling such a patch to unit length would only magnify rounding noise."""

f32 = np.float32
# atan(t) / t, in eighths of a turn, as a polynomial in t². It is good to float32 precision on [0, 1].
_ATAN = tuple(
    np.polynomial.Chebyshev.interpolate(lambda u: np.arctan(u**0.5) / u**0.5 * 4 / np.pi, 8, (0, 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .astype(f32)
)


def mirror_order(curved: bool = False) -> Indices:
    """The permutation that turns a patch's descriptor into that of its mirror image."""
    index = np.arange(SIZE).reshape(CELLS, CELLS, ORIENTATIONS)
    axis = 0 if curved else 4  # A mirror negates Ixy, or Ix.
    return index[:, ::-1, (axis - np.arange(ORIENTATIONS)) % ORIENTATIONS].ravel()


def dense_sift(
    image: Floats, window: int, step: int, rooted: bool, out: Floats, curved: bool = False
) -> None:
    """Write the descriptor of each window, row by row, to `out` (windows × 128).

    With `rooted`, it is RootSIFT: the square root of the descriptor after scaling it to sum 1.
    """
    cell = window // CELLS
    pitch = math.gcd(cell, step)
    cells = _cell_histograms(image, cell, pitch, curved)
    _gather(cells, cell // pitch, step // pitch, FLAT * cell * cell, rooted, out)


@kernel
def _polar_row(padded: Floats, y: int, curved: bool, magnitude: Floats, angle: Floats) -> None:
    """The vectors of row y, by central differences. Angles are in eighths of a turn, from 0 to 8."""
    above, here, below = padded[y], padded[y + 1], padded[y + 2]
    for x in range(len(magnitude)):
        if curved:
            dx = (here[x] + here[x + 2]) - (above[x + 1] + below[x + 1])
            dy = ((below[x + 2] - below[x]) - (above[x + 2] - above[x])) * f32(0.5)
        else:
            dx = (here[x + 2] - here[x]) * f32(0.5)
            dy = (below[x + 1] - above[x + 1]) * f32(0.5)
        wide, tall = abs(dx), abs(dy)
        steep = tall > wide
        t = (wide if steep else tall) / ((tall if steep else wide) + f32(1e-30))
        u = t * t
        a = ((_ATAN[0] * u + _ATAN[1]) * u + _ATAN[2]) * u + _ATAN[3]
        a = (((((a * u + _ATAN[4]) * u + _ATAN[5]) * u + _ATAN[6]) * u + _ATAN[7]) * u + _ATAN[8]) * t
        a = f32(2) - a if steep else a
        a = f32(4) - a if dx < 0 else a
        angle[x] = f32(8) - a if dy < 0 else a
        magnitude[x] = np.sqrt(dx * dx + dy * dy)


@kernel
def _cell_histograms(image: Floats, cell: int, pitch: int, curved: bool) -> Floats:
    """The orientation histogram of the cell at every `pitch` pixels: rows × columns × 8.

    Overlapping windows share their cells, so each is computed once, by a separable triangular filter.
    """
    height, width = image.shape
    padded = np.empty((height + 2, width + 2), f32)
    for y in range(height + 2):
        source, target = image[min(max(y - 1, 0), height - 1)], padded[y]
        for x in range(width):
            target[x + 1] = source[x]
        target[0], target[width + 1] = source[0], source[width - 1]

    reach = cell // 2
    taps = np.empty(cell + 2 * reach, f32)
    for t in range(len(taps)):
        taps[t] = 1 - abs(t - reach - (cell - 1) / 2) / cell
    rows, columns = (height - cell) // pitch + 1, (width - cell) // pitch + 1
    magnitude, angle = np.empty(width, f32), np.empty(width, f32)
    line = np.zeros((width + 2 * reach + pitch) * 8, f32)
    stride = (columns + 1) // 2 * 16
    across = np.zeros((height + 2 * reach) * stride, f32)
    bins = load8(np.arange(8).astype(f32), 0)
    for y in range(height):
        _polar_row(padded, y, curved, magnitude, angle)
        for x in range(width):
            apart = simd.absolute(repeat8(angle, x) - bins)
            share = simd.maximum(fill8(1) - simd.minimum(apart, fill8(8) - apart), fill8(0))
            store(line, (x + reach) * 8, share * repeat8(magnitude, x))
        for x in range(0, columns, 2):
            left = right = fill8(0)
            for t in range(len(taps)):
                left = multiply_add(repeat8(taps, t), load8(line, (x * pitch + t) * 8), left)
                right = multiply_add(repeat8(taps, t), load8(line, (x * pitch + pitch + t) * 8), right)
            store(across, (y + reach) * stride + x * 8, left)
            store(across, (y + reach) * stride + x * 8 + 8, right)

    # A last odd column spills into the next row, which then overwrites it.
    cells = np.empty(rows * columns * 8 + 8, f32)
    for y in range(rows):
        for x in range(0, stride, 16):
            sums = fill16(0)
            for t in range(len(taps)):
                sums = multiply_add(
                    simd.repeat16(taps, t), load16(across, (y * pitch + t) * stride + x), sums
                )
            store(cells, y * columns * 8 + x, sums)
    return cells[: rows * columns * 8].reshape(rows, columns, 8)


@inline
def _cell_offset(cell: int, down: int, right: int) -> int:
    return (cell // CELLS) * down + (cell % CELLS) * right


@kernel
def _gather(cells: Floats, spacing: int, step: int, flat: float, rooted: bool, out: Floats) -> None:
    """Join 16 cells into each descriptor; scale to unit length, clip, and scale again.

    Each stage runs over a whole row of windows, so that the divisions and roots of neighbours overlap.
    """
    height, width, _ = cells.shape
    rows, columns = (height - 1 - 3 * spacing) // step + 1, (width - 1 - 3 * spacing) // step + 1
    down, right = spacing * width * 8, spacing * 8
    limits, scales = np.empty(columns, f32), np.empty(columns, f32)
    # RootSIFT needs the root of each entry, and the clipped root is the root clipped: take roots once a cell.
    values = np.sqrt(cells) if rooted else cells
    for y in range(rows):
        first = y * step * width * 8
        for x in range(columns):
            sums = fill8(0)
            for cell in range(16):
                value = load8(cells, first + x * step * 8 + _cell_offset(cell, down, right))
                sums = multiply_add(value, value, sums)
            limits[x] = simd.total(sums)
        for x in range(columns):
            length = np.sqrt(limits[x])
            limit = f32(CLIP) * length if length > f32(flat) else f32(0)
            limits[x] = np.sqrt(limit) if rooted else limit
        for x in range(columns):
            sums, top = fill8(0), repeat8(limits, x)
            for cell in range(16):
                value = simd.minimum(
                    load8(values, first + x * step * 8 + _cell_offset(cell, down, right)), top
                )
                sums = multiply_add(value, value, sums)
            scales[x] = simd.total(sums)
        for x in range(columns):
            scales[x] = f32(1) / np.sqrt(scales[x] + f32(1e-30))
        for x in range(columns):
            top, scale = repeat8(limits, x), repeat8(scales, x)
            for cell in range(16):
                value = simd.minimum(
                    load8(values, first + x * step * 8 + _cell_offset(cell, down, right)), top
                )
                store(out, (y * columns + x) * SIZE + cell * 8, value * scale)
