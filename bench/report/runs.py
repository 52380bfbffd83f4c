"""Find the runs to report on, and keep the newest of each config."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from ..errors import InputError
from ..result import Result, Task
from ..result_files import RESULT_FILE, load_result
from .privacy import without_folders

_GROUPS = ("method", "dataset", "protocol", "train")
_NO_EFFECT = {"dataset.root", "dataset.download", "train.download"}


@dataclass(frozen=True)
class Run:
    folder: Path
    result: Result
    """Without its scores."""
    repeats: tuple[Run, ...] = ()
    """Older runs of the same config, newest first."""
    hidden: str = ""
    """A setting to leave out."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What can change the result, by its key on the command line."""
        config = self.result.provenance.config
        flat = _flatten({group: config[group] for group in _GROUPS if config.get(group)})
        flat = {"train" if key == "train.name" else key: value for key, value in flat.items()}
        names = {f"{group}.name" for group in _GROUPS}
        kept = {key: value for key, value in flat.items() if key not in _NO_EFFECT | names}
        kept["seed"] = self.result.provenance.seed
        kept.pop(self.hidden, None)
        return kept

    def without(self, key: str) -> Run:
        return replace(self, hidden=key)

    @property
    def preset(self) -> str | None:
        names = (run.result.provenance.config.get("experiment") for run in (self, *self.repeats))
        return next((str(name) for name in names if name), None)

    @property
    def config_key(self) -> str:
        result = self.result
        return json.dumps([result.method, result.dataset, result.protocol, self.settings], sort_keys=True)

    def timing(self, key: str) -> float | None:
        """A timing, unless the cache had a part in it.

        A rerun from the cache takes it from the run that did the work, if that had the same code and scores.
        """
        for run in (self, *self.repeats):
            ours, theirs = self.result, run.result
            same = (ours.provenance.commit, ours.folds) == (theirs.provenance.commit, theirs.folds)
            if same and key in theirs.timings and key not in theirs.cached:
                return theirs.timings[key]
        return None

    def public(self, text: str) -> str:
        """`text` without this run's folders."""
        return without_folders(text, [str(self.folder), *_flatten(self.result.provenance.config).values()])


@dataclass(frozen=True)
class Damaged:
    folder: Path
    cause: str


def run_folders(results_dir: Path, only: Iterable[str | Path] | None) -> list[Path]:
    if only is not None:
        chosen = sorted({Path(folder).expanduser().resolve() for folder in only})
        if absent := [folder for folder in chosen if not folder.is_dir()]:
            raise InputError(f"{absent[0]}: not a run's folder. Runs lie under {results_dir / 'runs'}.")
        return chosen
    parent = (results_dir / "runs").resolve()
    folders = sorted(path for path in parent.glob("[!.]*") if path.is_dir())
    if not folders:
        raise InputError(
            f"{results_dir / 'runs'}: no runs here. Run a cell first, or name another results folder."
        )
    return folders


def read_runs(folders: Sequence[Path]) -> tuple[list[Run], list[Damaged]]:
    """Every run that can be read, newest first, and those that cannot."""
    runs, damaged = [], []
    for folder in folders:
        if not (folder / RESULT_FILE).exists():
            damaged.append(Damaged(folder, f"it has no {RESULT_FILE}: it is still running, or was stopped"))
            continue
        try:
            run = Run(folder, load_result(folder, scores=False))
            _check(run.result)
            runs.append(run)
        except InputError as error:
            damaged.append(Damaged(folder, without_folders(str(error), [str(folder)])))
    runs.sort(key=lambda run: (run.result.provenance.started, run.folder.name), reverse=True)
    return runs, damaged


def _check(result: Result) -> None:
    provenance, conditions = result.provenance, result.conditions
    names = [
        result.method,
        result.dataset,
        result.protocol,
        result.reason or "",
        provenance.started,
        conditions.trials,
    ]
    mappings = [result.metrics, result.timings, provenance.config, provenance.hardware, conditions.data]
    if not all(isinstance(v, str) for v in names) or not all(isinstance(v, dict) for v in mappings):
        raise InputError("result.json: a value has the wrong type")
    if result.status != "finished":
        return
    if not all(
        isinstance(number, int | float) for number in [*result.metrics.values(), *result.timings.values()]
    ):
        raise InputError("result.json: a metric or timing is not a number")
    if result.conditions.task not in get_args(Task):
        raise InputError(f"result.json: unknown task {result.conditions.task!r}")
    if not result.folds or not result.conditions.trials:
        raise InputError("result.json: a finished run without folds or trials")


def repeats_of_finished(runs: Sequence[Run]) -> list[list[Run]]:
    """The finished runs, grouped by config and data. The order of `runs` is kept."""
    groups: dict[tuple[str, ...], list[Run]] = {}
    for run in runs:
        if run.result.status == "finished":
            key = (run.config_key, run.result.conditions.trials, run.result.provenance.data_fingerprint)
            groups.setdefault(key, []).append(run)
    return list(groups.values())


def newest(repeats: Sequence[Run]) -> Run:
    return replace(repeats[0], repeats=tuple(repeats[1:]))


def unfinished(runs: Sequence[Run]) -> list[Run]:
    """The skipped and failed runs that no newer run of their config has replaced. `runs` are newest first."""
    latest = {run.config_key: run for run in reversed(runs)}
    return [run for run in latest.values() if run.result.status != "finished"]


def _flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
