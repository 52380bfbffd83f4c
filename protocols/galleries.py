"""Dividing people's clips between a gallery and probes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, zip_longest
from random import Random
from typing import Annotated, Literal

from pydantic import Field

from bench import Dataset, Entry, Fold, InputError, OfficialGallery, Plan, Protocol, Sample, Training
from bench.contracts.dataset import GalleryKind
from bench.contracts.protocol import Folds
from bench.pairing import by_person, by_scene, can_match
from bench.training import TRAINING_PAIRS, training_from_people

from . import settings


@dataclass(frozen=True)
class Person:
    """One person's entries. They are made once, so that many draws of a large data set share them."""

    samples: Sequence[Sample]
    entries: Mapping[str, Entry]

    @staticmethod
    def all_in(dataset: Dataset) -> list[Person]:
        groups = by_person(dataset.samples()).values()
        return [Person(samples, {sample.id: Entry.of(sample) for sample in samples}) for samples in groups]


@dataclass(frozen=True)
class Split:
    """One draw's gallery, as templates and as single clips, and its probes."""

    references: list[Entry]
    gallery_clips: list[Entry]
    probes: list[Entry]


@dataclass(eq=False, kw_only=True)
class GalleryProtocol(Protocol):
    """A protocol that searches a gallery of one template a person.

    Args:
        splits: `official`, `drawn` (seeded, from the labels), or `auto`: official where there are some.
        draws: How many times to draw the people, the gallery and the probes.
        gallery_clips: The most gallery clips a person; one clip is always left for a probe.
        gallery_share: Instead, put this share of each person's scenes (source videos) in the gallery, whole.
        probe_clips: The most probe clips a person; null for all that may be compared with the gallery.
        scenes: Gallery and probe clips come from `different` scenes, from `any`, or from the `same` one.
            A result in which they share a scene is labelled same-scene.
        distractors: How many people of dataset@distractors, or vectors of method.distractors, join the
            gallery; null for all. A larger number has those of a smaller one.
        training_pairs: The most pairs to draw from the training clips.
        folds: The draws to run, such as [0,1]; null for all. The result is then marked partial.
    """

    splits: settings.Splits = "auto"
    draws: settings.Draws = 10
    people: settings.People = None
    gallery_clips: Annotated[int, Field(ge=1)] = 3
    gallery_share: Annotated[float, Field(gt=0, lt=1)] | None = None
    probe_clips: Annotated[int, Field(ge=1)] | None = None
    scenes: Literal["different", "any", "same"] = "different"
    distractors: settings.Distractors = None
    training_pairs: settings.PairCount = TRAINING_PAIRS
    folds: Folds = None

    def __post_init__(self) -> None:
        super().__init__(self.folds)
        if self.gallery_share and (self.scenes, self.gallery_clips) != (
            "different",
            GalleryProtocol.gallery_clips,
        ):
            raise InputError(
                f"protocol.gallery_share={self.gallery_share}: it puts whole scenes in the gallery, so it "
                "cannot be combined with protocol.gallery_clips or protocol.scenes"
            )

    def listed_plan(self, dataset: Dataset, kind: GalleryKind | None, seed: int) -> Plan | None:
        """A fold for each of the data set's listed splits, if those apply. With no `kind`, its open sets."""
        drawing = (
            "draws",
            "people",
            "training_people",
            "gallery_clips",
            "gallery_share",
            "probe_clips",
            "scenes",
        )
        read = partial(dataset.official_galleries, kind) if kind else dataset.official_open_sets
        splits = settings.official_splits(self, read, *drawing)
        if splits is None:
            return None
        return replace(_official_plan(splits, seed, self.training_pairs), distractors=self.distractors)

    def drawn_plan(self, folds: Sequence[Fold], everyone: Sequence[Person]) -> Plan:
        return Plan(folds, overlapping=True, notes=self.notes(everyone), distractors=self.distractors)

    def gives_probe(self, person: Person) -> bool:
        """Whether the person can be both enrolled and searched for."""
        if self.scenes == "same":
            return any(len(scene) > 1 for scene in by_scene(person.samples))
        return can_match(person.samples, same_scene=self.scenes == "any")

    def choose(self, people: Sequence[Person], count: int, rng: Random) -> tuple[list[Person], list[Person]]:
        """Draw `count` people, of whom at least one gives a probe. Also return the others, shuffled."""
        order = rng.sample(people, len(people))
        first = next((i for i, person in enumerate(order) if self.gives_probe(person)), None)
        if first is None:
            need = {
                "different": "clips from two scenes",
                "any": "two clips",
                "same": "two clips of one scene",
            }
            advice = "Add more clips."
            if any(len(person.samples) > 1 for person in people):
                advice = (
                    (
                        "Their clips are from one recording, or look so. Add other recordings, or set "
                        "protocol.scenes=any for a result that is marked same-scene."
                    )
                    if self.scenes == "different"
                    else "Add more clips, or set protocol.scenes=any."
                )
            raise InputError(
                f"protocol.scenes={self.scenes}: too few clips. A probe needs a person with "
                f"{need[self.scenes]}, and none of the {len(people)} people has that. {advice}"
            )
        if first >= count:
            order[0], order[first] = order[first], order[0]
        return order[:count], order[count:]

    def divide(self, people: Sequence[Person], rng: Random) -> Split:
        """Enrol each person, and make probes of the clips that may be compared with their gallery."""
        split = Split([], [], [])
        for person in people:
            gallery, probes = self._divide(person.samples, rng)
            split.references.append(Entry.of(*sorted(gallery, key=lambda sample: sample.id)))
            split.gallery_clips.extend(person.entries[sample.id] for sample in gallery)
            split.probes.extend(self.probes_from(person, probes, rng))
        return split

    def probes_from(self, person: Person, samples: Sequence[Sample], rng: Random) -> list[Entry]:
        """The entries of these samples, or of as many as `probe_clips` allows."""
        if self.probe_clips is not None and len(samples) > self.probe_clips:
            samples = rng.sample(samples, self.probe_clips)
        return [person.entries[sample.id] for sample in samples]

    def notes(self, people: Sequence[Person]) -> list[str]:
        """Tell of people with several clips who still give no probe."""
        idle = sum(len(person.samples) > 1 and not self.gives_probe(person) for person in people)
        if not idle:
            return []
        lack = "only one scene" if self.scenes == "different" else "no two clips of one scene"
        return [
            f"People who are in the gallery but give no probe, because they have several clips but {lack}: "
            f"{idle}."
        ]

    def _divide(self, samples: Sequence[Sample], rng: Random) -> tuple[list[Sample], list[Sample]]:
        clips = rng.sample(samples, len(samples))
        scenes = by_scene(clips)
        rng.shuffle(scenes)
        if self.scenes != "different":
            if self.scenes == "same":
                clips = next((scene for scene in scenes if len(scene) > 1), scenes[0])
            size = max(1, min(self.gallery_clips, len(clips) - 1))
            return clips[:size], clips[size:]
        if self.gallery_share is not None:
            size = max(1, min(round(self.gallery_share * len(scenes)), len(scenes) - 1))
            return list(chain(*scenes[:size])), list(chain(*scenes[size:]))

        # The gallery spans as many scenes as it can, since training learns little from a single one. Once
        # it is full, it takes no scene that the probes need.
        enrolled, probes, left = scenes[:1], [], len(clips) - len(scenes[0])
        for scene in scenes[1:]:
            full = sum(map(len, enrolled)) >= self.gallery_clips
            needed = (self.probe_clips or 1) if full else 1
            if len(enrolled) < self.gallery_clips and left - len(scene) >= needed:
                enrolled.append(scene)
                left -= len(scene)
            else:
                probes += scene
        gallery = [sample for turn in zip_longest(*enrolled) for sample in turn if sample is not None]
        return gallery[: self.gallery_clips], probes


def training_on(people: Sequence[Person], rng: Random, pairs: int) -> Training:
    """Train on every clip of these people."""
    return training_from_people([entry for p in people for entry in p.entries.values()], rng, pairs)


def _official_plan(splits: Sequence[OfficialGallery], seed: int, pairs: int) -> Plan:
    folds = []
    for number, split in enumerate(splits):
        rng = Random(f"{seed}/training/{number}")
        training = training_from_people([Entry.of(sample) for sample in split.train], rng, pairs)
        references = [Entry.of(*samples) for samples in by_person(split.gallery).values()]
        for i, entry in enumerate(references):
            if (frame := split.stills.get(entry.id)) is not None:
                references[i] = Entry(f"{entry.id}#{frame}", entry.person, entry.samples, frame)
        folds.append(Fold(training, [Entry.of(sample) for sample in split.probes], references))
    probes = [entry.id for fold in folds for entry in fold.probes]
    sources = ", ".join(dict.fromkeys(split.source for split in splits))
    reason = None if all(split.train for split in splits) else settings.NO_TRAINING
    overlapping = len(set(probes)) < len(probes)
    return Plan(
        folds, settings.kind_of(*splits), sources, overlapping, rate=splits[0].rate, no_learning=reason
    )
