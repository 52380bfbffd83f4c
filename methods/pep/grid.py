"""Where the patches lie in a frame's pyramid."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from bench import InputError

from ..common.arrays import Floats, Indices
from .sketch import LANES

SCALE_FACTOR = 0.9
MAX_PATCHES = 1_000_000


@dataclass(frozen=True)
class Level:
    height: int
    width: int
    rows: int
    columns: int
    start: int
    """The index of the level's first patch. Patches run row by row."""


@dataclass(frozen=True)
class Grid:
    levels: tuple[Level, ...]
    centres: Floats
    """patches × 2: x and y, as shares of the frame's width and height."""
    tiles: Indices
    """tiles × 16: neighbouring patches, which the search takes or leaves together.

    A tile cuts across the levels: patches at one place look more alike than those a few steps apart do.
    """


def patch_levels(height: int, width: int, window: int, step: int, scales: int) -> tuple[Level, ...]:
    """Lay out windows on each level of a pyramid. Levels smaller than the window are left out.

    Each level's size is rounded so that the windows fit it exactly. The grid is then symmetric, and the
    descriptors of a mirrored frame are a permutation of the frame's own.
    """
    if min(height, width) < window:
        raise InputError(f"method.window={window} is larger than the {height}×{width} px frames")
    levels, count = [], 0
    for scale in SCALE_FACTOR ** np.arange(scales):
        if min(height, width) * scale < window:
            break
        rows, columns = (int((side * scale - window) / step + 0.5) + 1 for side in (height, width))
        levels.append(Level(window + (rows - 1) * step, window + (columns - 1) * step, rows, columns, count))
        count += rows * columns
    if count > MAX_PATCHES:
        raise InputError(
            f"{height}×{width} px frames give {count:,} patches each, and the limit is {MAX_PATCHES:,}: "
            "lower dataset.size or raise method.step"
        )
    return tuple(levels)


@lru_cache(maxsize=16)
def patch_grid(height: int, width: int, window: int, step: int, scales: int) -> Grid:
    levels = patch_levels(height, width, window, step, scales)
    centres = np.concatenate([_centres(level, window, step) for level in levels])
    tiles = np.pad(neighbourly_order(centres * [width, height]), (0, -len(centres) % LANES), mode="edge")
    return Grid(levels, centres, tiles.reshape(-1, LANES))


def _centres(level: Level, window: int, step: int) -> Floats:
    x = (np.arange(level.columns) * step + window / 2) / level.width
    y = (np.arange(level.rows) * step + window / 2) / level.height
    return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2).astype(np.float32)


def neighbourly_order(locations: Floats, spread: Any = np.ptp) -> Indices:
    """An order in which each 16 lie close together, so that the search can skip them at once."""
    if len(locations) <= LANES:
        return np.arange(len(locations))
    order = np.argsort(locations[:, spread(locations, axis=0).argmax()], kind="stable")
    halves = np.split(order, [-(-len(order) // (2 * LANES)) * LANES])
    return np.concatenate([half[neighbourly_order(locations[half], spread)] for half in halves])
