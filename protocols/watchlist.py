"""Is this anyone on the list? Open-set identification with rejection."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random
from typing import Annotated

from pydantic import Field

from bench import Dataset, Fold, InputError, Plan, register

from .galleries import GalleryProtocol, Person, training_on


@register("watchlist")
@dataclass(eq=False, kw_only=True)
class Watchlist(GalleryProtocol):
    """Find enrolled people among others; the method trains on people who are neither.

    Args:
        people: How many people each draw enrols; null for half of those who are not in training.
            The rest give non-mated probes.
        training_people: How many people each draw trains on; null for a third of everyone.
    """

    people: Annotated[int, Field(ge=1)] | None = None
    training_people: Annotated[int, Field(ge=0)] | None = None

    task = "watchlist"

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        if listed := self.listed_plan(dataset, None, seed):
            return listed

        everyone = Person.all_in(dataset)
        trained = max(2, len(everyone) // 3) if self.training_people is None else self.training_people
        enrolled = self.people or max(1, (len(everyone) - trained) // 2)
        if trained + enrolled >= len(everyone):
            raise InputError(
                f"protocol=watchlist: too few people. It needs {trained} to train on "
                f"(protocol.training_people), {enrolled} to enrol (protocol.people) and at least one "
                f"non-mated person; the data set has {len(everyone)}."
            )
        folds = []
        for draw in range(self.draws):
            rng = Random(f"{seed}/watchlist/{draw}")
            chosen, others = self.choose(everyone, enrolled, rng)
            split = self.divide(chosen, rng)
            non_mated = len(others) - trained
            for person in others[:non_mated]:
                split.probes.extend(self.probes_from(person, person.samples, rng))
            training = training_on(others[non_mated:], Random(f"{seed}/training/{draw}"), self.training_pairs)
            folds.append(Fold(training, split.probes, split.references))
        return self.drawn_plan(folds, everyone)
