"""Which of the eight Kirsch responses are the strongest at each pixel (equations 1 to 4)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.simd import inline, kernel

Bytes = NDArray[np.uint8]
i16 = np.int16


@inline
def _ordered(a: Any, b: Any) -> tuple[Any, Any]:
    return max(a, b), min(a, b)


@inline
def _largest(values: tuple[Any, ...], k: int) -> Any:
    """The k-th largest of eight, by Batcher's sorting network, which has no branches and so vectorises."""
    a, b, c, d, e, f, g, h = values
    (a, b), (c, d), (e, f), (g, h) = _ordered(a, b), _ordered(c, d), _ordered(e, f), _ordered(g, h)
    (a, c), (b, d), (e, g), (f, h) = _ordered(a, c), _ordered(b, d), _ordered(e, g), _ordered(f, h)
    (b, c), (f, g) = _ordered(b, c), _ordered(f, g)
    (a, e), (b, f), (c, g), (d, h) = _ordered(a, e), _ordered(b, f), _ordered(c, g), _ordered(d, h)
    (c, e), (d, f) = _ordered(c, e), _ordered(d, f)
    (b, c), (d, e), (f, g) = _ordered(b, c), _ordered(d, e), _ordered(f, g)
    return (
        a
        if k == 1
        else b
        if k == 2
        else c
        if k == 3
        else d
        if k == 4
        else e
        if k == 5
        else f
        if k == 6
        else g
    )


@kernel
def directional_codes(grey: Bytes, prominent: int) -> Bytes:
    """One byte of the 24-bit code for each pixel. Bit i belongs to mask Mi; the border is repeated.

    A mask's response is 8 × (the three neighbours under its fives) − 3 × (all eight), so those sums of three
    rank as the signed responses do.
    """
    height, width = grey.shape
    stride = width + 2
    padded = np.empty((height + 2, stride), np.uint8)
    for y in range(height + 2):
        source, target = grey[min(max(y - 1, 0), height - 1)], padded[y]
        for x in range(width):
            target[x + 1] = source[x]
        target[0], target[width + 1] = source[0], source[width - 1]

    # One flat loop over all rows vectorises better than a loop per row. The two extra columns are dropped.
    flat, codes = padded.ravel(), np.empty(height * stride, np.uint8)
    above, here, below = flat, flat[stride:], flat[2 * stride :]
    for x in range(height * stride - 2):
        nw, n, ne = i16(above[x]), i16(above[x + 1]), i16(above[x + 2])
        w, e = i16(here[x]), i16(here[x + 2])
        sw, s, se = i16(below[x]), i16(below[x + 1]), i16(below[x + 2])
        sums = (
            i16(se + e + ne),
            i16(e + ne + n),
            i16(ne + n + nw),
            i16(n + nw + w),
            i16(nw + w + sw),
            i16(w + sw + s),
            i16(sw + s + se),
            i16(s + se + e),
        )
        least = _largest(sums, prominent)
        low = (sums[0] >= least) | (sums[1] >= least) << 1 | (sums[2] >= least) << 2 | (sums[3] >= least) << 3
        high = (
            (sums[4] >= least) | (sums[5] >= least) << 1 | (sums[6] >= least) << 2 | (sums[7] >= least) << 3
        )
        codes[x] = low | high << 4

    out = np.empty((height, width), np.uint8)
    for y in range(height):
        source, target = codes[y * stride :], out[y]
        for x in range(width):
            target[x] = source[x]
    return out
