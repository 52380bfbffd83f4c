"""The aggregator contract: from the frames' vectors to one template."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from .clip import Clip
from .extractor import checked_numbers
from .method import Supervision, TrainingSet
from .state import Learner

Doubles = NDArray[np.float64]
FrameFact = Literal["qualities", "times", "numbers"]


@dataclass(frozen=True)
class Features:
    """The frames that one template is made from."""

    vectors: Doubles
    """frames × views × d, as the network gave them. The views are the frame and perhaps its mirror image."""
    confidences: Doubles
    """The detector's, from 0 to 1, for each frame; 1 where there is none."""
    media: NDArray[np.intp]
    """For each frame, the number of its video or still, from 0."""
    euclidean: bool = False
    """Whether templates are compared by distance. Otherwise it is by cosine, and their length is ignored."""
    qualities: Doubles | None = None
    """Each frame's, by `quality=NAME`. It and the next two are `None` unless the aggregator `needs` them."""
    times: Doubles | None = None
    """Each frame's seconds after the start of its clip, kept or not. Only videos have a clock."""
    numbers: NDArray[np.intp] | None = None
    """The same in frames, which every clip has."""

    @property
    def norms(self) -> Doubles:
        """frames × views."""
        return np.linalg.norm(self.vectors, axis=-1)

    @property
    def scaled(self) -> Doubles:
        """The vectors as they are compared: of unit length for the cosine, and unchanged otherwise."""
        return self.vectors if self.euclidean else unit(self.vectors)

    def beginning(self, count: int) -> Features:
        """Its first frames, as if the clip ended there."""
        if count == 1:
            return next(self.each_frame())
        return replace(self, **{name: values[:count] for name, values in _by_frame(self).items()})

    def each_frame(self) -> Iterator[Features]:
        """As if it were a clip of its own."""
        arrays = _by_frame(self)
        arrays |= {
            name: np.zeros_like(arrays[name]) for name in arrays.keys() & {"media", "times", "numbers"}
        }
        for at in range(len(self.vectors)):
            frame = {name: values[at : at + 1] for name, values in arrays.items()}
            yield Features(**frame, euclidean=self.euclidean)

    def mean_over_media(self, rows: Doubles) -> Doubles:
        """Average a row for each frame within each medium, and then over the media."""
        counts = np.bincount(self.media)
        return (1 / (counts[self.media] * len(counts))) @ rows


class Aggregator(Learner, ABC):
    """Pools frames for an `EmbeddingMethod`. The constructor's arguments become config keys."""

    config_group = "aggregate"
    supervision: Supervision = "none"
    """The labels that `fit` needs."""
    needs: Collection[str] = ()
    """Those of the `qualities`, `times` and `numbers` of `Features` that it reads."""
    weighing_settings: Collection[str] = ()
    """Its settings that only weigh frames against each other. They are refused where no template has two."""

    def fit(self, train: TrainingSet, features_of: Callable[[Sequence[Clip]], list[Features]]) -> None:
        """Learn from the fold's training set. `features_of(clips)` gives each clip's features."""

    @abstractmethod
    def pool(self, features: Features) -> NDArray[np.floating]:
        """One vector of the frames."""

    def files(self) -> Sequence[Path]:
        """The files that results depend on besides source code, such as weights. They go into cache keys."""
        return ()

    @property
    def learns(self) -> bool:
        return not self.is_restored and type(self).fit is not Aggregator.fit


def joined(clips: Sequence[Features]) -> Features:
    """The frames of several clips as those of one template. Their media stay apart."""
    if len(clips) == 1:
        return clips[0]
    starts = np.cumsum([0, *(clip.media.max() + 1 for clip in clips[:-1])])
    parts = [
        _by_frame(clip) | {"media": clip.media + start} for clip, start in zip(clips, starts, strict=True)
    ]
    arrays: dict[str, Any] = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return replace(clips[0], **arrays)


def _by_frame(features: Features) -> dict[str, Any]:
    """The arrays that have a row for each frame."""
    names = "vectors", "confidences", "media", *get_args(FrameFact)
    return {name: values for name in names if (values := getattr(features, name)) is not None}


def pooled(features: Features, aggregator: Aggregator | None, euclidean: bool) -> NDArray[np.float32]:
    """A template: the aggregator's vector, or else the mean. For the cosine, it has unit length."""
    if aggregator is None:
        vector = plain_mean(features)
    else:
        vector = checked_numbers(aggregator.pool(features), f"{type(aggregator).__name__}.pool", ())
        if vector.dtype != np.float32:  # Squares overflow in a narrower type.
            vector = vector.astype(np.float64)
    return (vector if euclidean else unit(vector)).astype(np.float32)


def unit(vectors: Doubles) -> Doubles:
    """Unit length. A zero vector stays zero, and so scores 0 against all."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def plain_mean(features: Features) -> Doubles:
    return mean_vector(features.vectors.reshape(-1, features.vectors.shape[-1]), features.euclidean)


def mean_vector(rows: Doubles, euclidean: bool) -> Doubles:
    """The mean of the rows as they are compared."""
    lengths = np.ones(len(rows)) if euclidean else np.sqrt(np.vecdot(rows, rows))
    lengths[lengths == 0] = 1
    return np.dot(1 / len(rows) / lengths, rows)
