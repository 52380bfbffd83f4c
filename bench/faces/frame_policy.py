"""Which of a clip's frames are used."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..contracts.clip import Clip
from ..errors import InputError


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

    def apply(self, clip: Clip) -> Clip:
        if self.count_of(len(clip)) == len(clip):
            return clip
        if self.kind == "first":
            return clip.select(range(self.count))
        # The middle frame of each of `count` equal stretches.
        return clip.select((2 * i + 1) * len(clip) // (2 * self.count) for i in range(self.count))

    def __str__(self) -> str:
        return "all" if self.kind == "all" else f"{self.kind}:{self.count}"
