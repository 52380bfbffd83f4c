"""Drawn faces, so that everything runs with no data set on disk."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Annotated

import numpy as np
import xxhash
from numpy.typing import NDArray
from pydantic import Field

from bench import Clip, Crop, Frame, FrameSource, InputError, MediaDataset, Sample, register
from bench.contracts.clip import MemorySource, Original
from bench.media.images import crop_digest

from . import settings
from .drawing import Take

# Every fold reads the clips again, so a set up to this size is drawn only once.
_KEPT_BYTES = 64 * 2**20
_MOST_CLIPS, _MOST_FRAMES = 1_000_000, 20_000_000
_FRAME_RATE = 25


@register("synthetic")
class Synthetic(MediaDataset):
    """Seeded, drawn face-like videos, for trying things out. Results on them say nothing of real faces.

    Args:
        people: The number of people.
        clips: Clips of each person, shared out among their scenes.
        scenes: Scenes of each person. Light, background, hair, blur and mean pose change between scenes.
        frames: Frames in each clip.
        margin: The crop's side over the face box's.
        size: The crop's side in pixels.
        variation: Scales all that varies within a person: 0 is trivial, and 2 is the hardest.
        seed: Chooses the people. The run's own seed leaves them as they are.
        frame_policy: `all`, `spread:N` (N frames, evenly spread), `first:N`, or `best:N` (by
            `quality=NAME`).
    """

    synthetic = has_landmarks = True

    def __init__(
        self,
        people: Annotated[int, Field(ge=1, le=20_000)] = 60,
        clips: Annotated[int, Field(ge=1, le=500)] = 6,
        scenes: Annotated[int, Field(ge=1, le=500)] = 3,
        frames: Annotated[int, Field(ge=1, le=100_000)] = 6,
        margin: settings.Margin = 1.32,
        size: settings.Size = 64,
        variation: Annotated[float, Field(ge=0, le=2)] = 1.0,
        seed: Annotated[int, Field(ge=0, le=2**32 - 1)] = 0,
        frame_policy: str = "all",
    ) -> None:
        self.people = int(people)
        self.clips = int(clips)
        self.scenes = int(scenes)
        self.frames = int(frames)
        count = self.people * self.clips
        if count > _MOST_CLIPS or count * self.frames > _MOST_FRAMES:
            raise InputError(
                f"dataset.people × dataset.clips × dataset.frames gives {count:,} clips and "
                f"{count * self.frames:,} frames, over the limit of {_MOST_CLIPS:,} or {_MOST_FRAMES:,}"
            )
        self.variation = float(variation)
        self.seed = int(seed)
        self._crop = settings.square_crop(margin, size)
        self._margin = float(margin)
        super().__init__(frame_policy)

    @property
    def crop(self) -> Crop:
        return self._crop

    def samples(self) -> Sequence[Sample]:
        return list(self._samples)

    def media(self, sample: Sample) -> Clip:
        take = self._takes[sample]
        if len(self._takes) * self.frames * self._crop.height * self._crop.width * 3 > _KEPT_BYTES:
            return Clip(_Drawn(take, self._crop, self._margin), range(self.frames))
        settings = self._crop, self._margin, self.frames, self.seed, self.variation, self.clips, self.scenes
        kept = _kept(*settings)
        if take not in kept:
            kept[take] = Clip(_Kept(take, self._crop, self._margin, self.frames), range(self.frames))
        return kept[take]

    def origin(self, sample: Sample) -> str:
        return f"{self._takes[sample]} {self.frames}"

    def conditions(self) -> dict[str, str]:
        return {"frame_policy": str(self.policy)}

    @cached_property
    def _scenes(self) -> list[int]:
        """Of each of a person's clips."""
        return [clip * min(self.scenes, self.clips) // self.clips for clip in range(self.clips)]

    @cached_property
    def _samples(self) -> list[Sample]:
        # Another seed gives other people, who must not pass for these by name.
        names = [f"synthetic_s{self.seed}_p{person:03}" for person in range(self.people)]
        ends = [(f"/{clip}", f"/scene{scene}") for clip, scene in enumerate(self._scenes)]
        return [Sample(name + clip, name, name + scene) for name in names for clip, scene in ends]

    @cached_property
    def _takes(self) -> dict[Sample, Take]:
        takes = (
            Take(self.seed, person, scene, clip, self.variation)
            for person in range(self.people)
            for clip, scene in enumerate(self._scenes)
        )
        return dict(zip(self._samples, takes, strict=True))


@lru_cache(maxsize=1)
def _kept(*settings: object) -> dict[Take, Clip]:
    """The clips that were drawn with the latest settings, which a sweep's next cell often has too."""
    return {}


class _Drawn(FrameSource):
    def __init__(self, take: Take, crop: Crop, margin: float) -> None:
        self._take, self._crop, self._margin = take, crop, margin

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return (self._take.frame(n, self._crop.height, self._crop.width, self._margin) for n in numbers)

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        shape = (self._crop.height, self._crop.width, self._margin)
        for number, frame in zip(numbers, self.read(numbers), strict=True):
            landmarks = self._take.landmarks(number, *shape)
            yield Original.of(frame)._replace(landmarks=landmarks, width=self._crop.width / self._margin)

    def recorded(self, name: str, numbers: Sequence[int]) -> NDArray[np.float64] | None:
        return np.divide(numbers, _FRAME_RATE) if name == "times" else None

    def digest(self, numbers: Sequence[int]) -> str:
        return crop_digest(self._crop, (xxhash.xxh3_128_hexdigest(f.tobytes()) for f in self.read(numbers)))


class _Kept(MemorySource, _Drawn):
    """Drawn once, and then read from memory."""

    def __init__(self, take: Take, crop: Crop, margin: float, count: int) -> None:
        _Drawn.__init__(self, take, crop, margin)
        MemorySource.__init__(self, dict(enumerate(_Drawn.read(self, range(count)))))
