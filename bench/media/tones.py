"""Bringing pixels of more than 8 bits, and HDR, to ordinary 8-bit RGB."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..contracts.clip import Frame
from ..errors import InputError

# As video and AVIF files state their transfer and primaries (ITU-T H.273).
_PQ, _HLG, _BT709 = 16, 18, 1
HDR_TRANSFERS = (_PQ, _HLG)

_WHITE_NITS = 203  # what ordinary white is in HDR (ITU-R BT.2408)
_BT2020_TO_709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_BT2020_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
_KNEE = 0.7  # of white. Skin is darker than this, and so keeps its tone.
_STEPS = 4096


def white_of(pixels: NDArray[Any], path: str | Path) -> int:
    """What stands for white in a file that does not say: the top of the smallest depth that fits."""
    low, peak = pixels.min(), pixels.max()
    if pixels.dtype == np.uint16 and low < peak and not ((pixels % 257).any() and (pixels % 256).any()):
        return 65535  # 8 bits that were widened, however dark
    room = 0.25 if pixels.dtype.kind == "f" else 0  # for the overshoot that resampling leaves
    white = next((top for top in (1, 255, 1023, 4095, 16383, 65535) if peak <= top * (1 + room)), None)
    # Floats a few times over 1 may be bright on one scale, or nearly black on the next.
    if white and low >= -room * peak and not (room and 1 + room < peak < 16):
        return white
    raise InputError(
        f"{path}: its values run from {low:g} to {peak:g}, which fits no bit depth; save it with 8 or 16 bits"
    )


def to_8_bits(pixels: NDArray[Any], white: int) -> Frame:
    return np.rint(pixels * np.float32(255 / white)).clip(0, 255).astype(np.uint8)


def tone_map(signal: NDArray[Any], transfer: int, primaries: int) -> Frame:
    """8- or 16-bit HDR as a BT.709 picture. The curve is fixed, so that it treats all frames alike."""
    light = _linear(transfer, np.iinfo(signal.dtype).max)[signal]
    if transfer == _HLG:  # which holds the scene's light; this is a 1,000-nit display's (ITU-R BT.2100)
        light *= cv2.pow(cv2.transform(light, _BT2020_LUMINANCE), 0.2)[..., None]
        light *= 1000 / _WHITE_NITS
    if primaries != _BT709:
        light = cv2.transform(light, _BT2020_TO_709).clip(0)
    return _display()[(np.sqrt(light) * _STEPS).astype(np.uint16)]


@cache
def _linear(transfer: int, top: int) -> NDArray[Any]:
    signal = np.linspace(0, 1, top + 1, dtype=np.float32)
    if transfer == _HLG:
        return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991) / 0.17883) + 0.28467) / 12)
    root = signal ** (1 / 78.84375)
    return (
        10_000 / _WHITE_NITS * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    )


@cache
def _display() -> Frame:
    """By the root of the light, for fine steps in the shadows. Highlights roll off instead of clipping."""
    light = (np.arange(2**16) / _STEPS) ** 2
    over = (light - _KNEE).clip(0)
    return to_8_bits((light - over + over / (1 + over / (1 - _KNEE))) ** (1 / 2.4), 1)
