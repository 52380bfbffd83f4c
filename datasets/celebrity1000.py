"""Celebrity-1000 (Liu, Zhang, Liu, Lao and Yan, 2013)."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import Field

from bench import Clip, Crop, InputError, MediaDataset, OfficialGallery, Sample, Use, register
from bench.lists import integer
from bench.media.files import footage_digest, numbered, subfolders
from bench.media.images import Around, FaceBoxes, ImageFiles

from . import settings
from .accounting import ANY_IMAGE, FrameFolders, files_under, missing_error, unread_notes
from .celebrity1000_lists import read_face, read_names, read_split_list

_FRAME = re.compile(r"([0-9]+)_ori" + ANY_IMAGE, re.IGNORECASE)
_DETECTIONS = re.compile(rf"([0-9]+){ANY_IMAGE}\.txt", re.IGNORECASE)
_WHOLE_SET = 159_726


@register("celebrity1000")
class Celebrity1000(MediaDataset):
    """Celebrity-1000: 159,726 short sequences of 1,000 people, cropped from the makers' detections.

    Args:
        root: The folder with `names.txt` and `face_data`; by default `celebrity1000` under VFBENCH_DATA.
        margin: The crop's width over the face box's.
        size: The crop's height in pixels.
        aspect: The crop's width over its height; the defaults give 80×64.
        closed_list: A CSV file of gallery and probe sequences for `identification`; by default drawn.
        open_list: The same with training sequences, for `identification_unseen`; by default drawn.
        frame_policy: `all`, `spread:N` (N frames, evenly spread), `first:N`, or `best:N` (by
            `quality=NAME`).
    """

    def __init__(
        self,
        root: str | None = None,
        margin: settings.Margin = 1.0,
        size: settings.Size = 80,
        aspect: Annotated[float, Field(ge=0.5, le=1)] = 0.8,
        closed_list: str | None = None,
        open_list: str | None = None,
        frame_policy: str = "all",
    ) -> None:
        self.root, self.closed_list, self.open_list = root, closed_list, open_list
        square = settings.square_crop(margin, size)
        self._crop = dataclasses.replace(square, width=round(size * float(aspect)))
        self._margin = margin
        super().__init__(frame_policy)
        self._folders = FrameFolders(_FRAME, "<number>_ori.jpg")

    @property
    def crop(self) -> Crop:
        return self._crop

    def samples(self) -> Sequence[Sample]:
        return self._samples

    def paths(self, sample: Sample) -> Sequence[str]:
        return [f"{sample.id}/"]

    def media(self, sample: Sample) -> Clip | None:
        folder = self._root / "face_data" / sample.id
        frames, detections, missing = self._files(sample)
        if missing:
            everywhere = [f"{other.id}/{name}" for other in self._samples for name in self._files(other)[2]]
            raise missing_error(folder / missing[0], everywhere, "its frames and their detector files")
        boxes = {number: box for number, name in detections.items() if (box := read_face(folder / name))}
        if not boxes:
            return None
        region = Around(FaceBoxes.of(boxes), self._margin)
        return Clip(ImageFiles(folder, frames, region, self._crop), boxes)

    def official_galleries(self, kind: str) -> Sequence[OfficialGallery] | None:
        unseen = kind == "identification_unseen"
        path = self.open_list if unseen else self.closed_list
        if path is None:
            return None
        return read_split_list(settings.user_path(path), self._samples, self._root / "face_data", unseen)

    def idle_settings(self, use: Use) -> Mapping[str, str]:
        lists = {"closed_list": "identification", "open_list": "identification_unseen"}
        return {
            name: f"it gives the splits of protocol={kind}, and this run does not use them"
            for name, kind in lists.items()
            if use.lists != kind
        }

    def origin(self, sample: Sample) -> str:
        return footage_digest(self._root / "face_data" / sample.id)

    def notes(self) -> Sequence[str]:
        faces = self._root / "face_data"
        outside = files_under(faces, {sample.id for sample in self._samples})
        reason = "they lie in no folder <person>/<video>/<sequence>/"
        return unread_notes(faces, outside, reason) + self._folders.notes(faces)

    def conditions(self) -> dict[str, str]:
        return {"frame_policy": str(self.policy), "extent": settings.extent(len(self._samples), _WHOLE_SET)}

    def _files(self, sample: Sample) -> tuple[dict[int, str], dict[int, str], list[str]]:
        """The frames and the detector's files by number, and the missing partners of either."""
        folder = self._root / "face_data" / sample.id
        frames, detections = self._folders.frames(folder), numbered(folder, _DETECTIONS)
        missing = [f"{number}.jpg.txt" for number in frames if number not in detections]
        missing += [
            f"{number}_ori.jpg"
            for number, name in detections.items()
            if number not in frames and read_face(folder / name)
        ]
        return frames, detections, missing

    @cached_property
    def _root(self) -> Path:
        return settings.root_folder(self.root, "celebrity1000")

    @cached_property
    def _samples(self) -> tuple[Sample, ...]:
        """Found without opening any sequence's folder."""
        listing, faces = self._root / "names.txt", self._root / "face_data"
        names = read_names(listing)
        samples: list[Sample] = []
        for folder in subfolders(faces):
            number = integer(folder.name)
            if number is None or number not in names:
                raise InputError(f"{folder.path}: {listing.name} has no person of its own for this folder")
            person, before = names.pop(number), len(samples)
            for video in subfolders(folder.path):
                scene = f"{folder.name}/{video.name}"
                samples += [Sample(f"{scene}/{s.name}", person, scene) for s in subfolders(video.path)]
            if len(samples) == before:
                raise InputError(f"{folder.path}: holds no <video>/<sequence> folders")
        if names:
            absent = [f"{number:04}" for number in sorted(names)]
            raise missing_error(faces / absent[0], absent, f"the people in {listing.name}")
        return tuple(samples)
