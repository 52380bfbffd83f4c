"""Whether a face is still the same one as a moment ago, by its pattern and its colours."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bench import FaceBox, Frame

_IN_PLACE, _NEARBY = 0.65, 0.7
"""The resemblance that is asked of a face where it was, and of one that has moved on."""
_WALK, _LONGEST_WALK = 0.35, 8
"""How many of its own sides a walker's face moves in a frame (1.4 m/s, 16 cm, 25 frames a second), and the
most frames that count: the farther a face is sought, the more strangers might pass for it."""
_VIEW = 1.25
"""The side of the thumbnail, in boxes. It takes in the hair."""
_SIDE, _MARGIN = 20, 2
"""Of the pattern, and around it for the jitter of a detector's boxes."""
_BINS = 8, 31, 31
"""Of brightness and two colour differences. With an odd number, grey is in the middle of a bin."""
_HEAD = cv2.ellipse(np.zeros((24, 24), np.uint8), (12, 12), (8, 11), 0, 0, 360, (1,), cv2.FILLED)
"""The thumbnail without its background, which the next face in this place would share."""
_LIKE_COLOURS = 0.85
"""Closer colours prove no more, since everyone has them in grey footage."""


class Look(NamedTuple):
    """A head in one frame. Turning changes its pattern and light its colours; another head changes both."""

    patterns: NDArray[np.float32]
    """A row for each shift of the box."""
    colours: NDArray[np.float32]
    thumbnail: Frame
    """The rest follows from this, and is fifty times as large."""

    @classmethod
    def of(cls, frame: Frame, box: FaceBox) -> Look:
        return cls.of_thumbnail(_thumbnail(frame, box))

    @classmethod
    def of_thumbnail(cls, thumbnail: Frame) -> Look:
        head = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2YCrCb)
        counts = cv2.calcHist([head], [0, 1, 2], _HEAD, _BINS, [0, 256] * 3).ravel()
        return cls(_patterns(head[..., 0].astype(np.float32)), np.sqrt(counts / counts.sum()), thumbnail)

    def resemblance(self, other: Look) -> float:
        """The mean of the patterns' best correlation and the colours' Bhattacharyya coefficient."""
        unshifted = other.patterns[len(other.patterns) // 2]
        pattern, colours = (self.patterns @ unshifted).max(), self.colours @ other.colours
        return (float(pattern) + min(float(colours), _LIKE_COLOURS)) / 2


def least_resemblance(start: FaceBox, end: FaceBox, frames: int, is_in_place: bool) -> float | None:
    """For two boxes so many frames apart to be of one face. `None` if no walker could have gone so far."""
    if is_in_place:
        return _IN_PLACE
    is_within_reach = start.distance(end) < _WALK * min(frames, _LONGEST_WALK)
    return _NEARBY if is_within_reach and 2 / 3 < start.side / end.side < 3 / 2 else None


def _thumbnail(frame: Frame, box: FaceBox) -> Frame:
    """Sampled at twice its size and halved, so that a large face costs no more than a small one."""
    side = 2 * (_SIDE + 2 * _MARGIN)
    scale = _VIEW * box.side / side
    left, top = (centre - 0.5 - scale * (side - 1) / 2 for centre in box[:2])
    to_frame = np.array([[scale, 0, left], [0, scale, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    double = cv2.warpAffine(frame, to_frame, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(double, (side // 2, side // 2)), np.uint8)


def _patterns(grey: NDArray[np.float32]) -> NDArray[np.float32]:
    """The product of two rows is the mean of two correlations: of the pixels, and of their fine detail."""
    layers = np.stack([grey, grey - cv2.GaussianBlur(grey, (0, 0), 1.25)])
    shifted = sliding_window_view(layers, (_SIDE, _SIDE), (1, 2))
    rows: NDArray[np.float32] = shifted.transpose(1, 2, 0, 3, 4).reshape(-1, _SIDE**2)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.sqrt(2 * np.einsum("ij,ij->i", rows, rows) + 1e-6)[:, None]
    return rows.reshape(-1, 2 * _SIDE**2)
