"""Identification of people who are absent from training: Celebrity-1000's "open-set" protocol."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from bench import Dataset, Fold, InputError, Plan, Protocol, register
from bench.training import TRAINING_PAIRS

from . import settings
from .galleries import DRAWS, GALLERY_CLIPS, GalleryRule, Person, official_plan, training_on


@register("identification_unseen")
class IdentificationUnseen(Protocol):
    """Rank a gallery for each probe, with no rejection; the method trains on other people.

    Args:
        splits: `official`, `drawn` (seeded, from the labels), or `auto`: official where there are some.
        draws: How many times to draw the people, the gallery and the probes.
        people: How many people each draw tests; null for all who are not in training.
        training_people: How many people each draw trains on; null for all who are not tested or, if
            `people` is null too, for half of everyone.
        gallery_clips: The most gallery clips a person; one clip is always left for a probe.
        gallery_share: Instead, put this share of each person's scenes (source videos) in the gallery, whole.
        probe_clips: The most probe clips a person; null for all that may be compared with the gallery.
        scenes: Gallery and probe clips come from `different` scenes, from `any`, or from the `same` one.
            A result in which they share a scene is labelled same-scene.
        training_pairs: The most pairs to draw from the training clips.
        folds: The draws to run, such as [0,1]; null for all. The result is then marked partial.
    """

    task = "identification"

    def __init__(
        self,
        *,
        splits: str = "auto",
        draws: int = DRAWS,
        people: int | None = None,
        training_people: int | None = None,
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
        self.training_people = settings.whole_or_none("training_people", training_people, 0)
        self.rule = GalleryRule(gallery_clips, gallery_share, probe_clips, scenes)
        self.training_pairs = settings.whole("training_pairs", training_pairs, 0, settings.MAX_PAIRS)

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        sizes = {"people": self.people, "training_people": self.training_people}
        drawing = settings.changed(IdentificationUnseen, draws=self.draws, **sizes, **vars(self.rule))
        listed = settings.official_splits(
            self.splits, lambda: dataset.official_galleries("identification_unseen"), drawing
        )
        if listed is not None:
            return official_plan(listed, seed, self.training_pairs)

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
            chosen, others = self.rule.choose(everyone, tested, rng)
            division = self.rule.divide(chosen, rng)
            # From the end, so that the training people stay the same while the number tested is swept.
            training = training_on(
                others[len(others) - trained :], Random(f"{seed}/training/{draw}"), self.training_pairs
            )
            folds.append(Fold(training, division.probes, division.references))
        return Plan(folds, overlapping=True, notes=self.rule.notes(everyone))
