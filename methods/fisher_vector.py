"""Simonyan, Parkhi, Vedaldi and Zisserman, "Fisher Vector Faces in the Wild", 2013, as in its restricted
setting. Clips are pooled as in Parkhi and others' video form, VF² (2014).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated

import numpy as np
from pydantic import Field

from bench import Clip, Method, TrainingSet, memo, register
from bench.memory import require_memory

from .common.arrays import Doubles, Floats
from .fisher.encoder import Encoder, Recipe, fit_encoder
from .pep import sift
from .pep.blocks import CHUNK, pooled_matrix, row_products, spans
from .pep.grid import patch_levels
from .pep.settings import EmDescriptors, EmSteps, Parts, Scales, Step, Window


@register("fisher_vector")
@dataclass(eq=False, kw_only=True)
class FisherVector(Method[Floats]):
    """Fisher vectors of dense RootSIFT, compared by a learned diagonal metric.

    Args:
        window: the side of a patch, in pixels.
        step: the spacing of patches, in pixels.
        scales: the levels of the pyramid, each √2 smaller than the one before.
        descriptor_size: the dimensions that PCA keeps of each descriptor.
        parts: the components of the mixture.
        mirror: whether each frame's mirror image counts as another frame.
        em_steps: the EM steps that fit the mixture.
        em_descriptors: how many training descriptors the PCA and the mixture are fitted to.
        cost: the C of the SVM that learns the metric.
    """

    window: Window = 24
    step: Step = 2
    scales: Scales = 5
    descriptor_size: Annotated[int, Field(ge=1, le=sift.SIZE)] = 64
    parts: Parts = 512
    mirror: bool = True
    em_steps: EmSteps = 15
    em_descriptors: EmDescriptors = 300_000
    cost: Annotated[float, Field(gt=0, le=1000)] = 3.0

    supervision = "pairs"
    thread_safe = True

    _encoder: Encoder = field(init=False, repr=False)
    learned = ("_encoder", "_weights", "_bias")

    def recipe(self) -> Recipe:
        return Recipe(**{setting.name: getattr(self, setting.name) for setting in fields(Recipe)})

    def check_crop_size(self, height: int, width: int) -> None:
        patch_levels(height, width, self.window, self.step, 1)

    def fit(self, train: TrainingSet) -> None:
        from .fisher.metric import fit_diagonal, require_both_labels  # scikit-learn is slow to import

        require_both_labels(train.pairs[:, 2])
        recipe = self.recipe()
        used, pairs = np.unique(train.pairs[:, :2], return_inverse=True)
        require_memory(
            4 * ((len(used) + len(pairs)) * recipe.length + 8 * len(pairs) ** 2),
            f"a metric from {len(pairs):,} pairs of {recipe.length:,} values",
            "lower method.parts, or protocol.training_pairs where pairs are drawn",
        )
        # Dense RootSIFT, shortened by PCA and joined to its place, is modelled by a diagonal mixture.
        self._encoder = memo(fit_encoder, recipe, list(train.clips), train.seed)
        # A face is how its descriptors depart from each component, in their mean and in their variance.
        vectors = pooled_matrix(self._encoder, recipe.length, [[train.clips[i]] for i in used])
        # A pair is its squared differences, and a linear SVM gives each dimension its weight.
        features = np.empty((len(pairs), recipe.length), np.float32)
        for row, (first, second) in zip(features, pairs, strict=True):
            np.square(vectors[first] - vectors[second], out=row)
        del vectors
        self._weights, self._bias, self._validation = fit_diagonal(
            features, train.pairs[:, 2], train.groups, self.cost
        )

    def encode(self, clips: Sequence[Clip]) -> Floats:
        return self._encoder(clips)

    def score(self, probes: Sequence[Floats], references: Sequence[Floats]) -> Doubles:
        """Σ w (a − b)² + bias, multiplied out. The weights are mostly negative."""
        a, scores = np.array(probes), np.empty((len(probes), len(references)))
        weighted = a * self._weights
        for span in spans(len(references), CHUNK):
            b = np.array(references[span])
            scores[:, span] = (b * b) @ self._weights - 2 * row_products(weighted, b)
        return np.asarray(scores + np.vecdot(weighted, a)[:, None] + self._bias)

    def score_pairs(self, probes: Sequence[Floats], references: Sequence[Floats]) -> Doubles:
        sums = [np.square(a - b) @ self._weights for a, b in zip(probes, references, strict=True)]
        return np.array(sums, np.float64) + self._bias

    def validation_scores(self) -> Doubles | None:
        """The metric is refitted without each group in turn. The mixture, which sees no label, stays."""
        return self._validation
