"""A diagonal metric: a linear SVM on the squared differences of pairs' vectors."""

import numpy as np
from sklearn.svm import SVC

from bench import Skip

from ..common.arrays import Doubles, Floats, Indices
from ..pep.blocks import gram
from ..pep.validation import Mask, out_of_fold


def require_both_labels(same: Indices) -> None:
    if len(set(same)) < 2:
        raise Skip("the metric needs genuine and impostor training pairs")


def fit_diagonal(
    features: Floats, same: Indices, groups: Indices, cost: float
) -> tuple[Floats, float, Doubles | None]:
    """The weights, the bias, and out-of-fold scores. The features are centred in place.

    Scaling them to unit variance in all makes one cost suit any length of vector.
    """
    centre = features.mean(axis=0)
    features -= centre
    products = gram(features).astype(np.float64)
    scale = 1 / max(float(products.diagonal().mean()), 1e-30)
    products *= scale

    def fit(rows: Mask) -> SVC:
        require_both_labels(same[rows])
        return SVC(C=cost, kernel="precomputed").fit(products[np.ix_(rows, rows)], same[rows])

    machine, coefficients = fit(np.ones(len(same), bool)), np.zeros(len(same), np.float32)
    coefficients[machine.support_] = scale * machine.dual_coef_[0]
    weights = coefficients @ features
    scores = out_of_fold(groups, lambda kept, held: fit(kept).decision_function(products[np.ix_(held, kept)]))
    return weights, float(machine.intercept_[0] - weights.astype(np.float64) @ centre), scores
