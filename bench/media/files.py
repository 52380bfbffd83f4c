"""Listing and digesting files, the same way on every file system."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from ..cache.files import file_digest
from ..errors import InputError, reading
from ..names import composed

_LITTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
_DIGITS = re.compile(r"([0-9]+)")


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key under which `9.jpg` comes before `10.jpg`."""
    parts = _DIGITS.split(composed(name))
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(parts)], name


def is_litter(name: str) -> bool:
    """Whether a file manager made the file or folder, and not the user."""
    return name.casefold() in _LITTER or name == ".DS_Store" or name.startswith("._")


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """What a folder holds, in natural order, without hidden files and file managers' litter."""
    with reading(folder), os.scandir(folder) as found:
        kept = [e for e in found if not e.name.startswith(".") and not is_litter(e.name)]
    for entry in kept:
        # It may stand for a whole person, who must not drop out unnoticed.
        if entry.is_symlink() and not os.path.exists(entry.path):
            raise InputError(f"{entry.path}: the link's target is missing")
    return sorted(kept, key=lambda entry: natural(entry.name))


def subfolders(folder: str | Path) -> list[os.DirEntry[str]]:
    return [entry for entry in entries(folder) if entry.is_dir()]


def numbered(folder: str | Path, pattern: re.Pattern[str]) -> dict[int, str]:
    """The names in `folder` that match `pattern`, by the rising number in its first group."""
    names: dict[int, str] = {}
    for entry in entries(folder):
        match = pattern.fullmatch(entry.name)
        # Interned, since millions of frames share a few thousand names.
        if match and names.setdefault(int(match[1]), sys.intern(entry.name)) != entry.name:
            raise InputError(f"{entry.path}: has the same number as {names[int(match[1])]}")
    return dict(sorted(names.items()))


def footage_digest(path: Path) -> str:
    """Tell a file, or a folder of frames, from any other: by its length and three of its files."""
    if not path.is_dir():
        return file_digest(path)
    files = [entry.path for entry in entries(path) if entry.is_file()]
    chosen = (*files[:1], *files[len(files) // 2 :][:1], *files[-1:])
    return " ".join([str(len(files)), *map(file_digest, chosen)])
