"""A run's folder: `result.json` and the scores. docs/results-format.md describes both."""

import dataclasses
import functools
import json
import secrets
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..contracts.result import FORMAT, Result
from ..contracts.scores import FoldScores, Shortlists, spill
from ..errors import InputError
from ..metrics.alarms import FootageScores
from ..tasks.lookup import UnknownTask, task_of
from . import footage_files, score_files
from .listed_trials import set_apart
from .records import write_json, writing

RESULT_FILE = "result.json"
SCORES_CSV = "scores.csv"
SCORES_ARRAYS = "scores.npz"
MAX_CSV_TRIALS = 1_000_000


def save_result(result: Result, folder: Path | str) -> None:
    """Write the scores and then `result.json`, so that a folder with that file is whole.

    A result without scores, such as one loaded with `scores=False`, leaves the folder's scores alone.
    """
    folder = Path(folder)
    if result.scores:
        _save_footage(result, folder)
        # A table without rows would not name the gallery.
        compact = not 0 < sum(fold.scores.size for fold in result.scores) <= MAX_CSV_TRIALS
        compact |= any(isinstance(fold, Shortlists) for fold in result.scores)
        try:
            _save_scores(result, folder, compact)
        except InputError:  # The disk may have filled up meanwhile, and still have room for the small form.
            _save_scores(result, folder, compact := True)
        (folder / (SCORES_CSV if compact else SCORES_ARRAYS)).unlink(missing_ok=True)
    fields = dataclasses.asdict(dataclasses.replace(result, scores=[]))
    del fields["scores"]
    write_json(folder / RESULT_FILE, {"format": FORMAT, **fields})


def _save_footage(result: Result, folder: Path) -> None:
    for fold in result.scores:
        if isinstance(fold, FootageScores):
            footage_files.save_footage(fold, folder)


def _save_scores(result: Result, folder: Path, compact: bool) -> None:
    with writing(folder / (SCORES_ARRAYS if compact else SCORES_CSV)) as path:
        (score_files.write_arrays if compact else score_files.write_csv)(result.scores, path)


class ScoreKeeper:
    """Takes a run's scores fold by fold. Many go straight to disk, so ten folds need the memory of one."""

    def __init__(self, folder: Path | None, trials: int) -> None:
        self.folder = folder
        self._draft = folder and folder / f".{SCORES_ARRAYS}.{secrets.token_hex(4)}"
        self._writer: score_files.ArrayWriter | None = None
        self._many = trials > MAX_CSV_TRIALS
        if folder is not None:
            _check_room(folder, trials)

    def keep(self, fold: FoldScores) -> FoldScores:
        if self._draft and self._many:
            with self._writing():
                self._writer = self._writer or score_files.ArrayWriter(self._draft)
                return dataclasses.replace(fold, scores=self._writer.add(fold))
        large = fold.scores.size > 4 * MAX_CSV_TRIALS
        return dataclasses.replace(fold, scores=spill(fold.scores, self.folder)) if large else fold

    def save(self, result: Result) -> None:
        assert self.folder
        assert self._draft
        if self._writer:
            _save_footage(result, self.folder)
            with self._writing():
                self._writer.close()
                self._draft.replace(self.folder / SCORES_ARRAYS)
                (self.folder / SCORES_CSV).unlink(missing_ok=True)
        save_result(dataclasses.replace(result, scores=[]) if self._writer else result, self.folder)

    def __enter__(self) -> "ScoreKeeper":
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer and self._draft:
            with suppress(OSError, ValueError):
                self._writer.close()
            self._draft.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self.folder}: cannot write the scores: {error.strerror or error}") from error


def _check_room(folder: Path, trials: int) -> None:
    """Refuse before the work, and not after it, if the disk cannot take the scores."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make this folder: {error.strerror}") from error
    needed, free = 10**6 + 9 * trials, shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{folder}: the scores need {needed / 1e6:,.0f} MB, and the disk has {free / 1e6:,.0f} MB free. "
            "Make room, or choose another results_dir"
        )


def load_result(folder: Path | str, scores: bool = True) -> Result:
    """Read a run's folder. Pass `scores=False` to read `result.json` alone."""
    path = Path(folder) / RESULT_FILE
    with _reading(path):
        fields = json.loads(path.read_bytes())
    result = result_from(fields, path.parent)
    if scores and result.status == "finished":
        result = dataclasses.replace(result, scores=_load_scores(path.parent, result))
    return set_apart(result, result.scores)  # A result of an earlier release has not been set apart yet.


def result_from(fields: Any, folder: Path) -> Result:
    """Check what this folder's `result.json` holds."""
    with _reading(path := folder / RESULT_FILE):
        if fields["format"] > FORMAT:
            raise InputError(
                f"{path}: it has format {fields['format']}, and this vfbench reads up to {FORMAT}. "
                "Upgrade vfbench."
            )
        # Unknown keys are ignored: a later release may add some without changing the format.
        return _schema().validate_python(fields | {"scores": []})


def export_scores_csv(folder: Path | str, out: Path | str | None = None) -> Path:
    """Write a run's scores as CSV, however many there are. `out` defaults to `scores.csv` in its folder."""
    result = load_result(folder)
    if not result.scores:
        raise InputError(f"{folder}: the run was {result.status}, so it has no scores")
    target = Path(folder) / SCORES_CSV if out is None else Path(out)
    with writing(target) as path:
        score_files.write_csv(result.scores, path)
    return target


def _load_scores(folder: Path, result: Result) -> list[FoldScores]:
    compact = (folder / SCORES_ARRAYS).exists()
    path = folder / (SCORES_ARRAYS if compact else SCORES_CSV)
    with _reading(path):
        if compact:
            folds = score_files.read_arrays(path)
        else:
            folds = score_files.read_csv(path, pairs=task_of(result).compares_pairs)
        by_number = {fold.fold: fold for fold in folds}
        for expected in result.folds:
            if expected.fold not in by_number:
                raise ValueError(f"fold {expected.fold} is missing")
            found = by_number[expected.fold].scores.size
            if expected.trials not in (None, found):
                raise ValueError(f"fold {expected.fold} has {found} trials, not {expected.trials}")
    folds = [by_number[fold.fold] for fold in result.folds] or folds
    if not _tracks_footage(result):
        return folds
    with _reading(path := folder / footage_files.ARRAYS):
        watched = footage_files.read_watched(path)
        return [task_of(result).outcome_of_footage(fold, watched).trials for fold in folds]


def _tracks_footage(result: Result) -> bool:
    """Arrays of scores open without their task."""
    with suppress(UnknownTask):
        return task_of(result).tracks_footage
    return False


@functools.cache
def _schema() -> TypeAdapter[Result]:
    schema = TypeAdapter(Result)
    schema.rebuild(_types_namespace={"FoldScores": Any})
    return schema


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnknownTask as error:
        raise UnknownTask(f"{path.parent}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror or error}") from error
    except KeyError as error:
        raise InputError(f"{path}: it is damaged: {error} is missing") from error
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{path}: it is damaged: {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        ) from error
    except (
        ValueError,
        IndexError,
        TypeError,
        AttributeError,
        EOFError,
        RecursionError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"{path}: it is damaged: {error}") from error
