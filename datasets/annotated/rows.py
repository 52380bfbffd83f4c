"""Annotations as arrays, whatever form their files had."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench import InputError

MAX_ROWS = 10_000_000
MAX_BYTES = 2**30
NO_TRACK = -1
Remarks = dict[str, str]
"""What is to be said of a file, each with its count or its case. A note joins those of all files."""


class Texts(NamedTuple):
    """A column of text, each value of which is held once."""

    codes: NDArray[np.int32]
    values: list[str]

    @classmethod
    def of(cls, cells: Sequence[str]) -> Texts:
        known: dict[str, int] = {}
        return cls(np.array([known.setdefault(cell, len(known)) for cell in cells], np.int32), list(known))

    @classmethod
    def joined(cls, parts: Sequence[Texts]) -> Texts:
        """With just the values that occur, in order."""
        used = [(part.values, np.flatnonzero(np.bincount(part.codes))) for part in parts]
        values = sorted({texts[code] for texts, codes in used for code in codes.tolist()})
        places = {value: place for place, value in enumerate(values)}
        codes = [np.array([places.get(v, -1) for v in part.values], np.int32)[part.codes] for part in parts]
        return cls(np.concatenate([np.empty(0, np.int32), *codes]), values)

    def at(self, rows: Any) -> Texts:
        return Texts(self.codes[rows], self.values)

    def text(self, row: int) -> str:
        return self.values[self.codes[row]]

    def texts(self) -> list[str]:
        return list(np.array(self.values, object)[self.codes])

    def first_rows(self) -> dict[str, int]:
        """Where each value first occurs, from the top."""
        codes, rows = np.unique(self.codes, return_index=True)
        return {
            self.values[code]: row for row, code in sorted(zip(rows.tolist(), codes.tolist(), strict=True))
        }

    def is_filled(self) -> NDArray[np.bool_]:
        return np.array(list(map(bool, self.values)), bool)[self.codes]


def repeated(text: str, count: int) -> Texts:
    return Texts(np.zeros(count, np.int32), [text])


@dataclass(frozen=True, eq=False)
class Rows:
    """A box or a span in each."""

    files: Texts
    lines: NDArray[np.int32]
    paths: Texts
    people: Texts
    tracks: NDArray[np.int32]
    """A tool's own numbers, which hold within a file."""
    frames: NDArray[np.int32]
    """From 0. A span has none, and 0 stands there."""
    numbers: NDArray[np.float64]
    """A box's left, top, width and height; or a span's start and end."""

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        """The arrays of a single part are not copied."""

        def whole(columns: list[Any]) -> Any:
            if isinstance(columns[0], Texts):
                return Texts.joined(columns)
            return np.concatenate(columns) if columns[1:] else columns[0]

        return cls(*(whole([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def has_boxes(self) -> bool:
        return self.numbers.shape[1] == 4

    def __len__(self) -> int:
        return len(self.lines)

    def at(self, rows: Any) -> Rows:
        changed: dict[str, Any] = {
            name: column.at(rows) if isinstance(column, Texts) else column[rows]
            for name, column in vars(self).items()
        }
        return replace(self, **changed)

    def reorder(self, order: NDArray[np.intp]) -> None:
        """In place, to spare a copy of all the columns."""
        for column in vars(self).values():
            for values in [column.codes] if isinstance(column, Texts) else np.atleast_2d(column.T):
                values[:] = values[order]

    def first(self, chosen: NDArray[np.bool_]) -> int:
        """The chosen row that comes first in the files."""
        rows = np.flatnonzero(chosen)
        return int(rows[np.lexsort((self.lines[rows], self.files.codes[rows]))[0]])

    def where(self, row: int) -> str:
        return f"{self.files.text(row)}, line {self.lines[row]}"

    def counted(self, what: str, chosen: NDArray[np.bool_]) -> list[str]:
        """A note on these rows, if there are any."""
        if not chosen.any():
            return []
        row = self.first(chosen)
        place = f"{Path(self.files.text(row)).name}, line {self.lines[row]}"
        return [f"{what}: {np.count_nonzero(chosen):,}, the first in {place}."]


def check_count(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{path}: annotations may have {MAX_ROWS:,} rows at most. Annotate fewer frames")
