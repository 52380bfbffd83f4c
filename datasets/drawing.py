"""Drawing face-like videos. Each picture depends on its seeds alone, so any frame can be drawn on its own.

Lengths are in face boxes, from the box's centre: the eyes lie near (±0.2, -0.12) and the mouth near (0, 0.3).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from bench import Frame

Floats = NDArray[np.float32]

_BOX = 56  # the face box's side on the canvas
_CANVAS = 2 * _BOX
_SHIFT = 4  # OpenCV draws between pixels given so many fractional bits


@dataclass(frozen=True)
class Take:
    """One clip of one person in one scene. `variation` scales everything that is not identity."""

    seed: int
    person: int
    scene: int
    clip: int
    variation: float

    def frame(self, number: int, height: int, width: int, margin: float) -> Frame:
        """Film the head: pose and motion, then light, blur and sensor noise. The width is `margin` boxes."""
        yaw, pitch, roll, zoom, dx, dy, side_light, top_light = self._state(number)
        x = np.linspace(-margin / 2, margin / 2, width, dtype=np.float32)[None, :] - dx
        y = np.linspace(-margin / 2, margin / 2, height, dtype=np.float32)[:, None] * (height / width) - dy
        u, v = (x + roll * y) * (1 + zoom), (y - roll * x) * (1 + zoom)
        # Turning a head moves its middle the most, as that is nearest to the camera.
        depth = np.exp(-4.5 * u * u - 2.5 * v * v)
        u, v = u - yaw * depth, v - pitch * depth
        canvas = _portrait(self.seed, self.person, self.scene, self.variation)
        image = cv2.remap(
            canvas, (u + 1) * _BOX, (v + 1) * _BOX, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )

        blur, grain = _generator(self.seed, 3, self.person, self.scene).uniform((0.002, 1), (0.016, 5))
        rng = _generator(self.seed, 5, self.person, self.scene, self.clip, number)
        across, down = 0.3 + blur * self.variation * rng.uniform(0.6, 1.4, 2) * width / margin
        blurred = cv2.GaussianBlur(image, (0, 0), across, sigmaY=down)
        light = 1 + np.tanh(2 * (side_light * u + top_light * v)) * (0.3 + 0.5 * depth)
        noise = float(grain) * self.variation * rng.standard_normal((height, width), dtype=np.float32)
        lit = blurred * cv2.merge([light] * 3) + cv2.merge([noise] * 3)
        return np.clip(lit, 0, 255, out=lit).astype(np.uint8)

    def landmarks(self, number: int, height: int, width: int, margin: float) -> NDArray[np.float64]:
        """Where the eyes, nose and mouth corners of an average face come to lie in that frame."""
        yaw, pitch, roll, zoom, dx, dy, _, _ = self._state(number)
        u, v = np.array([(-0.195, -0.12), (0.195, -0.12), (0, 0.13), (-0.14, 0.31), (0.14, 0.31)]).T
        depth = np.exp(-4.5 * u * u - 2.5 * v * v)
        u, v = (u + yaw * depth) / (1 + zoom), (v + pitch * depth) / (1 + zoom)
        x, y = (u - roll * v) / (1 + roll**2) + dx, (v + roll * u) / (1 + roll**2) + dy
        return np.column_stack([x, y]) * (width - 1) / margin + ((width - 1) / 2, (height - 1) / 2)

    def box(self, number: int, height: int, width: int, margin: float) -> tuple[float, float, float]:
        """The centre and side of the face's box in that frame."""
        _, _, _, zoom, dx, dy, _, _ = self._state(number)
        scale = (width - 1) / margin
        return width / 2 + dx * scale, height / 2 + dy * scale, scale / (1 + zoom)

    def _state(self, number: int) -> list[float]:
        """Pose and light: the scene's, shifted for the clip, and swaying in time."""
        spread = np.array([0.055, 0.03, 0.07, 0.045, 0.025, 0.025, 0.45, 0.25]) * self.variation
        of_scene = _generator(self.seed, 2, self.person, self.scene).standard_normal(8)
        rng = _generator(self.seed, 4, self.person, self.scene, self.clip)
        sway = np.sin(rng.uniform(0.15, 0.5, 8) * number + rng.uniform(0, 2 * np.pi, 8))
        return [float(s) for s in spread * (of_scene + 0.5 * rng.standard_normal(8) + 0.7 * sway)]


def _generator(*seeds: int) -> np.random.Generator:
    return np.random.default_rng(seeds)


def _clouds(rng: np.random.Generator, cells: int, channels: int = 1) -> Floats:
    """Smooth noise over the canvas, with features about one cell wide."""
    coarse = rng.standard_normal((cells, cells, channels), dtype=np.float32)
    fine = cv2.resize(coarse, (_CANVAS, _CANVAS), interpolation=cv2.INTER_CUBIC)
    return np.asarray(fine, np.float32).reshape(_CANVAS, _CANVAS, channels)


