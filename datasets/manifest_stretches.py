"""The stretches of its videos that a manifest lists."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from bench import InputError
from bench.lists import integer
from bench.media.stretch import Stretch

from .folder_index import Place

_SPELLINGS = {
    "start": "start(?:time)?(?:s|secs?|seconds)?",
    "end": "end(?:time)?(?:s|secs?|seconds)?",
    "start_frame": "startframe|framestart|firstframe",
    "end_frame": "endframe|frameend|lastframe",
}
STRETCH = re.compile("|".join(_SPELLINGS.values()))
_SECONDS = re.compile(r"([0-9]{1,9}(:[0-5]?[0-9]){0,2})?([.,][0-9]+)?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")


def stretch_columns(manifest: Path, columns: Collection[str]) -> dict[str, str]:
    """The manifest's own name for each of `start`, `end`, `start_frame` and `end_frame` that it has."""
    found: dict[str, str] = {}
    for name, spellings in _SPELLINGS.items():
        for column in columns:
            if re.fullmatch(spellings, column) and found.setdefault(name, column) != column:
                raise InputError(f"{manifest}: the columns {found[name]} and {column} both give the {name}")
    return found


def read_stretch(where: str, row: Mapping[str, str], columns: Mapping[str, str]) -> Stretch | None:
    cells = {name: row[column] for name, column in columns.items() if row[column]}
    units = {name.endswith("_frame") for name in cells}
    if not cells:
        return None
    if len(units) > 1:
        raise InputError(f"{where}: give start and end, or start_frame and end_frame, and not both")
    in_frames = units.pop()
    names, read = (("start_frame", "end_frame"), _frame) if in_frames else (("start", "end"), read_seconds)
    start, end = (read(where, name, cells[name]) if name in cells else None for name in names)
    stretch = Stretch(start, end, in_frames, where)
    if stretch.bounds[0] >= stretch.bounds[1]:
        raise InputError(f"{where}: the {names[1]} must come after the {names[0]}, and they are {stretch}")
    return stretch


def _frame(where: str, name: str, cell: str) -> float:
    if (number := integer(cell)) is None:
        raise InputError(f"{where}: the {name} is {cell!r}, and must be a frame's number")
    return number


def read_seconds(where: str, name: str, cell: str) -> float:
    if not _SECONDS.fullmatch(cell) or _THOUSANDS.fullmatch(cell):
        raise InputError(f"{where}: the {name} is {cell!r}. Give seconds, as 90.5, 1:30.5 or 0:01:30.5")
    parts = reversed(cell.replace(",", ".").split(":"))
    return round(sum(float(part) * 60**power for power, part in enumerate(parts)), 9)


def check_overlaps(manifest: Path, rows: Sequence[tuple[int, str, Place]]) -> None:
    """`rows` has the line, person and place of each row of one video or folder."""
    units = {place.stretch.in_frames: line for line, _, place in rows if place.stretch}
    if not units:
        return
    if len(units) > 1:
        raise InputError(
            f"{manifest}, line {units[True]}: gives frame numbers, and line {units[False]} gives seconds of "
            "the same video. Use one of the two"
        )

    def bounds(place: Place) -> tuple[float, float]:
        return place.stretch.bounds if place.stretch else (0, math.inf)

    running: list[tuple[int, str, Place]] = []
    for line, person, place in sorted(rows, key=lambda row: bounds(row[2])):
        running = [row for row in running if bounds(row[2])[1] > bounds(place)[0]]
        for other_line, other_person, other in running:
            fault = f"{manifest}, line {line}: shares frames of {place.path.name} with line {other_line}"
            if units.keys() == {True}:
                fault += " (end_frame is included)"
            if person == other_person:
                raise InputError(
                    f"{fault}, so they could be matched with themselves. Merge the two rows, or make them "
                    "not overlap"
                )
            if not (place.box and other.box):
                raise InputError(
                    f"{fault}, so one face could be taken for both people. Make the two rows not overlap, "
                    "or give each a face box"
                )
        running.append((line, person, place))
