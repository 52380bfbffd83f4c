"""Short names that tell runs apart, and the marks that qualify their figures."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from ..result import Conditions
from .privacy import without_folders
from .runs import Run

_KEYS_IN_A_LABEL = 3


def shown(value: object) -> str:
    """A setting's value as it is typed on the command line, without folders."""
    if isinstance(value, str):
        return without_folders(value, [value])
    if isinstance(value, list):
        return f"[{','.join(map(shown, value))}]"
    return without_folders(json.dumps(value, ensure_ascii=False))


def assignments(run: Run, keys: Iterable[str]) -> str:
    present = (key for key in keys if key in run.settings)
    return ", ".join(f"{key.removeprefix('method.')}={shown(run.settings[key])}" for key in present)


def varying(runs: Sequence[Run]) -> list[str]:
    """The settings that are not the same in all the runs."""
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    return [key for key in keys if any(run.settings.get(key) != runs[0].settings.get(key) for run in runs)]


def labels(runs: Sequence[Run]) -> list[str]:
    """One distinct name a run: its method and, if that ran more than once, what sets the run apart."""
    names = [_label(run, [r for r in runs if r.result.method == run.result.method]) for run in runs]
    total = Counter(names)
    return [
        name if total[name] == 1 else f"{name} #{names[: index + 1].count(name)}"
        for index, name in enumerate(names)
    ]


def _label(run: Run, siblings: Sequence[Run]) -> str:
    if len(siblings) == 1:
        return run.result.method
    kin = [other for other in siblings if other.preset == run.preset] if run.preset else siblings
    keys = varying(kin)
    if "train" in keys:
        keys = [key for key in keys if not key.startswith("train.")]
    if len(keys) > _KEYS_IN_A_LABEL:
        keys = [key for key in keys if shown(run.settings.get(key)) != _commonest(kin, key)]
    preset = run.preset if len(kin) < len(siblings) else None
    details = ", ".join(filter(None, [preset, assignments(run, keys)]))
    return f"{run.result.method} ({details})" if details else run.result.method


def _commonest(runs: Sequence[Run], key: str) -> str:
    return Counter(sorted(shown(run.settings.get(key)) for run in runs)).most_common(1)[0][0]


def marks(conditions: Conditions) -> list[str]:
    flags = {
        "outside data": conditions.outside_data,
        f"trained on {conditions.trained_on}": conditions.trained_on is not None,
        "same-scene": conditions.same_scene,
        "partial": conditions.partial,
        "synthetic": conditions.synthetic,
    }
    return [mark for mark, present in flags.items() if present]
