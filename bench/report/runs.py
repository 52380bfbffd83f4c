"""Find and read the runs to report on. Whatever is wrong in a run's files stops here."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from ..contracts.result import Result, flattened
from ..errors import InputError
from ..registry.axes import AXES, FINDERS, NAMED
from ..result_files import RESULT_FILE, load_result
from ..result_files.records import RunRecord, SweepRecord, sweep_folder
from ..tasks.base import NO_FACE
from ..tasks.lookup import task_of
from .evidence import Evidence, evidence_of
from .privacy import without_folders

K = TypeVar("K")
T = TypeVar("T")
_NO_EFFECT = {
    "dataset.root",
    "dataset.download",
    "train.download",
    "distractors.download",
    *(f"{group}.name" for group in NAMED),
}
_AMOUNTS = {"template_bytes", "frames_right", "frames_wrong", "frames_total"}
SHARES = {*NO_FACE, "frames_kept_share"}
"""Fractions that are no rates: they are shown in percent, but have no spread and rank nothing."""
CUT = ("frame_policy", "crop", "margin", "size", "aspect", "detect", "cropped", "faces")
"""These settings of a data set change how pictures are cut, and not which they are."""
_MAX_DEPTH = 50


@dataclass(frozen=True)
class Run:
    folder: Path
    result: Result
    """Without its scores."""
    repeats: tuple[Run, ...] = ()
    """Older runs of the same config with the same results, newest first. In a mean over seeds, all others."""
    hidden: str = ""
    """A setting to leave out."""

    @cached_property
    def config(self) -> dict[str, Any]:
        """The plugins' settings, by their keys on the command line."""
        config = self.result.provenance.config
        nodes = [node for node, axis in AXES.items() if not _is_default(config.get(node), axis.default)]
        return flattened({node: config[node] for node in (*nodes, "probe") if config.get(node)})

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What can change the result."""
        flat = {
            key.removesuffix(".name") if key not in _NO_EFFECT else key: value
            for key, value in self.config.items()
        }
        for node in FINDERS:
            if node in flat:
                flat[AXES[node].choice] = flat.pop(node)
        flat["seed"] = self.result.provenance.seed
        config = self.result.provenance.config
        if config.get("train_seed") not in (None, flat["seed"]):
            flat["train_seed"] = config["train_seed"]
        flat |= {key: config[key] for key in ("fitted", "fitted_fold") if config.get(key) is not None}
        return {key: value for key, value in flat.items() if key not in _NO_EFFECT and key != self.hidden}

    @cached_property
    def probe(self) -> dict[str, Any]:
        """The settings that degraded its probes."""
        return {key: value for key, value in self.settings.items() if key.startswith("probe.")}

    @cached_property
    def typed(self) -> set[str]:
        """The keys that the user typed, and so did not leave to a preset."""
        texts = []
        with suppress(InputError, TypeError):
            if record := RunRecord.load(self.folder):
                texts.append(record.settings)
                sweep = record.sweep and SweepRecord.load(sweep_folder(self.folder.parents[1], record.sweep))
                texts.append(sweep.command if sweep else "")
        keys = keys_in(str(texts))
        return keys | {f"method.{key}" for key in keys}

    @property
    def name(self) -> str | None:
        """What the user calls it, or last called a repeat of it."""
        return next((run.result.name for run in (self, *self.repeats) if run.result.name), None)

    @property
    def supervision(self) -> str:
        """The labels that it learned from. `none` in a result speaks only of the benchmark's own."""
        conditions = self.result.conditions
        if conditions.supervision != "none":
            return conditions.supervision
        if conditions.outside_data and not conditions.trained_on:
            return "pretrained"
        return "unknown" if conditions.scores_from == "imported" else "none"

    @property
    def source(self) -> str:
        return self.result.conditions.source

    @property
    def fingerprint(self) -> str:
        """That of the tested data set, without another that the run trained on."""
        return self.result.provenance.data_fingerprint.partition("+")[0]

    def without(self, key: str) -> Run:
        return replace(self, hidden=key)

    @property
    def preset(self) -> str | None:
        names = (run.result.provenance.config.get("experiment") for run in (self, *self.repeats))
        return next((str(name) for name in names if name), None)

    @property
    def config_key(self) -> str:
        return json.dumps([self.family, self.probe], sort_keys=True)

    @cached_property
    def family(self) -> str:
        """What runs share that differ only in how their probes were degraded."""
        result, rest = self.result, {k: v for k, v in self.settings.items() if k not in self.probe}
        # Nothing else says whose scores these are.
        name = result.name if result.conditions.scores_from == "imported" else None
        return json.dumps([result.method, name, result.dataset, result.protocol, rest], sort_keys=True)

    def timing(self, key: str) -> float | None:
        """A timing or a timed metric, unless the cache had a part in it.

        A rerun from the cache takes it from the run that did the work, if that had the same code.
        """
        for run in (self, *self.repeats):
            ours, theirs = self.result.provenance, run.result.provenance
            same = (ours.commit, ours.plugins) == (theirs.commit, theirs.plugins)
            timed = run.result.metrics | run.result.timings
            if same and key in timed and key not in run.result.cached:
                return timed[key]
        return None

    def without_times(self) -> Run:
        result = self.result
        metrics = task_of(result).without_speeds(result.metrics)
        return replace(self, result=replace(result, metrics=metrics, timings={}, cached=[]))

    def public(self, text: str) -> str:
        """`text` without this run's folders."""
        return without_folders(text, [str(self.folder), *flattened(self.result.provenance.config).values()])


