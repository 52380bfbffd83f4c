"""Footage in which the faces have yet to be found: a video, a folder of frames, or a still."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import Lock

from ..cache import memo
from ..cache.files import file_digest
from ..contracts.clip import Frame, FrameSource
from ..contracts.dataset import Crop
from ..contracts.detector import FaceBox
from ..errors import InputError
from .image_file import image_size, read_image, shared_white
from .images import ImageFiles, Region
from .stretch import Stretch
from .video import KeyFrame, Timeline, VideoFile, read_timeline, video_frames

FivePoints = tuple[tuple[float, float], ...]
_timeline_locks: dict[Path, Lock] = {}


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

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Decode every frame, in order."""

    @abstractmethod
    def numbers(self, count: int) -> Sequence[int]:
        """The frames' numbers, once it is known how many there are."""

    @abstractmethod
    def source(self, region: Region, crop: Crop) -> FrameSource:
        """Its frames, cut to this region."""

    @abstractmethod
    def content(self) -> tuple[object, ...]:
        """What tells its frames from any others, whatever their path."""

    @property
    @abstractmethod
    def is_continuous(self) -> bool:
        """Whether a face can be followed from each frame to the next."""

    def __cache_key__(self) -> object:
        return self.content(), self.is_crop, self.box and tuple(self.box), self.landmarks

    def __str__(self) -> str:
        return f"{self.path}@{self.stretch}" if self.stretch else str(self.path)


@dataclass(frozen=True, kw_only=True)
class Video(Footage):
    is_continuous = True

    def frames(self) -> Iterator[Frame]:
        return video_frames(self.path, *self._part())

    def numbers(self, count: int) -> Sequence[int]:
        return self._part()[0] or range(count)

    def source(self, region: Region, crop: Crop) -> FrameSource:
        return VideoFile(self.path, region, crop, self._part()[1])

    def content(self) -> tuple[object, ...]:
        return file_digest(self.path), self._part()[0]

    def _part(self) -> tuple[range | None, KeyFrame | None]:
        """The frames of its stretch, and where decoding may start."""
        if self.stretch is None:
            return None, None
        with _timeline_locks.setdefault(self.path, Lock()):  # Its other stretches wait, and decode nothing.
            timeline = _timeline(self.path, file_digest(self.path))
        if self.stretch.in_frames:
            numbers = self.stretch.among(0, timeline.count - 1, self.path)
        else:
            numbers = self.stretch.during(timeline.times, self.path)
        return numbers, timeline.key_before(numbers.start)


@dataclass(frozen=True, kw_only=True)
class Images(Footage):
    """A folder of frames, or a still."""

    names: Mapping[int, str] = field(default_factory=dict)
    """The files in the folder `path`, by their rising frame numbers. With none, `path` is a still."""

    @property
    def is_continuous(self) -> bool:
        return len(self._files) > 1 and len(set(map(image_size, self._files.values()))) == 1

    def frames(self) -> Iterator[Frame]:
        paths = list(self._files.values())
        white = shared_white(paths) if len(paths) > 1 else None
        return (read_image(path, white) for path in paths)

    def numbers(self, count: int) -> Sequence[int]:
        return list(self._files)

    def source(self, region: Region, crop: Crop) -> FrameSource:
        names = {number: path.name for number, path in self._files.items()}
        return ImageFiles(self.path if self.names else self.path.parent, names, region, crop)

    def content(self) -> tuple[object, ...]:
        return tuple((number, file_digest(path)) for number, path in self._files.items())

    @property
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
def _timeline(path: Path, digest: str) -> Timeline:
    """`digest` is the file's, so that a changed one is read again."""
    return memo(read_timeline, path)
