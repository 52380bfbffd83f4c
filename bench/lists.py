"""Reading the text lists that come with data sets, and the CSV files that users write."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from .errors import InputError, reading
from .names import composed

MAX_LIST_BYTES = 256 * 2**20
_MAX_TITLE_LINES = 50
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_FIELD = re.compile(r'[^\s,;|"]+')
_QUOTED = re.compile(r'(?<![^\s,;|])"((?:[^"\n]|"")*+)"(?![^\s,;|])')
_NUMBERED = re.compile(r'([^\s,;|"]{1,200}[\s,;]{1,9}){1,3}[0-9]+')
_SPACED = re.compile(r"(?:(-?[01]) +)?(.{1,400}?\.[a-zA-Z]\w{2,3}) +(.{1,400}?\.[a-zA-Z]\w{2,3})(?: +(\S+))?")


def read_text(path: Path) -> str:
    with reading(path):
        if path.stat().st_size > MAX_LIST_BYTES:
            raise InputError(f"{path}: a list may have {MAX_LIST_BYTES >> 20} MB at most")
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
        fields = _fields(path, number, line, separator, " \t,;|")
        spaced = pairs and separator == " " and len(fields) > 3 and '"' not in line
        if spaced and (parts := _SPACED.fullmatch(line)):
            fields = list(filter(None, parts.groups()))
        elif (
            pairs and len(fields) < 3 and _NUMBERED.fullmatch(line)
        ):  # Such a row may have been typed in by hand.
            fields = _FIELD.findall(line)
        if fields:
            yield number, fields


def _fields(path: Path, number: int, line: str, separators: str, padding: str | None) -> list[str]:
    """A line's fields, without empty ones. One in quotation marks is taken as it is, with `""` for `"`."""
    fields = []
    for position, part in enumerate(_QUOTED.split(line) if '"' in line else [line]):
        if position % 2:
            fields.append(part.replace('""', '"'))
            continue
        cells = part.split(separators) if len(separators) == 1 else re.split(f"[{separators}]", part)
        bare = [cell.strip(padding) for cell in cells]
        if '"' in part and any(cell.startswith('"') for cell in bare):
            raise InputError(
                f"{path}, line {number}: a quotation mark is left open. A name cannot hold a line break, and "
                "a quotation mark in it is written twice"
            )
        fields += bare
    return list(filter(None, fields))


def read_mat(path: Path, *names: str) -> dict[str, Any]:
    """These variables of a MATLAB file."""
    from scipy.io import loadmat  # slow to import

    with reading(path):
        if path.stat().st_size > MAX_LIST_BYTES:
            raise InputError(f"{path}: a list may have {MAX_LIST_BYTES >> 20} MB at most")
        data = path.read_bytes()
    try:
        variables = loadmat(io.BytesIO(data), variable_names=names)
        return {name: variables[name] for name in names}
    except Exception as error:  # SciPy fails in many ways on a damaged file
        raise InputError(f"{path}: not a whole MATLAB file with {' and '.join(names)} ({error})") from None


def integer(field: str) -> int | None:
    """The whole number in a field, which a spreadsheet may have saved as `3.0`."""
    match = re.fullmatch(r"([0-9]{1,18})(\.0+)?", field)
    return int(match[1]) if match else None


def shown(fields: Sequence[str]) -> str:
    """A row, short enough for a message."""
    text = " ".join(fields)
    return f"`{_CONTROL.sub('?', text[:100])}{'...' * (len(text) > 100)}`"


def csv_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), also: re.Pattern[str] | None = None
) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and cells of each row of a CSV file, for the named columns that it has.

    The header is the first line with all the required columns, and it settles the separator. Columns whose
    names match `also`, once they are cut down to letters and digits, come under those names.
    """
    lines = io.StringIO(read_text(path))
    start, separator, header = _find_header(path, lines, required)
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
    for line, cells in _records(path, lines, start, separator, header, exact):
        yield line, _cells(f"{path}, line {line}", cells, len(header), columns, required)


def csv_columns(path: Path, required: Sequence[str]) -> dict[str, dict[int, str]]:
    """Every column of the table that `csv_rows` reads, with its filled cells by line."""
    lines = io.StringIO(read_text(path))
    start, separator, header = _find_header(path, lines, required)
    names = [name or f"number {position}" for position, name in enumerate(header, 1)]
    columns: dict[str, dict[int, str]] = {name: {} for name in header if name}
    for line, cells in _records(path, lines, start, separator, header):
        for name, cell in zip(names, cells, strict=False):
            if cell:
                columns.setdefault(name, {})[line] = cell
    return columns


def bare_name(column: str) -> str:
    """A column's name, cut down to letters and digits."""
    return re.sub(r"[\W_]", "", column)


def _records(
    path: Path, lines: io.StringIO, start: int, separator: str, header: list[str], exact: Collection[int] = ()
) -> Iterator[tuple[int, list[str]]]:
    """The rows under the header. In the `exact` columns, a quoted cell keeps the spaces at its ends."""
    text = ""

    def remembered() -> Iterator[str]:
        nonlocal text
        for text in lines:  # noqa: UP028
            yield text

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True)
    line = start + 1
    try:
        for row in reader:
            cells = [composed(cell.strip()) for cell in row]
            if any(cells) and [cell.casefold() for cell in cells] != header:
                for i in exact if '"' in text else ():
                    if i < len(row) and cells[i] and '"{}"'.format(row[i].replace('"', '""')) in text:
                        cells[i] = composed(row[i])
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: not valid CSV: {error}") from None


def _find_header(path: Path, lines: io.StringIO, required: Sequence[str]) -> tuple[int, str, list[str]]:
    for line in range(1, _MAX_TITLE_LINES + 1):
        text = lines.readline()[: csv.field_size_limit()]
        for separator in ",;\t|":
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            header = [cell.strip().casefold() for cell in cells]
            if set(required) <= set(header):
                return line, separator, header
    raise InputError(f"{path}: found no header row with the columns {' and '.join(required)}")


def _cells(
    where: str, cells: list[str], width: int, columns: dict[str, int], required: Sequence[str]
) -> dict[str, str]:
    if any(cells[width:]):
        raise InputError(f"{where}: has more cells than the header; quote a value that holds the separator")
    named = {name: cells[i] if i < len(cells) else "" for name, i in columns.items()}
    if any("\n" in cell for cell in named.values()):
        raise InputError(f"{where}: a cell runs over several lines; is a quotation mark left open?")
    for name, cell in named.items():
        if _CONTROL.search(cell):
            raise InputError(f"{where}: the {name} cell holds a control character: {cell[:100]!r}")
    for name in required:
        if not named[name]:
            raise InputError(f"{where}: the {name} cell is empty")
    return named
