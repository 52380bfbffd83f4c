"""Who is it? Closed-set identification, trained on the gallery."""

from __future__ import annotations

from random import Random

from bench import Dataset, Fold, InputError, Plan, register
from bench.training import training_from_people

from .galleries import GalleryProtocol, Person


@register("identification")
class Identification(GalleryProtocol):
    """Rank a gallery of one template a person for each probe; the method trains on the gallery.

    Args:
        people: How many people each draw takes; null for all.
    """

    task = "identification"
    unseen_people = False

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        if listed := self.listed_plan(dataset, "identification", seed):
            return listed

        everyone = Person.all_in(dataset)
        if len(everyone) < (self.people or 2):
            need = f"protocol.people={self.people}" if self.people else "identification needs two people"
            raise InputError(f"{need}: too few people; the data set has {len(everyone)}")
        folds = []
        for draw in range(self.draws):
            rng = Random(f"{seed}/identification/{draw}")
            chosen, _ = self.choose(everyone, self.people or len(everyone), rng)
            split = self.divide(chosen, rng)
            training = training_from_people(split.gallery_clips, rng, self.training_pairs)
            folds.append(Fold(training, split.probes, split.references))
        return self.drawn_plan(folds, everyone)
