"""Is this anyone on the list? Open-set identification with rejection."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from bench import Dataset, Fold, InputError, Plan, Protocol, register
from bench.training import TRAINING_PAIRS

from . import settings
from .galleries import DRAWS, GALLERY_CLIPS, GalleryRule, Person, training_on


@register("watchlist")
class Watchlist(Protocol):
    """Find enrolled people among strangers; the method trains on people who are neither.

    Args:
        splits: `auto` or `drawn`: there are no official watchlists.
        draws: How many times to draw the people, the gallery and the probes.
        people: How many people each draw enrols; null for half of those who are not in training.
            The rest are strangers.
        training_people: How many people each draw trains on; null for a third of everyone.
        gallery_clips: The most gallery clips a person; one clip is always left for a probe.
        gallery_share: Instead, put this share of each person's scenes (source videos) in the gallery, whole.
        probe_clips: The most probe clips a person; null for all that may be compared with the gallery.
        scenes: Gallery and probe clips come from `different` scenes, from `any`, or from the `same` one.
            A result in which they share a scene is labelled same-scene.
        training_pairs: The most pairs to draw from the training clips.
        folds: The draws to run, such as [0,1]; null for all. The result is then marked partial.
    """

    task = "watchlist"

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
        self.splits = settings.one_of("splits", splits, "auto", "drawn")
        self.draws = settings.whole("draws", draws, 1, settings.MAX_FOLDS)
        self.people = settings.whole_or_none("people", people, 1)
        self.training_people = settings.whole_or_none("training_people", training_people, 0)
        self.rule = GalleryRule(gallery_clips, gallery_share, probe_clips, scenes)
        self.training_pairs = settings.whole("training_pairs", training_pairs, 0, settings.MAX_PAIRS)

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        everyone = Person.all_in(dataset)
        trained = max(2, len(everyone) // 3) if self.training_people is None else self.training_people
        enrolled = self.people or max(1, (len(everyone) - trained) // 2)
        if trained + enrolled >= len(everyone):
            raise InputError(
                f"protocol=watchlist: too few people. It needs {trained} to train on "
                f"(protocol.training_people), {enrolled} to enrol (protocol.people) and at least one "
                f"stranger; the data set has {len(everyone)}."
            )
        folds = []
        for draw in range(self.draws):
            rng = Random(f"{seed}/watchlist/{draw}")
            chosen, others = self.rule.choose(everyone, enrolled, rng)
            division = self.rule.divide(chosen, rng)
            strangers = len(others) - trained
            for person in others[:strangers]:
                division.probes.extend(self.rule.probes_from(person, person.samples, rng))
            training = training_on(others[strangers:], Random(f"{seed}/training/{draw}"), self.training_pairs)
            folds.append(Fold(training, division.probes, division.references))
        return Plan(folds, overlapping=True, notes=self.rule.notes(everyone))
