"""Whether a run was repeated exactly and, if not, what may explain it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..contracts.result import Result, flattened
from ..contracts.scores import Shortlists
from ..contracts.settings import shown
from ..errors import InputError
from ..tasks.lookup import task_of
from .decisions import mistakes, operating_point
from .saved import difference_in_trials


def difference_in_scores(old: Result, new: Result, tolerance: float = 0) -> str | None:
    """`tolerance` is how far two numbers may differ: as it is below 1, and as a share of a larger one."""
    shapes = ([fold.scores.shape for fold in result.scores] for result in (old, new))
    if difference_in_trials(old, new) == "other trials" or next(shapes) != next(shapes):
        return "The trials differ."
    count, most, total = 0, 0.0, sum(fold.scores.size for fold in old.scores)
    for before, after in zip(old.scores, new.scores, strict=True):
        changed = ~np.isclose(before.scores, after.scores, tolerance, tolerance, equal_nan=True)
        gaps = np.nan_to_num(np.abs(before.scores[changed] - after.scores[changed]), nan=np.inf)
        count, most = count + len(gaps), max(most, gaps.max(initial=0))
    if count:
        return f"{count:,} of {total:,} scores differ, by at most {most:.3g}."
    ranks = [
        (a.ranks, b.ranks)
        for a, b in zip(old.scores, new.scores, strict=True)
        if isinstance(a, Shortlists) and isinstance(b, Shortlists)
    ]
    if not tolerance and (count := sum(int((a != b).sum()) for a, b in ranks)):
        return f"The scores that were kept are the same, but the ranks of {count:,} mates differ."
    was, now = (np.array([fold.threshold for fold in result.folds], float) for result in (old, new))
    moved = was.shape != now.shape or not np.allclose(was, now, tolerance, tolerance, equal_nan=True)
    return "The scores are the same, but the thresholds differ." if moved else None


def decide_alike(first: Result, second: Result) -> bool:
    """Whether they get the very same trials wrong, at the thresholds behind their main metric."""
    if task_of(first).tracks_footage or first.main_metric != second.main_metric:
        return False
    try:
        ours, theirs = (
            [(one.kind, one.fold, one.probe, one.reference) for one in mistakes(run, operating_point(run))]
            for run in (first, second)
        )
    except InputError:  # There are too many errors to list, or too few trials for a threshold.
        return False
    return ours == theirs


def causes(old: Result, new: Result) -> list[str]:
    """A line for each kind of thing that differs. What the older run did not record is passed over."""
    before, after = _facts(old), _facts(new)
    lines = []
    for kind, facts in before.items():
        changed = [
            (k, v, after[kind].get(k))
            for k, v in facts.items()
            if v not in ("", None) and v != after[kind].get(k)
        ]
        if changed:
            spelt = kind in ("versions", "settings", "machine")
            lines.append(f"{kind}: " + ", ".join(f"{k} {a} → {b}" if spelt else k for k, a, b in changed))
    return lines


def differing_facts(first: Result, second: Result) -> list[tuple[str, str, str]]:
    """Each recorded thing that differs, with its value in either run. Digests are cut short."""
    ours, theirs = _facts(first), _facts(second)
    rows = []
    for kind in ("settings", "code", "weights", "data", "versions", "machine"):
        for key in dict.fromkeys([*ours[kind], *theirs[kind]]):
            values = ours[kind].get(key), theirs[kind].get(key)
            # Two plugins' names say that their code differs, and one run may not use a library at all.
            is_implied = kind in ("code", "versions") and not all(values)
            if values[0] != values[1] and not is_implied:
                title = {"weights": f"the file {key}", "versions": f"the version of {key}"}.get(kind, key)
                is_digest = kind in ("code", "weights", "data")
                one, other = (_spelt(value, is_digest) for value in values)
                rows.append((title.removesuffix(".name"), one, other))
    return rows


def _spelt(value: Any, is_digest: bool) -> str:
    if value is None:
        return "-"
    if is_digest:
        return f"{value[:8]}-dirty" if value.endswith("-dirty") else str(value[:8])
    return shown(value)


def _facts(result: Result) -> dict[str, Mapping[str, Any]]:
    provenance, plugins = result.provenance, result.provenance.plugins.items()
    tested, _, trained = provenance.data_fingerprint.partition("+")
    return {
        "code": {"vfbench's commit": provenance.commit}
        | {f"the source of {key}={provenance.config[key]['name']}": p.source for key, p in plugins},
        "weights": {
            path.replace("\\", "/").rpartition("/")[2]: d for _, p in plugins for path, d in p.files.items()
        },
        "data": {
            "the trials": result.conditions.trials,
            "the source pictures": result.conditions.source,
            "the crops": tested,
            "the training crops": trained or None,
        },
        "versions": provenance.versions,
        "settings": {
            key: str(value) if isinstance(value, Path) else value  # As a saved run has it.
            for key, value in flattened(provenance.config).items()
            if key != "experiment"
        },
        "machine": {"processor": provenance.hardware.get("processor")},
    }
