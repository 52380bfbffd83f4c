"""One reader for pair lists, in the forms in which papers' code and spreadsheets have them."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import InputError
from bench.errors import some_of
from bench.lists import field_rows, integer, read_text, shown
from bench.suffixes import IMAGE_SUFFIXES

from .pair_lists import ListedPair, PairList

MAX_PAIRS = 5_000_000
_FILLED_LINE = re.compile(r'[^\s,;|"].*')
_FOLDS = 10
_LABELS = dict.fromkeys(("1", "+1", "true", "yes", "same", "genuine", "match"), True) | dict.fromkeys(
    ("0", "-1", "false", "no", "different", "diff", "impostor", "mismatch"), False
)
_LABEL_COLUMN = re.compile(r"(is)?(label|same|match|genuine|target|y)(person|id)?")
_FOLD_COLUMN = re.compile(r"(fold|split)(id|no|number)?")
_FILE = re.compile(r"\S*[a-z]\S*[/\\]\S*[0-9]\S*|.+\.(jpe?g|png|bmp|mp4|avi|mov)", re.IGNORECASE)
Row = tuple[str | None, str, bool | None, int | None]
"""The two names, the label and the fold, as far as a row tells them. Half a pair has no first name."""
Form = Callable[[list[str]], Row | None]


def _label(field: str) -> bool | None:
    return _LABELS.get(field.casefold().removesuffix(".0"))


def _labelled(at: int, row: list[str]) -> Row | None:
    same = _label(row[at]) if len(row) == 3 else None
    return None if same is None else (row[at + 1], row[at + 2], same, None)


def _by_number(row: list[str]) -> Row | None:
    fields = [*row[:2], row[0], row[2]] if len(row) == 3 else row
    if len(fields) != 4 or integer(fields[1]) is None or integer(fields[3]) is None:
        return None
    first, second = (f"{name}_{integer(number):04}" for name, number in (fields[:2], fields[2:]))
    return first, second, len(row) == 3, None


def _half(row: list[str]) -> Row | None:
    if not row[0].lower().endswith(IMAGE_SUFFIXES) or len(row) > 2 or None in map(integer, row[1:]):
        return None
    return (None, row[0], bool(fold := integer(row[1])), fold) if row[1:] else (None, row[0], None, None)


def _cells(names: list[str], row: list[str]) -> dict[str, str]:
    """By their columns' names; none if the row does not fit the header."""
    row = row[1:] if len(row) == len(names) + 1 and integer(row[0]) is not None else row  # pandas's index
    return dict(zip(names, row, strict=True)) if len(row) == len(names) else {}


def _columns(cells: dict[str, str]) -> tuple[list[str], list[str], list[str]]:
    """The names of the columns of paths, of labels and of folds."""
    labels, folds = (list(filter(kind.fullmatch, cells)) for kind in (_LABEL_COLUMN, _FOLD_COLUMN))
    paths = [name for name in cells if name not in (*labels, *folds)]
    if len(paths) > 2:
        paths = [name for name in paths if re.search(r"[/\\]|\.[a-zA-Z]", cells[name])]
    return paths, labels, folds


def _by_header(names: list[str], row: list[str]) -> Row | None:
    cells = _cells(names, row)
    paths, labels, fold_columns = _columns(cells)
    same, folds = _label(cells[labels[0]]) if labels else None, [integer(cells[n]) for n in fold_columns]
    if same is None or None in folds or len(paths) != 2:
        return None
    return cells[paths[0]], cells[paths[1]], same, folds[0] if folds else None


def _unused_columns(names: list[str], rows: Sequence[list[str]]) -> list[str]:
    cells = next((_cells(names, row) for row in rows if _by_header(names, row)), {})
    paths, labels, folds = _columns(cells)
    return [name for name in cells if name and name not in (*paths, *labels[:1], *folds[:1])]


_FORMS: dict[str, Form] = {
    "`path path label`": partial(_labelled, -1),
    "`label path path`": partial(_labelled, 0),
    "`name i j` or `name i name j`": _by_number,
    "an image, perhaps with its fold": _half,
}


