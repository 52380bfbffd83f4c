"""Scores on disk: a CSV file that bob.bio.base reads or, for very many trials, an array file."""

import csv
import json
import mmap
import struct
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contracts.indexed import Indexed, Triangle
from ..contracts.scores import FoldScores, release

COLUMNS = (
    "probe_template_id",
    "probe_subject_id",
    "probe_key",
    "bio_ref_template_id",
    "bio_ref_subject_id",
    "score",
    "fold",
    "label",
)
_NAME_FIELDS = ("probe_ids", "probe_people", "reference_ids", "reference_people")
# A spreadsheet runs a cell that starts with one of these. The apostrophe that guards such a cell is
# in the list too, so that taking one off always gives the name back.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def write_csv(folds: Sequence[FoldScores], path: Path) -> None:
    """Write one row per trial, with every digit of its score."""
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for fold in folds:
            writer.writerows(_rows(fold))
            release(fold.scores)


def _guarded(name: str) -> str:
    return f"'{name}" if name.startswith(_GUARDED) else name


def _rows(fold: FoldScores) -> Iterator[tuple[Any, ...]]:
    ids, people, ref_ids, ref_people = (
        Indexed.of(getattr(fold, field)).map(_guarded) for field in _NAME_FIELDS
    )
    number, labels = repeat(fold.fold), np.asarray(fold.labels, bool).view(np.uint8)
    if fold.scores.ndim == 1:
        columns = (ids, people, ids, ref_ids, ref_people, map(float, fold.scores), number, map(int, labels))
        yield from zip(*columns, strict=False)
        return
    references = list(ref_ids), list(ref_people)
    for name, person, scores, mates in zip(ids, people, fold.scores, labels, strict=True):
        probe = (repeat(name), repeat(person), repeat(name))
        yield from zip(*probe, *references, scores.tolist(), number, mates.tolist(), strict=False)


def read_csv(path: Path, *, pairs: bool) -> list[FoldScores]:
    """Read listed pairs, or full matrices. A damaged file raises ValueError."""
    import pandas as pd

    table = pd.read_csv(
        path,
        usecols=list(COLUMNS),
        dtype=dict.fromkeys(COLUMNS, object) | {"fold": np.int64, "label": np.int64},
        keep_default_na=False,
        encoding_errors="surrogateescape",
    )
    folds = []
    for number, rows in table.groupby("fold", sort=False):
        # Python parses every digit, which pandas does not in all versions.
        scores, labels = rows["score"].to_numpy().astype(np.float64), rows["label"].to_numpy() == 1
        probes = references = rows
        if not pairs:
            probes = rows.drop_duplicates("probe_template_id")
            references = rows.drop_duplicates("bio_ref_template_id")
            shape = (len(probes), len(references))
            cells = (
                pd.factorize(rows["probe_template_id"])[0] * shape[1]
                + pd.factorize(rows["bio_ref_template_id"])[0]
            )
            order = np.argsort(cells)
            if not np.array_equal(cells[order], np.arange(shape[0] * shape[1])):
                raise ValueError(f"fold {number} does not have one row for each probe and reference")
            scores, labels = scores[order].reshape(shape), labels[order].reshape(shape)
        columns = (
            probes["probe_template_id"],
            probes["probe_subject_id"],
            references["bio_ref_template_id"],
            references["bio_ref_subject_id"],
        )
        ids, people, ref_ids, ref_people = ([name.removeprefix("'") for name in c] for c in columns)
        folds.append(FoldScores(int(number), ids, people, ref_ids, ref_people, scores, labels))
    return folds


class ArrayWriter:
    """Writes an uncompressed `.npz` file fold by fold, so that a reader can map the scores."""

    def __init__(self, path: Path) -> None:
        self._path, self._file, self._names = path, path.open("wb"), list[dict[str, Any]]()
        self._archive = zipfile.ZipFile(self._file, "w")

    def add(self, fold: FoldScores) -> NDArray[np.floating]:
        """Return the scores as a view of the file."""
        sides = {key: Indexed.of(getattr(fold, key)).compact() for key in _NAME_FIELDS}
        self._names.append({"fold": fold.fold} | {key: side.items for key, side in sides.items()})
        arrays = {"scores": np.ascontiguousarray(fold.scores), "labels": np.packbits(fold.labels)}
        if isinstance(sides["probe_ids"].rows, Triangle):
            arrays["starts"] = sides["probe_ids"].stored
        else:
            for side in ("probe", "reference"):
                ids, people = sides[f"{side}_ids"].rows, sides[f"{side}_people"].rows
                few = len(sides[f"{side}_ids"].items) < 2**16
                arrays[f"{side}_ids"] = ids.astype(np.uint16) if few else ids
                if not np.array_equal(ids, people):
                    arrays[f"{side}_people"] = people
        for kind, array in arrays.items():
            with self._archive.open(f"{kind}_{fold.fold}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0))
        release(fold.scores)
        self._file.flush()
        return mapped(self._path, self._archive.getinfo(f"scores_{fold.fold}.npy"))

    def close(self) -> None:
        if not self._file.closed:
            with self._file, self._archive:
                self._archive.writestr("names.json", json.dumps(self._names), zipfile.ZIP_DEFLATED)


def write_arrays(folds: Sequence[FoldScores], path: Path) -> None:
    with closing(ArrayWriter(path)) as writer:
        for fold in folds:
            writer.add(fold)


def read_arrays(path: Path) -> list[FoldScores]:
    """Read what `write_arrays` wrote. The scores are read-only views of the file."""
    folds = []
    with np.load(path) as archive:
        for names in json.loads(archive["names.json"]):
            scores = mapped(path, archive.zip.getinfo(f"scores_{names['fold']}.npy"))
            bits = np.unpackbits(archive[f"labels_{names['fold']}"], count=scores.size)
            for key in _NAME_FIELDS:  # Format 1 has no indices, and spells out every name.
                members = [f"{kind}_{names['fold']}" for kind in (key, key.replace("people", "ids"))]
                if (starts := f"starts_{names['fold']}") in archive:
                    names[key] = Indexed(names[key], Triangle(archive[starts], key.startswith("ref")), True)
                elif member := next((member for member in members if member in archive), None):
                    names[key] = Indexed(names[key], mapped(path, archive.zip.getinfo(f"{member}.npy")), True)
            folds.append(FoldScores(**names, scores=scores, labels=bits.view(bool).reshape(scores.shape)))
    return folds


def mapped(path: Path, member: zipfile.ZipInfo) -> NDArray[Any]:
    """Map an array in a zip file, which `np.load` cannot do."""
    with path.open("rb") as file:
        # A member's header is 30 bytes, which end with the lengths of the two fields that follow it.
        file.seek(member.header_offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        np.lib.format.read_magic(file)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.hasobject:
            raise ValueError("it holds Python objects")
        whole = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.ndarray(shape, dtype, whole, file.tell(), order="F" if by_column else "C")
