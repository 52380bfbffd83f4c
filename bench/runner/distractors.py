"""More people for a gallery, from another data set."""

from collections.abc import Collection
from random import Random

from ..contracts.dataset import Dataset
from ..contracts.protocol import Entry
from ..errors import InputError, some_of
from ..names import plain_name
from ..pairing import by_person


def choose_distractors(
    dataset: Dataset, known: Collection[str], count: int | None, seed: int
) -> tuple[list[Entry], list[str]]:
    """One sample each of people who are not `known`, and notes. A smaller count gives the first of them."""
    taken = set(map(plain_name, known))
    people = by_person([sample for sample in dataset.listed_samples() if sample.person])
    shared = sorted(person for person in people if plain_name(person) in taken)
    # Shuffled before any are taken out, so that those have no say in the order of the others.
    order = Random(f"{seed}/distractors").sample(sorted(people), len(people))
    entries = [Entry.of(people[person][0]) for person in order if plain_name(person) not in taken]
    if count is not None and count > len(entries):
        raise InputError(
            f"protocol.distractors={count}: dataset@distractors has {len(entries):,} people who are neither "
            "enrolled nor annotated"
        )
    notes = [f"Distractors: {note}" for note in dataset.notes()]
    if shared:
        notes.append(
            f"Distractors who were left out because they are enrolled or annotated ({len(shared):,}): "
            f"{some_of(shared)}."
        )
    if dataset.synthetic:
        notes.append("The distractors are synthetic.")
    return entries[:count], notes
