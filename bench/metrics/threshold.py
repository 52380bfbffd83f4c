"""Choosing a decision threshold from validation scores."""

import numpy as np
from numpy.typing import ArrayLike

_GRID = 4096
_BANDWIDTH = 1.5


def choose_threshold(scores: ArrayLike, labels: ArrayLike, matched_share: float = 0.5) -> float:
    """The threshold with the least smoothed error, for trials of which `matched_share` are genuine.

    The raw error curve is flat and jagged near its minimum, so its arg-min follows a few lucky pairs.
    Smoothing is over quantiles, which makes it indifferent to the scores' scale and to outliers, and
    its width shrinks with the error: classes that do not overlap are cut midway. NaN scores are ignored.
    """
    values, same = np.asarray(scores, np.float64), np.asarray(labels, bool)
    values, same = values[~np.isnan(values)], same[~np.isnan(values)]
    if same.all() or not same.any():
        raise ValueError("a threshold needs genuine and impostor scores")
    levels, counts = np.unique(values, return_counts=True)
    genuine = np.bincount(levels.searchsorted(np.sort(values[same])), minlength=len(levels))
    # Cut i rejects the i lowest levels.
    misses = np.append(0, genuine.cumsum()) * matched_share / same.sum()
    rejections = np.append(0, (counts - genuine).cumsum()) * (1 - matched_share) / (~same).sum()
    quantiles, errors = misses + rejections, misses + (1 - matched_share) - rejections

    least = errors.min()
    width = _BANDWIDTH * least * max(least * values.size, 1) ** -0.2 * _GRID
    if width >= 1:
        from scipy.ndimage import gaussian_filter1d  # slow to import

        grid = np.linspace(0, 1, _GRID)
        smooth = gaussian_filter1d(np.interp(grid, quantiles, errors), width, mode="nearest")
        errors = np.interp(quantiles, grid, smooth)
    cut = int(np.argmin(errors))
    if cut == 0:
        return float(levels[0])
    above = np.nextafter(levels[cut - 1], np.inf)
    return float(above if cut == len(levels) else max(above, levels[cut - 1] / 2 + levels[cut] / 2))
