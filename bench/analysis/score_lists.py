"""Other tools' score files: tables with a header, bare columns, and arrays."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, some_of
from ..lists import field_rows, read_text, shown
from ..names import composed
from .score_arrays import SUFFIXES, read_arrays
from .score_columns import NUMBER, bare_roles, label_of, roles_of

_FILE = re.compile(r"\w(_|\w/)[0-9]+(\.\w+)? ")
"""A faulty first line must not pass for a title."""
_PATH = re.compile(r".*(/.*|\.[a-zA-Z]\w{2,3})")
_FORMS = "a score; a label and a score; two names, a score and perhaps a label; or bob's four or five columns"
_MAX_TITLE_LINES = 50
_OTHER_FILES = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), "Python objects, which can run code when they are read"),
    **dict.fromkeys((".pt", ".pth"), "PyTorch's objects"),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a spreadsheet"),
    **dict.fromkeys((".h5", ".hdf5"), "HDF5"),
    **dict.fromkeys((".json", ".jsonl"), "JSON"),
    **dict.fromkeys((".zip", ".gz", ".tar"), "an archive"),
    ".parquet": "Parquet",
}
Row = tuple[int, list[str]]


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
    if (found := _find_header(text)) is None:
        return None
    start, separator, header = found
    roles = roles_of(header, f"{path}, line {start}")
    skipped, rows = [], []
    try:
        for line, cells in _split(text, separator):
            if line < start or (line > start and cells == header):
                skipped.append(f"line {line}")
            elif line > start:
                if any("\n" in cell for cell in cells):
                    raise InputError(f"{path}, line {line}: a quotation mark above it is left open")
                if len(cells) > len(header):
                    raise InputError(f"{path}, line {line}: has more cells than the header: {shown(cells)}")
                if len(cells) < len(header) and separator == " ":
                    raise InputError(f"{path}, line {line}: has fewer cells than the header: {shown(cells)}")
                # Our own files guard a name that a spreadsheet would run with an apostrophe.
                cells = [composed(cell).removeprefix("'") for cell in cells]
                rows.append((line, cells + [""] * (len(header) - len(cells))))
    except csv.Error as error:
        raise InputError(f"{path}: not valid CSV: {error}") from None
    unread = [at for at in range(len(header)) if at not in roles.values()]
    listed = _listed(path, rows, roles)
    for at in unread:
        # Matching such rows by their order would pass over what they say.
        if listed.names is None and rows and _PATH.fullmatch(rows[0][1][at]):
            raise InputError(
                f"{path}, line {start}: the column {header[at]} holds names. Call the two columns of "
                "names probe and reference"
            )
    if header[0] in ("", "Unnamed: 0", "index") and all(row[0].isdecimal() for _, row in rows):
        # pandas counts from 0 again in each of several tables that it joins.
        steps = pairwise(int(row[0]) for _, row in rows)
        listed = replace(listed, reordered=any(0 != after != before + 1 for before, after in steps))
    columns = [header[at] or f"column {at + 1}" for at in unread]
    return replace(listed, notes=[*_unread(path, "Lines", skipped), *_unread(path, "Columns", columns)])


def _split(text: str, separator: str) -> Iterator[Row]:
    """The rows that hold anything, without the empty cells at their ends."""
    if separator == " ":
        text = text.replace("\t", " ")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _find_header(text: str) -> tuple[int, str, list[str]] | None:
    """The line, separator and cells of the row that names the scores."""
    for separator in ",;\t| ":
        for (line, cells), (_, below) in pairwise(
            islice(_split(text[:100_000], separator), _MAX_TITLE_LINES)
        ):
            if cells[0] == "#" and separator == " ":  # As np.savetxt writes a header.
                cells = cells[1:]
            roles = roles_of(cells)
            # Spaces also separate the words of a title.
            if "score" not in roles or (separator == " " and len(roles) < len(cells)):
                continue
            # One such word may be a title, unless numbers stand under it.
            under = below[roles["score"]] if roles["score"] < len(below) <= len(cells) else ""
            if len(roles) > 1 or NUMBER.fullmatch(under):
                return line, separator, cells
    return None


def _bare_columns(path: Path) -> ScoreList:
    rows: list[Row] = []
    skipped = []
    every = list(field_rows(path, pairs=False))
    widths = Counter(len(row) for _, row in every if _ends_in_a_value(row) and row[0] != "#")
    width = max(widths, key=widths.__getitem__, default=0)
    for line, row in every:
        is_comment = row[0].startswith("#")
        fits = len(row) == width <= 5 and _ends_in_a_value(row) and row[0] != "#"
        if fits and (width != 2 or _ends_in_a_value(row[:1])):
            rows.append((line, row))
        elif is_comment or not (rows or NUMBER.fullmatch(row[0]) or _FILE.search(" ".join(row))):
            skipped.append(f"line {line}")
        else:
            raise InputError(f"{path}, line {line}: expected {_FORMS}, as in every line; found {shown(row)}")
    if not rows:
        return ScoreList(path, np.empty(0))
    roles = bare_roles(list(zip(*(row for _, row in rows), strict=True)), path, [line for line, _ in rows])
    return replace(_listed(path, rows, roles), notes=_unread(path, "Lines", skipped))


def _ends_in_a_value(cells: Sequence[str]) -> bool:
    return bool(NUMBER.fullmatch(cells[-1])) or label_of(cells[-1]) is not None


def _listed(path: Path, rows: Sequence[Row], roles: Mapping[str, int]) -> ScoreList:
    def column(role: str) -> list[str]:
        return [row[roles[role]] for _, row in rows]

    def refuse(role: str, faulty: Sequence[bool], wanted: str) -> None:
        if any(faulty):
            line, row = rows[faulty.index(True)]
            raise InputError(f"{path}, line {line}: its {role} must be {wanted}; found {shown(row)}")

    def numbers(role: str) -> NDArray[np.float64]:
        cells = [cell or "nan" for cell in column(role)]
        refuse(role, [not NUMBER.fullmatch(cell) for cell in cells], "a number")
        return np.array([float(cell.replace(",", ".")) for cell in cells])

    scores, labels, names, people, folds = numbers("score"), None, None, None, None
    if {"probe_person", "reference_person"} & roles.keys():
        first, second = (
            column(role) if role in roles else [""] * len(rows)
            for role in ("probe_person", "reference_person")
        )
        people = first, second
        if all(first) and all(second):
            labels = np.array([one == other for one, other in zip(first, second, strict=True)], bool)
    if "label" in roles:
        values = [label_of(cell) for cell in column("label")]
        # Beside 1 and 0, a -1 marks something else, such as a trial to ignore.
        impostor = 0 if 0 in values else -1
        refuse("label", [value not in (1, impostor) for value in values], f"1 or {impostor}")
        labels = np.array(values) == 1
    if "probe" in roles:
        names = column("probe"), column("reference" if "reference" in roles else "reference_person")
        refuse("two names", [not all(pair) for pair in zip(*names, strict=True)], "given")
    if "fold" in roles:
        counted = numbers("fold").tolist()
        refuse("fold", [not (0 <= fold < 2**31 and fold.is_integer()) for fold in counted], "a whole number")
        folds = np.array(counted, np.int64)
    return ScoreList(path, scores, labels, names, people, folds, [line for line, _ in rows])
