"""Aligning a face by its own parts, with no landmarks.

Each part of a PEP model has a home, where it lies in the typical training face. How far the parts of a frame
lie from home is explained by six motions of the head, and the frame is resampled to undo them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import cv2
import numpy as np

from bench import Clip, Frame, map_clips

from ..common.arrays import Doubles, Floats
from ..pep.parts import PartModel, PartRecipe, draw_stills, fit_parts

# Lengths are shares of the frame's sides, and places count from its centre.
CENTRE = 0.25
"""A part's say falls with its distance from the centre, as a Gaussian of this deviation."""
STRAY = 0.04
"""A part that lies this far from where the motions put it has half its say."""
STEPS = 6
PASSES = 2
"""Parts fit a face that is nearly upright better, so they are sought again in the aligned frame."""
HEAD, AXIS = 0.22, 0.7
"""A head stands out like a Gaussian of that deviation, and turns about an axis at this share of its depth."""
STIFFNESS = (1e-6, 1e-6, 1e-6, 1e-6, 0.02, 0.02)
"""The ridge of each motion. Yaw and pitch are undone only in part, since a face's shape can mimic them."""


def motions(places: Floats) -> Floats:
    """n places → 2n × 6: how their x and y move with two shifts, scale, roll, yaw and pitch."""
    x, y = places.T
    one, zero = np.ones_like(x), np.zeros_like(x)
    depth = np.exp(-(x**2) / (2 * HEAD**2)) - AXIS
    moves = [[one, zero, x, -y, depth, zero], [zero, one, y, x, zero, depth]]
    return np.array(moves, np.float32).transpose(2, 0, 1).reshape(-1, len(STIFFNESS))


@dataclass(frozen=True)
class Aligner:
    parts: PartModel
    homes: Floats
    """The parts' places, and then those of their mirror images."""
    weights: Floats
    """Each one's say. They sum to 1 in each view."""

    def pose(self, places: Floats) -> Doubles:
        """The amount of each motion, by least squares, reweighted so that stray parts count little."""
        moves = motions(self.homes).astype(np.float64)
        offsets, weights = (places - self.homes).ravel(), self.weights
        for _ in range(STEPS):
            weighted = moves.T * weights.repeat(2)
            pose = np.linalg.solve(weighted @ moves + np.diag(STIFFNESS), weighted @ offsets)
            squares = np.square(offsets - moves @ pose)
            weights = self.weights / (1 + (squares[::2] + squares[1::2]) / STRAY**2)
        return np.asarray(pose, np.float64)

    def __call__(self, frame: Frame) -> Frame:
        pixels, moves = _pixels(*frame.shape[:2])
        pose, face = np.zeros(len(moves), np.float32), frame
        for _ in range(PASSES):
            pose += self.pose(_places(self.parts, face))
            sources = pixels + (pose @ moves).reshape(pixels.shape)
            face = np.asarray(
                cv2.remap(frame, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            )
        return face


def fit_aligner(recipe: PartRecipe, clips: Sequence[Clip], seed: int) -> Aligner:
    """A part has more say the steadier it is among the training faces. The recipe must mirror."""
    parts, mirror = fit_parts(recipe, clips, seed), np.array([-1, 1], np.float32)
    stills = draw_stills(clips, np.random.default_rng(seed))
    drawn = np.array(map_clips(partial(_places_in_still, parts), stills))
    own, mirrored = np.split(drawn, 2, axis=1)
    places = np.concatenate([own, mirrored * mirror])
    homes = np.median(places, axis=0)
    spreads = np.median(np.linalg.norm(places - homes, axis=2), axis=0) + 0.005
    weights = np.exp(-np.vecdot(homes, homes) / (2 * CENTRE**2)) / spreads**2
    return Aligner(parts, np.vstack([homes, homes * mirror]), np.tile(weights / weights.sum(), 2))


def _places(parts: PartModel, frame: Frame) -> Floats:
    centres = parts.recipe.descriptor.grid(frame).centres
    return np.asarray(centres[parts.select(frame).patches.ravel()] - np.float32(0.5))


def _places_in_still(parts: PartModel, still: Clip) -> Floats:
    (frame,) = still.frames()
    return _places(parts, frame)


@lru_cache(maxsize=4)
def _pixels(height: int, width: int) -> tuple[Floats, Floats]:
    """Each pixel's x and y, and for each motion how they move, in pixels."""
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    sides = np.array([width, height], np.float32)
    places = np.asarray((pixels.reshape(-1, 2) + 0.5) / sides - 0.5, np.float32)
    moves = motions(places) * np.tile(sides, height * width)[:, None]
    return pixels, np.ascontiguousarray(moves.T)
