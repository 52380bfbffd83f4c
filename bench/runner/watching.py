"""A fold of uncut footage, whose probes are the tracks that are found in it. No annotation reaches them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .. import cache
from ..contracts.clip import Clip
from ..contracts.dataset import Sample
from ..contracts.method import Method
from ..contracts.protocol import Entry
from ..contracts.scores import FoldScores
from ..contracts.surveillance import Guess, Recording, SearchedTrack, Truth, Uncut, Watched
from ..errors import IdleSetting, InputError, Skip, some_of
from ..faces.survey import Survey
from ..names import plain_name
from ..parallel import cpu_seconds, map_threads
from ..tasks.base import FRAMES_WITHOUT_FACE
from ..tasks.track_matching import Growth, growing_lengths
from .clips import ClipSet
from .degrading import Degradation, degraded
from .fold import RawScores
from .loading import ClipTable, load_clips
from .planning import CheckedPlan
from .preparing import Source


class TrackProbe(NamedTuple):
    track: SearchedTrack
    """With no guesses yet."""
    clips: ClipSet
    """Any opening frames, and then those that are searched for."""
    positions: Sequence[int]
    """Of all their frames."""


@dataclass(frozen=True)
class Watch:
    """The tracks of all the footage, and the gallery that they are to be searched in."""

    recordings: Mapping[str, Recording]
    probes: Sequence[TrackProbe]
    gallery: Mapping[Entry, ClipSet]
    truth: Truth | None
    notes: list[str]
    processor_seconds: float
    was_cached: bool

    @property
    def sides(self) -> tuple[Sequence[ClipSet], Sequence[ClipSet]]:
        return [probe.clips for probe in self.probes], list(self.gallery.values())


def load_enrolment(
    plan: CheckedPlan, source: Source, train: Source | None, method: Method[Any], seed: int, train_labels: str
) -> ClipTable:
    """The plan's clips without its footage, which has none until its tracks are found."""
    if not source.crop.height:
        raise Skip("Features from a file have no pictures in which to find tracks.")
    folds = {number: replace(fold, probes=[]) for number, fold in plan.folds.items()}
    clips = load_clips(replace(plan, folds=folds), source, train, method, seed, Degradation(), train_labels)
    # That share would be of the photos alone.
    return replace(clips, figures={k: v for k, v in clips.figures.items() if k != FRAMES_WITHOUT_FACE.name})


def watch(plan: CheckedPlan, clips: ClipTable, probe: Degradation) -> Watch:
    """`clips` are those of the enrolment and of any training."""
    uncut, (fold,) = plan.whole.uncut, clips.folds.values()
    assert uncut
    for name, value in probe.settings.items():
        if name in ("resolution", "frames", "share"):
            raise IdleSetting(f"probe.{name}", value, "uncut footage has no one face, and no clips")
    _check_photos(uncut, clips)
    source, started, hits = degraded(clips.source, probe, clips.seed), cpu_seconds(), cache.hits()["earlier"]

    def tracks_in(sample: Sample) -> tuple[Recording, list[TrackProbe]]:
        found, tracked = source.tracks(sample)
        probes = []
        for number, one in enumerate(tracked):
            track = SearchedTrack(sample.id, number, one.seen.numbers, one.seen.rectangles, ())
            probes.append(TrackProbe(track, _parted(one.clip, one.opening), one.positions))
        return _recording(sample, found, uncut), probes

    with source.faces.searching(uncut.footage, are_uncut=True):
        found = map_threads(tracks_in, uncut.footage)
    seconds, was_cached = cpu_seconds() - started, cache.hits()["earlier"] > hits
    recordings = {recording.path: recording for recording, _ in found}
    if uncut.frame_rate is not None and all(one.has_time_stamps for one in recordings.values()):
        raise IdleSetting("dataset.frame_rate", uncut.frame_rate, "all the footage has time stamps")
    probes = [probe for _, tracks in found for probe in tracks]
    truth, notes = uncut.annotations.fitted_to(recordings) if uncut.annotations else (None, [])
    if empty := [recording.path for recording, tracks in found if not tracks]:
        notes.append(f"Footage in which no face was found ({len(empty):,}): {some_of(empty)}.")
    listed = clips.source.dataset.uncut()
    if lost := sorted({s.person for s in (listed or uncut).gallery} - {s.person for s in uncut.gallery}):
        notes.append(
            f"These people count as strangers, because all their photos are excluded: {some_of(lost)}."
        )
    trained = {plain_name(entry.person) for entry in fold.training.entries}
    annotated = uncut.annotations.people if uncut.annotations else ()
    if known := sorted(name for name in annotated if plain_name(name) in trained):
        notes.append(
            f"Annotated strangers who are also in the method's training data ({len(known):,}): "
            f"{some_of(known)}."
        )
    gallery = {entry: clips.tested.of(entry) for entry in fold.references}
    others = zip(plan.distractors.entries, clips.distractors.clips, strict=True)
    gallery |= {entry: own for entry, own in others if own}
    return Watch(recordings, probes, gallery, truth, notes, seconds, was_cached)


