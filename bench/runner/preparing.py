"""Joining a method with its aggregator, and a data set with its preprocessor."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..cache import digest
from ..contracts.aggregator import Aggregator
from ..contracts.clip import Clip, Frame, FrameSource
from ..contracts.dataset import Crop, Dataset, Sample
from ..contracts.embedding import EmbeddingMethod, inherits
from ..contracts.method import Method
from ..contracts.preprocessor import FaceSearch, Preprocessor
from ..contracts.protocol import Protocol
from ..contracts.quality import Quality
from ..contracts.registration import name_of, settings_of
from ..contracts.set_matcher import SetMatcher
from ..contracts.settings import settings_in
from ..errors import IdleSetting, InputError, Skip
from ..faces.cutting import Tracked
from ..faces.finder import Finder
from ..faces.pipeline import MediaDataset, Pipeline, idle_parts, with_clips
from ..faces.survey import Survey
from ..media.at_hand import holding_pictures
from ..media.kept_crops import KeptCrops
from ..parallel import map_threads, thread_count
from ..registry.discovery import with_defaults
from .quality import FrameFacts

_HELD_BYTES = 128 * 2**20
"""Of a video's searched frames. If they fit, its crops are cut without decoding it again."""
_MAKE_OR_COMPARE_VECTORS = ("encode_many", "encode_frames", "encode_beginnings", "score", "score_pairs")


class _NoPictures(FrameSource):
    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        raise InputError("features from a file have no pictures")

    def digest(self, numbers: Sequence[int]) -> str:
        return digest(list(numbers))


@dataclass(frozen=True)
class Source:
    """A data set as the method gets it."""

    faces: Pipeline
    preprocessor: Preprocessor
    crop: Crop
    facts: FrameFacts = field(default_factory=FrameFacts)
    _kept: KeptCrops = field(default_factory=KeptCrops)
    _kept_of_long_videos: KeptCrops = field(default_factory=KeptCrops.streaming)
    _found: dict[str, Clip | None] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        preprocessor: Preprocessor,
        method: Method[Any],
        key: str = "dataset",
        finder: Finder | None = None,
        frame_policy: str = Protocol.frame_policy,
        quality: Quality | None = None,
    ) -> "Source":
        size, name = method.input_size(), name_of(preprocessor)
        if not preprocessor.uses_dataset_crop:
            reason = f"preprocess={name} makes the crops"
            refuse_idle_settings(key, dataset, dict.fromkeys(("margin", "size", "aspect"), reason))
        finder = finder or Finder.of(preprocessor.face_search())
        faces = Pipeline(preprocessor.adapt(dataset, size), finder, usual_policy=frame_policy)
        if key == "dataset":
            refuse_idle_settings("preprocess", preprocessor, preprocessor.idle_settings(faces.dataset))
            for part, reason in idle_parts(faces.dataset, faces.finder.needs).items():
                plugin = getattr(faces.finder, part)
                refuse_idle_settings(part, plugin, dict.fromkeys(settings_of(plugin), reason))
        if key == "dataset" and faces.finder.landmark_detector and faces.only_adds_landmarks:
            raise Skip(
                f"The data set lists the boxes, and {name_of(faces.finder.detector)} gives no landmarks."
            )
        crop = preprocessor.crop(faces.as_dataset, size)
        if size and size != (crop.height, crop.width):
            raise InputError(
                f"preprocess={name} gives {crop.width}×{crop.height} px, and {name_of(method)} takes "
                f"{size[1]}×{size[0]}"
            )
        if crop.height:
            method.check_crop_size(crop.height, crop.width)
        return cls(faces, preprocessor, crop, FrameFacts.of(quality, method, faces, crop, key))

    @classmethod
    def plain(cls, dataset: Dataset) -> "Source":
        """By the data set's own crop."""
        box = with_defaults("preprocess", "box")
        return cls(Pipeline(dataset, Finder.of(box.face_search())), box, dataset.crop)

    @cached_property
    def dataset(self) -> Dataset:
        """What protocols plan on, which is the same for every method and detector.

        Where scenes are told by the clips' look, this reads all the footage.
        """
        dataset = self.faces.dataset
        if dataset.needs_recordings and dataset.has_images:
            self.find_faces(dataset.listed_samples())
            dataset = dataset.with_recordings(self.faces.recordings())
        elif dataset.needs_recordings:
            dataset = dataset.with_recordings(self.preprocessor.recordings(dataset))
        if not dataset.has_images:
            return with_clips(dataset, self._listed_frames)
        return with_clips(dataset, self.faces.all_frames) if self._has_footage else dataset

    def _listed_frames(self, sample: Sample) -> Clip | None:
        """As `Pipeline.all_frames`, where only a file of features says which frames there are."""
        dataset = self.faces.dataset
        clip = self.preprocessor.clip(dataset, sample, self.crop)
        if numbers := self.preprocessor.faceless_frames(dataset, sample):
            return self.faces.policy.apply(Clip(_NoPictures(), numbers))
        return clip

    def find_faces(self, samples: Sequence[Sample]) -> None:
        """Go through these samples' footage on every core, so that `clip` has nothing left to decode."""
        if not (self._has_footage and self.crop.height and self.faces.dataset.has_images):
            return
        samples = [sample for sample in samples if sample.id not in self._found]
        with self.faces.searching(samples):
            clips = map_threads(self.clip, samples)
        self._found.update((sample.id, clip) for sample, clip in zip(samples, clips, strict=True))

    def clip(self, sample: Sample) -> Clip | None:
        if sample.id in self._found:
            return self._found[sample.id]
        with _holding_pictures():
            clip = self.preprocessor.clip(self.faces.as_dataset, sample, self.crop)
            if clip is None:
                return None
            return self.facts.attached(self._kept.keeping([self.best_of(clip)], self.crop)[0])

    def best_of(self, clip: Clip) -> Clip:
        """Under `best:N`, its best frames; under any other frame policy, the clip itself."""
        return self.facts.chosen(clip, self.faces.policy)

    def tracks(self, sample: Sample) -> tuple[Survey, list[Tracked]]:
        """The tracks of uncut footage, each with the crops that the method gets."""
        with _holding_pictures():
            found, tracks = self.faces.tracks(sample)
            samples = {Sample(f"{sample.id}#{i}", "", sample.id): track for i, track in enumerate(tracks)}
            dataset = with_clips(self.faces.dataset, lambda one: samples[one].clip)
            cut = [(track, self.preprocessor.clip(dataset, one, self.crop)) for one, track in samples.items()]
            kept = self._kept_of_long_videos if found.timeline.segment_starts else self._kept
            clips = kept.keeping(self._best_of_tracks([clip for _, clip in cut if clip]), self.crop)
            clips = list(map(self.facts.attached, clips))
        tracks = [track for track, clip in cut if clip]
        return found, [_with_clip(track, clip) for track, clip in zip(tracks, clips, strict=True)]

    def _best_of_tracks(self, tracks: list[Clip]) -> list[Clip]:
        """Under `best:N`, each track's best frames. Their video is decoded once for all the measuring."""
        measured = tracks
        if self.faces.policy.kind == "best" and self.facts.reads_crops:
            measured = KeptCrops.streaming().keeping(tracks, self.crop)
        return [
            self.facts.chosen(track, self.faces.policy, same)
            for track, same in zip(tracks, measured, strict=True)
        ]

    def notes(self) -> list[str]:
        notes = list(self.preprocessor.notes())
        if self.faces.has_aligned_crops:
            notes.append("The pictures are aligned face crops already, and are used as they are.")
        return notes

    @property
    def _has_footage(self) -> bool:
        dataset = self.faces.dataset
        return isinstance(dataset, MediaDataset) and (dataset.has_unlisted_faces or dataset.has_crops)


