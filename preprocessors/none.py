"""Pictures that are crops already."""

from functools import partial

from bench import Clip, Crop, Dataset, Frame, InputError, Preprocessor, Sample, register
from bench.contracts.clip import Original, originals
from bench.contracts.preprocessor import FaceSearch, Size
from bench.contracts.sources import Derived


@register("none")
class Untouched(Preprocessor):
    """Give the method each picture as it is. All must have one size."""

    def face_search(self) -> FaceSearch:
        return FaceSearch("picture")

    def crop(self, dataset: Dataset, size: Size | None) -> Crop:
        if size is None:
            clip = next(filter(None, (dataset.clip(sample) for sample in dataset.listed_samples())))
            height, width = next(originals(clip)).picture.shape[:2]
            return Crop(None, height, width)
        return Crop(None, *size)

    def clip(self, dataset: Dataset, sample: Sample, crop: Crop) -> Clip | None:
        clip = dataset.clip(sample)
        return clip and Derived.of(clip, "untouched", partial(_whole, crop, sample.id))


def _whole(crop: Crop, name: str, original: Original, number: int) -> Frame:
    height, width = original.picture.shape[:2]
    if (height, width) != (crop.height, crop.width):
        raise InputError(
            f"{name}: it is {width}×{height} px, and preprocess=none needs every picture to be "
            f"{crop.width}×{crop.height}. Use preprocess=align or preprocess=box."
        )
    return original.picture
