"""Who is it? Closed-set identification, trained on the gallery."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from bench import Dataset, Fold, InputError, Plan, Protocol, register
from bench.training import TRAINING_PAIRS, training_from_people

from . import settings
from .galleries import DRAWS, GALLERY_CLIPS, GalleryRule, Person, official_plan


@register("identification")
class Identification(Protocol):
    """Rank a gallery of one template a person for each probe; the method trains on the gallery.

    Args:
        splits: `official`, `drawn` (seeded, from the labels), or `auto`: official where there are some.
        draws: How many times to draw the gallery and the probes.
        people: How many people each draw takes; null for all.
        gallery_clips: The most gallery clips a person; one clip is always left for a probe.
        gallery_share: Instead, put this share of each person's scenes (source videos) in the gallery, whole.
        probe_clips: The most probe clips a person; null for all that may be compared with the gallery.
        scenes: Gallery and probe clips come from `different` scenes, from `any`, or from the `same` one.
            A result in which they share a scene is labelled same-scene.
        training_pairs: The most pairs to draw from the training clips.
        folds: The draws to run, such as [0,1]; null for all. The result is then marked partial.
    """

    task = "identification"
    unseen_people = False

    def __init__(
        self,
        *,
        splits: str = "auto",
        draws: int = DRAWS,
        people: int | None = None,
        gallery_clips: int = GALLERY_CLIPS,
        gallery_share: float | None = None,
        probe_clips: int | None = None,
        scenes: str = "different",
        training_pairs: int = TRAINING_PAIRS,
        folds: Sequence[int] | None = None,
    ) -> None:
        super().__init__(folds)
        self.splits = settings.split_choice(splits)
        self.draws = settings.whole("draws", draws, 1, settings.MAX_FOLDS)
        self.people = settings.whole_or_none("people", people, 2)
        self.rule = GalleryRule(gallery_clips, gallery_share, probe_clips, scenes)
        self.training_pairs = settings.whole("training_pairs", training_pairs, 0, settings.MAX_PAIRS)

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        drawing = settings.changed(Identification, draws=self.draws, people=self.people, **vars(self.rule))
        listed = settings.official_splits(
            self.splits, lambda: dataset.official_galleries("identification"), drawing
        )
        if listed is not None:
            return official_plan(listed, seed, self.training_pairs)

        everyone = Person.all_in(dataset)
        if len(everyone) < (self.people or 2):
            need = f"protocol.people={self.people}" if self.people else "identification needs two people"
            raise InputError(f"{need}: too few people; the data set has {len(everyone)}")
        folds = []
        for draw in range(self.draws):
            rng = Random(f"{seed}/identification/{draw}")
            chosen, _ = self.rule.choose(everyone, self.people or len(everyone), rng)
            division = self.rule.divide(chosen, rng)
            training = training_from_people(division.gallery_clips, rng, self.training_pairs)
            folds.append(Fold(training, division.probes, division.references))
        return Plan(folds, overlapping=True, notes=self.rule.notes(everyone))
