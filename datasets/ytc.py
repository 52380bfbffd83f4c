"""YouTube Celebrities (Kim, Kumar, Pavlovic and Rowley, 2008)."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from bench import Crop, InputError, MediaDataset, Sample, register
from bench.cache.files import file_digest
from bench.media.files import entries
from bench.media.footage import Video
from bench.names import composed
from bench.suffixes import VIDEO_SUFFIXES

from . import settings
from .accounting import files_under, unread_notes

_NAME = re.compile(r"[0-9]{4}_([0-9]{2})_[0-9]{3}_(.+)")
_WHOLE_SET = 1910


@register("ytc")
class YTC(MediaDataset):
    """YouTube Celebrities: 1,910 videos of 47 people, whose faces are detected and tracked.

    Args:
        root: The folder with the AVI files, or with `ytcelebrity/`; by default `ytc` under VFBENCH_DATA.
        margin: The crop's side over the face box's.
        size: The crop's side in pixels.
        frame_policy: `all`, `spread:N` (N frames, evenly spread), `first:N`, or `best:N` (by
            `quality=NAME`).
    """

    has_unlisted_faces = True

    def __init__(
        self,
        root: str | None = None,
        margin: settings.Margin = 1.0,
        size: settings.Size = 64,
        frame_policy: str = "all",
    ) -> None:
        self.root = root
        self._crop = settings.square_crop(margin, size)
        super().__init__(frame_policy)

    @property
    def crop(self) -> Crop:
        return self._crop

    def samples(self) -> Sequence[Sample]:
        return list(self._videos)

    def paths(self, sample: Sample) -> Sequence[str]:
        return [sample.id, self._videos[sample].name, f"{sample.person}/{sample.id}"]

    def media(self, sample: Sample) -> Video:
        return Video(path=self._videos[sample])

    def origin(self, sample: Sample) -> str:
        return file_digest(self._videos[sample])

    def notes(self) -> Sequence[str]:
        unread = files_under(self._folder, {path.name for path in self._videos.values()})
        reason = "each clip is one video there, named like 0001_01_001_first_last.avi"
        return unread_notes(self._folder, unread, reason)

    def conditions(self) -> dict[str, str]:
        extent = settings.extent(len(self._videos), _WHOLE_SET)
        return {"faces": "tracks", "frame_policy": str(self.policy), "extent": extent}

    @cached_property
    def _folder(self) -> Path:
        root = settings.root_folder(self.root, "ytc")
        return root / "ytcelebrity" if (root / "ytcelebrity").is_dir() else root

    @cached_property
    def _videos(self) -> dict[Sample, Path]:
        """The makers' AVI file goes before a copy of it in another format."""
        folder = self._folder
        paths = [Path(e.path) for e in entries(folder) if e.name.lower().endswith(VIDEO_SUFFIXES)]
        originals = {path.name[:4] for path in paths if path.suffix.lower() == ".avi"}
        videos: dict[Sample, Path] = {}
        serials: dict[str, Path] = {}
        for path in paths:
            name = composed(path.stem)
            match = _NAME.fullmatch(name)
            if path.suffix.lower() != ".avi" and (not match or name[:4] in originals):
                continue
            if not match:
                raise InputError(f"{path}: not named like 0001_01_001_first_last.avi")
            # Otherwise `... (1).avi`, a second copy of a file, would be another person.
            if serials.setdefault(name[:4], path) != path:
                raise InputError(f"{path}: has the same serial number as {serials[name[:4]].name}")
            person = match[2].lower()
            videos[Sample(name, person, f"{person}/{match[1]}")] = path
        if not videos:
            raise InputError(f"{folder}: holds no videos named like 0001_01_001_first_last.avi")
        return videos
