"""Labeled Faces in the Wild (Huang, Ramesh, Berg and Learned-Miller, 2007)."""

from __future__ import annotations

import re
import tarfile
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from http.client import HTTPException
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import Field

from bench import (
    Clip,
    Crop,
    Dataset,
    FaceBox,
    InputError,
    OfficialGallery,
    OfficialPairs,
    Sample,
    Use,
    register,
)
from bench.cache.files import file_digest
from bench.media.files import natural, subfolders
from bench.media.images import Centre, ImageFiles, Region, Whole, image_size
from bench.resolver import Resolver

from . import settings
from .accounting import files_under, unread_notes
from .lfw_files import VARIANTS, copies_in, find_list, images_of
from .pair_file import read_pairs, with_partner
from .pair_lists import FOR_A_PART, list_digest
from .trial_lists import read_trials, trials_file

_WHOLE_SET = 13_233
_SIDE = 250
_BOX_SHARE = 150 / 1.32 / _SIDE  # the face box's side over the image's
_ALIGNED_SIDES = (112, 160)  # of ArcFace's and FaceNet's crops
_LISTS = {1: (("pairsDevTrain", "pairsDevTest"), "224912cf5fa0b52a"), 2: (("pairs",), "5b7ca14082dee9ba")}
"""Each view's lists, and the digest of the published ones."""
_COPIES = {
    "Ari_Fleischer": {11: 6},
    "George_W_Bush": {39: 16, 206: 130, 194: 177, 261: 235},
    "Julianne_Moore": {8: 1},
    "Julie_Gerberding": {6: 4},
    "Leslie_Ann_Woodward": {2: 1},
    "Prince_Willem-Alexander": {3: 2},
    "Renee_Zellweger": {13: 10},
    "Serena_Williams": {16: 2, 31: 29},
}
"""Images that `copies_within` finds to repeat another of their person. They share its scene."""


@register("lfw")
class LFW(Dataset):
    """Labeled Faces in the Wild: 13,233 stills of 5,749 people, with the official pairs.

    Args:
        root: The folder with the images' folder and the pairs files; by default `lfw` under VFBENCH_DATA.
        variant: `original`, `funneled`, `deepfunneled`, or the name of another folder of LFW's images; by
            default the only one on disk.
        view: 2 for the ten folds that are reported, 1 for the development split.
        margin: The crop's side over the face box's; 1.32 is the central 150×150 pixels.
        size: The crop's side in pixels.
        download: Fetch the images through scikit-learn (about 200 MB) if they are not on disk.
        cropped: Whether the images are ready face crops, to be used whole; by default their size tells.
        pairs: A pair list of your own, instead of the view's.
        trials: BLUFR's `blufr_lfw_config.mat`, for `all_pairs` and `watchlist`: a path, or a name in root.
    """

    def __init__(
        self,
        root: str | None = None,
        variant: str | None = None,
        view: Annotated[int, Field(ge=1, le=2)] = 2,
        margin: settings.Margin = 1.32,
        size: settings.Size = 150,
        download: bool = False,
        cropped: bool | None = None,
        pairs: Path | str | None = None,
        trials: str | None = None,
    ) -> None:
        self.root = root
        self.variant = variant
        self.view = int(view)
        self.download = download
        self._crop = settings.square_crop(margin, size)
        self._margin = margin
        self.cropped, self.pairs, self.trials = cropped, pairs, trials

    @property
    def crop(self) -> Crop:
        return Crop(None, self._crop.height, self._crop.width) if self._ready else self._crop

    def samples(self) -> Sequence[Sample]:
        return list(self._files)

    def paths(self, sample: Sample) -> Sequence[str]:
        return [sample.id, f"{sample.person}/{self._files[sample]}"]

    def clip(self, sample: Sample) -> Clip:
        path = self._copy[1] / sample.person / self._files[sample]
        region: Region = (
            Whole() if self._ready else Centre(share=self._margin * _BOX_SHARE, margin=self._margin)
        )
        if self.cropped is None:
            region = _OfSize(region, self._size, path)
        return Clip(ImageFiles(path.parent, {0: path.name}, region, self._crop), [0])

    def official_pairs(self) -> OfficialPairs:
        images, root = self._copy[1], settings.root_path(self.root, "lfw")
        folders = [images.parent, images, *(above for above in images.parents if above.is_relative_to(root))]
        list_names, published = _LISTS[self.view]
        files = (
            [with_partner(settings.user_path(self.pairs))]
            if self.pairs
            else [find_list(n, folders) for n in list_names]
        )
        lists = [read_pairs(parts, fold=len(files) == 1) for parts in files]
        names = {name: where for listed in lists for name, where in listed.names.items()}
        index = Resolver((path, sample) for sample in self._files for path in self.paths(sample))
        found = dict(zip(names, index.resolve(names, "image", images, FOR_A_PART), strict=True))
        blocks = [block for listed in lists for block in listed.blocks([found[n] for n in listed.names])]
        notes = [note for listed in lists for note in listed.notes]
        source = " and ".join([str(files[0][0]), *(parts[0].name for parts in files[1:])])
        tested = range(len(blocks)) if len(files) == 1 else [1]
        return OfficialPairs(blocks, tested, source, list_digest(blocks) == published, notes)

    def official_open_sets(self) -> Sequence[OfficialGallery] | None:
        return self._trials[0] if self.trials else None

    def without_images(self, paths: Sequence[str]) -> Dataset:
        root = settings.root_path(self.root, "lfw")
        if self.download or copies_in(root):
            return self
        stems = sorted((Path(path).stem for path in paths), key=natural)
        files = {_sample(*stem.rpartition("_")[::2]): stem for stem in stems if re.search("_[0-9]{4}$", stem)}
        return settings.imageless(
            self, _files=files, _copy=(self.variant or "unknown", root / "images"), _ready=False
        )

    def origin(self, sample: Sample) -> str:
        return file_digest(self._copy[1] / sample.person / self._files[sample])

    def notes(self) -> Sequence[str]:
        notes = []
        if len(self._files) < _WHOLE_SET:
            notes.append(
                f"This copy has only a part of LFW: {len(self._files):,} of its {_WHOLE_SET:,} images."
            )
        if self.has_images:
            images, read = self._copy[1], {f"{s.person}/{name}" for s, name in self._files.items()}
            reason = "they are not named like <Name>/<Name>_0001.jpg"
            notes += unread_notes(images, files_under(images, read), reason)
        return notes

    def conditions(self) -> dict[str, str]:
        faces = {"faces": "ready crops"} if self._ready else {}
        lists = {"benchmark": self._trials[1]} if self.trials else {"view": str(self.view)}
        if self.pairs and not self.official_pairs().published:
            lists = {"benchmark": Path(self.pairs).name}
        return {"variant": self._copy[0], **lists, **faces}

    def idle_settings(self, use: Use) -> Mapping[str, str]:
        idle = settings.unread(use, pairs=("view", "pairs"), open_sets=("trials",))
        if self.pairs:
            idle.setdefault("view", "the pairs come from dataset.pairs")
        if self._ready and not use.cross_trained:
            idle["margin"] = (
                "the images are already cropped faces, which are used whole (see dataset.cropped)"
            )
        return idle

    @cached_property
    def _copy(self) -> tuple[str, Path]:
        """The variant in use, and its folder."""
        root = settings.root_path(self.root, "lfw")
        found = copies_in(root)
        if self.download and (not found or (self.variant and self.variant not in found)):
            _download(root, self.variant or "funneled")
            found = copies_in(root)
        if not found:
            cause = "holds no images like <Name>/<Name>_0001.jpg" if root.is_dir() else "is not a folder"
            raise InputError(
                f"{root}: no copy of LFW here: it {cause}. Set dataset.root to your copy, or add "
                "dataset.download=true to fetch one (about 200 MB, checksummed, through scikit-learn)"
            )
        choices = [variant for variant in VARIANTS if variant in found] or list(found)
        if self.variant is None and len(choices) > 1:
            raise InputError(f"{root}: holds several variants; set dataset.variant to {' or '.join(choices)}")
        variant = self.variant or choices[0]
        if variant not in found:
            raise InputError(
                f"dataset.variant={variant}: {root} has no {VARIANTS.get(variant, variant)} folder, "
                f"only the variant {' and '.join(found)}"
            )
        return variant, found[variant]

    @cached_property
    def _trials(self) -> tuple[list[OfficialGallery], str]:
        path = trials_file(str(self.trials), settings.root_path(self.root, "lfw"))
        return read_trials(path, self.samples(), self._copy[1], "image")

    @cached_property
    def _files(self) -> dict[Sample, str]:
        people = subfolders(self._copy[1])
        return {_sample(p.name, n): name for p in people for n, name in images_of(Path(p.path)).items()}

    @cached_property
    def _size(self) -> tuple[int, int]:
        """The first image's width and height."""
        sample, name = next(iter(self._files.items()))
        return image_size(self._copy[1] / sample.person / name)

    @cached_property
    def _ready(self) -> bool:
        if self.cropped is not None:
            return self.cropped
        width, height = self._size
        if width == height and width not in (_SIDE, *_ALIGNED_SIDES):
            raise InputError(
                f"{self._copy[1]}: its images are {width}×{height}, and LFW's are 250×250. {_WHICH}"
            )
        return self._size != (_SIDE, _SIDE)


