"""Reading the text lists that come with data sets, and the tables that users write.

A table has one separator and fixed columns: `find_header` finds where it starts, and `table_rows` parses it.
`word_rows` and `field_rows` are for published lists whose rows differ in length, such as LFW's pairs.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from .errors import InputError, reading
from .names import composed

MAX_LIST_BYTES = 256 * 2**20
SEPARATORS = ",;\t|"
SPACES = " "
"""As a separator, it stands for any run of spaces and tabs."""
_MAX_TITLE_LINES = 50
_PADDING = f" {SEPARATORS}"
_OPEN_QUOTE = "a cell runs over several lines; is a quotation mark left open?"
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_FIELD = re.compile(r'[^\s,;|"]+')
_QUOTED = re.compile(r'(?<![^\s,;|])"((?:[^"\n]|"")*+)"(?![^\s,;|])')
_NUMBERED = re.compile(r'([^\s,;|"]{1,200}[\s,;]{1,9}){1,3}[0-9]+')
_SPACED = re.compile(r"(?:(-?[01]) +)?(.{1,400}?\.[a-zA-Z]\w{2,3}) +(.{1,400}?\.[a-zA-Z]\w{2,3})(?: +(\S+))?")


@dataclass(frozen=True)
class Header:
    """The row where a table starts. In a table without column names, that is its first row of values."""

    line: int
    separator: str
    cells: list[str]
    """Without the empty ones at the end."""
    width: int
    """The number of cells, with the empty ones."""
    below: list[str]
    """The cells of the next row."""


def find_header(
    lines: Iterable[str], separators: str, fits: Callable[[Header], bool], wrapped: bool = False
) -> Header | None:
    """The first row that `fits` when it is split at one of the separators. The rows above it are a title.

    With `wrapped`, a quoted cell of the header may hold a line break.
    """
    filled = ((line, text) for line, text in enumerate(lines, 1) if text.strip(f"{_PADDING}\r\n"))
    head = dict(islice(filled, _MAX_TITLE_LINES))
    texts = [text[: csv.field_size_limit()] for text in head.values()]
    for position, line in enumerate(head):
        for separator in separators:
            rows: Iterator[list[str]] = _parser(texts[position:] if wrapped else [texts[position]], separator)
            try:
                row, below = next(rows, []), next(rows, [])
            except csv.Error:
                continue
            header = Header(line, separator, _trimmed(row), len(row), _trimmed(below))
            if header.cells and fits(header):
                return header
    return None


def table_rows(
    path: Path, lines: Iterable[str], separator: str, start: int = 1, exact: Collection[int] = ()
) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row from line `start` on, without empty rows or empty last cells.

    Spaces around a cell are dropped, unless it is quoted and in one of the `exact` columns.
    """
    last_text, at_end = "", False

    def remembered() -> Iterator[str]:
        nonlocal last_text, at_end
        for text in islice(lines, start - 1, None):
            last_text = text
            yield text
        at_end = True

    parser, line = _parser(remembered(), separator), start
    try:
        for row in parser:
            next_line = start + parser.line_num
            if at_end and next_line > line + 1:  # The parser looked for a closing mark in all the other rows.
                raise InputError(f"{path}, line {line}: {_OPEN_QUOTE}")
            if cells := _trimmed(row):
                for i in exact:
                    if i < len(cells) and cells[i] not in ("", row[i]) and _quoted(row[i]) in last_text:
                        cells[i] = row[i]
                yield line, cells
            line = next_line
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: not valid CSV: {error}") from None


