"""Footage that is drawn as it is asked for, and stands in for a file."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import Crop, Frame, FrameSource
from bench.contracts.clip import Original
from bench.media.footage import Footage
from bench.media.images import Region, crop_digest, cut, original
from bench.media.segments import Segment, split
from bench.media.timeline import KeyFrame, Stamp, Timeline
from bench.media.video import LazyFrame

from .drawn_street import FRAME_RATE, Sitting, Street

_KEY_INTERVAL = 100


@dataclass(frozen=True, kw_only=True)
class Drawn(Footage):
    """Its `path` is only a name."""

    film: Street | Sitting

    @property
    def is_continuous(self) -> bool:
        return self.film.count > 1

    def segments(self) -> Sequence[Segment]:
        keys = range(0, self.film.count, _KEY_INTERVAL)
        return split(self.film.count, list(map(KeyFrame, keys, keys)))

    def lazy_frames(self, start: KeyFrame | None = None) -> Generator[LazyFrame]:
        for number in range(start.number if start else 0, self.film.count):
            yield LazyFrame(partial(self.film.picture, number), Stamp(number))

    def usual_rate(self) -> float:
        return FRAME_RATE

    def timeline(self, stamps: Sequence[NDArray[np.int64]]) -> Timeline:
        count, starts = self.film.count, list(accumulate(map(len, stamps[:-1])))
        return Timeline(count, np.arange(count + 1) / FRAME_RATE, segment_starts=starts)

    def numbers(self, count: int) -> Sequence[int]:
        return range(self.film.count)

    def source(self, region: Region, crop: Crop, timeline: Timeline) -> FrameSource:
        return _Cut(self, region, crop, timeline.segment_starts)

    def content(self) -> tuple[object, ...]:
        return (repr(self.film),)

    def save(self, path: Path) -> None:
        """As an image if it is one frame, and else as a video."""
        import av  # slow to import
        from PIL import Image

        path.parent.mkdir(parents=True, exist_ok=True)
        first = self.film.picture(0)
        if not self.is_continuous:
            Image.fromarray(first).save(path)
            return
        with av.open(f"file:{path}", "w") as container:
            stream = container.add_stream("mpeg4", FRAME_RATE, options={"qmin": "2", "qmax": "2"})
            stream.height, stream.width = first.shape[:2]
            stream.codec_context.thread_count = 1  # so that every machine writes the same file
            for picture in self.frames():
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            container.mux(stream.encode())


@dataclass(frozen=True, eq=False)
class _Cut(FrameSource):
    footage: Drawn
    region: Region
    crop: Crop
    segment_starts: Sequence[int]

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return map(self.cut, self.pictures(numbers), numbers)

    def cut(self, picture: Frame, number: int) -> Frame:
        return cut(picture, self.region.locate(number, *picture.shape[:2]), self.crop, self.footage.path)

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        return (original(self.footage.film.picture(number), self.region, number) for number in numbers)

    def pictures(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return map(self.footage.film.picture, numbers)

    def restarts(self) -> Sequence[int]:
        return self.segment_starts

    def digest(self, numbers: Sequence[int]) -> str:
        parts = (f"{number} {self.region.describe(number)}" for number in numbers)
        return crop_digest(self.crop, chain([repr(self.footage.film)], parts))
