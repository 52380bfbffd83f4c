"""Every pair of the test set, for true-accept rates at low false-accept rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from random import Random
from typing import Annotated

from pydantic import Field

from bench import Dataset, Entry, Fold, InputError, OfficialGallery, Plan, Protocol, Sample, register
from bench.contracts.protocol import Folds
from bench.memory import require_memory
from bench.pairing import by_person
from bench.training import TRAINING_PAIRS, training_from_people

from . import settings

_RATE = 0.001
_MOST_CLIPS = 40_000


@register("all_pairs")
@dataclass(eq=False, kw_only=True)
class AllPairs(Protocol):
    """Compare every two test clips, and report true-accept rates down to the lowest false-accept rate.

    Args:
        splits: `official`, `drawn` (seeded, from the labels), or `auto`: official where there are some.
        people: How many people to test; null for all who are not in training.
        training_people: How many people to train on. A method that learns needs some, or dataset@train.
        same_scene: Keep the pairs within one scene. The result is then labelled same-scene.
        training_pairs: The most pairs to draw from the training clips.
        folds: The listed trials to run, such as [0,1]; null for all. The result is then marked partial.
    """

    splits: settings.Splits = "auto"
    people: settings.People = None
    training_people: Annotated[int, Field(ge=0)] = 0
    same_scene: bool = False
    training_pairs: settings.PairCount = TRAINING_PAIRS
    folds: Folds = None

    def __post_init__(self) -> None:
        super().__init__(self.folds)

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        def read() -> Sequence[OfficialGallery] | None:
            return [split for split in dataset.official_open_sets() or () if split.all_pairs] or None

        if listed := settings.official_splits(self, read, "people", "training_people", "same_scene"):
            folds = [
                self._fold(
                    split.train, [*split.gallery, *split.probes], f"{seed}/training/{i}", same_scene=True
                )
                for i, split in enumerate(listed)
            ]
            return Plan(folds, settings.kind_of(*listed), listed[0].source, len(folds) > 1, rate=_RATE)

        people = list(by_person(dataset.samples()).values())
        if self.training_people + (self.people or 2) > len(people):
            raise InputError(
                f"protocol=all_pairs: too few people. It needs {self.training_people} to train on and "
                f"{self.people or 2} to test; the data set has {len(people)}."
            )
        Random(f"{seed}/all_pairs").shuffle(people)
        rest = len(people) - self.training_people
        train, test = (
            [s for samples in part for s in samples]
            for part in (people[rest:], people[: self.people or rest])
        )
        train += _given_training(dataset, {sample.person for sample in test})
        fold = self._fold(train, test, f"{seed}/training/0", self.same_scene)
        reason = "nobody is set aside to train on. Set protocol.training_people, or dataset@train="
        return Plan([fold], rate=_RATE, no_learning=None if train else reason)

    def check_clip_count(self, count: int) -> None:
        if self.people is None and not self.training_people:
            _check_size(count)

    def _fold(self, train: Sequence[Sample], test: Sequence[Sample], seed: str, same_scene: bool) -> Fold:
        _check_size(len(test))
        training = training_from_people(list(map(Entry.of, train)), Random(seed), self.training_pairs)
        return Fold.of_all_pairs(training, test, same_scene=same_scene)


def _check_size(clips: int) -> None:
    if clips > _MOST_CLIPS:
        raise InputError(
            f"{clips:,} clips are too many for protocol=all_pairs, whose limit is {_MOST_CLIPS:,}. "
            "Lower protocol.people"
        )
    require_memory(11 * comb(clips, 2), f"All pairs of {clips:,} clips", "lower protocol.people")


def _given_training(dataset: Dataset, tested: set[str]) -> list[Sample]:
    """The samples that the user marked for training, but for those of tested people."""
    roles = dataset.given_roles
    samples = dataset.listed_samples() if roles else []
    return [sample for sample in samples if roles[sample.id] == "train" and sample.person not in tested]
