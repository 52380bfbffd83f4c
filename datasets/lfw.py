"""Labeled Faces in the Wild (Huang, Ramesh, Berg and Learned-Miller, 2007)."""

from __future__ import annotations

import re
import tarfile
import tempfile
from collections.abc import Sequence
from functools import cached_property
from http.client import HTTPException
from pathlib import Path

from filelock import FileLock

from bench import Clip, Crop, Dataset, InputError, OfficialPairs, Pair, Sample, register

from . import settings
from .files import ByName, numbered, subfolders
from .images import Centre, ImageFiles
from .tables import integer, shown, word_rows

_FOLDERS = {"original": "lfw", "funneled": "lfw_funneled", "deepfunneled": "lfw-deepfunneled"}
_IMAGE = re.compile(r".+_([0-9]{4})\.jpg", re.IGNORECASE)
_BOX_SHARE = 150 / 1.32 / 250  # the face box's side over the image's


@register("lfw")
class LFW(Dataset):
    """Labeled Faces in the Wild: 13,233 stills of 5,749 people, with the official pairs.

    Args:
        root: The folder with the images' folder and the pairs files; by default `lfw` under VFBENCH_DATA.
        variant: `original`, `funneled` or `deepfunneled`; by default the only one on disk.
        view: 2 for the ten folds that are reported, 1 for the development split.
        margin: The crop's side over the face box's; 1.32 is the central 150×150 pixels.
        size: The crop's side in pixels.
        download: Fetch the images through scikit-learn (about 200 MB) if they are not on disk.
    """

    def __init__(
        self,
        root: str | None = None,
        variant: str | None = None,
        view: int = 2,
        margin: float = 1.32,
        size: int = 150,
        download: bool = False,
    ) -> None:
        self.root = root
        self.variant = None if variant is None else settings.choice("variant", variant, _FOLDERS)
        self.view = settings.whole("view", view, 1, 2)
        self.download = settings.flag("download", download)
        self._crop = settings.square_crop(margin, size)
        self._region = Centre(share=margin * _BOX_SHARE)

    @property
    def crop(self) -> Crop:
        return self._crop

    def samples(self) -> Sequence[Sample]:
        return list(self._files)

    def clip(self, sample: Sample) -> Clip:
        folder = self._copy[1] / sample.person
        return Clip(ImageFiles(folder, {0: self._files[sample]}, self._region, self._crop), [0])

    def official_pairs(self) -> OfficialPairs:
        if self.view == 2:
            path = self._list("pairs.txt")
            blocks = self._read_pairs(path, header_numbers=2)
            return OfficialPairs(blocks, range(len(blocks)), str(path))
        train, test = self._list("pairsDevTrain.txt"), self._list("pairsDevTest.txt")
        blocks = self._read_pairs(train, header_numbers=1) + self._read_pairs(test, header_numbers=1)
        return OfficialPairs(blocks, [1], f"{train} and {test.name}")

    def conditions(self) -> dict[str, str]:
        return {"variant": self._copy[0], "view": str(self.view)}

    @cached_property
    def _copy(self) -> tuple[str, Path]:
        """The variant in use, and its folder."""
        root = settings.root_path(self.root, "lfw")
        found = _variants_in(root)
        if self.download and (not found or (self.variant and self.variant not in found)):
            _download(root, self.variant or "funneled")
            found = _variants_in(root)
        if not found:
            cause = f"holds none of {', '.join(_FOLDERS.values())}" if root.is_dir() else "is not a folder"
            raise InputError(
                f"{root}: no copy of LFW here: it {cause}. Set dataset.root to your copy, or add "
                "dataset.download=true to fetch one (about 200 MB, checksummed, through scikit-learn)"
            )
        if self.variant is None and len(found) > 1:
            raise InputError(f"{root}: holds several variants; set dataset.variant to {' or '.join(found)}")
        variant = self.variant or next(iter(found))
        if variant not in found:
            raise InputError(
                f"dataset.variant={variant}: {root} has no {_FOLDERS[variant]} folder, "
                f"only the variant {' and '.join(found)}"
            )
        return variant, found[variant]

    @cached_property
    def _files(self) -> dict[Sample, str]:
        files = {}
        for person in subfolders(self._copy[1]):
            for number, name in numbered(person.path, _IMAGE).items():
                image = f"{person.name}_{number:04}"
                files[Sample(image, person.name, image)] = name
        if not files:
            raise InputError(f"{self._copy[1]}: holds no images like <Name>/<Name>_0001.jpg")
        return files

    def _list(self, name: str) -> Path:
        images = self._copy[1]
        for folder in (images.parent, images):
            if (folder / name).is_file():
                return folder / name
        raise InputError(f"{images.parent / name}: missing; LFW's lists go beside or inside {images.name}")

    def _read_pairs(self, path: Path, header_numbers: int) -> list[list[Pair]]:
        rows = word_rows(path)
        headers = (i for i, (_, row) in enumerate(rows) if all(integer(field) for field in row))
        start = next(headers, None)
        if start is None or len(rows[start][1]) != header_numbers:
            example = "10 300" if header_numbers == 2 else "500"
            raise InputError(f"{path}: found no header line with the counts, like `{example}`")
        folds, half = [1, *(integer(field) or 0 for field in rows[start][1])][-2:]

        by_id = ByName((sample.id, sample) for sample in self._files)
        pairs = []
        for position, (line, row) in enumerate(rows[start + 1 :]):
            pair = self._pair(f"{path}, line {line}", row, by_id)
            if position < folds * 2 * half and pair.same != (position // half % 2 == 0):
                raise InputError(
                    f"{path}, line {line}: a {'matched' if pair.same else 'mismatched'} pair is out of "
                    f"place: by the header, each fold has {half} matched and then {half} mismatched pairs"
                )
            pairs.append(pair)
        if len(pairs) != folds * 2 * half:
            raise InputError(f"{path}: has {len(pairs):,} pairs, but its header says {folds * 2 * half:,}")
        return [pairs[i : i + 2 * half] for i in range(0, len(pairs), 2 * half)]

    def _pair(self, where: str, row: list[str], by_id: ByName[Sample]) -> Pair:
        same = len(row) == 3
        fields = [*row[:2], row[0], row[2]] if same else row
        if len(fields) != 4 or integer(fields[1]) is None or integer(fields[3]) is None:
            raise InputError(f"{where}: expected `name i j` or `name i name j`, found {shown(row)}")
        samples = []
        for name, number in (fields[:2], fields[2:]):
            image = f"{name}_{integer(number):04}"
            sample = by_id.get(image)
            if sample is None:
                raise InputError(f"{where}: the image {self._copy[1] / name / image}.jpg is missing")
            samples.append(sample)
        first, second = samples
        if not same and first.person == second.person:
            raise InputError(f"{where}: a mismatched pair names {first.person} twice")
        return Pair(first, second, same)


def _variants_in(root: Path) -> dict[str, Path]:
    """The variants under `root` or, as scikit-learn lays them out, `root/lfw_home`; or `root` itself."""
    for parent in (root, root / "lfw_home"):
        found = {variant: parent / name for variant, name in _FOLDERS.items() if (parent / name).is_dir()}
        if found:
            return found
    # A root named `lfw` is just as often the folder above the images, and may be empty.
    if root.name in _FOLDERS.values() and any(root.glob("[!.]*/*_0001.jpg")):
        return {variant: root for variant, name in _FOLDERS.items() if name == root.name}
    return {}


def _download(root: Path, variant: str) -> None:
    if variant == "deepfunneled":
        raise InputError("dataset.variant=deepfunneled: only original and funneled can be downloaded")
    from sklearn.datasets import fetch_lfw_pairs  # slow to import

    try:
        root.mkdir(parents=True, exist_ok=True)
        # The lock is for a sweep's parallel jobs. The scratch folder keeps half a copy from passing as whole.
        with FileLock(root / ".download.lock"), tempfile.TemporaryDirectory(prefix=".", dir=root) as scratch:
            if variant in _variants_in(root):
                return
            fetch_lfw_pairs(subset="test", data_home=scratch, funneled=variant == "funneled", resize=0.1)
            fetched = Path(scratch, "lfw_home")
            target = root / "lfw_home" if (root / "lfw_home").is_dir() else root
            for path in [*fetched.glob("pairs*.txt"), fetched / _FOLDERS[variant]]:
                if not (target / path.name).exists():
                    path.rename(target / path.name)
    except (OSError, EOFError, HTTPException, tarfile.TarError) as error:
        raise InputError(
            f"{root}: the download of LFW failed: {error}. Try again, or unpack a copy there yourself"
        ) from None
