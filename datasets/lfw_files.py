"""Finding LFW's images and lists, in the forms in which people have them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import InputError
from bench.media.files import entries, subfolders
from bench.names import composed
from bench.suffixes import IMAGE_SUFFIXES

VARIANTS = {"original": "lfw", "funneled": "lfw_funneled", "deepfunneled": "lfw-deepfunneled"}
_DEPTH, _WIDTH = 3, 30
"""How far below the root, and among how many folders side by side, the images are looked for."""


def copies_in(root: Path) -> dict[str, Path]:
    """The folders of people under `root`, by variant. An unknown variant is named after its folder."""
    if not root.is_dir():
        return {}
    known = {re.sub("[-_]", "", name): variant for variant, name in VARIANTS.items()}
    found: dict[str, Path] = {}
    for folder in _folders_of_people(root, _DEPTH):
        found.setdefault(known.get(re.sub("[-_ ]", "", folder.name.lower()), folder.name), folder)
    return found


def _folders_of_people(folder: Path, depth: int) -> Iterator[Path]:
    inside = [Path(entry.path) for entry in subfolders(folder)]
    if any(_image_number(person.name, file.name) for person in inside[:5] for file in entries(person)[:5]):
        yield folder
    elif depth and len(inside) <= _WIDTH:
        for child in inside:
            yield from _folders_of_people(child, depth - 1)


def images_of(person: Path) -> dict[int, str]:
    """A person's files by image number. Aligners add to the names, as in `Name_0001_0.png`."""
    names: dict[int, str] = {}
    for entry in entries(person):
        number = _image_number(person.name, entry.name)
        if number and names.setdefault(number, entry.name) != entry.name:
            raise InputError(f"{entry.path}: has the same number as {names[number]}; keep one of the two")
    return dict(sorted(names.items()))


def _image_number(person: str, file: str) -> int | None:
    _, named, rest = composed(file).casefold().partition(f"{composed(person).casefold()}_")
    number = re.match("[0-9]{1,4}(?![0-9])", rest)
    return int(number[0]) if named and number and rest.endswith(IMAGE_SUFFIXES) else None


def find_list(name: str, folders: Sequence[Path]) -> list[Path]:
    """The list's file or, as Kaggle has View 1, its two files."""
    for names in ([f"{name}.txt"], [f"{name}.csv"], [f"match{name}.csv", f"mismatch{name}.csv"]):
        for folder in folders:
            present = {path.name.lower(): path for path in folder.glob("*.*")}
            if all(name.lower() in present for name in names):
                return [present[name.lower()] for name in names]
    raise InputError(f"{folders[0] / name}.txt: missing; LFW's lists go beside or inside the images' folder")
