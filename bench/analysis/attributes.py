"""What is known of each sample, beyond its label. No method sees any of it."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..contracts.clip import originals
from ..errors import InputError
from ..lists import csv_rows
from ..names import plain_name
from ..parallel import map_threads
from ..progress import progress
from ..resolver import Resolver
from .footage import Footage

Attributes = dict[str, dict[str, str | float]]
"""By attribute, each sample's value."""
_KEYS = ("id", "path", "person")
_BLANK = re.compile(r"|-|#?n/a|nan?|null|#\w+[!?]", re.IGNORECASE)
_MOST_COLUMNS = 200


def read_attributes(path: Path, people: Mapping[str, str]) -> Attributes:
    """`people` has each sample's person. Rows for other samples are passed over."""
    key, rows = attribute_rows(path)
    by_path, by_person = Resolver((name, name) for name in people), defaultdict(list)
    for name, person in people.items():
        by_person[plain_name(person)].append(name)
    found: Attributes = defaultdict(dict)
    lines: dict[tuple[str, str], int] = {}
    for line, row in rows:
        samples = (
            by_person.get(plain_name(row[key]), []) if key == "person" else by_path.matches([row[key]])[0]
        )
        if key != "person" and len(samples) > 1:
            raise InputError(
                f"{path}, line {line}: {row[key]} fits {len(samples):,} samples. Give its whole id"
            )
        for column, cell in row.items():
            for name in samples if not _BLANK.fullmatch(cell) and column not in _KEYS else ():
                if found[column].setdefault(name, value := _value(cell)) != value:
                    raise InputError(
                        f"{path}, line {line}: {row[key]} has another {column} in line {lines[column, name]}"
                    )
                lines.setdefault((column, name), line)
    if not found:
        example = next(iter(people.values() if key == "person" else people))
        raise InputError(
            f"{path}: it gives no attribute of a tested sample. Its {key} column needs names like {example}"
        )
    if len(found) > _MOST_COLUMNS:
        raise InputError(f"{path}: it may have {_MOST_COLUMNS} columns at most")
    return dict(found)


def attribute_rows(path: Path) -> tuple[str, list[tuple[int, dict[str, str]]]]:
    for key in _KEYS:
        try:
            return key, list(csv_rows(path, [key], also=re.compile(".+")))
        except InputError as error:
            if "found no header" not in str(error):
                raise
    raise InputError(f"{path}: found no header row with a column id (a sample) or person")


def _value(cell: str) -> str | float:
    with suppress(ValueError):
        if math.isfinite(number := float(cell.replace(",", "."))):
            return number
    return cell.casefold()


def known_attributes(footage: Footage) -> Attributes:
    """The data set's own, each clip's number of frames, and its first face's side in pixels."""
    dataset = footage.source.dataset

    def describe(name: str) -> dict[str, str | float]:
        own, clip = dict(dataset.attributes(footage.samples[name])), footage.clip(footage.samples[name])
        if clip is not None:
            own["frames"] = len(clip)
        if clip is not None and dataset.has_images:
            own["face size"] = round(next(originals(clip)).face[2])
        return own

    found: Attributes = defaultdict(dict)
    for name, own in zip(
        footage.samples, map_threads(describe, progress(footage.samples, "reading clips")), strict=True
    ):
        for column, value in own.items():
            found[column][name] = value
    return dict(found)
