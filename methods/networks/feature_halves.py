"""Telling rows that hold a vector beside its mirror image's, as InsightFace saves them for IJB."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import InputError
from bench.contracts.scores import release

_UNRELATED, _MIRRORED = 0.3, 0.6
_FEWEST_NUMBERS, _SAMPLE = 32, 2048


def adds_halves(
    file: Path, vectors: NDArray[Any], setting: bool | None, usual: bool
) -> tuple[bool, list[str]]:
    """Whether to add each row's halves, and any note on that. `usual` says if the benchmark's scripts do."""
    if setting and vectors.shape[1] % 2:
        raise InputError(
            f"{file}: method.mirror_halves=true, but rows of {vectors.shape[1]} numbers cannot be split "
            "into two equal halves"
        )
    agreement = _agreement(vectors) if setting is None else 0
    if setting or (usual and agreement > _MIRRORED):
        return True, [
            f"Each row of {file.name} holds two vectors, for the picture and for its mirror image. The two "
            "were added."
        ]
    if usual and agreement > _UNRELATED:
        raise InputError(
            f"{file}: the halves of its rows correlate by {agreement:.2f}. Set method.mirror_halves=true if "
            "they are a vector and its mirror image's, to be added, and method.mirror_halves=false if not"
        )
    if agreement > _MIRRORED:
        return False, [
            f"The rows of {file.name} seem to hold two vectors each, for the picture and for its mirror "
            "image, but were compared whole. To add the two halves, set method.mirror_halves=true."
        ]
    return False, []


def _agreement(vectors: NDArray[Any]) -> float:
    """How much better each number correlates with its twin in the other half than with the twin's neighbour.

    That leaves out what all numbers share, such as an offset or the row's length.
    """
    if vectors.shape[1] % 2 or vectors.shape[1] < _FEWEST_NUMBERS:
        return 0
    rows = vectors[:: -(-len(vectors) // _SAMPLE)]
    sample = np.empty(rows.shape)
    for start in range(0, len(rows), 64):  # Reading one row may map megabytes of the file.
        sample[start : start + 64] = rows[start : start + 64]
        release(vectors)
    sample = sample[sample.any(axis=1)]
    if len(sample) < 2:
        return 0
    first, second = np.hsplit(sample - sample.mean(axis=0), 2)
    whole = np.linalg.norm(first) * np.linalg.norm(second)
    twins, neighbours = np.vdot(first, second), np.vdot(first, np.roll(second, 1, axis=1))
    return float((twins - neighbours) / (whole - neighbours)) if whole > neighbours else 0
