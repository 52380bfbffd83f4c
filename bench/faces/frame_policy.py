"""Which of a clip's frames are used."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from ..contracts.clip import Clip
from ..errors import InputError

_LONGEST_INTERVAL = 8
"""Over more frames, a tracker loses a face that moves."""


@dataclass(frozen=True)
class FramePolicy:
    """Which of a clip's frames are used: `all`, `spread:N` or `first:N`."""

    kind: str
    count: int

    @classmethod
    def parse(cls, text: str) -> FramePolicy:
        if text == "all":
            return cls("all", 0)
        match = re.fullmatch(r"(spread|first):([1-9][0-9]{0,8})", str(text))
        if not match:
            raise InputError(
                f"dataset.frame_policy={text}: must be all, spread:N (N frames, evenly spread) "
                "or first:N, with N of 1 or more"
            )
        return cls(match[1], int(match[2]))

    def count_of(self, frames: int) -> int:
        """How many it keeps of so many."""
        return frames if self.kind == "all" else min(frames, self.count)

    def search_interval(self, frames: int) -> int:
        """Every how many of so many frames the detector must look, to leave twice as many as are kept."""
        every = 1
        while self.kind == "spread" and every < _LONGEST_INTERVAL and frames // (2 * every) >= 2 * self.count:
            every *= 2
        return every

    def apply(self, clip: Clip, searched: Sequence[int] | None = None) -> Clip:
        """`searched` are the numbers of the frames that the detector looked at, which go before others."""
        if self.count_of(len(clip)) == len(clip):
            return clip
        if self.kind == "first":
            return clip.select(range(self.count))
        numbers = searched if searched and len(searched) >= self.count else clip.numbers
        # The middle frame of each of `count` equal stretches.
        chosen = (numbers[(2 * i + 1) * len(numbers) // (2 * self.count)] for i in range(self.count))
        return clip.select(bisect_left(clip.numbers, number) for number in chosen)

    def __str__(self) -> str:
        return "all" if self.kind == "all" else f"{self.kind}:{self.count}"
