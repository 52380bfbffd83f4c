"""Vectors that were computed elsewhere. No image need be on disk."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import EmbeddingMethod, InputError, Preprocessor, register
from bench.errors import Unavailable

from .networks.feature_file import FeatureFile


@register("features")
class Features(EmbeddingMethod):
    """Features from a file, one row for each image or frame.

    Args:
        path: An `.npz` or `.mat` file with `paths`, `features` and perhaps `confidences`; a CSV file of a
            path and numbers a row; or features alone, in the order of the data set's own list of images.
        euclidean: Compare by distance instead of by cosine.
        outside_data: Whether the model behind them was trained on other data, as any pretrained one was.
        mirror_halves: Whether each row is a vector beside its mirror image's, and the two are to be added. By
            default they are on IJB-B and IJB-C, if the halves agree as such vectors do.
        distractors: An `.npy` file of more vectors from the same model. Each is one distractor.
    """

    thread_safe = True

    def __init__(
        self,
        path: str | Path | None = None,
        euclidean: bool = False,
        outside_data: bool = True,
        mirror_halves: bool | None = None,
        distractors: str | Path | None = None,
    ) -> None:
        super().__init__(mirror=False)
        self.path, self.euclidean, self.outside_data = path, euclidean, outside_data
        self.mirror_halves, self.distractors = mirror_halves, distractors

    def files(self) -> Sequence[Path]:
        if self.path is None:
            raise Unavailable("method=features needs method.path=FILE")
        return [Path(file).expanduser() for file in (self.path, self.distractors) if file is not None]

    @property
    def preprocess(self) -> Preprocessor:  # type: ignore[override]
        path, *distractors = self.files()
        return FeatureFile(path, self.euclidean, self.mirror_halves, *distractors)

    def embed(self, frames: NDArray[np.uint8]) -> Any:
        raise InputError("method=features reads no pictures, so preprocess= has no effect. Leave it out")
