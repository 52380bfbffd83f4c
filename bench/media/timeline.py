"""When a video's frames play, and where decoding can start."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BARE_STREAMS = ("h264", "hevc", "m4v", "mpegvideo")
NO_TICK = np.iinfo(np.int64).min


class Stamp(NamedTuple):
    """What the decoder says of a frame."""

    tick: int
    """Its time, in the stream's own unit, or `NO_TICK`."""
    duration: int = 0
    is_key: bool = False
    is_interlaced: bool = False


class KeyFrame(NamedTuple):
    """A frame from which decoding can start."""

    number: int
    tick: int


@dataclass(frozen=True, eq=False)
class Timeline:
    count: int
    times: NDArray[np.float64] | None = None
    """Each frame's seconds after the first, and then the video's length; `None` if the file does not say."""
    key_frames: NDArray[np.int64] | None = None
    """A `KeyFrame` in each row."""
    is_interlaced: bool = False
    segment_starts: Sequence[int] = ()
    """The frames at which it was split, to be searched on several cores."""

    @classmethod
    def of(cls, stamps: NDArray[np.int64], kind: str, tick_seconds: float) -> Timeline:
        """From a `Stamp` in each row. `kind` is FFmpeg's name for the container."""
        given, durations, is_key, is_interlaced = stamps.T
        ticks = np.sort(given) if kind == "avi" else given  # AVI stamps its frames in the order of decoding.
        # FFmpeg makes up a rate for a bare stream.
        if kind in BARE_STREAMS or (given == NO_TICK).any() or (np.diff(ticks) <= 0).any():
            return cls(len(stamps))
        last = durations[-1] or (ticks[-1] - ticks[0]) // max(len(ticks) - 1, 1)
        times = (np.append(ticks, ticks[-1] + max(last, 1)) - ticks[0]) * tick_seconds
        keys = np.column_stack([np.flatnonzero(is_key), ticks[is_key > 0]])
        return cls(len(stamps), times, keys if (ticks == given).all() else None, bool(is_interlaced.any()))

    def key_before(self, number: int) -> KeyFrame | None:
        """Where to start for this frame; `None` for the beginning."""
        if self.key_frames is None:
            return None
        # Deinterlacing looks at the frame before.
        at = self.key_frames[:, 0].searchsorted(number, "left" if self.is_interlaced else "right")
        return KeyFrame(*self.key_frames[at - 1].tolist()) if at and self.key_frames[at - 1, 0] else None
