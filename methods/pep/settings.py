"""The settings that the PEP methods share. Each method's constructor inherits them."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from bench import InputError, Method

from ..common import checks
from .descriptor import Descriptor
from .parts import PartRecipe
from .pipeline import Reduction

T = TypeVar("T")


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
    window: int = 20
    step: int = 2
    scales: int = 3
    smoothing: float = 0.0
    parts: int = 1024
    location_weight: float = 2.0
    mirror: bool = True
    em_steps: int = 15
    em_descriptors: int = 180_000

    supervision = "pairs"
    thread_safe = True

    def __post_init__(self) -> None:
        checks.choice("descriptor", self.descriptor, ("sift", "rootsift"))
        checks.whole("window", self.window, 4, 256, multiple=4)
        checks.whole("step", self.step, 1, 64)
        checks.whole("scales", self.scales, 1, 16)
        checks.number("smoothing", self.smoothing, 0, 16)
        self.recipe()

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

    pca_size: int | float = 100
    max_pca_clips: int = 20_000
    shrinkage: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.pca_size, float):
            checks.whole("pca_size", self.pca_size, 1, 10_000)
        elif not 0 < self.pca_size < 1:
            raise InputError(
                f"method.pca_size={self.pca_size}: give a whole number, or a share between 0 and 1"
            )
        checks.whole("max_pca_clips", self.max_pca_clips, 2, 1_000_000)
        checks.number("shrinkage", self.shrinkage, 0, 1000)

    @property
    def reduction(self) -> Reduction:
        return Reduction(self.pca_size, self.max_pca_clips, float(self.shrinkage))
