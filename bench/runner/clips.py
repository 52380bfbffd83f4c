"""Turning a plan's labels into clips, in an order that tells a method nothing."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from ..contracts.clip import Clip, excerpt, whole_of
from ..contracts.dataset import Sample
from ..contracts.method import TrainingSet
from ..contracts.protocol import Entry, Training
from ..contracts.sources import is_stored, rows_of_zeros
from ..errors import InputError
from ..parallel import map_threads
from ..progress import chunks

if TYPE_CHECKING:
    from .preparing import Source

ClipSet = tuple[Clip, ...]
"""What one template is made from. It is empty if no clip shows a face."""


class Clips:
    """The clips behind some entries. Making this reads every file, so a missing one stops the run early."""

    def __init__(self, source: Source, entries: Iterable[Entry]) -> None:
        def find(sample: Sample) -> tuple[Clip | None, str]:
            clip = source.clip(sample)
            return clip, "no face" if clip is None else clip.key

        by_id = {sample.id: sample for entry in entries for sample in entry.samples}
        self._clips: dict[str, Clip | None] = {}
        digest = xxhash.xxh3_128()
        source.find_faces(samples := [by_id[name] for name in sorted(by_id)])
        for chunk in chunks(samples, 64, "reading clips"):
            # Without pictures no file is read, and threads would only contend for the interpreter.
            found = map_threads(find, chunk) if source.crop.height else map(find, chunk)
            for sample, (clip, key) in zip(chunk, found, strict=True):
                self._clips[sample.id] = clip
                digest.update(ascii((sample.id, sample.person, key)).encode())
        self.fingerprint, self._source = digest.hexdigest(), source
        lost = source.faces.frames_without_face
        self.frames_without_face = {name: lost[name] for name in self._clips if name in lost}
        for name, clip in self.acquired().items():
            if is_stored(clip) and (zeros := rows_of_zeros(clip)):
                self.frames_without_face[name] = zeros
        for name in self.failures():
            if numbers := source.preprocessor.faceless_frames(source.faces.dataset, by_id[name]):
                self.frames_without_face[name] = list(numbers)

    def of(self, entry: Entry) -> ClipSet:
        """The entry's clips that show a face."""
        found = self.before_the_best(entry)
        if entry.part in ("first_third", "last_third"):
            return tuple(map(self._source.best_of, found))
        return found

    def before_the_best(self, entry: Entry) -> ClipSet:
        """As `of`, but under `best:N` a third still has all its frames, since the best may lie anywhere."""
        found = tuple(clip for sample in entry.samples if (clip := self._clips[sample.id]) is not None)
        if entry.part == "whole":
            return found
        if isinstance(entry.part, int):
            wholes = map(whole_of, found)
            return tuple(c.select([c.numbers.index(entry.part)]) for c in wholes if entry.part in c.numbers)
        has_lost_none = not any(sample.id in self.frames_without_face for sample in entry.samples)
        if has_lost_none and any(len(whole_of(clip)) < 3 for clip in found):
            raise InputError(f"{entry.id}: a clip needs three frames to be cut into thirds")
        if self._source.faces.policy.kind == "best":
            found = tuple(map(whole_of, found))
        return tuple(third_of(clip, entry.part) for clip in found if len(clip) >= 3)

    def lost_frames(self, entry: Entry) -> tuple[list[int], float]:
        """The numbers of its frames without a face, and how many count: the share it uses of the rest."""
        numbers, count = list[int](), 0.0
        for sample in entry.samples:
            if lost := self.frames_without_face.get(sample.id):
                clip = self._clips[sample.id]
                offered = len(whole_of(clip)) if clip else len(lost)
                numbers += lost
                count += len(lost) * self._frames_used(entry, offered) / offered
        return numbers, count

    def _frames_used(self, entry: Entry, total: int) -> float:
        """How many of a clip's frames the entry uses, if the frame policy is offered this many."""
        policy = self._source.faces.policy
        if entry.part == "whole":
            return policy.count_of(total)
        if isinstance(entry.part, int):
            return 0
        return min(total / 3, policy.count) if policy.kind == "best" else policy.count_of(total) / 3

    def failures(self) -> list[str]:
        """The ids of the failures to acquire: the clips in which no face was found."""
        return [name for name, clip in self._clips.items() if clip is None]

    def acquired(self) -> dict[str, Clip]:
        """The clips that show a face, by id."""
        return {name: clip for name, clip in self._clips.items() if clip is not None}

    def training_set(self, training: Training, seed: int) -> TrainingSet:
        """The training set, shuffled, without failures to acquire and their pairs."""
        rng = np.random.default_rng(seed)
        found = [self.of(entry) for entry in training.entries]
        order = rng.permutation(np.flatnonzero([bool(clips) for clips in found]))
        rows = rng.permutation(len(training.pairs))
        everything = TrainingSet(
            [clips[0] if clips else None for clips in found],  # type: ignore[misc]
            training.pairs[rows],
            training.groups[rows],
            training.identities,
            seed,
        )
        return subset(everything, order)


def third_of(clip: Clip, part: str) -> Clip:
    count = len(clip) // 3
    return excerpt(clip, range(count) if part == "first_third" else range(-count, 0))


def subset(train: TrainingSet, kept: np.ndarray) -> TrainingSet:
    """The training set of just these clips, in this order, with the pairs among them."""
    position = np.full(len(train.clips), -1, np.int64)
    position[kept] = np.arange(len(kept))
    pairs = np.column_stack([position[train.pairs[:, :2]], train.pairs[:, 2]])
    whole = (pairs >= 0).all(axis=1)
    identities = None
    if train.identities is not None:
        identities = np.unique(train.identities[kept], return_inverse=True)[1].astype(np.int64)
    return TrainingSet(
        [train.clips[i] for i in kept], pairs[whole], train.groups[whole], identities, train.seed
    )
