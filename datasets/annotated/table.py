"""Reading a table of millions of rows, in which cells may be empty and every row keeps its line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import InputError
from bench.lists import SPACES, Header, find_header, table_rows

from .rows import Rows, Texts, check_count

_CHUNK_ROWS = 2**15
_SHORT_BYTES = 2**18
"""Such a file is read sooner than pyarrow is imported."""
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table, by column."""

    path: Path
    lines: NDArray[np.int32]
    columns: Sequence[Texts]

    def at(self, rows: NDArray[np.bool_]) -> Chunk:
        return Chunk(self.path, self.lines[rows], [column.at(rows) for column in self.columns])

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def refuse(self, faulty: NDArray[np.bool_], column: int, name: str, demand: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            cell = self.columns[column].text(row)[:100]
            raise InputError(f"{self.where(row)}: the {name} is {repr(cell) if cell else 'empty'}. {demand}")

    def texts(self, column: int, name: str) -> Texts:
        faulty = self._each(column, lambda cell: _CONTROL.search(cell) is not None)
        self.refuse(faulty, column, name, "It holds a control character; is a quotation mark left open?")
        return self.columns[column]

    def numbers(self, column: int, name: str) -> NDArray[np.float64]:
        codes, cells = self.columns[column]
        try:
            numbers = np.array(cells, np.float64)[codes]
        except ValueError:
            # A comma is a decimal mark, unless the column also has points: then it groups thousands.
            mark = "." if any("." in cell for cell in cells) else ","
            numbers = np.array([_number(cell.replace(mark, ".")) for cell in cells], np.float64)[codes]
        self.refuse(~(abs(numbers) < 2**31), column, name, "Give a number")
        return numbers

    def whole_numbers(self, column: int, name: str, least: int) -> NDArray[np.int32]:
        numbers = self.numbers(column, name)
        faulty = (numbers != numbers.round()) | (numbers < least)
        if not all(map(str.isdigit, self.columns[column].values)):
            faulty |= self._each(column, lambda cell: _THOUSANDS.fullmatch(cell) is not None)
        self.refuse(faulty, column, name, f"Give a whole number from {least}, in digits alone")
        return numbers.astype(np.int32)

    def equals(self, column: int, text: str) -> NDArray[np.bool_]:
        return self._each(column, lambda cell: cell.casefold() == text)

    def _each(self, column: int, holds: Callable[[str], bool]) -> NDArray[np.bool_]:
        codes, cells = self.columns[column]
        return np.array(list(map(holds, cells)), bool)[codes]


def first_row(path: Path, separators: str, fits: Callable[[Header], bool]) -> Header | None:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return find_header(iter(lambda: file.readline(2**16), ""), separators, fits)


def read_table(path: Path, first: Header, has_names: bool) -> Iterator[Chunk]:
    """The rows from `first` on, without the empty ones. A header is passed over wherever it comes."""
    check_count(path, _line_ends(path) - first.line)
    count, names = 0, [cell.casefold() for cell in first.cells]
    for chunk in _chunks(path, first):
        is_kept = np.any([column.is_filled() for column in chunk.columns], axis=0)
        if has_names and names[0] in map(str.casefold, chunk.columns[0].values):
            is_kept &= ~np.all([chunk.equals(column, name) for column, name in enumerate(names)], axis=0)
        check_count(path, count := count + int(is_kept.sum()))
        yield chunk if is_kept.all() else chunk.at(is_kept)


def _line_ends(path: Path) -> int:
    """Counting them takes a small part of the time that reading the rows does."""
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))


def no_rows(width: int) -> Rows:
    none, nothing = np.empty(0, np.int32), Texts.of([])
    return Rows(nothing, none, nothing, nothing, none, none, np.empty((0, width)))


def _chunks(path: Path, first: Header) -> Iterator[Chunk]:
    """By pyarrow as far as the file is tidy, and from there as every other table is read."""
    line = first.line
    if path.stat().st_size > _SHORT_BYTES and first.separator != SPACES:
        try:
            for chunk in _tidy(path, first):
                yield chunk
                line += len(chunk.lines)
            return
        except ValueError:
            pass
    yield from _untidy(path, first, line)


def _tidy(path: Path, first: Header) -> Iterator[Chunk]:
    """Raises ValueError unless each line is one row of the table's width."""
    import pyarrow
    from pyarrow import csv

    names, line = list(map(str, range(first.width))), first.line
    start = csv.ReadOptions(use_threads=False, skip_rows=line - 1, column_names=names, block_size=2**20)
    parsing = csv.ParseOptions(delimiter=first.separator, ignore_empty_lines=False, newlines_in_values=True)
    types = dict.fromkeys(names, pyarrow.dictionary(pyarrow.int32(), pyarrow.string()))
    for batch in csv.open_csv(path, start, parsing, csv.ConvertOptions(column_types=types)):
        columns = []
        for column in batch.columns:
            cells = column.dictionary.to_pylist()
            if any(mark in "".join(cells) for mark in '\n\r"'):
                raise ValueError
            columns.append(
                Texts(np.from_dlpack(column.indices).astype(np.int32), list(map(str.strip, cells)))
            )
        yield Chunk(path, np.arange(line, line + len(batch), dtype=np.int32), columns)
        line += len(batch)


def _untidy(path: Path, first: Header, start: int) -> Iterator[Chunk]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        rows = table_rows(path, _checked(path, file), first.separator, start)
        while some := list(islice(rows, _CHUNK_ROWS)):
            lines, cells = zip(*some, strict=True)
            if wide := [line for line, row in some if len(row) > first.width]:
                raise InputError(
                    f"{path}, line {wide[0]}: has more cells than line {first.line}; quote a value that "
                    "holds the separator"
                )
            columns = [Texts.of(column) for column in zip_longest(*cells, fillvalue="")]
            columns += [Texts.of([""] * len(some))] * (first.width - len(columns))
            yield Chunk(path, np.array(lines, np.int32), columns)


def _checked(path: Path, lines: Iterator[str]) -> Iterator[str]:
    for line, text in enumerate(lines, 1):
        if not text.isascii() and re.search("[\udc80-\udcff]", text):
            raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8")
        yield text


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
