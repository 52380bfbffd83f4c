"""A result as MLflow's parameters, metrics and tags."""

import hashlib
import json
import math
import re
from typing import Any

from ..contracts.result import Result, flattened
from ..result_files.listed_trials import has_unknown_trials
from ..tasks.lookup import task_of
from .store import without_password

SCORE = "main_score"
"""The main metric, turned so that higher is better. One column then sorts runs of every protocol."""
_MAX_NAME, _MAX_VALUE = 250, 5000
_MAX_KEY = 245
"""Longer names are cut. Stored runs have the keys that this gives, so it must not change."""
_FLAGS = ("synthetic", "partial", "same_scene", "outside_data")


def parameters(result: Result) -> dict[str, str]:
    """The config under its keys on the command line: `method` is the name, `method.size` a setting."""
    names = {"method": result.method, "dataset": result.dataset, "protocol": result.protocol}
    # Dots stand for nesting, so a name that has one must change.
    config = flattened(result.provenance.config, lambda name: _key(name, taken="." in name))
    flat = {key.removesuffix(".name") if key.count(".") == 1 else key: value for key, value in config.items()}
    flat |= names | {"seed": result.provenance.seed}
    return {_key(key): _text(value) for key, value in flat.items() if value is not None or "." in key}


def metrics(result: Result) -> dict[str, float]:
    """Each fold has keys of its own, such as `fold_0/accuracy`.

    With the folds as steps of one key, MLflow's tables and queries would give the last fold's value for it.
    """
    values: dict[str, float | None] = {SCORE: score(result), "peak_memory_bytes": result.peak_memory_bytes}
    for stage, seconds in result.timings.items():
        # Time spent reading the cache must not sort among the times of real work.
        cached = "_cached" if stage in result.cached else ""
        values[_key(f"{stage}{cached}" if "_per_" in stage else f"seconds{cached}/{stage}")] = seconds
    reserved = {*values, "threshold"}

    def key(figure: str) -> str:
        return _key(figure, taken=figure in reserved or bool(re.match("fold(_[0-9]+)?/", figure)))

    values |= {key(name): value for name, value in result.metrics.items()}
    for fold in result.folds:
        values |= {_key(f"fold_{fold.fold}/{key(name)}"): value for name, value in fold.metrics.items()}
        values[f"fold_{fold.fold}/threshold"] = fold.threshold
    return {
        name: float(value) for name, value in values.items() if value is not None and math.isfinite(value)
    }


def score(result: Result) -> float | None:
    rate = result.metrics.get(str(result.main_metric))
    return None if rate is None else round(1 - rate if _is_turned(result) else rate, 6)


def _is_turned(result: Result) -> bool:
    return result.main_metric is not None and task_of(result).ranking_metric(result).lower_is_better


def tags(result: Result) -> dict[str, str]:
    conditions, main = result.conditions, result.main_metric
    values: dict[str, Any] = {
        "status": result.status,
        "method": result.method,
        "dataset": result.dataset,
        "protocol": result.protocol,
        "reason": result.reason,
        "mlflow.source.name": "vfbench",
        "mlflow.source.type": "LOCAL",
        "commit": result.provenance.commit,
        "command": without_password(result.provenance.command),
        "mlflow.note.content": _description(result),
    }
    if result.status == "finished":
        values |= {flag: getattr(conditions, flag) for flag in _FLAGS}
        pretrained = (
            conditions.outside_data and not conditions.trained_on and conditions.supervision == "none"
        )
        values |= {
            "main_metric": f"1 - {main}" if _is_turned(result) else main,
            "marks": ", ".join(conditions.marks),
            "splits": conditions.splits,
            "supervision": "pretrained" if pretrained else conditions.supervision,
            "trials": conditions.source if has_unknown_trials(conditions) else conditions.trials,
        }
        values |= {"cached": ", ".join(result.cached), "notes": " ".join(result.notes)}
    return {key: _text(value) for key, value in values.items() if value not in (None, "")}


def _description(result: Result) -> str:
    """Markdown for the top of a run's page."""
    main, parts = str(result.main_metric), []
    if main in result.metrics and len(result.folds) > 1:
        parts.append(f"**`{main}` = {result.metrics[main]:.4f}** is the mean of {len(result.folds)} folds.")
    if command := without_password(result.provenance.command):
        fence = "`" * (1 + command.count("`"))
        parts.append(f"{fence} {command} {fence}")
    return "\n\n".join(parts)


def short_name(name: str) -> str:
    """A name that fits MLflow's schema. The middle goes, since a run's ends in its data set and protocol."""
    name = name.encode(errors="replace").decode()
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME - 81]}…{name[-80:]}"


def _key(name: str, taken: bool = False) -> str:
    """MLflow takes few characters in a key, and nothing that looks like a relative path.

    A name that has to change ends in its own digest, so that it means the same thing in every run.
    """
    key = "/".join(re.sub(r"[^\w. -]", "_", part).lstrip(".") or "_" for part in name.split("/"))
    if key == name and len(key) <= _MAX_KEY and not taken:
        return key
    return f"{key[: _MAX_KEY - 9]}-{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:8]}"


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="replace").decode()[:_MAX_VALUE]
