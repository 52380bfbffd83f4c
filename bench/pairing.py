"""Drawing pairs from people, and keeping people apart in blocks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from random import Random

from .contracts.dataset import Pair, Sample
from .contracts.method import NO_GROUP
from .disjoint import DisjointSet


def by_person(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    """Each person's samples, in the order given."""
    people = defaultdict(list)
    for sample in samples:
        people[sample.person].append(sample)
    return dict(people)


def by_scene(samples: Iterable[Sample]) -> list[list[Sample]]:
    """One person's samples, scene by scene."""
    scenes = defaultdict(list)
    for sample in samples:
        scenes[sample.scene].append(sample)
    return list(scenes.values())


def can_match(samples: Sequence[Sample], same_scene: bool) -> bool:
    """Whether one person's samples give a genuine pair."""
    return len(samples) > 1 if same_scene else any(s.scene != samples[0].scene for s in samples)


def draw_blocks(
    samples: Iterable[Sample], blocks: int, pairs: int, rng: Random, *, same_scene: bool = False
) -> list[list[Pair]]:
    """Deal people into blocks, and draw up to `pairs` different pairs in each, half of them genuine.

    People take turns, so that one with many clips does not dominate. Genuine pairs join two scenes; with
    `same_scene`, a person who has run out of those goes on with pairs from one scene.
    """
    people = list(by_person(samples).values())
    rng.shuffle(people)
    people.sort(key=lambda clips: not can_match(clips, same_scene))
    return [draw_pairs(people[i::blocks], pairs, rng, same_scene=same_scene) for i in range(blocks)]


def draw_pairs(
    people: Sequence[Sequence[Sample]], pairs: int, rng: Random, *, same_scene: bool = False
) -> list[Pair]:
    """Draw one block's pairs, given each person's samples."""

    def matches(samples: Sequence[Sample]) -> Iterator[tuple[Sample, Sample]]:
        scenes = by_scene(samples)
        within = (_across([[sample] for sample in scene], rng) for scene in scenes if same_scene)
        yield from chain(_across(scenes, rng), _in_turns(within))

    genuine = list(islice(_in_turns(map(matches, people)), pairs // 2))
    impostor = list(islice(_across(people, rng), len(genuine)))
    return [Pair(a, b, True) for a, b in genuine[: len(impostor)]] + [Pair(a, b, False) for a, b in impostor]


def pack_groups(pairs: Sequence[Pair], groups: int) -> list[int]:
    """Give each pair one of up to `groups` person-disjoint blocks, or `NO_GROUP` if it would join two.

    People whom pairs connect stay together until their cluster outgrows a block, so few pairs sit out.
    """
    load = Counter(person for p in pairs for person in (p.first.person, p.second.person))
    clusters, room = DisjointSet(load), 2 * len(pairs) / groups
    # Genuine pairs come first and always join: under corrected labels they may link two names.
    for pair in sorted(pairs, key=lambda p: not p.same):
        a, b = clusters[pair.first.person], clusters[pair.second.person]
        if a != b and (pair.same or load[a] + load[b] <= room):
            clusters.merge(a, b)
            load[clusters[a]] = load[a] + load[b]

    filled, block_of = [0] * groups, {}
    for root in sorted({clusters[person]: None for person in clusters}, key=lambda r: -load[r]):
        block_of[root] = emptiest = filled.index(min(filled))
        filled[emptiest] += load[root]
    ends = ((block_of[clusters[p.first.person]], block_of[clusters[p.second.person]]) for p in pairs)
    return [a if a == b else NO_GROUP for a, b in ends]


def _across(sets: Sequence[Sequence[Sample]], rng: Random) -> Iterator[tuple[Sample, Sample]]:
    """Every pair of samples from two different sets, once each, favouring no set for its size."""
    total = (sum(map(len, sets)) ** 2 - sum(len(s) ** 2 for s in sets)) // 2
    seen: set[tuple[tuple[int, int], ...]] = set()
    while len(seen) < total:
        a, b = ((i, rng.randrange(len(sets[i]))) for i in rng.sample(range(len(sets)), 2))
        if (key := (min(a, b), max(a, b))) not in seen:
            seen.add(key)
            yield sets[a[0]][a[1]], sets[b[0]][b[1]]


def _in_turns(sources: Iterable[Iterator[tuple[Sample, Sample]]]) -> Iterator[tuple[Sample, Sample]]:
    waiting = list(sources)
    while waiting:
        current, waiting = waiting, []
        for source in current:
            if (pair := next(source, None)) is not None:
                waiting.append(source)
                yield pair
