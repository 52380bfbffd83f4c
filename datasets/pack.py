"""InsightFace's verification packs, such as `lfw.bin` and `agedb_30.bin`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from bench import Clip, Crop, Dataset, Frame, FrameSource, InputError, OfficialPairs, Sample, register
from bench.contracts.clip import ARCFACE, Original
from bench.contracts.dataset import Listing
from bench.media.image_file import read_image
from bench.media.images import crop_digest, cut

from . import settings
from .pack_file import read_pack
from .pair_file import custom_folds
from .pair_lists import UNNAMED, PairList, linked, repeats

_SIDE = 112
_FACE_WIDTH = 100
"""The side of the box around a pack's landmarks, by the rule that gives IJB-B's and IJB-C's boxes."""


@register("pack")
class Pack(Dataset):
    """An InsightFace pack: pairs of aligned 112×112 crops, with labels and no names.

    Args:
        root: The `.bin` file.
        size: The crop's side in pixels.
    """

    has_landmarks = True

    def __init__(self, root: str | None = None, size: settings.Size = _SIDE) -> None:
        self.root, self.size = root, size

    @property
    def crop(self) -> Crop:
        return settings.square_crop(None, self.size)

    def samples(self) -> Sequence[Sample]:
        images, same = self._content
        copies = repeats(images)
        people = linked(len(images), np.arange(len(images)).reshape(-1, 2)[same], copies)
        return [Sample(str(i), f"set {people[i]}", str(first)) for i, first in copies.tolist()]

    def clip(self, sample: Sample) -> Clip:
        return Clip(
            _Encoded(self._content[0][int(sample.id)], f"{self._path}, image {sample.id}", self.crop), [0]
        )

    def official_pairs(self) -> OfficialPairs:
        images, same = self._content
        folds, how = custom_folds(same)
        blocks = PairList({}, np.arange(len(images), dtype=np.int32).reshape(-1, 2), same, folds).blocks(
            self.samples()
        )
        alone = [i for i in range(len(same)) if images[2 * i] == images[2 * i + 1]]
        notes = [f"{self._path.name} does not say which fold each pair is in, so {how}."]
        if alone:
            notes.append(
                f"Pairs of an image with itself: {len(alone):,}, such as pair {alone[0]} (counting from 0)."
            )
        return OfficialPairs(blocks, range(len(blocks)), str(self._path), False, notes, named=False)

    def listed_images(self) -> int:
        return len(self._content[0])

    def listing(self, sample: Sample) -> Listing:
        return Listing([sample.id], np.array([int(sample.id)]))

    def origin(self, sample: Sample) -> str:
        return xxhash.xxh3_128_hexdigest(self._content[0][int(sample.id)])

    def conditions(self) -> dict[str, str]:
        return {"benchmark": self._path.stem, **UNNAMED}

    @property
    def _path(self) -> Path:
        if self.root is None or settings.user_path(self.root).is_dir():
            raise InputError("dataset=pack: set dataset.root to the pack's file, such as lfw.bin")
        return settings.user_path(self.root)

    @cached_property
    def _content(self) -> tuple[list[bytes], NDArray[np.bool_]]:
        return read_pack(self._path)


@dataclass(frozen=True)
class _Encoded(FrameSource):
    data: bytes
    name: str
    crop: Crop

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return (self.cut(original.picture, 0) for original in self.originals(numbers))

    def cut(self, picture: Frame, number: int) -> Frame:
        return cut(picture, None, self.crop, self.name)

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        picture = read_image(self.name, data=self.data)
        height, width = picture.shape[:2]
        if height != width:
            raise InputError(f"{self.name}: it is {width}×{height}, and a pack's crops are square")
        scale = width / _SIDE
        yield Original.of(picture)._replace(
            landmarks=ARCFACE * scale + (scale - 1) / 2, width=_FACE_WIDTH * scale
        )

    def digest(self, numbers: Sequence[int]) -> str:
        return crop_digest(self.crop, iter([xxhash.xxh3_128_hexdigest(self.data)]))
