"""The metrics of a run, from those of its folds."""

import re
from collections.abc import Collection, Mapping, Sequence
from pkgutil import resolve_name

import numpy as np

from ..contracts.scores import FoldScores
from . import insightface
from .definition import Metric


def average_folds(
    folds: Sequence[Mapping[str, float]], rates: Collection[str], *, overlapping: bool
) -> dict[str, float]:
    """The mean of each metric that every fold has.

    With several folds, each of `rates` also gets `_se`, the standard error of its mean or, if the folds are
    overlapping draws, `_sd`, their standard deviation.
    """
    means = {}
    for name in folds[0]:
        if not all(name in fold for fold in folds):
            continue
        values = [fold[name] for fold in folds]
        means[name] = float(np.mean(values))
        if len(folds) > 1 and name in rates:
            spread = float(np.std(values, ddof=1))
            means |= {f"{name}_sd": spread} if overlapping else {f"{name}_se": spread / len(folds) ** 0.5}
    return means


def nearest_measured(family: Sequence[Metric], measured: Collection[str], false_rate: float) -> str | None:
    """The metric at `false_rate` or, if the trials are too few for it, at the nearest rate above."""
    candidates = [
        (metric.false_rate, metric.name)
        for metric in family
        if metric.name in measured and metric.false_rate is not None and metric.false_rate >= false_rate
    ]
    return min(candidates)[1] if candidates else None


def is_reserved(name: str) -> bool:
    """Whether a method's own figure of this name could be mistaken for one that vfbench computes."""
    numbered = rf"({insightface.PREFIX}(rank|tar_at_far|pr_at_far)|rank|tar_at_far|fnir_at_fpir)_[0-9.]+"
    is_rate = re.fullmatch(rf"(accuracy|auc|eer|{numbered})(_s[de])?", name)
    return bool(is_rate) or name in (
        "failure_to_acquire",
        "frames_without_face",
        "frames_right",
        "frames_wrong",
    )


def fold_metrics(
    task: str, fold: FoldScores, threshold: float | None = None, *, nearest: bool = False
) -> dict[str, float]:
    """Every metric of the named task that this fold's trials resolve. `nearest` adds InsightFace's TARs."""
    # An import would put every task in each fold's cache key, and the tasks import this package.
    task_named, outcome = map(resolve_name, ("bench.tasks.lookup:task_named", "bench.tasks.base:Outcome"))
    return dict(task_named(task).measure(outcome(fold, threshold, nearest)))
