"""Scores on disk: a CSV file that bob.bio.base reads or, for very many trials, an array file."""

import json
import mmap
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contracts.indexed import Indexed, Triangle
from ..contracts.scores import FoldScores, Shortlists, release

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
SHORTLIST_COLUMNS = (*COLUMNS, "rank")
_NAME_FIELDS = ("probe_ids", "probe_people", "reference_ids", "reference_people")
_NAME_COLUMNS = ("probe_template_id", "probe_subject_id", "bio_ref_template_id", "bio_ref_subject_id")
_SHORTLIST_FIELDS = ("distractors", "left_out", "names", "unscored")
_NEEDS_QUOTES = re.compile('[,"\r\n]')
# A spreadsheet runs a cell that starts with one of these. The apostrophe that guards such a cell is
# in the list too, so that taking one off always gives the name back.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def write_csv(folds: Sequence[FoldScores], path: Path) -> None:
    """Write one row per trial, with every digit of its score. Shortlists have one more column, `rank`."""
    are_shortlists = any(isinstance(fold, Shortlists) for fold in folds)
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        file.write(",".join(SHORTLIST_COLUMNS if are_shortlists else COLUMNS) + "\r\n")
        for fold in folds:
            file.writelines(_shortlist_lines(fold) if isinstance(fold, Shortlists) else _lines(fold))
            release(fold.scores)


def cell(name: str) -> str:
    """Once for each name: `csv.writer` would look at it again in every row."""
    name = f"'{name}" if name.startswith(_GUARDED) else name
    return '"{}"'.format(name.replace('"', '""')) if _NEEDS_QUOTES.search(name) else name


def _lines(fold: FoldScores) -> Iterator[str]:
    ids, people, ref_ids, ref_people = (Indexed.of(getattr(fold, field)).map(cell) for field in _NAME_FIELDS)
    ends, labels = (f"{fold.fold},0\r\n", f"{fold.fold},1\r\n"), np.asarray(fold.labels, bool)
    if fold.scores.ndim == 1:
        rows = zip(ids, people, ref_ids, ref_people, map(float, fold.scores), labels.tolist(), strict=True)
        while block := [
            f"{name},{person},{name},{reference},{other},{score!r},{ends[mate]}"
            for name, person, reference, other, score, mate in islice(rows, 2**12)
        ]:
            yield "".join(block)
        return
    probes = (f"{name},{person},{name}" for name, person in zip(ids, people, strict=True))
    gallery = [f"{name},{person}" for name, person in zip(ref_ids, ref_people, strict=True)]
    for probe, scores, mates in zip(probes, fold.scores, labels, strict=True):
        row = zip(gallery, scores.tolist(), mates.tolist(), strict=True)
        yield "".join([f"{probe},{reference},{score!r},{ends[mate]}" for reference, score, mate in row])


def _shortlist_lines(fold: Shortlists) -> Iterator[str]:
    """Each probe's mate and best rivals. A probe that has neither gets a row with no reference."""
    for row, (name, person) in enumerate(zip(fold.probe_ids, fold.probe_people, strict=True)):
        scores = fold.scores[row].tolist()
        for column in np.flatnonzero(fold.places[row] >= 0).tolist() or [0]:
            rank = column + (scores[0] > scores[column]) if column else fold.ranks[row]
            names = map(cell, (name, person, name, *fold.reference_at(row, column)))
            numbers = repr(scores[column]), str(fold.fold), str(int(fold.labels[row, column]))
            yield ",".join((*names, *numbers, f"{rank:.0f}" if np.isfinite(rank) else "")) + "\r\n"


def read_csv(path: Path, *, pairs: bool) -> list[FoldScores]:
    """Read listed pairs, or full matrices. A damaged file raises ValueError."""
    names, numbers = _read_columns(path)
    folds = []
    for number in _distinct(numbers["fold"])[0].tolist():
        probes = references = rows = np.flatnonzero(numbers["fold"] == number)
        scores, labels = numbers["score"][rows], numbers["label"][rows] == 1
        if not pairs:
            _, first_probes, row = _distinct(numbers["probe_template_id"][rows])
            _, first_references, column = _distinct(numbers["bio_ref_template_id"][rows])
            probes, references = rows[first_probes], rows[first_references]
            shape = (len(probes), len(references))
            order = np.argsort(cells := row * shape[1] + column, kind="stable")
            if len(cells) != shape[0] * shape[1] or not np.array_equal(cells[order], np.arange(len(cells))):
                raise ValueError(f"fold {number} does not have one row for each probe and reference")
            scores, labels = scores[order].reshape(shape), labels[order].reshape(shape)
        ids, people, ref_ids, ref_people = (
            names[key][numbers[key][places]].tolist()
            for key, places in zip(_NAME_COLUMNS, (probes, probes, references, references), strict=True)
        )
        folds.append(FoldScores(number, ids, people, ref_ids, ref_people, scores, labels))
    return folds


def _read_columns(path: Path) -> tuple[dict[str, NDArray[np.object_]], dict[str, NDArray[Any]]]:
    """Each column's distinct names; and its numbers, or the places of its names among those."""
    import pyarrow as pa  # slow to import
    from pyarrow import csv

    types = dict.fromkeys(_NAME_COLUMNS, pa.dictionary(pa.int32(), pa.binary()))
    types |= {"score": pa.float64(), "fold": pa.int64(), "label": pa.int64()}
    convert = csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[])
    try:
        with path.open("rb") as file:
            read, parse = csv.ReadOptions(use_threads=False), csv.ParseOptions(newlines_in_values=True)
            table = csv.read_csv(file, read, parse, convert).combine_chunks()
    except pa.ArrowKeyError as error:
        raise ValueError(str(error)) from None
    if not len(table):
        return {}, {"fold": np.empty(0, np.int64)}
    names, numbers = {}, {}
    for key in types:
        values = table[key].chunk(0)
        if key in _NAME_COLUMNS:
            texts = (name.decode(errors="surrogateescape") for name in values.dictionary.to_pylist())
            names[key], values = np.array([name.removeprefix("'") for name in texts], object), values.indices
        numbers[key] = np.from_dlpack(values)  # Not by `to_numpy`, which imports pandas.
    return names, numbers


def _distinct(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.intp]]:
    """As `np.unique` with the first places and the inverse, but in the order of appearance."""
    distinct, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return distinct[order], firsts[order], np.argsort(order)[inverse]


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
        if isinstance(fold, Shortlists):
            arrays |= {"places": fold.places, "ranks": fold.ranks}
            self._names[-1]["shortlists"] = {key: getattr(fold, key) for key in _SHORTLIST_FIELDS}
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
    folds: list[FoldScores] = []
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
            fields = names | {"scores": scores, "labels": bits.view(bool).reshape(scores.shape)}
            if more := fields.pop("shortlists", None):
                arrays = {key: archive[f"{key}_{names['fold']}"] for key in ("places", "ranks")}
                folds.append(_shortlists(fields | more | arrays))
            else:
                folds.append(FoldScores(**fields))
    return folds


def _shortlists(fields: dict[str, Any]) -> Shortlists:
    names = {int(place): (name, person) for place, (name, person) in fields["names"].items()}
    fields["names"] = names
    fold = Shortlists(**fields)
    named = {*range(-1, len(fold.reference_ids)), *names}
    fits = fold.places.shape == fold.scores.shape and fold.ranks.shape == fold.scores.shape[:1]
    if not fits or not named.issuperset(np.unique(fold.places).tolist()):
        raise ValueError(f"the shortlists of fold {fold.fold} do not fit its scores and names")
    return fold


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
