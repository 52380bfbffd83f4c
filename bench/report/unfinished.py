"""The skipped, failed and interrupted runs that no later run has replaced."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

import yaml

from ..errors import InputError
from ..result_files import RESULT_FILE
from ..result_files.records import RunRecord
from .runs import Run, grouped

_ROOTS = ("dataset.root", "train.root", "distractors.root")
_IDLE = ("dataset.attributes", "train.attributes", "distractors.attributes")
_ABSENT = re.compile("missing|no such|not a f(older|ile)|not found|does not exist", re.IGNORECASE)
_ALIKE = 0.8


def unfinished(runs: Sequence[Run]) -> list[Run]:
    """Newest first."""
    kept = []
    runs = sorted(map(_with_probe, runs), key=_time, reverse=True)
    for kin in grouped(
        runs, lambda run: (run.result.method, run.result.dataset, run.result.protocol)
    ).values():
        for place, run in enumerate(kin):
            if run.result.status != "finished":
                refused = _refused(run, kin)
                if not any(_replaces(later, run, refused) for later in kin[:place]):
                    kept.append(run)
    return kept


def _time(run: Run) -> tuple[str, int]:
    """A finished run records its start in whole seconds."""
    return run.result.provenance.started[:19], (run.folder / RESULT_FILE).stat().st_mtime_ns


def _with_probe(run: Run) -> Run:
    """A failed run has its `probe.*` settings in `config.yaml` alone."""
    provenance = run.result.provenance
    if run.result.status == "finished" or provenance.config.get("probe"):
        return run
    with suppress(OSError, yaml.YAMLError, AttributeError, KeyError, TypeError):
        settings = yaml.safe_load((run.folder / "config.yaml").read_bytes())["probe"]
        probe = {key: value for key, value in settings.items() if isinstance(value, int | float)}
        provenance = replace(provenance, config=provenance.config | {"probe": probe})
    return replace(run, result=replace(run.result, provenance=provenance))


def _settings(run: Run) -> dict[str, Any]:
    """All that makes its cell. The roots count, since two folders of footage are two cells."""
    settings = run.settings | {key: run.config.get(key) for key in _ROOTS}
    return {key: value for key, value in settings.items() if value is not None and key not in _IDLE}


def _replaces(later: Run, failed: Run, refused: set[str]) -> bool:
    """Whether `later` is of the same cell, or has finished with only the `refused` settings corrected."""
    old, new, directory = _settings(failed), _settings(later), later.result.provenance.directory
    changed = {key for key in old | new if not _same(old.get(key), new.get(key), directory)}
    if later.result.status == "finished" and later.result.conditions.splits == "official":
        changed.discard("dataset.root")  # Any copy of a benchmark is the benchmark.
    if later.result.status != "finished":
        return not changed
    return changed <= refused and all(_corrects(key, old.get(key), new.get(key)) for key in changed)


def _same(old: Any, new: Any, directory: str) -> bool:
    def place(path: Any) -> str:
        return os.path.normpath(os.path.join(directory, os.path.expanduser(str(path))))

    return bool(old == new) or (isinstance(new, str) and old is not None and place(old) == place(new))


def _refused(run: Run, kin: Sequence[Run]) -> set[str]:
    """The settings that its reason blames: one that it starts with or asks for, or a path that is not there.

    A value that its sweep varied was no slip, and is a cell of its own.
    """
    reason, settings = run.result.reason or "", _settings(run)
    keys = {key for key in settings if reason.startswith((f"{key}=", f"{key}:"))}
    keys |= {key for key in (*run.config, *_ROOTS) if key not in settings and "." in key and key in reason}
    if _ABSENT.search(reason):
        for key, value in settings.items():
            name = os.path.basename(os.path.normpath(value)) if isinstance(value, str) else ""
            if name and re.match(rf"(.*[/\\])?{re.escape(name)}[/\\]?: ", reason):
                keys.add(key)
    if keys and (sweep := _sweep(run)):
        siblings = [_settings(other) for other in kin if _sweep(other) == sweep]
        keys = {key for key in keys if all(other.get(key) == settings.get(key) for other in siblings)}
    return keys


def _corrects(key: str, old: Any, new: Any) -> bool:
    """Another file, such as `r100.onnx` for a missing `r50.onnx`, makes another cell."""
    if key in _ROOTS or not (isinstance(old, str) and isinstance(new, str)):
        return True
    first, second = (os.path.basename(os.path.normpath(path)) for path in (old, new))
    suffixes = {os.path.splitext(name)[1] for name in (first, second)}
    if len(suffixes) == 1:
        first, second = (os.path.splitext(name)[0] for name in (first, second))
    same_numbers = re.findall("[0-9]+", first) == re.findall("[0-9]+", second)
    return same_numbers and SequenceMatcher(None, first.lower(), second.lower()).ratio() >= _ALIKE


def _sweep(run: Run) -> str | None:
    with suppress(InputError):
        if record := RunRecord.load(run.folder):
            return record.sweep
    return None
