"""The data set contract: labelled samples, their clips, and the published splits."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .clip import Clip
from .indexed import Indexed
from .surveillance import Uncut

GalleryKind = Literal["identification", "identification_unseen"]


@dataclass(frozen=True, slots=True)
class Sample:
    """The labels of one clip. Protocols see these, and never the pixels."""

    id: str
    """The data set's own id, such as `Abel_Pacheco_0001` or `Sadie_Frost/1`."""
    person: str
    scene: str
    """The source video or sitting. Only samples of the same person are compared by scene."""


@dataclass(frozen=True, slots=True)
class Crop:
    """How the faces are cut out."""

    margin: float | None
    """The crop's side over the face box's; `None` where frames are taken as ready crops."""
    height: int
    width: int


@dataclass(frozen=True, slots=True)
class Pair:
    """A listed pair. Its label comes from the list, never from comparing names."""

    first: Sample
    second: Sample
    same: bool


@dataclass(frozen=True, eq=False)
class Pairs(Sequence[Pair]):
    """Pairs as arrays, for lists too long to hold an object for each."""

    first: Indexed[Sample]
    second: Indexed[Sample]
    same: NDArray[np.bool_]
    places: NDArray[np.intp] | None = None
    """Each pair's position in its file, if that does not hold the blocks one after another."""

    @staticmethod
    def of(pairs: Sequence[Pair]) -> Pairs:
        if isinstance(pairs, Pairs):
            return pairs
        same = np.array([pair.same for pair in pairs], bool)
        return Pairs(
            Indexed.of(pair.first for pair in pairs), Indexed.of(pair.second for pair in pairs), same
        )

    def __getitem__(self, at: Any) -> Any:
        first, second, same = self.first[at], self.second[at], self.same[at]
        return Pairs(first, second, same) if isinstance(first, Indexed) else Pair(first, second, bool(same))

    def __len__(self) -> int:
        return len(self.same)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


@dataclass(frozen=True)
class OfficialPairs:
    """Listed pairs, in blocks. A fold tests one block and trains on all the others."""

    blocks: Sequence[Sequence[Pair]]
    tested: Sequence[int]
    """The block that each fold tests: all ten for LFW View 2, the second of two for View 1."""
    source: str
    """The list's file, for messages."""
    published: bool = True
    """False for a list that is not known to be the published one. Its runs are marked `listed`."""
    notes: Sequence[str] = ()
    named: bool = True
    """False if it names no people, so that a person stands for the samples that genuine pairs link."""
    rate: float | None = None
    """For a benchmark that is ranked by its true-accept rate at this false-accept rate. Its blocks may
    overlap, and each trains on its own part of `train`, if there is any, and not on the others."""
    train: Sequence[Sequence[Sample]] = ()


@dataclass(frozen=True)
class OfficialGallery:
    """One listed identification split. `train` is the gallery itself in a closed-set split."""

    train: Sequence[Sample]
    gallery: Sequence[Sample]
    probes: Sequence[Sample]
    source: str
    published: bool = True
    rate: float | None = None
    """The false-positive rate at which an open-set benchmark ranks."""
    all_pairs: bool = False
    """Whether the benchmark also verifies every pair of the gallery's and probes' samples."""
    stills: Mapping[str, int] = field(default_factory=dict)
    """By a gallery sample's id, the one frame that is enrolled."""


@dataclass(frozen=True)
class Use:
    """How a run uses a plugin, which decides whether each of its settings has an effect."""

    lists: Literal["pairs", "all_pairs", "watchlist", "surveillance"] | GalleryKind | None
    """Which of the data set's lists the run reads."""
    cross_trained: bool
    """Whether one data set is trained on and another tested."""


@dataclass(frozen=True)
class Listing:
    """A sample's frames in the data set's own list of images."""

    paths: Sequence[str]
    rows: NDArray[np.intp]
    confidences: NDArray[Any] | None = None
    media: NDArray[np.intp] | None = None


class Dataset(ABC):
    """A data set adapter. The constructor checks and stores its arguments, and reads no file."""

    config_group = "dataset"
    synthetic: bool = False
    """Whether the faces are drawn. Every output says so."""
    has_images: bool = True
    """False for what `without_images` gives."""
    needs_recordings: bool = False
    """Whether its scenes have to be told by the clips' look. It is then given `with_recordings`."""
    has_landmarks: bool = False
    """Whether every frame's `Original` has them."""

    @property
    @abstractmethod
    def crop(self) -> Crop:
        """The crop of every frame of every clip."""

    @abstractmethod
    def samples(self) -> Sequence[Sample]:
        """Every sample, in an order that does not depend on the file system."""

    @abstractmethod
    def clip(self, sample: Sample) -> Clip | None:
        """The sample's frames, or `None` if it shows no face. Several threads may call this at once."""

    @property
    def given_roles(self) -> Mapping[str, str]:
        """`gallery`, `probe`, `train` or `test` by a sample's id, if the user gave the samples roles."""
        return {}

    def listed_samples(self) -> Sequence[Sample]:
        """The samples, without any work that telling their scenes takes."""
        return self.samples()

    def paths(self, sample: Sample) -> Sequence[str]:
        """What a user's lists may call the sample. The path of a folder of frames ends in a slash."""
        return [sample.id] if "/" in sample.id else [sample.id, f"{sample.person}/{sample.id}"]

    def without_images(self, paths: Sequence[str]) -> Dataset:
        """If its images are not on disk, a copy that takes these relative paths for them."""
        return self

    def with_recordings(self, recordings: Sequence[Sequence[Sample]]) -> Dataset:
        """If it `needs_recordings`: a copy in which each of these sets of samples is one scene."""
        return self

    def listed_images(self) -> int:
        """The length of its own list of images; 0 if it has none."""
        return 0

    def listing(self, sample: Sample) -> Listing | None:
        """The sample's place in that list."""
        return None

    def official_pairs(self) -> OfficialPairs | None:
        """The published verification splits; `None` if there are none. A missing file is an error."""
        return None

    def official_galleries(self, kind: GalleryKind) -> Sequence[OfficialGallery] | None:
        """The listed identification splits, one per fold; `None` if there are none."""
        return None

    def official_open_sets(self) -> Sequence[OfficialGallery] | None:
        """The listed splits in which some probes have no mate, one per fold; `None` if there are none."""
        return None

    def uncut(self) -> Uncut | None:
        """Enrolment photos and uncut footage, for `surveillance`; `None` if it has no such footage."""
        return None

    def conditions(self) -> dict[str, str]:
        """What sets these data apart from other copies, such as `{"variant": "deepfunneled"}`.

        The report compares these with the conditions of published figures.
        """
        return {}

    def attributes(self, sample: Sample) -> Mapping[str, str | float]:
        """What to break results down by, such as `{"pose": "profile"}`. No method sees these."""
        return {}

    def origin(self, sample: Sample) -> str:
        """A digest of the sample's footage, whatever the crop and frame policy; empty if it is unknown.

        Runs are ranked together only if they saw the same footage.
        """
        return ""

    def idle_settings(self, use: Use) -> Mapping[str, str]:
        """The settings that have no effect in such a run, each with the reason. Changing one is refused."""
        return {}

    def notes(self) -> Sequence[str]:
        """What a reader of the results must know about these data."""
        return ()
