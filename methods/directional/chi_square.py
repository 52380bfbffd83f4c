"""Chi-square distances (equation 5) between the grid histograms of coded frames."""

import numpy as np
from numpy.typing import NDArray

from bench.simd import fill16, kernel, load16, multiply_add, repeat16, store

from ..common.arrays import Floats, Indices
from .codes import Bytes

LANES = 16
Bins = NDArray[np.uint32]


def first_bins(height: int, width: int, grid: int) -> Bins:
    """For each pixel, the first of the 256 bins of its cell."""
    rows, columns = np.arange(height) * grid // height, np.arange(width) * grid // width
    return ((rows[:, None] * grid + columns) * 256).ravel().astype(np.uint32)


@kernel
def sparse_histograms(codes: Bytes, first: Bins) -> tuple[Indices, Bins, Floats]:
    """The filled bins of each row of codes, and their counts: row i's run from starts[i] to starts[i + 1].

    Each row is padded with an empty entry to an even length.
    """
    starts = np.zeros(len(codes) + 1, np.int64)
    bins, counts = np.empty(codes.size + len(codes), np.uint32), np.empty(codes.size + len(codes), np.float32)
    dense = np.zeros(first.max() + 256, np.uint32)
    end = 0
    for i in range(len(codes)):
        row = codes[i]
        for pixel in range(len(first)):
            at = first[pixel] + row[pixel]
            bins[np.uint64(end)] = at
            end += dense[at] == 0
            dense[at] += 1
        for entry in range(starts[i], end):
            counts[entry], dense[bins[entry]] = dense[bins[entry]], 0
        if end % 2:
            bins[end], counts[end] = 0, 1e-15
            end += 1
        starts[i + 1] = end
    return starts, bins[:end], counts[:end]


@kernel
def chi_square(probes: Bytes, references: Bytes, first: Bins) -> Floats:
    """probes × references, on histograms of counts. Each row of either is one frame's codes.

    (a − b)² / (a + b) = a + b − 4ab / (a + b). The first terms add up to twice the pixels, and the last is
    zero wherever the probe's bin is empty, as nine in ten are. So only the probe's filled bins are visited,
    each for 16 references at once.
    """
    starts, bins, counts = sparse_histograms(probes, first)
    out = np.empty((len(probes), -(-len(references) // LANES) * LANES), np.float32)
    block = np.zeros((first.max() + 256) * LANES, np.float32)
    for base in range(0, len(references), LANES):
        lanes = min(LANES, len(references) - base)
        for pixel in range(len(first)):
            for lane in range(lanes):
                block[np.uint64((first[pixel] + references[base + lane, pixel]) * LANES + lane)] += 1
        for i in range(len(probes)):
            sums = fill16(0)
            for entry in range(starts[i], starts[i + 1], 2):
                a, b = repeat16(counts, entry), load16(block, bins[np.uint64(entry)] * LANES)
                c, d = repeat16(counts, entry + 1), load16(block, bins[np.uint64(entry + 1)] * LANES)
                # Two fractions over a common denominator: division is the slow step.
                sums = sums + multiply_add(a * b, c + d, c * d * (a + b)) / ((a + b) * (c + d))
            store(out, i * out.shape[1] + base, multiply_add(sums, fill16(-4), fill16(2 * len(first))))
        for pixel in range(len(first)):
            for lane in range(lanes):
                block[np.uint64((first[pixel] + references[base + lane, pixel]) * LANES + lane)] = 0
    return out[:, : len(references)]


@kernel
def nearest_volumes(distances: Floats, probes: Indices, references: Indices, starts: Indices) -> Floats:
    """For each probe volume, the least distance to the volumes from starts[t] to starts[t + 1].

    A volume is the rows (or columns) in `distances` of a previous, a current and a next frame. Its histogram
    is theirs side by side, so its distance is the sum of theirs.
    """
    out = np.empty((len(probes), len(starts) - 1), np.float32)
    for i in range(len(probes)):
        before, current, after = distances[probes[i, 0]], distances[probes[i, 1]], distances[probes[i, 2]]
        for t in range(len(starts) - 1):
            least = np.float32(np.inf)
            for j in range(starts[t], starts[t + 1]):
                least = min(
                    least, before[references[j, 0]] + current[references[j, 1]] + after[references[j, 2]]
                )
            out[i, t] = least
    return out
