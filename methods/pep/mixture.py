"""The spherical Gaussian mixture of equation 1, fitted by EM."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bench import map_threads, simd, wholes
from bench.simd import (
    aligned,
    at_most,
    empty,
    fill16,
    inline,
    kernel,
    load16,
    multiply_add,
    repeat16,
    store,
)

from ..common.arrays import Doubles, Floats
from .blocks import spans
from .sketch import (
    COARSE,
    LANES,
    ROUNDING,
    Shortened,
    Sketcher,
    append_bits,
    grouped,
    joint_distance,
    shortened,
)

BLOCK = 8192
"""Descriptors per task. Tasks are summed in order, so the result does not depend on the number of threads."""
NEGLIGIBLE = 17.0
"""A component this many nats less likely than the best one would vanish in a float32 sum, and is left out."""
VARIANCE_FLOOR = 1e-6

_PRECISION, _OFFSET = COARSE, COARSE + 1
"""The rows that follow a group of components' coarse sketches."""
_NEVER = -1e30
"""The bound of a component that only fills up a vector."""
f32, u64 = np.float32, np.uint64


@dataclass(frozen=True)
class Mixture:
    weights: Doubles
    appearance: Floats
    """components × descriptor size."""
    location: Floats
    """components × 2."""
    variances: Doubles


