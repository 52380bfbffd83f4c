"""Celebrities in Frontal-Profile (Sengupta, Chen, Castillo, Patel, Chellappa and Jacobs, 2016)."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from bench import Clip, Crop, Dataset, InputError, OfficialPairs, Sample, Use, register
from bench.cache.files import file_digest
from bench.contracts.dataset import Pairs
from bench.lists import integer, read_text, shown, word_rows
from bench.media.files import entries, subfolders
from bench.media.images import ImageFiles, Whole
from bench.resolver import Resolver
from bench.suffixes import IMAGE_SUFFIXES

from . import settings
from .accounting import files_under, unread_notes
from .pair_lists import FOR_A_PART, ListedPair, PairList, list_digest

_WHOLE_SET, _FOLDS = 7000, 10
_FIRST_FOLDS = {"fp": "1e37b45365666ca4", "ff": "734384bcc998e87b"}
"""The digests of the first three published folds. The other seven are known only by their form."""


@register("cfp")
class CFP(Dataset):
    """Celebrities in Frontal-Profile: ten frontal and four profile crops of each of 500 people.

    Args:
        root: The folder with `Data` and `Protocol`; by default `cfp` under VFBENCH_DATA.
        view: The pairs: `fp` for frontal against profile, `ff` for frontal against frontal.
        size: The crop's side in pixels. The images are tight crops, and are used whole.
    """

    def __init__(
        self, root: str | None = None, view: Literal["fp", "ff"] = "fp", size: settings.Size = 150
    ) -> None:
        self.root, self.view, self.size = root, view, size

    @property
    def crop(self) -> Crop:
        return settings.square_crop(None, self.size)

    def samples(self) -> Sequence[Sample]:
        names = [
            name.strip().strip('",;') for name in read_text(self._root / "Data/list_name.txt").splitlines()
        ]
        names = list(filter(None, names))
        numbers = {path: integer(path.partition("/")[0]) or 0 for path in self._paths}
        if len(set(names)) < len(names) or not all(0 < number <= len(names) for number in numbers.values()):
            raise InputError(
                f"{self._root}/Data/list_name.txt: it must name each numbered folder's person, once"
            )
        return [Sample(path, names[number - 1], path) for path, number in numbers.items()]

    def clip(self, sample: Sample) -> Clip:
        return Clip(ImageFiles(self._images, {0: sample.id}, Whole(), self.crop), [0])

    def official_pairs(self) -> OfficialPairs:
        folder = self._root / "Protocol/Split" / self.view.upper()
        sides = [self._numbered(letter) for letter in self.view.upper()]
        folds = [
            [pair for same in (True, False) for pair in _pairs(Path(fold.path), same, sides)]
            for fold in subfolders(folder)
        ]
        listed = PairList.of_folds(folds)
        index = Resolver((sample.id, sample) for sample in self.samples())
        blocks = listed.blocks(index.resolve(listed.names, "image", self._images, FOR_A_PART))
        published = _digest(blocks[:3]) == _FIRST_FOLDS[self.view] and all(map(_is_regular, blocks))
        part = (
            [f"This copy has only a part of CFP: {len(blocks)} of its {_FOLDS} folds."]
            if len(blocks) < _FOLDS
            else []
        )
        return OfficialPairs(blocks, range(len(blocks)), str(folder), published, [*part, *listed.notes])

    def without_images(self, paths: Sequence[str]) -> Dataset:
        return self if self._images.is_dir() else settings.imageless(self, _paths=sorted(paths))

    def attributes(self, sample: Sample) -> Mapping[str, str | float]:
        return {"pose": sample.id.split("/")[1]}

    def origin(self, sample: Sample) -> str:
        return file_digest(self._images / sample.id)

    def notes(self) -> Sequence[str]:
        if not self.has_images:
            return ()
        unread = files_under(self._images, set(self._paths))
        return unread_notes(self._images, unread, "they are not images in <person>/<pose>/")

    def conditions(self) -> dict[str, str]:
        return {"view": self.view, "extent": settings.extent(len(self._paths), _WHOLE_SET)}

    def idle_settings(self, use: Use) -> Mapping[str, str]:
        return settings.unread(use, pairs=["view"])

    @cached_property
    def _root(self) -> Path:
        root = settings.root_folder(self.root, "cfp")
        if found := next(iter([*root.glob("Protocol"), *root.glob("*/Protocol")]), None):
            return found.parent
        raise InputError(f"{root}: it has no folder Protocol, so it is not a copy of CFP")

    @property
    def _images(self) -> Path:
        return self._root / "Data/Images"

    @cached_property
    def _paths(self) -> list[str]:
        return [
            f"{person.name}/{pose.name}/{file.name}"
            for person in subfolders(self._images)
            for pose in subfolders(person.path)
            for file in entries(pose.path)
            if file.name.lower().endswith(IMAGE_SUFFIXES)
        ]

    def _numbered(self, letter: str) -> dict[int | None, str]:
        rows = word_rows(self._root / f"Protocol/Pair_list_{letter}.txt")
        return {integer(row[0]): row[-1] for _, row in rows if integer(row[0])}


def _pairs(folder: Path, same: bool, sides: Sequence[Mapping[int | None, str]]) -> list[ListedPair]:
    path, pairs = folder / ("same.txt" if same else "diff.txt"), list[ListedPair]()
    for line, row in word_rows(path):
        names = [side.get(integer(field), "") for side, field in zip(sides, row, strict=False)]
        if len(row) == 2 and all(names):
            pairs.append(ListedPair(f"{path}, line {line}", names[0], names[1], same))
        elif pairs or integer(row[0]) is not None:
            raise InputError(
                f"{path}, line {line}: expected two numbers of the lists of images, found {shown(row)}"
            )
    if not pairs:
        raise InputError(f"{path}: it holds no pairs like `5,1`")
    return pairs


def _digest(blocks: Sequence[Pairs]) -> str:
    """The same for images that were saved again in another format."""

    def published(sample: Sample) -> str:
        return str(PurePosixPath(sample.id).with_suffix(".jpg"))

    return list_digest(
        [[ListedPair("", published(p.first), published(p.second), p.same) for p in block] for block in blocks]
    )


def _is_regular(block: Pairs) -> bool:
    people = {sample.person for pair in block for sample in (pair.first, pair.second)}
    sound = all(pair.same == (pair.first.person == pair.second.person) for pair in block)
    return sound and (len(block), block.same.sum(), len(people)) == (700, 350, 50)
