"""The PCA stage: from long pooled vectors to short ones, in a way that a sweep can share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench import Clip, Skip, memo
from bench.memory import require_memory
from bench.progress import progress

from ..common.arrays import Floats, Indices
from .blocks import CHUNK, Pooling, pooled_matrix, spans
from .pca import Projection, fit_pca, pca_bytes
from .validation import Mask

NARROWEST = 512
SHARES = (0.5, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Subspace:
    projection: Projection
    coordinates: Floats
    """Those of the training clips."""
    unseen: Floats
    """What they would be had the wide PCA not seen each clip."""
    fitted: int
    """How many of the clips it has seen."""

    def size_for(self, wanted: int | float, most: int) -> tuple[int, list[str]]:
        """The components to keep for a count or a share of the variance, and a note if the data cap them."""
        shares = self.projection.shares
        if isinstance(wanted, float):
            wanted = min(int(np.searchsorted(np.cumsum(shares), wanted)) + 1, len(shares))
        if not (size := min(wanted, len(shares), most)):
            raise Skip("all training clips look the same to the PEP model")
        if size == wanted:
            return size, []
        if size == most:
            cause = "there are too few genuine training pairs for more"
        elif size == len(self.projection.mean):
            cause = "the parts have no more values than that"
        elif size + 1 == self.fitted < len(self.coordinates):
            cause = f"method.max_pca_clips is {self.fitted}"
        else:
            cause = "the training clips differ in no more ways"
        return size, [f"The PCA's size is {size} instead of {wanted}, because {cause}."]

    def without(self, held: Mask, size: int) -> Floats:
        """The coordinates of all training clips in a PCA of `size` that is refitted without the held ones.

        Test clips lie nearer the mean than fitted ones do, and score differently, so a threshold must come
        from clips that the PCA has not seen. Refitting within the wide subspace is cheap. It is exact where
        that subspace spans the training clips, and `unseen` makes up for the rest where it does not.
        """
        if (~held).sum() < 2:
            raise Skip("too few clips to refit the PCA")
        mean = self.coordinates[~held].mean(axis=0)
        kept = self.coordinates[~held] - mean
        directions = np.linalg.eigh(kept.T @ kept)[1][:, ::-1][:, : min(size, len(kept) - 1)]
        return np.asarray((np.where(held[:, None], self.unseen, self.coordinates) - mean) @ directions)


def wide_request(size: int | float) -> tuple[int, float]:
    """The width and share of variance to fit for a PCA size. Sizes that round up alike share one fit."""
    if isinstance(size, float):
        return NARROWEST, next((share for share in SHARES if share >= size), size)
    width = NARROWEST
    while width < 1.25 * size:
        width *= 2
    return width, 0.0


def check_memory(clips: int, length: int, size: int | float, max_clips: int) -> None:
    clips = min(clips, max_clips)
    require_memory(
        pca_bytes(clips, length, wide_request(size)[0]),
        f"PCA on {clips:,} clips of {length:,} values",
        "lower method.max_pca_clips or method.parts",
    )


def fit_wide(
    pool: Pooling, length: int, clips: Sequence[Clip], size: int | float, max_clips: int, seed: int
) -> Subspace:
    """A projection of at least `size`, and each clip's coordinates. The long vectors are not cached."""
    return memo(_fit_wide, pool, length, list(clips), *wide_request(size), min(max_clips, len(clips)), seed)


def _fit_wide(
    pool: Pooling, length: int, clips: list[Clip], width: int, share: float, count: int, seed: int
) -> Subspace:
    drawn = draw_for_pca(len(clips), count, seed)
    matrix = pooled_matrix(pool, length, [[clips[i]] for i in drawn])
    return fit_subspace(matrix, drawn, pool, clips, width, share, seed)


def draw_for_pca(clips: int, count: int, seed: int) -> Indices:
    return np.random.default_rng(seed).permutation(clips)[:count]


def fit_subspace(
    matrix: Floats, drawn: Indices, pool: Pooling, clips: Sequence[Clip], width: int, share: float, seed: int
) -> Subspace:
    """Fit the PCA to `matrix`, the pooled vectors of the drawn clips, and project all the clips."""
    projection, fitted = fit_pca(matrix, width, share, seed)
    others = np.setdiff1d(np.arange(len(clips)), drawn)
    coordinates = np.empty((len(clips), fitted.shape[1]), np.float32)
    coordinates[drawn] = fitted
    coordinates[others] = project(pool, projection, [[clips[i]] for i in others])
    unseen = coordinates.copy()
    unseen[drawn] *= projection.unseen_scale(len(drawn))
    return Subspace(projection, coordinates, unseen, len(drawn))


def project(pool: Pooling, projection: Projection, clip_sets: Sequence[Sequence[Clip]]) -> Floats:
    """Pool and project each set of clips, holding only a few long vectors at a time."""
    out = np.empty((len(clip_sets), len(projection.components)), np.float32)
    for span in progress(spans(len(clip_sets), CHUNK), "projecting"):
        out[span] = projection(pooled_matrix(pool, len(projection.mean), clip_sets[span]))
    return out
