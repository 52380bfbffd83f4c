"""The default, which the runner replaces."""

from dataclasses import dataclass

from bench import Clip, Crop, Dataset, Preprocessor, Sample, register
from bench.contracts.preprocessor import Size

from .finding import Every


@register("auto")
@dataclass(eq=False, kw_only=True)
class Auto(Preprocessor):
    """What the method declares that it was trained on; `box` if it declares nothing.

    Args:
        detector: What finds the faces, if not its own choice. Its settings are `detector.KEY`.
        tracker: What follows them through a video, likewise. Its settings are `tracker.KEY`.
        detect_every: The detector looks at every so many frames. By default, as often as the protocol
            and the frame policy need.
    """

    detector: str | None = None
    tracker: str | None = None
    detect_every: Every | None = None

    def crop(self, dataset: Dataset, size: Size | None) -> Crop:
        return dataset.crop

    def clip(self, dataset: Dataset, sample: Sample, crop: Crop) -> Clip | None:
        return dataset.clip(sample)
