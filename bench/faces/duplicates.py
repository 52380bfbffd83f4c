"""Finding copies of a picture, whatever their format, size, colour or mirroring."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from ..contracts.clip import Clip, Original, originals, whole_of
from ..contracts.detector import resized
from ..contracts.sources import Wrapper, sources_behind
from ..parallel import map_threads
from ..progress import progress

_SIDE = 32
_WAVES = np.cos(np.pi * np.outer(np.arange(5), np.arange(_SIDE) + 0.5) / _SIDE)
_REACH, _CANDIDATES = 0.15, 8
"""How far apart two outlines may be, and how many of the nearest are then looked at closely."""
_SAME_DETAIL = 0.96
_LARGE_FACE = 0.3
"""From this share of the picture's width, the picture's own thumbnail shows whose face it is."""
_ALIKE_FACE, _PLANES = 0.8, 512


Thumbnail = tuple[NDArray[Any], ...]
"""One frame's row of `Thumbnails`: its picture, its face and its place."""


@dataclass(frozen=True)
class Thumbnails:
    """Of some frames, a row each."""

    owners: NDArray[np.intp]
    """The position of each frame's clip."""
    pictures: NDArray[np.uint8]
    faces: NDArray[np.uint8]
    places: NDArray[np.float32]
    """Each face's centre and side, as shares of its picture's width and height."""


@dataclass(frozen=True, eq=False)
class WithThumbnail(Wrapper):
    """A source with the thumbnail of an early frame, which spares decoding its video again."""

    thumbnail: Thumbnail


def copies_within(clips: Mapping[str, Clip]) -> list[tuple[str, str]]:
    """The ids of clips that start with the same picture of the same face."""
    names, first = list(clips), _thumbnails(list(clips.values()), 1)
    return [
        (names[a], names[b]) for a, b in sorted({(min(p), max(p)) for p in _matches(first, first)}) if a != b
    ]


