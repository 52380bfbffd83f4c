"""What genuine pairs say of each part: in which directions one person's faces differ, and how much it counts.

These steps come before the PCA, which cannot be refitted for each group of the validation scores. So each
training clip passes through metrics that were learned without its group, and looks like a clip of a stranger.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench import map_threads

from ..common.arrays import Floats, Indices, unit
from ..pep.validation import Mask
from .whitening import Whitening, scaled

SHRINKAGE = 0.5
"""The share of its mean variance that is added to a part's covariance of genuine pairs."""


def learn_from_pairs(
    whitening: Whitening, matrix: Floats, pairs: Indices, groups: Sequence[Mask], metric: bool, power: float
) -> Whitening:
    """Add each part's metric and weight to the whitening, and apply them to its output `matrix`, in place.

    `pairs` are genuine pairs of the matrix's rows, and `groups` are sets of rows that share no person.
    """
    others = [~(group[pairs[:, 0]] | group[pairs[:, 1]]) for group in groups]

    def fit_one(part: Floats) -> tuple[Floats, np.float32]:
        faces = np.ascontiguousarray(part)
        first, second = faces[pairs.T]
        differences, cosines = first - second, np.vecdot(unit(first), unit(second))
        identity, total = np.eye(faces.shape[1], dtype=np.float32), faces.T @ faces / len(faces)

        def learn(rows: Mask | slice, kept: Mask | slice) -> tuple[Floats, np.float32]:
            transform = part_transform(differences[kept], total) if metric else identity
            weight = part_weight(cosines[kept], power)
            part[rows] = scaled(faces[rows] @ transform, whitening.normalise, weight)
            return transform, weight

        learned = learn(slice(None), slice(None))
        for rows, kept in zip(groups, others, strict=True):
            learn(rows, kept)
        return learned

    by_part = matrix.reshape(len(matrix), len(whitening.bases), -1).swapaxes(0, 1)
    transforms, weights = map(np.array, zip(*map_threads(fit_one, by_part), strict=True))
    return replace(whitening, bases=whitening.bases @ transforms, weights=weights[:, None, None])


def part_transform(differences: Floats, total: Floats) -> Floats:
    """Whiten genuine pairs' differences, and then weigh each direction by the faces' deviation along it.

    It is not turned to those directions, so that transforms from similar pairs give similar coordinates.
    `total` is the faces' covariance, whose whole variance is also kept.
    """
    within, size = (differences.T @ differences).astype(np.float64), len(total)
    # The second term counts as `size` pairs that differ alike in all directions. It matters if pairs are few.
    ridge = SHRINKAGE * np.trace(within) / size + 2 * np.trace(total) + 1e-12
    white = np.linalg.inv(np.linalg.cholesky(within + ridge * np.eye(size))).T
    variances, directions = np.linalg.eigh(white.T @ total @ white)
    transform = white @ (directions * np.sqrt(np.maximum(variances, 0))) @ directions.T
    return np.asarray(transform * np.sqrt(np.trace(total) / (np.square(variances).sum() + 1e-30)), np.float32)


def part_weight(cosines: Floats, power: float) -> np.float32:
    """The genuine pairs' mean cosine, to a power. An added cosine of 1 evens out scant evidence."""
    return np.float32(((max(cosines.sum(), 0) + 1) / (len(cosines) + 1)) ** power)
