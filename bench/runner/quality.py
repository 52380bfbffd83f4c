"""A run's `quality=`: it chooses the frames under `best:N`, and an aggregator may ask for it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from ..contracts.aggregator import Aggregator, Doubles, FrameFact
from ..contracts.clip import Clip, start_of, with_facts
from ..contracts.dataset import Crop, Dataset
from ..contracts.embedding import EmbeddingMethod
from ..contracts.method import Method
from ..contracts.protocol import Protocol
from ..contracts.quality import Quality
from ..contracts.registration import name_of, settings_of
from ..contracts.set_matcher import SetMatcher
from ..contracts.settings import settings_in
from ..errors import IdleOnTheseClips, IdleSetting, InputError, Unavailable
from ..faces.frame_policy import FramePolicy
from ..faces.pipeline import MediaDataset, Pipeline, idle_parts
from ..faces.quality import check_needs, confidences_of, qualities_of, seconds_per_face, times_of

if TYPE_CHECKING:
    from ..tasks.base import Task
    from .loading import ClipTable

NO_CONFIDENCES = "the data list no confidences, and no detector has run to give any"
_CHOOSE_ONE = "Add quality=NAME, such as quality=sharpness. `vfbench list quality` shows the measures."
_ONE_FRAME = "each template is one frame"


@dataclass
class _Seen:
    """What the measuring has shown, from which it follows whether it had an effect."""

    values: set[float] = field(default_factory=set)
    """A few that differ, if any do."""
    had_choice: bool = False
    told_frames_apart: bool = False
    had_confidences: bool = False
    choices: list[tuple[int, int]] = field(default_factory=list)
    """Under `best:N`, how many frames of each clip had to be measured, and how many were kept."""


@dataclass(frozen=True, eq=False)
class FrameFacts:
    """What a run knows of each frame of one data set before the network runs."""

    quality: Quality | None = None
    needs: Collection[str] = ()
    """What the aggregator is to be told."""
    _qualities: dict[str, Doubles] = field(default_factory=dict)
    """By the key of each clip that has been measured."""
    _seen: _Seen = field(default_factory=_Seen)

    @classmethod
    def of(
        cls, quality: Quality | None, method: Method[Any], faces: Pipeline, crop: Crop, key: str
    ) -> FrameFacts:
        """`key` is the data set's in the config. What these data cannot give is refused."""
        aggregator = method.aggregator if isinstance(method, EmbeddingMethod) else None
        needs = aggregator.needs if aggregator else ()
        if isinstance(needs, str) or not {*needs} <= {*get_args(FrameFact)}:
            raise InputError(
                f"{type(aggregator).__name__}.needs={needs!r}: expected a tuple of some of "
                f"{', '.join(get_args(FrameFact))}"
            )
        if faces.policy.kind != "best" and "qualities" not in needs:
            return cls(None, needs)
        if quality is None and faces.policy.kind == "best":
            raise InputError(f"{key}.frame_policy={faces.policy} needs a measure of quality. {_CHOOSE_ONE}")
        if quality is None:
            raise InputError(f"aggregate={name_of(aggregator)} needs a measure of quality. {_CHOOSE_ONE}")
        if reason := lack(quality, faces, crop):
            where = "" if key == "dataset" else f" on dataset@{key}"
            raise Unavailable(f"quality={name_of(quality)} cannot be measured{where}: {reason}.")
        return cls(quality, needs)

    @property
    def reads_crops(self) -> bool:
        return self.quality is not None and "crops" in self.quality.needs

    def chosen(self, clip: Clip, policy: FramePolicy, measured: Clip | None = None) -> Clip:
        """Under `best:N`, the clip's best frames. `measured` has the same frames, and is cheaper to read."""
        if policy.kind != "best" or self.quality is None:
            return clip
        if len(clip) <= policy.count:
            self._seen.choices.append((len(clip) if "qualities" in self.needs else 0, len(clip)))
            return clip
        self._seen.choices.append((len(clip), policy.count))
        qualities = self._measured(measured or clip)
        self._seen.had_choice = True
        if np.ptp(qualities):
            self._seen.told_frames_apart = True
        best = policy.best(qualities)
        clip = clip.select(best)
        if "qualities" in self.needs:
            self._qualities[clip.key] = qualities[best]
        return clip

    def attached(self, clip: Clip) -> Clip:
        """The clip, able to tell the aggregator what it needs. So are all that are selected from it."""
        if not self.needs:
            return clip
        self(clip)  # Now, while its pictures may be at hand, and before any method has run.
        return with_facts(clip, self)

    def __call__(self, clip: Clip) -> dict[str, Any]:
        """By the names of their fields in `Features`."""
        facts: dict[str, Any] = {}
        if "qualities" in self.needs:
            facts["qualities"] = self._measured(clip).copy()
        if "numbers" in self.needs:
            facts["numbers"] = np.subtract(clip.numbers, start_of(clip), dtype=np.intp)
        if "times" in self.needs:
            facts["times"] = times_of(clip)
            if facts["times"] is None:
                raise Unavailable(
                    "The aggregator needs `times`, and these clips have no time stamps. Use videos, or let "
                    "it ask for the frames' `numbers` instead."
                )
        return facts

    def seconds_per_kept_frame(self, clips: Iterable[Clip]) -> float:
        """What the measure costs for each frame that the method gets, with those that it passed over."""
        if self.quality is None:
            return 0.0
        measured, kept = np.sum(self._seen.choices or [(1, 1)], axis=0).tolist()
        return float(seconds_per_face(self.quality, clips) * measured / kept)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return FrameFacts, (self.quality, self.needs)

    def _measured(self, clip: Clip) -> Doubles:
        assert self.quality
        if clip.key in self._qualities:
            return self._qualities[clip.key]
        qualities = self._qualities[clip.key] = qualities_of(self.quality, clip)
        if len(self._seen.values) < 2:
            self._seen.values.update((float(qualities.min()), float(qualities.max())))
        if "confidences" in self.quality.needs and confidences_of(clip) is not None:
            self._seen.had_confidences = True
        return qualities


