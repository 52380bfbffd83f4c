"""Other tools' score files: tables with a header, bare columns, and arrays."""

import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import filterfalse, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, some_of
from ..lists import SEPARATORS, SPACES, Header, field_rows, find_header, read_text, shown, table_rows
from ..names import composed
from .score_arrays import SUFFIXES, read_arrays
from .score_columns import NUMBER, bare_roles, label_of, roles_of
from .tidy_columns import first_separator, tidy_columns

_FILE = re.compile(r"\w(_|\w/)[0-9]+(\.\w+)? ")
"""A file's name. A first line that holds one is a faulty trial, and not a title."""
_PATH = re.compile(r".*(/.*|\.[a-zA-Z]\w{2,3})")
_FORMS = "a score; a label and a score; two names, a score and perhaps a label; or bob's four or five columns"
_OTHER_FILES = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), "Python objects, which can run code when they are read"),
    **dict.fromkeys((".pt", ".pth"), "PyTorch's objects"),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a spreadsheet"),
    **dict.fromkeys((".h5", ".hdf5"), "HDF5"),
    **dict.fromkeys((".json", ".jsonl"), "JSON"),
    **dict.fromkeys((".zip", ".gz", ".tar"), "an archive"),
    ".parquet": "Parquet",
}
_PLAIN_NUMBERS = re.compile("[-+.0-9eEnNa]*")
"""Of these characters, `float` takes just what `NUMBER` does."""
Row = tuple[int, list[str]]
Cells = tuple[Sequence[int], Sequence[Sequence[str]], list[str]]
"""Each trial's line, the columns, and the lines that were not read."""


@dataclass(frozen=True)
class ScoreList:
    path: Path
    scores: NDArray[np.floating]
    labels: NDArray[np.bool_] | None = None
    names: tuple[Sequence[str], Sequence[str]] | None = None
    """The probes and the references."""
    people: tuple[Sequence[str], Sequence[str]] | None = None
    """Their people."""
    folds: NDArray[np.int64] | None = None
    lines: Sequence[int] = ()
    """Of each trial, in a text file."""
    reordered: bool = False
    """Whether a column of row numbers shows that the rows have been moved."""
    notes: Sequence[str] = ()
    """What was not read."""


def read_scores(path: Path) -> ScoreList:
    if kind := _OTHER_FILES.get(path.suffix.lower()):
        raise InputError(f"{path}: it holds {kind}. Save the scores as CSV, with the header label,score")
    if path.suffix.lower() in SUFFIXES:
        scores, labels, folds, unread = read_arrays(path)
        found = ScoreList(path, scores, labels, folds=folds, notes=_unread(path, "Arrays", unread))
    else:
        found = _table(path) or _bare_columns(path)
    if np.isnan(found.scores).all():
        raise InputError(f"{path}: it holds no scores. Each line needs {_FORMS}")
    if count := np.count_nonzero(np.isinf(found.scores)):
        raise InputError(f"{path}: {count:,} of its scores are infinite. Write nan for a trial with no score")
    return found


def _unread(path: Path, what: str, names: Sequence[str]) -> list[str]:
    return [f"{what} of {path.name} that were not read ({len(names):,}): {some_of(names)}."] if names else []


def _table(path: Path) -> ScoreList | None:
    """The file by its header, if it has one that names a column of scores."""
    text = read_text(path)
    if (found := _score_header(text)) is None:
        return None
    start, header = found.line, _column_names(found)
    roles = roles_of(header, f"{path}, line {start}")
    lines, cells, skipped = _tidy_table(path, text, found) or _untidy_table(path, text, found)
    if not text.isascii() or "'" in text:
        # `export-scores` puts an apostrophe before a name that a spreadsheet would take for a formula.
        cells = [list(map(cache(lambda cell: composed(cell).removeprefix("'")), column)) for column in cells]
    unread = [at for at in range(len(header)) if at not in roles.values()]
    listed = _listed(path, lines, cells, roles)
    for at in unread:
        # Without names, rows are matched to trials by their order, which would ignore this column.
        if listed.names is None and lines and _PATH.fullmatch(cells[at][0]):
            raise InputError(
                f"{path}, line {start}: the column {header[at]} holds names. Call the two columns of "
                "names probe and reference"
            )
    if header[0] in ("", "Unnamed: 0", "index") and all(map(str.isdecimal, cells[0])):
        # pandas counts from 0 again in each of several tables that it joins.
        steps = pairwise(map(int, cells[0]))
        listed = replace(listed, reordered=any(0 != after != before + 1 for before, after in steps))
    columns = [header[at] or f"column {at + 1}" for at in unread]
    return replace(listed, notes=[*_unread(path, "Lines", skipped), *_unread(path, "Columns", columns)])