def copies_between(ours: Mapping[str, Clip], theirs: Mapping[str, Clip]) -> list[tuple[str, str]]:
    """The ids of a clip here and one there that share a picture. Up to 100,000 frames a side are compared."""
    sides = [_thumbnails(list(c.values()), max(1, 100_000 // max(len(c), 1))) for c in (ours, theirs)]
    here, there = list(ours), list(theirs)
    return [(here[a], there[b]) for a, b in sorted(set(_matches(*sides)))]


def sketches(clips: Sequence[Clip]) -> dict[str, NDArray[Any]]:
    """For each frame, under 200 bytes by which a copy of it can be known, and which show no face.

    Saved models hold these, so a change to how they are made needs a new format.
    """

    def of_clip(clip: Clip) -> dict[str, NDArray[Any]]:
        pictures, faces, places = map(np.array, zip(*map(thumbnail_of, originals(clip)), strict=True))
        return {
            "outlines": _outlines(pictures).astype(np.float16),
            "places": places,
            "pictures": np.array([_sides(detail(picture)) for picture in pictures]),
            "faces": np.array([_sides(detail(face)) for face in faces]),
        }

    found = map_threads(of_clip, progress(clips, "sketching the training pictures"))
    return {name: np.concatenate([own[name] for own in found]) for name in found[0]}


def copies_of_sketches(clips: Sequence[Clip], known: Mapping[str, NDArray[Any]]) -> list[tuple[int, int]]:
    """The positions of a clip and of a sketch that share a picture. Up to 100,000 frames are compared."""
    ours = _thumbnails(clips, max(1, 100_000 // len(clips)))

    def likeness(part: str, picture: NDArray[np.uint8], row: int) -> float:
        """Two vectors lie on other sides of a random plane as often as their angle is of a half turn."""
        edges = detail(picture)
        apart = np.unpackbits(_sides(edges) ^ known[part][row]).mean()
        return float(np.linalg.norm(edges) * np.cos(np.pi * apart))

    return sorted(set(_matches_with(ours, known["outlines"].astype(np.float64), known["places"], likeness)))


def _sides(edges: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.packbits(_planes() @ edges > 0)


@cache
def _planes() -> NDArray[np.float32]:
    # The old generator's numbers are the same in every release of NumPy.
    return np.random.RandomState(0).normal(size=(_PLANES, _SIDE * _SIDE)).astype(np.float32)


def spread(clip: Clip, count: int) -> Clip:
    """Up to `count` of all the clip's frames, whatever was selected from it, from its first on."""
    whole = whole_of(clip)
    return whole.select(np.unique(np.linspace(0, len(whole) - 1, min(count, len(whole))).round().astype(int)))


def views(original: Original, side: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The picture and its face, each as a square of this side."""
    picture, (x, y, width) = original.picture, original.face
    top, left = max(0, round(y - width / 2)), max(0, round(x - width / 2))
    face = picture[top : max(top + 1, round(y + width / 2)), left : max(left + 1, round(x + width / 2))]
    return _square(picture, side), _square(face if face.size else picture, side)


def _square(picture: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    """By way of twice the side, from which averaging is quick."""
    return resized(resized(picture, 2 * side, 2 * side), side, side)


def detail(grey: NDArray[Any]) -> NDArray[np.float32]:
    """A picture's edges as a unit vector. Light and contrast leave them alone."""
    image = grey.astype(np.float32)
    edges = (cv2.GaussianBlur(image, (0, 0), 0.8) - cv2.GaussianBlur(image, (0, 0), 3)).ravel()
    return np.asarray(edges / (np.linalg.norm(edges) + 1e-2), np.float32)


def thumbnail_of(original: Original) -> Thumbnail:
    height, width = original.picture.shape[:2]
    place = np.array(original.face, np.float32) / np.array([width, height, width], np.float32)
    return *(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in views(original, _SIDE)), place


def _thumbnails(clips: Sequence[Clip], frames: int) -> Thumbnails:
    def of_clip(clip: Clip) -> list[Thumbnail]:
        for source in sources_behind(clip):
            if frames == 1 and isinstance(source, WithThumbnail):
                return [source.thumbnail]
        return list(map(thumbnail_of, originals(spread(clip, frames))))

    found = map_threads(of_clip, progress(clips, "comparing pictures"))
    rows, owners = list(chain(*found)), np.repeat(np.arange(len(clips)), list(map(len, found)))
    return Thumbnails(owners, *(np.array([row[i] for row in rows]) for i in range(3)))


def _outlines(pictures: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The lowest frequencies, at unit length: few enough numbers for a tree to search."""
    blocks = np.array_split(pictures, len(pictures) // 4096 + 1)
    low = np.concatenate([(_WAVES @ block @ _WAVES.T).reshape(len(block), -1)[:, 1:] for block in blocks])
    return np.asarray(low / (np.linalg.norm(low, axis=1, keepdims=True) + 1e-6))


def _matches(ours: Thumbnails, theirs: Thumbnails) -> Iterator[tuple[int, int]]:
    if not len(ours.owners) or not len(theirs.owners):
        return

    def likeness(part: str, picture: NDArray[np.uint8], row: int) -> float:
        return float(detail(picture) @ detail(getattr(theirs, part)[row]))

    for here, row in _matches_with(ours, _outlines(theirs.pictures), theirs.places, likeness, ours is theirs):
        yield here, int(theirs.owners[row])


def _matches_with(
    ours: Thumbnails,
    outlines: NDArray[np.float64],
    places: NDArray[np.float32],
    likeness: Callable[[str, NDArray[np.uint8], int], float],
    are_ours: bool = False,
) -> Iterator[tuple[int, int]]:
    """A clip of ours and a row of the others. `likeness` compares with a row's `pictures` or `faces`."""
    # Equal outlines would make the tree's search quadratic.
    outlines, rows = np.unique(outlines, axis=0, return_index=True)
    tree = scipy.spatial.KDTree(outlines)
    for step in (1, -1):
        pictures = ours.pictures[:, :, ::step]
        found = tree.query(_outlines(pictures), _CANDIDATES, eps=1, distance_upper_bound=2 * _REACH)[1]
        near = np.argwhere(found < len(rows))
        for i, j in zip(near[:, 0], rows[found[tuple(near.T)]], strict=True):
            if are_ours and i == j:
                continue
            (x, y, side), other = ours.places[i], places[j]
            apart = np.hypot((x if step == 1 else 1 - x) - other[0], y - other[1]) / max(side, other[2])
            if apart > 0.4 or likeness("pictures", pictures[i], j) < _SAME_DETAIL:
                continue
            large = min(side, other[2]) >= _LARGE_FACE
            if large or likeness("faces", ours.faces[i, :, ::step], j) > _ALIKE_FACE:
                yield int(ours.owners[i]), int(j)
