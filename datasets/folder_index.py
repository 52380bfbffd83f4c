"""Finding a user's clips in a tree of folders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench import InputError, Sample
from bench.names import composed, name_fault, plain_name
from bench.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES

from .files import entries
from .images import Box

# Footage that cannot be decoded must not pass for a stray note and drop out unnoticed.
_UNSUPPORTED = (".heic", ".heif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".mxf", ".h264", ".hevc")
_FRAME_NUMBER = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)")


class Place(NamedTuple):
    """A video, an image or a folder of frames, perhaps with the face's box in its first frame."""

    path: Path
    box: Box | None = None
    role: str = ""
    """`gallery`, `probe` or `train`, if a manifest says."""

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES


def is_footage(path: Path) -> bool:
    if path.suffix.lower() in _UNSUPPORTED:
        raise InputError(f"{path}: {path.suffix} files cannot be read; convert it to JPEG or MP4")
    return Place(path).is_video or path.suffix.lower() in IMAGE_SUFFIXES


def _contents(folder: Path) -> list[Path]:
    """The folders, videos and images in a folder, of which there must be some."""
    paths = [Path(entry.path) for entry in entries(folder) if entry.is_dir() or is_footage(Path(entry.path))]
    if not paths:
        raise InputError(f"{folder}: holds no videos or images")
    return paths


def holds_frames(folder: Path) -> bool:
    return not any(Place(path).is_video or path.is_dir() for path in _contents(folder))


def frame_names(folder: Path) -> dict[int, str]:
    """A folder's images by frame number: the names' last number if only it differs, else their order."""
    paths = _contents(folder)
    matches = [match for path in paths if (match := _FRAME_NUMBER.fullmatch(path.stem))]
    names = {int(match[2]): path.name for match, path in zip(matches, paths, strict=False)}
    if len(names) == len(paths) and len({(match[1].lower(), match[3].lower()) for match in matches}) == 1:
        return dict(sorted(names.items()))
    return {position: path.name for position, path in enumerate(paths)}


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
