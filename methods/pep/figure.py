"""A picture of what the parts select on a clip, after the paper's Figure 3."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from bench import Clip, Frame

from ..common.arrays import Floats
from .parts import PartModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN_FRAMES = 6


def selection_figure(parts: PartModel, clip: Clip) -> "Figure":
    """Some frames; below each, the selected patches moved to their parts' places; and the means."""
    from matplotlib.figure import Figure

    shown = clip.select(np.unique(np.linspace(0, len(clip) - 1, SHOWN_FRAMES).round().astype(int)))
    frames = list(shown.frames())
    mosaics = [_mosaic(parts, frame) for frame in frames]
    figure = Figure(figsize=(max(1.7 * (len(frames) + 1), 5), 4), layout="constrained")
    axes = figure.subplots(2, len(frames) + 1)
    titles = [*(f"frame {number}" for number in shown.numbers), "mean"]
    rows = ([*frames, np.mean(frames, axis=0).astype(np.uint8)], [*mosaics, np.mean(mosaics, axis=0)])
    for row, images, label in zip(axes, rows, ("crop", "selected patches"), strict=True):
        for axis, image in zip(row, images, strict=True):
            axis.imshow(image, cmap="gray", vmin=0, vmax=255)
            axis.set(xticks=[], yticks=[])
        row[0].set_ylabel(label)
    for axis, title in zip(axes[0], titles, strict=True):
        axis.set_title(title, fontsize="medium")
    figure.suptitle(f"What {len(parts.appearance):,} parts select")
    return figure


def _mosaic(parts: PartModel, frame: Frame) -> Floats:
    descriptor, weight = parts.recipe.descriptor, parts.recipe.location_weight
    grid, pyramid, window = descriptor.grid(frame), descriptor.pyramid(frame), descriptor.window
    patches = parts.select(frame).patches[0]
    places = parts.location / weight if weight else grid.centres[patches]
    room = np.array(frame.shape[1::-1]) - window
    corners = np.clip(np.round(places * frame.shape[1::-1] - window / 2).astype(int), 0, room)
    taper = cv2.getGaussianKernel(window, window / 5) @ cv2.getGaussianKernel(window, window / 5).T
    total, weights = np.zeros((2, *frame.shape[:2]), np.float32)
    for patch, (x, y) in zip(patches, corners, strict=True):
        level, image = [both for both in zip(grid.levels, pyramid, strict=True) if both[0].start <= patch][-1]
        top, left = (descriptor.step * n for n in divmod(patch - level.start, level.columns))
        total[y : y + window, x : x + window] += taper * image[top : top + window, left : left + window]
        weights[y : y + window, x : x + window] += taper
    return np.divide(total, weights, out=np.full_like(total, 255), where=weights > 0)