def _tidy_table(path: Path, text: str, found: Header) -> Cells | None:
    header = _column_names(found)
    *head, body = text.split("\n", found.line)
    columns = None if '"' in text else tidy_columns(body, found.separator, len(header))
    if columns is None or header[-1] in columns[-1]:
        return None
    titles = [f"line {line}" for line, _ in table_rows(path, head[:-1], found.separator)]
    return range(found.line + 1, found.line + 1 + len(columns[0])), columns, titles


def _untidy_table(path: Path, text: str, found: Header) -> Cells:
    start, separator, header = found.line, found.separator, _column_names(found)
    skipped, lines, rows = [], [], []
    has_quotes = '"' in text
    for line, cells in table_rows(path, io.StringIO(text), separator):
        if line < start or (line > start and cells == header):
            skipped.append(f"line {line}")
        elif line > start:
            if has_quotes and any("\n" in cell for cell in cells):
                raise InputError(f"{path}, line {line}: a quotation mark is left open")
            if len(cells) > len(header):
                raise InputError(f"{path}, line {line}: has more cells than the header: {shown(cells)}")
            if len(cells) < len(header) and separator == SPACES:
                raise InputError(f"{path}, line {line}: has fewer cells than the header: {shown(cells)}")
            lines.append(line)
            rows.append(cells + [""] * (len(header) - len(cells)))
    return lines, [[row[at] for row in rows] for at in range(len(header))], skipped


def _score_header(text: str) -> Header | None:
    """One separator at a time, so that a title such as `probe score` does not hide a header with commas."""
    for separator in SEPARATORS + SPACES:
        if header := find_header(io.StringIO(text[:100_000]), separator, _names_scores, wrapped=True):
            return header
    return None


def _column_names(header: Header) -> list[str]:
    if header.separator == SPACES and header.cells[0] == "#":  # As np.savetxt writes a header.
        return header.cells[1:]
    return header.cells


def _names_scores(row: Header) -> bool:
    names = _column_names(row)
    roles = roles_of(names)
    if "score" not in roles or not row.below:
        return False
    if row.separator == SPACES and len(roles) < len(names):  # Spaces also separate the words of a title.
        return False
    if len(roles) > 1:
        return True
    # The word `score` alone may be a title, unless a number stands under it.
    return roles["score"] < len(row.below) <= len(names) and bool(NUMBER.fullmatch(row.below[roles["score"]]))


def _bare_columns(path: Path) -> ScoreList:
    lines, columns, skipped = _tidy_bare_columns(path) or _untidy_bare_columns(path)
    if not lines:
        return ScoreList(path, np.empty(0))
    roles = bare_roles(columns, path, lines)
    notes = _unread(path, "Lines", skipped)
    # A single column must be as long as a pair list, which settles the doubt.
    if [column[0] for column in columns] == ["0"]:
        notes.append(f"The 0 in line {lines[0]} of {path.name} is read as a score, and not as a header.")
    return replace(_listed(path, lines, columns, roles), notes=notes)


def _tidy_bare_columns(path: Path) -> Cells | None:
    text = read_text(path)
    line = text.partition("\n")[0]
    first = line.split(separator := first_separator(line))
    if len(first) > 5 or "#" in text or (len(first) > 1 and all(map(str.isdecimal, first))):
        return None
    columns = tidy_columns(text, separator, len(first))
    if columns is None:
        return None
    for column in columns if len(columns) == 2 else columns[-1:]:
        if _plain_numbers(column) is None and not all(_ends_in_a_value([cell]) for cell in set(column)):
            return None
    return range(1, 1 + len(columns[0])), columns, []


