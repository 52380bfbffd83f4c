"""The preprocessor contract: from a data set's pictures to the crops that a method gets."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from .clip import Clip
from .dataset import Crop, Dataset, Sample
from .sources import FeatureTable

Size = tuple[int, int]
"""Height and width."""


Needs = Literal["nothing", "picture", "box", "landmarks"]
"""What a preprocessor needs of each frame: no pixels, the whole picture, or its face's box or landmarks."""


@dataclass(frozen=True)
class FaceSearch:
    """How the faces are found where a data set does not list them."""

    USUAL_TRACKER: ClassVar = "appearance"

    needs: Needs = "box"
    detector: str = "viola_jones"
    tracker: str | None = None
    """`None` leaves it to the protocol."""
    every: int | None = None
    """The detector looks at every so many frames. `None` leaves it to the protocol and the frame policy."""
    confidence: float | None = None
    """For the detector's setting of this name."""
    per_second: float | None = None
    """Without `every`: how many frames a second the detector is to look at, at least."""


class Preprocessor(ABC):
    """Makes the crops. The constructor's arguments become config keys; it checks and stores them."""

    config_group = "preprocess"
    uses_dataset_crop: bool = False
    """Whether `dataset.margin` and `dataset.size` count. If not, changing them is refused."""

    def face_search(self) -> FaceSearch:
        """What `dataset.clip` is to find for it."""
        return FaceSearch()

    def adapt(self, dataset: Dataset, size: Size | None) -> Dataset:
        """The data set to read instead, with the same labels. `size` is the method's, if it has one."""
        return dataset

    @abstractmethod
    def crop(self, dataset: Dataset, size: Size | None) -> Crop:
        """The shape of every crop."""

    @abstractmethod
    def clip(self, dataset: Dataset, sample: Sample, crop: Crop) -> Clip | None:
        """The sample's crops, or `None` if it shows no face. Several threads may call this at once."""

    def ready_distractors(self) -> tuple[Path, FeatureTable] | None:
        """If it hands out features: a file of more, one for each distractor. It is asked after `adapt`."""
        return None

    def faceless_frames(self, dataset: Dataset, sample: Sample) -> Sequence[int]:
        """The numbers of the frames of a sample that got no clip, if only the preprocessor knows them."""
        return ()

    def recordings(self, dataset: Dataset) -> Sequence[Sequence[Sample]]:
        """If the data set has no images: the sets of samples whose features look like one scene."""
        return ()

    def files(self) -> Sequence[Path]:
        """The files that results depend on besides source code, such as weights. They go into cache keys."""
        return ()

    def idle_settings(self, dataset: Dataset) -> Mapping[str, str]:
        """The settings that have no effect on this data set, each with the reason."""
        return {}

    def notes(self) -> Sequence[str]:
        """What a reader of the results must know about its work. It is asked once the clips are made."""
        return ()
