"""A frame's way from its file to a crop, which runs one way:

    media → degrading → detector → tracker → frame policy → crop

A data set says where a sample's frames are. If it lists their faces too, the tracker has nothing to do, and
the detector at most adds landmarks. The preprocessor takes the clip from here, and makes the method's crops.
"""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random

import numpy as np

from ..cache import memo
from ..contracts.clip import Clip, originals, whole_of
from ..contracts.dataset import Dataset, Sample
from ..contracts.preprocessor import FaceSearch, Needs
from ..contracts.registration import name_of
from ..errors import InputError
from ..media.footage import Footage
from ..media.images import Whole
from ..media.mixing import frames_to_degrade, mixed
from ..parallel import map_threads
from . import listed
from .cutting import LookedAtClosely, Tracked, cut_track
from .degrading import Change, Degradation
from .finder import Finder
from .frame_policy import FramePolicy
from .guessed_scenes import people_to_guess, with_given_scenes
from .main_face import has_rival_face
from .ready_crops import a_few_of, are_aligned
from .scenes import recordings_among
from .searching import is_taken_whole
from .survey import Survey
from .surveyor import Surveyor
from .visits import visits

Media = Footage | Clip | None
"""Footage to search, or a clip of the face that a data set lists; `None` if it lists none."""


@dataclass(frozen=True, eq=False)
class Pipeline:
    dataset: Dataset
    finder: Finder
    degradation: Degradation = field(default_factory=Degradation)
    """Of every picture. Its `frames` is left to the runner."""
    share: float | None = None
    """If given, only this share of a clip's frames comes from the degraded pictures."""
    seed: int = 0
    usual_policy: str = "all"
    """The protocol's, for a data set whose frame policy is `auto`."""
    frames_without_face: dict[str, list[int]] = field(default_factory=dict)
    """Their numbers, by the id of each sample that has been through the pipeline and has any."""
    shared_surveyor: Surveyor | None = None
    """The clean pipeline's, if this one degrades, so that clean footage is searched once."""

    def clip(self, sample: Sample) -> Clip | None:
        """The sample's face in the data set's own crop, or `None` if no frame shows it."""
        return self.clip_of(sample, self.media(sample))

    def media(self, sample: Sample) -> Media:
        # A data set that has a `clip` of its own lists its faces, and chooses its frames.
        if isinstance(self.dataset, MediaDataset) and type(self.dataset).clip is MediaDataset.clip:
            return self.dataset.media(sample)
        return self.dataset.clip(sample)

    def clip_of(self, sample: Sample, media: Media) -> Clip | None:
        if media is None:
            return None
        clip, searched = self._face_in(media) if self.share is None else self._face_in_mixture(sample, media)
        found = set(whole_of(clip).numbers if clip else ())
        if lost := [number for number in self._all_numbers(media) if number not in found]:
            self.frames_without_face[sample.id] = lost
        return clip and self.policy.apply(clip, searched)

    def _face_in(self, media: Footage | Clip) -> tuple[Clip | None, list[int] | None]:
        """All the frames that show it and, of footage, the numbers of those that were searched."""
        searched = None
        if isinstance(media, Footage):
            clip = None
            if tracked := self._main_face(media):
                clip, searched = (
                    tracked.clip,
                    self.surveyor.survey(media).numbers_at(tracked.seen.numbers).tolist(),
                )
        else:
            clip = self._listed(media)
        if clip and self._adds_landmarks and (isinstance(media, Clip) or media.is_crop):
            clip, searched = listed.with_landmarks_found(clip, self.finder), None
        return clip, searched

    def _face_in_mixture(self, sample: Sample, media: Footage | Clip) -> tuple[Clip | None, list[int] | None]:
        """Each frame is just as it is in the clean footage, or just as it is when all is degraded."""
        rng = Random(f"{self.seed}/share/{sample.id}")
        chosen = frames_to_degrade(self._all_numbers(media), self.share or 0, rng)
        clean, searched = self._clean._face_in(media)
        degraded, searched_degraded = self._face_in(media)
        searched = [number for number in searched or () if number not in chosen]
        searched += [number for number in searched_degraded or () if number in chosen]
        return mixed(clean, degraded, chosen), sorted(searched)

    @cached_property
    def _clean(self) -> Pipeline:
        return self.degraded(Degradation(), self.seed)

    def tracks(self, sample: Sample) -> tuple[Survey, list[Tracked]]:
        """For uncut footage: every face's track, in the order in which they begin."""
        footage = self.media(sample)
        if not isinstance(footage, Footage):
            raise InputError(
                f"{sample.id}: the data set already says where its face is, so it cannot be used as uncut "
                "footage"
            )
        found, crop = self.surveyor.survey(footage, self._change(0)), self.dataset.crop
        times = found.timeline.times
        if times is None:  # With no rate either, the runner refuses it.
            times = np.arange(len(found.numbers) + 1) / (footage.frame_rate or np.inf)
        parted = visits(found.tracks, found.searched, times)
        cut = (cut_track(footage, found, track, self.finder, crop, self.policy) for track in parted)
        tracks = sorted(
            filter(None, cut), key=lambda track: (track.seen.numbers[0], track.seen.rectangles[0, 0])
        )
        return found, [self._as_read(footage, track) for track in tracks]

    def shows_two_faces(self, sample: Sample) -> bool:
        """Whether it is a photo with no marked face, in which two are about as prominent."""
        media = self.media(sample)
        if not isinstance(media, Footage) or media.box or is_taken_whole(media, self.finder):
            return False
        return len(self.surveyor.survey(media).numbers) == 1 and memo(has_rival_face, media, self.finder)

    def _change(self, face_width: float) -> Change | None:
        """Uncut footage has no one face to set the resolution by, and gives 0."""
        return Change(self.degradation, self.seed, face_width) if self.degradation.changes_pictures else None

    def _main_face(self, footage: Footage) -> Tracked | None:
        tracked = self._main_track(footage)
        if tracked is None:
            return None
        is_sought = not (is_taken_whole(footage, self.finder) or footage.landmarks)
        if self.degradation.changes_pictures and is_sought:
            tracked = self._main_track(footage, self._change(next(originals(tracked.clip)).face_width))
        return tracked and self._as_read(footage, tracked)

    def _main_track(self, footage: Footage, change: Change | None = None) -> Tracked | None:
        found, track = self.surveyor.main_track(footage, change)
        return cut_track(footage, found, track, self.finder, self.dataset.crop) if track else None

    def _as_read(self, footage: Footage, tracked: Tracked) -> Tracked:
        """With what is done to a frame only when it is read, so that those left out cost nothing."""
        clip = tracked.clip
        if self.degradation.changes_pictures:
            clip = self.degradation.of_clip(clip, self.seed)
        needs_look = self.finder.needs == "landmarks" and self.finder.looks_closely
        if needs_look and not footage.is_crop and footage.is_continuous:
            clip = clip.over(
                LookedAtClosely(clip._source, tracked.sightings, self.finder, tracked.is_upright)
            )
        return replace(tracked, clip=clip)

    def _listed(self, clip: Clip) -> Clip | None:
        found = listed.without_blanks(clip) if self.dataset.crop.margin is None else clip
        if found and self.degradation.changes_pictures:
            found = self.degradation.of_clip(found, self.seed)
        return found

    @property
    def _adds_landmarks(self) -> bool:
        return _lacks_landmarks(self.dataset, self.finder.needs) and not self.has_aligned_crops

    @cached_property
    def has_aligned_crops(self) -> bool:
        """Whether landmarks are needed, but the pictures are aligned already, and so are used as they are."""
        if not (_lacks_landmarks(self.dataset, self.finder.needs) and _has_crops(self.dataset)):
            return False
        clips = []
        for sample in a_few_of(self.dataset.listed_samples()):
            with suppress(InputError):  # If the run needs this sample, it will say what is wrong.
                media = self.media(sample)
                if isinstance(media, Footage):
                    tracked = self._main_track(media)
                    media = tracked.clip if tracked else None
                if media:
                    clips.append(media)
        return are_aligned(clips, self.finder)

    def searching(self, samples: Sequence[Sample], are_uncut: bool = False) -> AbstractContextManager[None]:
        """The context in which these samples' faces are found."""
        footage = [one for one in map(self.media, samples) if isinstance(one, Footage)]
        return self.surveyor.searching(footage, self._change(0) if are_uncut else None)

    @cached_property
    def surveyor(self) -> Surveyor:
        if self.shared_surveyor:
            return self.shared_surveyor
        footage = self._footage_to_guess_scenes_of
        people = people_to_guess(footage, with_given_scenes(footage))
        compared = {footage[sample].path for person in people for sample in person.clips}
        return Surveyor(self.finder, self.policy, self.dataset.needs_recordings, compared)

    @cached_property
    def policy(self) -> FramePolicy:
        if not isinstance(self.dataset, MediaDataset):
            return FramePolicy.parse("all")
        return FramePolicy.parse(self.usual_policy) if self.dataset.policy.is_default else self.dataset.policy

    def all_frames(self, sample: Sample) -> Clip | None:
        """The sample's frames whether they show a face or not, which are the same for every detector."""
        media = self.media(sample)
        if isinstance(media, Footage):
            found = self.surveyor.survey(media)
            media = Clip(media.source(Whole(), self.dataset.crop, found.timeline), found.numbers)
        return media and self.policy.apply(media)

    def _all_numbers(self, media: Footage | Clip) -> Sequence[int]:
        return self.surveyor.survey(media).numbers if isinstance(media, Footage) else whole_of(media).numbers

    @cached_property
    def _footage_to_guess_scenes_of(self) -> dict[Sample, Footage]:
        dataset = self.dataset
        if not (isinstance(dataset, MediaDataset) and dataset.needs_recordings and dataset.has_images):
            return {}
        media = {sample: dataset.media(sample) for sample in dataset.listed_samples()}
        return {sample: one for sample, one in media.items() if isinstance(one, Footage)}

    def recordings(self) -> Sequence[Sequence[Sample]]:
        """The sets of samples that look like one scene. A copy of a clip is refused."""
        if not (footage := self._footage_to_guess_scenes_of):
            return []
        with self.searching(list(footage)):
            surveys = dict(zip(footage, map_threads(self.surveyor.survey, footage.values()), strict=True))
        looks = {sample: one.look for sample, one in surveys.items() if one.look}
        clips = {sample: found.clip for sample, one in footage.items() if (found := self._main_track(one))}
        return recordings_among(footage, looks, clips)

    def degraded(self, degradation: Degradation, seed: int) -> Pipeline:
        of_all = replace(degradation, frames=None, share=None)
        return replace(
            self,
            degradation=of_all,
            share=degradation.share,
            seed=seed,
            frames_without_face={},
            shared_surveyor=self.surveyor,
        )

    def conditions(self) -> dict[str, str]:
        """The plugins that have work to do, by name."""
        if self.has_aligned_crops:
            return {}
        finder, idle, found = self.finder, idle_parts(self.dataset, self.finder.needs), {}
        if "detector" not in idle:
            found["detector"] = name_of(finder.detector)
        if "detector" not in idle and finder.landmark_detector:
            found["landmarks"] = name_of(finder.landmark_detector)
        if "tracker" not in idle:
            found |= {"tracker": name_of(finder.tracker), "detect_every": self.surveyor.intervals}
            found["frame_policy"] = str(self.policy)
        return found

    def runs_on(self) -> str:
        return self.finder.runs_on() if "detector" in self.conditions() else ""

    @property
    def only_adds_landmarks(self) -> bool:
        is_searched = isinstance(self.dataset, MediaDataset) and self.dataset.has_unlisted_faces
        return not is_searched and _lacks_landmarks(self.dataset, self.finder.needs)

    @cached_property
    def as_dataset(self) -> Dataset:
        """For the preprocessor: the data set, with `clip` going through this pipeline."""
        return self.dataset if self.finder.needs == "nothing" else with_clips(self.dataset, self.clip)


