"""An RBF support vector machine on very long features, through a precomputed kernel."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from bench import NO_GROUP, Skip, map_threads

from ..common.arrays import Doubles, Floats, Indices
from .blocks import gram, row_products
from .validation import Mask, out_of_fold

COSTS = (1.0, 10.0)
WIDTHS = (0.25, 1.0, 4.0)
"""Gamma, times the mean squared distance between training features."""
INNER_FOLDS = 3


@dataclass(frozen=True)
class KernelSvm:
    centre: Floats
    features: Floats
    """The support vectors, less `centre`. Centring keeps float32 distances precise."""
    squares: Doubles
    weights: Doubles
    bias: float
    cost: float
    gamma: float

    def __call__(self, features: Floats) -> Doubles:
        """The decision value of each row, which is centred in place."""
        features -= self.centre
        distances = _squares(features)[:, None] + self.squares - 2 * row_products(features, self.features)
        return np.asarray(np.exp(-self.gamma * distances) @ self.weights + self.bias)


def fit_svm(features: Floats, same: Indices, groups: Indices) -> tuple[KernelSvm, Doubles | None]:
    """Choose C and gamma by AUC over the groups, and fit; also return the out-of-fold scores of that choice.

    The features are overwritten.
    """
    from sklearn.metrics import roc_auc_score  # scikit-learn is slow to import
    from sklearn.svm import SVC

    centre = features.mean(axis=0)
    features -= centre
    squares = _squares(features)
    distances = gram(features)
    distances *= -2
    distances += squares[:, None].astype(np.float32)
    distances += squares.astype(np.float32)
    scale = 1 / max(2 * float(squares.mean()), 1e-12)

    def fit(rows: Mask, cost: float, width: float) -> SVC:
        if len(set(same[rows])) < 2:
            raise Skip("an SVM needs genuine and impostor training pairs")
        return SVC(C=cost, kernel="precomputed").fit(kernel(rows, rows, width), same[rows])

    def kernel(rows: Mask, columns: Mask, width: float) -> Doubles:
        return np.exp(distances[rows][:, columns] * np.float32(-width * scale)).astype(np.float64)

    folds = np.where(groups == NO_GROUP, NO_GROUP, np.unique(groups, return_inverse=True)[1] % INNER_FOLDS)

    def validate(setting: tuple[float, float]) -> Doubles | None:
        return out_of_fold(
            folds, lambda kept, held: fit(kept, *setting).decision_function(kernel(held, kept, setting[1]))
        )

    settings = list(product(COSTS, WIDTHS))
    tried = [
        (s, scores)
        for s, scores in zip(settings, map_threads(validate, settings), strict=True)
        if scores is not None
    ]
    grouped = folds != NO_GROUP
    (cost, width), scores = max(
        tried, key=lambda both: roc_auc_score(same[grouped], both[1][grouped]), default=((1.0, 1.0), None)
    )
    machine = fit(np.ones(len(same), bool), cost, width)
    order = np.argsort(machine.support_)
    support, weights = machine.support_[order], machine.dual_coef_[0][order]
    for row, source in enumerate(support):  # In place, since a copy would take gigabytes.
        features[row] = features[source]
    vectors, bias = features[: len(support)], machine.intercept_[0]
    return KernelSvm(centre, vectors, squares[support], weights, bias, cost, width * scale), scores


def _squares(rows: Floats) -> Doubles:
    return np.asarray(np.vecdot(rows, rows), np.float64)
