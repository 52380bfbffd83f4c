"""Principal components of a few thousand very long vectors.

The components come from the vectors' Gram matrix. Small problems are solved exactly. For large ones, as in
any randomised PCA, an approximate subspace that is wider than needed is found first, and the components are
then the exact ones within it.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from bench import map_threads

from ..common.arrays import Doubles, Floats
from .blocks import CHUNK, combine_rows, gram, row_products, spans

EXACT_ROWS = 2048
"""Up to this many vectors, or twice the width, the result is exact."""
FOLDED = 16384
"""Vectors of over twice this length are folded to it, with random signs, to find the subspace."""
ITERATIONS = 6


@dataclass(frozen=True)
class Projection:
    mean: Floats
    components: Floats
    """One orthonormal row per component, by falling variance."""
    shares: Doubles
    """Each component's share of the training vectors' variance."""

    def __call__(self, vectors: Floats) -> Floats:
        """n × length → n × components."""
        return np.ascontiguousarray(row_products(vectors - self.mean, self.components))

    def unseen_scale(self, count: int) -> Doubles:
        """How much smaller each coordinate is for a new vector than for the `count` that were fitted.

        A fitted vector pulls each component towards the part of itself that lies outside all of them.
        To first order, that adds the share (its variance outside) / (the component's eigenvalue).
        """
        return np.maximum(1 - max(1 - self.shares.sum(), 0) / (count * self.shares), 0)

    def first(self, count: int) -> "Projection":
        return Projection(self.mean, self.components[:count], self.shares[:count])


def fit_pca(matrix: Floats, width: int, share: float, seed: int) -> tuple[Projection, Floats]:
    """The top `width` components, or more until they hold `share` of the variance; and the rows' coordinates.

    There are fewer if the matrix's rank is lower. The matrix is centred in place.
    """
    count, length = matrix.shape
    random = np.random.default_rng(seed)
    rows = spans(count, CHUNK)
    mean = np.sum(map_threads(lambda span: matrix[span].sum(axis=0), rows), axis=0) / np.float32(count)

    def centre(span: slice) -> float:
        matrix[span] -= mean
        return float(np.vecdot(matrix[span], matrix[span]).sum(dtype=np.float64))

    total = sum(map_threads(centre, rows))
    approximate = not _is_exact(count, width) and length > 2 * FOLDED and not share
    products = gram(_fold(matrix, random) if approximate else matrix)
    values, weights = _top_eigenvectors(products, width, random)
    while values.sum() < share * total and width < count:
        width *= 2
        values, weights = _top_eigenvectors(products, width, random)
    del products

    # Directions with no variance beyond rounding noise would be arbitrary.
    kept = values > max(values[0] * 1e-6, mean @ mean * 1e-9)
    if not kept.any():
        return Projection(mean, matrix[:0].copy(), np.empty(0)), matrix[:, :0].copy()
    basis = combine_rows((weights[kept] / np.sqrt(values[kept])[:, None]).astype(np.float32), matrix)
    coordinates = row_products(matrix, basis).astype(np.float64)
    variances, rotation = scipy.linalg.eigh(coordinates.T @ coordinates, gram(basis).astype(np.float64))
    variances, rotation = variances[::-1], rotation[:, ::-1]
    components = combine_rows(np.ascontiguousarray(rotation.T, np.float32), basis)
    return Projection(mean, components, variances / total), (coordinates @ rotation).astype(np.float32)


def pca_bytes(count: int, length: int, width: int) -> int:
    """About how much memory `fit_pca` holds at once, the matrix included."""
    return 4 * (count * (length + min(length, FOLDED) + 2 * count) + 2 * min(width, count) * length)


def _is_exact(count: int, width: int) -> bool:
    return count <= max(EXACT_ROWS, 2 * width)


def _fold(matrix: Floats, random: np.random.Generator) -> Floats:
    """Add up columns with random signs. On average this leaves all inner products of rows unchanged."""
    signs = random.choice(np.array([-1, 1], np.float32), matrix.shape[1])
    folded = np.zeros((len(matrix), FOLDED), np.float32)

    def fold(rows: slice) -> None:
        for span in spans(matrix.shape[1], FOLDED):
            folded[rows, : span.stop - span.start] += matrix[rows, span] * signs[span]

    map_threads(fold, spans(len(matrix), 16))
    return folded


def _top_eigenvectors(products: Floats, width: int, random: np.random.Generator) -> tuple[Doubles, Doubles]:
    """Falling eigenvalues, and eigenvectors as rows."""
    if _is_exact(len(products), width):
        values, vectors = np.linalg.eigh(products.astype(np.float64))
        return values[::-1][:width], vectors.T[::-1][:width]
    basis = random.standard_normal((width, len(products)), np.float32)
    for _ in range(ITERATIONS):
        # LU keeps the rows independent for less than QR, which only the last step needs.
        basis = scipy.linalg.lu(row_products(products, basis), permute_l=True, check_finite=False)[0].T
    basis = scipy.linalg.qr(basis.T, mode="economic", check_finite=False)[0].T
    values, rotation = np.linalg.eigh((basis @ row_products(products, basis)).astype(np.float64))
    return values[::-1], rotation.T[::-1] @ basis
