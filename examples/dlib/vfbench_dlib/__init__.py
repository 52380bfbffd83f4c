"""dlib's face ResNet, by Davis King, as a vfbench method."""

from functools import cached_property
from pathlib import Path
from typing import Any

import dlib
import numpy as np
from numpy.typing import NDArray

import bench

LANDMARKS = "shape_predictor_5_face_landmarks.dat"
NETWORK = "dlib_face_recognition_resnet_model_v1.dat"


@bench.register("dlib_resnet")
class DlibResNet(bench.EmbeddingMethod):
    """dlib's face ResNet: 128 numbers a frame, after alignment by five landmarks. Trained on outside data.

    Args:
        model_dir: the folder that holds dlib's two model files.
        margin: the crop's side over the face box's, as in dataset.margin; it tells dlib where the face is.
        mirror: whether each frame's mirror image counts as another frame.
    """

    outside_data = True
    euclidean = True

    def __init__(self, model_dir: Path | None = None, margin: float = 1.32, mirror: bool = False) -> None:
        super().__init__(mirror=mirror)
        if not 0.2 <= margin <= 4:
            raise bench.InputError(f"method.margin={margin}: must be a number from 0.2 to 4")
        self.model_dir, self.margin = model_dir, margin

    def files(self) -> list[Path]:
        """Naming the weights puts their content in the cache's keys."""
        return (
            [] if self.model_dir is None else [Path(self.model_dir) / name for name in (LANDMARKS, NETWORK)]
        )

    @cached_property
    def models(self) -> list[Any]:
        if self.model_dir is None:
            # Skipping lets `method=glob(*)` go on for those who have not fetched the models.
            raise bench.Skip(f"set method.model_dir to the folder that holds {LANDMARKS} and {NETWORK}")
        loaded = []
        for load, path in zip(
            (dlib.shape_predictor, dlib.face_recognition_model_v1), self.files(), strict=True
        ):
            try:
                loaded.append(load(str(path)))
            except RuntimeError as error:
                raise bench.InputError(f"{path}: dlib cannot load it: {str(error).splitlines()[0]}") from None
        return loaded

    def embed(self, frames: NDArray[np.uint8]) -> Any:
        find_landmarks, network = self.models
        height, width = frames.shape[1:3]
        # The landmark model expects the boxes of dlib's detector: smaller and lower than Viola-Jones's.
        side = height / self.margin
        x, y, half = width / 2, height / 2 + 0.07 * side, 0.45 * side
        box = dlib.rectangle(round(x - half), round(y - half), round(x + half), round(y + half))
        chips = [dlib.get_face_chip(frame, find_landmarks(frame, box)) for frame in frames]
        return network.compute_face_descriptor(chips)
