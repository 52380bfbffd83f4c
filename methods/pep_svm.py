"""PEP with a kernel SVM: the baseline that the Eigen-PEP paper starts from (its sections 2 and 3.1).

Each part takes its one best descriptor in the whole clip (equation 2). An RBF SVM classifies the absolute
difference of two such vectors. Every trial therefore meets every support vector, at full length.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bench import Clip, Diagnostics, Skip, TrainingSet, map_clips, map_threads, memo, register
from bench.memory import require_memory
from bench.progress import progress

from .common.arrays import Doubles, Floats
from .pep.blocks import CHUNK, pooled_matrix, product_speed, spans
from .pep.figure import selection_figure
from .pep.parts import PartModel, fit_parts
from .pep.settings import PartMethod
from .pep.svm import KernelSvm, fit_svm

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@register("pep_svm")
class PepSvm(PartMethod[Floats]):
    """PEP with an RBF SVM on the absolute difference of two clips' vectors."""

    _parts: PartModel
    _svm: KernelSvm
    learned = ("_parts", "_svm")

    def fit(self, train: TrainingSet) -> None:
        if len(set(train.pairs[:, 2])) < 2:
            raise Skip("an SVM needs genuine and impostor training pairs")
        length, count = self.parts * self.recipe().descriptor.size, len(train.pairs)
        require_memory(
            4 * ((CHUNK + count) * length + 6 * count * count),
            f"an SVM on {count:,} pairs of {length:,} values",
            "lower method.parts, or protocol.training_pairs where pairs are drawn",
        )
        self._parts = memo(fit_parts, self.recipe(), list(train.clips), train.seed)
        features = _pair_features(self._parts, train)
        self._svm, self._validation = fit_svm(features, train.pairs[:, 2], train.groups)

    def encode(self, clips: Sequence[Clip]) -> Floats:
        return self._parts.pool_best(clips)

    def encode_many(self, clip_sets: Sequence[Sequence[Clip]]) -> list[Floats]:
        # Not through `encode`, which would send the SVM's gigabytes to a cluster's workers.
        return list(pooled_matrix(self._parts.pool_best, self._parts.appearance.size, clip_sets))

    def score(self, probes: Sequence[Floats], references: Sequence[Floats]) -> Doubles:
        trials = [a for a in probes for _ in references], list(references) * len(probes)
        return self.score_pairs(*trials).reshape(len(probes), len(references))

    def score_pairs(self, probes: Sequence[Floats], references: Sequence[Floats]) -> Doubles:
        scores = np.empty(len(probes))
        for span in progress(spans(len(probes), CHUNK), "SVM"):
            scores[span] = self._svm(_differences(list(zip(probes[span], references[span], strict=True))))
        return scores

    def seconds(self, train: TrainingSet, trials: int) -> float:
        """As if every training pair became a support vector."""
        pairs = len(train.pairs)
        return (pairs / 2 + trials) * pairs * self.parts * self.recipe().descriptor.size / product_speed()

    def validation_scores(self) -> Doubles | None:
        return self._validation

    def diagnostics(self, probes: Sequence[Floats]) -> Diagnostics:
        svm = self._svm
        return Diagnostics({"svm_c": svm.cost, "svm_gamma": svm.gamma, "svm_vectors": len(svm.weights)})

    def plots(self, clip: Clip) -> Mapping[str, "Figure"]:
        return {"selected_parts": selection_figure(self._parts, clip)}


def _pair_features(parts: PartModel, train: TrainingSet) -> Floats:
    """A pair's row holds one clip's vector until the other comes, so no other vectors need be kept."""
    features = np.zeros((len(train.pairs), parts.appearance.size), np.float32)
    rows = defaultdict[int, list[int]](list)
    for place, clip in enumerate(train.pairs[:, :2].ravel().tolist()):
        rows[clip].append(place // 2)
    used = sorted(rows)
    for span in progress(spans(len(used), CHUNK), "selecting parts"):
        vectors = map_clips(parts.pool_best, [[train.clips[i]] for i in used[span]])
        for clip, vector in zip(used[span], vectors, strict=True):
            for row in map(features.__getitem__, rows[clip]):
                np.abs(np.subtract(row, vector, out=row), out=row)  # Descriptors are never negative.
    return features


def _differences(pairs: Sequence[tuple[Floats, Floats]]) -> Floats:
    out = np.empty((len(pairs), len(pairs[0][0])), np.float32)

    def fill(span: slice) -> None:
        for row, (first, second) in zip(out[span], pairs[span], strict=True):
            np.abs(np.subtract(first, second, out=row), out=row)

    map_threads(fill, spans(len(pairs), 32))
    return out