def lack(quality: Quality, faces: Pipeline, crop: Crop) -> str | None:
    """Why these data cannot give the measure what it needs, as far as that shows before they are read."""
    check_needs(quality)
    if not crop.height and set(quality.needs) - {"confidences"}:
        return "features from a file have no pictures, boxes or landmarks"
    if "landmarks" not in quality.needs or faces.dataset.has_landmarks:
        return None
    if faces.has_aligned_crops:
        return "the pictures are aligned crops, in which no landmarks are sought"
    if faces.finder.needs == "landmarks":
        return None
    if "detector" in idle_parts(faces.dataset, faces.finder.needs):
        return "the data set lists no landmarks, and only preprocess=align would seek them"
    if not faces.finder.detector.has_landmarks:
        return f"{name_of(faces.finder.detector)} gives no landmarks, as preprocess.detector=yunet does"
    return None


def refuse_unused(quality: Quality | None, facts: Iterable[FrameFacts]) -> None:
    if quality and not any(one.quality for one in facts):
        reason = "only dataset.frame_policy=best:N uses it, and aggregators such as aggregate=weighted"
        raise IdleSetting("quality", name_of(quality), reason)


def refuse_ineffective(
    quality: Quality | None, facts: Sequence[FrameFacts], method: Method[Any], task: Task, clips: ClipTable
) -> None:
    """Once the clips are made: refuse a measure that has turned out to say nothing, or to change nothing."""
    if quality is None:
        return
    name, seen = name_of(quality), [one._seen for one in facts if one._seen.values]
    if not seen:
        raise Unavailable(f"quality={name} has no effect here: no clip has more frames than best:N keeps.")
    if "confidences" in quality.needs and not all(one.had_confidences for one in seen):
        raise Unavailable(f"quality={name} cannot be measured: {NO_CONFIDENCES}.")
    if len(values := {value for one in seen for value in one.values}) == 1:
        raise Unavailable(f"quality={name} says nothing here: it gives every face {values.pop():g}.")
    if any(one.had_choice and not one.told_frames_apart for one in seen):
        raise Unavailable(
            f"quality={name} cannot choose the best frames here: it gives all the frames of a clip one value."
        )
    if not any(one.had_choice for one in seen) and _only_weighs(method) and not _pools_frames(task, clips):
        raise Unavailable(f"quality={name} has no effect here: {_ONE_FRAME}, so there is nothing to weigh.")


def refuse_idle_weighing(method: Method[Any], task: Task, clips: ClipTable) -> None:
    """Once the clips are made: refuse a changed setting that weighs frames, if no template has two."""
    if not isinstance(method, EmbeddingMethod) or method.aggregator is None:
        return
    declared, given = settings_in(type(method.aggregator)), settings_of(method.aggregator)
    for name in method.aggregator.weighing_settings:
        is_changed = name in given and name in declared and given[name] != declared[name].default
        if is_changed and not method.learns and not _pools_frames(task, clips):
            raise IdleOnTheseClips(f"aggregate.{name}", given[name], _ONE_FRAME)


def uses_quality(aggregator: Aggregator | None, protocol: Protocol, datasets: Iterable[Dataset]) -> bool:
    """Whether a run of these plugins may have a use for `quality=`, as far as their settings tell."""
    policies = [dataset.policy for dataset in datasets if isinstance(dataset, MediaDataset)]
    policies.append(FramePolicy.parse(protocol.frame_policy))
    return "qualities" in getattr(aggregator, "needs", ()) or any(one.kind == "best" for one in policies)


def _only_weighs(method: Method[Any]) -> bool:
    """An aggregator that learns, or compares templates itself, may have a use for a lone frame's quality."""
    aggregator = getattr(method, "aggregator", None)
    has_learned = method.is_restored or getattr(aggregator, "is_restored", False)
    return not (method.learns or has_learned or isinstance(aggregator, SetMatcher))


def _pools_frames(task: Task, clips: ClipTable) -> bool:
    if task.tracks_footage or task.method_chooses_rows:
        return task.tracks_footage
    entries = (entry for fold in clips.folds.values() for entry in fold.tested())
    trainings = dict.fromkeys(fold.training for fold in clips.folds.values())
    trainees = (entry for training in trainings for entry in training.entries)  # They may set a threshold.
    templates = chain(map(clips.tested.of, entries), map(clips.trained.of, trainees), clips.distractors.clips)
    return any(sum(map(len, template)) > 1 for template in templates)
