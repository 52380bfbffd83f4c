"""MTJSR: Yuan, Liu and Yan, "Visual Classification with Multitask Joint Sparse Representation", 2012.

Each frame of a probe is a task. With the probe's frames as the rows of Y, and person j's as those of Xⱼ:

    minimise ½ ‖Y − Σⱼ Wⱼ Xⱼ‖² + λ Σⱼ ‖Wⱼ‖

The penalty makes all frames use the same few people. The person whose share leaves the least wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from bench import Clip, Diagnostics, Method, Skip, TrainingSet, map_clips, map_threads, memo, register
from bench.memory import require_memory
from bench.progress import progress

from .common.arrays import Floats, Indices, unit
from .pep.blocks import gram, product_speed
from .pep.lbp import Lbp, LbpWindow
from .pep.pca import Projection, fit_pca, pca_bytes

PCA_FRAMES = 2000


@register("mtjsr")
@dataclass(eq=False, kw_only=True)
class Mtjsr(Method[Floats]):
    """Multi-task joint sparse representation of a probe's frames by those of the whole gallery.

    Args:
        window: the side of the LBP patches that tile a frame, in pixels. Each has 2×2 cells.
        pca_size: the dimensions that PCA keeps of each frame.
        frames: the most frames in a template, spread evenly over its clips.
        penalty: the λ of a probe of one frame. It grows with the root of their number, as the norms do.
        steps: the steps of the solver.
    """

    window: LbpWindow = 20
    pca_size: Annotated[int, Field(ge=1, le=PCA_FRAMES)] = 500
    frames: Annotated[int, Field(ge=1, le=1_000_000)] = 32
    penalty: Annotated[float, Field(gt=0, le=100)] = 0.03
    steps: Annotated[int, Field(ge=1, le=100_000)] = 100

    needs_gallery = True
    thread_safe = True

    _lbp: Lbp = field(init=False, repr=False)
    _projection: Projection = field(init=False, repr=False)
    learned = ("_lbp", "_projection")

    def fit(self, train: TrainingSet) -> None:
        if not train.clips:
            raise Skip("the PCA needs training clips")
        self._lbp = Lbp("lbp", self.window, self.window, 1, 0.0, "grey")
        self._projection = memo(_fit_pca, self._lbp, list(train.clips), self.pca_size, train.seed)
        if not len(self._projection.components):
            raise Skip("all training frames look the same to LBP")

    def encode(self, clips: Sequence[Clip]) -> Floats:
        """A unit vector for each frame."""
        return unit(
            self._projection(np.vstack([_describe(self._lbp, c) for c in _spread(clips, self.frames)]))
        )

    def score(self, probes: Sequence[Floats], references: Sequence[Floats]) -> Floats:
        """The share of the probe that each person explains: 1 less the mean squared residual."""
        gallery, starts = np.vstack(references), np.cumsum([0, *map(len, references[:-1])])
        step = 1 / max(float(np.linalg.eigvalsh(gram(gallery.T))[-1]), 1e-12)

        def search(probe: Floats) -> Floats:
            weights = joint_code(probe, gallery, starts, self.penalty * len(probe) ** 0.5, step, self.steps)
            shares = zip(np.split(weights, starts[1:], axis=1), references, strict=True)
            return np.array(
                [1 - np.square(probe - share @ frames).sum() / len(probe) for share, frames in shares]
            )

        return np.array(map_threads(search, progress(probes, "coding")), np.float32)

    def seconds(self, train: TrainingSet, trials: int) -> float:
        """As if every template had all its frames."""
        return 2 * trials * self.frames**2 * self.pca_size * self.steps / product_speed()

    def diagnostics(self, probes: Sequence[Floats]) -> Diagnostics:
        return Diagnostics({"pca_size": len(self._projection.components)})


def joint_code(
    probe: Floats, gallery: Floats, starts: Indices, penalty: float, step: float, steps: int
) -> Floats:
    """W, by accelerated proximal gradient. Each person's frames begin at one of `starts`."""
    sizes = np.diff(starts, append=len(gallery))
    weights = ahead = np.zeros((len(probe), len(gallery)), np.float32)
    for number in range(steps):
        # A gradient step on the squared error, from a point that momentum has carried ahead.
        moved = ahead + (np.float32(step) * (probe - ahead @ gallery)) @ gallery.T
        # The penalty's step shortens each person's block as a whole, to zero if it is short.
        norms = np.sqrt(np.add.reduceat(np.einsum("kn,kn->n", moved, moved), starts))
        moved *= np.repeat(1 - penalty * step / np.maximum(norms, penalty * step), sizes)
        weights, ahead = moved, moved + (moved - weights) * np.float32(number / (number + 3))
    return weights


def _spread(clips: Sequence[Clip], most: int) -> list[Clip]:
    """At most so many frames, evenly spaced through all the clips."""
    ends = np.cumsum([len(clip) for clip in clips])
    count = min(most, int(ends[-1]))
    picked = (2 * np.arange(count) + 1) * ends[-1] // (2 * count)
    split = zip(clips, ends, np.split(picked, picked.searchsorted(ends[:-1])), strict=True)
    return [clip.select((places - end + len(clip)).tolist()) for clip, end, places in split if len(places)]


def _describe(lbp: Lbp, clip: Clip) -> Floats:
    return np.array([lbp.describe(frame).ravel() for frame in clip.frames()])


def _fit_pca(lbp: Lbp, clips: list[Clip], size: int, seed: int) -> Projection:
    length = _describe(lbp, clips[0].select([0])).size
    require_memory(
        2 * pca_bytes(PCA_FRAMES, length, size), f"PCA on {length:,} values", "raise method.window"
    )
    matrix = np.vstack(map_clips(partial(_describe, lbp), _spread(clips, PCA_FRAMES)))
    return fit_pca(matrix, size, 0.0, seed)[0]
