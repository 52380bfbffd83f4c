"""Drawing uncut footage. Each shot depends on its seeds alone, so any frame can be drawn on its own.

People move in two rows and keep apart, so that no face hides another.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from bench import Frame

from .drawing import Take

FRAME_RATE = 10
WIDTH, HEIGHT = 256, 224
_FIGURE, _MARGIN = 112, 2.0
"""The side of a head and shoulders, in pixels and in face boxes."""
_ACT_FRAMES = 100
_POSES, _POSE_FRAMES = (0, 1, 2, 1), 6
_LEAST_IN_VIEW = 0.75
"""Of a face's width, for it to be annotated."""


class _Walk(NamedTuple):
    role: int
    row: int
    first: int
    last: int
    start: float
    end: float
    """These two are the head's distance from the picture's side."""


class _Act(NamedTuple):
    walks: tuple[_Walk, ...] = ()
    cut: int = _ACT_FRAMES
    """The frame at which the view changes. It does between two acts too."""


_ACTS = (
    # Three people pass each other.
    _Act((_Walk(0, 0, 0, 89, 30, 300), _Walk(1, 1, 5, 99, 290, 40), _Walk(2, 0, 25, 99, -44, 170))),
    # A face takes another's place, first at a cut and then with none.
    _Act(
        (
            _Walk(3, 0, 0, 34, 80, 90),
            _Walk(4, 1, 0, 34, 190, 170),
            _Walk(5, 0, 35, 67, 90, 100),
            _Walk(6, 0, 68, 99, 100, 110),
        ),
        cut=35,
    ),
    # Someone leaves, and comes back.
    _Act((_Walk(7, 1, 0, 39, 80, -44), _Walk(7, 1, 55, 99, -44, 100))),
    _Act(),
)
_ROLES = 8


class _Figure(NamedTuple):
    take: Take
    pose: int
    left: int
    top: int


@dataclass(frozen=True)
class Street:
    """One of `videos` cameras, which the people numbered below `people` pass in turn."""

    seed: int
    people: int
    video: int
    videos: int
    variation: float
    count: int
    """Of frames."""

    def picture(self, number: int) -> Frame:
        act, frame = divmod(number, _ACT_FRAMES)
        picture = _backdrop(self.seed, self.video, act, frame >= _ACTS[act % len(_ACTS)].cut).copy()
        for take, pose, left, top in self._figures(number):
            shown = slice(max(0, -left), min(_FIGURE, WIDTH - left))
            place = picture[top : top + _FIGURE, left + shown.start : left + shown.stop]
            cv2.copyTo(_figure(take, pose)[:, shown], _outline()[:, shown], place)
        return picture

    def faces(self, number: int) -> Iterator[tuple[int, tuple[float, float, float, float]]]:
        """Each person in view, with the left, top, width and height of their face's box."""
        for take, pose, left, top in self._figures(number):
            x, y, side = _box(take, pose)
            x, y = x + left - side / 2, y + top - side / 2
            if min(x + side, WIDTH - x) >= _LEAST_IN_VIEW * side:
                yield take.person, (round(x, 1), round(y, 1), round(side, 1), round(side, 1))

    def _figures(self, number: int) -> Iterator[_Figure]:
        act, frame = divmod(number, _ACT_FRAMES)
        turn = act // len(_ACTS) * self.videos + self.video
        cast, seen = _cast(self.seed, self.people, turn), set()
        for role, row, first, last, start, end in _ACTS[act % len(_ACTS)].walks:
            if first <= frame <= last and cast[role] not in seen:  # A small cast has several roles each.
                seen.add(cast[role])
                x = start + (end - start) * (frame - first) / (last - first)
                left = round(WIDTH - x if turn % 2 else x) - _FIGURE // 2
                take = Take(self.seed, cast[role], 1 + turn, 0, self.variation)
                yield _Figure(take, _POSES[frame // _POSE_FRAMES % len(_POSES)], left, row * _FIGURE)


@dataclass(frozen=True)
class Sitting:
    """One person before a camera: a photo, or a short clip."""

    take: Take
    count: int

    def picture(self, number: int) -> Frame:
        return self.take.frame(number, _FIGURE, _FIGURE, _MARGIN)


@lru_cache(maxsize=16)
def _cast(seed: int, people: int, turn: int) -> list[int]:
    order = np.random.default_rng((seed, 6)).permutation(people)
    return [int(order[(turn * _ROLES + role) % people]) for role in range(_ROLES)]


@lru_cache(maxsize=16)
def _backdrop(seed: int, video: int, act: int, is_after_cut: bool) -> Frame:
    rng = np.random.default_rng((seed, 7, video, act, is_after_cut))
    colour = rng.uniform(70, 180) + rng.uniform(-35, 35, 3)
    coarse = np.clip(colour + 25 * rng.standard_normal((4, 4, 1)), 0, 255).astype(np.uint8)
    return np.asarray(cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC), np.uint8)


@lru_cache(maxsize=128)
def _figure(take: Take, pose: int) -> Frame:
    return take.frame(pose, _FIGURE, _FIGURE, _MARGIN)


@lru_cache(maxsize=128)
def _box(take: Take, pose: int) -> tuple[float, float, float]:
    return take.box(pose, _FIGURE, _FIGURE, _MARGIN)


@cache
def _outline() -> Frame:
    """Which pixels of a figure are head, neck or shoulders."""
    axis = np.linspace(-_MARGIN / 2, _MARGIN / 2, _FIGURE)
    ovals = [(-0.06, 0.56, 0.74), (0.6, 0.27, 0.3), (1.05, 0.85, 0.4)]
    inside = [(axis / wide) ** 2 + ((axis[:, None] - y) / tall) ** 2 <= 1 for y, wide, tall in ovals]
    return np.any(inside, axis=0).astype(np.uint8)
