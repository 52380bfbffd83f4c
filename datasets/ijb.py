"""The IARPA Janus Benchmarks A, B and C, whose samples are templates of stills and video frames."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import xxhash

from bench import (
    Clip,
    Crop,
    InputError,
    MediaDataset,
    OfficialGallery,
    OfficialPairs,
    Sample,
    register,
)
from bench.cache.files import file_digest
from bench.contracts.clip import Details, Original
from bench.contracts.dataset import GalleryKind, Listing
from bench.contracts.indexed import Indexed
from bench.media.images import Around, FaceBoxes, ImageFiles
from bench.resolver import Resolver

from . import settings
from .accounting import files_under, missing_error, unread_notes
from .ijb_a import IjbA
from .ijb_bc import IjbBC
from .ijb_lists import Lists, Template
from .pair_lists import UNNAMED


@register("ijb")
class IJB(MediaDataset):
    """IJB-A, IJB-B or IJB-C, told apart by their files, with the 1:1 and 1:N lists.

    Args:
        root: The folder with `IJB-A_11_sets` and `img`, or with `meta` and `loose_crop`; by default `ijb`
            under VFBENCH_DATA.
        margin: The crop's side over the face box's.
        size: The crop's side in pixels.
        frame_policy: `all`, `spread:N` (N of a template's images, evenly spread), `first:N`, or `best:N` (by
            `quality=NAME`).
    """

    def __init__(
        self,
        root: str | None = None,
        margin: settings.Margin = 1.32,
        size: settings.Size = 150,
        frame_policy: str = "all",
    ) -> None:
        self.root, self.margin, self.size = root, margin, size
        super().__init__(frame_policy)

    @property
    def crop(self) -> Crop:
        return settings.square_crop(self.margin, self.size)

    @property
    def has_images(self) -> bool:  # type: ignore[override]
        return any(folder.is_dir() for folder in self._lists.image_folders)

    @property
    def has_landmarks(self) -> bool:  # type: ignore[override]
        return not isinstance(self._lists, IjbA)

    def samples(self) -> Sequence[Sample]:
        return self._lists.samples()

    def media(self, sample: Sample) -> Clip:
        faces, rows = template = self._lists.templates[sample.id]
        files = dict(enumerate(map(self._on_disk, faces.files[rows])))
        return Clip(_TemplateFiles(self._images, files, template, self.crop), files)

    def official_pairs(self) -> OfficialPairs:
        return self._lists.pairs()

    def official_open_sets(self) -> Sequence[OfficialGallery]:
        return self._lists.searches()

    def official_galleries(self, kind: GalleryKind) -> Sequence[OfficialGallery]:
        """The closed-set searches: those of the probes that have a mate."""
        closed = []
        for split in self._lists.searches():
            enrolled = {sample.person for sample in split.gallery}
            probes = [sample for sample in split.probes if sample.person in enrolled]
            train = split.gallery if kind == "identification" else split.train
            closed.append(replace(split, train=train, probes=probes, rate=None))
        return closed

    def listed_images(self) -> int:
        return len(next(iter(self._lists.templates.values()))[0].files) if self.has_landmarks else 0

    def listing(self, sample: Sample) -> Listing:
        faces, rows = self._lists.templates[sample.id]
        paths: Sequence[str] = Indexed(faces.files, rows)  # type: ignore[arg-type]
        if isinstance(self._lists, IjbA):
            paths = [f"{path}#{sample.person}" if path in self._lists.crowded else path for path in paths]
        return Listing(
            paths, rows, None if faces.confidences is None else faces.confidences[rows], faces.media[rows]
        )

    def attributes(self, sample: Sample) -> Mapping[str, str | float]:
        return self._lists.attributes.get(sample.id, {}) if isinstance(self._lists, IjbA) else {}

    def origin(self, sample: Sample) -> str:
        faces, rows = self._lists.templates[sample.id]
        return f"{len(rows)} {file_digest(self._images / self._on_disk(faces.files[rows[0]]))}"

    def notes(self) -> Sequence[str]:
        if not self.has_images:
            return ()
        listed = set(self._found.values())
        unread = (path for path in self._files if path not in listed)
        return unread_notes(self._images, unread, "no list names them")

    def conditions(self) -> dict[str, str]:
        particular = {"extent": self._lists.extent} if isinstance(self._lists, IjbA) else UNNAMED
        return {"benchmark": self._lists.name, "frame_policy": str(self.policy), **particular}

    @cached_property
    def _lists(self) -> Lists:
        return _lists_in(settings.root_folder(self.root, "ijb"))

    @cached_property
    def _images(self) -> Path:
        if folder := next((folder for folder in self._lists.image_folders if folder.is_dir()), None):
            return folder
        wanted = "loose_crop" if self.has_landmarks else "img"
        raise InputError(f"{settings.root_path(self.root, 'ijb')}: it has no folder {wanted} of images")

    def _on_disk(self, name: str) -> str:
        """A missing image stops only a run that needs it, and then with a count over all the lists."""
        if (path := self._found[name]) is None:
            missing = [listed for listed, found in self._found.items() if found is None]
            raise missing_error(self._images / name, missing, f"the {len(self._found):,} listed images")
        return path

    @cached_property
    def _found(self) -> dict[str, str | None]:
        """The file of each listed image. IJB-A's lists and files often differ in a suffix."""
        tables = dict.fromkeys(faces for faces, _ in self._lists.templates.values())
        where = f"The lists of {self._lists.name}"
        names = dict.fromkeys((name for faces in tables for name in faces.files), where)
        index = Resolver((path, path) for path in self._files)
        return dict(zip(names, index.find(names, "image", self._images), strict=True))

    @cached_property
    def _files(self) -> list[str]:
        if self.has_landmarks:
            return list(files_under(self._images))
        folders = [folder for folder in ("img", "frame") if (self._images / folder).is_dir()]
        return [f"{folder}/{path}" for folder in folders for path in files_under(self._images / folder)]