def _holding_pictures() -> AbstractContextManager[None]:
    return holding_pictures(min(_HELD_BYTES, 4 * _HELD_BYTES // thread_count()))


def _with_clip(track: Tracked, clip: Clip) -> Tracked:
    """A preprocessor may have left out some of its frames."""
    rows = track.sightings.numbers.searchsorted(clip.numbers).tolist()
    opening = sum(row < track.opening for row in rows[:-1])
    return replace(track, clip=clip, positions=[track.positions[row] for row in rows], opening=opening)


def refuse_idle_settings(key: str, plugin: Any, idle: Any) -> None:
    """`idle` has the reason for each setting that has no effect. `key` is the plugin's key in the config."""
    declared, given = settings_in(plugin.__class__), settings_of(plugin)
    for name, reason in idle.items():
        if name in given and name in declared and given[name] != declared[name].default:
            raise IdleSetting(f"{key}.{name}", given[name], reason)


def declared_preprocessor(method: Method[Any]) -> Preprocessor:
    declared = method.preprocess
    # A method written before this axis may have a function of that name, for its own use.
    declared = declared if isinstance(declared, str | Preprocessor) else "box"
    return with_defaults("preprocess", declared) if isinstance(declared, str) else declared


def face_search(preprocessor: Preprocessor, protocol: Protocol | None) -> FaceSearch:
    """The preprocessor's, with the protocol's choices where it has none."""
    search, usual = preprocessor.face_search(), protocol or Protocol
    return replace(search, tracker=search.tracker or usual.tracker, per_second=usual.searches_per_second)


def chosen_preprocessor(
    method: Method[Any], choice: Preprocessor | None, protocol: Protocol | None = None
) -> Preprocessor | None:
    """The user's choice, or `None` if that comes to what the method declares."""
    if choice is None:
        return None
    declared = declared_preprocessor(method)
    if name_of(choice) == "auto":
        given = {name: value for name, value in settings_of(choice).items() if value is not None}
        if not given:
            return None
        for name, value in given.items():
            if name not in settings_in(type(declared)):
                reason = f"{name_of(method)} has preprocess={name_of(declared)}, which lacks that setting"
                raise IdleSetting(f"preprocess.{name}", value, reason)
        choice = type(declared)(**settings_of(declared) | given)

    def in_effect(one: Preprocessor) -> object:
        search = face_search(one, protocol)
        return type(one), settings_of(one) | {"tracker": search.tracker, "detect_every": search.every}

    return None if in_effect(choice) == in_effect(declared) else choice


def pooling(method: Method[Any], aggregator: Aggregator | None) -> Method[Any]:
    """The method, pooling frames with the aggregator."""
    if aggregator is None or name_of(aggregator) == "mean":
        return method
    if not isinstance(method, EmbeddingMethod) or not inherits(method, "encode"):
        raise Skip(
            f"{name_of(method)} pools its frames itself, so aggregate={name_of(aggregator)} cannot apply."
        )
    if isinstance(aggregator, SetMatcher) and not inherits(method, *_MAKE_OR_COMPARE_VECTORS):
        raise Skip(
            f"{name_of(method)} makes or compares its templates itself, so aggregate={name_of(aggregator)}, "
            "which does both, cannot apply."
        )
    return method.with_aggregator(copy.deepcopy(aggregator))