def watched(found: Watch, plan: CheckedPlan, raw: RawScores, was_cached: bool) -> tuple[FoldScores, Watched]:
    """The scores with their names, and with what the task needs to label them."""
    uncut, (fold,) = plan.whole.uncut, plan.folds.values()
    growth: Growth = raw.details
    assert uncut
    people = [entry.person for entry in found.gallery]
    steps = zip(growth.lengths.tolist(), growth.columns.tolist(), growth.scores.tolist(), strict=True)
    tracks = []
    for track, clips, frames in found.probes:
        guesses, before = [], 0
        for clip in clips:
            for length, column, score in islice(steps, len(growing_lengths(len(clip)))):
                guesses.append(Guess(frames[before + length - 1], people[column], score))
            before += len(clip)
        tracks.append(replace(track, guesses=guesses))
    ids, labels = [entry.id for entry in found.gallery], np.zeros(raw.scores.shape, bool)
    trials = FoldScores(
        0, [track.id for track in tracks], [""] * len(tracks), ids, people, raw.scores, labels
    )
    seconds = None if was_cached or found.was_cached else found.processor_seconds + growth.processor_seconds
    return trials, Watched(
        found.recordings,
        tracks,
        [entry.person for entry in fold.references],
        found.truth,
        bool(uncut.annotations and uncut.annotations.has_boxes),
        plan.whole.threshold,
        seconds,
    )


def _parted(clip: Clip, opening: int) -> ClipSet:
    return tuple(clip.select(part) for part in (range(opening), range(opening, len(clip))) if part)


def _check_photos(uncut: Uncut, clips: ClipTable) -> None:
    if not clips.tested.acquired().keys() & {sample.id for sample in uncut.gallery}:
        raise InputError(
            f"{uncut.source}: no face was found in any enrolment photo, such as {clips.faceless[0]}"
        )
    doubts = map_threads(clips.source.faces.shows_two_faces, uncut.gallery)
    if doubtful := [sample.id for sample, doubt in zip(uncut.gallery, doubts, strict=True) if doubt]:
        raise InputError(
            f"{uncut.source}: two faces are about as prominent in the photo {some_of(doubtful, 3)}. "
            "Crop it, or give the person's box in the columns x, y, width and height"
        )


def _recording(sample: Sample, found: Survey, uncut: Uncut) -> Recording:
    height, width = found.shape[:2]
    if found.timeline.times is not None:
        keys = None if found.timeline.is_interlaced else found.timeline.key_frames
        return Recording(sample.id, found.timeline.times, width, height, key_frames=keys)
    if uncut.frame_rate is None:
        raise InputError(
            f"{uncut.source}: the frames of {sample.id} have no usable time stamps. Set dataset.frame_rate "
            "to its number of frames a second"
        )
    return Recording(sample.id, np.arange(len(found.numbers) + 1) / uncut.frame_rate, width, height, False)