def read_pairs(paths: Sequence[Path], fold: bool = True) -> PairList:
    """The list in these files. Without `fold`, it is one block."""
    sample = [row for path in paths for _, row in islice(field_rows(path), 5000)]
    forms, headers = dict(_FORMS), dict[str, list[str]]()
    for row in sample[:50]:
        names = [re.sub(r"[\W_]", "", field.casefold()) for field in row]
        if (
            len(row) > 2
            and any(map(_LABEL_COLUMN.fullmatch, names))
            and not any(f(row) for f in _FORMS.values())
        ):
            spelt = f"the columns {shown(row)}"
            forms, headers[spelt] = {spelt: partial(_by_header, names)} | forms, names
    spelt, form = max(forms.items(), key=lambda item: sum(item[1](row) is not None for row in sample))
    counts: list[int] = []
    lines, given = array("q"), array("q")

    def pairs() -> Iterator[ListedPair]:
        started, waiting = None, None
        for path, line, row in _rows(paths):
            where, found = f"{path}, line {line}", form(row)
            if found is None and (started is path or _is_like_a_pair(row)):
                raise InputError(f"{where}: expected {spelt}, found {shown(row)}")
            if found is None:
                counts[:] = (
                    [integer(f) or 0 for f in row] if len(row) < 3 and all(map(integer, row)) else counts
                )
                continue
            first, second, same, number = found
            if started is not path:
                started = path
                _check_length(path, line, (MAX_PAIRS - len(lines)) * (2 if first is None else 1))
            if first is None:
                if waiting is None:
                    waiting = found
                    continue
                if waiting[2:] != found[2:]:
                    raise InputError(f"{where}: its number is not that of the line before, the pair's first")
                first, waiting = waiting[1], None
            if form is _by_number and not same and first[:-4].casefold() == second[:-4].casefold():
                raise InputError(f"{where}: an impostor pair names {first[:-5]} twice")
            lines.append(line)
            given.append(-2 if same is None else -1 if number is None else number)
            yield ListedPair(where, first, second, bool(same))
        if waiting:
            raise InputError(f"{paths[-1]}: its last image, {waiting[1]}, has no partner")

    listed = PairList.of(pairs())
    if not lines:
        raise InputError(f"{paths[0]}: holds no pairs like {', or '.join(_FORMS)}")
    numbers = np.array(given)
    if numbers.min() == -2:
        listed = replace(listed, same=_labels_by_place(paths[0], listed))
    same = listed.same
    if same.all() or not same.any():
        raise InputError(f"{paths[0]}: it has no {'impostor' if same.all() else 'genuine'} pair")
    if counts:
        _check_header(paths, counts, same, lines)
    elif form is _by_number and len(runs := _runs(same)) > 3 and len(set(runs[:-1])) == 1 and runs[0] > 1:
        needed = -(-len(runs) // 2) * 2 * runs[0]
        if needed > len(same):  # It was cut short.
            raise InputError(f"{paths[-1]}: has {len(same):,} pairs, but its folds need {needed:,}")
    folds, how = _folds(same, counts, numbers, halves=form is _half) if fold else (listed.folds, "")
    notes = [f"{paths[0].name} does not say which fold each pair is in, so {how}."] if how else []
    if spelt in headers and (unused := _unused_columns(headers[spelt], sample)):
        notes.append(f"Columns of {paths[0].name} that are not used: {len(unused):,}: {some_of(unused)}.")
    return replace(listed, folds=folds, notes=[*notes, *listed.notes])


def _is_like_a_pair(row: list[str]) -> bool:
    """Tells a faulty first pair, which is refused, from a title, which is passed over."""
    files = sum(bool(_FILE.fullmatch(field)) for field in row)
    numbered = len(row) in (3, 4) and "_" in row[0] and any(map(integer, row[1:]))
    return files > 1 or numbered or row[0].lower().endswith(IMAGE_SUFFIXES)


def _check_length(path: Path, start: int, most_rows: int) -> None:
    """From the line `start` on, each row must be a pair or half of one, so none has to be parsed to count."""
    text = read_text(path)
    if text.count("\n") >= most_rows:
        rows = _FILLED_LINE.finditer(text.split("\n", start - 1)[-1])
        if next(islice(rows, most_rows, None), None):
            raise InputError(f"{path}: a list may have {MAX_PAIRS:,} pairs at most")


def _rows(paths: Sequence[Path]) -> Iterator[tuple[Path, int, list[str]]]:
    return chain.from_iterable(((path, line, row) for line, row in field_rows(path)) for path in paths)


def _labels_by_place(path: Path, listed: PairList) -> NDArray[np.bool_]:
    """SLLFW's form. It is accepted only if the images' names agree with it."""
    people = np.array([re.sub(r"_[0-9]+\.\w+$", "", re.split(r"[/\\]", name)[-1]) for name in listed.names])
    same = np.arange(len(listed.rows)) * 2 * _FOLDS // len(listed.rows) % 2 == 0
    if not np.array_equal(same, np.equal(*people[listed.rows].T)):
        raise InputError(
            f"{path}: it has no labels, so it must hold ten folds, each of genuine and then as many impostor "
            "pairs, and its images' names say otherwise. Write it as `path path label`"
        )
    return same


def _check_header(
    paths: Sequence[Path], counts: list[int], same: NDArray[np.bool_], lines: Sequence[int]
) -> None:
    folds, half = [1, *counts][-2:]
    if len(counts) == 1 and half == len(same):
        return
    misplaced = np.flatnonzero(same != (np.arange(len(same)) // half % 2 == 0))
    if len(misplaced) and (at := misplaced[0]) < folds * 2 * half:
        raise InputError(
            f"{paths[-1]}, line {lines[at]}: {'a genuine' if same[at] else 'an impostor'} pair is out of "
            f"place: each fold has {half} genuine and then {half} impostor pairs"
        )
    if len(same) != folds * 2 * half:
        raise InputError(f"{paths[-1]}: has {len(same):,} pairs, but its header says {folds * 2 * half:,}")


def _folds(
    same: NDArray[np.bool_], counts: list[int], given: NDArray[np.int64], halves: bool
) -> tuple[NDArray[np.int64], str]:
    """Each pair's fold and, unless the list states them, how they were made."""
    if len(counts) == 2 and counts[0] > 1:
        return _cut(len(same), counts[0]), ""
    stated = same if halves else np.ones_like(same)
    values, numbers = np.unique(given[stated], return_inverse=True)
    folds = np.empty(len(same), np.int64)
    if len(values) > 1:
        folds[stated], folds[~stated] = numbers, _cut(np.count_nonzero(~stated), len(values))
        return folds, f"its impostor pairs were cut into {len(values)} runs" if halves else ""
    return custom_folds(same)


def custom_folds(same: NDArray[np.bool_]) -> tuple[NDArray[np.int64], str]:
    """Folds for a list that states none, and how they were made."""
    runs = _runs(same)
    if len(set(runs)) == 1 and len(runs) in range(4, 2 * _FOLDS + 1, 2):
        return _cut(
            len(same), len(runs) // 2
        ), "each run of genuine pairs is a fold, with the impostor pairs beside it"
    count = max(1, min(_FOLDS, np.count_nonzero(same), np.count_nonzero(~same)))
    folds = _cut(len(same), count)
    shares = np.bincount(folds, same) / np.bincount(folds)
    if (np.abs(shares - same.mean()) < 0.6 * min(same.mean(), 1 - same.mean())).all():
        return folds, f"it was cut into {count} runs of consecutive pairs"
    for of_label in (same, ~same):
        folds[of_label] = _cut(np.count_nonzero(of_label), count)
    return folds, f"each label's pairs were cut into {count} runs"


def _runs(same: NDArray[np.bool_]) -> list[int]:
    return np.diff(np.flatnonzero(np.diff(same, prepend=~same[0], append=~same[-1]))).tolist()


def _cut(size: Any, parts: Any) -> NDArray[np.int64]:
    """As scikit-learn's `KFold` cuts."""
    return np.repeat(np.arange(parts), size // parts + (np.arange(parts) < size % parts))


def with_partner(path: Path) -> list[Path]:
    """The file or, as Kaggle has LFW's View 1, the two files of which it is one."""
    name = path.name.removeprefix("mis")
    both = [path.with_name(name), path.with_name(f"mis{name}")]
    return both if name.startswith("matchpairs") and all(file.is_file() for file in both) else [path]
