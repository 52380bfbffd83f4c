"""From footage with no face boxes to clips."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bench import Clip, Crop, memo

from .files import reading
from .images import Around, ImageFiles, Track, Whole, image_size, read_image
from .tracking import follow_face, main_faces
from .video import VideoFile, count_frames, video_frames

R = TypeVar("R")


def track_video(path: Path) -> Track:
    return follow_face(video_frames(path))


def track_images(*paths: Path) -> Track:
    one_video = len(paths) > 1 and len({image_size(path) for path in paths}) == 1
    return (follow_face if one_video else main_faces)(map(read_image, paths))


class Footage:
    """Makes clips, going through each file once. With no `margin`, frames are taken as ready crops."""

    def __init__(self, crop: Crop, margin: float | None) -> None:
        self._crop, self._margin = crop, margin
        self._known: dict[tuple[Path, int], tuple[int, Any]] = {}

    def video(self, path: Path) -> Clip | None:
        if self._margin is None:
            return Clip(VideoFile(path, Whole(), self._crop), range(self._once(count_frames, path)))
        track = self._once(track_video, path)
        if not len(track.numbers):
            return None
        return Clip(VideoFile(path, Around(track, self._margin), self._crop), track.numbers)

    def images(self, folder: Path, names: Mapping[int, str]) -> Clip | None:
        """`names` has the files by their rising frame numbers."""
        if self._margin is None:
            return Clip(ImageFiles(folder, names, Whole(), self._crop), names)
        found = self._once(track_images, *(folder / name for name in names.values()))
        if not len(found.numbers):
            return None
        track = Track(np.array(list(names))[found.numbers], found.boxes)
        return Clip(ImageFiles(folder, names, Around(track, self._margin), self._crop), track.numbers)

    def _once(self, fn: Callable[..., R], *paths: Path) -> R:
        """`memo` goes by the files' content. Within a run, a look at their sizes and dates will do."""
        stamp = 0
        for path in paths:
            with reading(path):
                status = path.stat()
            stamp = hash((stamp, path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        key = paths[0], len(paths)
        if key not in self._known or self._known[key][0] != stamp:
            self._known[key] = stamp, memo(fn, *paths)
        return self._known[key][1]
