"""Training on another data set."""

from collections.abc import Collection
from random import Random

from ..contracts.dataset import Crop, Dataset
from ..contracts.protocol import Entry, Training
from ..errors import InputError
from ..names import plain_name
from ..training import training_from_pairs, training_from_people, unrestricted_training
from .leaks import group_fault
from .roles import for_testing, for_training


def check_crops(train: Crop, test: Crop, key: str = "train") -> list[str]:
    """Refuse crops that differ. The margin of ready crops is unknown, which gives a note."""
    margins = {train.margin, test.margin}
    if (train.height, train.width) != (test.height, test.width) or len(margins - {None}) > 1:
        raise InputError(
            f"The crop of dataset@{key} ({_describe(train)}) differs from the test crop ({_describe(test)}). "
            f"Make {key}.margin and {key}.size equal to dataset.margin and dataset.size."
        )
    if None in margins:
        return [
            "The pictures came already cropped, with an unknown margin. vfbench checked only that the "
            "training and test crops have the same size."
        ]
    return []


def cross_training(
    train: Dataset,
    test: Dataset,
    seed: int,
    restricted: bool,
    duplicated_people: Collection[str] = (),
    labels: str = "auto",
) -> tuple[Training, int]:
    """All of `train` but the people of `test`, and how many people that took out.

    Where some of its samples have the role `train`, only those are taken.
    `duplicated_people` are people of `train` whose images are in `test` under other names.
    With `labels="identities"`, official pairs gain their people's names and other samples, as they do under
    an unrestricted protocol.
    """
    train, test = for_training(train), for_testing(test)
    tested = {plain_name(person) for person in {sample.person for sample in test.samples()}}
    shared = {person for person in {s.person for s in train.samples()} if plain_name(person) in tested}
    shared |= set(duplicated_people)
    rng, wants_names = Random(f"{seed}/outside"), labels == "identities"
    if (official := train.official_pairs()) is not None and official.rate is None:
        blocks = [
            [p for p in b if shared.isdisjoint((p.first.person, p.second.person))] for b in official.blocks
        ]
        if wants_names and any(blocks):
            training = unrestricted_training(blocks, train.samples(), rng)
        else:
            training = training_from_pairs(blocks)
        if fault := group_fault(training):
            raise InputError(f"{official.source}: it {fault}")
    else:
        entries = [Entry.of(sample) for sample in train.samples() if sample.person not in shared]
        training = training_from_people(entries, rng, identities=wants_names or not restricted)
    if not training.entries:
        raise InputError(
            f"train: nothing is left to train on once the {len(shared)} people whom it shares with the "
            "test data set are taken out. Train on a data set of other people."
        )
    return training, len(shared)


def _describe(crop: Crop) -> str:
    margin = "ready crops" if crop.margin is None else f"margin {crop.margin}"
    return f"{margin}, {crop.width}×{crop.height} px"
