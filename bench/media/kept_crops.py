"""Keeping the crops of videos at hand, since reading a frame again means decoding those before it too."""

from __future__ import annotations

import threading
from bisect import bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import xxhash

from ..cache import memo
from ..contracts.clip import Clip, Frame
from ..contracts.dataset import Crop
from ..contracts.sources import Wrapper, sources_behind
from ..parallel import thread_count
from .at_hand import hold, holding_pictures, pictures_at_hand
from .video_file import VideoFile

_MOST_BYTES = 256 * 2**20
_LARGEST_PIECE = 64 * 2**20
Crops = Mapping[tuple[int, int], Frame]
"""By a clip's place in its group, and a frame's number."""


@dataclass(frozen=True, eq=False)
class _Group:
    """Clips of one video. A piece is their frames from one of its restarts to the next."""

    clips: Sequence[Clip]
    video: VideoFile
    crop_bytes: int

    @cached_property
    def key(self) -> str:
        return xxhash.xxh3_128_hexdigest("".join(clip.key for clip in self.clips).encode())

    @cached_property
    def pieces(self) -> Mapping[int, list[tuple[int, int]]]:
        """Each piece's frames, as their numbers and their clips' places, in the order of the video."""
        found = defaultdict(list)
        for place, clip in enumerate(self.clips):
            for number in clip.numbers:
                found[self.piece_of(number)].append((number, place))
        return {piece: sorted(frames) for piece, frames in found.items()}

    def piece_of(self, number: int) -> int:
        return bisect_right(self.video.restarts(), number)

    def size(self, piece: int) -> int:
        return self.crop_bytes * len(self.pieces.get(piece, ()))

    def numbers(self, piece: int) -> list[int]:
        return list(dict.fromkeys(number for number, _ in self.pieces.get(piece, ())))

    def cut(self, piece: int) -> Crops:
        """In one pass through the video."""
        crops, frames = {}, groupby(self.pieces[piece], lambda frame: frame[0])
        numbers = self.numbers(piece)
        pictures = pictures_at_hand(self.video.path, numbers) or self.video.pictures(numbers)
        for picture, (number, shown) in zip(pictures, frames, strict=True):
            with holding_pictures(picture.nbytes):
                hold(self.video.path, number, picture)
                for _, place in shown:
                    crops[place, number] = next(self.clips[place]._source.read([number])).copy()
        return crops


class KeptCrops:
    """One run's most recently read crops, in memory. A worker starts with none."""

    def __init__(self, most_bytes: int = _MOST_BYTES, fewest_pieces: int = 1) -> None:
        self._most_bytes, self._fewest_pieces, self._bytes = most_bytes, fewest_pieces, 0
        self._pieces: OrderedDict[tuple[str, int], Crops] = OrderedDict()
        self._cutting: dict[tuple[str, int], threading.Lock] = {}
        self._was_cut: set[tuple[str, int]] = set()
        self._lock = threading.Lock()

    @classmethod
    def streaming(cls) -> KeptCrops:
        """For the tracks of long videos. They are read in the order of time, so hours need no more."""
        return cls(16 * 2**20 * thread_count(), 3 * thread_count())

    def keeping(self, clips: Sequence[Clip], crop: Crop) -> list[Clip]:
        """The same clips, which are of one video. The first reading of a frame cuts its whole piece.

        Frames that are still at hand from the search for faces are cut at once, while there is room.
        """
        if not clips or (video := _video_behind(clips[0])) is None:
            return list(clips)
        group = _Group(clips, video, 3 * crop.height * crop.width)
        has_room = self._bytes + group.size(0) <= self._most_bytes
        if has_room and pictures_at_hand(video.path, group.numbers(0)):
            self.crops(group, 0, cuts=True)
        return [clip.over(_Kept(clip._source, self, group, place)) for place, clip in enumerate(clips)]

    def crops(self, group: _Group, piece: int, cuts: bool) -> Crops:
        """There are none if they are too many, or have had to make room for others."""
        key = group.key, piece
        with self._cutting.setdefault(key, threading.Lock()):
            with self._lock:
                if key in self._pieces:
                    self._pieces.move_to_end(key)
                    return self._pieces[key]
            # A lone clip reads what it wants at less cost, whereas several would each decode the piece.
            is_done = key in self._was_cut and len(group.clips) == 1
            if not cuts or is_done or not 0 < group.size(piece) <= _LARGEST_PIECE:
                return {}
            crops = group.cut(piece)
            with self._lock:
                self._was_cut.add(key)
                self._pieces[key] = crops
                self._bytes += sum(crop.nbytes for crop in crops.values())
                while self._bytes > self._most_bytes and len(self._pieces) > self._fewest_pieces:
                    self._bytes -= sum(crop.nbytes for crop in self._pieces.popitem(last=False)[1].values())
            return crops

    def __reduce__(self) -> tuple[type, tuple[int, int]]:
        return KeptCrops, (self._most_bytes, self._fewest_pieces)


@dataclass(frozen=True, eq=False)
class _Kept(Wrapper):
    kept: KeptCrops
    group: _Group
    place: int
    cuts: bool = True

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        for piece, in_piece in groupby(numbers, self.group.piece_of):
            wanted, crops = list(in_piece), self.kept.crops(self.group, piece, self.cuts)
            if all((self.place, number) in crops for number in wanted):
                yield from (crops[self.place, number].copy() for number in wanted)
            else:
                yield from self.inner.read(wanted)


def cached(clip: Clip) -> Clip:
    """For a clip of a few frames: the same, with a video's crops from the cache. No other frames are cut."""
    if not _video_behind(clip):
        return clip
    if isinstance(clip._source, _Kept):
        clip = clip.over(replace(clip._source, cuts=False))
    return clip.over(_Given(clip._source, dict(zip(clip.numbers, memo(_crops, clip), strict=True))))


@dataclass(frozen=True, eq=False)
class _Given(Wrapper):
    crops: Mapping[int, Frame]

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return (self.crops[number].copy() for number in numbers)


def _crops(clip: Clip) -> list[Frame]:
    return list(clip.frames())


def _video_behind(clip: Clip) -> VideoFile | None:
    return next((source for source in sources_behind(clip) if isinstance(source, VideoFile)), None)
