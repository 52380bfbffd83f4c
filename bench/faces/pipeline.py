"""A frame's way from its file to a crop, which runs one way:

    media → degrading → detector → tracker → frame policy → crop

A data set says where a sample's frames are. If it lists their faces too, the detector and the tracker have
nothing to do. The preprocessor then takes the clip from here, and makes the method's crops of it.
"""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ..cache import memo
from ..contracts.clip import Clip, Frame, originals
from ..contracts.dataset import Dataset, Sample
from ..contracts.preprocessor import FaceSearch, Needs
from ..contracts.registration import name_of
from ..media.footage import Footage
from ..media.images import Around, FaceBoxes, Marked, Region, Whole
from .degrading import Degradation
from .finder import Finder
from .frame_policy import FramePolicy
from .main_face import Survey, survey
from .scenes import recordings_among


class MediaDataset(Dataset):
    """A data set that leaves finding faces and choosing frames to the pipeline. Write `media`, not `clip`."""

    policy = FramePolicy.parse("all")
    has_unlisted_faces: bool = False
    """Whether the detector has to find them."""
    has_videos: bool = True
    """False if every sample is a still, which leaves the tracker nothing to do."""

    def __init__(self, frame_policy: str = "all") -> None:
        self.policy = FramePolicy.parse(frame_policy)

    @abstractmethod
    def media(self, sample: Sample) -> Footage | Clip | None:
        """Footage to search; or a clip of the face that the data set lists, which may be `None`."""

    def clip(self, sample: Sample) -> Clip | None:
        """By the default detector and tracker. A run has a pipeline of its own."""
        return self._default_pipeline.clip_of(self.media(sample))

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


def idle_parts(dataset: Dataset, needs: Needs) -> dict[str, str]:
    """Why the `detector` or the `tracker` has nothing to do on this data set, if so."""
    if needs in ("nothing", "picture"):
        return dict.fromkeys(("detector", "tracker"), "the preprocessor seeks no faces")
    if isinstance(dataset, MediaDataset) and dataset.has_unlisted_faces:
        return {} if dataset.has_videos else {"tracker": "every clip is a still"}
    idle = dict.fromkeys(("detector", "tracker"), "the data set says where its faces are")
    if needs == "landmarks" and not dataset.has_landmarks:
        del idle["detector"]
    return idle


@dataclass(frozen=True, eq=False)
class Pipeline:
    dataset: Dataset
    finder: Finder
    degradation: Degradation = field(default_factory=Degradation)
    """Of the pictures. Its `frames` is left to the runner."""
    seed: int = 0
    _surveys: dict[tuple[object, bool, bool], Survey] = field(default_factory=dict)

    def clip(self, sample: Sample) -> Clip | None:
        """The sample's face in the data set's own crop, or `None` if no frame shows it."""
        return self.clip_of(self.media(sample))

    def media(self, sample: Sample) -> Footage | Clip | None:
        # A data set that has only `clip` lists its faces, and chooses its own frames.
        if isinstance(self.dataset, MediaDataset) and type(self.dataset).clip is MediaDataset.clip:
            return self.dataset.media(sample)
        return self.dataset.clip(sample)

    def clip_of(self, media: Footage | Clip | None) -> Clip | None:
        clip = self.chosen_frames(self.faces_in(media))
        if clip is not None and self.degradation.changes_pictures:
            if isinstance(media, Footage) and self._seeks_face_in(media):
                change = partial(self.degradation.apply, self.seed, next(originals(clip)).face_width)
                clip = self.chosen_frames(self.faces_in(media, change))
            clip = clip and self.degradation.of_clip(clip, self.seed)
        return clip

    def faces_in(
        self, media: Footage | Clip | None, change: Callable[[Frame], Frame] | None = None
    ) -> Clip | None:
        """The frames that show the face, which is sought in the pictures as `change` leaves them."""
        if not isinstance(media, Footage):
            return media
        found, crop = self.survey(media, change), self.dataset.crop
        region: Region = Whole()
        numbers = found.numbers
        if media.landmarks and media.box and not media.is_crop:
            region = Around(FaceBoxes.of({0: media.box}), crop.margin or 1)
        elif self._seeks_face_in(media):
            region, numbers = Around(found.face, crop.margin or 1), found.face.numbers.tolist()
        if media.landmarks:
            region = Marked(region, np.array(media.landmarks))
        return Clip(media.source(region, crop), numbers) if len(numbers) else None

    def chosen_frames(self, clip: Clip | None) -> Clip | None:
        if clip is None or not isinstance(self.dataset, MediaDataset):
            return clip
        return self.dataset.policy.apply(clip)

    def survey(self, footage: Footage, change: Callable[[Frame], Frame] | None = None) -> Survey:
        """Even without the cache, a run goes through each piece of footage once."""
        finder = self.finder if self._seeks_face_in(footage) else None
        key = footage.__cache_key__(), change is None, finder is None
        if key not in self._surveys:
            self._surveys[key] = memo(survey, footage, finder, change)
        return self._surveys[key]

    def recordings(self) -> Sequence[Sequence[Sample]]:
        """The sets of samples that look like one scene. A copy of a clip is refused."""
        if not (self.dataset.needs_recordings and self.dataset.has_images):
            return []
        tracking, whole = (
            Pipeline(self.dataset, Finder.of(FaceSearch(needs))) for needs in ("box", "picture")
        )
        assert isinstance(self.dataset, MediaDataset)
        footage = {sample: self.dataset.media(sample) for sample in self.dataset.listed_samples()}
        # Another detector may find a face where ours does not.
        return recordings_among(footage, lambda media: tracking.faces_in(media) or whole.faces_in(media))

    def degraded(self, degradation: Degradation, seed: int) -> Pipeline:
        clean = {key: found for key, found in self._surveys.items() if key[1]}
        return replace(self, degradation=replace(degradation, frames=None), seed=seed, _surveys=clean)

    def conditions(self) -> dict[str, str]:
        """The plugins that have work to do, by name."""
        finder, idle, found = self.finder, idle_parts(self.dataset, self.finder.needs), {}
        if "detector" not in idle:
            found["detector"] = name_of(finder.detector)
        if "tracker" not in idle:
            found |= {"tracker": name_of(finder.tracker), "detect_every": str(finder.detect_every)}
        return found

    @cached_property
    def as_dataset(self) -> Dataset:
        """For the preprocessor: the data set, with `clip` going through this pipeline."""
        if self.finder.needs == "nothing":
            return self.dataset
        dataset = copy.copy(self.dataset)
        vars(dataset)["clip"] = self.clip
        return dataset

    def _seeks_face_in(self, footage: Footage) -> bool:
        return not (footage.is_crop or footage.landmarks or self.finder.needs == "picture")
