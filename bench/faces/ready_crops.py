"""Telling face crops from pictures in which the face has yet to be found, and aligned crops from others."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..cache import memo
from ..contracts.clip import ARCFACE, Clip, originals
from ..contracts.preprocessor import FaceSearch
from ..media.footage import Images
from ..media.image_file import image_size, read_image
from .finder import Finder
from .listed import with_landmarks_found
from .main_face import most_prominent

_SMALL = 256
_MOST_SOURCES = 4
_USUAL_FACE_SHARE, _LEAST_FACE_SHARE = 0.6, 0.5
"""Of the picture's height: at the median, and at the lower quartile, which shows a mixture."""
_LOOKED_AT = 15
_ALIGNED = 0.04
"""How far an aligned crop's landmarks may be from the template, as a share of its height."""

T = TypeVar("T")


def a_few_of(items: Sequence[T]) -> list[T]:
    """The same few in every run. They are drawn, since an even step may meet only each person's first."""
    order = np.random.default_rng(0).permutation(len(items))
    return [items[position] for position in order[:_LOOKED_AT]]


def are_crops(files: Sequence[Path]) -> bool:
    """Whether these are upright or square images of one shape, which a face fills.

    Small ones of one size count too if no face can be made out in them. Every run gets the same answer.
    """
    width, height = image_size(files[0])
    by_size = defaultdict(list)
    for file in files:
        size = image_size(file)
        if size[0] > size[1] or not math.isclose(size[0] / size[1], width / height, rel_tol=0.02):
            return False
        by_size[size].append(file)
    # Pictures of a few sizes come from a few sources, and each must have made crops.
    sources = list(by_size.values()) if len(by_size) <= _MOST_SOURCES else [files]
    chosen = ([Images(path=file) for file in a_few_of(source)] for source in sources)
    shares = [found for stills in chosen if (found := memo(_face_shares, stills, Finder.of(FaceSearch())))]
    if not shares:
        return len(by_size) == 1 and height <= _SMALL
    return all(np.median(s) > _USUAL_FACE_SHARE and np.quantile(s, 0.25) > _LEAST_FACE_SHARE for s in shares)


def _face_shares(stills: Sequence[Images], finder: Finder) -> list[float]:
    faces = most_prominent((read_image(still.path) for still in stills), finder)
    return [face.box.side / image_size(stills[position].path)[1] for position, face in faces.items()]


def are_aligned(clips: Sequence[Clip], finder: Finder) -> bool:
    """Whether a third of the faces that can be made out in these crops lie on ArcFace's template already.

    A third is enough, since the landmarks of a poor crop are found badly. That is why they are not sought.
    """
    distances = []
    for clip in clips:
        if found := with_landmarks_found(Clip(clip._source, clip.numbers[:1]), finder):
            frame = next(originals(found))
            height, width = frame.picture.shape[:2]
            template = ARCFACE * height / 112 + ((width - height) / 2, 0)
            distances.append(np.linalg.norm(np.asarray(frame.landmarks) - template, axis=1).mean() / height)
    return 3 * int(np.count_nonzero(np.less(distances, _ALIGNED))) >= len(distances)
