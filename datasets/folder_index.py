"""Finding a user's clips in a tree of folders."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import FaceBox, InputError, Sample
from bench.errors import reading, some_of
from bench.media.files import entries, is_litter, natural
from bench.media.footage import FivePoints
from bench.media.stretch import Stretch
from bench.names import composed, name_fault, plain_name
from bench.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES

from .landmarks import boxes_around

# Footage that cannot be decoded must not pass for a stray note and drop out unnoticed.
_UNSUPPORTED = (".heic", ".heif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".mxf")
_FRAME_NUMBER = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)")


class Place(NamedTuple):
    """A video, an image or a folder of frames, perhaps with the face's box in its first frame."""

    path: Path
    box: FaceBox | None = None
    role: str = ""
    """`gallery`, `probe`, `train` or `test`, if a manifest says."""
    stretch: Stretch | None = None
    """The part that is the clip. The box is then of this part's first frame."""
    landmarks: FivePoints | None = None
    """Of a still: the eyes, nose and mouth corners, each from the picture's left."""

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES and not self.path.is_dir()

    @property
    def is_still(self) -> bool:
        return self.path.suffix.lower() in IMAGE_SUFFIXES and not self.path.is_dir()

    @property
    def is_folder(self) -> bool:
        """What is not on disk is told by its name."""
        return not self.is_video and not self.is_still

    @property
    def face(self) -> FaceBox | None:
        """The box that was given, or else that of the landmarks."""
        return self.box or (box_around(self.landmarks) if self.landmarks else None)


def box_around(landmarks: Sequence[Sequence[float]]) -> FaceBox:
    return FaceBox(*boxes_around(np.array([landmarks], np.float64))[0].tolist())


def is_footage(path: Path) -> bool:
    if path.suffix.lower() in _UNSUPPORTED:
        raise InputError(f"{path}: {path.suffix} files cannot be read; convert it to JPEG or MP4")
    return path.suffix.lower() in VIDEO_SUFFIXES or path.suffix.lower() in IMAGE_SUFFIXES


def footage_entries(folder: Path) -> list[os.DirEntry[str]]:
    """The folders, videos and images in a folder."""
    found: dict[str, os.DirEntry[str]] = {}
    for entry in entries(folder):
        wanted = entry.is_dir() or is_footage(Path(entry.path))
        if wanted and (twin := found.setdefault(composed(entry.name), entry)) is not entry:
            raise InputError(
                f"{folder}: the names {twin.name!a} and {entry.name!a} differ only in Unicode form, and are "
                "one name on other systems; rename one"
            )
    return list(found.values())


def unread_files(root: Path, folders: Iterable[Path], read: Collection[Path] = ()) -> list[str]:
    """A note on what these folders hold that is hidden, or is neither footage nor one of `read`."""
    kinds = defaultdict(list)
    for folder in folders:
        with reading(folder), os.scandir(folder) as found:
            for entry in found:
                suffix = os.path.splitext(entry.name)[1].lower()
                if entry.name.startswith("."):
                    kind = "hidden"
                elif entry.is_dir() or suffix in IMAGE_SUFFIXES or suffix in VIDEO_SUFFIXES:
                    continue
                else:
                    kind = suffix or "with no suffix"
                if not is_litter(entry.name) and Path(entry.path) not in read:
                    kinds[kind].append(Path(os.path.relpath(entry.path, root)).as_posix())
    counts = [
        f"{len(names):,} {kind} ({some_of(sorted(names, key=natural), 2)})"
        for kind, names in sorted(kinds.items())
    ]
    note = f"Files that are not read as footage: {'; '.join(counts)}."
    return [note.encode(errors="backslashreplace").decode()] if counts else []


def _contents(folder: Path) -> list[Path]:
    """As `footage_entries`, where there must be some."""
    paths = [Path(entry.path) for entry in footage_entries(folder)]
    if not paths:
        raise InputError(f"{folder}: holds no videos or images")
    return paths


def holds_frames(folder: Path) -> bool:
    return not any(Place(path).is_video or path.is_dir() for path in _contents(folder))


def frame_names(folder: Path) -> dict[int, str]:
    """A folder's images by frame number: the names' last number if only it differs, else their order."""
    return numbered_frames(folder) or {position: path.name for position, path in enumerate(_contents(folder))}


def numbered_frames(folder: Path) -> dict[int, str] | None:
    """A folder's images by the last number in their names; `None` unless that alone tells them apart."""
    paths = _contents(folder)
    matches = [match for path in paths if (match := _FRAME_NUMBER.fullmatch(path.stem))]
    names = {int(match[2]): path.name for match, path in zip(matches, paths, strict=False)}
    if len(names) == len(paths) and len({(match[1].lower(), match[3].lower()) for match in matches}) == 1:
        return dict(sorted(names.items()))
    return None


def read_tree(root: Path) -> dict[Sample, Place]:
    clips = {}
    people: dict[str, Path] = {}
    for folder in _contents(root):
        if not folder.is_dir():
            raise InputError(f"{folder}: lies outside any person's folder; the layout is <person>/<clip>")
        if fault := name_fault(folder.name):
            raise InputError(f"{folder}: {fault}")
        if people.setdefault(plain_name(folder.name), folder) != folder:
            other = people[plain_name(folder.name)].name
            raise InputError(
                f"{folder}: is this the same person as {other}? Merge the folders, or number them"
            )
        for scene, path in _person_clips(folder):
            name, scene_name = (composed(p.relative_to(root).as_posix()) for p in (path, scene))
            if re.search("[\ud800-\udfff]", name):
                raise InputError(f"{str(path)!a}: the name is not UTF-8; rename it")
            clips[Sample(name, composed(folder.name), scene_name)] = Place(path)
    return clips


def _person_clips(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each clip with its scene: the folder around it, or itself."""
    for path in _contents(folder):
        if not path.is_dir() or holds_frames(path):
            yield path, path
            continue
        for clip in _contents(path):
            if clip.is_dir() and not holds_frames(clip):
                raise InputError(
                    f"{clip}: nested deeper than <person>/<scene>/<clip>; is dataset.root right?"
                )
            yield path, clip
