"""A mixture of Gaussians with diagonal covariances. One pass over descriptors serves EM and Fisher vectors.

A log density is linear in a descriptor's moments (x, x², 1), and so is all that is summed for a component.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench import map_threads, simd
from bench.progress import progress
from bench.simd import aligned, at_most, empty, fill16, kernel, load16, lowest_bit, multiply_add, store

from ..common.arrays import Doubles, Floats
from ..pep.blocks import spans
from ..pep.mixture import BLOCK

ROWS = 192
"""Descriptors per matrix product: few enough for the product to stay in the processor's cache."""
NEGLIGIBLE = 14.0
"""A component this many nats less likely than the best has a posterior under 10⁻⁶, and is left out."""
VARIANCE_FLOOR = 0.01
"""As a share of the variance of all descriptors."""


@dataclass(frozen=True)
class DiagonalMixture:
    weights: Doubles
    means: Doubles
    """components × dimensions, as are the variances."""
    variances: Doubles

    def __reduce__(self) -> tuple[type, tuple[Doubles, ...]]:
        return DiagonalMixture, (self.weights, self.means, self.variances)

    @cached_property
    def _linear(self) -> Floats:
        """moments × components, with components that never win added to fill the last vector register."""
        constant = np.log(self.weights) - (np.log(self.variances) + self.means**2 / self.variances).sum(1) / 2
        rows = np.column_stack([self.means / self.variances, -0.5 / self.variances, constant]).T
        rows = np.pad(rows, ((0, 0), (0, -len(self.weights) % 16)))
        rows[-1, len(self.weights) :] = -1e30
        return np.asarray(aligned(rows.shape, rows))

    def statistics(self, descriptors: Floats) -> Doubles:
        """For each component, the moments (x, x², 1) summed with its posteriors as weights."""
        width = len(self._linear)
        sums = aligned((len(self.weights), width + -width % 16), 0)
        _accumulate(descriptors, self._linear, sums)
        return np.asarray(sums[:, :width], np.float64)

    def gradients(self, statistics: Doubles) -> Doubles:
        """The Fisher vector before it is normalised: all first-order terms, then all second-order ones."""
        first, second, mass = np.split(
            statistics / statistics[:, -1].sum(), [self.means.shape[1], -1], axis=1
        )
        centred = first - mass * self.means
        spread = (second - self.means * (first + centred)) / self.variances - mass
        scale = self.weights[:, None] ** -0.5
        return np.concatenate([scale * centred / np.sqrt(self.variances), scale * spread / 2**0.5]).ravel()


def fit_mixture(descriptors: Floats, components: int, steps: int, seed: int) -> DiagonalMixture:
    """EM, from narrow components around random descriptors."""
    overall = descriptors.var(axis=0, dtype=np.float64) + 1e-8
    means = descriptors[np.random.default_rng(seed).choice(len(descriptors), components, replace=False)]
    narrow = np.full(means.shape, 0.2 * overall.mean())
    mixture = DiagonalMixture(np.full(components, 1 / components), means.astype(np.float64), narrow)
    for _ in progress(range(steps), "mixture"):
        mixture = em_step(mixture, descriptors, VARIANCE_FLOOR * overall)
    return mixture


def em_step(mixture: DiagonalMixture, descriptors: Floats, floor: Doubles) -> DiagonalMixture:
    blocks = [descriptors[span] for span in spans(len(descriptors), BLOCK)]
    totals = np.sum(map_threads(mixture.statistics, blocks), axis=0)
    first, second, mass = np.split(totals, [descriptors.shape[1], -1], axis=1)
    alive, mass = mass > 1e-3, np.maximum(mass, 1e-3)
    means = np.where(alive, first / mass, mixture.means)
    variances = np.where(alive, np.maximum(second / mass - means**2, floor), mixture.variances)
    return DiagonalMixture(mass.ravel() / mass.sum(), means, variances)


@kernel
def _accumulate(descriptors: Floats, linear: Floats, sums: Floats) -> None:
    size, (width, components), padded = descriptors.shape[1], linear.shape, sums.shape[1]
    # Each row's last vector runs into the next row, and what it adds there falls in the padding of `sums`.
    flat, densities = np.zeros(ROWS * width + 16, np.float32), empty(ROWS * components)
    listed, shares = np.empty(components, np.int64), np.empty(components, np.float32)
    for start in range(0, len(descriptors), ROWS):
        rows = min(ROWS, len(descriptors) - start)
        moments = flat[: rows * width].reshape(rows, width)
        for row in range(rows):
            source, plain, squared = descriptors[start + row], moments[row], moments[row, size:]
            for d in range(size):
                plain[d] = source[d]
            for d in range(size):
                squared[d] = source[d] * source[d]
            plain[width - 1] = 1
        np.dot(moments, linear, densities[: rows * components].reshape(rows, components))
        for row in range(rows):
            at, highest = row * components, fill16(-np.inf)
            for k in range(0, components, 16):
                highest = simd.maximum(highest, load16(densities, at + k))
            top, count, whole = simd.most(highest), 0, np.float32(0)
            for first in range(0, components, 16):
                mask = at_most(fill16(top - NEGLIGIBLE), load16(densities, at + first))
                while mask:
                    listed[count] = first + lowest_bit(mask)
                    mask &= mask - 1
                    count += 1
            for n in range(count):
                shares[n] = np.exp(densities[at + listed[n]] - top)
                whole += shares[n]
            for n in range(count):
                share, target = fill16(shares[n] / whole), listed[n] * padded
                for d in range(0, padded, 16):
                    added = multiply_add(share, load16(flat, row * width + d), load16(sums, target + d))
                    store(sums, target + d, added)
