"""From frames to one Fisher vector, and the unsupervised training that it takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from bench import Clip, Frame
from bench.memory import require_memory

from ..common.arrays import Doubles, Floats
from ..pep import channels, sift
from ..pep.grid import patch_grid
from ..pep.parts import draw_from_frames, require_descriptors
from .mixture import DiagonalMixture, fit_mixture


@dataclass(frozen=True)
class Recipe:
    window: int
    step: int
    scales: int
    descriptor_size: int
    parts: int
    mirror: bool
    em_steps: int
    em_descriptors: int

    @property
    def length(self) -> int:
        return 2 * self.parts * (self.descriptor_size + 2)

    def levels(self, frame: Frame) -> Iterator[tuple[Floats, Floats]]:
        """The RootSIFT of each level, √2 smaller than the last, and the patches' places from −½ to ½."""
        grey = channels.grey(frame.astype(np.float32))
        for number in range(self.scales):
            height, width = (round(side / 2 ** (number / 2)) for side in grey.shape)
            if number and min(height, width) < self.window:
                return
            grid = patch_grid(height, width, self.window, self.step, 1)
            image = cv2.resize(
                grey, (grid.levels[0].width, grid.levels[0].height), interpolation=cv2.INTER_AREA
            )
            described = np.empty((len(grid.centres), sift.SIZE), np.float32)
            sift.dense_sift(np.asarray(image), self.window, self.step, True, described)
            yield described, grid.centres - np.float32(0.5)


@dataclass(frozen=True)
class Encoder:
    recipe: Recipe
    mean: Floats
    basis: Floats
    """128 × descriptor size: the descriptors' PCA."""
    mixture: DiagonalMixture

    def descriptors(self, frame: Frame) -> Iterator[Floats]:
        """Level by level, and view by view. Mirroring only permutes SIFT, so it is not taken again."""
        basis = np.pad(self.basis, ((0, 0), (0, 2)))
        views = [(basis, 1)]
        if self.recipe.mirror:
            views.append((basis[sift.mirror_order()], -1))
        for described, places in self.recipe.levels(frame):
            for projection, side in views:
                out = described @ projection
                out -= self.mean @ basis
                out[:, -2], out[:, -1] = side * places[:, 0], places[:, 1]
                yield out

    def __call__(self, clips: Sequence[Clip]) -> Floats:
        """Video pooling: all frames' descriptors make one vector, which gets signed roots and unit length."""
        blocks = (block for clip in clips for frame in clip.frames() for block in self.descriptors(frame))
        statistics: Doubles = np.asarray(sum(map(self.mixture.statistics, blocks)))
        gradients = self.mixture.gradients(statistics).astype(np.float32)
        sizes = np.abs(gradients)
        return np.asarray(np.copysign(np.sqrt(sizes / (sizes.sum() + np.float32(1e-30))), gradients))


def fit_encoder(recipe: Recipe, clips: Sequence[Clip], seed: int) -> Encoder:
    """The PCA and the mixture, on descriptors drawn from frames that are spread evenly over the clips."""
    wanted = recipe.em_descriptors
    require_memory(12 * wanted * sift.SIZE, f"EM on {wanted:,} descriptors", "lower method.em_descriptors")
    drawn = np.concatenate(draw_from_frames(partial(_draw, recipe), clips, wanted, seed))
    require_descriptors(len(drawn), recipe.parts)
    mean = drawn[:, :-2].mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = drawn[:, :-2] - mean
    basis = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, : recipe.descriptor_size].copy()
    descriptors = np.hstack([centred @ basis, drawn[:, -2:]])
    return Encoder(recipe, mean, basis, fit_mixture(descriptors, recipe.parts, recipe.em_steps, seed))


def _draw(recipe: Recipe, frame: Frame, count: int, random: np.random.Generator) -> Floats:
    frame = frame[:, ::-1] if recipe.mirror and random.integers(2) else frame
    described, places = map(np.concatenate, zip(*recipe.levels(frame), strict=True))
    picked = random.choice(len(places), min(count, len(places)), replace=False)
    return np.hstack([described[picked], places[picked]])
