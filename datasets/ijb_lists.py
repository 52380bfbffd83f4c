"""What the lists of the three IJB sets share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import InputError, OfficialGallery, OfficialPairs, Sample
from bench.contracts.indexed import Indexed

from .landmarks import boxes_around
from .pair_lists import linked

SUBJECTS = {"TEMPLATE_ID": int, "SUBJECT_ID": int}


@dataclass(frozen=True, eq=False)
class Faces:
    """A row for each listed face."""

    files: NDArray[Any]
    media: NDArray[Any]
    boxes: NDArray[np.float64] | None = None
    landmarks: NDArray[np.float64] | None = None
    confidences: NDArray[np.float64] | None = None

    def boxes_of(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        if self.landmarks is None:
            return np.asarray(self.boxes)[rows]
        return boxes_around(self.landmarks[rows])


Template = tuple[Faces, NDArray[np.intp]]


class Lists(ABC):
    name: str
    image_folders: Sequence[Path]
    """Where the images may be."""
    templates: Mapping[str, Template]

    @abstractmethod
    def samples(self) -> Sequence[Sample]: ...

    @abstractmethod
    def pairs(self) -> OfficialPairs: ...

    @abstractmethod
    def searches(self) -> Sequence[OfficialGallery]: ...


def rows_by(numbers: NDArray[Any]) -> dict[int, NDArray[np.intp]]:
    order = np.argsort(numbers, kind="stable")
    values, starts = np.unique(numbers[order], return_index=True)
    stretches = pairwise([*starts.tolist(), len(order)])
    return {value: order[start:end] for value, (start, end) in zip(values.tolist(), stretches, strict=True)}


def people_in(path: Path, templates: NDArray[Any], subjects: NDArray[Any]) -> dict[str, str]:
    people: dict[int, int] = {}
    for template, subject in zip(templates.tolist(), subjects.tolist(), strict=True):
        if people.setdefault(template, subject) != subject:
            raise InputError(
                f"{path}: template {template} is of two people, {people[template]} and {subject}"
            )
    return {str(template): str(subject) for template, subject in people.items()}


def places_of(path: Path, known: NDArray[Any], numbers: NDArray[Any]) -> Indexed[int]:
    """Each template number's position among the known ones. `numbers`, which are many, are written over."""
    # In a long list the numbers recur, and counting and looking up spare sorting and searching.
    recur = numbers.min() >= 0 and numbers.max() < len(numbers)
    counts = Indexed(range(numbers.max() + 1), numbers).counts() if recur else None
    named = np.unique(numbers) if counts is None else np.flatnonzero(counts)
    if len(absent := np.setdiff1d(named, known)):
        raise InputError(f"{path}: it names template {absent[0]}, which has no listed image")
    places = np.flatnonzero(np.isin(known, named))
    rows = np.argsort(known[places]).astype(np.int32)
    table = rows[named.searchsorted(np.arange(named[-1] + 1))] if recur else None
    for part in np.array_split(numbers, 1 + len(numbers) // 2**16):
        part[:] = rows[named.searchsorted(part)] if table is None else table.take(part)
    return Indexed(places.tolist(), numbers, dense=True)


def with_scenes(templates: Mapping[str, Template], people: Mapping[str, str]) -> list[Sample]:
    """A person's templates that share a video or a still are of one scene."""
    names = list(templates)
    media = [faces.media[rows] for faces, rows in templates.values()]
    owners = np.arange(len(names)).repeat(list(map(len, media)))
    persons = Indexed.of(map(people.__getitem__, names)).rows.astype(np.int64)
    _, first, which = np.unique((persons[owners] << 32) + np.concatenate(media), True, True)
    scenes = linked(len(names), np.column_stack([owners, owners[first][which]]))
    return [Sample(name, people[name], str(scene)) for name, scene in zip(names, scenes, strict=True)]
