"""A clip in a video file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from ..cache.files import file_digest
from ..contracts.clip import Frame, FrameSource, Original
from ..contracts.dataset import Crop
from ..pickling import without_cached
from .at_hand import pictures_at_hand
from .images import Region, crop_digest, cut, original
from .timeline import Timeline
from .video import video_frames


class VideoFile(FrameSource):
    """Frames are numbered from 0, in the order in which they play."""

    def __init__(self, path: Path, region: Region, crop: Crop, timeline: Timeline) -> None:
        self.path, self._region, self._crop, self._timeline = path, region, crop, timeline

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return map(self.cut, self.pictures(numbers), numbers)

    def cut(self, picture: Frame, number: int) -> Frame:
        return cut(picture, self._region.locate(number, *picture.shape[:2]), self._crop, self.path)

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        pictures = zip(self.pictures(numbers), numbers, strict=True)
        return (original(picture, self._region, number) for picture, number in pictures)

    def pictures(self, numbers: Sequence[int]) -> Iterator[Frame]:
        """The whole frames."""
        if held := pictures_at_hand(self.path, numbers):
            return (picture.copy() for picture in held)
        return video_frames(self.path, numbers, self._timeline)

    def restarts(self) -> Sequence[int]:
        return self._timeline.segment_starts

    def digest(self, numbers: Sequence[int]) -> str:
        parts = (f"{number} {self._region.describe(number)}" for number in numbers)
        return crop_digest(self._crop, parts) + self._content

    @cached_property
    def _content(self) -> str:
        return file_digest(self.path)

    __getstate__ = without_cached
