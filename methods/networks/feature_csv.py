"""Features as text: a path and numbers a row, with or without a header."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import InputError
from bench.lists import Header, find_header, table_rows

_SEPARATORS = "\t;|, "
_NUMBER = re.compile(r"[-+]?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?|nan|inf)", re.IGNORECASE)
_PATH = re.compile(r"(image|img)?[\W_]?(file[\W_]?)?(paths?|file(name)?s?|images?|img)|file[\W_]name")
_FORM = "Give a header with `path` and numbered columns, such as path,f0,f1,f2"
_BOX_COLUMNS = 4
"""A series of numbered columns that is no longer than a face box's is no rival to the features."""


@dataclass(frozen=True)
class _Columns:
    path: int | None
    numbers: list[int]
    confidence: int | None = None


def read_csv(path: Path) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """The arrays that an .npz file would hold, and the columns and lines that are not read."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            if (first := find_header(file, _SEPARATORS, _is_mostly_numbers)) is None:
                raise InputError(
                    f"{path}: found no row of `paths` and `features`, with one number in each cell. {_FORM}"
                )
            file.seek(0)
            return _arrays(path, table_rows(path, file, first.separator), first.line)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save the file as UTF-8") from None


def _is_mostly_numbers(row: Header) -> bool:
    numbers = list(filter(_NUMBER.fullmatch, row.cells))
    if 2 * len(numbers) <= max(len(row.cells), 2):
        return False
    return not _are_column_numbers(numbers) and not row.cells[1].startswith("[")


def _are_column_numbers(cells: Sequence[str]) -> bool:
    """pandas counts 0, 1, 2 and so on, with a break where a column was dropped or two tables were joined."""
    if cells[0] not in ("0", "1") or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    steps = [int(after) - int(before) for before, after in pairwise(cells)]
    return 4 * steps.count(1) >= 3 * len(steps)


def _arrays(
    path: Path, rows: Iterator[tuple[int, list[str]]], first_line: int
) -> tuple[dict[str, NDArray[Any]], list[str]]:
    above = []
    for line, first in rows:
        if line >= first_line:
            break
        above.append((line, first))
    else:
        raise InputError(f"{path}, line {first_line}: a quotation mark above it is left open")
    header = above.pop()[1] if above and 2 * len(above[-1][1]) > len(first) else None
    where, width = f"{path}, line {first_line}", max(len(first), len(header or ()))
    if header and len(header) < width:
        raise InputError(f"{where}: it has {width:,} cells, and the header {len(header):,}. {_FORM}")
    columns = _named_columns(where, header, first) if header else _plain_columns(where, first)
    numeric = columns.numbers if columns.confidence is None else [*columns.numbers, columns.confidence]
    paths, vectors = [], []
    for line, cells in chain([(first_line, first)], rows):
        if cells == header:  # Two files were joined.
            continue
        if len(cells) > width or len(cells) <= max(columns.path or 0, *numeric):
            raise InputError(f"{path}, line {line}: it has {len(cells):,} cells, and must have {width:,}")
        vectors.append(_numbers(f"{path}, line {line}", [cells[i] for i in numeric]))
        if columns.path is not None:
            paths.append(cells[columns.path])
    table = np.array(vectors)
    arrays = {"features": np.ascontiguousarray(table[:, : len(columns.numbers)])}
    if columns.path is not None:
        arrays["paths"] = np.array(paths)
    if columns.confidence is not None:
        arrays["confidences"] = table[:, -1]
    _refuse_labels(path, arrays["features"], columns)
    read = {columns.path, *numeric}
    others = [name or f"column {i + 1}" for i, name in enumerate(header or ()) if i not in read]
    return arrays, [*(f"line {line}" for line, _ in above), *others]


def _numbers(where: str, cells: list[str]) -> NDArray[np.float64]:
    try:
        return np.array([cell.replace(",", ".") for cell in cells], np.float64)
    except ValueError:
        cell = next(cell for cell in cells if not _NUMBER.fullmatch(cell))
        raise InputError(f"{where}: expected a number, found {cell[:60]!r}") from None


def _text_columns(cells: Sequence[str]) -> list[int]:
    return [i for i, cell in enumerate(cells) if cell and not _NUMBER.fullmatch(cell)]


def _plain_columns(where: str, first: Sequence[str]) -> _Columns:
    if len(texts := _text_columns(first)) > 1:
        raise InputError(
            f"{where}: {len(texts):,} of its cells are not numbers, and only the path may be text. {_FORM}"
        )
    filled = [i for i, cell in enumerate(first) if cell]
    return _Columns(texts[0] if texts else None, [i for i in range(filled[0], len(first)) if i not in texts])


def _named_columns(where: str, header: Sequence[str], first: Sequence[str]) -> _Columns:
    """The features are the one series of columns whose names differ only in a number."""
    names = [name.casefold() for name in header]
    texts = _text_columns(first)
    paths = [i for i, name in enumerate(names) if _PATH.fullmatch(name)] or texts
    families = defaultdict(list)
    for i, name in enumerate(names):
        if i not in paths:
            families[re.sub("[0-9]+", "0", name)].append(i)
    numbers, *others = sorted(families.values(), key=len, reverse=True) or [[]]
    if len(paths) > 1 or len(numbers) < 2 or any(len(other) == len(numbers) for other in others):
        unclear = "column holds the paths" if len(paths) > 1 else "columns hold the features"
        raise InputError(f"{where}: the header does not tell which {unclear}. {_FORM}")
    if others and len(others[0]) > _BOX_COLUMNS:
        both = " and ".join(f"{header[series[0]]} to {header[series[-1]]}" for series in (numbers, others[0]))
        raise InputError(f"{where}: each of {both} could be the features. Keep one series of columns")
    if not _is_one_series([names[i] for i in numbers]):
        raise InputError(
            f"{where}: the columns {header[numbers[0]]} to {header[numbers[-1]]} are numbered as several "
            "series, and each could be the features. Keep one, or number them all as one"
        )
    confidence = next((i for i, name in enumerate(names) if name in ("confidence", "confidences")), None)
    return _Columns(paths[0] if paths else None, numbers, confidence)


def _is_one_series(names: Sequence[str]) -> bool:
    """Not if a name comes twice, or if two numbers vary, as in `r50_0` and `r100_1`."""
    numbers = zip(*(re.findall("[0-9]+", name) for name in names), strict=True)
    return len(set(names)) == len(names) and sum(len(set(place)) > 1 for place in numbers) == 1


def _refuse_labels(path: Path, table: NDArray[np.float64], columns: _Columns) -> None:
    """Unless it has a name of its own, a column of labels or row numbers would pass for a feature."""
    whole = (table == table.round()).all(axis=0)
    if not whole.all() and (labels := np.flatnonzero(whole & (np.ptp(table, axis=0) > 0))).size:
        raise InputError(
            f"{path}: column {columns.numbers[labels[0]] + 1} holds whole numbers, unlike the features. "
            "If they are labels or row numbers, remove it, or call it `label` in a header such as "
            "path,label,f0,f1,f2. If they are features, save the file as .npz"
        )
