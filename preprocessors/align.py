"""Warping five landmarks onto a template."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bench import Clip, Crop, Dataset, Frame, InputError, Sample, register
from bench.contracts.clip import ARCFACE, Original
from bench.contracts.preprocessor import FaceSearch, Size
from bench.contracts.sources import Derived
from bench.media.images import cut

from .finding import FindsFaces

Points = NDArray[np.float64]


@register("align")
@dataclass(eq=False, kw_only=True)
class Align(FindsFaces):
    """Warp the eyes, nose and mouth corners onto a template. Aligned crops are used as they are.

    Args:
        size: The crop's side in pixels; by default the method's own size, or 112.
        template: The five points in the crop, as x and y in pixels; by default ArcFace's, scaled to fit.
        confidence: The least confidence of a face: the same as `detector.confidence`.
    """

    detector: str = "yunet"
    size: Annotated[int, Field(ge=8, le=1024)] | None = None
    template: Annotated[Sequence[tuple[float, float]], Field(min_length=5, max_length=5)] | None = None
    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.5

    def face_search(self) -> FaceSearch:
        confidence = None if self.confidence == Align.confidence else self.confidence
        return FaceSearch("landmarks", self.detector, self.tracker, self.detect_every, confidence)

    def crop(self, dataset: Dataset, size: Size | None) -> Crop:
        if size and self.size and size != (self.size, self.size):
            raise InputError(
                f"preprocess.size={self.size}: the method takes {size[1]}×{size[0]} px. Leave it out."
            )
        return Crop(None, *(size or (self.size or 112,) * 2))

    def clip(self, dataset: Dataset, sample: Sample, crop: Crop) -> Clip | None:
        clip, target = dataset.clip(sample), self._template(crop)
        recipe = f"aligned to {target.tolist()} in {crop.height}x{crop.width}"
        return clip and Derived.of(clip, recipe, partial(_warped, target, crop))

    def _template(self, crop: Crop) -> Points:
        if self.template is not None:
            return np.array(self.template, np.float64)
        return ARCFACE * crop.height / 112 + ((crop.width - crop.height) / 2, 0)


def similarity(source: Points, target: Points) -> Points:
    """The 2 × 3 matrix that turns, scales and shifts `source` closest to `target`, in least squares."""
    ours, theirs = (points @ (1, 1j) for points in (source, target))
    centred = ours - ours.mean()
    turn = np.vdot(centred, theirs - theirs.mean()) / max(np.vdot(centred, centred).real, 1e-12)
    shift = theirs.mean() - turn * ours.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def _warped(target: Points, crop: Crop, original: Original, number: int) -> Frame:
    if original.landmarks is None:  # It is aligned already.
        return cut(original.picture, None, crop, "")
    matrix = similarity(original.landmarks, target)
    return np.asarray(cv2.warpAffine(original.picture, matrix, (crop.width, crop.height)), np.uint8)
