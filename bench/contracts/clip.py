"""A clip: the only view of the data that a method gets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from operator import ge
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

Frame = NDArray[np.uint8]
"""A face crop: height × width × 3, RGB."""
Details = tuple[NDArray[np.float64], NDArray[np.intp]]
ARCFACE = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)
"""Where the five landmarks lie in the usual aligned crop of 112×112 pixels."""


class Original(NamedTuple):
    """The picture that a crop is cut from."""

    picture: Frame
    face: tuple[float, float, float]
    """The centre and side of a square around the face, in pixels: its box or, with none, its crop."""
    landmarks: NDArray[np.float64] | None = None
    """5 × 2, where the data set has them: the eyes, nose and mouth corners, each from the picture's left."""
    width: float | None = None
    """The face's width in pixels, where the square is not its box."""

    @property
    def face_width(self) -> float:
        return self.width or self.face[2]

    @classmethod
    def of(cls, picture: Frame, face: tuple[float, float, float] | None = None) -> Original:
        """With no box, the picture is a face crop."""
        height, width = picture.shape[:2]
        if face:
            return cls(picture, face)
        return cls(picture, (width / 2, height / 2, max(height, width)), width=width)


class FrameSource(ABC):
    """Where a clip's pixels come from. It must pickle, and may be read by several threads at once."""

    shares_frames: bool = False
    """Whether other clips have some of the same frames. Each frame's vector then gets its own cache entry."""

    @abstractmethod
    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        """Yield the crops with these rising frame numbers, one at a time."""

    @abstractmethod
    def digest(self, numbers: Sequence[int]) -> str:
        """Digest the content of these frames and how they are cropped, but no name or path."""

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        """Yield these frames uncut, so that copies are found however they are cropped."""
        return map(Original.of, self.read(numbers))

    def cut(self, picture: Frame, number: int) -> Frame:
        """The crop of this frame's original, whose pixels may have been changed."""
        return picture

    def details(self, numbers: Sequence[int]) -> Details:
        """Each frame's detector confidence, and the number of its video or still among the clip's."""
        return np.ones(len(numbers)), np.zeros(len(numbers), np.intp)

    def recorded(self, name: str, numbers: Sequence[int]) -> NDArray[np.float64] | None:
        """These frames' `widths`, `confidences`, `landmarks` or `times`, if known without the pictures."""
        return None

    def restarts(self) -> Sequence[int]:
        """Rising frame numbers from which reading can start at little cost. A long clip is split there."""
        return ()

    def code(self) -> object:
        """What stands for the code behind the pixels in a cache key."""
        return type(self)


class Clip:
    """A run of face crops in time order. A still is a one-frame clip, and no clip is empty."""

    __slots__ = ("_facts", "_key", "_source", "_start", "_whole", "numbers")

    def __init__(self, source: FrameSource, numbers: Iterable[int]) -> None:
        self._source = source
        self._key: str | None = None
        self._whole: Clip | None = None
        self._facts: Facts | None = None
        self.numbers: tuple[int, ...] = tuple(map(int, numbers))
        """Each frame's number in its video."""
        if not self.numbers:
            raise ValueError("a clip needs at least one frame")
        if any(map(ge, self.numbers, self.numbers[1:])):
            raise ValueError("a clip's frame numbers must rise")
        self._start = self.numbers[0]

    @classmethod
    def from_frames(cls, frames: Iterable[Frame], numbers: Iterable[int] | None = None) -> Clip:
        """Make a clip of RGB crops that are already in memory."""
        arrays = [np.array(frame) for frame in frames]
        if any(a.dtype != np.uint8 or a.ndim != 3 or a.shape[2] != 3 for a in arrays):
            raise ValueError("frames must be uint8 arrays of height × width × 3")
        listed = list(range(len(arrays)) if numbers is None else numbers)
        return cls(MemorySource(dict(zip(listed, arrays, strict=True))), listed)

    def frames(self) -> Iterator[Frame]:
        """Yield the crops lazily, in time order."""
        return self._source.read(self.numbers)

    @property
    def gaps(self) -> tuple[int, ...]:
        """The positions of the frames that do not directly follow the one before them."""
        return tuple(i for i, (a, b) in enumerate(pairwise(self.numbers), 1) if b != a + 1)

    @property
    def key(self) -> str:
        """A digest of the clip's content, crop and gaps."""
        if self._key is None:
            steps = [number - self.numbers[0] for number in self.numbers]
            self._key = xxhash.xxh3_128_hexdigest(f"{self._source.digest(self.numbers)}{steps}".encode())
        return self._key

    def select(self, positions: Iterable[int]) -> Clip:
        """The clip of just the frames at these rising positions, counted from 0."""
        clip = Clip(self._source, (self.numbers[i] for i in positions))
        clip._whole, clip._facts, clip._start = whole_of(self), self._facts, self._start
        return clip

    def over(self, source: FrameSource) -> Clip:
        """The same frames of another source."""
        clip = Clip(source, self.numbers)
        clip._whole, clip._facts = self._whole and self._whole.over(source), self._facts
        clip._start = self._start
        return clip

    def __getstate__(self) -> object:
        # A worker takes the key from the files that it reads itself.
        return None, {name: getattr(self, name) for name in Clip.__slots__} | {"_key": None}

    def __cache_key__(self) -> object:
        if self._facts is None:
            return self.key, self._source.code()
        return self.key, self._source.code(), self._facts(self)

    def __len__(self) -> int:
        return len(self.numbers)

    def __repr__(self) -> str:
        return f"Clip({len(self)} frames)"


