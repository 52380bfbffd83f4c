"""From a frame to its dense, multi-scale patch descriptors."""

from dataclasses import dataclass

import cv2
import numpy as np

from bench import Frame
from bench.simd import aligned

from ..common.arrays import Floats, Indices
from . import sift
from .channels import CHANNELS
from .grid import Grid, patch_grid, patch_levels


@dataclass(frozen=True)
class Descriptor:
    """SIFT, and where it is taken. Lengths are in pixels. A subclass describes patches in another way."""

    kind: str
    """`sift`, `rootsift`, or `curvature`, which is RootSIFT of second derivatives."""
    window: int
    step: int
    scales: int
    smoothing: float
    """The deviation of the Gaussian that smooths each level of the pyramid."""
    channel: str = "grey"
    """The picture that is made from the frame: a key of `CHANNELS`."""

    @property
    def size(self) -> int:
        return sift.SIZE

    def mirror_order(self) -> Indices:
        return sift.mirror_order(self.kind == "curvature")

    def check_crop_size(self, height: int, width: int) -> None:
        patch_levels(height, width, self.window, self.step, self.scales)

    def grid(self, frame: Frame) -> Grid:
        return patch_grid(frame.shape[0], frame.shape[1], self.window, self.step, self.scales)

    def pyramid(self, frame: Frame) -> list[Floats]:
        """The channel's image at each level."""
        picture = CHANNELS[self.channel](frame.astype(np.float32))
        images = [cv2.resize(picture, (level.width, level.height)) for level in self.grid(frame).levels]
        if self.smoothing:
            images = [cv2.GaussianBlur(image, (0, 0), self.smoothing) for image in images]
        return [np.asarray(image, np.float32) for image in images]

    def describe(self, frame: Frame) -> Floats:
        """The appearance of each patch of the frame's grid: patches × size."""
        grid = self.grid(frame)
        out = aligned((len(grid.centres), self.size))
        for level, image in zip(grid.levels, self.pyramid(frame), strict=True):
            self.describe_level(image, out[level.start : level.start + level.rows * level.columns])
        return out

    def describe_level(self, image: Floats, out: Floats) -> None:
        sift.dense_sift(image, self.window, self.step, self.kind != "sift", out, self.kind == "curvature")
