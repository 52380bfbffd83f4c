"""The "fusion" row of the Eigen-PEP paper's Table 3: SIFT and LBP Eigen-PEPs, joined by a linear SVM.

The SVM learns from out-of-fold scores. On the training pairs themselves, the classifier that overfits more
would get the larger weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from bench import NO_GROUP, Clip, Diagnostics, InnerProduct, Skip, TrainingSet, register

from .common.arrays import Doubles, Indices
from .eigen_pep import EigenPep
from .pep.ahead import select_ahead
from .pep.channels import ChannelName
from .pep.lbp import Lbp, LbpWindow
from .pep.parts import PartRecipe
from .pep.settings import Parts, ReducedMethod, Step
from .pep.subspace import check_memory
from .pep.template import Template
from .pep.validation import out_of_fold

Templates = tuple[Template, ...]


@register("eigen_pep_fusion")
@dataclass(eq=False, kw_only=True)
class EigenPepFusion(ReducedMethod[Templates], InnerProduct):
    """SIFT and LBP Eigen-PEP scores joined by a linear SVM.

    Args:
        lbp_channels: the pictures that have an LBP Eigen-PEP each.
        lbp_window: the side of an LBP patch, in pixels.
        lbp_step: the spacing of LBP patches, in pixels.
        lbp_parts: the components of each LBP mixture.
    """

    lbp_channels: Annotated[Sequence[ChannelName], Field(min_length=1, max_length=5)] = ("contrast", "edges")
    lbp_window: LbpWindow = 24
    lbp_step: Step = 4
    lbp_parts: Parts = 256

    _members: list[EigenPep] = field(init=False, repr=False)
    learned = ("_members", "_weights")

    def recipes(self) -> list[PartRecipe]:
        sift, patches = self.recipe(), (self.lbp_window, self.lbp_step, self.scales, float(self.smoothing))
        lbps = [Lbp("lbp", *patches, channel) for channel in self.lbp_channels]
        return [sift, *(replace(sift, descriptor=lbp, parts=self.lbp_parts) for lbp in lbps)]

    def __post_init__(self) -> None:
        self.recipes()

    def check_crop_size(self, height: int, width: int) -> None:
        for recipe in self.recipes():
            recipe.descriptor.check_crop_size(height, width)

    def fit(self, train: TrainingSet) -> None:
        recipes = self.recipes()
        check_memory(
            len(train.clips), self.lbp_parts * recipes[1].descriptor.size, self.pca_size, self.max_pca_clips
        )
        shared = {setting.name: getattr(self, setting.name) for setting in fields(EigenPep)}
        self._members = [EigenPep(**shared) for _ in recipes]
        for member, recipe in zip(self._members, recipes, strict=True):
            member.fit(train, recipe)
        columns = [scores for member in self._members if (scores := member.validation_scores()) is not None]
        if len(columns) < len(recipes):
            raise Skip("fusion needs training pairs in two or more groups of people, each with genuine pairs")
        scores, same, grouped = np.column_stack(columns), train.pairs[:, 2], train.groups != NO_GROUP
        self._weights = _linear_svm(scores[grouped], same[grouped])
        self._validation = out_of_fold(
            train.groups, lambda kept, held: _fused(scores[held].T, _linear_svm(scores[kept], same[kept]))
        )

    def work_ahead(self, trainings: Sequence[Sequence[Clip]], clips: Sequence[Clip], seed: int) -> int:
        return select_ahead(self.recipes(), trainings, clips, seed)

    def encode(self, clips: Sequence[Clip]) -> Templates:
        return tuple(member.encode(clips) for member in self._members)

    def encode_many(self, clip_sets: Sequence[Sequence[Clip]]) -> list[Templates]:
        return list(zip(*(member.encode_many(clip_sets) for member in self._members), strict=True))

    def score(self, probes: Sequence[Templates], references: Sequence[Templates]) -> Doubles:
        each = [
            member.score([t[i] for t in probes], [t[i] for t in references])
            for i, member in enumerate(self._members)
        ]
        return _fused(np.array(each), self._weights)

    def score_pairs(self, probes: Sequence[Templates], references: Sequence[Templates]) -> Doubles:
        each = [
            member.score_pairs([t[i] for t in probes], [t[i] for t in references])
            for i, member in enumerate(self._members)
        ]
        return _fused(np.array(each), self._weights)

    def probe_vectors(self, probes: Sequence[Templates]) -> Doubles:
        """The members' side by side. Each side of the product takes the root of a member's weight."""
        each = [member.probe_vectors([t[i] for t in probes]) for i, member in enumerate(self._members)]
        weights = self._weights[:-1]
        return np.hstack([np.sign(w) * abs(w) ** 0.5 * own for w, own in zip(weights, each, strict=True)])

    def reference_vectors(self, references: Sequence[Templates]) -> tuple[Doubles, Doubles]:
        each = [
            member.reference_vectors([t[i] for t in references]) for i, member in enumerate(self._members)
        ]
        (vectors, offsets), weights = zip(*each, strict=True), self._weights[:-1]
        scaled = [abs(w) ** 0.5 * own for w, own in zip(weights, vectors, strict=True)]
        return np.hstack(scaled), weights @ np.array(offsets)

    def validation_scores(self) -> Doubles | None:
        return self._validation

    def diagnostics(self, probes: Sequence[Templates]) -> Diagnostics:
        notes = sorted({note for member in self._members for note in member.diagnostics([]).notes})
        return Diagnostics({"sift_weight": self._weights[0], "lbp_weight": self._weights[1:-1].sum()}, notes)


def _linear_svm(scores: Doubles, same: Indices) -> Doubles:
    """The weight of each column of scores, then the bias."""
    from sklearn.svm import LinearSVC  # It takes a second to import, and listing methods needs none of it.

    if len(set(same)) < 2:
        raise Skip("fusion needs genuine and impostor training pairs")
    mean, deviation = scores.mean(axis=0), scores.std(axis=0) + 1e-12
    machine = LinearSVC(dual=False).fit((scores - mean) / deviation, same)
    weights = machine.coef_[0] / deviation
    return np.append(weights, machine.intercept_[0] - weights @ mean)


def _fused(scores: Doubles, weights: Doubles) -> Doubles:
    return np.asarray(
        sum(weight * row for weight, row in zip(weights[:-1], scores, strict=True)) + weights[-1]
    )
