"""Learned weights for the frames, in the manner of Yang, Ren, Zhang, Chen, Wen, Li and Hua, "Neural
Aggregation Network for Video Face Recognition", 2017."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
import scipy
from numpy.typing import NDArray
from pydantic import Field

from bench import Aggregator, Clip, Features, Skip, TrainingSet, register

Array = NDArray[np.float64]
_TINY = 1e-12


@register("attention")
class Attention(Aggregator):
    """A mean of the frames, with weights that are learned from pairs: softmax(cues @ query).

    Args:
        penalty: How strongly the query is held to zero, at which all frames count alike.
        training_frames: The most frames of each training clip to learn from, evenly spread.
    """

    supervision = "pairs"
    learned = ("query",)  # What `state` and `load_state` save and restore, for `fitted=`.

    def __init__(
        self,
        penalty: Annotated[float, Field(gt=0)] = 1.0,
        training_frames: Annotated[int, Field(ge=2)] = 32,
    ) -> None:
        self.penalty, self.training_frames = penalty, training_frames

    def pool(self, features: Features) -> Array:
        return np.asarray(scipy.special.softmax(cues(features) @ self.query) @ features.scaled.mean(axis=1))

    def fit(self, train: TrainingSet, features_of: Callable[[Sequence[Clip]], list[Features]]) -> None:
        used, pairs = np.unique(train.pairs[:, :2], return_inverse=True)
        clips, same = [spread(train.clips[i], self.training_frames) for i in used], train.pairs[:, 2] == 1
        if same.all() or not same.any() or max(map(len, clips)) == 1:
            raise Skip(
                "aggregate=attention learns from genuine and impostor pairs of clips with several frames, "
                "and this training set lacks them. Choose another protocol, or another dataset@train."
            )
        loss = PairLoss(features_of(clips), pairs.reshape(-1, 2), same, self.penalty)
        found = scipy.optimize.minimize(loss, np.zeros(1 + len(loss.units)), jac=True, method="L-BFGS-B")
        self.query = found.x[1:] / loss.units


def cues(features: Features) -> Array:
    """A row for each frame: its vector, that vector's log length, and how far it lies from the others."""
    vectors = features.scaled.mean(axis=1)
    offsets = vectors - vectors.mean(axis=0)
    lengths = np.log(features.norms.mean(axis=1) + _TINY)
    return np.column_stack([offsets, lengths - lengths.mean(), np.linalg.norm(offsets, axis=1)])


def spread(clip: Clip, count: int) -> Clip:
    return clip.select(np.unique(np.linspace(0, len(clip) - 1, count).round().astype(int)))


class PairLoss:
    """The logistic loss of telling pairs apart by their templates' squared distance, with its gradient."""

    def __init__(self, clips: list[Features], pairs: NDArray[np.intp], same: Array, penalty: float) -> None:
        self.vectors = np.concatenate([clip.scaled.mean(axis=1) for clip in clips])
        self.owners = np.repeat(np.arange(len(clips)), [len(clip.vectors) for clip in clips])
        self.starts = self.owners.searchsorted(np.arange(len(clips)))
        self.cues = np.concatenate([cues(clip) for clip in clips])
        # One penalty suits any network once the vector, and each other cue, has a mean square of 1.
        squares = np.square(self.cues).mean(axis=0)
        squares[:-2] = squares[:-2].sum()
        self.units = np.sqrt(np.maximum(squares, _TINY))
        self.cues /= self.units
        rows = scipy.sparse.eye_array(len(clips), format="csr")
        self.subtract = rows[pairs[:, 0]] - rows[pairs[:, 1]]
        self.signs, self.penalty, self.euclidean = np.where(same, 1, -1), penalty, clips[0].euclidean
        distances = np.square(self.subtract @ self.templates(np.zeros(len(self.units)))[1]).sum(axis=1)
        self.middle, self.scale = distances.mean(), distances.std() + _TINY

    def templates(self, query: Array) -> tuple[Array, Array, Array]:
        """Each frame's weight, each clip's template, and the length that this was divided by."""
        attention = self.cues @ query
        weights = np.exp(attention - np.maximum.reduceat(attention, self.starts)[self.owners])
        weights /= np.add.reduceat(weights, self.starts)[self.owners]
        means = scipy.sparse.csr_array((weights, (self.owners, np.arange(len(weights))))) @ self.vectors
        lengths = np.ones(len(means)) if self.euclidean else np.linalg.norm(means, axis=1) + _TINY
        return weights, means / lengths[:, None], lengths[:, None]

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        """The parameters are a threshold and the query. Each `by_x` is the loss's gradient by x."""
        threshold, query = parameters[0], parameters[1:]
        weights, templates, lengths = self.templates(query)
        gaps = self.subtract @ templates
        errors = self.signs * ((np.vecdot(gaps, gaps) - self.middle) / self.scale - threshold)
        loss = np.logaddexp(0, errors).sum() + self.penalty * query @ query / 2

        by_distance = self.signs * scipy.special.expit(errors)
        by_template = self.subtract.T @ (gaps * by_distance[:, None]) * 2 / self.scale
        if not self.euclidean:
            by_template -= templates * np.vecdot(templates, by_template)[:, None]
        by_weight = np.vecdot(self.vectors, (by_template / lengths)[self.owners])
        by_attention = weights * (by_weight - np.add.reduceat(weights * by_weight, self.starts)[self.owners])
        return loss, np.append(-by_distance.sum(), by_attention @ self.cues + self.penalty * query)
