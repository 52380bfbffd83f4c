"""Training labels for a fold, from listed pairs or from people."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from random import Random

import numpy as np

from .contracts.dataset import Pair, Pairs, Sample
from .contracts.method import NO_GROUP
from .contracts.protocol import Entry, Training
from .disjoint import DisjointSet
from .pairing import by_person, can_match, draw_blocks, draw_pairs, pack_groups

TRAINING_PAIRS = 6000
"""How many pairs are drawn from identities unless a setting says otherwise: as many as LFW lists."""
_MOST_GROUPS = 10


def training_from_pairs(blocks: Sequence[Sequence[Pair]]) -> Training:
    """Pair labels only. The person-disjoint blocks are the groups; a single block is divided afresh."""
    listed = [Pairs.of(block) for block in blocks if len(block)]
    if len(listed) < 2:
        pairs, groups = _grouped(blocks)
        return _assemble([Entry.of(sample) for sample in _samples_of(pairs)], pairs, groups, None)
    numbers: dict[Sample, int] = {}
    rows = []
    for block in listed:
        sides = (
            side.compact().array(lambda s: numbers.setdefault(s, len(numbers)), np.int64)
            for side in (block.first, block.second)
        )
        rows.append(np.column_stack([*sides, block.same]))
    table, samples = np.concatenate(rows), list(numbers)
    # Entries stand in the order in which the pairs first name them.
    used, firsts, places = np.unique(table[:, :2].ravel(), return_index=True, return_inverse=True)
    table[:, :2] = firsts.argsort().argsort()[places].reshape(-1, 2)
    entries = [Entry.of(samples[i]) for i in used[firsts.argsort()].tolist()]
    return Training(entries, table, np.repeat(np.arange(len(listed)), list(map(len, listed))), None)


def training_from_people(
    entries: Sequence[Entry], rng: Random, pairs: int = TRAINING_PAIRS, *, identities: bool = True
) -> Training:
    """These one-sample entries with their identities, and up to `pairs` pairs drawn inside groups."""
    samples = [entry.samples[0] for entry in entries]
    people = by_person(samples)
    matchable = sum(can_match(clips, same_scene=True) for clips in people.values())
    # Four people a group give varied impostor pairs, but two groups of two beat having no validation.
    wanted = max(len(people) // 4, min(2, len(people) // 2))
    count = max(1, min(_MOST_GROUPS, wanted, matchable, pairs // 2))
    blocks = draw_blocks(samples, count, pairs // count, rng, same_scene=True)
    numbers = {person: number for number, person in enumerate(people)}
    return _assemble(
        entries,
        list(chain(*blocks)),
        [group for group, block in enumerate(blocks) for _ in block],
        [numbers[sample.person] for sample in samples] if identities else None,
    )


def unrestricted_training(
    blocks: Sequence[Sequence[Pair]], samples: Iterable[Sample], rng: Random, pairs: int = TRAINING_PAIRS
) -> Training:
    """The listed pairs, all samples of the people in them, identities, and up to `pairs` more drawn pairs.

    The list outranks the names. Two names that a genuine pair links are one identity. Where an impostor
    pair splits a name, only that name's listed samples are used, linked only as the list links them.
    """
    listed, groups = _grouped(blocks)
    in_list = _samples_of(listed)
    split = {p.first.person for p in listed if not p.same and p.first.person == p.second.person}
    sound = {sample.person for sample in in_list} - split
    everyone = list(dict.fromkeys(chain(in_list, (s for s in samples if s.person in sound))))

    def identity(sample: Sample) -> str | Sample:
        return sample if sample.person in split else sample.person

    linked = DisjointSet(map(identity, everyone))
    for pair in listed:
        if pair.same:
            linked.merge(identity(pair.first), identity(pair.second))

    people = by_person(s for s in everyone if s.person in sound and linked.subset_size(s.person) == 1)
    members: dict[int, dict[str, list[Sample]]] = {group: {} for group in groups if group != NO_GROUP}
    for pair, group in zip(listed, groups, strict=True):
        if group != NO_GROUP:
            members[group] |= {s.person: people[s.person] for s in _samples_of([pair]) if s.person in people}
    known = {frozenset((p.first, p.second)) for p in listed}
    for group, block in members.items():
        drawn = draw_pairs(list(block.values()), pairs // len(members), rng, same_scene=True)
        fresh = [p for p in drawn if frozenset((p.first, p.second)) not in known]
        genuine = [p for p in fresh if p.same]
        extra = genuine + list(islice((p for p in fresh if not p.same), len(genuine)))
        listed += extra
        groups += [group] * len(extra)

    numbers: dict[object, int] = {}
    identities = [numbers.setdefault(linked[identity(sample)], len(numbers)) for sample in everyone]
    return _assemble([Entry.of(sample) for sample in everyone], listed, groups, identities)


def _grouped(blocks: Sequence[Sequence[Pair]]) -> tuple[list[Pair], list[int]]:
    blocks = [block for block in blocks if block]
    pairs = list(chain(*blocks))
    if len(blocks) > 1:
        return pairs, [group for group, block in enumerate(blocks) for _ in block]
    people = len({sample.person for sample in _samples_of(pairs)})
    return pairs, pack_groups(pairs, max(2, min(_MOST_GROUPS, people // 20)))


def _samples_of(pairs: Iterable[Pair]) -> list[Sample]:
    return list(dict.fromkeys(sample for pair in pairs for sample in (pair.first, pair.second)))


def _assemble(
    entries: Sequence[Entry], pairs: Sequence[Pair], groups: Sequence[int], identities: Sequence[int] | None
) -> Training:
    index = {entry.samples[0].id: i for i, entry in enumerate(entries)}
    rows = [(index[p.first.id], index[p.second.id], p.same) for p in pairs]
    return Training(
        entries,
        np.array(rows, np.int64).reshape(-1, 3),
        np.array(groups, np.int64),
        None if identities is None else np.array(identities, np.int64),
    )
