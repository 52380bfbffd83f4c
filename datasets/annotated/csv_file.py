"""A CSV file of boxes, or of the times at which people are in view."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import InputError
from bench.errors import some_of
from bench.lists import SEPARATORS, Header, bare_name

from ..manifest_columns import CHOICE
from ..manifest_faces import CORNERS, box_columns
from ..manifest_stretches import read_seconds, stretch_columns
from .rows import NO_TRACK, Remarks, Rows, repeated
from .table import Chunk, first_row, no_rows, read_table

FORMS = "path, frame, person, x, y, width and height, or path, person, start and end"
_SPELLINGS = {"frame": "frame(no|num|number|id|idx|index)?", "track": "track(id|no|number)?"}
_FLAG = re.compile(f"{CHOICE.pattern}|outside|lost")


def header_of(path: Path) -> Header | None:
    return first_row(path, SEPARATORS, lambda row: {"path", "person"} <= set(_names(row)))


def read_csv(path: Path, header: Header) -> tuple[Rows, Remarks]:
    """Its paths are as they are written."""
    names = _names(header)
    used = _used_columns(f"{path}, line {header.line}", path, names)
    places = {role: names.index(name) for role, name in used.items()}
    unused = {place: name for place, name in enumerate(names) if place not in places.values()}
    parts, tracks, filled, empty = [no_rows(2 if "start" in used else 4)], dict[str, int](), set[int](), 0
    flags: dict[int, str] = {}
    for chunk in read_table(path, header, has_names=True):
        _refuse_flags(chunk, unused, flags)
        filled |= {place for place in unused if chunk.columns[place].is_filled().any()}
        telling = [place for role, place in places.items() if role not in ("path", "frame")]
        says_something = np.any([chunk.columns[place].is_filled() for place in telling], axis=0)
        empty += int((~says_something).sum())
        parts.append(_rows(chunk.at(says_something), places, tracks))
    notes = {}
    if left := [name or f"number {place + 1}" for place, name in unused.items() if name or place in filled]:
        notes["Columns that are not used"] = f"{len(left):,} ({some_of(left, 30)})"
    if empty:
        notes["Rows that have no person, box or time, and are skipped"] = f"{empty:,}"
    return Rows.joined(parts), notes


def _names(header: Header) -> list[str]:
    return [bare_name(cell.casefold()) for cell in header.cells] + [""] * (header.width - len(header.cells))


def _used_columns(where: str, path: Path, names: list[str]) -> dict[str, str]:
    """The name of each column that is read, by what it gives."""
    used = {"path": "path", "person": "person"}
    if box := box_columns(where, names):
        for role, spellings in _SPELLINGS.items():
            found = sorted({name for name in names if re.fullmatch(spellings, name)})
            if len(found) > 1:
                raise InputError(f"{where}: the columns {found[0]} and {found[1]} both give the {role}")
            if found:
                used[role] = found[0]
        used |= box
    else:
        used |= {
            role: name for role, name in stretch_columns(path, names).items() if role in ("start", "end")
        }
    if "frame" not in used and not {"start", "end"} <= used.keys():
        raise InputError(f"{where}: annotations need the columns {FORMS}")
    if twice := [name for name in used.values() if names.count(name) > 1]:
        raise InputError(f"{where}: two columns are named {twice[0]}")
    return used


def _refuse_flags(chunk: Chunk, unused: Mapping[int, str], firsts: dict[int, str]) -> None:
    """One that differs between rows would change the result. `firsts` keeps each one's first cell."""
    for place, name in unused.items():
        if _FLAG.fullmatch(name) and len(chunk.lines):
            differs = ~chunk.equals(place, firsts.setdefault(place, chunk.columns[place].text(0).casefold()))
            advice = f"To leave rows out, delete them. If it only describes them, rename it to note_{name}"
            chunk.refuse(differs, place, f"column {name} cannot be followed, and here it", advice)


def _rows(chunk: Chunk, places: Mapping[str, int], tracks: dict[str, int]) -> Rows:
    """`tracks` numbers the tracks' names, and grows."""
    count, paths = len(chunk.lines), chunk.texts(places["path"], "path")
    chunk.refuse(~paths.is_filled(), places["path"], "path", "Name the video in every row")
    numbered = np.full(count, NO_TRACK, np.int32)
    if "track" in places:
        codes, cells = chunk.columns[places["track"]]
        known = [NO_TRACK if cell in ("", "-1") else tracks.setdefault(cell, len(tracks)) for cell in cells]
        numbered = np.array(known, np.int32)[codes]
    if "start" in places:
        frames = np.zeros(count, np.int32)
        numbers = np.column_stack([_seconds(chunk, places[name], name) for name in ("start", "end")])
    else:
        frames, form = chunk.whole_numbers(places["frame"], "frame", 0), tuple(places)[-4:]
        numbers = np.column_stack([chunk.numbers(places[name], name) for name in form])
        if form in CORNERS:
            numbers[:, 2:] -= numbers[:, :2]
    people = chunk.texts(places["person"], "person")
    return Rows(repeated(str(chunk.path), count), chunk.lines, paths, people, numbered, frames, numbers)


def _seconds(chunk: Chunk, place: int, name: str) -> NDArray[np.float64]:
    column = chunk.columns[place]
    chunk.refuse(~column.is_filled(), place, name, "Give both the start and the end")
    seconds = {cell: read_seconds(chunk.where(row), name, cell) for cell, row in column.first_rows().items()}
    return np.array([seconds.get(cell, 0.0) for cell in column.values], np.float64)[column.codes]
