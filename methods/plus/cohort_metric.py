"""The last steps of `eigen_pep_plus`: a learned cosine, less what each face scores with strangers."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from bench import Skip

from ..common.arrays import Doubles, Floats, Indices, unit
from ..pep.blocks import CHUNK, spans


@dataclass(frozen=True)
class MetricSettings:
    shrinkage: float
    shrinkage_slope: float
    emphasis: float
    cohort: int
    allowance: float


@dataclass(frozen=True)
class CohortMetric:
    matrix: Floats
    cohort: Floats
    """Training faces, as unit vectors."""
    neighbours: int
    allowance: float
    shortest: float
    """The length of a face's coordinates below which the allowance grows no more."""

    def __call__(self, coordinates: Floats) -> Floats:
        """Templates: a unit vector, and then an offset.

        That is half its mean cosine with its nearest faces in the cohort, less an allowance for a hard face.
        Little of a turned or hidden face lies within the PCA, and it scores lower with its own person.
        """
        vectors, offsets = unit(coordinates @ self.matrix), np.zeros(len(coordinates), np.float32)
        count = min(self.neighbours, len(self.cohort))
        for span in spans(len(vectors) if count else 0, CHUNK):
            offsets[span] = np.partition(vectors[span] @ self.cohort.T, -count)[:, -count:].mean(axis=1) / 2
        lengths = np.linalg.norm(coordinates, axis=1)
        offsets += self.allowance * np.log(np.maximum(lengths / np.float32(self.shortest), 1))
        return np.column_stack([vectors, offsets])


def score(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[:, :-1] @ b[:, :-1].T - a[:, -1:] - b[:, -1])


def score_pairs(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.vecdot(a[:, :-1], b[:, :-1]) - a[:, -1] - b[:, -1])


def fit_metric(
    differences: Floats, faces: Floats, people: Indices | None, shortest: float, settings: MetricSettings
) -> CohortMetric:
    """Give genuine pairs' differences equal variance in all directions. Then weigh each direction by the
    faces' variance along it, to the power `emphasis`.

    Where people are known the cohort has each once, since a gallery's own people may be among them.
    """
    if not len(differences):
        raise Skip("the metric needs genuine training pairs")
    # Stretching the strong components first leaves more of the shrinkage to the faint ones.
    stretch = np.mean(np.square(faces), axis=0) ** np.float32(settings.shrinkage_slope / 2)
    ratios, directions = scipy.linalg.eigh(
        _covariance(faces * stretch, 0), _covariance(differences * stretch, settings.shrinkage)
    )
    matrix = np.asarray(stretch[:, None] * directions * ratios**settings.emphasis, np.float32)
    cohort = faces if people is None else faces[np.unique(people, return_index=True)[1]]
    return CohortMetric(matrix, unit(cohort @ matrix), settings.cohort, settings.allowance, shortest)


def _covariance(rows: Floats, shrinkage: float) -> Doubles:
    covariance = (rows.T @ rows).astype(np.float64) / len(rows)
    ridge = (shrinkage + 1e-5) * np.trace(covariance) / len(covariance) + 1e-12
    return np.asarray(covariance + ridge * np.eye(len(covariance)))
