"""A stretch of a video or of a folder of frames, and the frames that it holds."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

_ROUNDING = 1.0
"""By how many seconds an end may lie past the video's, since people round it up."""
_TICK = 1e-6


@dataclass(frozen=True)
class Stretch:
    """Seconds from the first frame, without the end; or frame numbers, with it. `None` is the clip's own."""

    start: float | None
    end: float | None
    in_frames: bool = False
    where: str = field(default="", compare=False, repr=False)
    """The file and line that give it."""

    def __str__(self) -> str:
        start, end = ("" if value is None else f"{value:.15g}" for value in (self.start, self.end))
        return f"{start}-{end}" if self.in_frames else f"{start}-{end}s"

    @property
    def bounds(self) -> tuple[float, float]:
        """Its start, and the first moment or frame after it."""
        end = math.inf if self.end is None else self.end
        return self.start or 0, end + 1 if self.in_frames else end

    def among(self, first: int, last: int, path: Path) -> range:
        """The numbers of its frames, in a clip whose own are numbered from `first` to `last`."""
        start, end = first if self.start is None else self.start, last if self.end is None else self.end
        if not first <= start <= end <= last:
            raise InputError(
                f"{self.where}: start_frame and end_frame ({self}) do not fit {path.name}, whose frames are "
                f"numbered {first} to {last}. Both ends are included"
            )
        return range(int(start), int(end) + 1)

    def during(self, times: NDArray[np.float64] | None, path: Path) -> range:
        """The numbers of its frames, given each frame's time and then the video's length."""
        if times is None:
            raise InputError(
                f"{self.where}: start and end are seconds, but the frames of {path.name} have no time "
                "stamps that increase from frame to frame. Give start_frame and end_frame instead"
            )
        start, end = self.bounds
        if start >= times[-1] or (self.end is not None and end > times[-1] + _ROUNDING):
            raise InputError(
                f"{self.where}: start and end ({self}) do not fit {path.name}, which lasts {times[-1]:.2f} "
                "s. They are seconds; frame numbers go under start_frame and end_frame"
            )
        numbers = range(*times[:-1].searchsorted([start - _TICK, end - _TICK]))
        if not numbers:
            raise InputError(f"{self.where}: {path.name} has no frame between start and end ({self})")
        return numbers
