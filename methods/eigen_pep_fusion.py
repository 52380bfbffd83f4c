"""The "fusion" row of the Eigen-PEP paper's Table 3: a SIFT and an LBP Eigen-PEP, joined by a linear SVM.

The SVM learns from out-of-fold scores. On the training pairs themselves, the classifier that overfits more
would get the larger weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench import NO_GROUP, Clip, Diagnostics, Skip, TrainingSet, register

from .common import checks
from .common.arrays import Doubles, Indices
from .pep.descriptor import Descriptor
from .pep.pipeline import Pipeline
from .pep.settings import ReducedMethod
from .pep.subspace import check_memory
from .pep.template import Template
from .pep.validation import out_of_fold

Both = tuple[Template, ...]


@register("eigen_pep_fusion")
@dataclass(eq=False, kw_only=True)
class EigenPepFusion(ReducedMethod[Both]):
    """SIFT and LBP Eigen-PEP scores joined by a linear SVM.

    Args:
        lbp_window: the side of an LBP patch, in pixels.
        lbp_parts: the components of the LBP mixture.
    """

    lbp_window: int = 24
    lbp_parts: int = 256

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("lbp_window", self.lbp_window, 4, 256, multiple=2)
        checks.whole("lbp_parts", self.lbp_parts, 1, min(16_384, self.em_descriptors // 2))

    def fit(self, train: TrainingSet) -> None:
        lbp = Descriptor("lbp", self.lbp_window, self.step, self.scales, float(self.smoothing))
        check_memory(len(train.clips), self.lbp_parts * lbp.size, self.pca_size, self.max_pca_clips)
        recipes = (self.recipe(), replace(self.recipe(), descriptor=lbp, parts=self.lbp_parts))
        self._pipelines = [Pipeline(recipe, "mean", self.reduction, train) for recipe in recipes]
        columns = [
            scores for pipeline in self._pipelines if (scores := pipeline.validation_scores()) is not None
        ]
        if len(columns) < len(recipes):
            raise Skip("fusion needs training pairs in two or more groups of people, each with matched pairs")
        scores, same, grouped = np.column_stack(columns), train.pairs[:, 2], train.groups != NO_GROUP
        self._weights = _linear_svm(scores[grouped], same[grouped])
        self._validation = out_of_fold(
            train.groups, lambda kept, held: _fused(scores[held].T, _linear_svm(scores[kept], same[kept]))
        )

    def encode(self, clips: Sequence[Clip]) -> Both:
        return tuple(pipeline.model.encode(clips) for pipeline in self._pipelines)

    def encode_many(self, clip_sets: Sequence[Sequence[Clip]]) -> list[Both]:
        return list(zip(*(pipeline.encode_many(clip_sets) for pipeline in self._pipelines), strict=True))

    def score(self, probes: Sequence[Both], references: Sequence[Both]) -> Doubles:
        each = [
            pipeline.model.score([t[i] for t in probes], [t[i] for t in references])
            for i, pipeline in enumerate(self._pipelines)
        ]
        return _fused(np.array(each), self._weights)

    def score_pairs(self, probes: Sequence[Both], references: Sequence[Both]) -> Doubles:
        each = [
            pipeline.model.score_pairs([t[i] for t in probes], [t[i] for t in references])
            for i, pipeline in enumerate(self._pipelines)
        ]
        return _fused(np.array(each), self._weights)

    def validation_scores(self) -> Doubles | None:
        return self._validation

    def diagnostics(self, probes: Sequence[Both]) -> Diagnostics:
        notes = sorted({note for pipeline in self._pipelines for note in pipeline.notes})
        return Diagnostics({"sift_weight": self._weights[0], "lbp_weight": self._weights[1]}, notes)


def _linear_svm(scores: Doubles, same: Indices) -> Doubles:
    """The weight of each column of scores, then the bias."""
    from sklearn.svm import LinearSVC  # It takes a second to import, and listing methods needs none of it.

    if len(set(same)) < 2:
        raise Skip("fusion needs matched and mismatched training pairs")
    mean, deviation = scores.mean(axis=0), scores.std(axis=0) + 1e-12
    machine = LinearSVC(dual=False).fit((scores - mean) / deviation, same)
    weights = machine.coef_[0] / deviation
    return np.append(weights, machine.intercept_[0] - weights @ mean)


def _fused(scores: Doubles, weights: Doubles) -> Doubles:
    return np.asarray(weights[0] * scores[0] + weights[1] * scores[1] + weights[2])
