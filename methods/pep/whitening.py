"""The projection that `eigen_pep_plus` gives each part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench import Clip, map_threads

from ..common.arrays import Floats, unit
from .blocks import pooled_matrix, spans
from .parts import PartModel


@dataclass(frozen=True)
class PartWhitening:
    """The settings of the step within each part."""

    size: int
    power: float
    normalise: bool


@dataclass(frozen=True)
class WhitenedParts:
    """A part model with a projection for each part, so that all have an equal say."""

    parts: PartModel
    means: Floats
    """parts × 1 × descriptor size."""
    bases: Floats
    """parts × descriptor size × size."""
    normalise: bool

    def __call__(self, pooled: Floats) -> Floats:
        """n pooled vectors → n × (parts · size). A blank channel, as colour in grey footage, gives zeros."""
        by_part = pooled.reshape(len(pooled), len(self.means), -1).swapaxes(0, 1)
        projected = (by_part - self.means) @ self.bases
        projected[:, ~pooled.any(axis=1)] = 0
        return (unit(projected) if self.normalise else projected).swapaxes(0, 1).reshape(len(pooled), -1)


def fit_whitened(
    parts: PartModel, settings: PartWhitening, clips: Sequence[Clip], out: Floats
) -> WhitenedParts:
    """Fit each part's PCA on the clips, and write their whitened vectors to `out`."""
    pooled = pooled_matrix(parts.pool_mean, parts.appearance.size, [[clip] for clip in clips])

    def fit_one(values: Floats) -> tuple[Floats, Floats]:
        mean = values.mean(axis=0, keepdims=True)
        centred = values - mean
        variances, directions = np.linalg.eigh(centred.T @ centred / len(values))
        # The floor matters with few clips, where the small variances are too small.
        floor = variances.sum() / len(values) + 1e-12
        scales = (np.maximum(variances, 0) + floor) ** (-settings.power / 2)
        return mean, (directions * scales)[:, ::-1][:, : settings.size]

    fitted = map_threads(fit_one, pooled.reshape(len(clips), *parts.appearance.shape).swapaxes(0, 1))
    means, bases = (np.array(arrays, np.float32) for arrays in zip(*fitted, strict=True))
    whitened = WhitenedParts(parts, means, bases, settings.normalise)
    map_threads(lambda rows: np.copyto(out[rows], whitened(pooled[rows])), spans(len(clips), 64))
    return whitened


def pool_whitened(models: Sequence[WhitenedParts], clips: Sequence[Clip]) -> Floats:
    """One long vector: the whitened parts of every model, side by side."""
    clips = [decoded(clip) for clip in clips]
    return np.concatenate([model(model.parts.pool_mean(clips)[None])[0] for model in models])


def decoded(clip: Clip) -> Clip:
    """A still in memory, so that several models can read it after one decoding. A video stays on disk."""
    return Clip.from_frames(clip.frames(), clip.numbers) if len(clip) == 1 else clip
