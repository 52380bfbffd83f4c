"""The VDP paper's protocol: identify every frame, with gallery and probe from one scene."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Literal

from bench import Dataset, Entry, Fold, InputError, Plan, Protocol, Sample, Skip, register
from bench.contracts.protocol import Folds
from bench.pairing import by_person, by_scene
from bench.training import training_from_people

from . import settings


@register("frame_identification")
@dataclass(eq=False, kw_only=True)
class FrameIdentification(Protocol):
    """Give each probe frame the person of its nearest gallery frame, within one scene (same-scene).

    Each person has one gallery and one probe clip: two clips of a scene or, where the scene has one clip,
    its first and last third.

    Args:
        splits: `auto` or `drawn`: there are no official splits.
        draws: How many times to draw each person's scene and clips.
        people: How many people each draw takes; null for all.
        folds: The draws to run, such as [0,1]; null for all. The result is then marked partial.
    """

    splits: Literal["auto", "drawn"] = "auto"
    draws: settings.Draws = 1
    people: settings.People = None
    folds: Folds = None

    task = "frame_identification"
    unseen_people = False

    def __post_init__(self) -> None:
        super().__init__(self.folds)

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        everyone = list(by_person(dataset.samples()).values())
        if len(everyone) < (self.people or 2):
            need = f"protocol.people={self.people}" if self.people else "identification needs two people"
            raise InputError(f"{need}: too few people; the data set has {len(everyone)}")

        @cache
        def has_thirds(sample: Sample) -> bool:
            # A clip with no face stays in the draw, to count as a miss.
            clip = dataset.clip(sample)
            return clip is None or len(clip) >= 3

        folds = []
        for draw in range(self.draws):
            rng = Random(f"{seed}/frame_identification/{draw}")
            chosen = rng.sample(everyone, self.people) if self.people else everyone
            divided = [_divide(samples, has_thirds, rng) for samples in chosen]
            gallery = [entry for entry, _ in divided]
            probes = [probe for _, probe in divided if probe is not None]
            if not probes:
                raise Skip(
                    "frame_identification needs video: no person has two clips of one scene, "
                    "or a clip of three frames"
                )
            folds.append(Fold(training_from_people(gallery, rng), probes, gallery))
        idle = max(len(fold.references) - len(fold.probes) for fold in folds)
        notes = [
            f"People who are in the gallery but give no probe, because they have too few frames: {idle}."
        ]
        return Plan(folds, overlapping=True, notes=notes if idle else [])


def _divide(
    samples: Sequence[Sample], has_thirds: Callable[[Sample], bool], rng: Random
) -> tuple[Entry, Entry | None]:
    """One person's gallery entry and probe entry."""
    scenes = by_scene(samples)
    rng.shuffle(scenes)
    for scene in scenes:
        if len(scene) > 1:
            gallery, probe = rng.sample(scene, 2)
            return Entry.of(gallery), Entry.of(probe)
        if has_thirds(scene[0]):
            return Entry.of(scene[0], part="first_third"), Entry.of(scene[0], part="last_third")
    return Entry.of(scenes[0][0]), None
