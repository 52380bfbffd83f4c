"""The data set's own crop, around the face's box."""

from dataclasses import dataclass, replace
from functools import partial

from bench import Clip, Crop, Dataset, Frame, InputError, Sample, register
from bench.contracts.preprocessor import FaceSearch, Size
from bench.contracts.registration import settings_of
from bench.contracts.settings import settings_in
from bench.contracts.sources import Derived

from .finding import FindsFaces


@register("box")
@dataclass(eq=False, kw_only=True)
class Box(FindsFaces):
    """Cut around the face's box, by `dataset.margin`, and scale to `dataset.size` or the method's size."""

    uses_dataset_crop = True

    def face_search(self) -> FaceSearch:
        return FaceSearch("box", self.detector, self.tracker, self.detect_every)

    def adapt(self, dataset: Dataset, size: Size | None) -> Dataset:
        declared, given = settings_in(type(dataset)).get("size"), settings_of(dataset)
        registered = "registered_name" in vars(type(dataset))
        if size and declared and registered and given["size"] == declared.default:
            return type(dataset)(**given | {"size": size[0]})
        return dataset

    def crop(self, dataset: Dataset, size: Size | None) -> Crop:
        crop = dataset.crop
        if size and (size[0] != crop.height or size[1] > crop.width):
            raise InputError(
                f"The method takes crops of {size[1]}×{size[0]} px, and the data set's are {crop.width}×"
                f"{crop.height}. Leave dataset.size out, or use preprocess=align."
            )
        return replace(crop, width=size[1]) if size else crop

    def clip(self, dataset: Dataset, sample: Sample, crop: Crop) -> Clip | None:
        clip = dataset.clip(sample)
        if clip is None or crop.width == dataset.crop.width:
            return clip
        return Derived.of(clip, f"narrowed to {crop.width}", partial(_narrowed, crop.width), cropped=True)


def _narrowed(width: int, frame: Frame, number: int) -> Frame:
    left = (frame.shape[1] - width) // 2
    return frame[:, left : left + width].copy()
