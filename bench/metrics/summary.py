"""The named metrics of a fold, and of a run."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ..contracts.result import Task
from ..contracts.scores import FoldScores
from . import insightface
from .identification import alarms, cmc
from .verification import Ranked, accuracy, tar_at_far

RANKS = (1, 2, 5, 10)
FALSE_RATES = {f"0.{'0' * zeros}1": float(f"1e-{zeros + 1}") for zeros in range(8)}


def fold_metrics(
    task: Task, fold: FoldScores, threshold: float | None = None, *, nearest: bool = False
) -> dict[str, float]:
    """Every metric of `task` that this fold's trials can resolve. `nearest` adds InsightFace's TARs."""
    scores, labels = fold.scores, fold.labels
    found: dict[str, float | None] = {}
    if task == "verification":
        if threshold is not None:
            found["accuracy"] = accuracy(scores, labels, threshold)
        ranked = Ranked(scores, labels)
        found |= {"auc": ranked.auc(), "eer": ranked.eer()}
        found |= {f"tar_at_far_{name}": ranked.tar_at_far(rate) for name, rate in FALSE_RATES.items()}
        if nearest:
            found |= {
                f"{insightface.PREFIX}tar_at_far_{name}": insightface.nearest_tar(ranked, rate)
                for name, rate in FALSE_RATES.items()
                if found[f"tar_at_far_{name}"] is not None
            }
    else:
        if task == "watchlist":
            tops = alarms(scores, labels)
            rates = {name: tar_at_far(*tops, rate) for name, rate in FALSE_RATES.items()}
            found |= {f"fnir_at_fpir_{name}": 1 - rate for name, rate in rates.items() if rate is not None}
        curve = cmc(scores, labels)
        found |= {f"rank_{rank}": curve[rank - 1] for rank in RANKS if rank <= len(curve)}
        if task == "frame_identification":
            right = round(curve[0] * len(scores))
            found |= {"frames_right": right, "frames_wrong": len(scores) - right}
    found["failure_to_acquire"] = np.count_nonzero(np.isnan(scores)) / scores.size
    return {name: float(value) for name, value in found.items() if value is not None}


def average_folds(folds: Sequence[Mapping[str, float]], *, overlapping: bool) -> dict[str, float]:
    """The mean of each metric that every fold has.

    With several folds, each rate also gets `_se`, the standard error of its mean or, if the folds are
    overlapping draws, `_sd`, their standard deviation.
    """
    means = {}
    for name in folds[0]:
        if not all(name in fold for fold in folds):
            continue
        values = [fold[name] for fold in folds]
        means[name] = float(np.mean(values))
        if len(folds) > 1 and is_rate(name):
            spread = float(np.std(values, ddof=1))
            means |= {f"{name}_sd": spread} if overlapping else {f"{name}_se": spread / len(folds) ** 0.5}
    return means


def main_metric(task: Task, metrics: Mapping[str, float], rate: float | None = None) -> str:
    """The metric to rank by: that at the false `rate` or, if the trials are too few, at the nearest above."""
    if task == "verification" and rate is None:
        return "accuracy"
    prefix, last = ("tar_at_far", "auc") if task == "verification" else ("fnir_at_fpir", "rank_1")
    names = [f"{prefix}_{name}" for name, value in FALSE_RATES.items() if value >= (rate or 0.1)]
    return next((name for name in reversed(names) if name in metrics), last)


def is_rate(name: str) -> bool:
    """Whether this is, or could in some run be, the name of a rate that vfbench computes."""
    numbered = rf"({insightface.PREFIX}(rank|tar_at_far|pr_at_far)|rank|tar_at_far|fnir_at_fpir)_[0-9.]+"
    return bool(re.fullmatch(rf"(accuracy|auc|eer|{numbered})(_s[de])?", name))


def lower_is_better(metric: str) -> bool:
    """Whether the metric counts errors or cost."""
    return metric.startswith(("eer", "fnir_", "failure_to_acquire", "frames_wrong", "template_bytes"))
