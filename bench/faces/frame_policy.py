"""Which of a clip's frames are used."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..contracts.clip import Clip
from ..errors import InputError

_LONGEST_INTERVAL = 8
"""Over more frames, a tracker loses a face that moves."""


@dataclass(frozen=True)
class FramePolicy:
    """Which of a clip's frames are used: `all`, `spread:N`, `first:N` or `best:N`."""

    kind: str
    count: int
    is_default: bool = False
    """For `auto`, which is all frames unless the protocol has a policy of its own."""

    @classmethod
    def parse(cls, text: str) -> FramePolicy:
        if text in ("all", "auto"):
            return cls("all", 0, is_default=text == "auto")
        match = re.fullmatch(r"(spread|first|best):([1-9][0-9]{0,8})", str(text))
        if not match:
            raise InputError(
                f"dataset.frame_policy={text}: must be all, spread:N (N frames, evenly spread), "
                "first:N or best:N (by quality=NAME), with N of 1 or more"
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

    def choose(self, numbers: Sequence[int], searched: Sequence[int] | None = None) -> Sequence[int]:
        """The positions of the frames to keep. Those that the detector `searched` go before others.

        `best` keeps them all for now, since it chooses once their crops can be measured.
        """
        if self.kind == "best":
            return range(len(numbers))
        if self.kind != "spread" or len(numbers) <= self.count:
            return range(self.count_of(len(numbers)))
        among = searched if searched and len(searched) >= self.count else numbers
        # The middle frame of each of `count` equal stretches.
        chosen = (among[(2 * i + 1) * len(among) // (2 * self.count)] for i in range(self.count))
        return [bisect_left(numbers, number) for number in chosen]

    def best(self, qualities: NDArray[np.float64]) -> list[int]:
        """The rising positions of the frames that `best` keeps. Of equal ones, the earlier goes first."""
        return sorted(np.argsort(-qualities, kind="stable")[: self.count].tolist())

    def apply(self, clip: Clip, searched: Sequence[int] | None = None) -> Clip:
        positions = self.choose(clip.numbers, searched)
        return clip if len(positions) == len(clip) else clip.select(positions)

    def __str__(self) -> str:
        return "all" if self.kind == "all" else f"{self.kind}:{self.count}"
