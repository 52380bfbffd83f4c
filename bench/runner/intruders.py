"""Noticing, from the scores alone, distractors who are no strangers to the probes.

The highest scores of strangers thin out at least as fast as an exponential tail. So the lower half of a
probe's shortlist tells how far ahead of it the best stranger can be.
"""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from ..contracts.scores import FoldScores, Shortlists

_LEAST_RIVALS = 6
_MOST_CHANCE = 0.1
"""A lead that strangers have more often than this is no evidence, however many probes show it."""
_RISK = 1e-4


def notes_on_intruders(folds: Sequence[FoldScores]) -> list[str]:
    """Of the first fold that has any."""
    for fold in folds:
        if isinstance(fold, Shortlists) and len(rows := _too_well_matched(fold)):
            row, mates = int(rows[0]), fold.scores[fold.labels]
            return [
                "Some distractors seem to be tested people, which would make the figures too poor. Probes of "
                f"fold {fold.fold} that a distractor matches better than their mate, and far better than "
                f"strangers do: {len(rows):,} of {len(fold.scores):,}. For example, {fold.probe_ids[row]} "
                f"scores {fold.scores[row, 1]:.3g} with {fold.reference_at(row, 1)[0]}, and the median "
                f"genuine score is {np.nanmedian(mates):.3g}. Check where the distractors came from."
            ]
    return []


def _too_well_matched(fold: Shortlists) -> NDArray[np.intp]:
    """The probes whose best rival is such a distractor, the clearest first; none if chance explains them."""
    nobody, mates = np.empty(0, np.intp), fold.scores[:, 0]
    count = min(fold.scores.shape[1] - 1, fold.gallery_size - 1)
    rows = np.flatnonzero(np.isfinite(fold.scores[:, count]))
    if count < _LEAST_RIVALS or not len(rows) or np.isnan(mates).all():
        return nobody
    half = count // 2
    best, middle, last = fold.scores[rows][:, [1, half, count]].astype(np.float64).T
    scales = (middle - last) / np.log(count / half)
    if not (usual := np.median(scales)):
        return nobody
    chances = half * np.exp((middle - best) / np.maximum(scales, usual))
    is_distractor = fold.places[rows, 1] >= len(fold.reference_ids)
    stands_out = (
        is_distractor & (best >= np.fmax(mates[rows], np.nanmedian(mates))) & (chances < _MOST_CHANCE)
    )
    order = np.flatnonzero(stands_out)[np.argsort(chances[stands_out], kind="stable")]
    # A look-alike may match all the probes of one person, so each distractor is evidence only once.
    firsts = np.sort(np.unique(fold.places[rows[order], 1], return_index=True)[1])
    # Either a few stand out very far, or many stand out somewhat.
    risks = scipy.special.bdtrc(np.arange(len(firsts)), len(rows), chances[order[firsts]])
    return rows[order] if np.any(risks < _RISK) else nobody
