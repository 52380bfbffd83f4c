"""The runs of a results folder, and which of them a user means by RUN."""

import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from ..contracts.result import flattened
from ..contracts.settings import shown
from ..errors import InputError, some_of
from ..paths import user_path
from . import RESULT_FILE
from .records import RunRecord

LAST = "last"
_OUR_FOLDER_NAME = re.compile(r"\d{8}-\d{6}-.+-[0-9a-f]{6}")


@dataclass(frozen=True)
class ListedRun:
    folder: Path
    name: str
    """The user's name for it, or else its method with the settings that were typed."""
    label: str
    """Its name with its data set and protocol, as the run printed it."""
    started: datetime
    sweep: str | None
    cache_dir: str | None
    fields: dict[str, Any]
    """Its `result.json`, unchecked. It is empty if that file is missing or damaged."""


def find_run(run: str | Path, results_dir: str | Path = "results") -> Path:
    """The folder of the one run that `run` means, with links followed. The run may be unfinished.

    `run` is the path of a run's folder. Failing that, it is looked up in `results_dir`, as a run's name,
    the name of its folder, or `last` for the run that started last. Anything else raises `InputError`.
    """
    return locate_runs([run], results_dir)[0].resolve()


def locate_runs(words: Iterable[str | Path], results_dir: str | Path) -> list[Path]:
    """As `find_run` for each word, but links are not followed. The runs are read once at most."""
    listing = functools.cache(lambda: list_runs(results_dir))
    return [_locate(str(word), user_path(results_dir), listing) for word in words]


def _locate(word: str, results_dir: Path, listing: Callable[[], list[ListedRun]]) -> Path:
    path, within = user_path(word), results_dir / "runs" / word
    if word and os.path.isfile(path / RESULT_FILE):
        return path
    if within.name == word and has_generated_name(within) and os.path.isdir(within):
        return within
    runs = listing()
    meant = [one for one in runs if word in (one.name, one.label, one.folder.name)]
    if word == LAST:
        meant += [one for one in runs if one.started == runs[-1].started and one not in meant]
    if len(meant) == 1:
        return meant[0].folder
    if meant:
        folders = some_of([one.folder.name for one in reversed(meant)])
        raise InputError(f"{word}: this could mean {len(meant)} runs. Give one of their folders: {folders}.")
    if word and is_run_folder(path):
        return path
    raise InputError(_not_found(word, runs, results_dir))


def list_runs(results_dir: str | Path) -> list[ListedRun]:
    """Every run in `results_dir`, in the order in which they started, with unfinished and damaged ones."""
    parent = user_path(results_dir) / "runs"
    try:
        folders = [parent / name for name in os.listdir(parent) if not name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise InputError(f"{parent}: cannot read it: {error.strerror}") from None
    runs = []
    for folder in filter(is_run_folder, folders):
        with suppress(FileNotFoundError):  # Another process has just removed it.
            runs.append(listed_run(folder))
    return sorted(_told_apart(runs), key=lambda run: (run.started, run.folder.name))


def listed_name(folder: Path) -> str:
    """What `list_runs` calls the run, which may depend on the runs beside it."""
    beside = list_runs(folder.parents[1]) if folder.parent.name == "runs" else []
    return next((run.name for run in beside if run.folder.name == folder.name), listed_run(folder).name)


def _told_apart(runs: Sequence[ListedRun]) -> list[ListedRun]:
    """Unnamed runs that would look alike also go by the settings of data set and protocol that differ."""
    namesakes: dict[str, list[ListedRun]] = {}
    for run in runs:
        if not run.fields.get("name"):
            key = ascii((run.name, run.fields.get("dataset"), run.fields.get("protocol")))
            namesakes.setdefault(key, []).append(run)
    names = {}
    for alike in (alike for alike in namesakes.values() if len(alike) > 1):
        settings = [_data_settings(run) for run in alike]
        known = [(run, own) for run, own in zip(alike, settings, strict=True) if own]
        keys = {key for _, own in known for key in own}
        differing = {key for key in keys if len({own.get(key) for _, own in known}) > 1}
        for run, own in known:
            # A command has no setting that is at its default, but a sweep's label has all that vary.
            chosen = set(re.findall(r"(\w+)=", f"{run.label} {run.fields['provenance'].get('command')}"))
            words = [f"{k}={v}" for k, v in own.items() if k in differing and k.split(".")[-1] in chosen]
            names[run.folder] = " ".join([run.name, *(word for word in words if "/" not in word)])
    return [replace(run, name=names.get(run.folder, run.name)) for run in runs]


def _data_settings(run: ListedRun) -> dict[str, str]:
    try:
        config = run.fields["provenance"]["config"]
        flat = flattened({node: config[node] for node in ("dataset", "protocol")})
        return {key: shown(value) for key, value in flat.items()}
    except (KeyError, TypeError, RecursionError):
        return {}


def is_run_folder(path: Path) -> bool:
    """A run that is going on, or was killed, has no result yet. Only its folder's name shows what it is."""
    if os.path.isfile(path / RESULT_FILE):
        return True
    return path.parent.name == "runs" and has_generated_name(path) and os.path.isdir(path)


def has_generated_name(folder: Path) -> bool:
    return _OUR_FOLDER_NAME.fullmatch(folder.name) is not None


def listed_run(folder: Path) -> ListedRun:
    fields, record = _json_object(folder / RESULT_FILE), _json_object(folder / RunRecord.file)
    label = str(record.get("name") or "")
    name = str(fields.get("name") or label.partition(" / ")[0] or fields.get("method") or "")
    try:
        started = datetime.fromisoformat(fields["provenance"]["started"]).astimezone(UTC)
    except (KeyError, TypeError, ValueError, OverflowError):
        started = datetime.fromtimestamp(folder.stat().st_mtime, UTC)
    sweep, cache_dir = (
        text if isinstance(text := record.get(key), str) else None for key in ("sweep", "cache_dir")
    )
    name = name or folder.name
    return ListedRun(folder, name, label or name, started, sweep, cache_dir, fields)


def _json_object(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
        try:
            values = from_json(content)
        except ValueError:  # It is the faster reader, but refuses the names of files that are not Unicode.
            values = json.loads(content)
    except (OSError, ValueError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}


def _not_found(word: str, runs: list[ListedRun], results_dir: Path) -> str:
    if word and os.path.lexists(user_path(word)):
        return f"{word}: this is not a run's folder. Runs lie under RESULTS_DIR/runs."
    if not runs:
        return (
            f"{word}: there is no such run's folder, and {results_dir} holds no runs. "
            "If your results are elsewhere, add results_dir=PATH."
        )
    names = some_of(list(dict.fromkeys(run.name for run in reversed(runs))))
    return f"{word}: no run in {results_dir} has this name or folder. The latest are called {names}."
