"""The preprocessor that hands out a file's features instead of crops."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import Clip, Crop, Dataset, InputError, MediaDataset, Preprocessor, Sample
from bench.cache.files import file_digest
from bench.contracts.preprocessor import FaceSearch, Size
from bench.contracts.registration import name_of
from bench.contracts.scores import release
from bench.contracts.sources import FeatureTable, Stored, stored_rows
from bench.errors import some_of
from bench.faces import vectors
from bench.faces.guessed_scenes import with_given_scenes

from .feature_formats import FeatureArrays, read_features
from .feature_halves import adds_halves
from .feature_rows import Frames, rows_by_sample, without_images

_BLOCK = 2**14


class FeatureFile(Preprocessor):
    """Its clips hold vectors, and no pixels. One file serves both the test data and any training data."""

    registered_name = "features"

    def __init__(
        self,
        path: Path,
        euclidean: bool = False,
        mirror_halves: bool | None = None,
        distractors: Path | None = None,
    ) -> None:
        self._distractors = distractors
        self._path, self._euclidean, self._mirror_halves = path, euclidean, mirror_halves
        self._frames: dict[Dataset, dict[str, Frames]] = {}
        self._matched: set[int] = set()
        self._notes: list[str] = []

    def face_search(self) -> FaceSearch:
        return FaceSearch("nothing")

    def adapt(self, dataset: Dataset, size: Size | None) -> Dataset:
        """The file's faults are found here, and counted, before any work."""
        table, paths = self._arrays.vectors, self._arrays.paths
        self._refuse("hold NaN or infinity", self._names(~self._scanned[0]))
        usual = name_of(dataset) == "ijb" and dataset.listed_images() > 0
        if self._arrays.mirrored is not None:
            if self._mirror_halves:
                raise InputError(f"{self._path}: it has `mirror_features`, so leave method.mirror_halves out")
        elif not self._frames:
            self._mirror_halves, self._notes = adds_halves(self._path, table, self._mirror_halves, usual)
        if paths is None:
            if (count := dataset.listed_images()) != len(table):
                listed = f"lists {count:,} images" if count else "has no list of images to follow"
                raise InputError(
                    f"{self._path}: it has {len(table):,} rows and no `paths`, and the data set {listed}"
                )
            self._frames[dataset] = {}
            return dataset
        self._refuse("are repeated", [path for path, count in Counter(paths).items() if count > 1])
        dataset, start = without_images(dataset, paths := self._frame_paths)
        if start:
            self._notes.append(f"{start} in the paths of {self._path.name} is taken as the images' folder.")
        self._frames[dataset], matched = rows_by_sample(dataset, paths, self._path)
        self._matched |= matched
        return dataset

    def crop(self, dataset: Dataset, size: Size | None) -> Crop:
        return Crop(None, 0, 0)

    def clip(self, dataset: Dataset, sample: Sample, crop: Crop) -> Clip | None:
        clip = self._whole_clip(dataset, sample)
        if clip and self._arrays.passed_over:
            chosen = np.flatnonzero(~self._is_passed_over[stored_rows(clip)[1]])
            if not len(chosen):
                raise InputError(f"{self._path}: `passed_over` names every frame of {sample.id}")
            clip = clip.select(chosen)
        return dataset.policy.apply(clip) if clip and isinstance(dataset, MediaDataset) else clip

    def faceless_frames(self, dataset: Dataset, sample: Sample) -> Sequence[int]:
        listing = dataset.listing(sample)
        return range(len(listing.rows)) if listing else self._frames[dataset][sample.id][0].tolist()

    def recordings(self, dataset: Dataset) -> Sequence[Sequence[Sample]]:
        """As for pictures, a copy is refused."""
        frames = self._frames[dataset]
        samples = dataset.listed_samples()
        found = {sample: self._whole_clip(dataset, sample) for sample in samples if sample.id in frames}
        given = with_given_scenes(samples)
        clips = {sample: clip for sample, clip in found.items() if clip is not None}
        copies = [
            f"{b.id} of {a.id}"
            for a, b in vectors.copies_within(clips, vectors.EQUAL)
            if a.person != b.person or (a.scene != b.scene and {a, b} & given)
        ]
        self._refuse("are copies under another person or scene. Remove them, or set them to zero", copies)
        return vectors.recordings(clips, given)

    def ready_distractors(self) -> tuple[Path, FeatureTable] | None:
        if (file := self._distractors) is None:
            return None
        arrays, width = read_features(file), self._arrays.vectors.shape[1]
        others = arrays.paths, arrays.confidences, arrays.mirrored, arrays.media
        if arrays.unread or any(other is not None for other in others):
            raise InputError(
                f"{file}: method.distractors takes vectors alone, as np.save writes them. Put those that "
                "have paths in method.path, and give their data set as dataset@distractors"
            )
        halves = self._table.mirror_halves and arrays.vectors.shape[1] == width
        compared = width // 2 if self._table.mirror_halves else width
        if not halves and arrays.vectors.shape[1] != compared:
            raise InputError(
                f"{file}: its vectors have {arrays.vectors.shape[1]} numbers, and those of {self._path.name} "
                f"have {compared}. Both must come from one model"
            )
        return file, FeatureTable(arrays.vectors, file_digest(file), self._euclidean, halves)

    def notes(self) -> Sequence[str]:
        paths = self._arrays.paths or ()
        counted = {
            "Rows of zeros in {}, left out as frames with no face": self._names(~self._scanned[1]),
            "Rows of {} that fit no sample": [p for row, p in enumerate(paths) if row not in self._matched],
            "Frames that {} passes over": self._arrays.passed_over,
            "Parts of {} that were not read": self._arrays.unread,
        }
        notes = [
            f"{what.format(self._path.name)}: {len(names):,}, such as {some_of(names[:3])}."
            for what, names in counted.items()
            if names
        ]
        return notes + self._notes

    def _whole_clip(self, dataset: Dataset, sample: Sample) -> Clip | None:
        listing = dataset.listing(sample)
        if self._arrays.paths is None and listing is not None:
            numbers, rows = np.arange(len(listing.rows)), listing.rows
        elif sample.id in self._frames[dataset]:
            numbers, rows = self._frames[dataset][sample.id]
        else:
            absent = [other.id for other in dataset.listed_samples() if other.id not in self._frames[dataset]]
            advice = f". A row names a part of a file as {sample.id}#FRAME" if "@" in sample.id else ""
            raise InputError(
                f"{self._path}: it has no row for {'an image of ' if listing else ''}{sample.id}. In all, "
                f"{len(absent):,} samples are missing: {some_of(absent, 3)}. "
                f"Its paths look like {(self._arrays.paths or [''])[0]}{advice}"
            )
        confidences, media = (listing.confidences, listing.media) if listing else (None, None)
        if self._arrays.confidences is not None:
            confidences = self._arrays.confidences.take(rows, mode="clip")
        if self._arrays.media is not None and media is None:
            media = self._arrays.media.take(rows, mode="clip")
        has_face = self._scanned[1]
        with_face = numbers[has_face.take(rows, mode="clip") | (rows >= len(has_face))].tolist()
        return Clip(Stored(self._table, numbers, rows, confidences, media), with_face) if with_face else None

    @cached_property
    def _arrays(self) -> FeatureArrays:
        return read_features(self._path)

    @cached_property
    def _frame_paths(self) -> list[str]:
        """Those of the rows, and then those of passed-over frames, whose rows lie beyond the table."""
        return list(dict.fromkeys([*(self._arrays.paths or ()), *self._arrays.passed_over]))

    @cached_property
    def _is_passed_over(self) -> NDArray[np.bool_]:
        passed_over = set(self._arrays.passed_over)
        return np.array([path in passed_over for path in self._frame_paths])

    @cached_property
    def _table(self) -> FeatureTable:
        halves = bool(self._mirror_halves)
        digest = file_digest(self._path) + (" halves added" if halves else "")
        return FeatureTable(self._arrays.vectors, digest, self._euclidean, halves, self._arrays.mirrored)

    @cached_property
    def _scanned(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """For each row, whether it is finite, and whether it has anything but zeros."""
        table = self._arrays.vectors
        finite, filled = np.ones((2, len(table)), bool)
        for start in range(0, len(table), _BLOCK):
            block = np.asarray(table[start : start + _BLOCK])
            with np.errstate(all="ignore"):
                squares = np.vecdot(block, block)
            # Only a row whose squared length is zero or not finite needs a closer look.
            doubtful = np.flatnonzero((squares == 0) | ~np.isfinite(squares))
            finite[start + doubtful] = np.isfinite(block[doubtful]).all(axis=1)
            filled[start + doubtful] = block[doubtful].any(axis=1)
            release(table)
            if (mirrored := self._arrays.mirrored) is not None:
                finite[start : start + _BLOCK] &= np.isfinite(mirrored[start : start + _BLOCK]).all(axis=1)
                release(mirrored)
        return finite, filled

    def _names(self, chosen: NDArray[np.bool_]) -> list[str]:
        paths = self._arrays.paths
        return [f"row {row}" if paths is None else paths[row] for row in np.flatnonzero(chosen)]

    def _refuse(self, fault: str, names: Sequence[str]) -> None:
        if names:
            raise InputError(f"{self._path}: {len(names):,} of its rows {fault}: {some_of(names, 3)}")
