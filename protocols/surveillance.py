"""Who on the list passes the camera? Enrolment photos against uncut footage."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random
from typing import Annotated

from pydantic import Field

from bench import Dataset, Entry, Fold, InputError, Plan, Protocol, Skip, register
from bench.contracts.protocol import Folds
from bench.pairing import by_person
from bench.training import TRAINING_PAIRS, training_from_people

from . import settings


@register("surveillance")
@dataclass(eq=False, kw_only=True)
class Surveillance(Protocol):
    """Search every face's track in uncut footage for the enrolled people.

    Args:
        threshold: The score from which a track's top candidate is an alarm. Misses and false alarms there
            are then counted.
        distractors: How many people of dataset@distractors join the gallery; null for all. A larger number
            has the people of a smaller one.
        training_pairs: The most pairs to draw from the clips with role=train.
        folds: It has one, so only [0] or null will do.
    """

    threshold: Annotated[float, Field(allow_inf_nan=False)] | None = None
    distractors: settings.Distractors = None
    training_pairs: settings.PairCount = TRAINING_PAIRS
    folds: Folds = None

    task = "surveillance"
    tracker, searches_per_second, frame_policy = "overlap", 5, "spread:8"

    def __post_init__(self) -> None:
        super().__init__(self.folds)

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        uncut = dataset.uncut()
        if uncut is None:
            raise Skip(
                "The data set has no uncut footage. Try dataset=synthetic_footage, or dataset=folder with a "
                "manifest in which each video has role=probe and no person."
            )
        if not (uncut.gallery and uncut.footage):
            lacking = "footage (role=probe)" if uncut.gallery else "enrolment photo (role=gallery)"
            raise InputError(f"{uncut.source}: no {lacking} is left, and surveillance needs both")
        entries = list(map(Entry.of, uncut.train))
        training = training_from_people(entries, Random(f"{seed}/training/0"), self.training_pairs)
        gallery = [Entry.of(*samples) for samples in by_person(uncut.gallery).values()]
        return Plan(
            [Fold(training, list(map(Entry.of, uncut.footage)), gallery)],
            "listed",
            uncut.source,
            no_learning=None if uncut.train else settings.NO_TRAINING,
            uncut=uncut,
            threshold=self.threshold,
            distractors=self.distractors,
        )
