"""The protocol contract: what each fold trains on, and what it compares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..errors import InputError
from .dataset import Dataset, Pair, Pairs, Sample, Use
from .indexed import Indexed, Triangle, distinct
from .preprocessor import FaceSearch
from .settings import check_arguments
from .surveillance import Uncut

Part = Literal["whole", "first_third", "last_third"] | int
Folds = Annotated[Sequence[Annotated[int, Field(ge=0)]], Field(min_length=1)] | None


@dataclass(frozen=True, slots=True)
class Entry:
    """What one template is made from: one or more samples of one person."""

    id: str
    person: str
    samples: tuple[Sample, ...]
    part: Part = "whole"
    """Which frames of each sample; a number stands for that frame alone."""

    @classmethod
    def of(cls, *samples: Sample, part: Part = "whole") -> Entry:
        """The entry with the usual id: its sample's own, or the person's name if it has several."""
        first = samples[0]
        return cls(first.id if len(samples) == 1 else first.person, first.person, samples, part)


@dataclass(frozen=True, eq=False)
class Training:
    """The labels behind a `TrainingSet`. `training_from_pairs` and `training_from_people` make one."""

    entries: Sequence[Entry]
    """One sample each."""
    pairs: NDArray[np.int64]
    groups: NDArray[np.int64]
    identities: NDArray[np.int64] | None

    @classmethod
    def empty(cls) -> Training:
        return cls([], np.empty((0, 3), np.int64), np.empty(0, np.int64), np.empty(0, np.int64))


@dataclass(frozen=True, eq=False)
class Fold:
    """One fit and its test trials. Folds that hold the same `Training` object share the fit."""

    training: Training
    probes: Sequence[Entry]
    references: Sequence[Entry]
    same: Sequence[bool] | NDArray[np.bool_] | None = None
    """Verification: the label of probe i against reference i. Otherwise `None`: every probe meets every
    reference, and there is one reference a person."""

    def __post_init__(self) -> None:
        if self.same is not None:
            pairs = Indexed.of(self.probes), Indexed.of(self.references), np.asarray(self.same, bool)
            vars(self).update(zip(("probes", "references", "same"), pairs, strict=True))

    @classmethod
    def of_pairs(cls, training: Training, pairs: Sequence[Pair]) -> Fold:
        """The verification fold that tests these pairs."""
        listed = Pairs.of(pairs)
        probes, references = (side.compact().map(Entry.of) for side in (listed.first, listed.second))
        return cls(training, probes, references, listed.same)

    @classmethod
    def of_all_pairs(cls, training: Training, samples: Sequence[Sample], *, same_scene: bool) -> Fold:
        """The verification fold of every two samples; without `same_scene`, not of two from one scene."""
        ordered = sorted(samples, key=lambda sample: (sample.person, sample.scene, sample.id))
        people = Indexed.of(sample.person for sample in ordered).rows
        scenes = Indexed.of((sample.person, sample.scene) for sample in ordered).rows
        starts = np.arange(1, len(ordered) + 1) if same_scene else scenes.searchsorted(scenes, "right")
        first, second = (Triangle(starts.astype(np.int32), side) for side in (False, True))
        same = np.zeros(len(first), bool)
        for offset, mates in zip(first.offsets, people.searchsorted(people, "right") - starts, strict=False):
            same[offset : offset + mates] = True
        entries = list(map(Entry.of, ordered))
        return cls(training, Indexed(entries, first, True), Indexed(entries, second, True), same)

    @property
    def size(self) -> int:
        """The number of trials."""
        return len(self.probes) * (len(self.references) if self.same is None else 1)

    def tested(self) -> list[Entry]:
        """The probes and references, without the repeats of a pair list."""
        return [*distinct(self.probes), *distinct(self.references)]

    def non_mated(self) -> list[Entry]:
        """The probes whose person is not in the gallery."""
        enrolled = {entry.person for entry in self.references}
        return [probe for probe in self.probes if probe.person not in enrolled]


@dataclass(frozen=True)
class Plan:
    """All of a protocol's folds for one data set and seed. They are numbered from 0."""

    folds: Sequence[Fold]
    splits: Literal["official", "listed", "drawn"] = "drawn"
    source: str | None = None
    """The file that lists official splits, for messages."""
    overlapping: bool = False
    """Whether the folds are repeated draws from the same samples, and so not independent."""
    notes: Sequence[str] = ()
    rate: float | None = None
    """The false-accept or false-positive rate to rank runs at. Verification then sets no threshold."""
    no_learning: str | None = None
    """Why nothing may be learned from the folds' training sets. A method that learns is skipped with it."""
    uncut: Uncut | None = None
    """For a task that tracks footage. The one fold's probes are then the pieces of footage."""
    threshold: float | None = None
    """For such a task: the score from which the user counts an alarm."""
    distractors: int | None = None
    """How many of the distractors join the gallery; `None` for all."""


class Protocol(ABC):
    """An evaluation protocol. It sees labels and never pixels.

    The constructor's arguments become config keys. The runner checks each plan for leaks, and hides
    the plan's order from the method.
    """

    config_group = "protocol"
    task: str = "verification"
    """The name of a `Task`, which says how its folds are scored and measured."""
    unseen_people: bool = True
    """The promise that no tested person is in the fold's training set."""
    restricted: bool = False
    """Whether methods get pair labels only, even from another data set."""
    folds: Sequence[int] | None = None
    """The folds to run; `None` for all."""
    tracker: str = FaceSearch.USUAL_TRACKER
    searches_per_second: float | None = None
    frame_policy: str = "all"
    """These three hold where the user has not chosen."""

    def __init__(self, folds: Folds = None) -> None:
        check_arguments(Protocol, {"folds": folds})
        if folds is not None:
            if len(set(folds)) < len(folds):
                raise InputError(f"protocol.folds={list(folds)}: a fold is named twice")
            self.folds = sorted(map(int, folds))

    @abstractmethod
    def plan(self, dataset: Dataset, seed: int) -> Plan:
        """Make every fold, whatever `folds` says. The same labels and seed must give the same plan.

        Raise `Skip` if this kind of data can never work, and `InputError` if a setting or more data would do.
        """

    def check_clip_count(self, count: int) -> None:  # noqa: B027
        """Refuse to draw from so many clips, before they are all read to tell their scenes."""

    def idle_settings(self, use: Use) -> Mapping[str, str]:
        """The settings that have no effect in such a run, each with the reason. Changing one is refused."""
        return {"training_pairs": "dataset@train supplies the training pairs"} if use.cross_trained else {}
