"""The lists of IJB-A, as NIST ships them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean, mode

import numpy as np

from bench import InputError, OfficialGallery, OfficialPairs, Sample
from bench.contracts.dataset import Pairs
from bench.lists import csv_rows, integer
from bench.media.files import natural

from .columns import read_columns
from .ijb_lists import SUBJECTS, Faces, Lists, Template, people_in, places_of, rows_by, with_scenes


class IjbA(Lists):
    """IJB-A. A template's id is its file's name and its number there."""

    name = "IJB-A"

    def __init__(self, root: Path) -> None:
        self._root = root
        self.image_folders = [f.parent for place in ("", "*/", "../") for f in root.glob(f"{place}img")] or [
            root / "images"
        ]

    @cached_property
    def templates(self) -> dict[str, Template]:  # type: ignore[override]
        return self._read[0]

    @cached_property
    def crowded(self) -> set[str]:
        """The files in which several people are listed."""
        shown = {
            (file, self._read[1][name])
            for name, (faces, rows) in self.templates.items()
            for file in faces.files[rows]
        }
        return {file for file, count in Counter(file for file, _ in shown).items() if count > 1}

    @cached_property
    def attributes(self) -> dict[str, dict[str, str | float]]:
        """Each tested template's commonest values, and its mean yaw to either side."""
        cells = defaultdict[tuple[str, str], list[str]](list)
        for path in self._root.glob("IJB-A_1[1N]_sets/split*/*.csv"):
            if not path.name.startswith(("verify_metadata", "search_")):
                continue
            for _, row in csv_rows(path, ["template_id"], also=_ATTRIBUTES):
                name = f"{_prefix(path)}/{integer(row.pop('template_id'))}"
                for column in filter(row.get, row):
                    cells[name, column].append(row[column].replace(",", "."))
        found = defaultdict[str, dict[str, str | float]](dict)
        for (name, column), values in cells.items():
            yaw = column == "faceyaw" and all(
                re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE]-?[0-9]+)?", v) for v in values
            )
            found[name][column] = fmean(abs(float(v)) for v in values) if yaw else mode(values)
        return found

    def samples(self) -> Sequence[Sample]:
        return [sample for samples in self._by_file.values() for sample in samples]

    def pairs(self) -> OfficialPairs:
        blocks, train = [], []
        for folder, n in self._splits("11"):
            samples = self._in(folder / f"verify_metadata_{n}.csv")
            numbers, path = (
                np.array([int(s.id.rpartition("/")[2]) for s in samples]),
                folder / f"verify_comparisons_{n}.csv",
            )
            first, second = (
                places_of(path, numbers, side).map(samples.__getitem__)
                for side in read_columns(path, {"template": int, "other template": int})
            )
            blocks.append(Pairs(first, second, first.array(_person, object) == second.array(_person, object)))
            train.append(self._in(folder / f"train_{n}.csv"))
        return OfficialPairs(blocks, range(len(blocks)), str(folder.parent), False, rate=0.001, train=train)

    def searches(self) -> Sequence[OfficialGallery]:
        found = []
        for folder, n in self._splits("1N"):
            train, gallery, probes = (self._in(folder / f"{name}_{n}.csv") for name in _SEARCH)
            found.append(OfficialGallery(train, gallery, probes, str(folder), published=False, rate=0.01))
        return found

    @property
    def extent(self) -> str:
        count = len({folder.name for folder in self._root.glob("IJB-A_1[1N]_sets/split*")})
        return "whole" if count == 10 else f"{count} of 10 splits"

    def _splits(self, kind: str) -> list[tuple[Path, str]]:
        folders = sorted(
            self._root.glob(f"IJB-A_{kind}_sets/split*/"), key=lambda folder: natural(folder.name)
        )
        if not folders:
            raise InputError(f"{self._root}/IJB-A_{kind}_sets/split1: missing")
        return [(folder, folder.name.removeprefix("split")) for folder in folders]

    def _in(self, path: Path) -> list[Sample]:
        if _prefix(path) not in self._by_file:
            raise InputError(f"{path}: missing")
        return self._by_file[_prefix(path)]

    @cached_property
    def _by_file(self) -> dict[str, list[Sample]]:
        found: dict[str, list[Sample]] = {}
        for sample in with_scenes(*self._read):
            found.setdefault(sample.id.rpartition("/")[0], []).append(sample)
        return found

    @cached_property
    def _read(self) -> tuple[dict[str, Template], dict[str, str]]:
        templates, people = dict[str, Template](), dict[str, str]()
        kinds = (
            SUBJECTS
            | {"FILE": str, "MEDIA_ID": int}
            | {f"FACE_{k}": float for k in ("X", "Y", "WIDTH", "HEIGHT")}
        )
        for path in sorted(self._root.glob("IJB-A_1[1N]_sets/split*/*.csv")):
            if re.match("train|verify_metadata|search_", path.name):
                numbers, subjects, files, media, x, y, width, height = read_columns(path, kinds, header=True)
                faces = Faces(
                    files, media, np.column_stack([x + width / 2, y + height / 2, (width + height) / 2])
                )
                templates |= {f"{_prefix(path)}/{n}": (faces, rows) for n, rows in rows_by(numbers).items()}
                people |= {f"{_prefix(path)}/{n}": p for n, p in people_in(path, numbers, subjects).items()}
        return templates, people


_ATTRIBUTES = re.compile("faceyaw|.*visible|indoor|gender|skintone|age|facialhair")
_SEARCH = ("train", "search_gallery", "search_probe")


def _prefix(path: Path) -> str:
    return f"{path.parts[-3][6:8]}/{path.stem}"


def _person(sample: Sample) -> str:
    return sample.person
