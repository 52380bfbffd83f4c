"""The last steps of `eigen_pep_plus`: a learned cosine, less what each face scores with strangers."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from bench import Skip

from ..common.arrays import Doubles, Floats, Indices, unit
from ..pep.blocks import CHUNK, spans


@dataclass(frozen=True)
class CohortMetric:
    matrix: Floats
    cohort: Floats
    """Training faces, as unit vectors."""
    neighbours: int

    def __call__(self, coordinates: Floats) -> Floats:
        """Templates: a unit vector, and then half its mean cosine with its nearest faces in the cohort."""
        vectors, offsets = unit(coordinates @ self.matrix), np.zeros(len(coordinates), np.float32)
        count = min(self.neighbours, len(self.cohort))
        for span in spans(len(vectors) if count else 0, CHUNK):
            offsets[span] = np.partition(vectors[span] @ self.cohort.T, -count)[:, -count:].mean(axis=1) / 2
        return np.column_stack([vectors, offsets])


def score(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[:, :-1] @ b[:, :-1].T - a[:, -1:] - b[:, -1])


def score_pairs(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.vecdot(a[:, :-1], b[:, :-1]) - a[:, -1] - b[:, -1])


def fit_metric(
    differences: Floats,
    faces: Floats,
    people: Indices | None,
    shrinkage: float,
    slope: float,
    emphasis: float,
    neighbours: int,
) -> CohortMetric:
    """Give genuine pairs' differences equal variance in all directions. Then weigh each direction by the
    faces' variance along it, to the power `emphasis`.

    Where people are known the cohort has each once, since a gallery's own people may be among them.
    """
    if not len(differences):
        raise Skip("the metric needs genuine training pairs")
    # Stretching the strong components first leaves more of the shrinkage to the faint ones.
    stretch = np.mean(np.square(faces), axis=0) ** np.float32(slope / 2)
    total, within = _covariance(faces * stretch, 0), _covariance(differences * stretch, shrinkage)
    ratios, directions = scipy.linalg.eigh(total, within)
    matrix = np.asarray(stretch[:, None] * directions * ratios**emphasis, np.float32)
    cohort = faces if people is None else faces[np.unique(people, return_index=True)[1]]
    return CohortMetric(matrix, unit(cohort @ matrix), neighbours)


def _covariance(rows: Floats, shrinkage: float) -> Doubles:
    covariance = (rows.T @ rows).astype(np.float64) / len(rows)
    ridge = (shrinkage + 1e-5) * np.trace(covariance) / len(covariance) + 1e-12
    return np.asarray(covariance + ridge * np.eye(len(covariance)))
