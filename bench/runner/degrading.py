"""Clips under `probe.*`: the probes' and, with `train.degrade`, those for training."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random

from ..contracts.clip import Clip, excerpt, whole_of
from ..contracts.dataset import Sample
from ..contracts.protocol import Entry
from ..errors import InputError, Skip
from ..faces.degrading import Degradation as Degradation
from .clips import Clips, ClipSet
from .preparing import Source


def degraded(source: Source, degradation: Degradation, seed: int) -> Source:
    """The source with its pictures degraded. `frames` is left to `DegradedClips`."""
    if not degradation.changes_pictures:
        return source
    if not source.crop.height:
        setting = next(iter(degradation.settings))
        raise Skip(f"Features from a file have no pictures for probe.{setting} to change.")
    return replace(source, faces=source.faces.degraded(degradation, seed))


class DegradedClips(Clips):
    def __init__(
        self, source: Source, entries: Iterable[Entry], clean: Clips, degradation: Degradation, seed: int
    ) -> None:
        super().__init__(degraded(source, degradation, seed), entries)
        self.fingerprint = clean.fingerprint  # Runs that differ in how they degrade still have the same data.
        self._clean, self._frames, self._seed = clean, degradation.frames, seed
        offered: Iterable[Clip] = clean.acquired().values()
        if source.faces.policy.kind == "best":
            offered = map(whole_of, offered)
        if self._frames and all(len(clip) == 1 for clip in offered):
            raise InputError(f"probe.frames={self._frames} has no effect here: every clip has one frame")

    def of(self, entry: Entry) -> ClipSet:
        return tuple(clip for sample in entry.samples if (clip := self._one(sample, entry)))

    def _frames_used(self, entry: Entry, total: int) -> float:
        return min(super()._frames_used(entry, total), self._frames or total)

    def _one(self, sample: Sample, entry: Entry) -> Clip | None:
        if (clip := self._clips[sample.id]) is None:
            return None
        policy = self._source.faces.policy
        # The policy chooses afterwards if the frames are to be consecutive, or its choice may lie elsewhere.
        chooses_later = bool(self._frames) and policy.kind in ("spread", "best")
        chooses_later |= policy.kind == "best" and entry.part != "whole"
        if chooses_later:
            clip = whole_of(clip)
        kept: Sequence[int] = range(len(clip))
        if entry.part != "whole":  # By the clean clip, or lost frames could move it into the gallery's part.
            parts = self._clean.before_the_best(Entry.of(sample, part=entry.part))
            numbers = {number for part in parts for number in part.numbers}
            if chooses_later and numbers:
                numbers = set(range(min(numbers), max(numbers) + 1))
            kept = [i for i in kept if clip.numbers[i] in numbers]
        if self._frames and self._frames < len(kept):
            start = int(Random(f"{self._seed}/probe/{sample.id}").random() * (len(kept) - self._frames + 1))
            kept = kept[start : start + self._frames]
        if not kept:
            return None
        clip = clip.select(kept) if entry.part == "whole" and len(kept) == len(clip) else excerpt(clip, kept)
        return self._source.best_of(policy.apply(clip)) if chooses_later else clip