Facts = Callable[[Clip], Mapping[str, NDArray[Any]]]
"""What an aggregator has asked to know of each of a clip's frames, by the fields of `Features`."""


def with_facts(clip: Clip, facts: Facts) -> Clip:
    """The same clip, of which these facts are known. So they are of any other choice of its frames."""
    other = clip.over(clip._source)
    other._key, other._facts, whole_of(other)._facts = clip._key, facts, facts
    return other


def facts_of(clip: Clip) -> Mapping[str, NDArray[Any]]:
    return clip._facts(clip) if clip._facts else {}


def recorded(clip: Clip, name: str) -> NDArray[np.float64] | None:
    return clip._source.recorded(name, clip.numbers)


def whole_of(clip: Clip) -> Clip:
    """The clip as it was before any frames were selected. It is not for methods."""
    return clip._whole or clip


def excerpt(clip: Clip, positions: Iterable[int]) -> Clip:
    """A stretch that stands for a clip of its own. Its place in the whole would tell probe from gallery."""
    part = clip.select(positions)
    part._start = part.numbers[0]
    return part


def start_of(clip: Clip) -> int:
    """The number of its first frame before a frame policy chose.

    A lone frame counts as a still, since a probe may be one frame by its protocol and would then stand out.
    """
    return clip._start if len(clip) > 1 else clip.numbers[0]


def pieces(clip: Clip) -> list[Clip]:
    """The clip in parts that can be read side by side."""
    ends = np.unique([0, *np.searchsorted(clip.numbers, clip._source.restarts()), len(clip)]).tolist()
    return [clip] if len(ends) == 2 else [clip.select(range(*span)) for span in pairwise(ends)]


def originals(clip: Clip) -> Iterator[Original]:
    """The clip's frames, uncut. They are not for methods."""
    return clip._source.originals(clip.numbers)


def details(clip: Clip) -> Details:
    """The confidences of the clip's frames, and their media, numbered from 0."""
    confidences, media = clip._source.details(clip.numbers)
    numbers: dict[int, int] = {}
    return confidences, np.array(
        [numbers.setdefault(medium, len(numbers)) for medium in media.tolist()], np.intp
    )


def row_keys(clip: Clip) -> tuple[object, list[tuple[str, str]]]:
    """For `memo_rows`: the code behind the clip, and each frame's entry and key. Selections share one."""
    source = clip._source
    shared, keys = source.digest(whole_of(clip).numbers[:1]), [source.digest([n]) for n in clip.numbers]
    return source.code(), [(key if source.shares_frames else shared, key) for key in keys]


class MemorySource(FrameSource):
    def __init__(self, frames: dict[int, Frame]) -> None:
        self._frames = frames

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return (self._frames[number].copy() for number in numbers)

    def digest(self, numbers: Sequence[int]) -> str:
        digest = xxhash.xxh3_128()
        for number in numbers:
            digest.update(str(self._frames[number].shape).encode())
            digest.update(self._frames[number].tobytes())
        return digest.hexdigest()
