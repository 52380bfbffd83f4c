"""YouTube Celebrities (Kim, Kumar, Pavlovic and Rowley, 2008)."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from bench import Clip, Crop, Dataset, Frame, InputError, Sample, register
from bench.contracts.dataset import Detector
from bench.names import composed

from . import settings
from .files import entries, file_digest
from .footage import Footage

_NAME = re.compile(r"[0-9]{4}_([0-9]{2})_[0-9]{3}_(.+)\.avi", re.IGNORECASE)
_WHOLE_SET = 1910


@register("ytc")
class YTC(Dataset):
    """YouTube Celebrities: 1,910 videos of 47 people, whose faces are detected and tracked.

    Args:
        root: The folder with the AVI files, or with `ytcelebrity/`; by default `ytc` under VFBENCH_DATA.
        margin: The crop's side over the face box's.
        size: The crop's side in pixels.
        frame_policy: `all`, `spread:N` (N frames, evenly spread) or `first:N`.
    """

    def __init__(
        self,
        root: str | None = None,
        margin: settings.Margin = 1.0,
        size: settings.Size = 64,
        frame_policy: str = "all",
    ) -> None:
        self.root = root
        self._crop = settings.square_crop(margin, size)
        self._policy = settings.FramePolicy.parse(frame_policy)
        self._footage = Footage(self._crop, margin)

    @property
    def crop(self) -> Crop:
        return self._crop

    def samples(self) -> Sequence[Sample]:
        return list(self._videos)

    def paths(self, sample: Sample) -> Sequence[str]:
        return [sample.id, self._videos[sample].name, f"{sample.person}/{sample.id}"]

    def clip(self, sample: Sample) -> Clip | None:
        clip = self._footage.video(self._videos[sample])
        return clip and self._policy.apply(clip)

    def select(self, clip: Clip) -> Clip:
        return self._policy.apply(clip)

    @property
    def detects(self) -> bool:
        return True

    def clip_by(self, sample: Sample, detector: Detector | None) -> Clip | None:
        clip = self._footage.by(detector).video(self._videos[sample])
        return clip and self._policy.apply(clip)

    def searching(self, change: Callable[[Frame], Frame]) -> Dataset:
        twin = copy.copy(self)
        vars(twin)["_footage"] = self._footage.searching(change)
        return twin

    def origin(self, sample: Sample) -> str:
        return file_digest(self._videos[sample])

    def conditions(self) -> dict[str, str]:
        extent = settings.extent(len(self._videos), _WHOLE_SET)
        return {"faces": "Viola-Jones tracks", "frame_policy": str(self._policy), "extent": extent}

    @cached_property
    def _videos(self) -> dict[Sample, Path]:
        folder = settings.root_folder(self.root, "ytc")
        if (folder / "ytcelebrity").is_dir():
            folder /= "ytcelebrity"
        videos: dict[Sample, Path] = {}
        serials: dict[str, str] = {}
        for entry in entries(folder):
            name = composed(entry.name)
            if not name.lower().endswith(".avi"):
                continue
            match = _NAME.fullmatch(name)
            if not match:
                raise InputError(f"{entry.path}: not named like 0001_01_001_first_last.avi")
            # Otherwise `... (1).avi`, a second copy of a file, would be another person.
            if serials.setdefault(name[:4], name) != name:
                raise InputError(f"{entry.path}: has the same serial number as {serials[name[:4]]}")
            person = match[2].lower()
            videos[Sample(name[:-4], person, f"{person}/{match[1]}")] = Path(entry.path)
        if not videos:
            raise InputError(f"{folder}: holds no videos named like 0001_01_001_first_last.avi")
        return videos
