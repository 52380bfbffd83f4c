"""From footage with no face boxes to clips."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from bench import Clip, Crop, Frame, InputError, memo
from bench.contracts.clip import Original
from bench.contracts.dataset import Detector
from bench.errors import reading
from bench.media.image_file import image_size, read_image, shared_white
from bench.media.images import Around, Box, ImageFiles, Region, Track, Whole
from bench.media.stretch import Stretch
from bench.media.video import KeyFrame, VideoFile, count_frames, read_timeline, video_frames

from .face_tracking import follow_face, main_faces
from .folder_index import Landmarks, box_around

R = TypeVar("R")
Change = Callable[[Frame], Frame] | None
_LOCKS: dict[Path, Lock] = {}


def track_video(
    path: Path,
    start: Box | None = None,
    detector: Detector | None = None,
    change: Change = None,
    part: tuple[int, int] | None = None,
    key: KeyFrame | None = None,
) -> Track:
    """`part` is the first frame to look at, and the first after those."""
    frames = _changed(video_frames(path, part and range(*part), key), change)
    if start:
        first = next(frames)
        _check_box(path, start, first.shape[1], first.shape[0])
        frames = chain([first], frames)
    track = follow_face(frames, start, detector)
    return Track(track.numbers + part[0], track.boxes) if part else track


def track_images(
    *paths: Path, start: Box | None = None, detector: Detector | None = None, change: Change = None
) -> Track:
    if start:
        _check_box(paths[0], start, *image_size(paths[0]))
    if len(paths) > 1 and len({image_size(path) for path in paths}) == 1:
        white = shared_white(paths)
        return follow_face(_changed((read_image(path, white) for path in paths), change), start, detector)
    if start and len(paths) > 1:
        raise InputError(
            f"{paths[0].parent}: its images differ in size, so a face box cannot be followed through them; "
            "list each image with a box of its own"
        )
    return Track.of({0: start}) if start else main_faces(_changed(map(read_image, paths), change), detector)


def _changed(pictures: Iterator[Frame], change: Change) -> Iterator[Frame]:
    return map(change, pictures) if change else pictures


def _check_box(path: Path, box: Box, width: int, height: int) -> None:
    if not (0 <= box.x <= width and 0 <= box.y <= height and 2 <= box.side <= 2 * max(width, height)):
        raise InputError(f"{path}: the face box does not fit the picture's {width}×{height} pixels")


def _refuse_box(path: Path, box: Box | None) -> None:
    if box:
        raise InputError(
            f"{path}: has a face box, but dataset.detect=false takes whole frames; drop one of them"
        )


class _MarkedStill(ImageFiles):
    """A still with the user's landmarks."""

    def __init__(self, path: Path, region: Region, crop: Crop, landmarks: Landmarks) -> None:
        super().__init__(path.parent, {0: path.name}, region, crop)
        self._landmarks = landmarks

    def originals(self, numbers: Sequence[int]) -> Iterator[Original]:
        return (one._replace(landmarks=np.array(self._landmarks)) for one in super().originals(numbers))

    def digest(self, numbers: Sequence[int]) -> str:
        return f"{super().digest(numbers)} {self._landmarks}"


class Footage:
    """Makes clips, going through each file once. With no `margin`, frames are taken as ready crops.

    `start` is the user's box around the face to take, in the upright first frame. It needs a `margin`.
    """

    def __init__(
        self, crop: Crop, margin: float | None, detector: Detector | None = None, change: Change = None
    ) -> None:
        self._crop, self._margin, self._detector, self._change = crop, margin, detector, change
        self._others: dict[Detector | None, Footage] = {}
        self._known: dict[tuple[object, ...], tuple[int, Any]] = {}

    def by(self, detector: Detector | None) -> Footage:
        """The same, with faces found by this detector; with `None`, frames are taken whole."""
        margin = None if detector is None else self._margin
        return self._others.setdefault(detector, Footage(self._crop, margin, detector, self._change))

    def searching(self, change: Change) -> Footage:
        return Footage(self._crop, self._margin, self._detector, change)

    def video(self, path: Path, start: Box | None = None, stretch: Stretch | None = None) -> Clip | None:
        numbers, key = self._frames_of(path, stretch) if stretch else (None, None)
        if self._margin is None:
            _refuse_box(path, start)
            numbers = numbers or range(self._once(count_frames, path))
            return Clip(VideoFile(path, Whole(), self._crop, key), numbers)
        part = (numbers.start, numbers.stop) if numbers else None
        track = self._track(track_video, path, start=start, part=part, key=key)
        if not len(track.numbers):
            return None
        return Clip(VideoFile(path, Around(track, self._margin), self._crop, key), track.numbers)

    def marked(self, path: Path, landmarks: Landmarks, box: Box | None = None) -> Clip:
        """A still whose face has these landmarks. With no `box`, they give one."""
        face = box or box_around(landmarks)
        _check_box(path, face, *image_size(path))
        if self._margin is None:
            _refuse_box(path, box)
            return Clip(_MarkedStill(path, Whole(), self._crop, landmarks), [0])
        return Clip(_MarkedStill(path, Around(Track.of({0: face}), self._margin), self._crop, landmarks), [0])

    def images(
        self, folder: Path, names: Mapping[int, str], start: Box | None = None, stretch: Stretch | None = None
    ) -> Clip | None:
        """`names` has the files by their rising frame numbers."""
        if stretch:
            numbers = stretch.among(min(names), max(names), folder)
            names = {number: name for number, name in names.items() if number in numbers}
            if not names:
                raise InputError(f"{stretch.where}: {folder.name} has no frame numbered {stretch}")
        if self._margin is None:
            _refuse_box(folder / next(iter(names.values())), start)
            return Clip(ImageFiles(folder, names, Whole(), self._crop), names)
        found = self._track(track_images, *(folder / name for name in names.values()), start=start)
        if not len(found.numbers):
            return None
        track = Track(np.array(list(names))[found.numbers], found.boxes)
        return Clip(ImageFiles(folder, names, Around(track, self._margin), self._crop), track.numbers)

    def _frames_of(self, path: Path, stretch: Stretch) -> tuple[range, KeyFrame | None]:
        with _LOCKS.setdefault(path, Lock()):  # Its other stretches wait, and do not decode it too.
            timeline = self._once(read_timeline, path)
        if stretch.in_frames:
            numbers = stretch.among(0, timeline.count - 1, path)
        else:
            numbers = stretch.during(timeline.times, path)
        return numbers, timeline.key_before(numbers.start)

    def _track(self, fn: Callable[..., Track], *paths: Path, **options: Any) -> Track:
        search = partial(fn, detector=self._detector, change=self._change, **options)
        return self._once(search, *paths, tag=(fn, *options.values()))

    def _once(self, fn: Callable[..., R], *paths: Path, tag: object = None) -> R:
        """`memo` goes by the files' content. Within a run, a look at their sizes and dates will do."""
        stamp = 0
        for path in paths:
            with reading(path):
                status = path.stat()
            stamp = hash((stamp, path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        key = paths[0], paths[-1], len(paths), tag or fn
        if key not in self._known or self._known[key][0] != stamp:
            self._known[key] = stamp, memo(fn, *paths)
        return self._known[key][1]
