"""The pictures that detectors and trackers are tried on."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from ..contracts.clip import originals
from ..contracts.dataset import Dataset
from ..contracts.detector import Picture, shrunk
from ..contracts.preprocessor import FaceSearch
from ..errors import InputError
from ..faces.finder import Finder
from ..faces.pipeline import Pipeline
from ..registry.discovery import plugin_class

_PICTURES, _LONGEST_SIDE = 6, 480


def drawn_pictures(size: int = 160, margin: float = 2) -> list[Picture]:
    """Each has a face in its middle, of `size / margin` pixels."""
    synthetic = plugin_class("dataset", "synthetic")
    return pictures_of(
        synthetic(people=_PICTURES, clips=1, frames=1, variation=0.3, size=size, margin=margin)
    )


def pictures_of(dataset: Dataset) -> list[Picture]:
    """The whole first frame of a few samples, evenly spread."""
    if not dataset.has_images:
        raise InputError("The data set has no pictures to try a detector on.")
    samples, whole = dataset.listed_samples(), Pipeline(dataset, Finder.of(FaceSearch("picture")))
    chosen = islice(samples[:: max(1, len(samples) // _PICTURES)], _PICTURES)
    return small([next(originals(clip)).picture for clip in map(whole.clip, chosen) if clip is not None])


def small(pictures: Sequence[Picture]) -> list[Picture]:
    """Small enough that a rule can enlarge them, and stay within what a detector is made for."""
    for picture in pictures:
        if not isinstance(picture, np.ndarray) or picture.dtype != np.uint8 or picture.shape[2:] != (3,):
            raise InputError("Each picture must be an array of uint8, height × width × 3 in RGB.")
    return [shrunk(picture, max(1, max(picture.shape) / _LONGEST_SIDE)) for picture in pictures]
