"""A base class for the commonest kind of method: one vector per frame."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..cache import memo_rows
from ..errors import InputError
from ..parallel import map_clips
from .aggregator import Aggregator, Doubles, Features, plain_mean, unit
from .clip import Clip, details, row_keys
from .method import FrameTemplates, Method, TrainingSet
from .settings import check_arguments
from .sources import is_stored, stored_vectors

Vector = NDArray[np.float32]


class EmbeddingMethod(Method[Vector]):
    """Write `embed`, and get batching, mirroring, pooling, cosine scoring and caching.

    Load a model in a `functools.cached_property`: its value is neither copied, hashed nor sent to workers.

    Args:
        mirror: whether each frame's mirror image counts as another frame.
        batch_size: the most frames in one call of `embed`.
    """

    euclidean: bool = False
    """Set this for a network that was trained on distances: its vectors keep their lengths, and the score is
    minus their distance."""
    mirror: bool = True
    batch_size: int = 64
    aggregator: Aggregator | None = None
    """The runner sets this from `aggregate=`. With none, frames are averaged."""

    def __init__(self, mirror: bool = mirror, batch_size: Annotated[int, Field(ge=1)] = batch_size) -> None:
        check_arguments(EmbeddingMethod, {"batch_size": batch_size})
        self.mirror, self.batch_size = mirror, batch_size

    @abstractmethod
    def embed(self, frames: NDArray[np.uint8]) -> Any:
        """From n × height × width × 3 RGB crops to n × d numbers. Each row must depend on its frame alone."""

    def features(self, clips: Sequence[Clip]) -> list[Features]:
        """Each clip's vectors. The network runs only on frames that the cache has not seen it embed."""
        return list(self._features(clips))

    def frame_vectors(self, clips: Sequence[Clip]) -> list[Any]:
        """views × d for each frame of each clip."""
        groups = map_clips(self._embed_group, list(self._groups(clips)), threads=self.thread_safe)
        return [rows for group in groups for rows in group]

    def with_aggregator(self, aggregator: Aggregator | None) -> "EmbeddingMethod":
        """A copy that pools with this aggregator."""
        method = copy.copy(self)
        vars(method).pop("aggregator", None)
        if aggregator is not None:
            method.aggregator = aggregator
        return method

    @property
    def learns(self) -> bool:
        return super().learns or (self.aggregator is not None and self.aggregator.learns)

    def fit_all(self, train: TrainingSet) -> None:
        super().fit_all(train)
        if self.aggregator is not None:
            self.aggregator.fit(train, self.features)

    def encode(self, clips: Sequence[Clip]) -> Vector:
        """The frames' vectors, pooled. For the cosine, the result is scaled to unit length."""
        return self._pool(self.features(clips))

    def encode_many(self, clip_sets: Sequence[Sequence[Clip]]) -> Sequence[Vector]:
        if type(self).encode is not EmbeddingMethod.encode:
            return super().encode_many(clip_sets)
        features = self._features if type(self).features is EmbeddingMethod.features else self.features
        found = iter(features([clip for clips in clip_sets for clip in clips]))
        return [self._pool(list(islice(found, len(clips)))) for clips in clip_sets]

    def encode_frames(self, clip: Clip) -> FrameTemplates[Vector]:
        if (type(self).encode, type(self).encode_many) != (
            EmbeddingMethod.encode,
            EmbeddingMethod.encode_many,
        ):
            return super().encode_frames(clip)
        (whole,), one = self.features([clip]), np.zeros(1, np.intp)
        frames = zip(whole.vectors[:, None], whole.confidences[:, None], strict=True)
        return FrameTemplates(
            range(len(clip)), [self._pool([Features(*f, one, self.euclidean)]) for f in frames]
        )

    def score(self, probes: Sequence[Vector], references: Sequence[Vector]) -> NDArray[np.float32]:
        # In float64, so that the rounded score does not depend on where in the batch it stands.
        a, b = np.asarray(probes, np.float64), np.asarray(references, np.float64)
        if self.euclidean:
            return _minus_distance(a @ b.T, np.vecdot(a, a)[:, None] + np.vecdot(b, b))
        return np.asarray(a @ b.T, np.float32)

    def score_pairs(self, probes: Sequence[Vector], references: Sequence[Vector]) -> NDArray[np.floating]:
        if type(self).score is not EmbeddingMethod.score:
            return super().score_pairs(probes, references)
        a, b = np.array(probes, np.float64), np.array(references, np.float64)
        if self.euclidean:
            return _minus_distance(np.vecdot(a, b), np.vecdot(a, a) + np.vecdot(b, b))
        return np.asarray(np.vecdot(a, b), np.float32)

    def __getstate__(self) -> dict[str, Any]:
        kind = type(self)
        return {
            k: v for k, v in vars(self).items() if not isinstance(getattr(kind, k, None), cached_property)
        }

    def _features(self, clips: Sequence[Clip]) -> Iterator[Features]:
        """One by one, so that each is pooled while the processor's cache has it."""
        if all(map(is_stored, clips)):
            found: Iterable[Any] = stored_vectors(clips)
        else:
            network = self if self.aggregator is None else self.with_aggregator(None)
            found = memo_rows(network.frame_vectors, clips, row_keys, Clip.select, self.frame_vectors)
            self._check_widths([row for rows in found for row in rows])
        for own, clip in zip(found, clips, strict=True):
            yield Features(np.asarray(own, np.float64), *details(clip), self.euclidean)

    def _pool(self, clips: Sequence[Features]) -> Vector:
        joined = clips[0]
        if len(clips) > 1:
            starts = np.cumsum([0, *(own.media.max() + 1 for own in clips[:-1])])
            joined = replace(
                joined,
                vectors=np.concatenate([own.vectors for own in clips]),
                confidences=np.concatenate([own.confidences for own in clips]),
                media=np.concatenate([own.media + start for own, start in zip(clips, starts, strict=True)]),
            )
        if self.aggregator is None:
            vector = plain_mean(joined)
        else:
            vector = _numbers(self.aggregator.pool(joined), f"{type(self.aggregator).__name__}.pool", ())
            if vector.dtype != np.float32:  # Squares overflow in a narrower type.
                vector = vector.astype(np.float64)
        return (vector if self.euclidean else unit(vector)).astype(np.float32)

    def _groups(self, clips: Sequence[Clip]) -> Iterator[list[Clip]]:
        """Runs of clips that fill a batch together, so that stills are not embedded one by one."""
        group, frames = list[Clip](), 0
        for clip in clips:
            group.append(clip)
            if (frames := frames + len(clip)) * (1 + self.mirror) >= self.batch_size:
                yield group
                group, frames = [], 0
        if group:
            yield group

    def _embed_group(self, clips: Sequence[Clip]) -> list[NDArray[Any]]:
        frames = (frame for clip in clips for frame in clip.frames())
        views = (view for frame in frames for view in ((frame, frame[:, ::-1]) if self.mirror else (frame,)))
        batches = []
        while batch := list(islice(views, self.batch_size)):
            batches.append(
                _numbers(self.embed(np.stack(batch)), f"{type(self).__name__}.embed", (len(batch),))
            )
        self._check_widths(batches)
        rows = np.concatenate(batches).reshape(-1, 1 + self.mirror, batches[0].shape[1])
        return np.split(rows, np.cumsum([len(clip) for clip in clips[:-1]], dtype=np.intp))

    def _check_widths(self, arrays: Sequence[NDArray[Any]]) -> None:
        if len(widths := {array.shape[-1] for array in arrays}) > 1:
            raise InputError(
                f"{type(self).__name__}.embed returned rows of {min(widths)} and of {max(widths)} numbers. "
                "Every row must have one length, whatever the batch."
            )


def _numbers(answer: Any, name: str, rows: tuple[int, ...]) -> NDArray[Any]:
    """The answer as an array, if it has the shape (*rows, d) and finite values."""
    wanted = f"It must return ({rows[0]}, d): one row a frame." if rows else "It must return one vector."
    try:
        values = np.asarray(answer)
        if values.dtype.kind not in "fiub":
            raise TypeError(f"its values are of type {values.dtype}")
    except (TypeError, ValueError, RuntimeError) as error:
        detail = "its parts differ in shape" if isinstance(error, ValueError) else str(error).rstrip(".")
        raise InputError(
            f"{name} returned a {type(answer).__name__} that is no array of numbers: {detail}. {wanted}"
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


def _minus_distance(products: Doubles, squares: Doubles) -> NDArray[np.float32]:
    return np.asarray(-np.sqrt(np.maximum(squares - 2 * products, 0)), np.float32)
