"""Keeping the crops of videos at hand, since each reading of a video decodes it from its start."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..cache import memo
from ..contracts.clip import Clip, Frame
from ..contracts.dataset import Crop
from ..contracts.sources import Wrapper, sources_behind
from .video import VideoFile

_MOST_BYTES = 256 * 2**20
_FEW = 32
"""How many frames that the frame policy left out may be kept too, as for a rehearsal."""


class KeptCrops:
    """One run's most recently read clips, in memory. A worker starts with none."""

    def __init__(self) -> None:
        self._clips: OrderedDict[str, dict[int, Frame]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def keeping(self, clip: Clip, crop: Crop) -> Clip:
        """The same clip. The first reading of any of its frames cuts them all, unless they are too many."""
        if not _is_video(clip) or 3 * crop.height * crop.width * len(clip) > _MOST_BYTES / 4:
            return clip
        return clip.over(_Kept(clip._source, self, clip))

    def crops(self, clip: Clip, wanted: Sequence[int]) -> Mapping[int, Frame]:
        with self._lock:
            if clip.key in self._clips:
                self._clips.move_to_end(clip.key)
                return self._clips[clip.key]
        numbers = sorted({*clip.numbers, *wanted})
        crops = dict(zip(numbers, (crop.copy() for crop in clip._source.read(numbers)), strict=True))
        with self._lock:
            if self._clips.setdefault(clip.key, crops) is crops:
                self._bytes += sum(crop.nbytes for crop in crops.values())
            while self._bytes > _MOST_BYTES:
                self._bytes -= sum(crop.nbytes for crop in self._clips.popitem(last=False)[1].values())
        return crops

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return KeptCrops, ()


@dataclass(frozen=True, eq=False)
class _Kept(Wrapper):
    kept: KeptCrops
    clip: Clip

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        if len(numbers) <= len(self.clip) + _FEW:
            crops = self.kept.crops(self.clip, numbers)
            if all(number in crops for number in numbers):
                return (crops[number].copy() for number in numbers)
        return self.inner.read(numbers)


def cached(clip: Clip) -> Clip:
    """For a clip of a few frames: the same, with a video's crops from the cache."""
    if not _is_video(clip):
        return clip
    return clip.over(_Given(clip._source, dict(zip(clip.numbers, memo(_crops, clip), strict=True))))


@dataclass(frozen=True, eq=False)
class _Given(Wrapper):
    crops: Mapping[int, Frame]

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return (self.crops[number].copy() for number in numbers)


def _crops(clip: Clip) -> list[Frame]:
    return list(clip.frames())


def _is_video(clip: Clip) -> bool:
    return any(isinstance(source, VideoFile) for source in sources_behind(clip))
