"""Running a network over the frames of clips, in batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..parallel import map_clips, map_threads
from ..progress import count_frames, counting_frames
from .clip import Clip, Frame, pieces


@dataclass(frozen=True)
class Extractor:
    """The first half of an `EmbeddingMethod`: from frames to vectors. An `Aggregator` is the second."""

    embed: Callable[[NDArray[np.uint8]], Any]
    name: str
    """What messages call `embed`."""
    mirror: bool
    batch_size: int
    thread_safe: bool

    def vectors(self, clips: Sequence[Clip]) -> list[NDArray[Any]]:
        """frames × views × d for each clip."""
        split = [pieces(clip) for clip in clips]
        groups = list(self._groups([piece for parts in split for piece in parts]))
        with counting_frames("embedding", sum(map(len, clips))):
            embedded = list(chain(*map_clips(self._embed_group, groups, threads=self.thread_safe)))
        self.check_widths(embedded)
        rows = iter(embedded)
        return [np.concatenate(list(islice(rows, len(parts)))) for parts in split]

    def check_widths(self, arrays: Sequence[NDArray[Any]]) -> None:
        if len(widths := {array.shape[-1] for array in arrays}) > 1:
            raise InputError(
                f"{self.name} returned rows of {min(widths)} and of {max(widths)} numbers. "
                "Every row must have one length, whatever the batch."
            )

    @property
    def _view_count(self) -> int:
        return 2 if self.mirror else 1

    def _groups(self, clips: Sequence[Clip]) -> Iterator[list[Clip]]:
        """Runs of clips that fill a batch together, so that stills are not embedded one by one."""
        group, frames = list[Clip](), 0
        for clip in clips:
            group.append(clip)
            frames += len(clip)
            if frames * self._view_count >= self.batch_size:
                yield group
                group, frames = [], 0
        if group:
            yield group

    def _views(self, clips: Sequence[Clip]) -> Iterator[Frame]:
        for clip in clips:
            for frame in clip.frames():
                yield frame
                if self.mirror:
                    yield frame[:, ::-1]

    def _embed_group(self, clips: Sequence[Clip]) -> list[NDArray[Any]]:
        """While one core reads the next batch, others embed."""
        views = self._views(clips)
        waiting = iter(lambda: list(islice(views, self.batch_size)), [])
        batches = map_threads(self._embed, waiting) if self.thread_safe else list(map(self._embed, waiting))
        self.check_widths(batches)
        rows = np.concatenate(batches).reshape(-1, self._view_count, batches[0].shape[1])
        return np.split(rows, np.cumsum([len(clip) for clip in clips[:-1]], dtype=np.intp))

    def _embed(self, batch: Sequence[Frame]) -> NDArray[Any]:
        rows = checked_numbers(self.embed(np.stack(batch)), self.name, (len(batch),))
        count_frames(len(batch) / self._view_count)
        return rows


def checked_numbers(answer: Any, name: str, rows: tuple[int, ...]) -> NDArray[Any]:
    """The answer as an array, if it has the shape (*rows, d) and finite values."""
    wanted = (
        f"It must return ({rows[0]}, d): one row for each frame." if rows else "It must return one vector."
    )
    try:
        values = np.asarray(answer)
        if values.dtype.kind not in "fiub":
            raise TypeError(f"its values are of type {values.dtype}")
    except (TypeError, ValueError, RuntimeError) as error:
        detail = "its parts differ in shape" if isinstance(error, ValueError) else str(error).rstrip(".")
        raise InputError(
            f"{name} returned a {type(answer).__name__} that is not an array of numbers: {detail}. {wanted}"
        ) from None
    if values.shape[:-1] != rows or not values.ndim or not values.size:
        raise InputError(
            f"{name} returned shape {values.shape}{f' for {rows[0]} frames' if rows else ''}. {wanted}"
        )
    if not np.isfinite(values).all():
        raise InputError(
            f"{name} returned NaN or infinity. Every value must be finite: look for a division by zero, "
            "or a logarithm of 0."
        )
    return values
