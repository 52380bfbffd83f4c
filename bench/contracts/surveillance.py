"""Uncut footage: who a user says appears in it, and what a run found there.

Frames count from 0 by their positions, in a folder of frames too. Times are seconds after the first frame.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .dataset import Sample


@dataclass(frozen=True)
class Uncut:
    """What a data set offers for surveillance."""

    gallery: Sequence[Sample]
    footage: Sequence[Sample]
    """Each uncut video or folder of frames. Its person is empty."""
    train: Sequence[Sample]
    source: str
    """The list's file, for messages."""
    annotations: Annotations | None = None
    frame_rate: float | None = None
    """In frames a second, for the footage that has no time stamps."""


@dataclass(frozen=True, eq=False)
class Recording:
    """One piece of uncut footage, once it has been decoded."""

    path: str
    """Its sample's id."""
    times: NDArray[np.float64]
    """Of each frame, and then the footage's length."""
    width: int
    height: int
    has_time_stamps: bool = True
    """False if the times come from `Uncut.frame_rate`."""
    key_frames: NDArray[np.int64] | None = None
    """The number and tick of each frame from which a video can be decoded, to show a picture quickly."""


@dataclass(frozen=True, eq=False)
class Boxes:
    """The annotated faces of one recording, a row each, in the order of their frames."""

    frames: NDArray[np.int64]
    rectangles: NDArray[np.float64]
    """Left, top, width and height."""
    people: Sequence[str]
    """Spelt as in the gallery if enrolled. Any other is a stranger, whose name may be empty."""
    identities: Sequence[str]
    """Equal for one person's boxes: the name, or else a tool's track number. Empty if neither is given."""


class Span(NamedTuple):
    """A time during which someone is in view, without its end."""

    person: str
    start: float
    end: float


Truth = Mapping[str, Boxes] | Mapping[str, Sequence[Span]]
"""By each recording's path. One with no annotation has an empty entry."""


class Annotations(ABC):
    """Who appears. They reach no detector, tracker or method."""

    has_boxes: bool
    people: Collection[str]
    """Everyone who is named."""
    digest: str
    """Of what they say, whatever the form of their files and the order of their rows."""

    @abstractmethod
    def fitted_to(self, recordings: Mapping[str, Recording]) -> tuple[Truth, list[str]]:
        """With notes on what was counted and left out. Raise `InputError` for what does not fit."""


class Guess(NamedTuple):
    """A track's top candidate, from its frames up to this one."""

    frame: int
    candidate: str
    score: float


@dataclass(frozen=True, eq=False)
class SearchedTrack:
    path: str
    number: int
    """From 0 in each recording, by first frame."""
    frames: NDArray[np.int64]
    """The searched frames that show the face. Between two of them, its box is interpolated."""
    rectangles: NDArray[np.float64]
    guesses: Sequence[Guess]
    """As the track grows. The last is its search, from all its frames."""

    @property
    def id(self) -> str:
        return f"{self.path}#{self.number}"


@dataclass(frozen=True)
class Watched:
    """All that the figures of a surveillance run come from."""

    recordings: Mapping[str, Recording]
    tracks: Sequence[SearchedTrack]
    """In the order of the score matrix's rows."""
    enrolled: Sequence[str]
    """Without the distractors, and with those in whose photos no face was found."""
    truth: Truth | None = None
    has_boxes: bool = False
    threshold: float | None = None
    """The user's."""
    processor_seconds: float | None = field(default=None, compare=False)
    """For finding and searching the tracks; `None` if the cache did any of it."""
