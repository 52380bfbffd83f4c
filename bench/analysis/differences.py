"""Whether a run was repeated exactly and, if not, what may explain it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..contracts.result import Result, flattened
from .saved import difference_in_trials


def difference_in_scores(old: Result, new: Result) -> str | None:
    shapes = ([fold.scores.shape for fold in result.scores] for result in (old, new))
    if difference_in_trials(old, new) == "other trials" or next(shapes) != next(shapes):
        return "The trials differ."
    count, most, total = 0, 0.0, sum(fold.scores.size for fold in old.scores)
    for before, after in zip(old.scores, new.scores, strict=True):
        changed = (before.scores != after.scores) & ~(np.isnan(before.scores) & np.isnan(after.scores))
        gaps = np.nan_to_num(np.abs(before.scores[changed] - after.scores[changed]), nan=np.inf)
        count, most = count + len(gaps), max(most, gaps.max(initial=0))
    if count:
        return f"{count:,} of {total:,} scores differ, by at most {most:.3g}."
    moved = [fold.threshold for fold in old.folds] != [fold.threshold for fold in new.folds]
    return "The scores are the same, but the thresholds differ." if moved else None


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


def _facts(result: Result) -> dict[str, Mapping[str, Any]]:
    provenance, plugins = result.provenance, result.provenance.plugins.items()
    return {
        "code": {"vfbench's commit": provenance.commit}
        | {f"the source of {key}={provenance.config[key]['name']}": p.source for key, p in plugins},
        "weights": {
            path.replace("\\", "/").rpartition("/")[2]: d for _, p in plugins for path, d in p.files.items()
        },
        "data": {
            "the trials": result.conditions.trials,
            "the source pictures": result.conditions.source,
            "the crops": provenance.data_fingerprint,
        },
        "versions": provenance.versions,
        "settings": {
            key: str(value) if isinstance(value, Path) else value  # As a saved run has it.
            for key, value in flattened(provenance.config).items()
            if key != "experiment"
        },
        "machine": {"processor": provenance.hardware.get("processor")},
    }
