"""Reading lists of millions of rows, column by column."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import InputError
from bench.errors import reading
from bench.lists import SPACES, Header, find_header, shown, table_rows

MAX_BYTES = 2**30
_LONG_BYTES = 2**25
_KINDS = {int: "a whole number", float: "a number", str: "text"}
_TYPES = {int: "int32", float: "float64", str: "string"}
_SEPARATORS = f"\t;,{SPACES}"
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_CHUNK_ROWS = 2**17
Chunks = Iterator[list[NDArray[Any]]]


def read_columns(path: Path, kinds: Mapping[str, type], header: bool = False) -> list[NDArray[Any]]:
    """The columns of these names and types. With no `header`, they are the file's only ones, in order."""
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a list may have {MAX_BYTES >> 20:,} MB at most")
        start, separator, places = _layout(path, kinds, header)
        # Each way is slower than the one before it, and takes files that that one does not.
        if path.stat().st_size > _LONG_BYTES and not header and set(kinds.values()) == {int}:
            from .whole_numbers import read_whole_numbers

            with suppress(ValueError):
                return _joined(path, kinds, read_whole_numbers(path, separator, len(kinds)))
        with suppress(ValueError):
            return _joined(path, kinds, _tidy(path, kinds, start, separator, places))
        return _joined(path, kinds, _untidy(path, kinds, start, separator, places))


def _joined(path: Path, kinds: Mapping[str, type], chunks: Chunks) -> list[NDArray[Any]]:
    """Each column of numbers is sized for the most rows that could fit. The unwritten part costs nothing."""
    most, count = path.stat().st_size // (2 * len(kinds) - 1) + 1, 0
    columns: list[Any] = [[] if kind is str else np.empty(most, _TYPES[kind]) for kind in kinds.values()]
    for chunk in chunks:
        for column, values in zip(columns, chunk, strict=True):
            column[count : count + len(values)] = values
        count += len(chunk[0])
    return [np.array(cells, object) if isinstance(cells, list) else cells[:count] for cells in columns]


def _tidy(path: Path, kinds: Mapping[str, type], start: int, separator: str, places: list[int]) -> Chunks:
    """By pyarrow. A file with a stray cell, row or space raises ValueError."""
    from pyarrow import csv

    types = {f"f{place}": _TYPES[kind] for place, kind in zip(places, kinds.values(), strict=True)}
    options = csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[""])
    options.strings_can_be_null = options.include_missing_columns = True
    first = csv.ReadOptions(use_threads=False, skip_rows=start, autogenerate_column_names=True)
    for batch in csv.open_csv(path, first, csv.ParseOptions(delimiter=separator), options):
        if any(column.null_count for column in batch.columns):
            raise ValueError
        # Not by `to_numpy`, which imports pandas.
        chunk = [c.to_pylist() if c.type == "string" else np.from_dlpack(c) for c in batch.columns]
        if not all(np.isfinite(values).all() for values in chunk if isinstance(values, np.ndarray)):
            raise ValueError
        first_row = [values[0] for values in chunk if len(values)]
        if any(isinstance(cell, str) and cell != cell.strip() for cell in first_row):
            raise ValueError
        yield chunk


def _untidy(path: Path, kinds: Mapping[str, type], start: int, separator: str, places: list[int]) -> Chunks:
    """Row by row, as every other table is read. This also names the line of a fault."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            picked = (
                (line, [cells[place] if place < len(cells) else "" for place in places])
                for line, cells in table_rows(path, file, separator, start + 1)
            )
            rows = ((line, cells) for line, cells in picked if any(cells))
            while chunk := list(islice(rows, _CHUNK_ROWS)):
                yield _chunk_columns(path, kinds, chunk, separator)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not a table in UTF-8: {error}") from None


def _chunk_columns(
    path: Path, kinds: Mapping[str, type], rows: Sequence[tuple[int, list[str]]], separator: str
) -> list[NDArray[Any]]:
    columns = []
    for position, (name, kind) in enumerate(kinds.items()):
        values, faulty = _converted([cells[position] for _, cells in rows], kind, separator)
        if faulty.any():
            line, cells = rows[int(faulty.argmax())]
            filled = list(filter(None, cells))
            raise InputError(f"{path}, line {line}: {name} must be {_KINDS[kind]}, in {shown(filled)}")
        columns.append(values)
    return columns


def _converted(cells: list[str], kind: type, separator: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The values, and which cells are not of this kind."""
    if kind is str:
        return np.array(cells, object), np.array([not cell for cell in cells])
    # A comma is a decimal mark, unless the column also has points: then it groups thousands.
    if separator != "," and not any("." in cell for cell in cells):
        cells = [cell.replace(",", ".") for cell in cells]
    numbers = np.array([float(cell) if _NUMBER.fullmatch(cell) else np.nan for cell in cells])
    if kind is float:
        return numbers, ~np.isfinite(numbers)
    with np.errstate(invalid="ignore"):
        whole = numbers.astype(np.int32)
    return whole, whole != numbers


def _layout(path: Path, kinds: Mapping[str, type], header: bool) -> tuple[int, str, list[int]]:
    """The number of lines before the rows, their separator, and each column's place."""

    def names(row: Header) -> list[str]:
        return [cell.upper() for cell in row.cells]

    def fits(row: Header) -> bool:
        return set(kinds) <= set(names(row)) if header else _is_first_row(names(row), kinds)

    with path.open(encoding="utf-8-sig", errors="replace") as file:
        found = find_header(iter(lambda: file.readline(2**16), ""), _SEPARATORS, fits)
    if found is None:
        wanted = "header" if header else "row"
        raise InputError(f"{path}: found no {wanted} with the columns {', '.join(kinds)}")
    if header:
        return found.line, found.separator, [names(found).index(name) for name in kinds]
    return found.line - 1, found.separator, [place for place, cell in enumerate(found.cells) if cell]


def _is_first_row(cells: list[str], kinds: Mapping[str, type]) -> bool:
    """Whether these cells, in upper case, are values and not a title."""
    filled = list(filter(None, cells))
    if len(filled) != len(kinds):
        return False
    # One that starts with a number or a picture's name is a row, even if the rest of it is faulty.
    if re.fullmatch(r"[0-9]+|\S+\.(JPE?G|PNG)", filled[0]):
        return True
    numbers = [cell for cell, kind in zip(filled, kinds.values(), strict=True) if kind is not str]
    return all(re.fullmatch(r"[-+0-9.,E]+", cell) for cell in numbers)
