"""Drawn uncut footage, so that `surveillance` runs with no data set on disk."""

from __future__ import annotations

import csv
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import xxhash
from pydantic import Field

from bench import Crop, InputError, MediaDataset, Sample, register
from bench.contracts.surveillance import Annotations, Boxes, Recording, Truth, Uncut

from . import settings
from .drawing import Take
from .drawn_footage import Drawn
from .drawn_street import FRAME_RATE, Sitting, Street

_MOST_SECONDS = 100 * 3600
_TRAINING_CLIPS, _TRAINING_FRAMES = 3, 4


@register("synthetic_footage")
class SyntheticFootage(MediaDataset):
    """Seeded, drawn footage of people who come and go, with their photos, for trying out `surveillance`.

    Args:
        people: The number of enrolled people, with one photo each.
        strangers: People who appear and are not enrolled.
        videos: The number of uncut videos.
        seconds: Each one's length.
        training_people: Other people, with three short clips each, for methods that learn.
        margin: The crop's side over the face box's.
        size: The crop's side in pixels.
        variation: Scales all that varies within a person: 0 is trivial, and 2 is the hardest.
        seed: Chooses the people. The run's own seed leaves them as they are.
        frame_policy: `all`, `spread:N` (N frames, evenly spread), `first:N`, or `best:N` (by
            `quality=NAME`). `auto` is `spread:8`.
    """

    synthetic = has_unlisted_faces = True

    def __init__(
        self,
        people: Annotated[int, Field(ge=1, le=20_000)] = 12,
        strangers: Annotated[int, Field(ge=0, le=20_000)] = 4,
        videos: Annotated[int, Field(ge=1, le=1_000)] = 2,
        seconds: Annotated[int, Field(ge=1, le=_MOST_SECONDS)] = 36,
        training_people: Annotated[int, Field(ge=0, le=20_000)] = 12,
        margin: settings.Margin = 1.32,
        size: settings.Size = 64,
        variation: Annotated[float, Field(ge=0, le=2)] = 0.5,
        seed: Annotated[int, Field(ge=0, le=2**32 - 1)] = 0,
        frame_policy: str = "auto",
    ) -> None:
        self.people, self.strangers, self.training_people = int(people), int(strangers), int(training_people)
        self.videos, self.seconds = int(videos), int(seconds)
        if self.videos * self.seconds > _MOST_SECONDS:
            raise InputError(
                f"dataset.videos × dataset.seconds gives {self.videos * self.seconds:,} seconds, over the "
                f"limit of {_MOST_SECONDS:,}"
            )
        self.variation, self.seed = float(variation), int(seed)
        self._crop = settings.square_crop(margin, size)
        super().__init__(frame_policy)

    @property
    def crop(self) -> Crop:
        return self._crop

    @cached_property
    def given_roles(self) -> Mapping[str, str]:
        return {sample.id: role for role, films in self._by_role.items() for sample in films}

    def samples(self) -> Sequence[Sample]:
        return list(self._films)

    def media(self, sample: Sample) -> Drawn:
        return Drawn(path=Path(sample.id), film=self._films[sample])

    def uncut(self) -> Uncut:
        gallery, footage, train = (list(self._by_role[role]) for role in ("gallery", "probe", "train"))
        return Uncut(gallery, footage, train, "dataset=synthetic_footage", self._annotations)

    def origin(self, sample: Sample) -> str:
        return repr(self._films[sample])

    def conditions(self) -> dict[str, str]:
        return {"faces": "tracks", "frame_policy": str(self.policy)}

    def write(self, folder: Path | str) -> None:
        """Save it in a new folder as a user would have it: videos, photos, manifest.csv and faces.csv."""
        folder = settings.user_path(folder)
        if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
            raise InputError(f"{folder}: is in use already. Name a new or empty folder")
        for sample in self._films:
            self.media(sample).save(folder / sample.id)
        with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [(sample.id, sample.person, self.given_roles[sample.id]) for sample in self._films]
            csv.writer(file, lineterminator="\n").writerows([("path", "person", "role"), *rows])
        with (folder / "faces.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(["path", "frame", "person", "x", "y", "width", "height"])
            for path in self._streets:
                boxes = self._annotations.boxes(path)
                faces = zip(boxes.frames.tolist(), boxes.people, boxes.rectangles.tolist(), strict=True)
                table.writerows((path, frame, person, *rectangle) for frame, person, rectangle in faces)

    def _name(self, person: int) -> str:
        # Another seed gives other people, who must not pass for these by name. `synthetic` draws the same.
        return f"synthetic_s{self.seed}_p{person:03}"

    @cached_property
    def _streets(self) -> dict[str, Street]:
        people, count = self.people + self.strangers, self.seconds * FRAME_RATE
        return {
            f"videos/camera{video}.mp4": Street(self.seed, people, video, self.videos, self.variation, count)
            for video in range(self.videos)
        }

    @cached_property
    def _by_role(self) -> dict[str, Mapping[Sample, Street | Sitting]]:
        def sitting(path: str, person: int, scene: int, frames: int) -> tuple[Sample, Sitting]:
            take = Take(self.seed, person, scene, 0, self.variation)
            return Sample(path, self._name(person), path), Sitting(take, frames)

        first = self.people + self.strangers
        return {
            "gallery": dict(sitting(f"photos/{self._name(p)}.png", p, 0, 1) for p in range(self.people)),
            "probe": {Sample(path, "", path): street for path, street in self._streets.items()},
            "train": dict(
                sitting(f"train/{self._name(person)}/{scene}.mp4", person, scene, _TRAINING_FRAMES)
                for person in range(first, first + self.training_people)
                for scene in range(_TRAINING_CLIPS)
            ),
        }

    @cached_property
    def _films(self) -> dict[Sample, Street | Sitting]:
        return {sample: film for films in self._by_role.values() for sample, film in films.items()}

    @cached_property
    def _annotations(self) -> _Exact:
        return _Exact(self._streets, list(map(self._name, range(self.people + self.strangers))))


class _Exact(Annotations):
    """The boxes by which the faces are drawn."""

    has_boxes = True

    def __init__(self, streets: Mapping[str, Street], names: Sequence[str]) -> None:
        self._streets, self._names = streets, names
        self.people = frozenset(names)
        self.digest = xxhash.xxh3_128_hexdigest(repr(streets).encode())

    def fitted_to(self, recordings: Mapping[str, Recording]) -> tuple[Truth, list[str]]:
        return {path: self.boxes(path) for path in recordings}, []

    def boxes(self, path: str) -> Boxes:
        street = self._streets[path]
        faces = ((n, person, *box) for n in range(street.count) for person, box in street.faces(n))
        table = np.fromiter(chain.from_iterable(faces), np.float64).reshape(-1, 6)
        people = [self._names[int(person)] for person in table[:, 1]]
        return Boxes(table[:, 0].astype(np.int64), table[:, 2:].copy(), people, people)
