"""The scored trials of a fold, from which every metric is computed."""

import mmap
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class FoldScores:
    """Either listed pairs or a full matrix. NaN marks a trial with a clip in which no face was found.

    Pairs: `scores` and `labels` have shape (n,), and trial i compares probe i with reference i.
    Matrix: they have shape (probes, references). A large gallery gives `Shortlists` instead.
    """

    fold: int
    probe_ids: Sequence[str]
    probe_people: Sequence[str]
    reference_ids: Sequence[str]
    reference_people: Sequence[str]
    scores: NDArray[np.floating]
    labels: NDArray[np.bool_]

    @property
    def gallery_size(self) -> int:
        """In a search, how many people a probe is sought among."""
        return len(self.reference_ids)

    def reference_at(self, row: int, column: int) -> tuple[str, str]:
        """In a search, the id and the person that this score compares the row's probe with."""
        return self.reference_ids[column], self.reference_people[column]

    def share_without_score(self) -> float:
        return float(np.count_nonzero(np.isnan(self.scores)) / self.scores.size)


@dataclass(frozen=True)
class Shortlists(FoldScores):
    """What is kept of a search among distractors, or by an index.

    In each row of `scores`, the probe's mate comes first, and then its best rivals, falling. So a column is
    not one person: ask `reference_at`. The `reference_ids` and `reference_people` are those who are enrolled.
    """

    places: NDArray[np.int32]
    """Whom each score is of, counting the enrolled people and then the distractors; -1 for nobody."""
    ranks: NDArray[np.float64]
    """Each mate's, in the whole gallery; +inf if there is no mate, or no score for it."""
    distractors: int
    """How many were chosen."""
    left_out: int
    """How many of those were not searched, as copies or for want of a face."""
    names: Mapping[int, tuple[str, str]]
    """The id and the person of each distractor in `places`."""
    unscored: float
    """The share of the trials with enrolled people in which a side has no face."""

    @property
    def gallery_size(self) -> int:
        return len(self.reference_ids) + self.distractors - self.left_out

    def reference_at(self, row: int, column: int) -> tuple[str, str]:
        place = int(self.places[row, column])
        if place >= len(self.reference_ids):
            return self.names[place]
        return super().reference_at(row, place) if place >= 0 else ("", "")

    def share_without_score(self) -> float:
        return self.unscored


def spill(scores: NDArray[np.floating], folder: Path | None) -> NDArray[np.floating]:
    """Move scores to a nameless file in `folder`, so that ten large folds need the memory of one."""
    with suppress(OSError), tempfile.TemporaryFile(dir=folder) as file:
        file.write(np.ascontiguousarray(scores).data)
        file.flush()
        return np.ndarray(scores.shape, scores.dtype, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return scores


def release(scores: NDArray[np.floating]) -> None:
    """Give back the memory that reading file-backed scores took. They stay readable."""
    if isinstance(scores.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        scores.base.madvise(mmap.MADV_DONTNEED)
