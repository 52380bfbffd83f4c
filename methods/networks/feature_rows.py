"""Which rows of a file of features belong to which sample."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from bench import Dataset, InputError, Sample
from bench.errors import some_of
from bench.resolver import Resolver
from bench.suffixes import IMAGE_SUFFIXES

Frames = tuple[NDArray[np.intp], NDArray[np.intp]]
"""A sample's frame numbers, rising, and the row of each."""

_FRAME = re.compile("#([0-9]{1,9})$")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/|~/|\.\./")


def without_images(dataset: Dataset, paths: Sequence[str]) -> tuple[Dataset, str]:
    """The data set, which takes these paths for any absent images, and the start left off them."""
    whole = [_FRAME.sub("", path).replace("\\", "/").removeprefix("./") for path in paths]
    start = os.path.commonprefix(whole).rfind("/") + 1  # noqa: RUF071 (it is cut at a slash)
    if start and not _ABSOLUTE.match(whole[0]):
        # A folder that all paths share only leads to the images, unless the data set has a place for it.
        with suppress(InputError):
            other = dataset.without_images(whole)
            if other is dataset or len({sample.person for sample in other.listed_samples()}) > 1:
                return other, ""
    other = dataset.without_images([path[start:] for path in whole])
    return other, "" if other is dataset else whole[0][:start]


def rows_by_sample(dataset: Dataset, paths: Sequence[str], file: Path) -> tuple[dict[str, Frames], set[int]]:
    """The frames of each sample that has rows, by its id, and all rows that fit a sample."""
    samples = dataset.listed_samples()
    if samples and dataset.listing(samples[0]) is not None:
        return _of_listed_images(dataset, samples, paths, file)
    items = tuple((path, sample) for sample in samples for path in _paths_of(dataset, sample))
    return _of_paths(items, tuple(paths), file)


@lru_cache(maxsize=1)
def _of_paths(
    items: tuple[tuple[str, Sample], ...], paths: tuple[str, ...], file: Path
) -> tuple[dict[str, Frames], set[int]]:
    """Remembered for the next cell of a sweep, so the answer must not be changed."""
    # A clip's own name may end as a frame's number does.
    numbered = {_last_part(path) for path, _ in items if _FRAME.search(path.rstrip("/"))}
    names = [path if _last_part(path) in numbered else _FRAME.sub("", path) for path in paths]
    listed = dict.fromkeys(names, str(file))
    found = dict(zip(listed, Resolver(items).find(listed, "clip", "the data set", frames=True), strict=True))
    rows = defaultdict(list)
    for row, name in enumerate(names):
        if (sample := found[name]) is not None:
            rows[sample].append(row)
    folders = {sample for path, sample in items if path.endswith("/")}
    frames = {
        sample.id: _frames(
            sample, {row: (paths[row], names[row]) for row in members}, sample in folders, file
        )
        for sample, members in rows.items()
    }
    return frames, {row for members in rows.values() for row in members}


def _paths_of(dataset: Dataset, sample: Sample) -> Iterator[str]:
    """A video's frames may lie in a folder of its name."""
    for path in dataset.paths(sample):
        yield path
        if not path.lower().endswith(("/", *IMAGE_SUFFIXES)):
            yield f"{path}/"


def _last_part(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2].casefold()


def _frames(sample: Sample, rows: dict[int, tuple[str, str]], is_folder: bool, file: Path) -> Frames:
    """`rows` has each one's path, and that path without any `#frame`."""
    numbers = {}
    for row, (path, name) in rows.items():
        digits = re.findall("[0-9]{1,9}", PurePosixPath(_last_part(name)).stem) if is_folder else []
        numbers[row] = int(path[len(name) + 1 :] or (digits[-1] if digits else 0))
    order = sorted(rows, key=numbers.__getitem__)
    if len(set(numbers.values())) == len(rows):
        return np.array([numbers[row] for row in order]), np.array(order)
    files = {_last_part(name) for path, name in rows.values() if path == name}
    if not is_folder or len(files) < len(rows):
        raise InputError(
            f"{file}: several rows stand for one frame of {sample.id}, among "
            f"{some_of([path for path, _ in rows.values()], 3)}"
        )
    # The files' names hold no frame numbers, so they are taken in order, with 9 before 10.
    order.sort(key=lambda row: re.sub("[0-9]+", lambda match: match[0].zfill(20), _last_part(rows[row][1])))
    return np.arange(len(order)), np.array(order)


def _of_listed_images(
    dataset: Dataset, samples: Sequence[Sample], paths: Sequence[str], file: Path
) -> tuple[dict[str, Frames], set[int]]:
    """Here the rows are matched to images, since one image may be in several samples."""
    listed = {sample.id: list(listing.paths) for sample in samples if (listing := dataset.listing(sample))}
    images = dict.fromkeys(image for images in listed.values() for image in images)
    resolver = Resolver((image, image) for image in images)
    rows: dict[str, int] = {}
    for row, image in enumerate(resolver.find(dict.fromkeys(paths, str(file)), "image", "the data set")):
        if image is not None and rows.setdefault(image, row) != row:
            raise InputError(f"{file}: two rows stand for {image}: {paths[rows[image]]} and {paths[row]}")
    frames = {
        name: (np.arange(len(images)), np.array([rows[image] for image in images]))
        for name, images in listed.items()
        if all(image in rows for image in images)
    }
    return frames, set(rows.values())