_WHICH = "Set dataset.cropped=true if they are face crops, or dataset.cropped=false if they were only scaled"


def _sample(person: str, number: int | str) -> Sample:
    first = _COPIES.get(person, {}).get(int(number), int(number))
    return Sample(f"{person}_{int(number):04}", person, f"{person}_{first:04}")


@dataclass(frozen=True)
class _OfSize:
    """A region that was chosen by the first image's size, and holds for that size alone."""

    region: Region
    size: tuple[int, int]
    path: Path

    @property
    def margin(self) -> float:
        return self.region.margin

    def locate(self, number: int, height: int, width: int) -> FaceBox | None:
        if (width, height) != self.size:
            first = "{}×{}".format(*self.size)
            raise InputError(f"{self.path}: it is {width}×{height}, and the first image {first}. {_WHICH}")
        return self.region.locate(number, height, width)

    def describe(self, number: int) -> str:
        return self.region.describe(number)


def _download(root: Path, variant: str) -> None:
    if variant not in ("original", "funneled"):
        raise InputError(f"dataset.variant={variant}: only original and funneled can be downloaded")
    from sklearn.datasets import fetch_lfw_pairs  # slow to import

    try:
        root.mkdir(parents=True, exist_ok=True)
        # The lock is for a sweep's parallel jobs. The scratch folder keeps half a copy from passing as whole.
        with FileLock(root / ".download.lock"), tempfile.TemporaryDirectory(prefix=".", dir=root) as scratch:
            if variant in copies_in(root):
                return
            fetch_lfw_pairs(subset="test", data_home=scratch, funneled=variant == "funneled", resize=0.1)
            fetched = Path(scratch, "lfw_home")
            target = root / "lfw_home" if (root / "lfw_home").is_dir() else root
            for path in [*fetched.glob("pairs*.txt"), fetched / VARIANTS[variant]]:
                if not (target / path.name).exists():
                    path.rename(target / path.name)
    except (OSError, EOFError, HTTPException, tarfile.TarError) as error:
        raise InputError(
            f"{root}: the download of LFW failed: {error}. Try again, or unpack a copy there yourself"
        ) from None
