"""Directional codes: which of the eight Kirsch responses are the strongest at each pixel (equations 1 to 4)."""

import numpy as np
from numpy.typing import NDArray

from ..common.simd import inline, kernel

Bytes = NDArray[np.uint8]
i16 = np.int16


@inline
def _is_prominent(own: int, s: tuple[int, ...], prominent: int) -> bool:
    """Equation 4's "at least the k-th largest" means that fewer than k are larger, ties included."""
    larger = i16(i16(s[0] > own) + i16(s[1] > own) + i16(s[2] > own) + i16(s[3] > own))
    return bool(
        i16(larger + i16(s[4] > own) + i16(s[5] > own) + i16(s[6] > own) + i16(s[7] > own)) < i16(prominent)
    )


@kernel
def directional_codes(grey: Bytes, prominent: int) -> Bytes:
    """One byte of the 24-bit code for each pixel of a frame. Bit i belongs to mask Mi; the border is repeated.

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
        codes[x] = (
            _is_prominent(sums[0], sums, prominent)
            | _is_prominent(sums[1], sums, prominent) << 1
            | _is_prominent(sums[2], sums, prominent) << 2
            | _is_prominent(sums[3], sums, prominent) << 3
            | _is_prominent(sums[4], sums, prominent) << 4
            | _is_prominent(sums[5], sums, prominent) << 5
            | _is_prominent(sums[6], sums, prominent) << 6
            | _is_prominent(sums[7], sums, prominent) << 7
        )
    return codes.reshape(height, stride)[:, :width].copy()
