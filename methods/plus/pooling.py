"""From clips to the mean of what each part selects, in all channels, with one pass over the frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from bench import Clip, Frame, map_clips, memo

from ..common.arrays import Floats
from ..pep.parts import FRAMES_TO_KEEP, PartModel, PartRecipe, draw_stills, fit_parts
from .alignment import Aligner


@dataclass(frozen=True)
class Framing:
    """What is done to a frame before its parts are selected."""

    aligner: Aligner | None
    trim: int
    """The pixels that are then cut from each side."""

    def __call__(self, frame: Frame) -> Frame:
        if self.aligner:
            frame = self.aligner(frame)
        return frame[:, self.trim : frame.shape[1] - self.trim]


@dataclass(frozen=True)
class Pooler:
    framing: Framing
    models: list[PartModel]
    side_preference: float

    @property
    def parts(self) -> int:
        return sum(len(model.appearance) for model in self.models)

    def __call__(self, clips: Sequence[Clip]) -> Floats:
        """Each part's mean over all frames, joined into one vector."""
        sums = (memo(_sum, self, clip) if len(clip) >= FRAMES_TO_KEEP else _sum(self, clip) for clip in clips)
        return np.asarray(sum(sums) / np.float32(sum(map(len, clips))))

    def of_frame(self, frame: Frame) -> Floats:
        """A part takes more from the view that fits it better, and so from the side that faces the camera."""
        face, parts = self.framing(frame), []
        for model in self.models:
            selection = model.select(face)
            shares = softmax(-np.float32(self.side_preference) * selection.distances, axis=0)
            parts.append(np.einsum("vp,vpd->pd", shares, selection.appearance))
        return np.concatenate(parts).ravel()


def _sum(pooler: Pooler, clip: Clip) -> Floats:
    return np.asarray(sum(map(pooler.of_frame, clip.frames())))


def fit_models(
    framing: Framing, recipes: Sequence[PartRecipe], clips: Sequence[Clip], seed: int
) -> list[PartModel]:
    """All mixtures learn from the same frames, which are read and aligned once."""
    faces = map_clips(partial(_framed, framing), draw_stills(clips, np.random.default_rng(seed)))
    return [fit_parts(recipe, faces, seed) for recipe in recipes]


def _framed(framing: Framing, still: Clip) -> Clip:
    return Clip.from_frames(map(framing, still.frames()))
