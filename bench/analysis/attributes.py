"""What is known of each sample, beyond its label. No method sees any of it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..contracts.clip import originals
from ..contracts.dataset import Dataset
from ..errors import InputError, some_of
from ..lists import bare_name, csv_columns, csv_rows
from ..names import composed, plain_name
from ..parallel import map_threads
from ..progress import progress
from ..resolver import Resolver
from .run_data import RunData

Attributes = dict[str, dict[str, str | float]]
"""By attribute, each sample's value."""
_KEYS = ("id", "path", "person")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?(?!0)\d{1,3}(,\d{3})+(\.\d*)?")
_THOUSANDS_BY_POINTS = re.compile(r"[+-]?(?!0)\d{1,3}(\.\d{3})+")
_MOST_COLUMNS = 200


class AttributeRows(NamedTuple):
    key: str
    """The column that says what a row is about."""
    names: dict[int, str]
    """Its cells, by line."""
    columns: dict[str, dict[int, str | float]]
    """The other columns' values, by line. An empty cell has none."""
    notes: list[str]


def read_attributes(
    path: Path, people: Mapping[str, str], dataset: Dataset | None = None
) -> tuple[Attributes, list[str]]:
    """The tested samples' attributes, and notes on all of the file that is not used as it stands.

    `people` has each tested sample's person. Without the data set, only their ids are known.
    """
    key, names, columns, notes = attribute_rows(path)
    places = {name: f"{path}, line {line}" for line, name in reversed(names.items())}
    places = {name: places[name] for name in names.values()}
    meant = (_by_person if key == "person" else _by_path)(places, people, dataset)
    tested = {name: [sample for sample in samples if sample in people] for name, samples in meant.items()}
    found: Attributes = {column: {} for column in columns}
    for column, values in columns.items():
        lines: dict[str, int] = {}
        for line, value in values.items():
            for sample in tested[names[line]]:
                first = lines.setdefault(sample, line)
                if found[column].setdefault(sample, value) != value:
                    raise InputError(
                        f"{path}, line {line}: {names[line]} has a different {column} in line {first}"
                    )
    if not any(found.values()):
        example = next(iter(people.values() if key == "person" else people))
        raise InputError(
            f"{path}: none of its rows gives a value for a sample that the run tested. Its {key} column "
            f"needs names like {example}"
        )
    noun = "person" if key == "person" else "sample"
    nothing = f"no {noun} of the data set" if dataset is not None else f"no tested {noun}"
    for what, rows in (
        (nothing, [name for name in names.values() if not meant[name]]),
        (
            f"a {noun} that the run did not test",
            [name for name in names.values() if meant[name] and not tested[name]],
        ),
    ):
        if rows:
            verb = "name" if len(rows) > 1 else "names"
            notes.append(
                f"{path}: {len(rows):,} of its {len(names):,} rows {verb} {what}: {some_of(rows, 3)}."
            )
    return found, notes


def _by_path(
    places: Mapping[str, str], people: Mapping[str, str], dataset: Dataset | None
) -> dict[str, list[str]]:
    """The sample that each name stands for, if any."""
    paths: dict[str, Sequence[str]] = {sample: [sample] for sample in people}
    if dataset is not None:
        paths |= {sample.id: dataset.paths(sample) for sample in dataset.listed_samples()}
    resolver = Resolver((path, sample) for sample, known in paths.items() for path in known)
    found = resolver.find(places, "sample", "the data set")
    return {name: [] if sample is None else [sample] for name, sample in zip(places, found, strict=True)}


def _by_person(
    places: Mapping[str, str], people: Mapping[str, str], dataset: Dataset | None
) -> dict[str, list[str]]:
    """The samples of the person so named or, failing that, of the one whose name is only spelt otherwise."""
    owners = {} if dataset is None else {sample.id: sample.person for sample in dataset.listed_samples()}
    samples, as_written, plainly = defaultdict(list), defaultdict(list), defaultdict(list)
    for sample, person in {**owners, **people}.items():
        samples[person].append(sample)
    for person in samples:
        as_written[composed(person)].append(person)
        plainly[plain_name(person)].append(person)
    found = {}
    for name, place in places.items():
        fits = as_written.get(name) or plainly.get(plain_name(name), [])
        if len(fits) > 1:
            raise InputError(
                f"{place}: {name} fits {len(fits):,} people: {some_of(fits, 3)}. Give its exact spelling"
            )
        found[name] = samples[fits[0]] if fits else []
    return found


