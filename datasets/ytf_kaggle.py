"""Kaggle's "YouTube Faces With Facial Keypoints": some of the clips, cut down, in a NumPy archive each."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import Clip, Crop, Frame, FrameSource, InputError, Sample
from bench.cache.files import check_unchanged, file_digest
from bench.contracts.clip import Original
from bench.errors import reading, some_of
from bench.lists import csv_rows
from bench.media.files import natural
from bench.media.images import Around, FaceBoxes, crop_digest, cut, original
from bench.resolver import Resolver

from .accounting import files_under, unread_notes

_ARCHIVE = re.compile(r"(.+)_([0-9]+)\.npz", re.IGNORECASE)
_LIST = re.compile(r"youtube_faces_with_keypoints.*\.csv", re.IGNORECASE)
_FRAMES, _BOXES = "colorImages", "boundingBox"
_MOST_BYTES = 4 * 10**9


def is_kaggle_copy(root: Path) -> bool:
    """Told by an archive's content, since a file of features may have such a name too."""
    for path in (path for depth in range(4) for path in root.glob("*/" * depth + "*_[0-9]*.npz")):
        try:
            with zipfile.ZipFile(path) as archive:
                if f"{_FRAMES}.npy" in archive.namelist():
                    return True
        except (OSError, zipfile.BadZipFile):
            continue
    return False


class KaggleCopy:
    """The archives anywhere under `root`. Its four parts are separate downloads, so some may be absent."""

    def __init__(self, root: Path) -> None:
        self._root, self._files = root, list(files_under(root))
        paths: dict[str, str] = {}
        for path in self._files:
            if match := _ARCHIVE.fullmatch(Path(path).name):
                clip = f"{match[1]}/{match[2]}"
                if paths.setdefault(clip, path) != path:
                    raise InputError(f"{root / path}: the same clip as {paths[clip]}; keep one of the two")
        if not paths:
            raise InputError(f"{root}: holds none of Kaggle's archives, named like <Name>_<number>.npz")
        self._paths = paths
        people, self._absent = self._listed_people()
        self.samples = tuple(
            Sample(clip, people.get(clip, clip.partition("/")[0]), clip)
            for clip in sorted(paths, key=lambda clip: list(map(natural, clip.split("/"))))
        )

    def file(self, sample: Sample) -> Path:
        return self._root / self._paths[sample.id]

    def clip(self, sample: Sample, margin: float, crop: Crop) -> Clip | None:
        """A frame whose box is blank shows no face."""
        path = self.file(sample)
        corners = _array(path, _BOXES)
        if corners.ndim != 3 or corners.shape[:2] != (4, 2) or corners.dtype.kind not in "fiu":
            raise InputError(f"{path}: {_BOXES} must be numbers, 4 × 2 × frames, and is {corners.shape}")
        low, high = corners.min(axis=0).astype(np.float64), corners.max(axis=0).astype(np.float64)
        boxes = np.column_stack([*(low + high) / 2, (high - low).mean(axis=0)])
        numbers = np.flatnonzero(np.isfinite(boxes).all(axis=1) & (boxes[:, 2] >= 1))
        if not len(numbers):
            return None
        return Clip(
            _Archive(path, len(boxes), Around(FaceBoxes(numbers, boxes[numbers]), margin), crop), numbers
        )

    def notes(self) -> list[str]:
        notes = ["This is Kaggle's copy of YouTube Faces, whose frames and boxes differ from the original's."]
        if self._absent:
            notes.append(f"Listed clips with no archive: {len(self._absent):,}: {some_of(self._absent, 3)}.")
        read = set(self._paths.values())
        if others := [path for path in self._files if path.lower().endswith(".npz") and path not in read]:
            notes.append(
                f"Archives not named like <Name>_<number>.npz, and not read: {len(others):,}: "
                f"{some_of(others, 3)}."
            )
        return notes + unread_notes(self._root, self._files, "the clips are the archives")

    def _listed_people(self) -> tuple[dict[str, str], list[str]]:
        """The person of each clip that the lists name, and the names that have no archive."""
        places, people = dict[str, str](), dict[str, str]()
        for path in (self._root / file for file in self._files if _LIST.fullmatch(Path(file).name)):
            for line, row in csv_rows(path, ("videoid", "personname")):
                name, where = row["videoid"], f"{path}, line {line}"
                if people.setdefault(name, row["personname"]) != row["personname"]:
                    raise InputError(f"{where}: {name} is of {people[name]} in {places[name]}")
                places.setdefault(name, where)
        index = Resolver((Path(path).stem, clip) for clip, path in self._paths.items())
        clips = dict(zip(places, index.find(places, "clip", self._root), strict=True))
        found = {clip: people[name] for name, clip in clips.items() if clip}
        return found, [name for name, clip in clips.items() if clip is None]


class _Archive(FrameSource):
    def __init__(self, path: Path, count: int, region: Around, crop: Crop) -> None:
        self._path, self._count, self._region, self._crop = path, count, region, crop

    def read(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return map(self.cut, (frame.picture for frame in self.originals(numbers)), numbers)

    def cut(self, picture: Frame, number: int) -> Frame:
        return cut(picture, self._region.locate(number, *picture.shape[:2]), self._crop, self._path)

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        frames = _array(self._path, _FRAMES)
        check_unchanged(self._path)
        if frames.dtype != np.uint8 or frames.shape[2:] != (3, self._count) or not frames.size:
            raise InputError(
                f"{self._path}: {_FRAMES} must be uint8, height × width × 3 × {self._count} frames as in "
                f"{_BOXES}, and is {frames.dtype}, {frames.shape}"
            )
        return (original(np.ascontiguousarray(frames[..., n]), self._region, n) for n in numbers)

    def digest(self, numbers: Sequence[int]) -> str:
        content = file_digest(self._path)
        return crop_digest(self._crop, (f"{content} {n} {self._region.describe(n)}" for n in numbers))


def _array(path: Path, name: str) -> NDArray[Any]:
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            if f"{name}.npy" not in archive.namelist():
                raise InputError(f"{path}: has no array {name}, as Kaggle's archives of YouTube Faces do")
            # The frames too, so that they are refused when the boxes are read, before the file is digested.
            for member in archive.infolist():
                array = member.filename.removesuffix(".npy")
                if array in (name, _FRAMES) and member.file_size > _MOST_BYTES:
                    raise InputError(f"{path}: {array} is over the limit of 4 GB a clip")
            with archive.open(f"{name}.npy") as file:
                return np.asarray(np.lib.format.read_array(file, allow_pickle=False))
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError):
        raise InputError(f"{path}: it is damaged, or {name} is not a plain array of numbers") from None
