"""Which clips a guess at their scenes may join, whether it goes by pictures or by features."""

from collections import defaultdict
from collections.abc import Collection, Container, Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from ..contracts.dataset import Sample
from ..disjoint import DisjointSet
from ..errors import InputError, some_of


def with_given_scenes(samples: Collection[Sample]) -> set[Sample]:
    """A clip that was given no scene has a clip's id for one."""
    ids = {sample.id for sample in samples}
    return {sample for sample in samples if sample.scene not in ids}


class GuessedScenes:
    """One person's clips. One that was given no scene may join any other, but given scenes stay apart."""

    def __init__(self, clips: Sequence[Sample], given: Container[Sample]) -> None:
        self.clips, self._given, self._joined = clips, given, DisjointSet(clips)

    def join(self, first: Sample, second: Sample) -> None:
        if first not in self._given or second not in self._given:
            self._joined.merge(first, second)

    def join_alike(self, clips: Sequence[Sample], alike: NDArray[np.bool_]) -> None:
        """`alike` is for every two frames, and `clips` has the clip of each frame."""
        is_given = np.array([sample in self._given for sample in clips])
        links = np.triu(alike, 1) & ~np.outer(is_given, is_given)
        if links.any():
            sets = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
            firsts = np.unique(sets, return_index=True)[1]
            for sample, first in zip(clips, firsts[sets].tolist(), strict=True):
                self._joined.merge(clips[first], sample)

    def are_joined(self, first: Sample, second: Sample) -> bool:
        return bool(self._joined.connected(first, second))

    def recordings(self) -> list[list[Sample]]:
        """The sets of two or more clips."""
        sets = defaultdict(list)
        for sample in self.clips:
            sets[self._joined[sample]].append(sample)
        for clips in sets.values():
            self._refuse_two_scenes(clips)
        return [clips for clips in sets.values() if len(clips) > 1]

    def _refuse_two_scenes(self, clips: Sequence[Sample]) -> None:
        """In either scene, a clip that links them would be compared with its own recording."""
        scenes = {sample.scene: sample.id for sample in clips if sample in self._given}
        if len(scenes) > 1:
            first, second, *_ = scenes.values()
            links = some_of([sample.id for sample in clips if sample not in self._given], 3)
            raise InputError(
                f"{links}: no scene is given, and the recording looks like that of both {first} and "
                f"{second}, whose scenes differ. Give each clip of {clips[0].person} a scene"
            )


def people_to_guess(samples: Collection[Sample], given: Container[Sample]) -> list[GuessedScenes]:
    """Those who have several clips, of which at least one has no scene."""
    people = defaultdict(list)
    for sample in samples:
        people[sample.person].append(sample)
    several = (clips for clips in people.values() if len(clips) > 1)
    return [GuessedScenes(clips, given) for clips in several if any(one not in given for one in clips)]
