"""`probe.*`: the probes as a worse camera would have filmed them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray
from pydantic import Field

from ..contracts.clip import Clip, Frame, FrameSource, Original, originals
from ..contracts.settings import check_arguments
from ..contracts.sources import Wrapper, sources_behind
from ..errors import IdleSetting, InputError


@dataclass(frozen=True)
class Degradation:
    """What is done to each probe's picture, in this order, before a face is sought in it.

    Args:
        blur: The deviation of a Gaussian blur, in the picture's pixels.
        resolution: Shrink the picture until the face is this many pixels wide. It is enlarged again last.
        noise: The deviation of Gaussian noise, in levels of 255.
        jpeg: The quality at which the picture is compressed.
        frames: Keep this many consecutive frames of each clip, from a place that the seed chooses.
        share: Change the pictures of just this share of each clip's frames, which the seed chooses.
    """

    blur: Annotated[float, Field(ge=0, le=100)] | None = None
    resolution: Annotated[int, Field(ge=2, le=4096)] | None = None
    noise: Annotated[float, Field(ge=0, le=255)] | None = None
    jpeg: Annotated[int, Field(ge=1, le=100)] | None = None
    frames: Annotated[int, Field(ge=1, le=10**6)] | None = None
    share: Annotated[float, Field(ge=0, le=1)] | None = None

    config_group = "probe"

    def __post_init__(self) -> None:
        check_arguments(Degradation, self.settings)
        if self.share is not None and self.settings.keys() <= {"share", "frames"}:
            raise IdleSetting("probe.share", self.share, "no probe.blur, resolution, noise or jpeg is given")

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @property
    def changes_pictures(self) -> bool:
        return any((self.blur, self.resolution, self.noise, self.jpeg))

    def of_clip(self, clip: Clip, seed: int) -> Clip:
        """The same frames, cut from degraded pictures."""
        inner = clip._source
        has_no_cut = any(type(source).cut is FrameSource.cut for source in sources_behind(clip))
        if has_no_cut and not np.array_equal(next(originals(clip)).picture, next(clip.frames())):
            raise InputError(f"{type(inner).__name__} has `originals` and no `cut`, which probe.* needs")
        return clip.over(_Degraded(inner, self, seed))

    def apply(self, seed: int, face: float, picture: Frame) -> Frame:
        """`face` is the face's width in pixels. The noise depends on the seed and the picture alone."""
        size = picture.shape[1::-1]
        made: Any = np.ascontiguousarray(picture)
        if self.blur:
            made = cv2.GaussianBlur(made, (0, 0), self.blur)
        if self.resolution and self.resolution < face:
            small = [max(1, round(side * self.resolution / face)) for side in size]
            made = cv2.resize(made, small, interpolation=cv2.INTER_AREA)
        if self.noise:
            rng = np.random.default_rng([seed, xxhash.xxh3_64_intdigest(picture.tobytes())])
            made = np.rint(made + self.noise * rng.standard_normal(made.shape, np.float32))
            made = made.clip(0, 255).astype(np.uint8)
        if self.jpeg:
            data = cv2.imencode(".jpg", made[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self.jpeg])[1]
            made = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))
        return np.asarray(cv2.resize(made, size, interpolation=cv2.INTER_LINEAR), np.uint8)


@dataclass(frozen=True)
class Change:
    """A degradation of the frames in which a face is sought."""

    degradation: Degradation
    seed: int
    face_width: float

    def __call__(self, picture: Frame) -> Frame:
        return self.degradation.apply(self.seed, self.face_width, picture)


@dataclass(frozen=True, eq=False)
class _Degraded(Wrapper):
    degradation: Degradation
    seed: int

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return map(self.inner.cut, (original.picture for original in self.originals(numbers)), numbers)

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        for original in self.inner.originals(numbers):
            picture = self.degradation.apply(self.seed, original.face_width, original.picture)
            width = min(original.face_width, self.degradation.resolution or np.inf)
            yield original._replace(picture=picture, width=width)

    def recorded(self, name: str, numbers: Sequence[int]) -> NDArray[np.float64] | None:
        """A face is only as wide as the camera filmed it, however it was enlarged afterwards."""
        values = self.inner.recorded(name, numbers)
        if name == "widths" and values is not None:
            return np.minimum(values, self.degradation.resolution or np.inf)
        return values

    def digest(self, numbers: Sequence[int]) -> str:
        recipe = self.degradation, self.seed if self.degradation.noise else None
        return xxhash.xxh3_128_hexdigest(f"{self.inner.digest(numbers)} {recipe}".encode())

    def code(self) -> object:
        return self.inner.code(), _Degraded
