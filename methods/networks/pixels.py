"""How a crop's bytes become a network's input, and whether its graph agrees."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from bench import InputError

from .graph import Graph, Numbers

PixelsName = Literal[
    "rgb_255",
    "rgb_unit",
    "rgb_signed",
    "bgr_255",
    "bgr_unit",
    "bgr_signed",
    "grey_255",
    "grey_unit",
    "grey_signed",
]
_RANGES = {"255": (0, 1), "unit": (0, 255), "signed": (127.5, 127.5)}


@dataclass(frozen=True)
class Pixels:
    order: str
    range: str
    mean: tuple[float, ...]
    std: tuple[float, ...]

    def __call__(self, frames: NDArray[np.uint8], channels: int) -> NDArray[np.float32]:
        """From n × height × width × 3 in RGB to n × height × width × channels."""
        if channels == 1:
            return self._scaled(np.stack([cv2.cvtColor(f, cv2.COLOR_RGB2GRAY) for f in frames])[..., None])
        return self._scaled(frames if self.order == "rgb" else frames[..., ::-1])

    def check(self, graph: Graph) -> None:
        """Refuse what the graph shows to be wrong."""
        setting, file = f"method.pixels={self.order}_{self.range}", graph.path.name
        if graph.channels == 3 and self.order == "grey":
            raise InputError(f"{setting}: {file} takes three channels. Name their order, rgb or bgr")
        if max(len(self.mean), len(self.std)) > graph.channels:
            raise InputError(f"method.mean and method.std: {file} takes one grey channel, so give one number")
        if (expected := _expected_range(graph)) is None:
            if graph.scaling.statistics:
                self._check_statistics(setting, file, *graph.scaling.statistics)
            return
        top, needs_centring = expected
        black, white = self._scaled(np.array([[0], [255]]))
        if np.allclose(black, 0) and np.allclose(white, top, rtol=0.01):
            return
        if needs_centring and (white - black >= top / 2).all() and _near_middle(-black / (white - black)):
            return
        if graph.dtype == np.uint8:
            cause = "takes bytes, from 0 to 255"
        else:
            cause = f"scales its own input, and so takes 0 to {top}"
        right = f"method.pixels={self.order}_{'255' if top == 255 else 'unit'}"
        if self.mean or self.std:
            setting += " with method.mean or method.std"
            right += ", and leave out method.mean and method.std"
        raise InputError(f"{setting}: {file} {cause}. Use {right}")

    def _check_statistics(self, setting: str, file: str, mean: Numbers, deviation: Numbers) -> None:
        """Refuse a range that faces with these statistics cannot have had, or if only another suits them."""
        if self._suits(mean, deviation):
            return
        suited = [name for name in _RANGES if Pixels(self.order, name, (), ())._suits(mean, deviation)]
        black, white = self._scaled(np.array([[0], [255]]))
        if not suited and (np.maximum(deviation, np.abs(mean - black)) <= 2 * np.abs(white - black)).all():
            return
        right = "the method.pixels, method.mean and method.std that it was trained with"
        if suited:
            right = f"method.pixels={self.order}_{suited[0]} alone, or else {right}"
        if self.mean or self.std:
            setting += " with method.mean or method.std"
        raise InputError(
            f"{setting}: {file} normalises its own input, and expects a mean of {mean.mean():.3g} and a "
            f"standard deviation of {deviation.mean():.3g}. Use {right}"
        )

    def _suits(self, mean: Numbers, deviation: Numbers) -> bool:
        """Whether pictures of faces, dark ones too, may have these statistics in this range."""
        black, white = self._scaled(np.array([[0], [255]]))
        brightness, contrast = (mean - black) / (white - black), deviation / (white - black)
        return bool(
            ((brightness >= 0.15) & (brightness <= 0.7) & (contrast >= 0.05) & (contrast <= 0.6)).all()
        )

    def _scaled(self, values: NDArray[np.integer]) -> NDArray[np.float32]:
        shift, scale = _RANGES[self.range]
        scaled = (values.astype(np.float32) - shift) / scale
        if self.mean or self.std:
            scaled = (scaled - np.array(self.mean or 0, np.float32)) / np.array(self.std or 1, np.float32)
        return scaled


def _expected_range(graph: Graph) -> tuple[int, bool] | None:
    """The value of white that the graph is made for, and whether it leaves it to us to subtract a mean.

    A graph shows this by subtracting about half of white, or by shrinking its input as only bytes need.
    """
    if graph.dtype == np.uint8:
        return 255, False
    gain, shift = graph.scaling.gain, graph.scaling.shift
    if not gain.all():
        return None
    for top in (255, 1):
        if _near_middle(-shift / gain / top):
            return top, False
    return (255, True) if (np.abs(gain) <= 1 / 32).all() else None


def _near_middle(shares: NDArray[np.floating]) -> bool:
    """The mean colours of ImageNet and of VGGFace lie from 0.35 to 0.52 of white."""
    return bool(((shares >= 0.3) & (shares <= 0.7)).all())
