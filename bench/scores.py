"""The scored trials of a fold, from which every metric is computed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class FoldScores:
    """Either listed pairs or a full matrix. NaN marks a trial with a clip in which no face was found.

    Pairs: `scores` and `labels` have shape (n,), and trial i compares probe i with reference i.
    Matrix: they have shape (probes, references).
    """

    fold: int
    probe_ids: Sequence[str]
    probe_people: Sequence[str]
    reference_ids: Sequence[str]
    reference_people: Sequence[str]
    scores: NDArray[np.floating]
    labels: NDArray[np.bool_]
