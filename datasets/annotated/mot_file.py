"""MOTChallenge's ground truth: frame, track, left, top, width, height, and perhaps a flag and a class.

Its frames and pixels count from 1. It has no names, so a file beside it gives them.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from bench import InputError
from bench.errors import some_of
from bench.lists import SEPARATORS, SPACES, Header, csv_columns, csv_rows, integer, read_text

from .people import name_in_label
from .rows import NO_TRACK, Remarks, Rows, Texts, repeated
from .table import Chunk, first_row, no_rows, read_table

_BOX = {2: "left", 3: "top", 4: "width", 5: "height"}
_FLAG, _CLASS = 6, 7


def first_mot_row(path: Path) -> Header | None:
    return first_row(path, SEPARATORS + SPACES, _starts_with_numbers)


def companions(path: Path) -> tuple[Path, Path]:
    """The files that name its tracks, and its classes."""
    return path.with_suffix(".names.csv"), path.with_name("labels.txt")


def read_mot(path: Path, first: Header) -> tuple[Rows, Remarks]:
    """Its paths are empty."""
    names_file, labels_file = companions(path)
    has_names, has_labels = names_file.is_file(), labels_file.is_file()
    if not has_names and not (has_labels and len(first.cells) > _CLASS):
        raise InputError(
            f"{path}: MOTChallenge's format does not say who each track is. Write {names_file.name} beside "
            "it, with the columns track and person"
        )
    labels = [] if has_names else list(filter(None, map(str.strip, read_text(labels_file).splitlines())))
    parts, ignored, tracks = [no_rows(4)], 0, set[int]()
    for chunk in read_table(path, first, has_names=False):
        tracks.update(np.unique(chunk.whole_numbers(1, "track", NO_TRACK)).tolist())
        if len(first.cells) > _FLAG:
            counts = chunk.numbers(_FLAG, "flag in the seventh column") != 0
            chunk, ignored = chunk.at(counts), ignored + int((~counts).sum())
        parts.append(_rows(chunk, None if has_names else labels))
    rows, notes = Rows.joined(parts), Remarks()
    if has_names:
        rows, notes = _named(rows, tracks, names_file)
    if ignored:
        notes["Boxes that are flagged as ignored, and are left out"] = f"{ignored:,}"
    if (unused := len(first.cells) - (_CLASS if has_names else _CLASS + 1)) > 0:
        notes["Columns that are not used"] = f"the last {unused}"
    if has_names and has_labels:
        notes["Labels that are not used, since the tracks have names"] = "all"
    return rows, notes


def _starts_with_numbers(row: Header) -> bool:
    """Even if the rest of it is faulty, such a row is no title."""
    return len(row.cells) >= 6 and integer(row.cells[0]) is not None and any(map(str.isdigit, row.cells[1]))


def _rows(chunk: Chunk, labels: list[str] | None) -> Rows:
    count = len(chunk.lines)
    frames, tracks = chunk.whole_numbers(0, "frame", 1) - 1, chunk.whole_numbers(1, "track", NO_TRACK)
    boxes = np.column_stack([chunk.numbers(place, name) for place, name in _BOX.items()])
    boxes[:, :2] -= 1
    people = repeated("", count)
    if labels is not None:
        classes = chunk.whole_numbers(_CLASS, "class", 1)
        chunk.refuse(classes > len(labels), _CLASS, "class", f"labels.txt has {len(labels):,}")
        people = Texts(classes - 1, list(map(name_in_label, labels)))
    file = repeated(str(chunk.path), count)
    return Rows(file, chunk.lines, repeated("", count), people, tracks, frames, boxes)


def _named(rows: Rows, known: set[int], path: Path) -> tuple[Rows, Remarks]:
    names: dict[int, str] = {}
    for line, row in csv_rows(path, ("track", "person"), may_be_empty=["person"]):
        track = integer(row["track"])
        if track is None or track not in known:
            raise InputError(f"{path}, line {line}: no box has the track {row['track']!r}")
        if track in names:
            raise InputError(f"{path}, line {line}: the track {track} is listed twice")
        names[track] = row["person"]
    tracks, codes = np.unique(rows.tracks, return_inverse=True)
    people = Texts(codes.astype(np.int32), [names.get(track, "") for track in tracks.tolist()])
    notes = {}
    if unnamed := len(set(tracks.tolist()) - names.keys()):
        notes["Tracks that are given no name, and so are strangers"] = f"{unnamed:,}"
    if unused := [name for name in csv_columns(path, ("track", "person")) if name not in ("track", "person")]:
        notes["Columns beside the tracks' names that are not used"] = f"{len(unused):,} ({some_of(unused)})"
    return replace(rows, people=people), notes
