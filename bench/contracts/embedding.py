"""A base class for the commonest kind of method: one vector per frame."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Annotated, Any, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..cache import memo_rows
from ..pickling import without_cached
from .aggregator import Aggregator, Doubles, Features, joined, mean_vector, pooled, unit
from .clip import Clip, details, facts_of, row_keys
from .extractor import Extractor
from .method import FrameTemplates, Method, Supervision, TrainingSet
from .set_matcher import SetMatcher, checked_scores, template_of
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
        return self._frame_extractor().vectors(clips)

    def with_aggregator(self, aggregator: Aggregator | None) -> "EmbeddingMethod":
        """A copy that pools with this aggregator, and needs the labels that either of them does.

        With `None` it is the network as it was before, so that every pooling finds the same cached vectors.
        """
        method = copy.copy(self)
        state = vars(method)
        state.pop("aggregator", None)
        if "_own_supervision" in state:  # It is `None` if the method had only that of its class.
            if own := state.pop("_own_supervision"):
                method.supervision = own
            else:
                del method.supervision
        if aggregator is not None:
            method.aggregator = aggregator
            if aggregator.supervision != "none":
                state["_own_supervision"] = state.get("supervision")
                needs = method.supervision, aggregator.supervision
                method.supervision = max(needs, key=get_args(Supervision).index)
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
        if not inherits(self, "encode"):
            return super().encode_many(clip_sets)
        if averages_stored(self, clip_sets):
            stored = stored_vectors([clip for (clip,) in clip_sets])
            rows = (np.asarray(own, np.float64).reshape(-1, own.shape[2]) for own in stored)
            means = np.array([mean_vector(own, self.euclidean) for own in rows])
            return list((means if self.euclidean else unit(means)).astype(np.float32))
        features = self._features if inherits(self, "features") else self.features
        found = iter(features([clip for clips in clip_sets for clip in clips]))
        return [self._pool(list(islice(found, len(clips)))) for clips in clip_sets]

    def encode_frames(self, clip: Clip) -> FrameTemplates[Vector]:
        if not inherits(self, "encode", "encode_many"):
            return super().encode_frames(clip)
        (whole,) = self.features([clip])
        return FrameTemplates(range(len(clip)), [self._pool([frame]) for frame in whole.each_frame()])

    def encode_beginnings(self, clips: Sequence[Clip], lengths: Sequence[Sequence[int]]) -> Sequence[Vector]:
        if not inherits(self, "encode", "encode_many", "features"):
            return super().encode_beginnings(clips, lengths)
        return [
            self._pool([whole.beginning(n)])
            for whole, counts in zip(self._features(clips), lengths, strict=True)
            for n in counts
        ]

    def score(self, probes: Sequence[Vector], references: Sequence[Vector]) -> NDArray[np.float32]:
        if isinstance(matcher := self.aggregator, SetMatcher):
            scores = matcher.compare_all(probes, references, self.euclidean)
            return checked_scores(matcher, "compare_all", scores, (len(probes), len(references)))
        # In float64, so that the rounded score does not depend on where in the batch it stands.
        a, b = np.asarray(probes, np.float64), np.asarray(references, np.float64)
        if self.euclidean:
            return _minus_distance(a @ b.T, np.vecdot(a, a)[:, None] + np.vecdot(b, b))
        return np.asarray(a @ b.T, np.float32)

    def score_pairs(self, probes: Sequence[Vector], references: Sequence[Vector]) -> NDArray[np.floating]:
        if isinstance(matcher := self.aggregator, SetMatcher):
            scores = matcher.compare_pairs(probes, references, self.euclidean)
            return checked_scores(matcher, "compare_pairs", scores, (len(probes),))
        if not inherits(self, "score"):
            return super().score_pairs(probes, references)
        a, b = np.array(probes, np.float64), np.array(references, np.float64)
        if self.euclidean:
            return _minus_distance(np.vecdot(a, b), np.vecdot(a, a) + np.vecdot(b, b))
        return np.asarray(np.vecdot(a, b), np.float32)

    __getstate__ = without_cached

    def _features(self, clips: Sequence[Clip]) -> Iterator[Features]:
        """`features`, one clip at a time, so that each can be pooled before the next is converted."""
        if all(map(is_stored, clips)):
            found: Iterable[Any] = stored_vectors(clips)
        else:
            network = self if self.aggregator is None else self.with_aggregator(None)
            found = memo_rows(network.frame_vectors, clips, row_keys, Clip.select, self.frame_vectors)
            self._frame_extractor().check_widths([row for rows in found for row in rows])
        for rows, clip in zip(found, clips, strict=True):
            yield Features(np.asarray(rows, np.float64), *details(clip), self.euclidean, **facts_of(clip))

    def _frame_extractor(self) -> Extractor:
        name = f"{type(self).__name__}.embed"
        return Extractor(self.embed, name, self.mirror, self.batch_size, self.thread_safe)

    def _pool(self, clips: Sequence[Features]) -> Vector:
        if isinstance(self.aggregator, SetMatcher):
            return template_of(self.aggregator, joined(clips))
        return pooled(joined(clips), self.aggregator, self.euclidean)


def inherits(method: Method[Any], *names: str) -> bool:
    """Whether the method has these members from `EmbeddingMethod`, unchanged.

    A fast path that does their work without calling them is right only then. A `SetMatcher` changes `score`.
    """
    if matches_sets(method) and not {"score", "score_pairs"}.isdisjoint(names):
        return False
    return all(getattr(type(method), name, None) is getattr(EmbeddingMethod, name) for name in names)


def matches_sets(method: Method[Any]) -> bool:
    """Whether its aggregator compares the templates, which then need not be vectors."""
    return isinstance(getattr(method, "aggregator", None), SetMatcher)


def averages_stored(method: Method[Any], clip_sets: Sequence[Sequence[Clip]]) -> bool:
    """Whether each template is merely the mean of one clip's rows in a file, and no plugin sees them."""
    return (
        inherits(method, "encode", "encode_many", "features")
        and getattr(method, "aggregator", None) is None
        and any(clip_sets)
        and all(len(clips) == 1 and is_stored(clips[0]) for clips in clip_sets if clips)
    )


def _minus_distance(products: Doubles, squares: Doubles) -> NDArray[np.float32]:
    return np.asarray(-np.sqrt(np.maximum(squares - 2 * products, 0)), np.float32)
