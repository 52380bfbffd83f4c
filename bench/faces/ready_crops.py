"""Telling face crops from pictures in which the face has yet to be found."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..contracts.preprocessor import FaceSearch
from ..media.image_file import image_size, read_image
from .finder import Finder
from .main_face import most_prominent

_LARGEST = 256
_LEAST_FACE_SHARE = 0.6
_LOOKED_AT = 15


def are_crops(files: Sequence[Path]) -> bool:
    """Whether these are small images of one size that a face fills. Every run gets the same answer."""
    width, height = size = image_size(files[0])
    if not width <= height <= _LARGEST or any(image_size(file) != size for file in files):
        return False
    pictures = map(read_image, files[:: -(-len(files) // _LOOKED_AT)])
    sides = [face.box.side for face in most_prominent(pictures, Finder.of(FaceSearch())).values()]
    return not sides or bool(np.median(sides) > _LEAST_FACE_SHARE * height)
