"""Counting what a copy of a data set lacks, and what it holds that is not read."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

from bench import InputError
from bench.errors import some_of
from bench.media.files import entries
from bench.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES

ANY_IMAGE = f"(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})"
"""A pattern for the suffix."""


def files_under(folder: Path, skipped: Container[str] = ()) -> Iterator[str]:
    """The path of each file, from `folder` on. The files and folders with the `skipped` paths are left."""
    seen = {os.path.realpath(folder)}

    def walk(start: str) -> Iterator[str]:
        for entry in entries(folder / start):
            path = start + entry.name
            if path in skipped:
                continue
            if not entry.is_dir():
                yield path
            elif (target := os.path.realpath(entry.path)) not in seen:
                seen.add(target)
                yield from walk(f"{path}/")

    return walk("")


def is_footage(name: str) -> bool:
    return name.lower().endswith((*IMAGE_SUFFIXES, *VIDEO_SUFFIXES))


def unread_notes(folder: Path, paths: Iterable[str], reason: str) -> list[str]:
    """A note on those of these unread files that are images or videos, if any are."""
    footage = list(filter(is_footage, paths))
    if not footage:
        return []
    return [f"Not read in {folder.name}, since {reason}: {_files(len(footage))}: {some_of(footage, 3)}."]


def missing_error(first: Path, missing: Sequence[str], what: str) -> InputError:
    """`what` is all that should be there, such as `the listed frames`."""
    return InputError(
        f"{first}: missing. In all, the copy lacks {len(missing):,} of {what}: {some_of(missing, 3)}"
    )


class FrameFolders:
    """Lists folders of numbered frames, and keeps count of the other footage in them."""

    def __init__(self, pattern: re.Pattern[str], example: str) -> None:
        """`pattern` fits a frame's name, and its first group is the number."""
        self._pattern, self._example = pattern, example
        self._unread: dict[Path, tuple[int, str]] = {}

    def frames(self, folder: Path) -> dict[int, str]:
        """The names by rising number. The makers' JPEG goes before a copy of it in another format."""
        names: dict[int, str] = {}
        unread = []
        for entry in sorted(entries(folder), key=lambda entry: not _is_jpg(entry.name)):
            match = self._pattern.fullmatch(entry.name)
            if match and int(match[1]) not in names:
                # Interned, since millions of frames share a few thousand names.
                names[int(match[1])] = sys.intern(entry.name)
            elif match and _is_jpg(names[int(match[1])]) == _is_jpg(entry.name):
                raise InputError(f"{entry.path}: has the same number as {names[int(match[1])]}")
            elif entry.is_dir():
                unread += [f"{entry.name}/{path}" for path in files_under(Path(entry.path))]
            else:
                unread.append(entry.name)
        if footage := list(filter(is_footage, unread)):
            self._unread[folder] = len(footage), footage[0]
        return dict(sorted(names.items()))

    def notes(self, root: Path) -> list[str]:
        """On the folders listed so far, so that a run on a part of a large set need not open the rest."""
        if not self._unread:
            return []
        first, count = min(self._unread), sum(count for count, _ in self._unread.values())
        return [
            f"Not read in the clips' folders, since a frame is one file named like {self._example}: "
            f"{_files(count)}, such as {first.relative_to(root).as_posix()}/{self._unread[first][1]}."
        ]


def _is_jpg(name: str) -> bool:
    return name.lower().endswith(".jpg")


def _files(count: int) -> str:
    return "1 image or video" if count == 1 else f"{count:,} images or videos"
