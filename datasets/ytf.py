"""YouTube Faces (Wolf, Hassner and Maoz, 2011)."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from bench import (
    Clip,
    Crop,
    Dataset,
    InputError,
    MediaDataset,
    OfficialGallery,
    OfficialPairs,
    Sample,
    Use,
    register,
)
from bench.errors import some_of
from bench.media.files import entries, footage_digest, natural, subfolders
from bench.media.images import Around, Centre, FaceBoxes, ImageFiles, Region
from bench.resolver import Resolver

from . import settings
from .accounting import ANY_IMAGE, FrameFolders, files_under, missing_error, unread_notes
from .pair_lists import FOR_A_PART, PairList, list_digest
from .trial_lists import read_trials, trials_file
from .ytf_kaggle import KaggleCopy, is_kaggle_copy
from .ytf_lists import read_boxes, read_mat_splits, read_text_splits

_FOLDERS = {"aligned": "aligned_images_DB", "frames": "frame_images_DB"}
_CROPS = {"aligned": (0.7, 100), "frames": (1.0, 64), "kaggle": (1.0, 64)}
_ALIGNED_BOX = 100 / 0.7  # Alignment gives every face about this many pixels, whatever the frame's size.
_SPLITS = {
    "original": ("splits.txt", "splits_corrected.txt", "meta_and_splits.mat"),
    "corrected": ("splits_corrected.txt",),
}
_FRAME = re.compile(r"(?:aligned_detect_)?[0-9]+\.([0-9]+)" + ANY_IMAGE, re.IGNORECASE)
_BOXES = ".labeled_faces.txt"
_WHOLE_SET = 3425
_FOLDS = 10
_OPENNESS = (0.2, 0.5, 0.9)
_PUBLISHED = "07c87409b04d934c"


@register("ytf")
class YTF(MediaDataset):
    """YouTube Faces: 3,425 clips of 1,595 people, with the official 5,000 pairs.

    Args:
        root: The folder with `aligned_images_DB` or `frame_images_DB`; by default `ytf` under VFBENCH_DATA.
        source: `aligned` crops the middle of the aligned frames; `frames` crops around the face boxes.
            `kaggle` is Kaggle's copy of `.npz` files. By default the one that has the most people on disk.
        margin: The crop's side over the face box's; by default 0.7 for `aligned` (its central 100×100
            pixels) and 1.0 for the others.
        size: The crop's side in pixels; by default 100 for `aligned` and 64 for the others.
        labels: The pairs' labels: `original`, or `corrected` from `splits_corrected.txt`.
        pairs_file: The splits, as text or `.mat`; by default looked for in `root` and `root/meta_data`.
        frame_policy: `all`, `spread:N` (N frames, evenly spread), `first:N`, or `best:N` (by
            `quality=NAME`).
        trials: REP-YTF's `rep_ytf_config.mat`, for `all_pairs` and `watchlist`: a path, or a name in root.
        openness: Which of REP-YTF's three galleries a watchlist has.
        gallery: Whether it enrols each `video`, or one listed `still` of it.
    """

    def __init__(
        self,
        root: str | None = None,
        source: Literal["aligned", "frames", "kaggle"] | None = None,
        margin: settings.Margin | None = None,
        size: settings.Size | None = None,
        labels: Literal["original", "corrected"] = "original",
        pairs_file: str | None = None,
        frame_policy: str = "all",
        trials: str | None = None,
        openness: float = 0.2,
        gallery: Literal["video", "still"] = "video",
    ) -> None:
        if openness not in _OPENNESS:
            raise InputError(f"dataset.openness={openness}: must be 0.2, 0.5 or 0.9")
        self.trials, self.openness, self.gallery = trials, openness, gallery
        self.root, self.pairs_file = root, pairs_file
        self._source, self.labels, self.margin, self.size = source, labels, margin, size
        super().__init__(frame_policy)
        self._tracks: dict[str, dict[str, FaceBoxes]] = {}
        self._folders = FrameFolders(_FRAME, "<clip>.<number>.jpg")

    @property
    def crop(self) -> Crop:
        return settings.square_crop(self._margin, self.size or _CROPS[self.source][1])

    @cached_property
    def source(self) -> str:
        if self._source or (self.root is None and not os.environ.get("VFBENCH_DATA")):
            return self._source or "aligned"
        root = settings.root_path(self.root, "ytf")
        if not any((root / folder).is_dir() for folder in _FOLDERS.values()) and is_kaggle_copy(root):
            return "kaggle"
        return max(_FOLDERS, key=lambda source: sum(1 for _ in (root / _FOLDERS[source]).glob("[!.]*/")))

    @property
    def _margin(self) -> float:
        return _CROPS[self.source][0] if self.margin is None else self.margin

    def samples(self) -> Sequence[Sample]:
        return self._samples

    def paths(self, sample: Sample) -> Sequence[str]:
        if self.source == "kaggle":
            return [f"{sample.id}/", self._kaggle.file(sample).stem, self._kaggle.file(sample).name]
        return [f"{sample.id}/"]

    def media(self, sample: Sample) -> Clip | None:
        if self.source == "kaggle":
            return self._kaggle.clip(sample, self._margin, self.crop)
        folder = self._images / sample.id
        names = self._folders.frames(folder)
        track = self._listed(sample.person).get(folder.name, FaceBoxes.of({}))
        listed = set(track.numbers.tolist())
        if missing := listed - names.keys():
            raise self._missing(folder / self._frame_name(sample.id, min(missing)))
        if not names:
            empty = [other.id for other in self._samples if not self._folders.frames(self._images / other.id)]
            raise InputError(
                f"{folder}: holds no frames named like {self._frame_name(sample.id, 1)}. "
                f"Such clips in all: {len(empty):,}: {some_of(empty, 3)}"
            )
        region: Region = Centre(pixels=self._margin * _ALIGNED_BOX, margin=self._margin)
        if self.source == "frames":
            if unlisted := names.keys() - listed:
                raise self._unboxed(sample, names[min(unlisted)])
            region = Around(track, self._margin)
        return Clip(ImageFiles(folder, names, region, self.crop), names)

    def official_pairs(self) -> OfficialPairs | None:
        if self.source == "kaggle":  # It lacks a third of the clips.
            return None
        path = self._splits_file()
        read = read_mat_splits if path.suffix.lower() == ".mat" else read_text_splits
        folds = read(path, self.labels == "corrected")
        if len(folds) != _FOLDS:
            raise InputError(f"{path}: has {len(folds)} folds, but YouTube Faces has {_FOLDS}")
        # The corrected list is known by its pairs and original labels, which it repeats.
        original = read(path, False) if self.labels == "corrected" else folds
        listed, index = (
            PairList.of_folds(folds),
            Resolver((f"{sample.id}/", sample) for sample in self._samples),
        )
        blocks = listed.blocks(index.resolve(listed.names, "clip", self._images, FOR_A_PART))
        return OfficialPairs(
            blocks, range(_FOLDS), str(path), list_digest(original) == _PUBLISHED, listed.notes
        )

    def official_open_sets(self) -> Sequence[OfficialGallery] | None:
        return self._trials[0] if self.trials else None

    def idle_settings(self, use: Use) -> Mapping[str, str]:
        idle = settings.unread(use, pairs=("labels", "pairs_file"), open_sets=["trials"])
        reason = "it applies to the galleries of dataset.trials, under protocol=watchlist"
        return idle | ({} if use.lists == "watchlist" else dict.fromkeys(("openness", "gallery"), reason))

    def without_images(self, paths: Sequence[str]) -> Dataset:
        if self.source == "kaggle":
            return self
        if any(settings.has_any(self.root, "ytf", paths, folder) for folder in _FOLDERS.values()):
            return self
        clips = sorted({"/".join(path.split("/")[:2]) for path in paths}, key=natural)
        samples = tuple(Sample(clip, clip.partition("/")[0], clip) for clip in clips)
        root = settings.root_path(self.root or (None if os.environ.get("VFBENCH_DATA") else "."), "ytf")
        return settings.imageless(self, _samples=samples, _images=root / _FOLDERS[self.source])

    def origin(self, sample: Sample) -> str:
        kaggle = self.source == "kaggle"
        return footage_digest(self._kaggle.file(sample) if kaggle else self._images / sample.id)

    def notes(self) -> Sequence[str]:
        if self.source == "kaggle":
            return self._kaggle.notes()
        if not self.has_images:
            return ()
        outside = files_under(self._images, {sample.id for sample in self._samples})
        reason = "they lie in no folder <Name>/<clip>/"
        return unread_notes(self._images, outside, reason) + self._folders.notes(self._images)

    def conditions(self) -> dict[str, str]:
        found = {
            "source": self.source,
            "labels": self.labels,
            "frame_policy": str(self.policy),
            "extent": settings.extent(len(self._samples), _WHOLE_SET),
        }
        if self.trials:
            name = self._trials[1]
            found["benchmark"] = f"{name}, video to still" if self.gallery == "still" else name
        return found

    @cached_property
    def _trials(self) -> tuple[list[OfficialGallery], str]:
        if self.source == "kaggle":
            raise InputError(
                f"dataset.trials={self.trials}: these trials need the original YouTube Faces, and cannot "
                "use Kaggle's copy"
            )
        path, column = trials_file(str(self.trials), self._images.parent), _OPENNESS.index(self.openness)
        return read_trials(path, self._samples, self._images, "video", column, self.gallery == "still")

    @cached_property
    def _kaggle(self) -> KaggleCopy:
        return KaggleCopy(settings.root_folder(self.root, "ytf"))

    @cached_property
    def _images(self) -> Path:
        root = settings.root_folder(self.root, "ytf")
        if not (root / _FOLDERS[self.source]).is_dir():
            others = [source for source, name in _FOLDERS.items() if (root / name).is_dir()]
            hint = f"; dataset.source={others[0]} reads what is there" if others else ""
            raise InputError(f"{root}: has no folder {_FOLDERS[self.source]}{hint}")
        return root / _FOLDERS[self.source]

    @cached_property
    def _samples(self) -> tuple[Sample, ...]:
        if self.source == "kaggle":
            return self._kaggle.samples
        samples = []
        for entry in entries(self._images):
            if entry.is_dir():
                clips = [f"{entry.name}/{clip.name}" for clip in subfolders(entry.path)]
                if not clips:
                    raise InputError(f"{entry.path}: holds no clips")
                # Each clip comes from a video of its own.
                samples += [Sample(clip, entry.name, clip) for clip in clips]
            elif entry.name.endswith(_BOXES) and entry.stat().st_size:
                folder = Path(entry.path.removesuffix(_BOXES))
                if not folder.is_dir():
                    raise self._missing(folder)
        if not samples:
            raise InputError(f"{self._images}: holds no clips like <Name>/<number>/")
        return tuple(samples)

    def _boxes_file(self, person: str) -> Path:
        return self._images.with_name(_FOLDERS["frames"]) / f"{person}{_BOXES}"

    def _listed(self, person: str) -> dict[str, FaceBoxes]:
        """A person's boxes by clip. Aligned frames need none, but where there are some they show a loss."""
        if person not in self._tracks:
            path = self._boxes_file(person)
            tracks = read_boxes(path, person) if self.source == "frames" or path.is_file() else {}
            for clip in tracks:
                if not (self._images / person / clip).is_dir():
                    raise self._missing(self._images / person / clip)
            self._tracks[person] = tracks
        return self._tracks[person]

    def _missing(self, first: Path) -> InputError:
        """With a count over the whole copy, which is only made once something is found to be missing."""
        missing = [
            f"{clip}/{self._frame_name(clip, number)}"
            for clip, listed, names in self._listed_clips()
            for number in sorted(listed - names.keys())
        ]
        return missing_error(first, missing, f"the frames that <Name>{_BOXES} lists")

    def _unboxed(self, sample: Sample, name: str) -> InputError:
        boxed = {clip: listed for clip, listed, _ in self._listed_clips()}
        unboxed = [
            f"{other.id}/{file}"
            for other in self._samples
            for number, file in self._folders.frames(self._images / other.id).items()
            if number not in boxed.get(other.id, ())
        ]
        return InputError(
            f"{self._boxes_file(sample.person)}: has no box for the frame {sample.id}/{name}. "
            f"Frames with no box in all: {len(unboxed):,}: {some_of(unboxed, 3)}"
        )

    def _listed_clips(self) -> Iterator[tuple[str, set[int], dict[int, str]]]:
        """Each clip that has boxes, with their frames' numbers and the frames on disk."""
        for person in dict.fromkeys(entry.name.removesuffix(_BOXES) for entry in entries(self._images)):
            path = self._boxes_file(person)
            if not path.is_file():
                continue
            for clip, track in read_boxes(path, person).items():
                folder = self._images / person / clip
                names = self._folders.frames(folder) if folder.is_dir() else {}
                yield f"{person}/{clip}", set(track.numbers.tolist()), names

    def _frame_name(self, clip: str, number: int) -> str:
        start = "aligned_detect_" if self.source == "aligned" else ""
        return f"{start}{clip.partition('/')[2]}.{number}.jpg"

    def _splits_file(self) -> Path:
        if self.pairs_file is not None:
            return settings.user_path(self.pairs_file)
        root, names = self._images.parent, _SPLITS[self.labels]
        for path in (folder / name for name in names for folder in (root, root / "meta_data")):
            if path.is_file():
                return path
        raise InputError(
            f"{root}: has no {' or '.join(names)}. Add the file, name it with dataset.pairs_file, "
            "or use protocol.splits=drawn"
        )
