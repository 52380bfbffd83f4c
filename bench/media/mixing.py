"""`probe.share`: a clip with some frames from its degraded footage, and the others from the clean one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, TypeVar

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..contracts.clip import Clip, Details, Frame, FrameSource, Original, whole_of
from ..contracts.sources import Wrapper

T = TypeVar("T")


def frames_to_degrade(numbers: Sequence[int], share: float, rng: Random) -> frozenset[int]:
    """That share of the frames, which a larger share would include.

    The count is rounded up or down by chance, so that of many stills that share is degraded.
    """
    count = int(share * len(numbers) + rng.random())
    return frozenset(sorted(numbers, key=lambda _: rng.random())[:count])


def mixed(clean: Clip | None, degraded: Clip | None, chosen: frozenset[int]) -> Clip | None:
    """The `chosen` frames of one clip and the other frames of the other, as far as they show the face."""

    def kept(view: Callable[[Clip], Clip]) -> list[int]:
        numbers = {number for number in view(clean).numbers if number not in chosen} if clean else set()
        return sorted(numbers | (chosen & set(view(degraded).numbers) if degraded else set()))

    # A data set may have made its own choice of frames, which stays.
    every, selected = kept(whole_of), kept(lambda clip: clip)
    if not selected:
        return None
    sources = [clip._source for clip in (clean, degraded) if clip]
    whole = Clip(_Mixed(sources[0], sources[-1], chosen), every)
    return whole if selected == every else whole.select(np.searchsorted(every, selected))


@dataclass(frozen=True, eq=False)
class _Mixed(Wrapper):
    degraded: FrameSource
    chosen: frozenset[int]

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return self._merged(numbers, lambda source, own: source.read(own))

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        return self._merged(numbers, lambda source, own: source.originals(own))

    def cut(self, picture: Frame, number: int) -> Frame:
        return (self.degraded if number in self.chosen else self.inner).cut(picture, number)

    def details(self, numbers: Sequence[int]) -> Details:
        frames = self._merged(numbers, lambda source, own: zip(*source.details(own), strict=True))
        confidences, media = map(np.array, zip(*frames, strict=True))
        return confidences, media

    def recorded(self, name: str, numbers: Sequence[int]) -> NDArray[np.float64] | None:
        parts: dict[bool, Any] = {
            is_degraded: source.recorded(name, own)
            for is_degraded, (source, own) in self._parts(numbers).items()
        }
        if any(values is None for values in parts.values()):
            return None
        rows = {is_degraded: iter(values) for is_degraded, values in parts.items()}
        return np.array([next(rows[number in self.chosen]) for number in numbers])

    def digest(self, numbers: Sequence[int]) -> str:
        parts = [source.digest(own) for source, own in self._parts(numbers).values()]
        pattern = [number in self.chosen for number in numbers]
        return xxhash.xxh3_128_hexdigest(f"{parts} {pattern}".encode())

    def code(self) -> object:
        return self.inner.code(), self.degraded.code(), _Mixed

    def _parts(self, numbers: Sequence[int]) -> dict[bool, tuple[FrameSource, list[int]]]:
        """By whether it is the degraded one: each source that has some of these frames, with those."""
        parts = {False: (self.inner, list[int]()), True: (self.degraded, list[int]())}
        for number in numbers:
            parts[number in self.chosen][1].append(number)
        return {is_degraded: part for is_degraded, part in parts.items() if part[1]}

    def _merged(
        self, numbers: Sequence[int], each: Callable[[FrameSource, list[int]], Iterator[T]]
    ) -> Iterator[T]:
        streams = {is_degraded: each(*part) for is_degraded, part in self._parts(numbers).items()}
        return (next(streams[number in self.chosen]) for number in numbers)