def _parser(lines: Iterable[str], separator: str) -> Any:
    if separator == SPACES:
        lines = (text.replace("\t", " ") for text in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_LIST_BYTES:
        raise InputError(f"{path}: a list may have {MAX_LIST_BYTES >> 20} MB at most")


def read_text(path: Path) -> str:
    with reading(path):
        _check_size(path)
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None


def word_rows(path: Path) -> list[tuple[int, list[str]]]:
    """The line number and fields of each row of a list whose fields hold no spaces or separators."""
    rows = enumerate(map(_FIELD.findall, read_text(path).split("\n")), 1)
    return [(line, fields) for line, fields in rows if fields]


def field_rows(path: Path, pairs: bool = True) -> Iterator[tuple[int, list[str]]]:
    """As `word_rows`, for a list whose fields are paths, which may hold commas and, in `pairs`, spaces."""
    text = read_text(path)
    head = [_QUOTED.sub("x", line) for line in text[:100_000].split("\n") if _FIELD.search(line)]
    separator = next(
        (s for s in "\t;|," if 2 * sum(s in line.strip(f"{s} ") for line in head) > len(head)), " "
    )
    for number, line in enumerate(io.StringIO(text), 1):
        line = line.strip()
        fields = _fields(path, number, line, separator)
        spaced = pairs and separator == " " and len(fields) > 3 and '"' not in line
        if spaced and (parts := _SPACED.fullmatch(line)):
            fields = list(filter(None, parts.groups()))
        elif pairs and len(fields) < 3 and _NUMBERED.fullmatch(line):
            # A row of names and numbers that was typed in by hand, with another separator.
            fields = _FIELD.findall(line)
        if fields:
            yield number, fields


def _fields(path: Path, number: int, line: str, separator: str) -> list[str]:
    """A line's fields, without empty ones. One in quotation marks is taken as it is, with `""` for `"`."""
    fields = []
    for position, part in enumerate(_QUOTED.split(line) if '"' in line else [line]):
        if position % 2:
            fields.append(part.replace('""', '"'))
            continue
        bare = [cell.strip(_PADDING) for cell in part.split(separator)]
        if '"' in part and any(cell.startswith('"') for cell in bare):
            raise InputError(
                f"{path}, line {number}: a quotation mark is left open. A name cannot hold a line break, "
                "and a quotation mark inside a name must be doubled"
            )
        fields += bare
    return list(filter(None, fields))


def read_mat(path: Path, *names: str) -> dict[str, Any]:
    """These variables of a MATLAB file."""
    from scipy.io import loadmat  # slow to import

    with reading(path):
        _check_size(path)
        data = path.read_bytes()
    try:
        variables = loadmat(io.BytesIO(data), variable_names=names)
        return {name: variables[name] for name in names}
    except Exception as error:  # SciPy fails in many ways on a damaged file
        raise InputError(f"{path}: not a complete MATLAB file with {' and '.join(names)} ({error})") from None


def integer(field: str) -> int | None:
    """The whole number in a field, which a spreadsheet may have saved as `3.0`."""
    match = re.fullmatch(r"([0-9]{1,18})(\.0+)?", field)
    return int(match[1]) if match else None


def shown(fields: Sequence[str]) -> str:
    """A row, short enough for a message."""
    text = " ".join(fields)
    if len(text) > 100:
        text = f"{text[:100]}..."
    return f"`{_CONTROL.sub('?', text)}`"


def csv_rows(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    also: re.Pattern[str] | None = None,
    may_be_empty: Collection[str] = (),
) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and cells of each row of a CSV file, for the named columns that it has.

    The header is the first line with all the required columns, and it settles the separator. Columns whose
    names match `also`, once they are cut down to letters and digits, come under those names.
    """
    text = read_text(path)
    found = _header_with(path, text, required)
    start, header = found.line, _column_names(found)
    names = list(map(bare_name, header))
    wanted = [*required, *optional, *(filter(also.fullmatch, names) if also else ())]
    names = [cell if cell in wanted else name for cell, name in zip(header, names, strict=True)]
    columns = {name: names.index(name) for name in wanted if name in names}
    for name in columns:
        if names.count(name) > 1:
            raise InputError(f"{path}, line {start}: two columns are named {name}")
    for name in optional:
        # Ignoring a column `folds` or `fold_id` would change the result without a word.
        if name not in columns and (near := [cell for cell in header if name in cell]):
            raise InputError(f"{path}, line {start}: is the column {near[0]!r} meant as {name}? Rename it")

    exact = {columns[name] for name in required}
    filled = [name for name in required if name not in may_be_empty]
    for line, cells in _rows_under(path, text, found, exact):
        yield line, _cells(f"{path}, line {line}", cells, len(header), columns, filled)


def csv_columns(path: Path, required: Sequence[str]) -> dict[str, dict[int, str]]:
    """Every column of the table that `csv_rows` reads, with its filled cells by line."""
    text = read_text(path)
    found = _header_with(path, text, required)
    header = _column_names(found)
    names = [name or f"number {position}" for position, name in enumerate(header, 1)]
    columns: dict[str, dict[int, str]] = {name: {} for name in header if name}
    for line, cells in _rows_under(path, text, found):
        for name, cell in zip(names, cells, strict=False):
            if cell:
                columns.setdefault(name, {})[line] = cell
    return columns


def csv_headings(path: Path, required: Sequence[str]) -> dict[str, str]:
    """Each column's name as the file spells it, by the name that `csv_rows` gives it."""
    return {bare_name(cell.casefold()): cell for cell in _header_with(path, read_text(path), required).cells}


def bare_name(column: str) -> str:
    """A column's name, cut down to letters and digits."""
    return re.sub(r"[\W_]", "", column)


def _column_names(header: Header) -> list[str]:
    return [cell.casefold() for cell in header.cells] + [""] * (header.width - len(header.cells))


def _header_with(path: Path, text: str, required: Sequence[str]) -> Header:
    header = find_header(io.StringIO(text), SEPARATORS, lambda row: set(required) <= set(_column_names(row)))
    if header is None:
        raise InputError(f"{path}: found no header row with the columns {' and '.join(required)}")
    return header


def _rows_under(
    path: Path, text: str, header: Header, exact: Collection[int] = ()
) -> Iterator[tuple[int, list[str]]]:
    """The header may come again, where two files were joined. It is then passed over."""
    names = [cell.casefold() for cell in header.cells]
    for line, row in table_rows(path, io.StringIO(text), header.separator, header.line + 1, exact):
        cells = [composed(cell) for cell in row]
        if [cell.strip().casefold() for cell in cells] != names:
            yield line, cells


def _cells(
    where: str, cells: list[str], width: int, columns: dict[str, int], required: Sequence[str]
) -> dict[str, str]:
    if any(cells[width:]):
        raise InputError(f"{where}: has more cells than the header; quote a value that holds the separator")
    named = {name: cells[i] if i < len(cells) else "" for name, i in columns.items()}
    if any("\n" in cell for cell in named.values()):
        raise InputError(f"{where}: {_OPEN_QUOTE}")
    for name, cell in named.items():
        if _CONTROL.search(cell):
            raise InputError(f"{where}: the {name} cell holds a control character: {cell[:100]!r}")
    for name in required:
        if not named[name]:
            raise InputError(f"{where}: the {name} cell is empty")
    return named