def _untidy_bare_columns(path: Path) -> Cells:
    rows: list[Row] = []
    skipped = []
    every = list(field_rows(path, pairs=False))
    widths = Counter(len(row) for _, row in every if _ends_in_a_value(row) and row[0] != "#")
    width = max(widths, key=widths.__getitem__, default=0)
    _refuse_numbered_header(path, every, width)
    for line, row in every:
        is_comment = row[0].startswith("#")
        fits = len(row) == width <= 5 and _ends_in_a_value(row) and row[0] != "#"
        if fits and (width != 2 or _ends_in_a_value(row[:1])):
            rows.append((line, row))
        elif is_comment or not (rows or NUMBER.fullmatch(row[0]) or _FILE.search(" ".join(row))):
            skipped.append(f"line {line}")
        else:
            raise InputError(f"{path}, line {line}: expected {_FORMS}, as in every line; found {shown(row)}")
    columns = zip(*(row for _, row in rows), strict=True)
    return [line for line, _ in rows], list(map(list, columns)), skipped


def _refuse_numbered_header(path: Path, rows: Sequence[Row], width: int) -> None:
    """pandas names columns 0, 1, 2 and so on, and such a header looks like a trial."""
    valued = [(line, row) for line, row in rows if _ends_in_a_value(row) and not row[0].startswith("#")]
    whole = [(line, row) for line, row in valued if all(map(str.isdecimal, row))]
    if width < 2 or not whole:
        return
    line, row = whole[0]
    is_first = not any(above < line and len(cells) == width for above, cells in valued)
    counts = set(row) == {str(at) for at in range(len(row))}
    # If some columns were dropped, the row stands out only as the one without a fraction or a name.
    stands_out = len(set(row)) == len(row) and all(cells == row for _, cells in whole)
    if is_first and (counts or stands_out):
        raise InputError(
            f"{path}, line {line}: {shown(row)} can be read in several ways: as a trial, or as a header "
            "that numbers the columns, as pandas writes it. If it is a header, replace it by the columns' "
            "names. If it is a trial, add those names above it. Choose them from probe, reference, score, "
            "label and fold"
        )


def _ends_in_a_value(cells: Sequence[str]) -> bool:
    return bool(NUMBER.fullmatch(cells[-1])) or label_of(cells[-1]) is not None


def _plain_numbers(cells: Sequence[str]) -> NDArray[np.float64] | None:
    if _PLAIN_NUMBERS.fullmatch("".join(cells)):
        with suppress(ValueError):
            return np.fromiter(map(float, cells), np.float64, len(cells))
    return None


def _listed(
    path: Path, lines: Sequence[int], columns: Sequence[Sequence[str]], roles: Mapping[str, int]
) -> ScoreList:
    def column(role: str) -> Sequence[str]:
        return columns[roles[role]]

    def refuse(role: str, faulty: ArrayLike, wanted: str) -> None:
        if len(rows := np.flatnonzero(faulty)):
            row = shown([cells[rows[0]] for cells in columns])
            raise InputError(f"{path}, line {lines[rows[0]]}: its {role} must be {wanted}; found {row}")

    def numbers(role: str) -> NDArray[np.float64]:
        if (plain := _plain_numbers(column(role))) is not None:
            return plain
        cells = [cell or "nan" for cell in column(role)]
        if faulty := set(filterfalse(NUMBER.fullmatch, set(cells))):
            refuse(role, [cell in faulty for cell in cells], "a number")
        return np.array([float(cell.replace(",", ".")) for cell in cells])

    scores, labels, names, people, folds = numbers("score"), None, None, None, None
    if {"probe_person", "reference_person"} & roles.keys():
        first, second = (
            column(role) if role in roles else [""] * len(lines)
            for role in ("probe_person", "reference_person")
        )
        people = first, second
        if all(first) and all(second):
            labels = np.array([one == other for one, other in zip(first, second, strict=True)], bool)
    if "label" in roles:
        values = np.array(list(map(cache(label_of), column("label"))), float)
        # Beside 1 and 0, a -1 marks something else, such as a trial to ignore.
        impostor = 0 if 0 in values else -1
        refuse("label", (values != 1) & (values != impostor), f"1 or {impostor}")
        labels = values == 1
    if "probe" in roles:
        names = column("probe"), column("reference" if "reference" in roles else "reference_person")
        if not all(map(all, names)):
            refuse("two names", [not all(pair) for pair in zip(*names, strict=True)], "given")
    if "fold" in roles:
        counted = numbers("fold")
        refuse("fold", (counted < 0) | (counted >= 2**31) | (counted != np.floor(counted)), "a whole number")
        folds = counted.astype(np.int64)
    return ScoreList(path, scores, labels, names, people, folds, lines)
