"""How tracks are searched for in a gallery. It joins a fold's cache key, as `matching` does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..parallel import cpu_seconds
from ..progress import chunks
from .matching import Scored, keep_templates, shuffled

if TYPE_CHECKING:
    from ..runner.calls import Calls
    from ..runner.clips import ClipSet

_TRACKS_AT_ONCE = 256
"""The cache keeps their vectors together, so a killed run loses no more than these."""
_EVERY_LENGTH_TO = 8


@dataclass(frozen=True)
class Growth:
    """How each track's search went as it grew: a row for each length of each clip, from the first."""

    lengths: NDArray[np.intp]
    columns: NDArray[np.intp]
    """Of the top candidate."""
    scores: NDArray[np.float64]
    processor_seconds: float
    """For encoding and scoring the tracks, without the gallery."""


def growing_lengths(frames: int) -> list[int]:
    """Each of the first few, then doubling, and last the whole."""
    lengths = [1]
    while lengths[-1] < frames:
        lengths.append(min(frames, lengths[-1] + 1 if lengths[-1] < _EVERY_LENGTH_TO else 2 * lengths[-1]))
    return lengths


def score_tracks(
    calls: Calls, probes: Sequence[ClipSet], references: Sequence[ClipSet], rng: np.random.Generator
) -> Scored:
    """Each probe is one track: its last clip is searched for, and any before that only shows its growth.

    They keep the order of time, which spares decoding and tells no label.
    """
    columns = np.array(shuffled(references, rng))
    gallery = calls.encode([references[i] for i in columns], "encoding the gallery")
    scored, started = Scored(np.full((len(probes), len(references)), np.nan, np.float32)), cpu_seconds()
    all_lengths, best_columns, best_scores = list[int](), list[int](), list[float]()
    for rows in chunks(range(len(probes)), _TRACKS_AT_ONCE, "searching"):
        clips = [clip for row in rows for clip in probes[row]]
        lengths = [growing_lengths(len(clip)) for clip in clips]
        templates = calls.encode_beginnings(clips, lengths)
        block = np.full((len(templates), len(references)), np.nan, np.float32)
        found = calls.score(templates, gallery)
        block = block.astype(np.result_type(block, found), copy=False)
        block[:, columns] = found
        lasts = np.cumsum([len(probes[row]) for row in rows]) - 1
        wholes = np.cumsum(list(map(len, lengths)))[lasts] - 1
        scored.scores = scored.scores.astype(block.dtype, copy=False)
        scored.scores[rows] = block[wholes]
        keep_templates(calls, scored, [templates[row] for row in wholes])
        all_lengths += chain(*lengths)
        best_columns += np.nanargmax(block, axis=1).tolist()
        best_scores += found.max(axis=1).tolist()
    scored.details = Growth(
        np.array(all_lengths, np.intp),
        np.array(best_columns, np.intp),
        np.array(best_scores),
        cpu_seconds() - started,
    )
    return scored
