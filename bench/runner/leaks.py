"""The ways in which a test can know too much: shared people, clips, scenes and pictures."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

import numpy as np

from ..cache import memo
from ..contracts.clip import Clip
from ..contracts.dataset import Sample
from ..contracts.indexed import Indexed, distinct
from ..contracts.method import NO_GROUP
from ..contracts.protocol import Entry, Fold, Protocol, Training
from ..contracts.sources import is_stored
from ..errors import some_of
from ..faces import vectors
from ..faces.duplicates import copies_between, copies_within
from .clips import Clips
from .preparing import Source

_SMALLEST_PICTURE = 16


def leak(fold: Fold, protocol: Protocol) -> str | None:
    """Say so if the fold tests people or frames that it must not."""
    trained = {entry.person for entry in fold.training.entries} if protocol.unseen_people else set()
    if shared := sorted({entry.person for entry in fold.tested()} & trained):
        return f"both trains on and tests {some_of(shared, 1)}; training and test must share no person"
    probes = distinct(fold.probes)
    if fold.same is None and (clip := _shared_clip(probes, fold.references)):
        return f"has {clip} both in the gallery and among the probes"
    if clip := _shared_clip(probes, fold.training.entries):
        return f"trains on {clip}, which is also a probe"
    return None


def group_fault(training: Training) -> str | None:
    """Say so if the groups are not person-disjoint."""
    people, grouped = Indexed.of(entry.person for entry in training.entries), training.groups != NO_GROUP
    named, groups = people.rows[training.pairs[grouped, :2].ravel()], training.groups[grouped].repeat(2)
    homes = np.zeros(len(people.items), np.int64)
    homes[named] = groups
    if len(strays := named[homes[named] != groups]):
        return f"has {people.items[strays[0]]} in two blocks of training pairs, which must share no person"
    return None


def _shared_clip(probes: Sequence[Entry], others: Sequence[Entry]) -> str | None:
    """The id of a sample of which both sides use some of the same frames."""
    used = defaultdict(set)
    for entry in others:
        for sample in entry.samples:
            used[sample.id].add(entry.part)
    for probe in probes:
        for sample in probe.samples:
            if any({part, probe.part} != {"first_third", "last_third"} for part in used.get(sample.id, ())):
                return sample.id
    return None


def genuine_trials_within(folds: Iterable[Fold], place: Callable[[Sample], Hashable]) -> int:
    """How many genuine trials have a sample on each side from one place, such as a scene."""
    count = 0

    def places(entry: Entry) -> set[Hashable]:
        return set(map(place, entry.samples))

    for fold in folds:
        if fold.same is None:
            mates = {entry.person: places(entry) for entry in fold.references}
            count += sum(not places(probe).isdisjoint(mates.get(probe.person, ())) for probe in fold.probes)
        else:
            genuine = np.flatnonzero(fold.same)
            first, second = (Indexed.of(side)[genuine].map(places) for side in (fold.probes, fold.references))
            count += len(genuine) - sum(map(set.isdisjoint, first, second))
    return count


def copies_in(source: Source, clips: Clips, samples: Mapping[str, Sample]) -> list[tuple[str, str]]:
    """The ids of the clips that are copies of each other, pair by pair."""
    found, first = clips.acquired(), dict[str, str]()
    same = [(first[c.key], name) for name, c in found.items() if first.setdefault(c.key, name) != name]
    if has_pictures(source):
        same += memo(copies_within, found)
    same += [(a.id, b.id) for a, b in vectors.copies_within(_stored(found, samples))]
    return sorted(set(same))


def people_with_duplicate_images(
    train: Source, test: Source, tested: Clips, test_samples: Mapping[str, Sample]
) -> dict[str, tuple[str, str]]:
    """The people of `train` who have a picture in the test clips, each with the ids of such a copy."""
    samples = {sample.id: sample for sample in train.dataset.samples()}
    trained = Clips(train, map(Entry.of, samples.values()))
    copies = copies_across(test, tested, train, trained)
    alike = vectors.copies_between(
        _stored(tested.acquired(), test_samples), _stored(trained.acquired(), samples)
    )
    copies += [(a.id, b.id) for a, b in alike]
    return {samples[other].person: (name, other) for name, other in copies}


def copies_across(source: Source, clips: Clips, other: Source, others: Clips) -> list[tuple[str, str]]:
    """The ids of a clip here and of one there that have the same pictures."""
    ours, theirs = clips.acquired(), others.acquired()
    names = {clip.key: name for name, clip in ours.items()}
    copies = [(names[clip.key], name) for name, clip in theirs.items() if clip.key in names]
    if has_pictures(source) and has_pictures(other):
        copies += memo(copies_between, ours, theirs)
    return copies


def _stored(clips: Mapping[str, Clip], samples: Mapping[str, Sample]) -> dict[Sample, Clip]:
    """The clips that hold features instead of pictures."""
    return {samples[name]: clip for name, clip in clips.items() if is_stored(clip)}


def has_pictures(source: Source) -> bool:
    """Drawn faces may be as alike as they please, and tiny ones are alike by chance."""
    return not source.dataset.synthetic and min(source.crop.height, source.crop.width) >= _SMALLEST_PICTURE
