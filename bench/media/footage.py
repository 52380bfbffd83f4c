"""Footage in which the faces have yet to be found: a video, a folder of frames, or a still."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import accumulate, count
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..cache import memo
from ..cache.files import file_digest
from ..contracts.clip import Frame, FrameSource
from ..contracts.dataset import Crop
from ..contracts.detector import FaceBox
from ..errors import InputError
from .at_hand import hold
from .image_file import image_size, read_image, shared_white
from .images import ImageFiles, Region
from .segments import Segment, read_index, split
from .stretch import Stretch
from .timeline import KeyFrame, Stamp, Timeline
from .video import LazyFrame, frames_from, frames_from_tick, frames_numbered, read_timeline
from .video_file import VideoFile

FivePoints = tuple[tuple[float, float], ...]
R = TypeVar("R")
_reading_locks: dict[Path, Lock] = {}


@dataclass(frozen=True, kw_only=True)
class Footage(ABC):
    """Where one sample's frames are, and what the user has said of its face."""

    path: Path
    stretch: Stretch | None = None
    is_crop: bool = False
    """Whether each frame is a face crop already."""
    box: FaceBox | None = None
    """Around the face to take, in the upright first frame."""
    landmarks: FivePoints | None = None
    """Of a still's face."""
    frame_rate: float | None = None
    """The user's, for frames that have no time stamps."""

    def frames(self) -> Iterator[Frame]:
        """Decode every frame, in order."""
        return (frame.picture() for frame in self.lazy_frames())

    @abstractmethod
    def segments(self) -> Sequence[Segment]:
        """Its parts that can be read apart."""

    @abstractmethod
    def lazy_frames(self, start: KeyFrame | None = None) -> Generator[LazyFrame]:
        """The frames from a segment's start to the footage's end."""

    def usual_rate(self) -> float | None:
        """Its frames a second, leaving pauses aside, if that is known without decoding it."""
        return self.frame_rate

    def timeline(self, stamps: Sequence[NDArray[np.int64]]) -> Timeline:
        """From the stamps of each segment's frames."""
        return Timeline(sum(map(len, stamps)))

    @abstractmethod
    def numbers(self, count: int) -> Sequence[int]:
        """The frames' numbers, once it is known how many there are."""

    @abstractmethod
    def source(self, region: Region, crop: Crop, timeline: Timeline) -> FrameSource:
        """Its frames, cut to this region."""

    @abstractmethod
    def content(self) -> tuple[object, ...]:
        """What tells its frames from any others, whatever their path."""

    @property
    @abstractmethod
    def is_continuous(self) -> bool:
        """Whether a face can be followed from each frame to the next."""

    def __cache_key__(self) -> object:
        return self._digest, self.is_crop, self.box and tuple(self.box), self.landmarks

    @cached_property
    def _digest(self) -> str:
        return xxhash.xxh3_128_hexdigest(ascii(self.content()).encode())

    def __getstate__(self) -> dict[str, Any]:
        # A worker digests the files that it reads itself.
        return {name: value for name, value in vars(self).items() if name != "_digest"}

    def __str__(self) -> str:
        return f"{self.path}@{self.stretch}" if self.stretch else str(self.path)


@dataclass(frozen=True, kw_only=True)
class Video(Footage):
    is_continuous = True

    def segments(self) -> Sequence[Segment]:
        if numbers := self._stretch_numbers():
            return [Segment(len(numbers))]
        return self._read(read_index).segments

    def lazy_frames(self, start: KeyFrame | None = None) -> Generator[LazyFrame]:
        if numbers := self._stretch_numbers():
            frames = frames_numbered(self.path, numbers, self._read(read_timeline))
            yield from map(self._held, frames, numbers)
        elif len(self.segments()) == 1:
            yield from map(self._held, frames_from(self.path), count())
        else:
            yield from frames_from_tick(self.path, start)

    def numbers(self, count: int) -> Sequence[int]:
        return self._stretch_numbers() or range(count)

    def usual_rate(self) -> float | None:
        return self._read(read_index).rate or self.frame_rate

    def timeline(self, stamps: Sequence[NDArray[np.int64]]) -> Timeline:
        if self.stretch:
            return self._read(read_timeline)
        index = self._read(read_index)
        timeline = Timeline.of(np.concatenate(stamps), index.kind, index.tick_seconds)
        return replace(timeline, segment_starts=list(accumulate(map(len, stamps[:-1]))))

    def source(self, region: Region, crop: Crop, timeline: Timeline) -> FrameSource:
        return VideoFile(self.path, region, crop, timeline)

    def content(self) -> tuple[object, ...]:
        return file_digest(self.path), self._stretch_numbers()

    def _held(self, frame: LazyFrame, number: int) -> LazyFrame:
        def picture() -> Frame:
            hold(self.path, number, converted := frame.picture())
            return converted

        return LazyFrame(picture, frame.stamp)

    def _stretch_numbers(self) -> range | None:
        if self.stretch is None:
            return None
        timeline = self._read(read_timeline)
        if self.stretch.in_frames:
            return self.stretch.among(0, timeline.count - 1, self.path)
        return self.stretch.during(timeline.times, self.path)

    def _read(self, reader: Callable[[Path], R]) -> R:
        with _reading_locks.setdefault(self.path, Lock()):  # Its other stretches wait, and decode nothing.
            return cast(R, _read_once(reader, self.path, file_digest(self.path)))


@dataclass(frozen=True, kw_only=True)
class Images(Footage):
    """A folder of frames, or a still."""

    names: Mapping[int, str] = field(default_factory=dict)
    """The files in the folder `path`, by their rising frame numbers. With none, `path` is a still."""

    @cached_property
    def is_continuous(self) -> bool:
        return len(self._files) > 1 and len(set(map(image_size, self._files.values()))) == 1

    def segments(self) -> Sequence[Segment]:
        positions = range(len(self._files))
        return split(len(positions), list(map(KeyFrame, positions, positions)))

    def lazy_frames(self, start: KeyFrame | None = None) -> Generator[LazyFrame]:
        paths = list(self._files.values())
        for position in range(start.number if start else 0, len(paths)):
            yield LazyFrame(partial(read_image, paths[position], self._white), Stamp(position))

    def numbers(self, count: int) -> Sequence[int]:
        return list(self._files)

    def source(self, region: Region, crop: Crop, timeline: Timeline) -> FrameSource:
        names = {number: path.name for number, path in self._files.items()}
        return ImageFiles(self.path if self.names else self.path.parent, names, region, crop)

    def content(self) -> tuple[object, ...]:
        return tuple((number, file_digest(path)) for number, path in self._files.items())

    @cached_property
    def _white(self) -> int | None:
        return shared_white(self._files.values()) if len(self._files) > 1 else None

    @cached_property
    def _files(self) -> dict[int, Path]:
        if not self.names:
            return {0: self.path}
        if self.stretch is None:
            return {number: self.path / name for number, name in self.names.items()}
        numbers = self.stretch.among(min(self.names), max(self.names), self.path)
        files = {number: self.path / name for number, name in self.names.items() if number in numbers}
        if not files:
            raise InputError(f"{self.stretch.where}: {self.path.name} has no frame numbered {self.stretch}")
        return files


@lru_cache(maxsize=4096)
def _read_once(reader: Callable[[Path], object], path: Path, digest: str) -> object:
    """`digest` is the file's, so that a changed one is read again."""
    return memo(reader, path)
