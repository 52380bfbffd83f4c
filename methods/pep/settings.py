"""The settings that the PEP methods share. Each method's constructor inherits them."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from bench import Method

from .descriptor import Descriptor
from .parts import PartRecipe

T = TypeVar("T")
Window = Annotated[int, Field(ge=4, le=256, multiple_of=4)]
Step = Annotated[int, Field(ge=1, le=64)]
Scales = Annotated[int, Field(ge=1, le=16)]
Parts = Annotated[int, Field(ge=1, le=16_384)]
LocationWeight = Annotated[float, Field(ge=0, le=100)]
EmSteps = Annotated[int, Field(ge=1, le=1000)]
EmDescriptors = Annotated[int, Field(ge=2, le=5_000_000)]
PcaClips = Annotated[int, Field(ge=2, le=1_000_000)]
Shrinkage = Annotated[float, Field(ge=0, le=1000)]


@dataclass(eq=False, kw_only=True)
class PartMethod(Method[T]):
    """A method that starts from a PEP model.

    Args:
        descriptor: `sift`, or `rootsift`, its square root.
        window: the side of a patch, in pixels.
        step: the spacing of patches, in pixels.
        scales: the levels of the pyramid, each 0.9 of the one before.
        smoothing: the deviation, in pixels, of the Gaussian that smooths each level.
        parts: the components of the mixture.
        location_weight: the factor on a patch's position, which runs from 0 to 1, in its descriptor.
        mirror: whether each frame's mirror image counts as another frame.
        em_steps: the EM steps that fit the mixture.
        em_descriptors: how many training descriptors the mixture is fitted to.
    """

    descriptor: Literal["sift", "rootsift"] = "rootsift"
    window: Window = 20
    step: Step = 2
    scales: Scales = 3
    smoothing: Annotated[float, Field(ge=0, le=16)] = 0.0
    parts: Parts = 1024
    location_weight: LocationWeight = 2.0
    mirror: bool = True
    em_steps: EmSteps = 15
    em_descriptors: EmDescriptors = 180_000

    supervision = "pairs"
    thread_safe = True

    def __post_init__(self) -> None:
        self.recipe()

    def check_crop_size(self, height: int, width: int) -> None:
        self.recipe().descriptor.check_crop_size(height, width)

    def recipe(self) -> PartRecipe:
        descriptor = Descriptor(self.descriptor, self.window, self.step, self.scales, float(self.smoothing))
        return PartRecipe(
            descriptor, self.parts, self.location_weight, self.mirror, self.em_steps, self.em_descriptors
        )


@dataclass(eq=False, kw_only=True)
class ReducedMethod(PartMethod[T]):
    """A PEP method that goes on with PCA.

    Args:
        pca_size: the components to keep: a whole number or, between 0 and 1, a share of the variance.
        max_pca_clips: the most training clips that the PCA is fitted to; they are drawn at random.
        shrinkage: how much noise the classifier assumes beyond what the training data show.
    """

    pca_size: Annotated[int, Field(ge=1, le=10_000)] | Annotated[float, Field(gt=0, lt=1)] = 100
    max_pca_clips: PcaClips = 20_000
    shrinkage: Shrinkage = 0.3
