"""Finding a user's clips, in a tree of folders or in a manifest."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from bench import InputError, Sample

from .files import composed, entries, file_digest, natural, reading
from .images import IMAGE_SUFFIXES
from .tables import csv_rows
from .video import VIDEO_SUFFIXES

# Footage that cannot be decoded must not pass for a stray note and drop out unnoticed.
_UNSUPPORTED = (".heic", ".heif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".mxf", ".h264", ".hevc")
_FRAME_NUMBER = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _is_footage(path: Path) -> bool:
    if path.suffix.lower() in _UNSUPPORTED:
        raise InputError(f"{path}: {path.suffix} files cannot be read; convert it to JPEG or MP4")
    return is_video(path) or path.suffix.lower() in IMAGE_SUFFIXES


def _contents(folder: Path) -> list[Path]:
    """The folders, videos and images in a folder, of which there must be some."""
    paths = [Path(entry.path) for entry in entries(folder) if entry.is_dir() or _is_footage(Path(entry.path))]
    if not paths:
        raise InputError(f"{folder}: holds no videos or images")
    return paths


def _holds_frames(folder: Path) -> bool:
    return not any(is_video(path) or path.is_dir() for path in _contents(folder))


def frame_names(folder: Path) -> dict[int, str]:
    """A folder's images by frame number: the names' last number if only it differs, else their order."""
    paths = _contents(folder)
    matches = [match for path in paths if (match := _FRAME_NUMBER.fullmatch(path.stem))]
    names = {int(match[2]): path.name for match, path in zip(matches, paths, strict=False)}
    if len(names) == len(paths) and len({(match[1].lower(), match[3].lower()) for match in matches}) == 1:
        return dict(sorted(names.items()))
    return {position: path.name for position, path in enumerate(paths)}


def read_tree(root: Path) -> dict[Sample, Path]:
    clips = {}
    people: dict[str, Path] = {}
    for folder in _contents(root):
        if not folder.is_dir():
            raise InputError(f"{folder}: lies outside any person's folder; the layout is <person>/<clip>")
        if people.setdefault(_folded(folder.name), folder) != folder:
            other = people[_folded(folder.name)].name
            raise InputError(f"{folder}: is this the same person as {other}? Merge the folders or rename one")
        for scene, path in _person_clips(folder):
            name, scene_name = (composed(p.relative_to(root).as_posix()) for p in (path, scene))
            if re.search("[\ud800-\udfff]", name):
                raise InputError(f"{str(path)!a}: the name is not UTF-8; rename it")
            clips[Sample(name, composed(folder.name), scene_name)] = path
    _refuse_copies(list(clips.values()))
    return clips


def _person_clips(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each clip with its scene: the folder around it, or itself."""
    for path in _contents(folder):
        if not path.is_dir() or _holds_frames(path):
            yield path, path
            continue
        for clip in _contents(path):
            if clip.is_dir() and not _holds_frames(clip):
                raise InputError(
                    f"{clip}: nested deeper than <person>/<scene>/<clip>; is dataset.root right?"
                )
            yield path, clip


def read_manifest(manifest: Path) -> dict[Sample, Path]:
    clips = {}
    lines: dict[Path, int] = {}
    people: dict[str, tuple[str, int]] = {}
    for line, row in csv_rows(manifest, ("path", "person"), ("scene",)):
        where = f"{manifest}, line {line}"
        path = _listed_path(where, manifest.parent, row["path"])
        first = lines.setdefault(path.resolve(), line)
        if first != line:
            raise InputError(f"{where}: {row['path']} is a duplicate of line {first}")
        person = " ".join(row["person"].split())
        spelt, first = people.setdefault(_folded(person), (person, line))
        if spelt != person:
            raise InputError(
                f"{where}: is {person!r} the {spelt!r} of line {first}? Spell each person one way"
            )
        name = composed(Path(os.path.relpath(path, manifest.parent)).as_posix())
        scene = f"{person}:{_folded(row['scene'])}" if row.get("scene") else name
        clips[Sample(name, person, scene)] = path
    if not clips:
        raise InputError(f"{manifest}: lists no clips")
    for path, line in lines.items():
        if path.parent in lines:
            raise InputError(f"{manifest}, line {line}: is a frame of the clip on line {lines[path.parent]}")
    _refuse_copies(list(clips.values()))
    # Sorted, so that the rows' order has no say in drawn splits.
    return dict(sorted(clips.items(), key=lambda item: (natural(item[0].person), natural(item[0].id))))


def _listed_path(where: str, base: Path, text: str) -> Path:
    text = os.path.expanduser(text.replace("\\", "/"))
    spellings = [base / unicodedata.normalize(form, text) for form in ("NFC", "NFD")]
    path = next((path for path in spellings if os.path.exists(path)), None)
    if path is None:
        raise InputError(f"{where}: {spellings[0]} is missing (paths are relative to the manifest)")
    if not (_holds_frames(path) if path.is_dir() else _is_footage(path)):
        raise InputError(f"{where}: {path} is not a video, an image or a folder of frames")
    return path


def _folded(name: str) -> str:
    """A name without what the eye passes over: case, spacing, a final stop and invisible characters."""
    visible = "".join(c for c in unicodedata.normalize("NFKC", name) if unicodedata.category(c) != "Cf")
    return " ".join(visible.casefold().replace("_", " ").rstrip(". ").split())


def _refuse_copies(clips: list[Path]) -> None:
    """Two copies of a clip would be matched with each other. Only clips of equal size are compared."""
    by_size: dict[int, list[Path]] = defaultdict(list)
    for clip in clips:
        with reading(clip):
            by_size[sum(path.stat().st_size for path in _files(clip))].append(clip)
    for size, alike in by_size.items():
        seen: dict[tuple[str, ...], Path] = {}
        for clip in alike if size and len(alike) > 1 else ():
            first = seen.setdefault(tuple(map(file_digest, _files(clip))), clip)
            if first != clip:
                raise InputError(f"{clip}: is a copy of {first}; remove one of them")


def _files(clip: Path) -> list[Path]:
    return _contents(clip) if clip.is_dir() else [clip]
