"""The lists of IJB-B and IJB-C, as InsightFace ships them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from bench import InputError, OfficialGallery, OfficialPairs, Sample
from bench.contracts.dataset import Pairs

from .columns import read_columns
from .ijb_lists import SUBJECTS, Faces, Lists, Template, people_in, places_of, rows_by, with_scenes
from .pair_lists import linked


class IjbBC(Lists):
    """IJB-B or IJB-C. Only the lists for searches name people."""

    def __init__(self, file: Path) -> None:
        self._prefix, self.name = str(file).removesuffix("face_tid_mid.txt"), f"IJB-{file.name[3].upper()}"
        self.image_folders = [file.parent.parent / "loose_crop", file.parent / "loose_crop"]

    @cached_property
    def templates(self) -> dict[str, Template]:  # type: ignore[override]
        kinds = {"image": str, "template": int, "medium": int}
        files, templates, media = read_columns(self._file("face_tid_mid.txt"), kinds)
        kinds = {
            "image": str,
            **{f"{axis}{i}": float for i in range(1, 6) for axis in "xy"},
            "confidence": float,
        }
        again, *points, confidences = read_columns(path := self._file("name_5pts_score.txt"), kinds)
        if not np.array_equal(files, again):
            places = {name: row for row, name in enumerate(again)}
            if absent := [name for name in files if name not in places]:
                raise InputError(
                    f"{path}: it lacks {len(absent):,} of the listed images, such as {absent[0]}"
                )
            order = [places[name] for name in files]
            points, confidences = [column[order] for column in points], confidences[order]
        faces = Faces(files, media, None, np.column_stack(points).reshape(-1, 5, 2), confidences)
        return {str(number): (faces, rows) for number, rows in rows_by(templates).items()}

    def samples(self) -> Sequence[Sample]:
        if self._file("template_pair_label.txt").exists():
            return self._verified[0]
        return list({s: None for split in self.searches() for s in (*split.gallery, *split.probes)})

    def pairs(self) -> OfficialPairs:
        path = self._file("template_pair_label.txt")
        return OfficialPairs([self._verified[1]], [0], str(path), published=False, named=False, rate=0.0001)

    def searches(self) -> Sequence[OfficialGallery]:
        probes, letter = self._listed("1N_probe_mixed.csv"), "G" if self.name == "IJB-C" else "S"
        names = [f"1N_gallery_{letter}{number}.csv" for number in (1, 2)]
        return [OfficialGallery([], self._listed(n), probes, str(self._file(n)), False, 0.01) for n in names]

    @cached_property
    def _verified(self) -> tuple[list[Sample], Pairs]:
        path, numbers = self._file("template_pair_label.txt"), np.array(list(map(int, self.templates)))
        *sides, labels = read_columns(path, {"template": int, "other template": int, "label": int})
        if labels.min() < -1 or labels.max() > 1:
            raise InputError(f"{path}: a label must be 1 or 0")
        first, second = (places_of(path, numbers, sides.pop(0)) for _ in range(2))
        same = labels == 1
        people = linked(
            len(numbers), np.column_stack([side[same].array(int, np.intp) for side in (first, second)])
        )
        samples = with_scenes(
            self.templates, dict(zip(self.templates, (f"set {n}" for n in people), strict=True))
        )
        return samples, Pairs(first.map(samples.__getitem__), second.map(samples.__getitem__), same)

    def _listed(self, name: str) -> list[Sample]:
        templates, subjects = read_columns(path := self._file(name), SUBJECTS, header=True)
        places_of(path, np.array(list(map(int, self.templates))), templates.copy())
        return [
            Sample(template, person, template)
            for template, person in people_in(path, templates, subjects).items()
        ]

    def _file(self, name: str) -> Path:
        return Path(self._prefix + name)