class Descriptors:
    """What a mixture is fitted to, in blocks, with the sketches that all steps share."""

    def __init__(self, appearance: Floats, location: Floats) -> None:
        some = slice(None, None, -(-len(appearance) // BLOCK))
        self.count, self.sketcher = len(appearance), Sketcher.around(appearance[some], location[some])

        def block(span: slice) -> tuple[Floats, Floats, Shortened]:
            return (
                appearance[span],
                location[span],
                shortened(self.sketcher(appearance[span], location[span])),
            )

        self.blocks = map_threads(block, spans(self.count, BLOCK))


def initial_mixture(appearance: Floats, location: Floats, components: int, seed: int) -> Mixture:
    """Equal components, centred on random descriptors."""
    picked = np.random.default_rng(seed).choice(len(appearance), components, replace=False)
    # Narrow components make the first step nearly a k-means step. Wide ones would all drift to the centre.
    variance = 0.2 * appearance[:BLOCK].var(axis=0).mean() + VARIANCE_FLOOR
    weights, variances = np.full(components, 1 / components), np.full(components, variance, np.float64)
    return Mixture(weights, appearance[picked], location[picked], variances)


def em_step(mixture: Mixture, descriptors: Descriptors) -> tuple[Mixture, float]:
    """One step of EM. Also returns the mean log likelihood of the descriptors under the given mixture."""
    components, size = mixture.appearance.shape
    dimensions = size + 2
    precisions = 1 / mixture.variances
    peaks = np.log(mixture.weights) + dimensions / 2 * np.log(precisions / (2 * np.pi))

    # A lower bound on distance is an upper bound on log density: offset + precision × closeness.
    sketches = shortened(descriptors.sketcher(mixture.appearance, mixture.location))
    offsets = peaks - precisions * sketches.half_squares
    rows = np.column_stack([sketches.coarse, precisions.astype(f32), offsets.astype(f32)])
    columns = grouped(rows, np.arange(components))
    columns[-1, _OFFSET, (components - 1) % LANES + 1 :] = _NEVER
    model = aligned(mixture.appearance.shape, mixture.appearance), mixture.location, peaks, precisions

    def accumulate(block: tuple[Floats, Floats, Shortened]) -> tuple[Floats, Doubles, float]:
        sums, moments = aligned((components, size), 0), np.zeros((components, 4))
        return sums, moments, _accumulate(*block, columns, sketches.unit, *model, sums, moments)

    blocks = map_threads(accumulate, descriptors.blocks)
    sums = np.sum([block[0] for block in blocks], axis=0, dtype=np.float64)
    moments = np.sum([block[1] for block in blocks], axis=0)
    mass = moments[:, 0] + 1e-10
    alive = (mass > 1e-6)[:, None]
    means = np.where(alive, sums / mass[:, None], mixture.appearance)
    centres = np.where(alive, moments[:, 1:3] / mass[:, None], mixture.location)
    moved = ((means - mixture.appearance) ** 2).sum(axis=1) + ((centres - mixture.location) ** 2).sum(axis=1)
    variances = np.maximum(moments[:, 3] / mass - moved, 0) / dimensions + VARIANCE_FLOOR
    updated = Mixture(mass / mass.sum(), means.astype(np.float32), centres.astype(np.float32), variances)
    return updated, sum(block[2] for block in blocks) / descriptors.count


@inline
def _bound_densities(sketches: Shortened, first: int, columns: Floats, unit: float, bounds: Floats) -> None:
    """Of four descriptors, under each component."""
    last, scale, pairs = len(sketches.coarse) - 1, sketches.unit * unit, sketches.coarse
    rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
    for group in range(len(columns)):
        at = group * (_OFFSET + 1) * LANES
        s0 = s1 = s2 = s3 = fill16(0)
        for d in range(COARSE):
            column = load16(columns, at + d * LANES)
            s0 = wholes.add_pairs(column, repeat16(pairs, rows[0] * COARSE + d), s0)
            s1 = wholes.add_pairs(column, repeat16(pairs, rows[1] * COARSE + d), s1)
            s2 = wholes.add_pairs(column, repeat16(pairs, rows[2] * COARSE + d), s2)
            s3 = wholes.add_pairs(column, repeat16(pairs, rows[3] * COARSE + d), s3)
        precisions, offsets = load16(columns, at + _PRECISION * LANES), load16(columns, at + _OFFSET * LANES)
        for n in range(4):
            shift = fill16(ROUNDING * scale) - repeat16(sketches.half_squares, rows[n])
            closeness = multiply_add(wholes.as_floats((s0, s1, s2, s3)[n]), fill16(scale), shift)
            store(bounds, n * bounds.shape[1] + group * LANES, multiply_add(closeness, precisions, offsets))


@inline
def _highest(bounds: Floats, row: int, numbers: Floats) -> Any:
    """The position of the row's highest, or of one next to it. `numbers` count up to a power of two."""
    top, mask = fill16(-np.inf), repeat16(numbers, len(numbers) - 1)
    for k in range(0, bounds.shape[1], LANES):
        top = simd.maximum(
            top, wholes.tagged(load16(bounds, row * bounds.shape[1] + k), load16(numbers, k), mask)
        )
    return f32(simd.most(top)).view(np.int32) & (len(numbers) - 1)


@kernel
def _accumulate(
    appearance: Floats,
    location: Floats,
    sketches: Shortened,
    columns: Floats,
    unit: float,
    means: Floats,
    centres: Floats,
    peaks: Doubles,
    precisions: Doubles,
    sums: Floats,
    moments: Doubles,
) -> float:
    """Add to `sums` and `moments` (mass, x, y, squared distance); return the log likelihood."""
    size, padded = appearance.shape[1], -(-len(columns) // 4) * 4 * LANES
    listed, distances, densities = np.empty(padded + 2, np.int64), np.empty(padded), np.empty(padded)
    bounds = empty(4 * padded).reshape(4, padded)
    bounds[:] = _NEVER
    numbers = empty(2 ** int(np.ceil(np.log2(padded))))
    numbers.view(np.int32)[:] = np.arange(len(numbers))
    likelihood = 0.0
    for i in range(len(appearance)):
        if i % 4 == 0:
            _bound_densities(sketches, i, columns, unit, bounds)
        # The highest bound gives a first exact density; then come all bounds that reach near that.
        k = _highest(bounds, i % 4, numbers)
        top = peaks[k] - 0.5 * precisions[k] * joint_distance(appearance, location, i, means, centres, k)
        level, count = fill16(top - NEGLIGIBLE), 0
        for first in range(0, padded, 4 * LANES):
            mask = 0
            for at in range(0, 4 * LANES, LANES):
                mask |= at_most(level, load16(bounds, i % 4 * padded + first + at)) << at
            count = append_bits(mask, first, listed, count)
        for n in range(count):
            k = listed[n]
            distances[n] = joint_distance(appearance, location, i, means, centres, k)
            densities[n] = peaks[u64(k)] - 0.5 * precisions[u64(k)] * distances[n]
            top = max(top, densities[n])

        kept, whole = 0, 0.0
        for n in range(count):
            to = u64(kept)
            listed[to], distances[to], densities[to] = listed[n], distances[n], densities[n]
            kept += densities[to] > top - NEGLIGIBLE
        for n in range(kept):
            densities[n] = np.exp(densities[n] - top)
            whole += densities[n]
        likelihood += top + np.log(whole)
        for n in range(kept):
            k, share = listed[n], densities[n] / whole
            moments[u64(k), 0] += share
            moments[u64(k), 1] += share * location[i, 0]
            moments[u64(k), 2] += share * location[i, 1]
            moments[u64(k), 3] += share * distances[n]
            for d in range(0, size, 16):
                added = multiply_add(
                    fill16(share), load16(appearance, i * size + d), load16(sums, k * size + d)
                )
                store(sums, k * size + d, added)
    return likelihood
