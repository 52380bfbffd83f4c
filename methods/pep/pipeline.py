"""Training the chain of parts, pooling, PCA and joint Bayesian, and using it on many clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench import Clip, Skip, TrainingSet, memo

from ..common.arrays import Doubles, Floats
from .joint_bayesian import JointBayesian, fit_identities, fit_pairs, repeats
from .model import Model, PoolingName, frame_shape, pooling_of
from .parts import PartRecipe, fit_parts
from .pca import Projection
from .subspace import check_memory, fit_wide, project
from .template import Template
from .validation import Mask, clips_of, out_of_fold


@dataclass(frozen=True)
class Reduction:
    """The settings of the stages after pooling."""

    pca_size: int | float
    max_pca_clips: int
    shrinkage: float


class Pipeline:
    """A model with what its training left over: a wider projection, and the training clips' coordinates."""

    def __init__(
        self, recipe: PartRecipe, pooling: PoolingName, reduction: Reduction, train: TrainingSet
    ) -> None:
        evidence = int(train.pairs[:, 2].sum()) if train.identities is None else repeats(train.identities)
        if not evidence:
            raise Skip("joint Bayesian needs two or more training clips of at least one person")
        length = recipe.parts * recipe.descriptor.size
        check_memory(len(train.clips), length, reduction.pca_size, reduction.max_pca_clips)

        parts = memo(fit_parts, recipe, list(train.clips), train.seed)
        self._pool = pooling_of(parts, pooling)
        subspace = fit_wide(
            self._pool, length, train.clips, reduction.pca_size, reduction.max_pca_clips, train.seed
        )
        wide = subspace.projection
        wanted = _component_count(wide, reduction.pca_size)
        # Used in both orders, n matched pairs give Σ_I a rank of at most 2n.
        size = min(wanted, len(wide.shares), 2 * evidence)
        if not size:
            raise Skip("all training clips look the same to the PEP model")
        self.notes = (
            [f"The training data capped the PCA size at {size}, from {wanted}."] if size < wanted else []
        )

        self._train, self._shrinkage = train, reduction.shrinkage
        self._subspace, self._size = subspace, size
        classifier = self._classifier(subspace.coordinates[:, :size], slice(None), slice(None))
        self.model = Model(parts, pooling, wide.first(size), classifier, frame_shape(train.clips[0]))

    def encode_many(self, clip_sets: Sequence[Sequence[Clip]]) -> list[Template]:
        """Project widely and slice, so that a sweep over PCA sizes or classifiers selects parts only once."""
        wide: Floats = memo(
            project, self._pool, self._subspace.projection, [list(clips) for clips in clip_sets]
        )
        return [
            self.model.template(row[: self._size], clips) for row, clips in zip(wide, clip_sets, strict=True)
        ]

    def validation_scores(self) -> Doubles | None:
        """Refit the PCA and the classifier without each group in turn. The parts stay."""
        train = self._train

        def fit_and_score(kept: Mask, held: Mask) -> Floats:
            left_out = clips_of(train, held)
            coordinates = self._subspace.without(left_out, self._size)
            first, second = coordinates[train.pairs[held, :2].T]
            return self._classifier(coordinates, kept, ~left_out).score_pairs(first, second)

        return out_of_fold(train.groups, fit_and_score)

    def _classifier(self, coordinates: Floats, pairs: Mask | slice, clips: Mask | slice) -> JointBayesian:
        if self._train.identities is None:
            return fit_pairs(coordinates, self._train.pairs[pairs], self._shrinkage)
        return fit_identities(coordinates[clips], self._train.identities[clips], self._shrinkage)


def _component_count(projection: Projection, size: int | float) -> int:
    if isinstance(size, float):
        return min(int(np.searchsorted(np.cumsum(projection.shares), size)) + 1, len(projection.shares))
    return size
