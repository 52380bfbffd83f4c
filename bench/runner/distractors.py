"""Choosing more people for a gallery: from another data set, or as ready vectors. No picture is read here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..contracts.dataset import Dataset, Use
from ..contracts.protocol import Entry, Plan, Protocol
from ..contracts.registration import name_of
from ..contracts.sources import FeatureTable
from ..errors import IdleSetting, InputError, Skip, some_of
from ..names import plain_name
from ..pairing import by_person
from ..result_files.model_files import Trainees
from ..tasks.base import Task
from .cross_training import check_crops
from .preparing import Source, refuse_idle_settings

PREFIX = "distractor:"
"""Before a distractor's id in a run's scores, since the tested data may have the same id."""


@dataclass(frozen=True)
class ReadyVectors:
    file: Path
    table: FeatureTable
    rows: NDArray[np.intp]
    """Those that were chosen, rising."""


@dataclass(frozen=True)
class Distractors:
    """Either `entries` of `source`, or `ready` vectors."""

    entries: Sequence[Entry] = ()
    source: Source | None = None
    ready: ReadyVectors | None = None
    trainees: Collection[str] = ()
    """The people of `dataset@train` who could be distractors, and so are not trained on."""
    notes: list[str] = field(default_factory=list)
    learned: Trainees | None = None
    """What the model of `fitted=` was trained on."""

    def __len__(self) -> int:
        return len(self.ready.rows) if self.ready else len(self.entries)

    def name(self, number: int) -> tuple[str, str]:
        """The id and the person."""
        if self.ready:
            person = f"{self.ready.file.name}#{self.ready.rows[number]}"
            return PREFIX + person, person
        return PREFIX + self.entries[number].id, self.entries[number].person

    def identity(self) -> object:
        """What joins the digest of the trials."""
        if self.ready and len(self):
            return self.ready.table.digest, xxhash.xxh3_64_hexdigest(self.ready.rows.astype("<i8").tobytes())
        return sorted((entry.id, entry.person) for entry in self.entries)


def choose_distractors(
    protocol: Protocol,
    task: Task,
    plan: Plan,
    source: Source,
    train: Source | None,
    other: Source | None,
    seed: int,
) -> Distractors:
    """`plan.distractors` of them. With one seed, a smaller number gives some of those of a larger."""
    ready = source.preprocessor.ready_distractors()
    if ready and other:
        raise InputError("method.distractors and dataset@distractors are both given. Leave one of them out.")
    if ready:
        given = "method.distractors", str(ready[0])
    elif other:
        given = "dataset@distractors", name_of(other.faces.dataset)
    elif plan.distractors is None:
        return Distractors()
    else:
        reason = "neither dataset@distractors nor method.distractors is given"
        raise IdleSetting("protocol.distractors", plan.distractors, reason)
    if not (task.takes_shortlists or task.tracks_footage):
        raise IdleSetting(*given, f"protocol={name_of(protocol)} takes no distractors")
    if ready and source.facts.needs:
        needs = " and ".join(source.facts.needs)
        raise Skip(f"The aggregator needs the frames' {needs}, and the vectors of {ready[0].name} have none.")
    if ready:
        return _of_file(*ready, plan.distractors, seed)
    assert other
    return _of_dataset(other, plan, source, train, seed)


def _of_file(file: Path, table: FeatureTable, count: int | None, seed: int) -> Distractors:
    total = len(table.array)
    if count is not None and count > total:
        raise InputError(f"protocol.distractors={count}: {file} has only {total:,} vectors")
    rows = np.sort(np.random.RandomState(seed).permutation(total)[:count])  # Its numbers never change.
    note = (
        f"The vectors of {file.name} have no names. A copy of a tested or training vector is left out, but "
        "another picture of such a person cannot be told."
    )
    return Distractors(ready=ReadyVectors(file, table, rows), notes=[note] if len(rows) else [])


def _of_dataset(other: Source, plan: Plan, source: Source, train: Source | None, seed: int) -> Distractors:
    """The first sample of each person whom the tested data do not name."""
    dataset, notes = other.faces.dataset, []
    if source.preprocessor.uses_dataset_crop:
        notes += check_crops(other.crop, source.crop, "distractors")
    refuse_idle_settings("distractors", dataset, dataset.idle_settings(Use(None, cross_trained=True)))
    notes += [f"Distractors: {note}" for note in dataset.notes()]
    people = by_person([sample for sample in dataset.listed_samples() if sample.person])
    known = set(map(plain_name, _people_of(source.dataset, plan)))
    # Shuffled before any are taken out, so that those have no say in the order of the others.
    order = Random(f"{seed}/distractors").sample(sorted(people), len(people))
    entries = [Entry.of(people[person][0]) for person in order if plain_name(person) not in known]
    if (plan.distractors or 0) > len(entries) or (plan.distractors is None and not entries):
        key = (
            "dataset@distractors" if plan.distractors is None else f"protocol.distractors={plan.distractors}"
        )
        raise InputError(
            f"{key}: {name_of(dataset)} has {len(entries):,} people who are not in the tested data too"
        )
    if shared := sorted(person for person in people if plain_name(person) in known):
        notes.append(
            f"Distractors who were left out because they are in the tested data ({len(shared):,}): "
            f"{some_of(shared)}."
        )
    if "people" in source.dataset.conditions() or "people" in dataset.conditions():
        notes.append(
            "Without names, a distractor who is a tested person can be told only by a copied picture."
        )
    if dataset.synthetic:
        notes.append("The distractors are synthetic.")
    trainees: list[str] = []
    if train is not None:
        # All of them and not just those that were chosen, so that a sweep over their number has one model.
        offered = {plain_name(entry.person) for entry in entries}
        trainees = sorted({s.person for s in train.dataset.samples() if plain_name(s.person) in offered})
    if trainees:
        notes.append(
            f"People of dataset@distractors who are in dataset@train, taken out of training "
            f"({len(trainees):,}): {some_of(trainees)}."
        )
    return Distractors(entries[: plan.distractors], other, trainees=trainees, notes=notes)


def _people_of(dataset: Dataset, plan: Plan) -> set[str]:
    """Everyone in the tested data, so that the distractors are the same in every fold."""
    people = {sample.person for sample in dataset.listed_samples()}
    for fold in plan.folds:
        people.update(entry.person for entry in (*fold.tested(), *fold.training.entries))
    if plan.uncut and plan.uncut.annotations:
        people.update(plan.uncut.annotations.people)
    return people
