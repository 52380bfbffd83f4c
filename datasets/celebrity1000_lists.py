"""Celebrity-1000's text files: names, detector output, and split lists in our own CSV form."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from bench import FaceBox, InputError, OfficialGallery, Sample
from bench.lists import csv_rows, integer, read_text, shown
from bench.names import composed, name_fault, plain_name
from bench.resolver import Resolver

_NAME = re.compile(r'([0-9]{1,9})(?:\.0+)?"?[\s,;|][\s,;|"]*(.+)')
_PADDING = ' \t\xa0,;|"'
_LINES_PER_FACE = 21


def read_names(path: Path) -> dict[int, str]:
    """Lines of `<id> <name>`."""
    names: dict[int, str] = {}
    lines: dict[str, int] = {}
    for line, text in enumerate(read_text(path).split("\n"), 1):
        text = text.strip(_PADDING)
        if not text or not (names or text[0].isdigit()):
            continue  # Empty, or a title. If it was a person, their folder is later found to have no name.
        match = _NAME.fullmatch(text)
        if not match:
            raise InputError(f"{path}, line {line}: expected `<id> <name>`, found {shown([text])}")
        number, name = int(match[1]), composed(" ".join(match[2].split()))
        if number in names:
            raise InputError(f"{path}, line {line}: the id {number} is listed twice")
        if fault := name_fault(name):
            raise InputError(f"{path}, line {line}: {name}: {fault}")
        if (first := lines.setdefault(plain_name(name), line)) != line:
            raise InputError(f"{path}, line {line}: {name} is also on line {first}; tell the two apart")
        names[number] = name
    if not names:
        raise InputError(f"{path}: holds no lines like `<id> <name>`")
    return names


def read_face(path: Path) -> FaceBox | None:
    """The face with the best score in a frame's detector output, if there is any."""
    lines = read_text(path).split("\n")

    def numbers(index: int, count: int, what: str) -> list[float]:
        try:
            values = [float(field) for field in re.findall(r"[^\s,\[\](){}<>]+", lines[index])]
        except (IndexError, ValueError):
            values = []
        if len(values) != count or not all(map(math.isfinite, values)):
            raise InputError(f"{path}, line {index + 1}: expected {what}")
        return values

    faces = []
    for face in range(int(numbers(1, 1, "the number of faces")[0])):
        start = 3 + _LINES_PER_FACE * face
        x, y, width, height = numbers(start + 8, 4, "a face's `[x y width height]`")
        if min(width, height) < 1:
            raise InputError(f"{path}, line {start + 9}: the face box has no size")
        faces.append((numbers(start + 4, 1, "a face's score"), FaceBox(x + width / 2, y + height / 2, width)))
    return max(faces)[1] if faces else None


def read_split_list(
    path: Path, samples: Sequence[Sample], folder: Path, unseen: bool
) -> list[OfficialGallery]:
    """Rows of `path` (a sequence, or a video for all its sequences), `role` and perhaps `fold`."""
    groups: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[sample.id].append(sample)
        groups[sample.scene].append(sample)
    rows, names = list(csv_rows(path, ("path", "role"), ("fold",))), dict[str, str]()
    for line, row in rows:
        names.setdefault(row["path"], f"{path}, line {line}")
    index = Resolver((f"{group}/", group) for group in groups)
    group_of = dict(zip(names, index.resolve(names, "folder", folder), strict=True))

    roles = ("train", "gallery", "probe") if unseen else ("gallery", "probe")
    folds: dict[int, dict[Sample, tuple[str, int]]] = defaultdict(dict)
    for line, row in rows:
        where, role, fold = f"{path}, line {line}", row["role"].casefold(), integer(row.get("fold", "0"))
        if role not in roles:
            hint = "; a list with training rows goes in dataset.open_list" if role == "train" else ""
            raise InputError(f"{where}: the role is {row['role']!r}, and must be {' or '.join(roles)}{hint}")
        if fold is None:
            raise InputError(f"{where}: the fold is {row['fold']!r}, and must be a whole number")
        for sample in groups[group_of[row["path"]]]:
            first = folds[fold].setdefault(sample, (role, line))[1]
            if first != line:
                raise InputError(f"{where}: {sample.id} is already listed on line {first}")
    if not folds:
        raise InputError(f"{path}: lists no sequences")
    return [_split(path, fold, folds[fold], samples, roles) for fold in sorted(folds)]


def _split(
    path: Path,
    fold: int,
    listed: dict[Sample, tuple[str, int]],
    samples: Sequence[Sample],
    roles: Sequence[str],
) -> OfficialGallery:
    # In the data set's order, so that sorting the list changes nothing.
    parts = {role: [s for s in samples if s in listed and listed[s][0] == role] for role in roles}
    for role, part in parts.items():
        if not part:
            raise InputError(f"{path}: fold {fold} has no {role} rows")
    enrolled = {sample.person for sample in parts["gallery"]}
    for sample, (role, line) in listed.items():
        if role == "probe" and sample.person not in enrolled:
            raise InputError(f"{path}, line {line}: {sample.person} is a probe but has no gallery row")
        if role == "train" and sample.person in enrolled:
            raise InputError(f"{path}, line {line}: {sample.person} is both trained on and tested")
    return OfficialGallery(
        parts.get("train", parts["gallery"]), parts["gallery"], parts["probe"], str(path), published=False
    )