def attribute_rows(path: Path) -> AttributeRows:
    """The file, with every fault refused that shows without the data."""
    key, rows = _keyed_rows(path)
    header = list(next(iter(rows.values()), ()))
    notes, columns = [], {}
    if idle := [column for column in header if column in _KEYS and column != key]:
        notes.append(
            f"{path}: the column {key} says what each row is about, so {' and '.join(idle)} is left out."
        )
    if unnamed := [name for name in csv_columns(path, [key]) if bare_name(name) not in header]:
        notes.append(f"{path}: a column with no name is left out: {some_of(unnamed, 3)}.")
    _refuse_points_among_commas(path, rows)
    for column in header:
        if column not in _KEYS:
            cells = {line: row[column] for line, row in rows.items() if row[column]}
            columns[column], alike = _values(path, column, cells)
            if alike:
                notes.append(f"{path}: under {column}, these count as one value: {some_of(alike, 3)}.")
    return AttributeRows(key, {line: row[key] for line, row in rows.items()}, columns, notes)


def _keyed_rows(path: Path) -> tuple[str, dict[int, dict[str, str]]]:
    for key in _KEYS:
        try:
            rows = csv_rows(path, [key], also=re.compile(".+"))
            first = dict(islice(rows, 1))
            if any(len(row) > _MOST_COLUMNS + 1 for row in first.values()):
                raise InputError(f"{path}: it may have {_MOST_COLUMNS} columns at most")
            return key, first | dict(rows)
        except InputError as error:
            if "found no header" not in str(error):
                raise
    raise InputError(f"{path}: found no header row with a column id (a sample) or person")


def _has_decimal_comma(cell: str) -> bool:
    return bool("," in cell and _NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell))


def _refuse_points_among_commas(path: Path, rows: Mapping[int, Mapping[str, str]]) -> None:
    """In a file with decimal commas, 19.037 may well be nineteen thousand."""

    def cells() -> Iterator[tuple[int, str, str]]:
        return ((line, *cell) for line, row in rows.items() for cell in row.items() if cell[0] not in _KEYS)

    if any(_has_decimal_comma(cell) for _, _, cell in cells()):
        for line, column, cell in cells():
            if _THOUSANDS_BY_POINTS.fullmatch(cell):
                raise InputError(
                    f"{path}, line {line}: the file has decimal commas, so the point in the {column} {cell} "
                    "may mark thousands. Write the number with no point"
                )


def _values(path: Path, column: str, cells: Mapping[int, str]) -> tuple[dict[int, str | float], list[str]]:
    """Each cell as a number, or as the first spelling of its word; and the spellings that count as one."""
    spelt = dict.fromkeys(cells.values())
    decimal_comma = any(map(_has_decimal_comma, spelt))
    for line, cell in cells.items():
        if _THOUSANDS.fullmatch(cell) and not (decimal_comma and _NUMBER.fullmatch(cell)):
            raise InputError(
                f"{path}, line {line}: the comma in the {column} {cell} may mark thousands or decimals. "
                "Write the number with no comma"
            )
    spellings: dict[str | float, list[str]] = defaultdict(list)
    for cell in spelt:
        number = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan
        spellings[number if math.isfinite(number) else cell.casefold()].append(cell)
    values = {
        cell: same[0] if isinstance(value, str) else value
        for value, same in spellings.items()
        for cell in same
    }
    alike = [" = ".join(same) for same in spellings.values() if len(same) > 1]
    return {line: values[cell] for line, cell in cells.items()}, alike


def known_attributes(data: RunData) -> Attributes:
    """The data set's own, each clip's number of frames, and its first face's side in pixels."""
    dataset = data.source.dataset

    def describe(name: str) -> dict[str, str | float]:
        values, clip = dict(dataset.attributes(data.samples[name])), data.clip(data.samples[name])
        if clip is not None:
            values["frames"] = len(clip)
        if clip is not None and dataset.has_images:
            values["face size"] = round(next(originals(clip)).face_width)
        return values

    found: Attributes = defaultdict(dict)
    for name, values in zip(
        data.samples, map_threads(describe, progress(data.samples, "reading clips")), strict=True
    ):
        for column, value in values.items():
            found[column][name] = value if isinstance(value, str) or math.isfinite(value) else str(value)
    return dict(found)
