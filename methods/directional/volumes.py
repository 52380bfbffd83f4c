"""Templates of coded frames, and their nearest-frame distances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench import InputError, map_threads
from bench.progress import progress

from ..common.arrays import Floats, Indices
from .chi_square import chi_square, first_bins, nearest_volumes
from .codes import Bytes

BLOCK = 256
"""Probe volumes per task, which bounds the frame-to-frame distances held at once."""


@dataclass(frozen=True, eq=False)
class Volumes:
    """Frames with their neighbours. Codes are smaller than their histograms, which are made when matching."""

    codes: Bytes
    """frames × height × width. The per-frame templates of one clip share this array."""
    triples: Indices
    """volumes × 3: the previous, current and next frame in `codes`."""
    source_frames: int
    """How many frames the volumes were chosen from; 0 for a per-frame template, which stands for no clip."""

    def pattern(self, volume: int) -> Indices:
        """The 24-bit code of each pixel (equation 4)."""
        before, current, after = self.codes[self.triples[volume]].astype(np.int64)
        return before << 16 | current << 8 | after


def neighbour_triples(count: int, gaps: Sequence[int] = ()) -> Indices:
    """Each frame with the one before and after it. At the ends and at gaps it stands in for them itself."""
    triples = np.arange(count)[:, None] + np.array([-1, 0, 1])
    triples[[0, *gaps], 0] += 1
    triples[[gap - 1 for gap in (*gaps, count)], 2] -= 1
    return triples


def nearest_distances(probes: Sequence[Volumes], references: Sequence[Volumes], grid: int) -> Floats:
    """probes × references: the least distance between a volume of each, on histograms that sum to 1."""
    if not probes or not references:
        return np.empty((len(probes), len(references)), np.float32)
    shapes = {template.codes.shape[1:] for template in (*probes, *references)}
    if len(shapes) > 1:
        raise InputError(f"VDP compares crops of one size, and these differ: {sorted(shapes)}")
    height, width = shapes.pop()
    first = first_bins(height, width, grid)
    probe_codes, probe_triples, probe_starts = _joined(probes)
    codes, triples, starts = _joined(references)

    def match(start: int) -> tuple[int, Floats]:
        rows, local = np.unique(probe_triples[start : start + BLOCK], return_inverse=True)
        distances = chi_square(probe_codes[rows], codes, first)
        least = nearest_volumes(distances, local.reshape(-1, 3), triples, starts)
        owners = np.searchsorted(probe_starts, np.arange(start, start + len(least)), side="right") - 1
        return owners[0], np.minimum.reduceat(least, np.flatnonzero(np.diff(owners, prepend=-1)))

    out = np.full((len(probes), len(references)), np.inf, np.float32)
    blocks = range(0, len(probe_triples), BLOCK)
    for owner, least in map_threads(
        match, progress(blocks, "matching frames") if len(blocks) > 4 else blocks
    ):
        out[owner : owner + len(least)] = np.minimum(out[owner : owner + len(least)], least)
    return np.asarray(np.maximum(out, 0) / (3 * height * width), np.float32)


def _joined(templates: Sequence[Volumes]) -> tuple[Bytes, Indices, Indices]:
    """All codes, each frame once and flat; all triples; and where each template's triples start."""
    offsets: dict[int, int] = {}
    arrays, count = [], 0
    for template in templates:
        if id(template.codes) not in offsets:
            offsets[id(template.codes)] = count
            arrays.append(template.codes)
            count += len(template.codes)
    triples = np.concatenate([template.triples + offsets[id(template.codes)] for template in templates])
    starts = np.cumsum([0, *(len(template.triples) for template in templates)])
    return np.concatenate(arrays).reshape(count, -1), triples, starts
