"""Telling face crops from pictures in which the face has yet to be found."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..contracts.preprocessor import FaceSearch
from ..media.image_file import image_size, read_image
from .finder import Finder
from .main_face import most_prominent

_SMALL = 256
_LEAST_FACE_SHARE = 0.6
_LOOKED_AT = 15


def are_crops(files: Sequence[Path]) -> bool:
    """Whether these are upright or square images of one shape, which a face fills.

    Small ones of one size count too if no face can be made out in them. Every run gets the same answer.
    """
    width, height = image_size(files[0])
    sizes = set()
    for size in map(image_size, files):
        if size[0] > size[1] or not math.isclose(size[0] / size[1], width / height, rel_tol=0.02):
            return False
        sizes.add(size)
    chosen = files[:: -(-len(files) // _LOOKED_AT)]
    faces = most_prominent(map(read_image, chosen), Finder.of(FaceSearch()))
    if not faces:
        return len(sizes) == 1 and height <= _SMALL
    shares = [face.box.side / image_size(chosen[position])[1] for position, face in faces.items()]
    return bool(np.median(shares) > _LEAST_FACE_SHARE)
