"""The joint Bayesian classifier (equations 6 to 8), from pairs or from identities."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from bench import Skip

from ..common.arrays import Doubles, Indices

Vectors = NDArray[np.floating]
EM_STEPS = 50


@dataclass(frozen=True)
class JointBayesian:
    """r(x, y) = xᵀAx + yᵀAy − 2xᵀGy: twice the log likelihood ratio, less a constant."""

    a: Doubles
    g: Doubles

    @classmethod
    def from_covariances(cls, sums: Doubles, differences: Doubles, unrelated: Doubles) -> "JointBayesian":
        """Equation 7, given the covariances of (x + y)/√2 and (x − y)/√2 for one person, and of x alone.

        The sum and the difference of a symmetric pair are uncorrelated, so Σ_I inverts block by block.
        """
        of_sums, of_differences = np.linalg.inv(sums), np.linalg.inv(differences)
        return cls(np.linalg.inv(unrelated) - (of_sums + of_differences) / 2, (of_sums - of_differences) / 2)

    def quadratic_terms(self, x: Vectors) -> Doubles:
        return np.asarray(np.vecdot(x @ self.a, x))

    def factors(self) -> tuple[Doubles, Doubles]:
        """P and R, with r(x, y) / 2 = xP · yR + yᵀAy / 2 and a term of x alone.

        A is nearly negative definite, and R is chosen so that yᵀAy is nearly −|yR|². An index wants that.
        """
        values, directions = np.linalg.eigh(self.a)
        roots = np.sqrt(np.maximum(np.abs(values), 1e-4 * np.abs(values).max())) + 1e-30
        return -self.g @ directions / roots, directions * roots

    def score(self, x: Vectors, y: Vectors) -> NDArray[np.float32]:
        """Each row of x against each row of y, as one matrix product."""
        left = np.column_stack([x @ (-2 * self.g), self.quadratic_terms(x), np.ones(len(x))])
        right = np.column_stack([y, np.ones(len(y)), self.quadratic_terms(y)])
        scores = np.empty((len(x), len(y)), np.float32)
        for start in range(0, len(x), 1024):
            scores[start : start + 1024] = left[start : start + 1024] @ right.T
        return scores

    def score_pairs(self, x: Vectors, y: Vectors) -> NDArray[np.float32]:
        return np.asarray(
            self.quadratic_terms(x) + self.quadratic_terms(y) - 2 * np.vecdot(x @ self.g, y), np.float32
        )


def fit_pairs(vectors: Vectors, pairs: Indices, shrinkage: float) -> JointBayesian:
    """Equation 8, with each pair in both orders, and with the impostor pairs' cross block set to zero."""
    vectors = vectors.astype(np.float64)
    genuine, impostor = pairs[pairs[:, 2] == 1], pairs[pairs[:, 2] == 0]
    if not len(genuine) or not len(impostor):
        raise Skip("joint Bayesian needs genuine and impostor training pairs")
    first, second = vectors[genuine[:, 0]], vectors[genuine[:, 1]]
    samples = ((first + second) / 2**0.5, (first - second) / 2**0.5, vectors[impostor[:, :2].ravel()])
    sums, differences, unrelated = (x.T @ x / len(x) for x in samples)
    ridge = _ridge(differences, unrelated, len(genuine), shrinkage)
    return JointBayesian.from_covariances(sums + ridge, differences + ridge, unrelated + ridge)


def fit_identities(vectors: Vectors, identities: Indices, shrinkage: float) -> JointBayesian:
    """Chen et al.'s model: a vector is a person's mean plus independent variation, both Gaussian."""
    between, within = person_covariances(vectors, identities)
    within = within + _ridge(within, between + within, repeats(identities), shrinkage)
    return JointBayesian.from_covariances(2 * between + within, within, between + within)


def person_covariances(vectors: Vectors, identities: Indices) -> tuple[Doubles, Doubles]:
    """The covariances between and within people, by EM.

    Each step works in the basis that diagonalises both, where a person's posterior is known in closed form.
    """
    if not repeats(identities):
        raise Skip("joint Bayesian needs two or more training clips of at least one person")
    _, person, counts = np.unique(identities, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), vectors.shape[1]))
    np.add.at(means, person, vectors)
    means /= counts[:, None]
    deviations = vectors - means[person]
    scatter = deviations.T @ deviations
    between, within = means.T @ means / len(means), scatter / repeats(identities)
    floor = np.eye(len(within)) * (1e-6 * np.trace(between + within) / len(within))
    for _ in range(EM_STEPS):
        ratios, basis = scipy.linalg.eigh(between, within + floor)
        back = (within + floor) @ basis
        observed = means @ basis
        variance = np.maximum(ratios, 0) / (1 + counts[:, None] * np.maximum(ratios, 0))
        expected = counts[:, None] * variance * observed
        left = observed - expected
        before = within
        between = back @ (expected.T @ expected + np.diag(variance.sum(axis=0))) @ back.T / len(means)
        spread = left.T @ (counts[:, None] * left) + np.diag(counts @ variance)
        within = (scatter + back @ spread @ back.T) / len(vectors)
        if np.linalg.norm(within - before) < 1e-5 * np.linalg.norm(within):
            break
    return between, within


def repeats(identities: Indices) -> int:
    """The number of clips beyond each person's first: the evidence on how one person varies."""
    return len(identities) - len(np.unique(identities))


def _ridge(within: Doubles, overall: Doubles, evidence: int, shrinkage: float) -> Doubles:
    """Noise to add to every vector's model. It fades as the evidence per dimension grows."""
    size = len(within)
    return np.eye(size) * (shrinkage * np.trace(within) / evidence + 1e-6 * np.trace(overall) / size)