def _is_default(node: object, default: str | None) -> bool:
    """A failed run has the whole node, with the settings that were left unset."""
    if not isinstance(node, dict):
        return False
    return {key: value for key, value in node.items() if value is not None} == {"name": default}


def keys_in(command: str) -> set[str]:
    return set(re.findall(r"([\w.]+)=", command))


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


def read_runs(
    folders: Sequence[Path], rates: Sequence[float] = ()
) -> tuple[list[Run], dict[Path, Evidence], dict[Path, str]]:
    """Every sound run, newest first; and by folder, the ranked ones' evidence and the others' damage."""
    runs, evidence, damaged = [], {}, {}
    for folder in folders:
        try:
            if not (folder / RESULT_FILE).exists():
                raise InputError(f"it has no {RESULT_FILE}: it is still running, or was stopped")
            result = load_result(folder)
            _check(result)
            if result.status == "finished" and (result.main_metric or not task_of(result).tracks_footage):
                evidence[folder] = evidence_of(result, rates)
            runs.append(Run(folder, replace(result, scores=[])))
        # The readers of CSV, zip and array files each fail in their own ways.
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else f"it is damaged: {error!r}"
            damaged[folder] = without_folders(cause[:1000], [str(folder)])
    runs.sort(key=lambda run: (run.result.provenance.started, run.folder.name), reverse=True)
    return runs, evidence, damaged


def _check(result: Result) -> None:
    """Refuse values of the right type that no run can have."""
    if _too_deep(result.provenance.config, _MAX_DEPTH):
        raise InputError("result.json: its config is nested too deeply")
    fractions = set(SHARES)
    if result.metrics:  # A run with no figures is listed even if its task is not loaded.
        task = task_of(result)
        fractions |= {name for name in result.metrics if task.metric(name).is_rate or task.is_spread(name)}
    for name, value in [*result.metrics.items(), *result.timings.items()]:
        fits = 0 <= value <= 1 if name in fractions else math.isfinite(value)
        amount = name in _AMOUNTS or name in result.timings
        if not fits or (amount and not (value >= 0 and drawable(value))):
            raise InputError(f"result.json: {name} has an impossible value")
    data = result.conditions.source or result.provenance.data_fingerprint
    if result.status == "finished" and not (result.folds and result.conditions.trials and data):
        raise InputError("result.json: a finished run without folds, trials or a digest of its data")


def _too_deep(value: Any, levels: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(levels == 0 or _too_deep(one, levels - 1) for one in inner)


def drawable(value: object) -> bool:
    """Whether this is a number that a chart's scale can hold."""
    return isinstance(value, int | float) and (value == 0 or 1e-30 < abs(value) < 1e30)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
