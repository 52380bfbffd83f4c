"""Same person or not? k-fold verification on pairs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Annotated

from pydantic import Field

from bench import Dataset, Entry, Fold, InputError, OfficialPairs, Pair, Plan, Protocol, Use, register
from bench.contracts.dataset import Pairs
from bench.contracts.indexed import distinct
from bench.contracts.protocol import Folds
from bench.pairing import by_person, can_match, draw_blocks
from bench.training import TRAINING_PAIRS, training_from_pairs, training_from_people, unrestricted_training

from . import settings


@register("verification")
@dataclass(eq=False, kw_only=True)
class Verification(Protocol):
    """Decide whether two clips show one person, over person-disjoint folds.

    Args:
        splits: `official`, `drawn` (seeded, from the labels), or `auto`: official where there are some.
        restricted: Give the method pair labels only. With false it also gets identities, every clip of
            the training people, and more pairs.
        n_folds: How many folds to draw.
        pairs_per_fold: The most pairs to draw for a fold; half are genuine.
        same_scene: Also draw genuine pairs from within one scene. The result is then labelled same-scene.
        training_pairs: The most pairs to draw from identities, when not restricted.
        folds: The folds to run, such as [0,1]; null for all. The result is then marked partial.
    """

    splits: settings.Splits = "auto"
    restricted: bool = True
    n_folds: Annotated[int, Field(ge=2, le=1000)] = 10
    pairs_per_fold: Annotated[int, Field(ge=2, le=settings.MAX_PAIRS)] = 600
    same_scene: bool = False
    training_pairs: settings.PairCount = TRAINING_PAIRS
    folds: Folds = None

    def __post_init__(self) -> None:
        super().__init__(self.folds)

    def plan(self, dataset: Dataset, seed: int) -> Plan:
        official = settings.official_splits(
            self, dataset.official_pairs, "n_folds", "pairs_per_fold", "same_scene"
        )
        if official and official.rate:
            if not self.restricted:
                raise InputError(
                    "protocol.restricted=false has no effect here: these lists define their own training data"
                )
            return self._at_a_rate(official, seed)
        blocks = official.blocks if official else self._draw(dataset, seed)
        arrays, folds = list(map(Pairs.of, blocks)), []
        for tested in official.tested if official else range(len(blocks)):
            if self.restricted:
                training = training_from_pairs(arrays[:tested] + arrays[tested + 1 :])
            else:
                others = [block for i, block in enumerate(blocks) if i != tested]
                rng = Random(f"{seed}/training/{tested}")
                training = unrestricted_training(others, dataset.samples(), rng, self.training_pairs)
            folds.append(Fold.of_pairs(training, arrays[tested]))
        if official is None:
            return Plan(folds)
        people = [{s.person for side in (b.first, b.second) for s in distinct(side)} for b in arrays]
        shared = sum(map(len, people)) > len(set().union(*people))
        fault = "names no people" if not official.named else "has folds that share people" if shared else None
        reason = fault and f"the list {fault}. Train it on other people with dataset@train="
        return Plan(
            folds, settings.kind_of(official), official.source, notes=official.notes, no_learning=reason
        )

    def _at_a_rate(self, official: OfficialPairs, seed: int) -> Plan:
        """With no threshold to set, the blocks' own training samples serve, and come with identities."""
        folds = []
        for i in official.tested:
            entries = list(map(Entry.of, official.train[i])) if official.train else []
            training = training_from_people(entries, Random(f"{seed}/training/{i}"))
            folds.append(Fold.of_pairs(training, official.blocks[i]))
        reason = None if official.train else settings.NO_TRAINING
        return Plan(
            folds,
            settings.kind_of(official),
            official.source,
            len(folds) > 1,
            official.notes,
            official.rate,
            reason,
        )

    def idle_settings(self, use: Use) -> Mapping[str, str]:
        idle = {"training_pairs": "more pairs are drawn only with protocol.restricted=false"}
        return idle if self.restricted else super().idle_settings(use)

    def _draw(self, dataset: Dataset, seed: int) -> Sequence[Sequence[Pair]]:
        people = by_person(dataset.samples()).values()
        if self.n_folds * self.pairs_per_fold > settings.MAX_PAIRS:
            raise InputError(
                f"protocol.n_folds × protocol.pairs_per_fold is over the limit of {settings.MAX_PAIRS:,} "
                "drawn pairs: lower one of them"
            )

        def most_folds(same_scene: bool) -> int:
            return min(len(people) // 2, sum(can_match(samples, same_scene) for samples in people))

        if (most := most_folds(self.same_scene)) < self.n_folds:
            matchable = sum(can_match(samples, self.same_scene) for samples in people)
            advice = f"Set protocol.n_folds={most}, or add more." if most > 1 else "Add more people or clips."
            if most_folds(True) > max(most, 1):
                advice += " protocol.same_scene=true would allow genuine pairs within one scene or recording."
            raise InputError(
                f"protocol.n_folds={self.n_folds}: too few people or clips. Each fold needs two people, one "
                f"of them with {'two clips' if self.same_scene else 'clips from two scenes'}; the data set "
                f"has {len(people)} people, and {matchable} of them have such clips. {advice}"
            )
        rng = Random(f"{seed}/verification")
        return draw_blocks(
            dataset.samples(), self.n_folds, self.pairs_per_fold, rng, same_scene=self.same_scene
        )