def _lists_in(root: Path) -> Lists:
    pattern = "ijb[bc]_face_tid_mid.txt"
    found: list[Lists] = [IjbBC(f) for place in ("", "meta/", "*/meta/") for f in root.glob(place + pattern)]
    sets = [folder for place in ("", "*/") for folder in root.glob(f"{place}IJB-A_1[1N]_sets")]
    found += [IjbA(folder) for folder in {folder.parent for folder in sets}]
    if len(found) > 1:
        raise InputError(
            f"{root}: it holds {' and '.join(sorted(f.name for f in found))}. Set dataset.root to one"
        )
    if not found:
        raise InputError(
            f"{root}: it has neither IJB-A_11_sets nor meta/ijbc_face_tid_mid.txt (ijbb_ for IJB-B)"
        )
    return found[0]


class _TemplateFiles(ImageFiles):
    def __init__(self, folder: Path, names: dict[int, str], template: Template, crop: Crop) -> None:
        faces, rows = template
        track = FaceBoxes(np.arange(len(rows)), faces.boxes_of(rows))
        super().__init__(folder, names, Around(track, crop.margin or 1), crop)
        self.shares_frames = faces.landmarks is None
        self._white = None
        self._media = faces.media[rows].astype(np.intp)
        self._landmarks = None if faces.landmarks is None else faces.landmarks[rows]
        self._confidences = np.ones(len(rows)) if faces.confidences is None else faces.confidences[rows]

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        for number, original in zip(numbers, super().originals(numbers), strict=True):
            yield (
                original if self._landmarks is None else original._replace(landmarks=self._landmarks[number])
            )

    def details(self, numbers: Sequence[int]) -> Details:
        return self._confidences[list(numbers)], self._media[list(numbers)]

    def digest(self, numbers: Sequence[int]) -> str:
        confidences, media = self.details(numbers)
        points = None if self._landmarks is None else self._landmarks[list(numbers)].tolist()
        listed = confidences.tolist(), np.unique(media, return_inverse=True)[1].tolist(), points
        return xxhash.xxh3_128_hexdigest(f"{super().digest(numbers)}{listed}".encode())
