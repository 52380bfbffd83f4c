"""Identification of people who are absent from training: Celebrity-1000's "open-set" protocol."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random
from typing import Annotated

from pydantic import Field

from bench import Dataset, Fold, InputError, Plan, register

from .galleries import GalleryProtocol, Person, training_on


@register("identification_unseen")
@dataclass(eq=False, kw_only=True)
class IdentificationUnseen(GalleryProtocol):
    """Rank a gallery for each probe, with no rejection; the method trains on other people.

    Args:
        people: How many people each draw tests; null for all who are not in training.
        training_people: How many people each draw trains on; null for all who are not tested or, if
            `people` is null too, for half of everyone.
    """

    training_people: Annotated[int, Field(ge=0)] | None = None

    task = "identification"

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        if listed := self.listed_plan(dataset, "identification_unseen", seed):
            return listed

        everyone = Person.all_in(dataset)
        trained = self.training_people
        if trained is None:
            trained = max(2, len(everyone) - self.people if self.people else len(everyone) // 2)
        tested = self.people or max(2, len(everyone) - trained)
        if trained + tested > len(everyone):
            raise InputError(
                f"protocol=identification_unseen: too few people. It needs {trained} to train on "
                f"(protocol.training_people) and {tested} to test (protocol.people); the data set has "
                f"{len(everyone)}."
            )
        folds = []
        for draw in range(self.draws):
            rng = Random(f"{seed}/identification_unseen/{draw}")
            chosen, others = self.choose(everyone, tested, rng)
            split = self.divide(chosen, rng)
            # From the end, so that the training people stay the same while the number tested is swept.
            training = training_on(
                others[len(others) - trained :], Random(f"{seed}/training/{draw}"), self.training_pairs
            )
            folds.append(Fold(training, split.probes, split.references))
        return self.drawn_plan(folds, everyone)
