"""Telling, from how they look, which of a person's clips come from one recording.

Such clips share light, clothes and background. A method that is tested across them is flattered.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray

from ..contracts.clip import Original
from ..contracts.dataset import Sample
from ..parallel import map_threads
from .duplicates import detail, views
from .guessed_scenes import GuessedScenes, people_to_guess

_SIDE, _BLOCK = 48, 8
_SAME_FACE = 0.82
_WINDOW = 256
"""A frame is compared with at least this many of its person's next frames, and as many of other people's."""
Pictures = NDArray[np.uint8]
Alike = NDArray[np.bool_]


@dataclass(frozen=True)
class Look:
    """An early, a middle and a late frame of a clip."""

    pictures: Pictures
    faces: Pictures
    shape: tuple[int, ...]
    digest: str
    """Of the decoded pixels, any face that the user marked, and the clip's length."""


def look_of(frames: Sequence[Original], count: int, marked: object) -> Look:
    """From some frames of a clip of `count`. `marked` tells its face from others in those frames."""
    digest = xxhash.xxh3_128(f"{count} {marked}".encode())
    for original in frames:
        digest.update(original.picture.tobytes())
    pictures, faces = np.swapaxes([views(original, _SIDE) for original in frames], 0, 1)
    return Look(pictures, faces, frames[-1].picture.shape, digest.hexdigest())


def look_through(looks: Sequence[Look]) -> Look:
    """A long clip's, from those of its first, middle and last segment."""
    if len(looks) == 1:
        return looks[0]
    middle = looks[len(looks) // 2]
    rows = (looks[0], 0), (middle, len(middle.faces) // 2), (looks[-1], -1)
    pictures, faces = np.swapaxes([(look.pictures[row], look.faces[row]) for look, row in rows], 0, 1)
    return Look(pictures, faces, looks[-1].shape, "".join(look.digest for look in looks))


def recordings(
    looks: Mapping[Sample, Look], given: Container[Sample], stretches: Container[Sample]
) -> list[list[Sample]]:
    """The sets of two or more clips of one person that look like one recording.

    The `given` have a scene. `stretches` are parts of longer clips, and so no files of a numbered series.
    """
    everyone = list(looks)[:: -(-len(looks) // _WINDOW) or 1]
    backdrops = _Points.of(np.array([looks[sample].pictures[0] for sample in everyone], np.uint8))

    def of_person(person: GuessedScenes) -> list[list[Sample]]:
        is_other = np.array([sample.person != person.clips[0].person for sample in everyone])
        _join_by_look(person, looks, backdrops, is_other)
        _join_series([sample for sample in person.clips if sample not in stretches], looks, person)
        return person.recordings()

    return list(chain(*map_threads(of_person, people_to_guess(looks, given))))


def _join_by_look(
    person: GuessedScenes, looks: Mapping[Sample, Look], backdrops: _Points, is_other: Alike
) -> None:
    rows = [(sample, i) for sample in person.clips for i in range(len(looks[sample].faces))]
    for start in range(0, max(len(rows) - _WINDOW, 1), _WINDOW):
        window = rows[start : start + 2 * _WINDOW]
        pictures = np.array([looks[sample].pictures[i] for sample, i in window])
        faces = np.array([looks[sample].faces[i] for sample, i in window])
        # A backdrop that other people stand before too, as in a studio, says nothing of the recording.
        points = _Points.of(pictures)
        nearest = points.distances(backdrops).min(axis=1, initial=np.inf, where=is_other)
        personal = points.distances(points) < 0.35 * np.minimum(nearest[:, None], nearest)
        edges = np.array([detail(cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)) for face in faces])
        alike = (personal & _same_view(pictures)) | (edges @ edges.T > _SAME_FACE)
        person.join_alike([sample for sample, _ in window], alike)


@dataclass(frozen=True)
class _Points:
    """Pictures as rows of numbers, with their squared lengths."""

    rows: NDArray[np.float32]
    squares: NDArray[np.float32]

    @classmethod
    def of(cls, pictures: Pictures) -> _Points:
        rows = pictures.reshape(len(pictures), _SIDE * _SIDE * 3).astype(np.float32) - 128
        return cls(rows, np.vecdot(rows, rows))

    def distances(self, others: _Points) -> NDArray[np.float32]:
        """Squared, between every two."""
        return np.asarray(self.squares[:, None] + others.squares - 2 * (self.rows @ others.rows.T))


def _same_view(pictures: Pictures) -> Alike:
    """Whether two pictures are much the same as a whole, or have a part of their background in common."""
    count, cells = len(pictures), _SIDE // _BLOCK
    grey = pictures.mean(axis=3, dtype=np.float32)
    blocks = (
        grey.reshape(count, cells, _BLOCK, cells, _BLOCK)
        .transpose(1, 3, 0, 2, 4)
        .reshape(cells**2, count, -1)
    )
    shared, textured = np.zeros((count, count)), np.zeros(count)
    for block in blocks:
        mean = block.mean(axis=1)
        centred = block - mean[:, None]
        energy = np.vecdot(centred, centred)
        varied = energy > 9 * block.shape[1]
        same = 2 * centred @ centred.T > 0.92 * (energy[:, None] + energy)
        shared += same & (np.abs(mean[:, None] - mean) < 12) & varied[:, None] & varied
        textured += varied
    coarse = pictures.reshape(count, 16, 3, 16, 3, 3).mean(axis=(2, 4), dtype=np.float32)
    coarse = (coarse - coarse.mean(axis=(1, 2), keepdims=True)).reshape(count, -1)
    coarse /= np.linalg.norm(coarse, axis=1, keepdims=True) + 1e-6
    filled = textured >= cells**2 / 4
    return np.asarray((shared > 0.15 * cells**2) | ((coarse @ coarse.T > 0.9) & filled[:, None] & filled))


def _join_series(clips: Sequence[Sample], looks: Mapping[Sample, Look], person: GuessedScenes) -> None:
    """Numbered files of one size, a quarter of which follow on from the one before, are frames of a video.

    Where two of them differ, the head or the camera has moved, and the recording is still the same.
    """
    series = defaultdict(list)
    for sample in clips:
        series[re.sub("[0-9]+(?=[^0-9]*$)", "", sample.id.rpartition(".")[0]), looks[sample].shape].append(
            sample
        )
    for samples in series.values():
        if 4 * sum(person.are_joined(a, b) for a, b in pairwise(samples)) >= len(samples) - 1:
            for a, b in pairwise(samples):
                person.join(a, b)
