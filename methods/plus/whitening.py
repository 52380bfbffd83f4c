"""Each part's own projection: a PCA that is partly whitened, unit length, and the part's weight."""

from dataclasses import dataclass

import numpy as np

from bench import map_threads

from ..common.arrays import Floats, unit
from ..pep import sift


@dataclass(frozen=True)
class Whitening:
    means: Floats
    """parts × 1 × descriptor size."""
    bases: Floats
    """parts × descriptor size × size."""
    normalise: bool
    weights: Floats

    def __call__(self, pooled: Floats) -> Floats:
        """n pooled vectors → n × (parts · size). A blank part, as of colour in grey footage, gives zeros."""
        by_part = pooled.reshape(len(pooled), len(self.means), -1).swapaxes(0, 1)
        projected = (by_part - self.means) @ self.bases
        projected[~by_part.any(axis=2)] = 0
        if self.normalise:
            projected = unit(projected)
        return np.asarray(projected.swapaxes(0, 1) * self.weights[:, None]).reshape(len(pooled), -1)


def fit_whitening(pooled: Floats, size: int, power: float, normalise: bool) -> Whitening:
    """Each part's PCA. `power` runs from 0, for no whitening, to 1, for equal variances."""

    def fit_one(values: Floats) -> tuple[Floats, Floats]:
        mean = values.mean(axis=0, keepdims=True)
        centred = values - mean
        variances, directions = np.linalg.eigh(centred.T @ centred / len(values))
        # The floor matters with few clips, where the small variances are too small.
        floor = variances.sum() / len(values) + 1e-12
        scales = (np.maximum(variances, 0) + floor) ** (-power / 2)
        return mean, (directions * scales)[:, ::-1][:, :size]

    fitted = map_threads(fit_one, pooled.reshape(len(pooled), -1, sift.SIZE).swapaxes(0, 1))
    means, bases = (np.array(arrays, np.float32) for arrays in zip(*fitted, strict=True))
    return Whitening(means, bases, normalise, np.ones(len(means), np.float32))
