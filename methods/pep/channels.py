"""Pictures made from a frame, to take descriptors from. Each one mirrors as the frame does."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import cv2
import numpy as np

from ..common.arrays import Floats

ChannelName = Literal["grey", "contrast", "edges", "red_green", "yellow_blue"]


def grey(frame: Floats) -> Any:
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)


def _log_grey(frame: Floats) -> Any:
    """Light multiplies, so differences of this hardly depend on it. The offset tames noise in the dark."""
    return 50 * np.log(grey(frame) + np.float32(8))


def _blurred(image: Any, deviation: float) -> Any:
    return cv2.GaussianBlur(image, (0, 0), deviation)


def contrast(frame: Floats) -> Any:
    """A difference of Gaussians, squashed so that faint marks count nearly as much as strong edges."""
    image = _log_grey(frame)
    detail = _blurred(image, 0.8) - _blurred(image, 2.5)
    return 10 * np.tanh(detail / (np.abs(detail).mean() + np.float32(1e-3)))


def edges(frame: Floats) -> Any:
    """The root of the gradient's length, whichever side is the brighter."""
    image = _blurred(_log_grey(frame), 0.8)
    # Not `cv2.magnitude`, whose rounding depends on where the arrays lie in memory.
    return np.sqrt(np.sqrt(cv2.Sobel(image, -1, 1, 0) ** 2 + cv2.Sobel(image, -1, 0, 1) ** 2) + np.float32(1))


def slope(frame: Floats) -> Any:
    """How the log grey changes downwards. Brows, eyes and lips lie across the face."""
    return cv2.Sobel(_blurred(_log_grey(frame), 0.8), -1, 0, 1)


def _opponent(weights: tuple[int, int, int], frame: Floats) -> Any:
    """A difference of colours over the brightness. It is zero on grey frames."""
    difference, total = (cv2.transform(frame, np.array([row], np.float32)) for row in (weights, (1, 1, 1)))
    return 500 * difference / (total + np.float32(30))


CHANNELS: dict[str, Callable[[Floats], Floats]] = {
    "grey": grey,
    "log_grey": _log_grey,
    "contrast": contrast,
    "edges": edges,
    "slope": slope,
    "red_green": partial(_opponent, (1, -1, 0)),
    "yellow_blue": partial(_opponent, (1, 1, -2)),
}