@lru_cache(maxsize=64)
def _portrait(seed: int, person: int, scene: int, variation: float) -> Frame:
    """The person from the front, as they look in one scene."""
    lasting, today = _generator(seed, 0, person), _generator(seed, 1, person, scene)

    def trait(mean: float, spread: float, change: float = 0.3) -> float:
        """A measure of the person, which `change` of its spread alters from scene to scene."""
        return mean + spread * (lasting.uniform(-1, 1) + change * variation * today.uniform(-1, 1))

    backdrop = today.uniform(70, 170, 3) + 30 * _clouds(today, 5, 3) + 18 * _clouds(today, 14)
    canvas = np.clip(backdrop, 0, 255).astype(np.uint8)

    def oval(
        x: float, y: float, a: float, b: float, colour: NDArray, tilt: float = 0, line: int = -1
    ) -> None:
        cx, cy, ra, rb = (round(value * _BOX * 2**_SHIFT) for value in (x + 1, y + 1, abs(a), abs(b)))
        cv2.ellipse(canvas, (cx, cy), (ra, rb), tilt, 0, 360, colour.tolist(), line, cv2.LINE_AA, _SHIFT)

    skin = trait(180, 35) * np.array([1, trait(0.8, 0.04), trait(0.68, 0.06)])
    hair = trait(65, 45, 0.6) * np.array([1, 0.8, trait(0.6, 0.15)])
    jaw, chin = trait(0.43, 0.04), trait(0.6, 0.04)
    oval(0, 1.05, 0.85, 0.4, today.uniform(20, 220, 3))
    oval(0, trait(-0.18, 0.08, 1), jaw + trait(0.08, 0.05, 1), trait(0.6, 0.06, 1), hair)
    oval(0, 0.6, 0.24, 0.25, skin * 0.72)
    oval(0, 0.02, jaw, chin, skin)
    oval(trait(0, 0.2, 1), -0.6, 0.38, trait(0.13, 0.06, 1), hair, trait(0, 18, 1))

    gap, level, wide, tall = trait(0.195, 0.025), trait(-0.12, 0.025), trait(0.08, 0.015), trait(0.035, 0.01)
    slant, iris = trait(0, 9), trait(45, 25) * np.array([1, 0.9, trait(0.9, 0.3)])
    brow, brow_wide, brow_tall, arch = trait(0.1, 0.02), trait(0.1, 0.02), trait(0.018, 0.01), trait(4, 12)
    tip, nose = trait(0.13, 0.03), trait(0.075, 0.022)
    glasses = today.random() < 0.2 * variation
    oval(0, tip, nose * 1.25, 0.045, skin * 0.8)
    oval(0, tip - 0.12, nose * 0.55, 0.13, skin * 1.08)
    for side in (-1, 1):
        oval(side * gap, level - 0.015, wide * 1.5, 0.08, skin * 0.7)
        oval(side * gap, level, wide, tall, skin * 0.3 + 120, side * slant)
        oval(side * gap, level, 0.038, tall, iris)
        oval(side * gap, level, wide, tall, skin * 0.3, side * slant, line=1)
        oval(side * gap, level - brow, brow_wide, brow_tall, hair * 0.8, side * arch)
        oval(side * nose * 0.65, tip + 0.015, 0.022, 0.013, skin * 0.4)
        if glasses:
            oval(side * gap, level, 0.14, 0.1, np.array([35, 35, 40]), line=1)
    mouth, lips, tilt = trait(0.31, 0.03), trait(0.14, 0.035, 0.8), trait(0, 4, 1)
    oval(0, mouth, lips, trait(0.04, 0.015, 0.8), skin * np.array([0.78, 0.55, 0.6]), tilt)
    oval(0, mouth, lips * 0.9, trait(0.008, 0.004, 3), skin * 0.3, tilt)

    # Skin has a pattern of its own, under the day's shadows and make-up.
    axis = np.linspace(-1, 1, _CANVAS, dtype=np.float32)
    on_face = np.clip(3 - 3 * ((axis / jaw) ** 2 + (axis[:, None] / chin) ** 2), 0, 1)[..., None]
    pattern = 0.045 * _clouds(lasting, 16) + 0.035 * _clouds(lasting, 32)
    pattern += variation * (0.045 * _clouds(today, 12) + 0.025 * _clouds(today, 28))
    cast = np.exp(variation * (today.normal(0, 0.15) + today.normal(0, 0.05, 3))).astype(np.float32)
    return np.clip(canvas * (1 + on_face * pattern) * cast, 0, 255).astype(np.uint8)
