"""Holding every protocol to the roles that a user gave the samples."""

from ..contracts.dataset import Dataset
from ..contracts.protocol import Plan
from ..errors import InputError, Skip, some_of
from ..tasks.base import Task
from .views import view


def check_footage(dataset: Dataset, task: Task) -> None:
    """Uncut footage must not pass for the clips of one nameless person."""
    if not task.tracks_footage and (footage := _uncut_footage(dataset)):
        raise Skip(
            f"The data set has uncut footage, which only protocol=surveillance takes: {some_of(footage, 3)}. "
            "Other protocols need a person for each probe."
        )


def _uncut_footage(dataset: Dataset) -> list[str]:
    roles = dataset.given_roles
    samples = dataset.listed_samples() if roles else ()
    return [sample.id for sample in samples if roles[sample.id] == "probe" and not sample.person]


def for_testing(dataset: Dataset) -> Dataset:
    """The data set without its samples for training, so that nothing is drawn from them."""
    roles = dataset.given_roles
    if "train" not in roles.values():
        return dataset
    samples = [sample for sample in dataset.samples() if roles[sample.id] != "train"]
    if not samples:
        raise InputError("dataset: every clip has role=train, so none is left to test")
    return view(dataset, samples=lambda: samples)


def for_training(dataset: Dataset) -> Dataset:
    """For dataset@train: just its samples for training, if it has any."""
    roles = dataset.given_roles
    if "train" not in roles.values() and (footage := _uncut_footage(dataset)):
        raise InputError(
            f"dataset@train: has uncut footage ({some_of(footage, 3)}), and no clip with role=train"
        )
    if "train" not in roles.values() or dataset.official_pairs() is not None:
        return dataset
    return view(dataset, samples=lambda: [s for s in dataset.samples() if roles[s.id] == "train"])


def training_notes(dataset: Dataset) -> list[str]:
    """What dataset@train has to say, and what becomes of its roles."""
    notes = list(dataset.notes())
    if roles := dataset.given_roles:
        left = len(roles) - len(for_training(dataset).samples())
        if left:
            notes.append(f"Clips that were left out of training because their role is not train: {left:,}.")
        elif set(roles.values()) != {"train"}:
            notes.append("The training set's roles are ignored, so clips of every role are trained on.")
    return [f"Training data: {note}" for note in notes]


def role_notes(dataset: Dataset, plan: Plan, task: Task, cross_trained: bool) -> list[str]:
    """Name the roles that the plan does not follow. One that tests a sample for training is refused."""
    roles, notes = dataset.given_roles, []
    if not roles:
        return []
    training = {sample.id for sample in dataset.listed_samples() if roles[sample.id] == "train"}
    tested = {sample.id for fold in plan.folds for entry in fold.tested() for sample in entry.samples}
    if wrong := sorted(training & tested):
        raise InputError(
            f"{plan.source or 'protocol'}: it tests clips that have role=train: {len(wrong):,}, such as "
            f"{some_of(wrong, 3)}. Take them out of the trials, or change their role"
        )
    if not cross_trained:
        training -= {s.id for fold in plan.folds for entry in fold.training.entries for s in entry.samples}
    if training:
        notes.append(
            f"Clips with role=train, which are not tested and are not in this protocol's training set: "
            f"{len(training):,}, such as {some_of(sorted(training), 3)}."
        )
    divided = sum(role in ("gallery", "probe") for role in roles.values())
    if divided and (plan.splits == "drawn" or task.compares_pairs):
        notes.append(
            f"This protocol ignores the roles gallery and probe, so their {divided:,} clips are used alike."
        )
    if "test" in roles.values() and not cross_trained:
        trained = {s.id for fold in plan.folds for entry in fold.training.entries for s in entry.samples}
        if count := sum(roles[name] == "test" for name in trained):
            notes.append(f"Clips with role=test that the protocol's own folds also train on: {count:,}.")
    return notes
