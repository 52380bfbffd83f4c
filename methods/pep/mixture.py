"""The spherical Gaussian mixture of equation 1, fitted by EM."""

from dataclasses import dataclass

import numpy as np

from bench import map_threads

from ..common import simd
from ..common.arrays import Doubles, Floats
from ..common.simd import at_most, fill16, kernel, load16, lowest_bit, multiply_add, store
from .sketch import HALF_SQUARE, Sketcher, squared_distance

BLOCK = 8192
"""Descriptors per task. Tasks are summed in order, so the result does not depend on the number of threads."""
ROWS = 64
"""Descriptors per matrix product: few enough for the product to stay in the processor's cache."""
NEGLIGIBLE = 17.0
"""A component this many nats less likely than the best one would vanish in a float32 sum, and is left out."""
VARIANCE_FLOOR = 1e-6


@dataclass(frozen=True)
class Mixture:
    weights: Doubles
    appearance: Floats
    """components × descriptor size."""
    location: Floats
    """components × 2."""
    variances: Doubles


def initial_mixture(appearance: Floats, location: Floats, components: int, seed: int) -> Mixture:
    """Equal components, centred on random descriptors."""
    picked = np.random.default_rng(seed).choice(len(appearance), components, replace=False)
    # Narrow components make the first step nearly a k-means step. Wide ones would all drift to the centre.
    variance = 0.2 * appearance[:BLOCK].var(axis=0).mean() + VARIANCE_FLOOR
    weights, variances = np.full(components, 1 / components), np.full(components, variance, np.float64)
    return Mixture(weights, appearance[picked], location[picked], variances)


def em_step(mixture: Mixture, appearance: Floats, location: Floats) -> tuple[Mixture, float]:
    """One step of EM. Also returns the mean log likelihood of the descriptors under the given mixture."""
    components, size = mixture.appearance.shape
    dimensions = size + 2
    precisions = 1 / mixture.variances
    peaks = np.log(mixture.weights) + dimensions / 2 * np.log(precisions / (2 * np.pi))

    # A lower bound on distance is an upper bound on log density, and it is linear in (sketch, 1).
    sketcher = Sketcher.around(mixture.appearance)
    parts = sketcher(mixture.appearance, mixture.location)
    linear = np.vstack([parts[:, :HALF_SQUARE].T * precisions, -precisions])
    offsets = peaks - precisions * parts[:, HALF_SQUARE]
    spare = -components % 16
    linear = np.pad(linear, ((0, 0), (0, spare))).astype(np.float32, order="C")
    offsets = np.pad(offsets, (0, spare), constant_values=-np.inf).astype(np.float32)

    def accumulate(start: int) -> tuple[Floats, Doubles, float]:
        seen, where = appearance[start : start + BLOCK], location[start : start + BLOCK]
        sums, moments = np.zeros((components, size), np.float32), np.zeros((components, 4))
        model = (mixture.appearance, mixture.location, peaks, precisions)
        likelihood = _accumulate(seen, where, sketcher(seen, where), linear, offsets, *model, sums, moments)
        return sums, moments, likelihood

    blocks = map_threads(accumulate, range(0, len(appearance), BLOCK))
    sums = np.sum([block[0] for block in blocks], axis=0, dtype=np.float64)
    moments = np.sum([block[1] for block in blocks], axis=0)
    mass = moments[:, 0] + 1e-10
    alive = (mass > 1e-6)[:, None]
    means = np.where(alive, sums / mass[:, None], mixture.appearance)
    centres = np.where(alive, moments[:, 1:3] / mass[:, None], mixture.location)
    moved = ((means - mixture.appearance) ** 2).sum(axis=1) + ((centres - mixture.location) ** 2).sum(axis=1)
    variances = np.maximum(moments[:, 3] / mass - moved, 0) / dimensions + VARIANCE_FLOOR
    updated = Mixture(mass / mass.sum(), means.astype(np.float32), centres.astype(np.float32), variances)
    return updated, sum(block[2] for block in blocks) / len(appearance)


@kernel
def _accumulate(
    appearance: Floats,
    location: Floats,
    sketches: Floats,
    linear: Floats,
    offsets: Floats,
    means: Floats,
    centres: Floats,
    peaks: Doubles,
    precisions: Doubles,
    sums: Floats,
    moments: Doubles,
) -> float:
    """Add to `sums` and `moments` (mass, x, y, squared distance); return the log likelihood."""
    size, padded = appearance.shape[1], len(offsets)
    listed, distances, densities = np.empty(padded, np.int64), np.empty(padded), np.empty(padded)
    likelihood = 0.0
    for start in range(0, len(appearance), ROWS):
        bounds = np.dot(sketches[start : start + ROWS], linear)
        for row in range(len(bounds)):
            i = start + row
            highest = fill16(-np.inf)
            for k in range(0, padded, 16):
                bound = load16(bounds, row * padded + k) + load16(offsets, k)
                store(bounds, row * padded + k, bound)
                highest = simd.maximum(highest, bound)

            # The highest bound gives a first exact density; then come all bounds that reach near the best.
            count, top = 0, -np.inf
            level = simd.most(highest)
            for second in (False, True):
                for first in range(0, padded, 16):
                    mask = at_most(fill16(level), load16(bounds, row * padded + first))
                    while mask:
                        k = first + lowest_bit(mask)
                        mask &= mask - 1
                        bounds[row, k] = -np.inf
                        dx, dy = location[i, 0] - centres[k, 0], location[i, 1] - centres[k, 1]
                        distance = squared_distance(appearance, i, means, k) + (dx * dx + dy * dy)
                        listed[count], distances[count] = k, distance
                        densities[count] = peaks[k] - 0.5 * precisions[k] * distance
                        top = max(top, densities[count])
                        count += 1
                if not second:
                    level = np.float32(top - NEGLIGIBLE)

            whole = 0.0
            for n in range(count):
                densities[n] = np.exp(densities[n] - top) if densities[n] > top - NEGLIGIBLE else 0.0
                whole += densities[n]
            likelihood += top + np.log(whole)
            for n in range(count):
                if densities[n]:
                    k, share = listed[n], densities[n] / whole
                    moments[k, 0] += share
                    moments[k, 1] += share * location[i, 0]
                    moments[k, 2] += share * location[i, 1]
                    moments[k, 3] += share * distances[n]
                    for d in range(0, size, 16):
                        added = multiply_add(
                            fill16(share), load16(appearance, i * size + d), load16(sums, k * size + d)
                        )
                        store(sums, k * size + d, added)
    return likelihood
