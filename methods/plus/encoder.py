"""Steps 3 and 4 of `eigen_pep_plus`: each part's projection, and the PCA of all parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench import NO_GROUP, Clip, TrainingSet, map_threads
from bench.progress import progress

from ..common.arrays import Floats
from ..pep import sift
from ..pep.blocks import CHUNK, pooled_matrix, spans
from ..pep.subspace import Subspace, draw_for_pca, fit_subspace
from ..pep.validation import clips_of
from .part_weights import weigh_parts
from .pooling import Pooler
from .whitening import Whitening, fit_whitening

WHITENING_CLIPS = 2048
"""The parts' own PCAs are fitted to so many clips, which are all that are ever held at full length."""


@dataclass(frozen=True)
class PartSettings:
    size: int
    whitening: float
    normalising: bool
    weighting: float


@dataclass(frozen=True)
class Encoder:
    pooler: Pooler
    whitening: Whitening

    def __call__(self, clips: Sequence[Clip]) -> Floats:
        """One long vector: the projected parts of every model, side by side."""
        return np.asarray(self.whitening(self.pooler(clips)[None])[0])


def fit_encoder(
    pooler: Pooler, settings: PartSettings, train: TrainingSet, width: int, count: int
) -> tuple[Encoder, Subspace]:
    """Fit to `count` drawn training clips, with a PCA of `width`."""
    clips = list(train.clips)
    drawn = draw_for_pca(len(clips), count, train.seed)
    whitening, matrix = _whitened(pooler, settings, [clips[i] for i in drawn])

    rows = np.full(len(clips), -1)
    rows[drawn] = np.arange(count)
    pairs = rows[train.pairs[train.pairs[:, 2] == 1, :2]]
    groups = [clips_of(train, train.groups == group)[drawn] for group in sorted({*train.groups} - {NO_GROUP})]
    parts = matrix.reshape(count, pooler.parts, settings.size)
    weights = weigh_parts(parts, pairs[(pairs >= 0).all(axis=1)], groups, settings.weighting)
    encoder = Encoder(pooler, replace(whitening, weights=weights))
    return encoder, fit_subspace(matrix, drawn, encoder, clips, width, 0.0, train.seed)


def _whitened(pooler: Pooler, settings: PartSettings, clips: list[Clip]) -> tuple[Whitening, Floats]:
    """The parts' PCAs, and each clip's vector after them."""
    matrix = np.empty((len(clips), pooler.parts * settings.size), np.float32)

    def pool(span: slice) -> Floats:
        return pooled_matrix(pooler, pooler.parts * sift.SIZE, [[clip] for clip in clips[span]])

    def store(pooled: Floats, out: Floats) -> None:
        map_threads(lambda rows: np.copyto(out[rows], whitening(pooled[rows])), spans(len(pooled), 32))

    first = pool(slice(WHITENING_CLIPS))
    whitening = fit_whitening(first, settings.size, settings.whitening, settings.normalising)
    store(first, matrix)
    del first
    for span in progress(spans(len(clips), CHUNK)[WHITENING_CLIPS // CHUNK :], "selecting parts"):
        store(pool(span), matrix[span])
    return whitening, matrix
