"""The method contract: templates and a score matrix."""

from __future__ import annotations

import dataclasses
import pickle
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..cache.sources import UnknownSource
from ..parallel import map_clips
from .clip import Clip
from .named_files import named_files
from .preprocessor import Preprocessor
from .registration import settings_of
from .state import Learner

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")
Supervision = Literal["none", "pairs", "identities"]
NO_GROUP = -1


@dataclass(frozen=True)
class TrainingSet:
    """All that a method may learn from in one fold."""

    clips: Sequence[Clip]
    pairs: NDArray[np.int64]
    """n × 3: two indices into `clips`, then 1 for the same person or 0 for different people."""
    groups: NDArray[np.int64]
    """A person-disjoint block for each pair. Most pairs share a clip with another, so inner
    cross-validation must split on these. A pair that would join two blocks has `NO_GROUP`, and sits out."""
    identities: NDArray[np.int64] | None
    """A person number for each clip; `None` under a restricted protocol."""
    seed: int


@dataclass(frozen=True)
class FrameTemplates(Generic[T]):
    """One template for each frame that a method keeps of a clip."""

    positions: Sequence[int]
    """Rising positions in the clip, counted from 0."""
    templates: Sequence[T]


@dataclass(frozen=True)
class Diagnostics:
    """Extra things to log for a fold."""

    figures: Mapping[str, float] = field(default_factory=dict)
    """Saved among the fold's metrics, and averaged over folds."""
    notes: Sequence[str] = ()
    """What a reader of the result must know, such as a setting that the data capped."""


class Method(Learner, ABC, Generic[T]):
    """A face recognition method. The constructor's arguments become config keys; it checks and stores them.

    Each fold gets a fresh copy of the unfitted method.
    """

    config_group = "method"
    supervision: Supervision = "none"
    """The labels that `fit` needs. The cell is skipped under a protocol that lacks them."""
    outside_data: bool = False
    """Whether the method was trained on anything but the protocol's training set."""
    needs_gallery: bool = False
    """Whether a score depends on the call's other references too. Such a method only searches galleries of
    people, which `score` gets whole. A score must still not depend on the other probes."""
    thread_safe: bool = False
    """Whether several threads may call `encode` at once."""
    preprocess: str | Preprocessor = "box"
    """What it was trained on, and so what `preprocess=auto` stands for: a name, or an instance."""

    def input_size(self) -> tuple[int, int] | None:
        """The height and width that its crops must have, if any."""
        return None

    def check_crop_size(self, height: int, width: int) -> None:
        """Raise `InputError` if its settings cannot work on such crops. No frame has been read yet."""

    def fit(self, train: TrainingSet) -> None:
        """Learn from the training set."""

    @abstractmethod
    def encode(self, clips: Sequence[Clip]) -> T:
        """Make one template from one or more clips of one person."""

    @abstractmethod
    def score(self, probes: Sequence[T], references: Sequence[T]) -> NDArray[np.floating]:
        """Return a probes × references matrix; higher means more alike."""

    def encode_many(self, clip_sets: Sequence[Sequence[Clip]]) -> Sequence[T]:
        """Make one template per set of clips. Override this to work in batches."""
        return map_clips(self.encode, clip_sets, threads=self.thread_safe)

    def score_pairs(self, probes: Sequence[T], references: Sequence[T]) -> NDArray[np.floating]:
        """Score each probe against the reference at the same position. Override this for speed."""
        return np.array(
            [np.asarray(self.score([a], [b])).item() for a, b in zip(probes, references, strict=True)]
        )

    def validation_scores(self) -> NDArray[np.floating] | None:
        """After `fit`: a score for each training pair from a classifier that did not see the pair's group.

        Pairs without a group get NaN. The threshold comes from these scores. With `None`, the runner
        holds one group out of `fit` instead.
        """
        return None

    def encode_frames(self, clip: Clip) -> FrameTemplates[T]:
        """Make a template per frame, for `frame_identification`."""
        # In one pass, since a video file is decoded from its start for every selection.
        stills = ([Clip.from_frames([f], [n])] for f, n in zip(clip.frames(), clip.numbers, strict=True))
        templates: list[T] = []
        while batch := list(islice(stills, 256)):
            templates += list(self.encode_many(batch))
        return FrameTemplates(range(len(clip)), templates)

    def encode_beginnings(self, clips: Sequence[Clip], lengths: Sequence[Sequence[int]]) -> Sequence[T]:
        """For `surveillance`: a template of each clip's first frames for each of its lengths, in one list."""
        counts = zip(clips, lengths, strict=True)
        return self.encode_many([[clip.select(range(count))] for clip, own in counts for count in own])

    def diagnostics(self, probes: Sequence[T]) -> Diagnostics:
        """Extra figures and notes for a fold, given its probe templates."""
        return Diagnostics()

    def plots(self, clip: Clip) -> Mapping[str, Figure]:
        """Named plots of what the fitted method makes of one probe clip. They count as pictures of faces."""
        return {}

    def work_ahead(self, trainings: Sequence[Sequence[Clip]], clips: Sequence[Clip], seed: int) -> int:
        """Fill the cache with work that the coming folds can share, and return for how many of them.

        It gets each fold's training clips and every clip of the run, with no labels. It is called on a spare
        copy, so only `memo` can carry anything over.
        """
        return len(trainings)

    def seconds(self, train: TrainingSet, trials: int) -> float | None:
        """Before `fit`: about how long one core needs for such a fold. A long run then says so first."""
        return None

    def files(self) -> Sequence[Path]:
        """The files that results depend on besides source code, such as weights. They go into cache keys."""
        return ()

    def runs_on(self) -> str:
        """What runs its network, with the version and precision. It is recorded, and joins cache keys."""
        return ""

    def template_bytes(self, template: T) -> int:
        """The size of a template: that of its arrays or, if it holds none, of its pickle."""
        return _array_bytes(template) or len(pickle.dumps(template))

    def fit_all(self, train: TrainingSet) -> None:
        """Fit the method, and any aggregator that the runner has given it."""
        self.fit(train)

    @property
    def learns(self) -> bool:
        """Whether it needs a fit for each training set. By default, whether it overrides `fit`."""
        return not self.is_restored and (overrides(self, "fit") or overrides(self, "validation_scores"))

    def __cache_key__(self) -> object:
        try:
            state = self.__reduce_ex__(4)
        except Exception as error:
            raise UnknownSource(type(self).__name__) from error
        # The settings too, in case its pickle leaves one out.
        settings = [value for value in settings_of(self).values() if isinstance(value, str | Number)]
        return state, settings, list(named_files(self).values()), self.runs_on()


def overrides(method: Method[Any], name: str) -> bool:
    """Whether the method has its own version of an optional part of the contract."""
    return getattr(getattr(method, name), "__func__", None) is not getattr(Method, name)


def _array_bytes(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if dataclasses.is_dataclass(value):
        return sum(_array_bytes(getattr(value, f.name)) for f in dataclasses.fields(value))
    if isinstance(value, Mapping):
        return sum(map(_array_bytes, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(_array_bytes, value))
    return 0
