"""Which clips a guess at their scenes may join, whether it goes by pictures or by features."""

from collections import defaultdict
from collections.abc import Collection, Container, Sequence

from ..contracts.dataset import Sample
from ..disjoint import DisjointSet


def with_given_scenes(samples: Collection[Sample]) -> set[Sample]:
    """A clip that was given no scene has a clip's id for one."""
    ids = {sample.id for sample in samples}
    return {sample for sample in samples if sample.scene not in ids}


class GuessedScenes:
    """One person's clips. One that was given no scene may join any other, but given scenes stay apart."""

    def __init__(self, clips: Sequence[Sample], given: Container[Sample]) -> None:
        self.clips, self._joined = clips, DisjointSet(clips)
        self._given = {sample for sample in clips if sample in given}
        """It has the root of each set that holds a given scene."""

    def join(self, first: Sample, second: Sample) -> None:
        are_given = [self._joined[sample] in self._given for sample in (first, second)]
        if not all(are_given):
            self._joined.merge(first, second)
            if any(are_given):
                self._given.add(self._joined[first])

    def are_joined(self, first: Sample, second: Sample) -> bool:
        return bool(self._joined.connected(first, second))

    def recordings(self) -> list[list[Sample]]:
        """The sets of two or more clips."""
        sets = defaultdict(list)
        for sample in self.clips:
            sets[self._joined[sample]].append(sample)
        return [clips for clips in sets.values() if len(clips) > 1]


def people_to_guess(samples: Collection[Sample], given: Container[Sample]) -> list[GuessedScenes]:
    """Those who have several clips, of which at least one has no scene."""
    people = defaultdict(list)
    for sample in samples:
        people[sample.person].append(sample)
    several = (clips for clips in people.values() if len(clips) > 1)
    return [GuessedScenes(clips, given) for clips in several if any(one not in given for one in clips)]