def with_clips(dataset: Dataset, clip: Callable[[Sample], Clip | None]) -> Dataset:
    """A copy of the data set that has this `clip`."""
    other = copy.copy(dataset)
    vars(other)["clip"] = clip
    return other


def idle_parts(dataset: Dataset, needs: Needs) -> dict[str, str]:
    """Why the `detector` or the `tracker` has nothing to do on this data set, if so."""
    if needs in ("nothing", "picture"):
        return dict.fromkeys(("detector", "tracker"), "the preprocessor does not look for faces")
    if isinstance(dataset, MediaDataset) and dataset.has_unlisted_faces:
        return {} if dataset.has_videos else {"tracker": "every clip is a still"}
    reason = (
        "the pictures are already cropped faces"
        if _has_crops(dataset)
        else "the data set says where its faces are"
    )
    idle = dict.fromkeys(("detector", "tracker"), reason)
    if _lacks_landmarks(dataset, needs):
        del idle["detector"]
    return idle


def _has_crops(dataset: Dataset) -> bool:
    return dataset.crop.margin is None or (isinstance(dataset, MediaDataset) and dataset.has_crops)


def _lacks_landmarks(dataset: Dataset, needs: Needs) -> bool:
    return needs == "landmarks" and not dataset.has_landmarks


class MediaDataset(Dataset):
    """A data set that leaves finding faces and choosing frames to the pipeline. Write `media`, not `clip`."""

    policy = FramePolicy.parse("auto")
    has_unlisted_faces: bool = False
    """Whether the detector has to find them."""
    has_crops: bool = False
    """Whether its footage is of ready face crops."""
    has_videos: bool = True
    """False if every sample is a still, which leaves the tracker nothing to do."""

    def __init__(self, frame_policy: str = "auto") -> None:
        self.policy = FramePolicy.parse(frame_policy)

    @abstractmethod
    def media(self, sample: Sample) -> Media:
        """All the sample's frames."""

    def clip(self, sample: Sample) -> Clip | None:
        """By the default detector and tracker. A run has a pipeline of its own."""
        return self._default_pipeline.clip_of(sample, self.media(sample))

    @cached_property
    def recordings(self) -> Sequence[Sequence[Sample]]:
        """If it `needs_recordings`: the sets of its samples that look like one scene."""
        return self._default_pipeline.recordings()

    def with_recordings(self, recordings: Sequence[Sequence[Sample]]) -> Dataset:
        other = copy.copy(self)
        other.recordings = recordings
        return other

    @cached_property
    def _default_pipeline(self) -> Pipeline:
        return Pipeline(self, Finder.of(FaceSearch()))
